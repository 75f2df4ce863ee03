<?xml version="1.0" encoding="UTF-8"?>
<!-- The normal form of a linear layer is MatMul(x, w) + b, with w [in, out] and b [out]. -->
<rules phase="simplify">
  <rule name="gemm" doc="Spells Gemm out, so that later rules see only MatMul.">
    <match>Gemm(a, b, c?, alpha=alpha, beta=beta, transA=turn_a, transB=turn_b)</match>
    <where>(alpha == 1 and (beta == 1 or not present(c))) or is_float(a)</where>
    <emit>
      p = MatMul(a if turn_a == 0 else Transpose(a, perm=[1, 0]),
                 b if turn_b == 0 else Transpose(b, perm=[1, 0]));
      p = p if alpha == 1 else p * alpha;
      p + (c if beta == 1 else c * beta) if present(c) and beta != 0 else p
    </emit>
  </rule>

  <rule name="matmul-bias-vector" priority="-3" doc="Makes a bias of the shape [1, n] a vector.">
    <match>(p = MatMul(x, w)) + b: const[1, lead..., n]</match>
    <where>size(b) == n and rank(p) >= rank(b)</where>
    <emit>p + Reshape(b, [-1])</emit>
    <example>x: [m, k]; w: [k, n]; b: [1, n]</example>
  </rule>

  <!-- These come before the rules that merge reshapes, which would hide the first one. -->
  <rule name="matmul-unflatten" priority="-3"
        doc="Keeps the leading axes around a product, in place of flattening and restoring them.">
    <match>y = Reshape(MatMul(flat = Reshape(x, s, **_), w: [k, n]), t, **_)</match>
    <where>rank(flat) == 2 and rank(y) > 2 and shape(y)[-1] == n and n > 0</where>
    <emit>MatMul(Reshape(x, [shape(y)[:-1]..., k], allowzero=1), w)</emit>
    <example>x: [2, 3, 4]; s = [-1, 4]; w: [4, 2]; t = [2, 3, 2]</example>
    <example>x: [2, 3, 2, 2]; s = [6, 4]; w: [4, 3]; t = [3, -1, 3]</example>
  </rule>

  <rule name="linear-unflatten" priority="-3"
        doc="Keeps the leading axes around a product and its bias, as GPT-2 does not.">
    <match>y = Reshape(MatMul(flat = Reshape(x, s, **_), w: [k, n]) + b: [n], t, **_)</match>
    <where>rank(flat) == 2 and rank(y) > 2 and shape(y)[-1] == n and n > 0</where>
    <emit>MatMul(Reshape(x, [shape(y)[:-1]..., k], allowzero=1), w) + b</emit>
    <example>x: [2, 3, 4]; s = [-1, 4]; w: [4, 2]; t = [2, 3, 2]</example>
    <example>x: [2, 3, 2, 2]; s = [6, 4]; w: [4, 3]; t = [3, -1, 3]</example>
  </rule>

  <!-- One pruned weight beside dense ones would not be stored sparse, and a shared one twice. -->
  <function name="can_merge(wq, wk, wv)">
    pruned(wq) == pruned(wk) and pruned(wk) == pruned(wv)
      and uses(wq) == 1 and uses(wk) == 1 and uses(wv) == 1
  </function>

  <rule name="merge-qkv" priority="-6"
        doc="Computes three linear layers on one input, such as Q, K and V, in one product.">
    <match>
      MatMul(x: dense, wq: const[d, nq]) + bq: const[nq];
      MatMul(x, wk: const[d, nk]) + bk: const[nk];
      MatMul(x, wv: const[d, nv]) + bv: const[nv]
    </match>
    <where>can_merge(wq, wk, wv)</where>
    <emit>
      all = MatMul(x, Concat(wq, wk, wv, axis=1)) + Concat(bq, bk, bv, axis=0);
      (q, k, v) = Split(all, [nq, nk, nv], axis=-1);
      q, k, v
    </emit>
  </rule>

  <rule name="merge-qkv-products" priority="-7"
        doc="Computes three products of one input, which need not all have a bias, in one.">
    <match>
      MatMul(x: dense, wq: const[d, nq]); MatMul(x, wk: const[d, nk]); MatMul(x, wv: const[d, nv])
    </match>
    <where>can_merge(wq, wk, wv)</where>
    <emit>
      (q, k, v) = Split(MatMul(x, Concat(wq, wk, wv, axis=1)), [nq, nk, nv], axis=-1);
      q, k, v
    </emit>
  </rule>
</rules>
