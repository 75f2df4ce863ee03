<?xml version="1.0" encoding="UTF-8"?>
<!-- OpenVINO's products, convolutions, pools, norms, resizing, attention and embedding bags. -->
<rules phase="import">
  <function name="swap_last_axes(x, wanted)">
    r = rank(x);
    Transpose(x, perm=[range(r - 2)..., r - 1, r - 2]) if default(wanted, 0) == 1 and r > 1 else x
  </function>
  <rule name="ov-matmul" doc="A product whose matrices may be transposed.">
    <match>ov.MatMul_1(a, b, transpose_a=ta?, transpose_b=tb?)</match>
    <emit>MatMul(swap_last_axes(a, ta), swap_last_axes(b, tb))</emit>
  </rule>
  <rule name="ov-einsum" doc="Einsum.">
    <match>ov.Einsum_7(xs..., equation=e)</match>
    <emit>Einsum(xs..., equation=e)</emit>
  </rule>

  <!-- Windows. With auto_pad, the pads that the file states do not count. -->
  <function name="pad_mode(how)">
    "SAME_UPPER" if how == "same_upper" else "SAME_LOWER" if how == "same_lower" else "NOTSET"
  </function>
  <function name="stated_pads(how, before, after)">
    _ if how in ["same_upper", "same_lower", "valid"] or not present(before) else [before..., after...]
  </function>
  <function name="merge_groups(w)">Reshape(w, [-1, shape(w)[2:]...])</function>

  <rule name="ov-convolution" doc="A convolution, whose weight may have a leading axis of groups."
        for="f, has_groups in (ov.Convolution_1, 0), (ov.GroupConvolution_1, 1)">
    <match>f(x, w, strides=s, dilations=d, pads_begin=before?, pads_end=after?, auto_pad=how?, output_padding=unused?)</match>
    <emit>
      Conv(x, merge_groups(w) if has_groups else w, group=shape(w)[0] if has_groups else 1, strides=s, dilations=d,
           auto_pad=pad_mode(how), pads=stated_pads(how, before, after))
    </emit>
  </rule>
  <rule name="ov-convolution-backwards" doc="A transposed convolution. Without an output shape, auto_pad pads nothing."
        for="f, has_groups in (ov.ConvolutionBackpropData_1, 0), (ov.GroupConvolutionBackpropData_1, 1)">
    <match>f(x, w, strides=s, dilations=d, pads_begin=before?, pads_end=after?, auto_pad=how?, output_padding=more?)</match>
    <emit>
      ConvTranspose(x, merge_groups(w) if has_groups else w, group=shape(w)[0] if has_groups else 1, strides=s,
                    dilations=d, pads=stated_pads(how, before, after),
                    output_padding=more if len(default(more, [])) > 0 else _)
    </emit>
  </rule>

  <!-- "ceil" keeps a last window that starts in the padding, which ours and "ceil_torch" drop. -->
  <function name="last_window_is_real(n, k, s, before, after)">
    proved(k >= after + s) or n + before > (n + before + after - k + s - 1) // s * s
  </function>
  <function name="rounds_as_we_do(x, rounding, kernel, s, d, pads)">
    n = len(kernel);
    p = default(pads, [0 for i in range(2 * n)]);
    rounding != "ceil" or all([last_window_is_real(shape(x)[i + 2], (kernel[i] - 1) * (d[i] if present(d) else 1) + 1,
                                                   s[i], p[i], p[i + n]) for i in range(n)])
  </function>
  <function name="rounds_up(rounding, how)">default(rounding, "floor") != "floor" and pad_mode(how) == "NOTSET"</function>

  <rule name="ov-max-pool" doc="A pool whose indices are not read." for="f in ov.MaxPool_1, ov.MaxPool_8, ov.MaxPool_14">
    <match>
      f(x, kernel=k, strides=s, dilations=d?, pads_begin=before?, pads_end=after?, auto_pad=how?, rounding_type=rounding?,
        index_element_type=t?, axis=a?, exclude_pad=unused?)
    </match>
    <where>not rounds_up(rounding, how) or rounds_as_we_do(x, rounding, k, s, d, stated_pads(how, before, after))</where>
    <emit>
      MaxPool(x, kernel_shape=k, strides=s, dilations=d, auto_pad=pad_mode(how), pads=stated_pads(how, before, after),
              ceil_mode=rounds_up(rounding, how)), _
    </emit>
  </rule>
  <rule name="ov-average-pool" doc="A pool that may count the padding, and then with &quot;ceil&quot; whole windows."
        for="f in ov.AvgPool_1, ov.AvgPool_14, ov.AvgPool_16">
    <match>
      f(x, kernel=k, strides=s, dilations=d?, pads_begin=before?, pads_end=after?, auto_pad=how?, rounding_type=rounding?,
        exclude_pad=excluded)
    </match>
    <where>not rounds_up(rounding, how) or rounds_as_we_do(x, rounding, k, s, d, stated_pads(how, before, after))</where>
    <emit>
      pads = stated_pads(how, before, after);
      whole = rounds_up(rounding, how) and rounding == "ceil" and not excluded;
      p = default(pads, [0 for i in range(2 * len(k))]);
      AveragePool(x, kernel_shape=k, strides=s, dilations=d, auto_pad=pad_mode(how),
                  pads=[p[:len(k)]..., [p[len(k) + i] + s[i] - 1 for i in range(len(k))]...] if whole else pads,
                  ceil_mode=rounds_up(rounding, how) and not whole, count_include_pad=1 - excluded)
    </emit>
  </rule>
  <rule name="ov-adaptive-pool" doc="A pool to one element, or to sizes that divide the input's."
        for="f, whole, pool in (ov.AdaptiveAvgPool_8, ReduceMean, AveragePool), (ov.AdaptiveMaxPool_8, ReduceMax, MaxPool)">
    <match>f(x, sizes: const[n], index_element_type=t?)</match>
    <where>all([sizes[i] > 0 and shape(x)[i + 2] % sizes[i] == 0 for i in range(n)])</where>
    <emit>
      k = [shape(x)[i + 2] // sizes[i] for i in range(n)];
      whole(x, range(2, n + 2)) if product(sizes) == 1 else pool(x, kernel_shape=k, strides=k), _
    </emit>
  </rule>

  <!-- Norms. -->
  <function name="normalized(x, axes, scaled, eps, inside)">
    d = x - ReduceMean(x, axes);
    d if not scaled else
    d / Sqrt(ReduceMean(d * d, axes) + eps) if inside else d / (Sqrt(ReduceMean(d * d, axes)) + eps)
  </function>
  <rule name="ov-mvn" doc="Takes out the mean, and perhaps the variance. Over the last axis it is a LayerNormalization.">
    <match>ov.MVN_6(x, axes, normalize_variance=scaled, eps=eps, eps_mode=mode)</match>
    <emit>normalized(x, as_ints(axes), scaled, eps, mode == "inside_sqrt")</emit>
  </rule>
  <rule name="ov-mvn-2" doc="The same, over the axes from the channels on, or after them.">
    <match>ov.MVN_2(x, normalize_variance=scaled, eps=eps, across_channels=across?, reduction_axes=axes?)</match>
    <emit>
      along = axes if len(default(axes, [])) > 0 else range(1 if default(across, 0) else 2, rank(x));
      normalized(x, along, scaled, eps, true)
    </emit>
  </rule>
  <rule name="ov-group-norm" doc="Normalises groups of channels.">
    <match>ov.GroupNormalization_12(x, scale, bias, num_groups=groups, epsilon=eps)</match>
    <emit>
      y = Reshape(normalized(Reshape(x, [0, groups, -1]), [2], true, eps, true), Shape(x));
      y * on_channels(scale, x) + on_channels(bias, x)
    </emit>
  </rule>
  <rule name="ov-batch-norm" doc="With stored statistics.">
    <match>ov.BatchNormInference_5(x, scale, bias, mean, variance, epsilon=eps)</match>
    <emit>BatchNormalization(x, scale, bias, mean, variance, epsilon=eps)</emit>
  </rule>
  <rule name="ov-normalize-l2" doc="Divides by the length along some axes.">
    <match>ov.NormalizeL2_1(x, axes, eps=eps, eps_mode=mode)</match>
    <where>size(axes) > 0</where>
    <emit>squares = ReduceSum(x * x, as_ints(axes)); x / Sqrt(squares + eps if mode == "add" else Max(squares, eps))</emit>
  </rule>
  <rule name="ov-lrn" doc="Across an odd number of channels.">
    <match>ov.LRN_1(x, axes, alpha=a, beta=b, bias=c, size=n)</match>
    <where>value(as_ints(axes)) == [1] and n % 2 == 1</where>
    <emit>LRN(x, alpha=a, beta=b, bias=c, size=n)</emit>
  </rule>

  <!-- Resizing. Without antialiasing, "linear" is "linear_onnx". "simple" rounds down when it enlarges. -->
  <function name="enlarges(x, target, axes, by_sizes)">
    along = value(as_ints(axes)) if present(axes) else range(rank(x));
    all([target[i] >= (shape(x)[along[i]] if by_sizes else 1) for i in range(len(along))])
  </function>
  <function name="can_resize(x, target, axes, by_sizes, mode, rounding, antialias, before, after)">
    not any([default(before, [])..., default(after, [])...]) and
    (mode in ["linear_onnx", "cubic"] or mode == "linear" and not default(antialias, 0) or
     mode == "nearest" and (rounding != "simple" or enlarges(x, target, axes, by_sizes)))
  </function>
  <function name="resized(x, target, axes, by_sizes, mode, transform, rounding, cube)">
    Resize(x, _, _ if by_sizes else Cast(target, to=f32), as_ints(target) if by_sizes else _,
           axes=value(as_ints(axes)) if present(axes) else _, mode="linear" if mode == "linear_onnx" else mode,
           coordinate_transformation_mode=transform, nearest_mode="floor" if rounding == "simple" else rounding,
           cubic_coeff_a=cube)
  </function>
  <rule name="ov-interpolate" doc="Resizes by sizes or by scales.">
    <match>
      ov.Interpolate_11(x, target, axes?, mode=mode, shape_calculation_mode=by, coordinate_transformation_mode=transform?,
                        nearest_mode=rounding?, antialias=antialias?, pads_begin=before?, pads_end=after?, cube_coeff=cube?)
    </match>
    <where>can_resize(x, target, axes, by == "sizes", mode, rounding, antialias, before, after)</where>
    <emit>resized(x, target, axes, by == "sizes", mode, transform, rounding, cube)</emit>
  </rule>
  <rule name="ov-interpolate-4" doc="The same, with both as inputs.">
    <match>
      ov.Interpolate_4(x, sizes, scales, axes?, mode=mode, shape_calculation_mode=by, coordinate_transformation_mode=transform?,
                       nearest_mode=rounding?, antialias=antialias?, pads_begin=before?, pads_end=after?, cube_coeff=cube?)
    </match>
    <where>can_resize(x, sizes if by == "sizes" else scales, axes, by == "sizes", mode, rounding, antialias, before, after)</where>
    <emit>resized(x, sizes if by == "sizes" else scales, axes, by == "sizes", mode, transform, rounding, cube)</emit>
  </rule>
  <rule name="ov-grid-sample" doc="Samples an image at given places.">
    <match>ov.GridSample_9(x, grid, align_corners=aligned, mode=mode, padding_mode=padding)</match>
    <emit>
      GridSample(x, grid, align_corners=aligned, padding_mode=padding,
                 mode="linear" if mode == "bilinear" else "cubic" if mode == "bicubic" else mode)
    </emit>
  </rule>

  <rule name="ov-attention" doc="Scaled dot-product attention. A causal one ignores its mask, and so does a scalar mask of 0.">
    <match>ov.ScaledDotProductAttention_13(q, k, v, mask?, scale?, causal=causal?)</match>
    <emit>
      factor = as_number(scale) if present(scale) else 1 / Sqrt(like(shape(q)[-1], q));
      s = MatMul(q, swap_last_axes(k, 1)) * factor;
      allowed = LessOrEqual(Range(0, shape(k)[-2], 1), Unsqueeze(Range(0, shape(q)[-2], 1), [1]))
                if default(causal, 0) else mask;
      masked = s if not present(allowed) else
               s + (Where(allowed, like(0, s), lowest(dtype(s))) if dtype(allowed) == bool else allowed);
      MatMul(Softmax(masked), v)
    </emit>
  </rule>

  <!-- Recurrent layers. OpenVINO's gates are f, i, c, o and ours i, o, f, c; its batch comes first. -->
  <function name="our_gates(w, a)">
    (f, i, c, o) = Split(w, axis=a, num_outputs=4);
    Concat(i, o, f, c, axis=a)
  </function>
  <function name="with_zero_half(b)">Concat(b, Expand(like(0, b), Shape(b)), axis=1)</function>
  <function name="batch_second(x)">Transpose(x, perm=[1, 0, 2])</function>
  <rule name="ov-lstm-sequence" doc="An LSTM with the usual activations.">
    <match>
      ov.LSTMSequence_5(x, h, c, lengths, w, r, b, hidden_size=n, direction=way, activations=["sigmoid", "tanh", "tanh"],
                        clip=0, activations_alpha=alphas?, activations_beta=betas?)
    </match>
    <emit>
      (y, hn, cn) = LSTM(batch_second(x), our_gates(w, 1), our_gates(r, 1), with_zero_half(our_gates(b, 1)),
                         Cast(lengths, to=i32), batch_second(h), batch_second(c), hidden_size=n, direction=way);
      Transpose(y, perm=[2, 1, 0, 3]), batch_second(hn), batch_second(cn)
    </emit>
  </rule>
  <rule name="ov-lstm-cell" doc="One step of it.">
    <match>
      ov.LSTMCell_4(x, h, c, w, r, b, hidden_size=n, activations=["sigmoid", "tanh", "tanh"], clip=0,
                    activations_alpha=alphas?, activations_beta=betas?)
    </match>
    <emit>
      (f, i, g, o) = Split(MatMul(x, Transpose(w)) + MatMul(h, Transpose(r)) + b, axis=1, num_outputs=4);
      next = Sigmoid(f) * c + Sigmoid(i) * Tanh(g);
      Sigmoid(o) * Tanh(next), next
    </emit>
  </rule>
  <rule name="ov-gru-sequence" doc="A GRU with the usual activations. Its fourth bias is that of the reset hidden state.">
    <match>
      ov.GRUSequence_5(x, h, lengths, w, r, b, hidden_size=n, direction=way, activations=["sigmoid", "tanh"], clip=0,
                       linear_before_reset=late, activations_alpha=alphas?, activations_beta=betas?)
    </match>
    <emit>
      zeros = Expand(like(0, b), [shape(b)[0], 2 * n]);
      biases = Concat(Slice(b, [0], [3 * n], [1]), zeros, Slice(b, [3 * n], [4 * n], [1]), axis=1) if late
               else with_zero_half(b);
      (y, hn) = GRU(batch_second(x), w, r, biases, Cast(lengths, to=i32), batch_second(h), hidden_size=n, direction=way,
                    linear_before_reset=late);
      Transpose(y, perm=[2, 1, 0, 3]), batch_second(hn)
    </emit>
  </rule>

  <!-- Embedding bags, as one sparse product. An empty bag gives the default row, unweighted, or else 0. -->
  <function name="bag_rows(bags, table)">
    rows = sparse.MatMul(bags, table if rank(table) == 2 else Reshape(table, [0, -1]));
    rows if rank(table) == 2 else Reshape(rows, [shape(bags)[0], shape(table)[1:]...], allowzero=1)
  </function>
  <function name="per_bag(v, table)">Reshape(v, [-1, [1 for i in range(rank(table) - 1)]...])</function>
  <function name="or_default(rows, sizes, table, fallback)">
    rows if not present(fallback) or proved(fallback == -1) else
    Where(And(Equal(per_bag(sizes, table), 0), Greater(as_number(fallback), -1)), Gather(table, as_number(fallback)), rows)
  </function>

  <rule name="ov-bag-offsets" doc="Bags that start at offsets." for="f in ov.EmbeddingBagOffsetsSum_3, ov.EmbeddingBagOffsets_15">
    <match>f(table, ids, offsets, fallback?, weights?, reduction=how?)</match>
    <emit>
      ends = Concat(as_ints(offsets), Shape(ids), axis=0);
      sizes = Slice(ends, [1], [highest(i64)]) - as_ints(offsets);
      bags = sparse.FromCsr(default(weights, like(1, table)), [size(offsets), shape(table)[0]], ends, ids);
      sums = bag_rows(bags, table);
      or_default(sums / Cast(per_bag(Max(sizes, 1), table), to=dtype(table)) if how == "mean" else sums, sizes, table, fallback)
    </emit>
  </rule>
  <rule name="ov-bag-packed" doc="Bags of one size." for="f in ov.EmbeddingBagPackedSum_3, ov.EmbeddingBagPacked_15">
    <match>f(table, ids: [n, width], weights?, reduction=how?)</match>
    <emit>
      entries = Reshape(weights, [-1]) if present(weights) else like(1, table);
      bags = sparse.FromCsr(entries, [n, shape(table)[0]], Range(0, n + 1, 1) * width, Reshape(ids, [-1]));
      sums = bag_rows(bags, table);
      sums / Cast(Max(width, 1), to=dtype(table)) if how == "mean" else sums
    </emit>
  </rule>
  <rule name="ov-bag-segments" doc="Bags that each id names.">
    <match>ov.EmbeddingSegmentsSum_3(table, ids, segments, count, fallback?, weights?)</match>
    <emit>
      bags = sparse.FromCoo(default(weights, like(1, table)), [as_ints(count), shape(table)[0]], segments, ids, format="csr");
      sizes = ScatterElements(Expand(0, as_ints(count)), segments, Expand(1, Shape(segments)), reduction="add");
      or_default(bag_rows(bags, table), sizes, table, fallback)
    </emit>
  </rule>
</rules>
