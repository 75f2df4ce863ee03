<?xml version="1.0" encoding="UTF-8"?>
<!-- ONNX's operators that are compositions of the table's, and what the other onnx files share. -->
<rules phase="import">
  <!-- Half-precision sums lose too much, so statistics are taken in f32. -->
  <function name="widened(x)">Cast(x, to=f32) if proved(dtype(x) in [f16, bf16]) else x</function>
  <function name="typed_like(y, x)">as_type(y, dtype(x)) if known(dtype(x)) else y</function>
  <function name="axes_from(x, a)">
    range(axis(a, rank(x)), rank(x)) if known(rank(x))
    else Range(const(a, i64), Size(Shape(x)) if a >= 0 else const(0, i64), const(1, i64))
  </function>
  <function name="with_trailing_axes(x, count)">
    Unsqueeze(x, [i - count for i in range(count)]) if count > 0 else x
  </function>
  <function name="per_channel(p, x)">with_trailing_axes(p, rank(x) - 2)</function>
  <function name="times(x, c)">x if default(c, 1) == 1 else x * c</function>
  <function name="filled(x, c)">Expand(c, Shape(x))</function>
  <function name="backwards(x, a)">Slice(x, [-1], [-9223372036854775807], [a], [-1])</function>
  <function name="standardized(x, axes, eps)">
    d = x - ReduceMean(x, axes);
    d / Sqrt(ReduceMean(d * d, axes) + eps)
  </function>
  <function name="inverse_rms(x, a, eps)">
    w = widened(x);
    Reciprocal(Sqrt(ReduceMean(w * w, axes_from(x, a)) + eps))
  </function>
  <function name="swish(x, alpha)">x * Sigmoid(times(x, alpha))</function>
  <function name="hardmax(x, a)">
    OneHot(ArgMax(x, axis=a, keepdims=0), extent(x, a), const([0, 1], dtype(x)), axis=a)
  </function>

  <rule name="onnx-sum" doc="A chain of Adds.">
    <match>onnx.Sum(x, xs...)</match>
    <emit>sum([x, xs...])</emit>
  </rule>
  <rule name="onnx-mean" doc="The sum, divided by the count.">
    <match>onnx.Mean(x: &lt;t>, xs...)</match>
    <emit>sum([x, xs...]) / const(len(xs) + 1, t)</emit>
  </rule>
  <rule name="onnx-cast-like" doc="A Cast to the other input's element type.">
    <match>onnx.CastLike(x, y, **_)</match>
    <emit>as_type(x, dtype(y))</emit>
  </rule>
  <rule name="onnx-dropout" doc="Outside training, Dropout keeps everything.">
    <match>onnx.Dropout(x, ratio?, training?, seed=s?)</match>
    <where>not present(training) or proved(all(Not(training))) or (present(ratio) and all(Equal(ratio, 0)))</where>
    <emit>x, filled(x, const(1, bool))</emit>
  </rule>
  <rule name="onnx-range" doc="Range with a stash_type, which matters for half precision only.">
    <match>onnx.Range(start, limit, delta, stash_type=s)</match>
    <emit>typed_like(Range(widened(start), widened(limit), widened(delta)), start)</emit>
  </rule>

  <!-- Activations. -->
  <rule name="onnx-shrink" doc="Zero within lambd, and nearer to zero by bias outside.">
    <match>onnx.Shrink(x, bias=b?, lambd=l?)</match>
    <emit>
      v = x if is_float(x) else Cast(x, to=f64);
      bias = default(b, 0.0);
      edge = default(l, 0.5);
      typed_like(Where(Less(v, -edge), v + bias, Where(Greater(v, edge), v - bias, 0)), x)
    </emit>
  </rule>
  <rule name="onnx-swish" doc="x * Sigmoid(alpha * x).">
    <match>onnx.Swish(x, alpha=alpha?)</match>
    <emit>swish(x, alpha)</emit>
  </rule>
  <rule name="onnx-swiglu" doc="A Swish gate.">
    <match>onnx.SwiGLU(a, b, alpha=alpha?)</match>
    <emit>swish(a, alpha) * b</emit>
  </rule>
  <rule name="onnx-geglu" doc="A Gelu gate.">
    <match>onnx.GeGLU(a, b, approximate=how?)</match>
    <emit>Gelu(a, approximate=how) * b</emit>
  </rule>
  <rule name="onnx-hardmax" doc="One at the first largest element along the axis.">
    <match>onnx.Hardmax(x, axis=a?)</match>
    <emit>hardmax(x, default(a, -1))</emit>
  </rule>
  <rule name="onnx-log1p" doc="Log(1 + x), corrected for the rounding of the sum.">
    <match>onnx.Log1p(x)</match>
    <emit>
      u = x + 1;
      Where(Or(Equal(u, 1), IsInf(u, detect_negative=0)), x, Log(u) * (x / (u - 1)))
    </emit>
  </rule>
  <rule name="onnx-expm1" doc="Exp(x) - 1, through Tanh near zero, where the difference cancels.">
    <match>onnx.Expm1(x)</match>
    <emit>u = Exp(x); Where(Less(Abs(x), 1), Tanh(x * 0.5) * (u + 1), u - 1)</emit>
  </rule>

  <!-- Pooling and normalising. -->
  <rule name="onnx-global-pool" doc="A reduction over the spatial axes."
        for="pool, reduce in (onnx.GlobalAveragePool, ReduceMean), (onnx.GlobalMaxPool, ReduceMax)">
    <match>pool(x)</match>
    <emit>reduce(x, axes_from(x, 2), noop_with_empty_axes=1)</emit>
  </rule>
  <rule name="onnx-global-lp-pool" doc="The p-norm over the spatial axes.">
    <match>onnx.GlobalLpPool(x, p=given?)</match>
    <emit>
      p = default(given, 2);
      Pow(ReduceSum(Pow(Abs(x), like(p, x)), axes_from(x, 2), noop_with_empty_axes=1), like(1 / p, x))
    </emit>
  </rule>
  <rule name="onnx-instance-normalization" doc="Standardises each channel of each sample.">
    <match>onnx.InstanceNormalization(x, scale, b, epsilon=eps?)</match>
    <where>rank(x) > 2</where>
    <emit>
      y = typed_like(standardized(widened(x), axes_from(x, 2), default(eps, 1e-5)), x);
      y * per_channel(scale, x) + per_channel(b, x)
    </emit>
  </rule>
  <function name="grouped(x, groups)">Reshape(x, [0, groups, -1])</function>
  <rule name="onnx-group-normalization" doc="Standardises groups of channels; scales each channel.">
    <match>onnx.GroupNormalization(x, scale, b, num_groups=groups, epsilon=eps?, stash_type=s?)</match>
    <emit>
      y = typed_like(standardized(grouped(widened(x), groups), [2], default(eps, 1e-5)), x);
      reshaped(y, Shape(x)) * per_channel(scale, x) + per_channel(b, x)
    </emit>
  </rule>
  <rule name="onnx-rms-normalization" doc="Divides by the root mean square of the last axes."
        for="f in onnx.RMSNormalization, onnx.SimplifiedLayerNormalization">
    <match>f(x, scale, axis=a?, epsilon=eps?, stash_type=s?)</match>
    <emit>
      r = inverse_rms(x, default(a, -1), default(eps, 1e-5));
      typed_like(widened(x) * r, scale) * scale, r
    </emit>
  </rule>
  <function name="over_norm(x, norm)">x / Where(Equal(norm, 0), 1, norm)</function>
  <rule name="onnx-lp-normalization" doc="Divides by the norm along an axis; zeros stay zeros."
        for="order, norm in (1, ReduceL1), (2, ReduceL2)">
    <match>onnx.LpNormalization(x, axis=a?, p=p?)</match>
    <where>default(p, 2) == order</where>
    <emit>over_norm(x, norm(x, [default(a, -1)]))</emit>
  </rule>
  <rule name="onnx-mean-variance-normalization" doc="Standardises over the given axes.">
    <match>onnx.MeanVarianceNormalization(x, axes=given?, epsilon=eps?)</match>
    <emit>
      axes = default(given, [0, 2, 3]);
      d = widened(x) - ReduceMean(widened(x), axes);
      typed_like(d / (Sqrt(ReduceMean(d * d, axes)) + default(eps, 1e-9)), x)
    </emit>
  </rule>
  <rule name="onnx-batch-normalization-training" doc="Uses the batch's statistics, and updates the running ones.">
    <match>onnx.BatchNormalization(x, scale, b, mean, var, training_mode=1, epsilon=eps?, momentum=m?)</match>
    <emit>
      axes = [0, range(2, rank(x))...];
      w = widened(x);
      batch_mean = ReduceMean(w, axes, keepdims=0);
      d = w - per_channel(batch_mean, x);
      batch_var = ReduceMean(d * d, axes, keepdims=0);
      keep = default(m, 0.9);
      BatchNormalization(x, scale, b, batch_mean, batch_var, epsilon=eps),
      mean * keep + typed_like(batch_mean, mean) * (1 - keep),
      var * keep + typed_like(batch_var, var) * (1 - keep)
    </emit>
  </rule>

  <!-- Moving elements. -->
  <rule name="onnx-depth-to-space" doc="Moves channels into blocks of pixels.">
    <match>onnx.DepthToSpace(x: [n, c, h, w], blocksize=b, mode=mode?)</match>
    <where>b > 0 and default(mode, "DCR") in ["DCR", "CRD"]</where>
    <emit>
      depth = Shape(x, start=1, end=2) / (b * b);
      blocks = Transpose(reshaped(x, Concat([n, b, b], depth, [h, w], axis=0)), perm=[0, 3, 4, 1, 5, 2])
               if default(mode, "DCR") == "DCR" else
               Transpose(reshaped(x, Concat([n], depth, [b, b, h, w], axis=0)), perm=[0, 1, 4, 2, 5, 3]);
      reshaped(blocks, Concat([n], depth, [h * b, w * b], axis=0))
    </emit>
  </rule>
  <rule name="onnx-space-to-depth" doc="Moves blocks of pixels into channels.">
    <match>onnx.SpaceToDepth(x: [n, c, _, _], blocksize=b, mode=mode?)</match>
    <where>b > 0 and default(mode, "DCR") in ["DCR", "CRD"]</where>
    <emit>
      h = Shape(x, start=2, end=3) / b;
      w = Shape(x, start=3) / b;
      blocks = reshaped(x, Concat([n, c], h, [b], w, [b], axis=0));
      order = [0, 3, 5, 1, 2, 4] if default(mode, "DCR") == "DCR" else [0, 1, 3, 5, 2, 4];
      reshaped(Transpose(blocks, perm=order), Concat([n, c * b * b], h, w, axis=0))
    </emit>
  </rule>
  <rule name="onnx-scatter" doc="The earlier name of ScatterElements.">
    <match>onnx.Scatter(x, indices, updates, axis=a?)</match>
    <emit>ScatterElements(x, indices, updates, axis=a)</emit>
  </rule>
  <rule name="onnx-center-crop-pad" doc="Crops or pads both ends; an odd element goes to the far end.">
    <match>onnx.CenterCropPad(x, sizes, axes=given?)</match>
    <emit>
      axes = default(given, range(rank(x)));
      wanted = as_type(sizes, i64);
      excess = Gather(Shape(x), axes) - wanted;
      start = Max(excess, 0) / 2;
      missing = Max(Neg(excess), 0);
      Pad(Slice(x, start, start + wanted, axes), Concat(missing / 2, missing - missing / 2, axis=0), _, axes)
    </emit>
  </rule>
  <!-- Writes `update` into `cache` along the axis `a`, at `positions` [batch, length]. -->
  <function name="written(cache, update, positions, a)">
    spread = [0 if i == 0 else -1 if i == a else 1 for i in range(rank(cache))];
    ScatterElements(cache, filled(update, Reshape(positions, spread)), update, axis=a)
  </function>
  <rule name="onnx-tensor-scatter" doc="Writes each sample's update into its cache.">
    <match>onnx.TensorScatter(cache, update, starts?, axis=given?, mode=mode?)</match>
    <where>default(mode, "linear") in ["linear", "circular"]</where>
    <emit>
      a = axis(default(given, -2), rank(cache));
      at = Unsqueeze(default(starts, [0]), [1]) + counting(extent(update, a));
      written(cache, update, at if default(mode, "linear") == "linear" else Mod(at, extent(cache, a)), a)
    </emit>
  </rule>
  <function name="grid_line(size, t, aligned)">
    n = Cast(size, to=t);
    i = Cast(counting(size), to=t);
    i * (2 / Max(n - 1, 1)) - 1 if aligned else (i * 2 + 1) / n - 1
  </function>
  <rule name="onnx-affine-grid" doc="The transform of a regular grid over [-1, 1].">
    <match>onnx.AffineGrid(theta: &lt;t>, size: [r], align_corners=aligned?)</match>
    <where>r in [4, 5]</where>
    <emit>
      d = r - 2;
      space = Slice(size, [2], [d + 2]);
      lines = [with_trailing_axes(grid_line(Gather(space, d - 1 - i), t, default(aligned, 0) != 0), i)
               for i in range(d)];
      points = Concat([Unsqueeze(Expand(p, space), [-1]) for p in [lines..., const(1, t)]]..., axis=-1);
      MatMul(points, Unsqueeze(Transpose(theta, perm=[0, 2, 1]), range(1, d)))
    </emit>
  </rule>

  <!-- The reader makes a Loop of a Scan, and leaves these where an output is stacked otherwise. -->
  <function name="stacked_along(x, a)">Transpose(x, perm=[range(1, a + 1)..., 0, range(a + 1, rank(x))...])</function>
  <rule name="onnx-scan-backwards" doc="A Scan's output that grows at its start.">
    <match>onnx.ScanBackwards(x)</match>
    <emit>backwards(x, 0)</emit>
  </rule>
  <rule name="onnx-scan-along" doc="A Scan's output that grows along another axis.">
    <match>onnx.ScanAlong(x, axis=given)</match>
    <emit>stacked_along(x, axis(given, rank(x)))</emit>
  </rule>

  <!-- Losses. -->
  <function name="likelihood_loss(x, target, weight, ignored, reduction)">
    counts = Not(Equal(target, ignored)) if present(ignored) else filled(target, const(1, bool));
    label = Where(counts, target, 0);
    w = Where(counts, Gather(weight, label) if present(weight) else like(1, x), 0);
    picked = Squeeze(GatherElements(x, Unsqueeze(label, [1]), axis=1), [1]);
    loss = Where(counts, Neg(picked) * w, 0);
    loss if reduction == "none" else
    ReduceSum(loss, keepdims=0) if reduction == "sum" else
    ReduceSum(loss, keepdims=0) / ReduceSum(w, keepdims=0) if reduction == "mean" else
    refuse("the reduction must be none, sum or mean")
  </function>
  <rule name="onnx-negative-log-likelihood-loss" doc="The weighted, negated input at each target.">
    <match>onnx.NegativeLogLikelihoodLoss(x, target, weight?, ignore_index=ignored?, reduction=how?)</match>
    <emit>likelihood_loss(x, target, weight, ignored, default(how, "mean"))</emit>
  </rule>
  <rule name="onnx-softmax-cross-entropy-loss" doc="The likelihood loss of a LogSoftmax.">
    <match>onnx.SoftmaxCrossEntropyLoss(x, target, weight?, ignore_index=ignored?, reduction=how?)</match>
    <emit>
      log_p = LogSoftmax(x, axis=1);
      likelihood_loss(log_p, target, weight, ignored, default(how, "mean")), log_p
    </emit>
  </rule>
</rules>
