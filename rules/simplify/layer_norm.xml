<?xml version="1.0" encoding="UTF-8"?>
<!-- Normalising is recognised with a scale of ones, into which the scale and the bias then fold. -->
<rules phase="simplify">
  <function name="are_last_axes(axes, x)">
    len(axes) > 0 and sorted([axis(a, rank(x)) for a in axes]) == range(rank(x))[-len(axes):]
  </function>

  <!-- LayerNormalization computes in f32, which would cost an f64 its digits. -->
  <function name="is_layer_norm(x, axes, epsilon)">
    is_float(x) and dtype(x) != f64 and are_last_axes(axes, x) and rank(x) >= rank(epsilon)
      and 65536 >= product(shape(x)[-len(axes):]) and product(shape(x)[-len(axes):]) > 0
  </function>

  <function name="layer_norm(x, axes, epsilon)">
    dims = shape(x)[-len(axes):];
    ones = Reshape(const([1 for i in range(product(dims))], dtype(x)), dims);
    LayerNormalization(x, ones, axis=-len(axes), epsilon=float(epsilon))
  </function>

  <rule name="layer-norm" priority="-5" for="square, p in (Pow, 2), (Mul, d)"
        doc="Layer normalisation as a division by the deviation.">
    <match>
      (d = x - ReduceMean(x, [axes...])) / Sqrt(ReduceMean(square(d, p), [axes...]) + epsilon: scalar)
    </match>
    <where>is_layer_norm(x, axes, epsilon)</where>
    <emit>layer_norm(x, axes, epsilon)</emit>
    <example>axes = [-1]; epsilon = 0.001</example>
    <example>x: [a, b, c]; axes = [2, 1]; epsilon = 0.5</example>
  </rule>

  <rule name="layer-norm-reciprocal" priority="-5" for="square, p in (Pow, 2), (Mul, d)"
        doc="Layer normalisation as a product with the deviation's reciprocal.">
    <match>
      (d = x - ReduceMean(x, [axes...]))
        * Reciprocal(Sqrt(ReduceMean(square(d, p), [axes...]) + epsilon: scalar))
    </match>
    <where>is_layer_norm(x, axes, epsilon)</where>
    <emit>layer_norm(x, axes, epsilon)</emit>
    <example>axes = [-1]; epsilon = 0.001</example>
  </rule>

  <rule name="layer-norm-distributed" priority="-5" for="square, p in (Pow, 2), (Mul, d)" assume="finite"
        doc="Layer normalisation with the mean taken into the bias, as TensorFlow writes it.">
    <match>
      x * (k = Reciprocal(Sqrt(ReduceMean(square(d = x - (m = ReduceMean(x, [axes...])), p), [axes...])
                               + epsilon: scalar)) * scale: const)
        + (bias: const - m * k)
    </match>
    <where>is_layer_norm(x, axes, epsilon)</where>
    <emit>layer_norm(x, axes, epsilon) * scale + bias</emit>
    <example>axes = [-1]; epsilon = 0.25</example>
  </rule>

  <function name="fits_layer_norm(c, x, scale)">
    rank(x) >= rank(c) and size(c) == size(scale) and rank(scale) > 0 and size(c) > 0
      and shape(c)[-rank(scale):] == shape(scale)
  </function>

  <rule name="layer-norm-scale" priority="-5" doc="Folds a factor into a layer normalisation that has no bias.">
    <match>LayerNormalization(x, scale: const, **attrs) * c: const</match>
    <where>fits_layer_norm(c, x, scale) and all(Equal(scale, 1))</where>
    <emit>LayerNormalization(x, Reshape(c, shape(scale)), **attrs)</emit>
    <example>x: [m, 3]; scale = [1, 1, 1]; c: [3]</example>
    <example>x: [m, 2]; scale = [1, 1]; c: [1, 2]</example>
  </rule>

  <rule name="layer-norm-bias" priority="-5" doc="Folds an addend into a layer normalisation that has no bias.">
    <match>LayerNormalization(x, scale: const, **attrs) + c: const</match>
    <where>fits_layer_norm(c, x, scale)</where>
    <emit>LayerNormalization(x, scale, Reshape(c, shape(scale)), **attrs)</emit>
    <example>x: [m, n]; scale: [n]; c: [n]</example>
  </rule>
</rules>
