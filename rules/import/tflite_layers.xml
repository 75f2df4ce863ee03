<?xml version="1.0" encoding="UTF-8"?>
<!-- TFLite's products, convolutions, operators on images, and the steps of its recurrent layers. -->
<rules phase="import">
  <!-- Products -->

  <function name="linear(x, w, b)">plus(MatMul(x, Transpose(w, perm=[1, 0])), b)</function>
  <function name="adjoint(x, flag)">
    x if flag == 0 else Transpose(x, perm=[range(rank(x) - 2)..., rank(x) - 1, rank(x) - 2])
  </function>

  <rule name="tflite-fully-connected" doc="Takes any input as rows of the weight's width.">
    <match>tflite.FULLY_CONNECTED(x, w: [_, k], b?, activation=code, weights_format=0, keep_num_dims=keep)</match>
    <emit>
      rows = x if keep != 0 or (rank(x) == 2 and proved(shape(x)[1] == k)) else Reshape(x, [-1, k]);
      activated(linear(rows, w, b), code)
    </emit>
  </rule>
  <rule name="tflite-batch-matmul" doc="Either side may be transposed. Bytes may add up to an i32.">
    <match>tflite.BATCH_MATMUL(a, b, adj_x=turn_a, adj_y=turn_b, dtype=t)</match>
    <emit>MatMul(adjoint(as_type(a, t) if t == i32 else a, turn_a), adjoint(as_type(b, t) if t == i32 else b, turn_b))</emit>
  </rule>

  <!-- Windows -->

  <function name="auto_pad(padding)">"SAME_UPPER" if padding == 0 else "VALID"</function>
  <function name="convolved(x, filters, b, groups, padding, strides, dilations, code)">
    to_nhwc(activated(Conv(to_nchw(x), filters, b, group=groups, auto_pad=auto_pad(padding), strides=strides,
                           dilations=dilations), code))
  </function>

  <rule name="tflite-conv" doc="Filters with fewer channels than the image make groups.">
    <match>
      tflite.CONV_2D(x: [_, _, _, c], w: [_, _, _, k], b?, padding=p, stride_h=sh, stride_w=sw, dilation_h=dh,
                     dilation_w=dw, activation=code)
    </match>
    <emit>convolved(x, to_nchw(w), b, c // k if proved(known(c) and k > 0) else 1, p, [sh, sw], [dh, dw], code)</emit>
  </rule>
  <rule name="tflite-depthwise-conv" doc="A group for each channel. Old files get the multiplier wrong.">
    <match>
      tflite.DEPTHWISE_CONV_2D(x: [_, _, _, c], w: [1, _, _, n], b?, padding=p, stride_h=sh, stride_w=sw, dilation_h=dh,
                               dilation_w=dw, depth_multiplier=m, activation=code)
    </match>
    <emit>convolved(x, Transpose(w, perm=[3, 0, 1, 2]), b, c if known(c) else n // max(m, 1), p, [sh, sw], [dh, dw], code)</emit>
  </rule>
  <rule name="tflite-conv-3d" doc="Its filters are [depth, height, width, in, out].">
    <match>
      tflite.CONV_3D(x, w, b?, padding=p, stride_d=sd, stride_h=sh, stride_w=sw, dilation_d=dd, dilation_h=dh,
                     dilation_w=dw, activation=code)
    </match>
    <emit>convolved(x, Transpose(w, perm=[4, 3, 0, 1, 2]), b, 1, p, [sd, sh, sw], [dd, dh, dw], code)</emit>
  </rule>
  <rule name="tflite-transpose-conv" doc="To a given size.">
    <match>tflite.TRANSPOSE_CONV(sizes, w, x, b?, padding=p, stride_h=sh, stride_w=sw, activation=code)</match>
    <where>sh > 0 and sw > 0</where>
    <emit>activated(conv_transpose(x, Transpose(w, perm=[3, 0, 1, 2]), b, sizes, [sh, sw], p == 0), code)</emit>
  </rule>
  <rule name="tflite-mediapipe-transpose-conv" doc="Its options are three 32-bit numbers: 1 for SAME or 2 for VALID, and the strides.">
    <match>
      tflite.custom.Convolution2DTransposeBias(x, w: [_, kh, kw, _], b, options=[p, 0, 0, 0, sw, 0, 0, 0, sh, 0, 0, 0])
    </match>
    <where>p in [1, 2] and sh > 0 and sw > 0 and kh >= sh and kw >= sw</where>
    <emit>
      to_nhwc(ConvTranspose(to_nchw(x), Transpose(w, perm=[3, 0, 1, 2]), b, strides=[sh, sw], auto_pad=auto_pad(p - 1)))
    </emit>
  </rule>

  <rule name="tflite-pool" for="op, f in (tflite.MAX_POOL_2D, MaxPool), (tflite.AVERAGE_POOL_2D, AveragePool)"
        doc="Padding does not count.">
    <match>op(x, padding=p, stride_h=sh, stride_w=sw, filter_h=kh, filter_w=kw, activation=code)</match>
    <emit>to_nhwc(activated(f(to_nchw(x), kernel_shape=[kh, kw], strides=[sh, sw], auto_pad=auto_pad(p)), code))</emit>
  </rule>
  <rule name="tflite-l2-pool" doc="The root of the mean square.">
    <match>tflite.L2_POOL_2D(x, padding=p, stride_h=sh, stride_w=sw, filter_h=kh, filter_w=kw, activation=code)</match>
    <emit>
      means = AveragePool(to_nchw(x * x), kernel_shape=[kh, kw], strides=[sh, sw], auto_pad=auto_pad(p));
      to_nhwc(activated(Sqrt(means), code))
    </emit>
  </rule>
  <rule name="tflite-lrn" doc="Its alpha is for the sum, not the mean.">
    <match>tflite.LOCAL_RESPONSE_NORMALIZATION(x, radius=r, bias=bias, alpha=alpha, beta=beta)</match>
    <emit>to_nhwc(LRN(to_nchw(x), size=2 * r + 1, bias=bias, alpha=alpha * (2 * r + 1), beta=beta))</emit>
  </rule>

  <!-- Images -->

  <rule name="tflite-resize-bilinear" doc="To a given size.">
    <match>tflite.RESIZE_BILINEAR(x, sizes, align_corners=corners, half_pixel_centers=half)</match>
    <where>corners == 0 or half == 0</where>
    <emit>resize_bilinear(x, sizes, corners, half)</emit>
  </rule>
  <rule name="tflite-resize-nearest" doc="To a given size.">
    <match>tflite.RESIZE_NEAREST_NEIGHBOR(x, sizes, align_corners=corners, half_pixel_centers=half)</match>
    <where>corners == 0 or half == 0</where>
    <emit>resize_nearest(x, sizes, corners, half)</emit>
  </rule>
  <rule name="tflite-depth-to-space" doc="Channels become blocks of pixels.">
    <match>tflite.DEPTH_TO_SPACE(x: [_, _, _, _], block_size=b)</match>
    <where>b > 0</where>
    <emit>depth_to_space(x, b)</emit>
  </rule>
  <rule name="tflite-space-to-depth" doc="Blocks of pixels become channels.">
    <match>tflite.SPACE_TO_DEPTH(x: [_, _, _, _], block_size=b)</match>
    <where>b > 0</where>
    <emit>space_to_depth(x, b)</emit>
  </rule>
  <rule name="tflite-space-to-batch" doc="The places in a block become images.">
    <match>tflite.SPACE_TO_BATCH_ND(x, [block...], paddings)</match>
    <where>len(block) > 0 and rank(x) > len(block) and min(block) > 0</where>
    <emit>space_to_batch(x, block, paddings)</emit>
  </rule>
  <rule name="tflite-batch-to-space" doc="Images become the places in a block.">
    <match>tflite.BATCH_TO_SPACE_ND(x, [block...], crops)</match>
    <where>len(block) > 0 and rank(x) > len(block) and min(block) > 0</where>
    <emit>batch_to_space(x, block, crops)</emit>
  </rule>
  <!-- Here an overlap that equals the limit suppresses a box. So the limit becomes the float below it, and one of 0
       leaves a single box. -->
  <rule name="tflite-non-max-suppression" doc="The chosen boxes, followed by zeros, and their count.">
    <match>tflite.NON_MAX_SUPPRESSION_V4(boxes, scores, most, overlap, least)</match>
    <emit>
      count = Where(Greater(overlap, 0), as_list(most), Min(as_list(most), 1));
      chosen = Gather(NonMaxSuppression(Unsqueeze(boxes, [0]), Unsqueeze(scores, [0, 1]), count, overlap * 0.99999994, least),
                      2, axis=1);
      whole = reshaped(Pad(chosen, [0, as_list(most) - Shape(chosen)]), as_list(most));
      Cast(whole, to=i32), Cast(Size(chosen), to=i32)
    </emit>
  </rule>

  <function name="first_of(x, chosen, most)">
    rest = shape(x)[1:];
    reshaped(Pad(Gather(x, chosen), [0, most - Shape(chosen)], _, [0]), [1, most, rest...])
  </function>

  <rule name="tflite-detection" doc="Decodes an SSD's boxes, and keeps the best of those that overlap, whatever their classes.">
    <match>
      tflite.custom.TFLite_Detection_PostProcess(
        codes: [1, _, _], logits: [1, _, c], anchors: [_, 4], max_detections=most, max_classes_per_detection=1,
        detections_per_class=unused?, use_regular_nms=regular?, nms_score_threshold=least, nms_iou_threshold=overlap,
        num_classes=n, y_scale=sy, x_scale=sx, h_scale=sh, w_scale=sw)
    </match>
    <where>default(regular, 0) == 0 and c - n in [0, 1]</where>
    <emit>
      t = Slice(Gather(codes, 0), [0], [4], [1]) / const([sy, sx, sh, sw], f32);
      sizes = Slice(anchors, [2], [4], [1]);
      centres = Slice(t, [0], [2], [1]) * sizes + Slice(anchors, [0], [2], [1]);
      halves = 0.5 * Exp(Slice(t, [2], [4], [1])) * sizes;
      boxes = Concat(centres - halves, centres + halves, axis=1);
      classes = Slice(Gather(logits, 0), [c - n], [c], [1]);
      scores = ReduceMax(classes, [1], keepdims=0);
      ranks = Unsqueeze(Where(GreaterOrEqual(scores, least), scores, like(-inf, scores)), [0, 1]);
      chosen = Gather(NonMaxSuppression(Unsqueeze(boxes, [0]), ranks, [most], overlap, -inf), 2, axis=1);
      first_of(boxes, chosen, most), first_of(Cast(ArgMax(classes, axis=1, keepdims=0), to=f32), chosen, most),
      first_of(scores, chosen, most), Cast(Shape(chosen), to=f32)
    </emit>
  </rule>

  <!-- For the rules "tflite-rnn" and "tflite-lstm", which are in C. An LSTM's gates are input, forget,
       cell and output. Without weights of its own, the first is one less the second. -->

  <function name="time_first(x, time_major)">x if time_major != 0 else Transpose(x, perm=[1, 0, 2])</function>
  <function name="for_batch(state, x)">Expand(state, [shape(x)[1], shape(state)[-1]])</function>
  <function name="within(x, limit)">Clip(x, 0 - limit, limit) if limit > 0 else x</function>
  <function name="stacked_gates(i, f, c, o)">Concat(([i] if present(i) else [])..., f, c, o, axis=0)</function>
  <function name="lstm_feedback(h, r, diagonal)">
    linear(h, r, _) if diagonal == 0 else Tile(h, [1, size(r) // shape(h)[1]]) * r
  </function>
  <!-- A gate, counted from the last, before its activation. -->
  <function name="gate(sums, back, cell, peephole, gain, bias)">
    n = size(bias);
    own = Slice(sums, [shape(sums)[1] - back * n], [shape(sums)[1] - (back - 1) * n], [1]);
    seen = own + cell * peephole if present(peephole) else own;
    LayerNormalization(seen, gain, bias, epsilon=1e-8) if present(gain) else seen + bias
  </function>
  <function name="lstm_cell(sums, c, pi, pf, ni, nf, nc, bi, bf, bc, code, limit)">
    forget = Sigmoid(gate(sums, 3, c, pf, nf, bf));
    input = Sigmoid(gate(sums, 4, c, pi, ni, bi)) if shape(sums)[1] == 4 * size(bf) else 1 - forget;
    within(forget * c + input * activated(gate(sums, 2, c, _, nc, bc), code), limit)
  </function>
  <function name="lstm_output(sums, c, po, no, bo, wp, bp, code, limit)">
    h = Sigmoid(gate(sums, 1, c, po, no, bo)) * activated(c, code);
    within(linear(h, wp, bp), limit) if present(wp) else h
  </function>
</rules>
