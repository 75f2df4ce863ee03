<?xml version="1.0" encoding="UTF-8"?>
<!-- Folds what scales and shifts each channel into the product before it. The product gets a new
     weight with the same zeros; any other reader keeps the old one. -->
<rules phase="simplify">
  <function name="widened(x)">Cast(x, to=f64 if dtype(x) == f64 else f32)</function>

  <!-- Both are f64 vectors. -->
  <function name="batch_norm_gain(scale, variance, epsilon)">
    Cast(scale, to=f64) / Sqrt(Cast(variance, to=f64) + epsilon)
  </function>
  <function name="batch_norm_bias(b, mean, gain, shift)">
    before = Cast(b, to=f64) - Cast(mean, to=f64) if present(b) else -Cast(mean, to=f64);
    before * gain + Cast(shift, to=f64)
  </function>

  <!-- A huge factor could overflow a weight, and an infinite one would turn its zeros into NaN. -->
  <function name="is_moderate(gain, w)">
    is_float(w) and all(Less(Abs(gain), 256 if dtype(w) == f16 else 1e18))
  </function>

  <function name="scaled(w, gain)">
    wide = widened(w);
    Cast(wide * Cast(gain, to=dtype(wide)), to=dtype(w))
  </function>
  <function name="scaled_filters(w, gain)">
    scaled(w, Reshape(gain, [-1, [1 for i in range(rank(w) - 1)]...]))
  </function>

  <rule name="conv-batch-norm" priority="-2" doc="Folds a batch normalisation into a convolution.">
    <match>
      BatchNormalization(Conv(x, w: const, b?: const, **attrs),
                         scale: const[n], shift: const[n], mean: const[n], variance: const[n], epsilon=e)
    </match>
    <where>n > 0 and is_moderate(batch_norm_gain(scale, variance, e), w)</where>
    <emit>
      gain = batch_norm_gain(scale, variance, e);
      Conv(x, scaled_filters(w, gain), Cast(batch_norm_bias(b, mean, gain, shift), to=dtype(w)), **attrs)
    </emit>
    <example>x: [m, c, 3, 4]; w: [2, c, 2, 1]; variance = [0.5, 2]</example>
    <example>x: [m, c, 4]; w: [3, c, 2]; b: [3]; variance = [0.5, 2, 1]</example>
  </rule>

  <rule name="matmul-batch-norm" priority="-2" doc="Folds a batch normalisation into a matrix product.">
    <match>
      BatchNormalization(MatMul(x: [_, _], w: const[_, n]),
                         scale: const[n], shift: const[n], mean: const[n], variance: const[n], epsilon=e)
    </match>
    <where>is_moderate(batch_norm_gain(scale, variance, e), w)</where>
    <emit>
      gain = batch_norm_gain(scale, variance, e);
      MatMul(x, scaled(w, gain)) + Cast(batch_norm_bias(_, mean, gain, shift), to=dtype(w))
    </emit>
    <example>x: [m, k]; w: [k, 2]; variance = [0.5, 2]</example>
  </rule>

  <rule name="linear-batch-norm" priority="-2"
        doc="Folds a batch normalisation into a matrix product and its bias.">
    <match>
      BatchNormalization(MatMul(x: [_, _], w: const[_, n]) + b: const[n],
                         scale: const[n], shift: const[n], mean: const[n], variance: const[n], epsilon=e)
    </match>
    <where>is_moderate(batch_norm_gain(scale, variance, e), w)</where>
    <emit>
      gain = batch_norm_gain(scale, variance, e);
      MatMul(x, scaled(w, gain)) + Cast(batch_norm_bias(b, mean, gain, shift), to=dtype(w))
    </emit>
    <example>x: [m, k]; w: [k, 2]; variance = [0.5, 2]</example>
  </rule>

  <!-- Whether c has one element for each of the filters w, along the channels of their result. -->
  <function name="is_per_channel(c, w)">
    rank(w) >= rank(c) and rank(c) >= rank(w) - 1 and size(c) > 0
      and size(c) == shape(w)[0] and shape(c)[1 - rank(w)] == shape(w)[0]
  </function>

  <rule name="conv-scale" priority="-5" doc="Folds a factor for each channel into a convolution.">
    <match>Conv(x, w: const, b?: const, **attrs) * c: const</match>
    <where>is_per_channel(c, w) and is_moderate(c, w)</where>
    <emit>Conv(x, scaled_filters(w, c), b * Reshape(c, [-1]) if present(b) else _, **attrs)</emit>
    <example>x: [m, k, 3, 4]; w: [n, k, 2, 1]; c: [n, 1, 1]</example>
    <example>x: [m, k, 4]; w: [n, k, 2]; b: [n]; c: [1, n, 1]</example>
  </rule>

  <rule name="conv-bias" priority="-5" doc="Folds an addend for each channel into a convolution's bias.">
    <match>Conv(x, w, b?: const, **attrs) + c: const</match>
    <where>is_per_channel(c, w)</where>
    <emit>Conv(x, w, b + Reshape(c, [-1]) if present(b) else Reshape(c, [-1]), **attrs)</emit>
    <example>x: [m, k, 3, 4]; w: [n, k, 2, 1]; c: [n, 1, 1]</example>
    <example>x: [m, k, 4]; w: [n, k, 2]; b: [n]; c: [1, n, 1]</example>
  </rule>
</rules>
