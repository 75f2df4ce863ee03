<?xml version="1.0" encoding="UTF-8"?>
<!-- Attention becomes cpu.Attention on panels, with the heads merged before it and split after it.
     Those moves then cancel against the model's own, and the scales and slices are absorbed. -->
<rules phase="target">
  <!-- Bringing the scores to the form Where(keep, MatMul(q, k), fill) + bias -->

  <!-- A few queries against a cache of keys would leave most lanes idle, and copy the cache. -->
  <function name="are_scores(q, k)">
    dtype(q) == f32 and rank(q) in [3, 4] and shape(k)[:-2] == shape(q)[:-2]
      and not is_const(k) and known(shape(q)[-1]) and shape(q)[-1] > 0
      and (rank(q) == 3 or (known(shape(q)[1]) and shape(q)[1] > 0))
      and (proved(shape(q)[-2] == shape(k)[-1]) or proved(shape(q)[-2] >= 8))
  </function>

  <rule name="cpu-scale-queries" priority="21" for="f in Mul, Div"
        doc="Scales the queries in place of the scores.">
    <match>f(MatMul(q: dense, k: dense), c: scalar)</match>
    <where>are_scores(q, k) and rank(q) >= rank(c)</where>
    <emit>MatMul(f(q, c), k)</emit>
  </rule>

  <rule name="cpu-mask-keeps" priority="24" doc="Has a mask say which scores stay.">
    <match>Where(drop: dense, fill: scalar, s = MatMul(q: dense, k: dense))</match>
    <where>are_scores(q, k)</where>
    <emit>Where(Not(drop), s, fill)</emit>
  </rule>

  <rule name="cpu-one-bias" priority="23" doc="Adds a position bias and a mask to each other first.">
    <match>Softmax(((s = MatMul(q: dense, k: dense)) + a: dense) + b: dense, axis=last)</match>
    <where>are_scores(q, k)</where>
    <emit>Softmax(s + (a + b), axis=last)</emit>
  </rule>

  <!-- Fusing -->

  <function name="is_attention(q, k, v, p, last)">
    are_scores(q, k) and axis(last, rank(p)) == rank(p) - 1
      and shape(p) == [shape(q)[:-1]..., shape(k)[-1]] and shape(v)[:-2] == shape(q)[:-2]
      and known(shape(v)[-1]) and shape(v)[-1] > 0
  </function>

  <!-- `perm` gives [batch, tokens, heads, depth]. Without an axis for heads there is one head. -->
  <function name="merge_heads(x, perm)">
    t = Transpose(x, perm=perm);
    cpu.Pack(t if rank(x) == 3 else Reshape(t, [0, 0, shape(t)[2] * shape(t)[3]]))
  </function>

  <function name="head_mask(m, q)">Unsqueeze(m, [1]) if rank(q) == 3 and rank(m) == 3 else m</function>

  <function name="quantized_attention(q, k, v, bias, keep, fill, zero_nan, score_grid, weight_grid)">
    flat = rank(q) == 3;
    heads = 1 if flat else shape(q)[1];
    y = cpu.Unpack(cpu.Attention(
          cpu.Pack(q) if flat else merge_heads(q, [0, 2, 1, 3]),
          merge_heads(k, [0, 2, 1] if flat else [0, 3, 1, 2]),
          cpu.Pack(v) if flat else merge_heads(v, [0, 2, 1, 3]),
          head_mask(bias, q) if present(bias) else _,
          head_mask(Cast(keep, to=f32), q) if present(keep) else _,
          heads=heads, depth=shape(q)[-1], value_depth=shape(v)[-1], first=[0, 0, 0], scale=1.0,
          fill=float(fill), zero_nan=zero_nan, score_grid=score_grid, weight_grid=weight_grid));
    y if flat else Transpose(Reshape(y, [0, 0, heads, shape(v)[-1]]), perm=[0, 2, 1, 3])
  </function>

  <function name="attention(q, k, v, bias, keep, fill, zero_nan)">
    quantized_attention(q, k, v, bias, keep, fill, zero_nan, _, _)
  </function>

  <rule name="cpu-attention" priority="22" doc="Attention without a mask.">
    <match>MatMul(p = Softmax(MatMul(q: dense, k: dense), axis=a), v: dense)</match>
    <where>is_attention(q, k, v, p, a)</where>
    <emit>attention(q, k, v, _, _, 0, 0)</emit>
  </rule>

  <rule name="cpu-attention-bias" priority="22" doc="Attention whose mask is added.">
    <match>MatMul(p = Softmax(MatMul(q: dense, k: dense) + bias: dense, axis=a), v: dense)</match>
    <where>is_attention(q, k, v, p, a)</where>
    <emit>attention(q, k, v, bias, _, 0, 0)</emit>
  </rule>

  <rule name="cpu-attention-keep" priority="22" doc="Attention whose mask selects.">
    <match>
      MatMul(p = Softmax(Where(keep: dense, MatMul(q: dense, k: dense), fill: scalar), axis=a), v: dense)
    </match>
    <where>is_attention(q, k, v, p, a)</where>
    <emit>attention(q, k, v, _, keep, fill, 0)</emit>
  </rule>

  <rule name="cpu-attention-keep-bias" priority="22" doc="Attention with a mask of each kind.">
    <match>
      MatMul(p = Softmax(Where(keep: dense, MatMul(q: dense, k: dense), fill: scalar) + bias: dense,
                         axis=a), v: dense)
    </match>
    <where>is_attention(q, k, v, p, a)</where>
    <emit>attention(q, k, v, bias, keep, fill, 0)</emit>
  </rule>

  <rule name="cpu-attention-safe" priority="22" assume="finite"
        doc="Attention that gives 0 for a query whose keys are all masked.">
    <match>
      MatMul(y = Where(IsNaN(p = Softmax(MatMul(q: dense, k: dense) + bias: dense, axis=a)), 0, p),
             v: dense)
    </match>
    <where>is_attention(q, k, v, y, a)</where>
    <emit>attention(q, k, v, bias, _, 0, 1)</emit>
  </rule>

  <rule name="cpu-attention-safe-unmasked" priority="22" assume="finite"
        doc="The same without a mask.">
    <match>MatMul(y = Where(IsNaN(p = Softmax(MatMul(q: dense, k: dense), axis=a)), 0, p), v: dense)</match>
    <where>is_attention(q, k, v, y, a)</where>
    <emit>attention(q, k, v, _, _, 0, 1)</emit>
  </rule>

  <!-- Cancelling and absorbing -->

  <rule name="cpu-transpose-twice" priority="28" doc="Merges two transposes, which may cancel.">
    <match>Transpose(Transpose(x, perm=p), perm=q)</match>
    <emit>perm = [p[i] for i in q]; x if perm == sorted(perm) else Transpose(x, perm=perm)</emit>
  </rule>

  <rule name="cpu-reshape-back" priority="28" doc="Removes two changes of shape that cancel.">
    <match>y = Reshape(Reshape(x, s, **_), t, **_)</match>
    <where>shape(y) == shape(x)</where>
    <emit>x</emit>
  </rule>

  <rule name="cpu-scale-last" priority="27" for="f in Mul, Div"
        doc="Scales after merging the heads, where the attention can take the factor.">
    <match>cpu.Pack(Reshape(Transpose(f(x: dense, c: scalar), perm=p), s, **attrs))</match>
    <where>rank(x) >= rank(c)</where>
    <emit>
      merged = cpu.Pack(Reshape(Transpose(x, perm=p), s, **attrs));
      cpu.PanelMul(merged, Expand(Reshape(f(like(1, c), c), [1]), shape(merged)[-1:]))
    </emit>
  </rule>

  <rule name="cpu-scale-merged" priority="27" for="f in Mul, Div"
        doc="The same for heads that were scaled before their transposes, which have cancelled.">
    <match>cpu.Pack(Reshape(f(x = Reshape(whole, t, **_), c: scalar), s, **attrs))</match>
    <where>rank(x) >= rank(c)</where>
    <emit>
      merged = cpu.Pack(Reshape(x, s, **attrs));
      cpu.PanelMul(merged, Expand(Reshape(f(like(1, c), c), [1]), shape(merged)[-1:]))
    </emit>
  </rule>

  <rule name="cpu-scale-result" priority="27" doc="Scales the result before splitting its heads.">
    <match>Transpose(Reshape(y = cpu.Unpack(p), s, **attrs), perm=perm) * c: scalar</match>
    <where>rank(y) >= rank(c) and len(perm) >= rank(c)</where>
    <emit>Transpose(Reshape(y * c, s, **attrs), perm=perm)</emit>
  </rule>

  <function name="factor(c)">Gather(c, 0)</function>

  <rule name="cpu-attention-query-scale" priority="10" doc="Takes the queries' scale in.">
    <match>cpu.Attention(cpu.PanelMul(q, c: const), more..., scale=s, **attrs)</match>
    <where>all(Equal(c, factor(c)))</where>
    <emit>cpu.Attention(q, more..., scale=s * float(factor(c)), **attrs)</emit>
  </rule>

  <rule name="cpu-attention-key-scale" priority="10" doc="Takes the keys' scale in.">
    <match>cpu.Attention(q, cpu.PanelMul(k, c: const), more..., scale=s, **attrs)</match>
    <where>all(Equal(c, factor(c)))</where>
    <emit>cpu.Attention(q, k, more..., scale=s * float(factor(c)), **attrs)</emit>
  </rule>

  <rule name="cpu-attention-query-slice" priority="9" shared="allow"
        doc="Reads the queries where a merged projection left them.">
    <match>cpu.Attention(cpu.PanelSlice(q, first=n, **_), more..., first=[a, b, c], **attrs)</match>
    <emit>cpu.Attention(q, more..., first=[a + n, b, c], **attrs)</emit>
  </rule>

  <rule name="cpu-attention-key-slice" priority="9" shared="allow" doc="The same for the keys.">
    <match>cpu.Attention(q, cpu.PanelSlice(k, first=n, **_), more..., first=[a, b, c], **attrs)</match>
    <emit>cpu.Attention(q, k, more..., first=[a, b + n, c], **attrs)</emit>
  </rule>

  <rule name="cpu-attention-value-slice" priority="9" shared="allow" doc="The same for the values.">
    <match>cpu.Attention(q, k, cpu.PanelSlice(v, first=n, **_), more..., first=[a, b, c], **attrs)</match>
    <emit>cpu.Attention(q, k, v, more..., first=[a, b, c + n], **attrs)</emit>
  </rule>

  <!-- Vision transformers view the projection as [batch, tokens, 3, heads, depth], move the 3 to
       the front, and pick from it. -->

  <function name="is_stacked(y, p)">
    rank(p) == 3 and shape(y)[:2] == shape(p)[:2] and all([known(n) and n > 0 for n in shape(y)[2:]])
  </function>

  <function name="stacked_heads(y, p, i)">
    n = shape(y)[3] * shape(y)[4];
    part = cpu.Unpack(cpu.PanelSlice(p, first=i * n, features=n));
    Transpose(Reshape(part, [0, 0, shape(y)[3:]...]), perm=[0, 2, 1, 3])
  </function>

  <rule name="cpu-stacked-gather" priority="14" shared="allow"
        doc="Picks queries, keys or values from stacked heads without leaving the panels.">
    <match>Gather(Transpose(y = Reshape(cpu.Unpack(p), s, **_), perm=[2, 0, 3, 1, 4]), i: const[])</match>
    <where>is_stacked(y, p) and int(i) >= 0 and shape(y)[2] > int(i)</where>
    <emit>stacked_heads(y, p, int(i))</emit>
  </rule>

  <rule name="cpu-stacked-split" priority="14" shared="allow" doc="The same, written with Split.">
    <match>
      (q, k, v) = Split(Transpose(y = Reshape(cpu.Unpack(p), s, **_), perm=[2, 0, 3, 1, 4]), sizes?,
                        axis=0, **_)
    </match>
    <where>results() == 3 and is_stacked(y, p)</where>
    <where>[shape(q)[0], shape(k)[0], shape(v)[0]] == [1, 1, 1]</where>
    <emit>
      Unsqueeze(stacked_heads(y, p, 0), [0]), Unsqueeze(stacked_heads(y, p, 1), [0]),
      Unsqueeze(stacked_heads(y, p, 2), [0])
    </emit>
  </rule>

  <rule name="cpu-squeeze-back" priority="28" doc="Removes an axis that was only just added.">
    <match>y = Squeeze(Unsqueeze(x, a), b?)</match>
    <where>shape(y) == shape(x)</where>
    <emit>x</emit>
  </rule>
</rules>
