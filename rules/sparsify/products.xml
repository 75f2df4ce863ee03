<?xml version="1.0" encoding="UTF-8"?>
<!-- Matrix products and convolutions with a sparse operand. The rules that take a fill or an offset
     out of an operand come first, or the others would take that operand for a dense one. -->
<rules phase="sparsify">
  <!-- What a matrix of ones makes of `x`, on its left and on its right, beside the operand `s`. -->
  <function name="column_sums(x, s)">
    ReduceSum(x, [-1], keepdims=0) if rank(x) == 1 else ReduceSum(x, [-2], keepdims=1 if rank(s) > 1 else 0)
  </function>
  <function name="row_sums(x, s)">ReduceSum(x, [-1], keepdims=1 if rank(s) > 1 and rank(x) > 1 else 0)</function>

  <!-- Taking out a large fill and adding it back would round the entries away. -->
  <function name="has_mild_fill(s)">fill(s) != 0 and (100 >= abs(fill(s)) or not is_float(s))</function>

  <rule name="spmm-fill" assume="finite" doc="A fill adds its multiple of the other operand's sums.">
    <match>MatMul(s: sparse fill c, x)</match>
    <where>has_mild_fill(s)</where>
    <emit>as_type(MatMul(s - c, x) + c * column_sums(x, s), dtype(x))</emit>
  </rule>

  <rule name="spmm-right-fill" assume="finite" doc="The same on the right.">
    <match>MatMul(x, s: sparse fill c)</match>
    <where>has_mild_fill(s)</where>
    <emit>as_type(MatMul(x, s - c) + c * row_sums(x, s), dtype(x))</emit>
  </rule>

  <!-- A sparse matrix plus a row, a column or a number, as Softmax and centring leave it. -->

  <function name="is_thin(r, s)">rank(s) > 1 and (is_flat(r, 1) or is_flat(r, 2)) and not is_sparse(r)</function>
  <function name="as_matrix(r)">r if rank(r) > 1 else Unsqueeze(r, range(2 - rank(r)))</function>
  <function name="thin_times(r, x, s)">
    m = as_matrix(r);
    MatMul(m, x) if not is_flat(r, 1) else
    m * column_sums(x, s) if rank(x) > 1 else Squeeze(m, [-1]) * column_sums(x, s)
  </function>
  <function name="times_thin(x, r, s)">
    m = as_matrix(r);
    MatMul(x, m) if not is_flat(r, 2) else
    m * row_sums(x, s) if rank(x) > 1 else Squeeze(m, [-2]) * row_sums(x, s)
  </function>
  <!-- MatMul needs the summed axis in full, which `r` may only broadcast to. -->
  <function name="spans(r, s, back)">is_flat(r, back) or shape(r)[0 - back] == shape(s)[0 - back]</function>

  <rule name="spmm-offset" for="f in Add, Sub" assume="finite" shared="allow"
        doc="(S + r) X is S X + r X, where r is a row, a column or a number.">
    <match>MatMul(f(s: sparse fill c, r), x)</match>
    <where>is_thin(r, s) and spans(r, s, 1) and (fill(s) == 0 or has_mild_fill(s))</where>
    <emit>f(MatMul(s, x), thin_times(r, x, s))</emit>
    <example>s: [3, 4]; r: [3, 1]; x: [4, 2]</example>
    <example>s: [3, 4]; r: [4]; x: [4]</example>
  </rule>

  <rule name="spmm-right-offset" for="f in Add, Sub" assume="finite" shared="allow" doc="X (S + r) is X S + X r.">
    <match>MatMul(x, f(s: sparse fill c, r))</match>
    <where>is_thin(r, s) and spans(r, s, 2) and (fill(s) == 0 or has_mild_fill(s))</where>
    <emit>f(MatMul(x, s), times_thin(x, r, s))</emit>
    <example>s: [3, 4]; r: [3, 1]; x: [2, 3]</example>
    <example>s: [3, 4]; r: [4]; x: [3]</example>
  </rule>

  <function name="stays_thin(r, d)">is_flat(r, 1) and is_flat(d, 1) or is_flat(r, 2) and is_flat(d, 2)</function>

  <rule name="spmm-scaled-offset" for="f, g in (Add, Mul), (Add, Div), (Sub, Mul), (Sub, Div)" assume="finite"
        doc="((S - mean) * scale) X, as a standardising model has it, is (S * scale - mean * scale) X.">
    <match>MatMul(g(f(s: sparse, r), d: dense), x)</match>
    <where>is_float(s) and is_thin(r, s) and stays_thin(r, d)</where>
    <emit>MatMul(f(g(s, d), g(r, d)), x)</emit>
    <example>s: [3, 4]; r: [4]; d: [4]; x: [4, 2]</example>
  </rule>

  <rule name="transpose-offset" for="f in Add, Sub" doc="Such a sum is transposed part by part.">
    <match>Transpose(f(s: sparse fill c, r), perm=p?)</match>
    <where>is_thin(r, s) and rank(r) == rank(s)</where>
    <emit>f(Transpose(s, perm=p), Transpose(r, perm=p))</emit>
    <example>s: [3, 4]; r: [3, 1]; p = [1, 0]</example>
  </rule>

  <!-- Converted here, a COO is converted once for all its products, and outside loops. -->
  <function name="by_rows(s)">sparse.Convert(s, format="csr") if format(s) == "coo" and rank(s) > 1 else s</function>

  <rule name="spmm" assume="finite" doc="A sparse matrix times a dense one.">
    <match>MatMul(s: sparse, x: dense)</match>
    <emit>as_type(sparse.MatMul(by_rows(s), x), dtype(x))</emit>
  </rule>

  <rule name="spmm-right" assume="finite" doc="A dense matrix times a sparse one, such as a pruned weight.">
    <match>MatMul(x: dense, s: sparse)</match>
    <emit>as_type(sparse.MatMul(x, by_rows(s)), dtype(x))</emit>
  </rule>

  <function name="multiply_sparse(s, t)">
    a = by_rows(s) if rank(s) > 1 else sparse.Convert(sparse.Reshape(s, [1, shape(s)...], allowzero=1), format="csr");
    b = by_rows(t) if rank(t) > 1 else sparse.Convert(sparse.Reshape(t, [shape(t)..., 1], allowzero=1), format="csr");
    product = sparse.SpGEMM(a, b);
    added = [([-2] if rank(s) == 1 else [])..., ([-1] if rank(t) == 1 else [])...];
    product if len(added) == 0 else Squeeze(product, added)
  </function>

  <rule name="spgemm" assume="finite" doc="The product of two sparse matrices is sparse.">
    <match>MatMul(s: sparse, t: sparse)</match>
    <emit>as_type(multiply_sparse(s, t), dtype(s))</emit>
  </rule>

  <rule name="spgemm-late" assume="finite" doc="The same, where the dense side has turned out to be sparse.">
    <match>sparse.MatMul(s: sparse, t: sparse)</match>
    <where>dtype(s) == dtype(t)</where>
    <emit>multiply_sparse(s, t)</emit>
  </rule>

  <rule name="spmm-chain" assume="finite" doc="(S T) X is S (T X), which needs no room for the entries of S T.">
    <match>sparse.MatMul(sparse.SpGEMM(s, t), x: dense)</match>
    <where>rank(x) > 1 or rank(s) == 2 and rank(t) == 2</where>
    <emit>sparse.MatMul(s, sparse.MatMul(t, x))</emit>
  </rule>

  <rule name="spmm-chain-right" assume="finite" doc="X (S T) is (X S) T.">
    <match>sparse.MatMul(x: dense, sparse.SpGEMM(s, t))</match>
    <where>rank(x) > 1 or rank(s) == 2 and rank(t) == 2</where>
    <emit>sparse.MatMul(sparse.MatMul(x, s), t)</emit>
  </rule>

  <function name="convolve(x, s, bias, sizes, auto_pad, dilations, group, pads, strides)">
    rows = sparse.Convert(sparse.Reshape(s, [sizes[0], product(sizes[1:])], allowzero=1), format="csr");
    sparse.Conv(x, rows, bias, kernel_shape=sizes[2:], auto_pad=auto_pad, dilations=dilations, group=group,
                pads=pads, strides=strides)
  </function>

  <rule name="sparse-conv" assume="finite" doc="A convolution with a sparse weight.">
    <match>
      Conv(x, s: sparse, bias?, kernel_shape=kernel?, auto_pad=auto_pad, dilations=dilations?, group=group,
           pads=pads?, strides=strides?)
    </match>
    <emit>convolve(x, as_coo(s), bias, shape(s), auto_pad, dilations, group, pads, strides)</emit>
    <example>x: [2, 4, 5, 6]; s: [6, 2, 3, 2]; bias: [6]; group = 2; strides = [2, 1]; pads = [1, 0, 2, 1]</example>
  </rule>
</rules>
