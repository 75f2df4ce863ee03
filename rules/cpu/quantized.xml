<?xml version="1.0" encoding="UTF-8"?>
<!-- Quantised models run on floats that hold whole numbers. A Cast to f32 moves back through each
     integer product until it meets the QuantizeLinear, and the two become cpu.Round. From there on
     the rules for floats apply, and cpu.Linear goes back to bytes where that is faster. -->
<rules phase="target">
  <!-- Moving the Cast back -->

  <function name="is_code(x)">dtype(x) in [u8, i8]</function>
  <function name="zero_or_default(zero, t)">zero if present(zero) else const(0, t)</function>
  <function name="is_one_number(x)">not present(x) or size(x) == 1</function>

  <function name="less_zero(x, zero)">
    DequantizeLinear(x, const(1, f32), zero_or_default(zero, dtype(x)))
  </function>

  <!-- `v`, a number or a vector for that axis of `w`, as floats that broadcast. -->
  <function name="floats_along(v, a, w)">
    Cast(Reshape(v, const([], i64)) if size(v) == 1 else
         Reshape(v, [-1, [1 for i in range(rank(w) - 1 - axis(a, rank(w)))]...]), to=f32)
  </function>

  <function name="constant_less_zero(w, zero, a)">
    Cast(w, to=f32) - floats_along(zero, a, w) if present(zero) else Cast(w, to=f32)
  </function>

  <rule name="cpu-float-bias" priority="40" for="f in sparse.MatMul, sparse.Conv, MatMulInteger, ConvInteger"
        doc="Adds an integer bias as a float.">
    <match>Cast((p = f(operands..., **_)) + bias: const&lt;i32>, to=f32)</match>
    <emit>Cast(p, to=f32) + Cast(bias, to=f32)</emit>
  </rule>

  <rule name="cpu-float-spmm" priority="40" doc="Multiplies by pruned codes in floats.">
    <match>Cast(sparse.MatMul(x: dense&lt;i16>, w: sparse), to=f32)</match>
    <where>is_const(w) and dtype(w) in [i8, i16]</where>
    <emit>sparse.MatMul(Cast(x, to=f32), w)</emit>
  </rule>

  <rule name="cpu-float-sparse-conv" priority="40" doc="Convolves with pruned codes in floats.">
    <match>Cast(sparse.Conv(x: dense&lt;i16>, w: sparse, **window), to=f32)</match>
    <where>is_const(w) and dtype(w) in [i8, i16]</where>
    <emit>sparse.Conv(Cast(x, to=f32), w, **window)</emit>
  </rule>

  <rule name="cpu-float-matmul" priority="40" doc="Computes MatMulInteger in floats.">
    <match>Cast(MatMulInteger(x, w, x_zero?, w_zero?), to=f32)</match>
    <where>is_code(x) and is_code(w) and is_one_number(x_zero)</where>
    <where>is_one_number(w_zero) or (is_const(w) and rank(w_zero) == 1)</where>
    <emit>
      MatMul(less_zero(x, x_zero),
             constant_less_zero(w, w_zero, -1) if is_const(w) else less_zero(w, w_zero))
    </emit>
  </rule>

  <rule name="cpu-float-conv" priority="40" doc="Computes ConvInteger in floats.">
    <match>Cast(ConvInteger(x, w: const, x_zero?, w_zero?: const, **window), to=f32)</match>
    <where>is_code(x) and is_one_number(x_zero)</where>
    <emit>Conv(less_zero(x, x_zero), constant_less_zero(w, w_zero, 0), **window)</emit>
  </rule>

  <rule name="cpu-float-codes" priority="40" shared="allow" doc="Recognises codes whose zero point is 0.">
    <match>Cast(Cast(x, to=i16), to=f32)</match>
    <where>is_code(x)</where>
    <emit>less_zero(x, _)</emit>
  </rule>

  <rule name="cpu-float-centred" priority="40" shared="allow" doc="Recognises codes less a constant.">
    <match>Cast(Cast(x, to=i16) - zero: const[], to=f32)</match>
    <where>is_code(x) and all(Equal(Cast(Cast(zero, to=dtype(x)), to=i16), zero))</where>
    <emit>less_zero(x, Cast(zero, to=dtype(x)))</emit>
  </rule>

  <rule name="cpu-float-centred-dynamic" priority="40" shared="allow"
        doc="Recognises codes less a zero point that is found at run time.">
    <match>Cast(Cast(x: &lt;t>, to=i16) - Cast(zero: &lt;t>[], to=i16), to=f32)</match>
    <where>is_code(x)</where>
    <emit>less_zero(x, zero)</emit>
  </rule>

  <rule name="cpu-dequantize-constant" priority="40" doc="Expands a dense quantised weight once.">
    <match>DequantizeLinear(w: const, scale: const&lt;f32>, zero?: const, axis=a)</match>
    <emit>constant_less_zero(w, zero, a) * floats_along(scale, a, w)</emit>
  </rule>

  <rule name="cpu-dequantize-first" priority="40" for="f in Reshape, Transpose, Flatten"
        doc="Dequantises before moving the elements.">
    <match>DequantizeLinear(f(x, more..., **attrs), scale: &lt;f32>, zero?, axis=a)</match>
    <where>is_code(x) and size(scale) == 1 and is_one_number(zero)</where>
    <emit>f(DequantizeLinear(x, scale, zero, axis=0), more..., **attrs)</emit>
  </rule>

  <rule name="cpu-dequantize-before-pool" priority="40" doc="Dequantises before taking maxima.">
    <match>DequantizeLinear(MaxPool(x, **window), scale: scalar&lt;f32>, zero?, axis=a)</match>
    <where>is_code(x) and float(scale) > 0 and is_one_number(zero)</where>
    <emit>MaxPool(DequantizeLinear(x, scale, zero), **window)</emit>
  </rule>

  <!-- Rounding -->

  <rule name="cpu-dynamic-quantize" priority="41" doc="Finds the range apart from quantising.">
    <match>DynamicQuantizeLinear(x: dense&lt;f32>)</match>
    <emit>(step, zero) = cpu.Range(x); QuantizeLinear(x, step, zero), step, zero</emit>
  </rule>

  <function name="can_round(q, step, zero, factor)">
    is_code(q) and size(step) == 1 and size(factor) == 1 and is_one_number(zero)
  </function>

  <rule name="cpu-round" priority="39" shared="allow" doc="Quantises and dequantises in one step.">
    <match>
      DequantizeLinear(q = QuantizeLinear(x: dense&lt;f32>, step: &lt;f32>, zero?: const, axis=a),
                       factor: &lt;f32>, other?: const, axis=b)
    </match>
    <where>can_round(q, step, zero, factor)</where>
    <where>all(Equal(zero_or_default(zero, dtype(q)), zero_or_default(other, dtype(q))))</where>
    <emit>cpu.Round(x, step, zero_or_default(zero, dtype(q)), factor)</emit>
  </rule>

  <rule name="cpu-round-dynamic" priority="39" shared="allow"
        doc="The same with a zero point that is found at run time.">
    <match>
      DequantizeLinear(q = QuantizeLinear(x: dense&lt;f32>, step: &lt;f32>, zero, axis=a),
                       factor: &lt;f32>, zero, axis=b)
    </match>
    <where>can_round(q, step, zero, factor)</where>
    <emit>cpu.Round(x, step, zero, factor)</emit>
  </rule>

  <rule name="cpu-round-factor" priority="38" for="f in Mul, Div" doc="Scales as it rounds.">
    <match>f(cpu.Round(x, step, zero, factor: const), c: scalar)</match>
    <where>rank(x) >= rank(c)</where>
    <emit>cpu.Round(x, step, zero, f(factor, c))</emit>
  </rule>

  <rule name="cpu-round-first" priority="37" for="f in Reshape, Transpose, cpu.Unpack" shared="allow"
        doc="Rounds before moving the elements, so that the moves can cancel.">
    <match>cpu.Round(f(x, more..., **attrs), grid...)</match>
    <emit>f(cpu.Round(x, grid...), more..., **attrs)</emit>
  </rule>

  <rule name="cpu-round-in-panels" priority="29" shared="allow" doc="Rounds after packing.">
    <match>cpu.Pack(cpu.Round(x, grid...))</match>
    <emit>cpu.Round(cpu.Pack(x), grid...)</emit>
  </rule>

  <rule name="cpu-range-in-panels" priority="37" shared="allow" doc="Finds the range of panels.">
    <match>cpu.Range(cpu.Unpack(p))</match>
    <emit>cpu.Range(p)</emit>
  </rule>

  <!-- Attention -->

  <function name="grid(step, zero, factor)">
    low = (0 if dtype(zero) == u8 else -128) - int(zero);
    [float(step), float(low), float(low + 255), float(factor)]
  </function>

  <rule name="cpu-quantized-attention" priority="22" doc="Attention whose weights are quantised.">
    <match>
      MatMul(cpu.Round(p = Softmax(MatMul(q: dense, k: dense) + bias: dense, axis=a),
                       s: const, z: const, f: const), v: dense)
    </match>
    <where>is_attention(q, k, v, p, a)</where>
    <emit>quantized_attention(q, k, v, bias, _, 0, 0, _, grid(s, z, f))</emit>
  </rule>

  <rule name="cpu-quantized-attention-scores" priority="22"
        doc="Attention whose scores and weights are quantised.">
    <match>
      MatMul(cpu.Round(p = Softmax(cpu.Round(MatMul(q: dense, k: dense), s0: const, z0: const, f0: const)
                                     + bias: dense, axis=a),
                       s: const, z: const, f: const), v: dense)
    </match>
    <where>is_attention(q, k, v, p, a)</where>
    <emit>quantized_attention(q, k, v, bias, _, 0, 0, grid(s0, z0, f0), grid(s, z, f))</emit>
  </rule>

  <!-- Convolution. Grouped ones get float weights with the scale in them. -->

  <function name="is_per_channel(c, y)">
    rank(y) >= rank(c) and known(shape(y)[1])
      and (size(c) == 1 or (size(c) == shape(y)[1] and rank(c) + 1 >= rank(y)
                              and shape(c)[1 - rank(y)] == size(c)))
  </function>

  <function name="per_channel(c, y)">Expand(Reshape(c, [-1]), shape(y)[1:2])</function>

  <rule name="cpu-conv-bias" priority="36" for="f in Conv, sparse.Conv" doc="Takes a bias in.">
    <match>(y = f(x: dense&lt;f32>, w, **window)) + c: const</match>
    <where>is_per_channel(c, y)</where>
    <emit>f(x, w, per_channel(c, y), **window)</emit>
  </rule>

  <rule name="cpu-quantized-conv" priority="37" assume="finite" shared="allow"
        for="f in Conv, sparse.Conv" doc="Quantises, sums whole numbers and scales, all in the convolution.">
    <match>
      (y = f(cpu.Round(x, step: const, zero: const, factor: const), w, bias?: const, group=1, **window))
        * c: const
    </match>
    <where>is_const(w) and size(w) > 0 and rank(x) in [3, 4] and is_per_channel(c, y)</where>
    <where>uses(y) == 1 and shape(y)[1] >= 4 and float(factor) > 0</where>
    <emit>
      cpu.Conv(x, w, bias / float(factor) if present(bias) else _, group=1,
               grid=grid(step, zero, 1), factors=per_channel(c, y) * float(factor), **window)
    </emit>
  </rule>

  <rule name="cpu-quantized-conv-bias" priority="37" doc="Takes in a bias that follows the scale.">
    <match>(y = cpu.Conv(x, w, factors=m, low=_, high=_, activation=_, **rest)) + c: const</match>
    <where>is_per_channel(c, y) and all(Greater(Abs(m), 1e-20))</where>
    <emit>cpu.Conv(x, w, per_channel(c, y) / m, factors=m, **rest)</emit>
  </rule>

  <rule name="cpu-conv-scale" priority="36" assume="finite" doc="Takes a scale into dense weights.">
    <match>(y = Conv(x: dense&lt;f32>, w: const, bias?: const, **window)) * c: const</match>
    <where>is_per_channel(c, y)</where>
    <emit>
      by = per_channel(c, y);
      Conv(x, w * floats_along(by, 0, w), bias * by if present(bias) else _, **window)
    </emit>
  </rule>

  <rule name="cpu-sparse-conv-scale" priority="36" assume="finite"
        doc="Takes a scale into pruned weights.">
    <match>(y = sparse.Conv(x: dense&lt;f32>, w: sparse, bias?: const, **window)) * c: const</match>
    <where>is_const(w) and is_per_channel(c, y)</where>
    <emit>
      by = per_channel(c, y);
      scaled = Cast(sparse.Values(w), to=f32) * sparse.Sample(w, Reshape(by, [-1, 1]));
      sparse.Conv(x, sparse.WithValues(w, scaled), bias * by if present(bias) else _, **window)
    </emit>
  </rule>
</rules>
