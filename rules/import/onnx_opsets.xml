<?xml version="1.0" encoding="UTF-8"?>
<!-- The older forms of ONNX's operators, which the reader marks with the attribute `opset`. -->
<rules phase="import">
  <rule name="onnx-old-broadcast" doc="Before opset 7, the second operand is aligned at `axis`."
        for="old, f in (onnx.Add, Add), (onnx.Sub, Sub), (onnx.Mul, Mul), (onnx.Div, Div), (onnx.Pow, Pow),
             (onnx.And, And), (onnx.Or, Or), (onnx.Xor, Xor),
             (onnx.Equal, Equal), (onnx.Greater, Greater), (onnx.Less, Less)">
    <match>old(a, b, opset=v, axis=at?, broadcast=on?)</match>
    <emit>
      aligned = present(at) and default(on, 0) != 0;
      f(a, with_trailing_axes(b, rank(a) - axis(at, rank(a)) - rank(b)) if aligned else b)
    </emit>
  </rule>
  <rule name="onnx-old-prelu" doc="Before opset 7, a vector of slopes has one for each channel.">
    <match>onnx.PRelu(x, slope, opset=v)</match>
    <emit>PRelu(x, per_channel(slope, x) if rank(slope) == 1 else slope)</emit>
  </rule>
  <rule name="onnx-old-gemm" doc="Before opset 7, Gemm says whether C broadcasts.">
    <match>onnx.Gemm(a, b, c, opset=v, broadcast=on?, **attrs)</match>
    <emit>Gemm(a, b, c, **attrs)</emit>
  </rule>
  <rule name="onnx-old-recurrent" doc="Before opset 7, a layer says whether it gives its sequence."
        for="old, f in (onnx.RNN, RNN), (onnx.GRU, GRU), (onnx.LSTM, LSTM)">
    <match>old(x, w, r, rest..., opset=v, output_sequence=on?, **attrs)</match>
    <emit>f(x, w, r, rest..., **attrs)</emit>
  </rule>
  <rule name="onnx-old-selu" doc="Before opset 6, the default coefficients have fewer digits.">
    <match>onnx.Selu(x, opset=v, alpha=alpha?, gamma=gamma?)</match>
    <emit>Selu(x, alpha=default(alpha, 1.6732), gamma=default(gamma, 1.0507))</emit>
  </rule>
  <rule name="onnx-old-concat" doc="Before opset 4, the axis has a default.">
    <match>onnx.Concat(x, xs..., opset=v, axis=a?)</match>
    <emit>Concat(x, xs..., axis=default(a, 1))</emit>
  </rule>
  <rule name="onnx-old-one-hot" doc="Before opset 11, a negative index turns nothing on.">
    <match>onnx.OneHot(indices, depth, values, opset=v, axis=a?)</match>
    <emit>
      i = as_type(indices, i64);
      OneHot(Where(Less(i, 0), as_number(as_type(depth, i64)), i), depth, values, axis=a)
    </emit>
  </rule>
  <rule name="onnx-old-batch-normalization" doc="Before opset 14, having one output means inference.">
    <match>onnx.BatchNormalization(x, scale, b, mean, var, opset=v, epsilon=eps?, momentum=m?, is_test=t?, spatial=s?)</match>
    <where>results() == 1 or default(t, 0) != 0</where>
    <emit>
      BatchNormalization(x, scale, b, mean, var, epsilon=eps) if default(s, 1) != 0 or rank(scale) == 1
      else (x - mean) * (scale / Sqrt(var + default(eps, 1e-5))) + b
    </emit>
  </rule>
  <rule name="onnx-old-group-normalization" doc="Before opset 21, there is a scale for each group.">
    <match>onnx.GroupNormalization(x, scale, b, opset=v, num_groups=groups, epsilon=eps?)</match>
    <emit>
      y = typed_like(standardized(grouped(widened(x), groups), [2], default(eps, 1e-5)), x);
      reshaped(y * Unsqueeze(scale, [1]) + Unsqueeze(b, [1]), Shape(x))
    </emit>
  </rule>
  <rule name="onnx-old-dropout" doc="Before opset 10, the mask has the input's element type.">
    <match>onnx.Dropout(x, opset=v, ratio=r?, is_test=t?)</match>
    <emit>x, filled(x, like(1, x) if results() > 1 and 10 > v else const(1, bool))</emit>
  </rule>
  <function name="is_last_axis(x, a)">a == -1 or proved(a == rank(x) - 1)</function>
  <rule name="onnx-old-softmax" doc="Before opset 13, the axes from `axis` on count as one."
        for="old, f in (onnx.Softmax, Softmax), (onnx.LogSoftmax, LogSoftmax)">
    <match>old(x, opset=v, axis=given?)</match>
    <emit>
      a = default(given, 1);
      f(x, axis=-1) if is_last_axis(x, a) else reshaped(f(Flatten(x, axis=a), axis=-1), Shape(x))
    </emit>
  </rule>
  <rule name="onnx-old-hardmax" doc="Before opset 13, the axes from `axis` on count as one.">
    <match>onnx.Hardmax(x, opset=v, axis=a?)</match>
    <emit>reshaped(hardmax(Flatten(x, axis=default(a, 1)), 1), Shape(x))</emit>
  </rule>

  <!-- Attributes that became inputs. -->
  <rule name="onnx-old-reduce" doc="The axes were an attribute."
        for="old, f in (onnx.ReduceL1, ReduceL1), (onnx.ReduceL2, ReduceL2),
             (onnx.ReduceLogSum, ReduceLogSum), (onnx.ReduceLogSumExp, ReduceLogSumExp),
             (onnx.ReduceMax, ReduceMax), (onnx.ReduceMean, ReduceMean), (onnx.ReduceMin, ReduceMin),
             (onnx.ReduceProd, ReduceProd), (onnx.ReduceSum, ReduceSum),
             (onnx.ReduceSumSquare, ReduceSumSquare)">
    <match>old(x, opset=v, axes=axes?, keepdims=keep?)</match>
    <emit>f(x, axes if len(default(axes, [])) > 0 else _, keepdims=keep)</emit>
  </rule>
  <rule name="onnx-old-reshape" doc="The sizes were an attribute.">
    <match>onnx.Reshape(x, opset=v, shape=sizes)</match>
    <emit>Reshape(x, sizes)</emit>
  </rule>
  <rule name="onnx-old-squeeze" doc="The axes were an attribute.">
    <match>onnx.Squeeze(x, opset=v, axes=axes?)</match>
    <emit>Squeeze(x, axes if len(default(axes, [])) > 0 else _)</emit>
  </rule>
  <rule name="onnx-old-unsqueeze" doc="The axes were an attribute.">
    <match>onnx.Unsqueeze(x, opset=v, axes=axes)</match>
    <emit>Unsqueeze(x, axes)</emit>
  </rule>
  <rule name="onnx-old-split" doc="The sizes were an attribute.">
    <match>onnx.Split(x, opset=v, axis=a?, split=sizes?)</match>
    <emit>Split(x, sizes, axis=a)</emit>
  </rule>
  <rule name="onnx-old-slice" doc="The bounds were attributes.">
    <match>onnx.Slice(x, opset=v, starts=starts, ends=ends, axes=axes?)</match>
    <emit>Slice(x, starts, ends, axes)</emit>
  </rule>
  <rule name="onnx-old-clip" doc="The bounds were attributes.">
    <match>onnx.Clip(x, opset=v, min=low?, max=high?)</match>
    <emit>Clip(x, low, high)</emit>
  </rule>
  <rule name="onnx-old-pad" doc="The pads and the value were attributes.">
    <match>onnx.Pad(x, opset=v, pads=pads, value=c?, mode=mode?)</match>
    <emit>Pad(x, pads, c, mode=mode)</emit>
  </rule>
  <rule name="onnx-old-top-k" doc="The count was an attribute.">
    <match>onnx.TopK(x, opset=v, k=k, axis=a?)</match>
    <emit>TopK(x, [k], axis=a)</emit>
  </rule>

  <!-- Images. -->
  <function name="resized_from_corner(x, scales, mode, rounding)">
    Resize(x, _, scales, mode="linear" if mode == "bilinear" else mode, nearest_mode=rounding,
           coordinate_transformation_mode="asymmetric")
  </function>
  <rule name="onnx-upsample" doc="The earlier name of Resize.">
    <match>onnx.Upsample(x, scales, mode=mode?)</match>
    <emit>resized_from_corner(x, scales, default(mode, "nearest"), "floor")</emit>
  </rule>
  <rule name="onnx-old-upsample" doc="The scales were an attribute; before opset 7, two.">
    <match>onnx.Upsample(x, opset=v, mode=mode?, scales=given?, height_scale=h?, width_scale=w?)</match>
    <where>present(given) or (present(h) and present(w))</where>
    <emit>
      scales = const(given if present(given) else [1.0, 1.0, h, w], f32);
      resized_from_corner(x, scales, default(mode, "nearest"), "floor")
    </emit>
  </rule>
  <rule name="onnx-old-resize" doc="In opset 10, nearest rounds down when it enlarges and up when it shrinks.">
    <match>onnx.Resize(x, scales, opset=v, mode=given?)</match>
    <emit>
      mode = default(given, "nearest");
      resized_from_corner(x, scales, mode, "floor")
      if mode != "nearest" or proved(all(GreaterOrEqual(scales, 1))) else
      resized_from_corner(resized_from_corner(x, Min(scales, 1), mode, "ceil"), Max(scales, 1), mode, "floor")
    </emit>
  </rule>
  <rule name="onnx-old-grid-sample" doc="Before opset 20, the modes were named for two dimensions.">
    <match>onnx.GridSample(x, grid, opset=v, mode=given?, **attrs)</match>
    <emit>
      old = default(given, "bilinear");
      GridSample(x, grid, mode="linear" if old == "bilinear" else "cubic" if old == "bicubic" else old, **attrs)
    </emit>
  </rule>
  <rule name="onnx-old-roi-align" doc="Before opset 16, coordinates were not shifted by half a pixel.">
    <match>onnx.RoiAlign(x, rois, batches, opset=v, **attrs)</match>
    <emit>RoiAlign(x, rois, batches, coordinate_transformation_mode="output_half_pixel", **attrs)</emit>
  </rule>
</rules>
