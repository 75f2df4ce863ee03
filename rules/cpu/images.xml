<?xml version="1.0" encoding="UTF-8"?>
<!-- What a convolution absorbs, in the order in which cpu.Conv applies it: an addend, a clamp, an
     activation. `activation` is the number of an OwActivation. -->
<rules phase="target">
  <rule name="image-conv" doc="Makes room for what a convolution can absorb.">
    <match>Conv(x: &lt;f32>, w, bias?, **window)</match>
    <where>rank(x) in [3, 4] and rank(w) == rank(x)</where>
    <emit>cpu.Conv(x, w, bias, **window)</emit>
  </rule>

  <rule name="image-sparse-conv" doc="Makes room for what a pruned convolution can absorb.">
    <match>sparse.Conv(x: &lt;f32>, w, bias?, **window)</match>
    <where>rank(x) in [3, 4] and is_const(w)</where>
    <emit>cpu.Conv(x, w, bias, **window)</emit>
  </rule>

  <rule name="image-residual" doc="Adds a residual as a convolution is stored.">
    <match>(y = cpu.Conv(x, w, bias?, low=_, high=_, activation=_, **rest)) + residual</match>
    <where>shape(residual) == shape(y)</where>
    <emit>cpu.Conv(x, w, bias, residual, **rest)</emit>
  </rule>

  <rule name="image-relu" doc="Rectifies a convolution as it is stored.">
    <match>Relu(cpu.Conv(x, w, bias?, addend?, low=_, high=_, activation=_, **rest))</match>
    <emit>cpu.Conv(x, w, bias, addend, low=0.0, **rest)</emit>
  </rule>

  <rule name="image-clip" doc="Clamps a convolution as it is stored.">
    <match>
      Clip(cpu.Conv(x, w, bias?, addend?, low=_, high=_, activation=_, **rest),
           least: scalar[], most: scalar[])
    </match>
    <emit>
      cpu.Conv(x, w, bias, addend, low=float(value(least)), high=float(value(most)), **rest)
    </emit>
  </rule>

  <rule name="image-activation" for="f, code in (Gelu, 2), (Sigmoid, 4), (Tanh, 5), (HardSwish, 8)"
        doc="Applies an activation while a convolution is in the cache.">
    <match>f(cpu.Conv(x, w, bias?, addend?, activation=_, **rest))</match>
    <emit>cpu.Conv(x, w, bias, addend, activation=code, **rest)</emit>
  </rule>

  <rule name="image-silu" priority="1" doc="Applies SiLU while a convolution is in the cache.">
    <match>(y = cpu.Conv(x, w, bias?, addend?, activation=_, **rest)) * Sigmoid(y)</match>
    <emit>cpu.Conv(x, w, bias, addend, activation=6, **rest)</emit>
  </rule>

  <rule name="image-global-pool" for="pool, reduce in (AveragePool, ReduceMean), (MaxPool, ReduceMax)"
        doc="Turns a window that is the whole image into a reduction.">
    <match>
      y = pool(x: &lt;f32>[_, _, h, w], kernel_shape=[h, w], pads=p?, dilations=d?,
               auto_pad=mode, **_)
    </match>
    <where>results() == 1 and mode in ["NOTSET", "VALID"] and shape(y)[2:] == [1, 1]</where>
    <where>default(p, [0, 0, 0, 0]) == [0, 0, 0, 0] and default(d, [1, 1]) == [1, 1]</where>
    <emit>reduce(x, [2, 3])</emit>
  </rule>

  <rule name="image-mix-before-resize" priority="2" assume="finite" for="f in Conv, sparse.Conv"
        doc="Mixes the channels before enlarging an image, where there are fewer pixels.">
    <match>
      y = f(large = Resize(x: &lt;f32>[n, c, h, v], _, _, sizes: [4], mode=m, nearest_mode=r,
                           coordinate_transformation_mode=t),
            w, bias?, kernel_shape=k?, auto_pad=mode, dilations=d?, pads=p?, strides=s?)
    </match>
    <where>default(k, shape(w)[2:]) == [1, 1] and default(s, [1, 1]) == [1, 1]</where>
    <where>default(p, [0, 0, 0, 0]) == [0, 0, 0, 0] and t != "tf_crop_and_resize"</where>
    <where>shape(large)[:2] == [n, c] and shape(large)[2] * shape(large)[3] > h * v and c >= shape(y)[1]</where>
    <emit>
      Resize(f(x, w, bias, kernel_shape=k), _, _, shape(y), mode=m, nearest_mode=r,
             coordinate_transformation_mode=t)
    </emit>
  </rule>

  <!-- Resizing a ramp shows where each pixel of the result comes from. -->
  <function name="ramp(x, axis)">Cast(Range(0, Gather(Shape(x), axis), 1), to=f64)</function>

  <rule name="image-resize" doc="Resizes by tables, which are constant if the sizes are.">
    <match>
      y = Resize(x: &lt;f32>[n, c, _, _], roi?, scales?, sizes?, mode=m, nearest_mode=r,
                 coordinate_transformation_mode=t, cubic_coeff_a=a, extrapolation_value=e)
    </match>
    <where>m != "cubic" and t != "tf_crop_and_resize" and shape(y)[:2] == [n, c]</where>
    <where>
      size(sizes) == 4 if present(sizes) else is_const(scales) and value(scales)[:2] == [1, 1]
    </where>
    <emit>
      cpu.Resample(x, [Resize(ramp(x, i), _,
                              _ if present(sizes) else Gather(scales, [i]),
                              Gather(sizes, [i]) if present(sizes) else _,
                              mode=m, nearest_mode=r, coordinate_transformation_mode=t)
                       for i in [2, 3]]...)
    </emit>
  </rule>

  <!-- The pixels of the result that lie at one place modulo the strides are a plain convolution of
       the input. The kernel is completed with zeros to a multiple of the strides. -->
  <rule name="image-conv-transpose" assume="finite"
        doc="Turns ConvTranspose into a convolution with a filter for each phase, and a shuffle.">
    <match>
      ConvTranspose(x: &lt;f32>[n, c, h, w], f: [c, m, kh, kw], bias?, strides=s?, pads=p?,
                    output_padding=o?, dilations=d?, kernel_shape=k?)
    </match>
    <where>default(d, [1, 1]) == [1, 1] and min(default(p, [0])) >= 0 and kh > 0 and kw > 0</where>
    <where>default(s, [1, 1])[0] * default(s, [1, 1])[1] &lt;= 4 * kh * kw</where>
    <emit>
      steps = default(s, [1, 1]); cut = default(p, [0, 0, 0, 0]); more = default(o, [0, 0]);
      sh = steps[0]; sw = steps[1];
      a = (kh + more[0] + sh - 1) // sh; b = (kw + more[1] + sw - 1) // sw;
      phases = Reshape(Pad(f, [0, 0, 0, 0, 0, 0, a * sh - kh, b * sw - kw]),
                       [c, m, a, sh, b, sw], allowzero=1);
      mirrored = Slice(phases, [a - 1, b - 1], [-a - 1, -b - 1], [2, 4], [-1, -1]);
      filters = Reshape(Transpose(mirrored, perm=[1, 3, 5, 0, 2, 4]), [m * sh * sw, c, a, b],
                        allowzero=1);
      biases = Reshape(Expand(Unsqueeze(bias, [1]), [m, sh * sw]), [m * sh * sw], allowzero=1)
               if present(bias) else _;
      y = Conv(x, filters, biases, pads=[a - 1, b - 1, a - 1, b - 1]);
      y = Transpose(Reshape(y, [n, m, sh, sw, h + a - 1, w + b - 1], allowzero=1),
                    perm=[0, 1, 4, 2, 5, 3]);
      y = Reshape(y, [n, m, (h + a - 1) * sh, (w + b - 1) * sw], allowzero=1);
      y if cut == [0, 0, 0, 0] and a * sh == kh + more[0] and b * sw == kw + more[1]
        else Slice(y, cut[:2], [(h - 1) * sh + kh + more[0] - cut[2],
                                (w - 1) * sw + kw + more[1] - cut[3]], [2, 3])
    </emit>
  </rule>
</rules>
