<?xml version="1.0" encoding="UTF-8"?>
<!-- GluonNLP's attention, brought to the form that other exporters write: batch first, with an axis for
     the heads, and Q, K and V apart. MXNet has time first, the heads folded into the batch, and the last
     axis as [heads][q, k, v][width]. Each difference is an operator here that the rules carry along
     until it cancels; what is left of them becomes plain moves. -->
<rules phase="import">
  <operator name="mx.heads.TimeFirst" doc="Swaps the batch and time axes.">
    <input><![CDATA[x: <t>[b, n, f]]]></input><result><![CDATA[dense<t>[n, b, f]]]></result>
  </operator>
  <operator name="mx.heads.Fold" doc="Folds the heads into the batch.">
    <input><![CDATA[x: <t>[b, h, m, n]]]></input><result><![CDATA[dense<t>[b * h, m, n]]]></result>
  </operator>
  <operator name="mx.heads.Unfold" doc="Parts them again.">
    <input><![CDATA[x: <t>[_, m, n]]]></input><input>model: [b, h, _, _]</input><result><![CDATA[dense<t>[b, h, m, n]]]></result>
  </operator>
  <operator name="mx.heads.Part" doc="The features of one of the interleaved projections.">
    <input><![CDATA[x: <t>[b, n, _]]]></input><attribute name="features" type="ints"/>
    <result><![CDATA[dense<t>[b, n, len(features)]]]></result>
  </operator>

  <function name="batch_first(x)">Transpose(x, perm=[1, 0, 2])</function>
  <!-- [batch, time, heads, width] -->
  <function name="projection(x, heads, parts, part)">
    width = shape(x)[2] // (heads * parts);
    features = [(i // width * parts + part) * width + i % width for i in range(heads * width)];
    Reshape(mx.heads.Part(batch_first(x), features=features) if parts > 1 else batch_first(x), [0, 0, heads, width])
  </function>
  <function name="scores(q, k)">
    mx.heads.Fold(MatMul(Transpose(q, perm=[0, 2, 1, 3]), Transpose(k, perm=[0, 2, 3, 1])) * (1 / sqrt(shape(q)[3])))
  </function>
  <function name="context(weights, v)">
    values = Transpose(v, perm=[0, 2, 1, 3]);
    y = Transpose(MatMul(mx.heads.Unfold(weights, values), values), perm=[0, 2, 1, 3]);
    mx.heads.TimeFirst(Reshape(y, [0, 0, shape(v)[2] * shape(v)[3]]))
  </function>

  <rule name="mx-self-attention-scores" doc="Q K^T, divided by the root of the width.">
    <match>mx._contrib_interleaved_matmul_selfatt_qk(x, heads=h)</match>
    <emit>scores(projection(x, h, 3, 0), projection(x, h, 3, 1))</emit>
  </rule>
  <rule name="mx-self-attention-context" doc="The weights times V.">
    <match>mx._contrib_interleaved_matmul_selfatt_valatt(x, weights, heads=h)</match>
    <emit>context(weights, projection(x, h, 3, 2))</emit>
  </rule>
  <rule name="mx-cross-attention-scores" doc="The same with the queries apart.">
    <match>mx._contrib_interleaved_matmul_encdec_qk(q, x, heads=h)</match>
    <emit>scores(projection(q, h, 1, 0), projection(x, h, 2, 0))</emit>
  </rule>
  <rule name="mx-cross-attention-context" doc="And its weights times V.">
    <match>mx._contrib_interleaved_matmul_encdec_valatt(x, weights, heads=h)</match>
    <emit>context(weights, projection(x, h, 2, 1))</emit>
  </rule>
  <rule name="mx-div-sqrt-dim" doc="Divides by the root of the last size.">
    <match>mx._contrib_div_sqrt_dim(x)</match>
    <emit>x / Sqrt(typed_as(extent(x, -1), x))</emit>
  </rule>

  <!-- A projection's features are columns of its weight. -->
  <rule name="mx-heads-part-weight" shared="allow" doc="Picks the features from the weight and the bias.">
    <match>mx.heads.Part(MatMul(x, w: const[_, n]) + b: const[n], features=f)</match>
    <emit>MatMul(x, Gather(w, f, axis=1)) + Gather(b, f)</emit>
  </rule>
  <rule name="mx-heads-part-first-weight" shared="allow" doc="The same in the first layer, where time is still first.">
    <match>mx.heads.Part(Transpose(MatMul(x, w: const[_, n]) + b: const[n], perm=[1, 0, 2]), features=f)</match>
    <emit>MatMul(batch_first(x), Gather(w, f, axis=1)) + Gather(b, f)</emit>
  </rule>
  <rule name="mx-heads-part" priority="-1" doc="Otherwise they are gathered.">
    <match>mx.heads.Part(x, features=f)</match>
    <emit>Gather(x, f, axis=2)</emit>
  </rule>

  <!-- The heads stay apart from the scores to the weights. -->
  <function name="unfolded(m, s)">
    m if 3 > rank(m) or proved(shape(m)[0] == 1) else Reshape(m, [-1, shape(s)[1], shape(m)[1:]...])
  </function>
  <rule name="mx-heads-softmax" doc="Softmax does not mind.">
    <match>Softmax(mx.heads.Fold(s), axis=a)</match>
    <where>a in [-1, 2]</where>
    <emit>mx.heads.Fold(Softmax(s))</emit>
  </rule>
  <rule name="mx-heads-mask" doc="Nor does a mask or a factor." for="f in Add, Mul, Div">
    <match>y = f(folded = mx.heads.Fold(s), m)</match>
    <where>shape(y) == shape(folded)</where>
    <emit>mx.heads.Fold(f(s, unfolded(m, s)))</emit>
  </rule>
  <rule name="mx-heads-softmax-lengths" priority="1" doc="Lengths become a mask that is added; a row of length 0 gives 0.">
    <match>mx.softmax(mx.heads.Fold(s), lengths: [_, _], axis=a?, use_length=1)</match>
    <where>default(a, -1) in [-1, 2]</where>
    <emit>
      kept = before_length(s, 3, Reshape(lengths, shape(s)[:3], allowzero=1));
      p = Softmax(s + Where(kept, like(0, s), lowest(dtype(s))));
      mx.heads.Fold(Where(IsNaN(p), 0, p))
    </emit>
  </rule>
  <rule name="mx-heads-cancel" shared="allow" doc="The weights never leave that form.">
    <match>mx.heads.Unfold(mx.heads.Fold(p), v)</match>
    <where>shape(p)[1] == shape(v)[1]</where>
    <emit>p</emit>
  </rule>
  <rule name="mx-heads-unfold" priority="-1" doc="Otherwise they are reshaped.">
    <match>y = mx.heads.Unfold(p, v)</match>
    <emit>Reshape(p, shape(y), allowzero=1)</emit>
  </rule>
  <rule name="mx-heads-fold" priority="-2" doc="And so are the scores.">
    <match>y = mx.heads.Fold(s)</match>
    <emit>Reshape(s, shape(y), allowzero=1)</emit>
  </rule>

  <!-- The batch stays first from one attention to the next. -->
  <rule name="mx-time-first-map" shared="allow" for="f in elementwise" doc="Through a function of each element.">
    <match>f(mx.heads.TimeFirst(x), **attrs)</match>
    <emit>mx.heads.TimeFirst(f(x, **attrs))</emit>
  </rule>
  <rule name="mx-time-first-combine" shared="allow" for="f in Add, Mul" doc="Through a bias or a residual.">
    <match>f(mx.heads.TimeFirst(x), other)</match>
    <where>rank(other) in [0, 1, 3]</where>
    <emit>mx.heads.TimeFirst(f(x, batch_first(other) if rank(other) == 3 else other))</emit>
  </rule>
  <rule name="mx-time-first-linear" shared="allow" doc="Through a linear layer.">
    <match>MatMul(mx.heads.TimeFirst(x), w: [_, _])</match>
    <emit>mx.heads.TimeFirst(MatMul(x, w))</emit>
  </rule>
  <rule name="mx-time-first-norm" shared="allow" doc="Through a norm of the features.">
    <match>LayerNormalization(mx.heads.TimeFirst(x), scale: [_], bias: [_], epsilon=e)</match>
    <emit>mx.heads.TimeFirst(LayerNormalization(x, scale, bias, epsilon=e))</emit>
  </rule>
  <rule name="mx-time-first-cancel" shared="allow" doc="Until the axes are swapped back.">
    <match>Transpose(mx.heads.TimeFirst(x), perm=[1, 0, 2])</match>
    <emit>x</emit>
  </rule>
  <rule name="mx-time-first" priority="-2" doc="Otherwise it is a Transpose.">
    <match>mx.heads.TimeFirst(x)</match>
    <emit>batch_first(x)</emit>
  </rule>
</rules>
