<?xml version="1.0" encoding="UTF-8"?>
<!-- TensorFlow's operators on images. Their lists have an item for every axis, in the image's order. -->
<rules phase="import">
  <function name="is_last(layout)">default(layout, "NHWC") in ["NHWC", "NDHWC"]</function>
  <function name="is_plain(layout)">is_last(layout) or layout in ["NCHW", "NCDHW"]</function>
  <function name="image_in(x, layout)">to_nchw(x) if is_last(layout) else x</function>
  <function name="image_out(y, layout)">to_nhwc(y) if is_last(layout) else y</function>
  <function name="spatial(items, layout)">_ if not present(items) else items[1:-1] if is_last(layout) else items[2:]</function>
  <function name="only_spatial(items, layout)">not present(items) or product(items) == product(spatial(items, layout))</function>
  <function name="auto_pad_of(padding)">"SAME_UPPER" if padding == "SAME" else "NOTSET"</function>
  <function name="pads_of(padding, pairs, layout)">
    [spatial([pairs[i] for i in range(0, len(pairs), 2)], layout)...,
     spatial([pairs[i] for i in range(1, len(pairs), 2)], layout)...] if padding == "EXPLICIT" else _
  </function>
  <function name="filters_of(w)">Transpose(w, perm=[rank(w) - 1, rank(w) - 2, range(rank(w) - 2)...])</function>

  <rule name="tf-conv" for="f in tf.Conv2D, tf.Conv3D" doc="Fewer channels in the filters than in the image make groups.">
    <match>f(x, w, strides=steps, padding=padding, explicit_paddings=pairs?, data_format=layout?, dilations=gaps?)</match>
    <where>is_plain(layout) and only_spatial(steps, layout) and only_spatial(gaps, layout)</where>
    <emit>
      t = image_in(x, layout);
      image_out(Conv(t, filters_of(w), strides=spatial(steps, layout), dilations=spatial(gaps, layout),
                     auto_pad=auto_pad_of(padding), pads=pads_of(padding, pairs, layout),
                     group=shape(t)[1] // shape(w)[-2] if known(shape(t)[1]) and known(shape(w)[-2]) else 1), layout)
    </emit>
  </rule>
  <rule name="tf-depthwise-conv" doc="A group for each channel.">
    <match>
      tf.DepthwiseConv2dNative(x, w: [h, wide, c, m], strides=steps, padding=padding, explicit_paddings=pairs?,
                               data_format=layout?, dilations=gaps?)
    </match>
    <where>is_plain(layout) and only_spatial(steps, layout) and only_spatial(gaps, layout)</where>
    <emit>
      image_out(Conv(image_in(x, layout), filters_of(Reshape(w, [h, wide, 1, c * m])), strides=spatial(steps, layout),
                     dilations=spatial(gaps, layout), auto_pad=auto_pad_of(padding), pads=pads_of(padding, pairs, layout),
                     group=c), layout)
    </emit>
  </rule>

  <!-- tf.nn.convolution spells a dilation by moving pixels into the batch and back. That has to be
       seen before its parts are lowered, when no type is known yet. -->
  <operator name="tf.conv.Dilated" doc="Pads, convolves with gaps and crops.">
    <input>x</input><input>w</input><input>margins</input><input>crops</input>
    <attribute name="gaps" type="ints"/><attribute name="depthwise" type="int"/>
  </operator>
  <function name="is_bare(steps, layout, gaps)">product(steps) == 1 and is_last(layout) and product(default(gaps, [1])) == 1</function>
  <rule name="tf-find-dilation" priority="1" for="f, each in (tf.Conv2D, 0), (tf.Conv3D, 0), (tf.DepthwiseConv2dNative, 1)"
        doc="One convolution with gaps.">
    <match>
      tf.BatchToSpaceND(f(tf.SpaceToBatchND(x, [block...], margins), w, strides=steps, padding="VALID", data_format=layout?,
                          dilations=gaps?), [block...], crops)
    </match>
    <where>is_bare(steps, layout, gaps) and len(steps) == len(block) + 2</where>
    <emit>tf.conv.Dilated(x, w, margins, crops, gaps=block, depthwise=each)</emit>
  </rule>
  <rule name="tf-find-dilation-1d" priority="1" doc="The same for a sequence, which is convolved as an image of one row.">
    <match>
      tf.BatchToSpaceND(tf.Squeeze(tf.Conv2D(tf.ExpandDims(tf.SpaceToBatchND(x, [block], margins), a: const), w, strides=steps,
                                             padding="VALID", data_format=layout?, dilations=gaps?), squeeze_dims=[b]), [block], crops)
    </match>
    <where>is_bare(steps, layout, gaps) and the_int(a) in [1, -3] and b in [1, -3]</where>
    <emit>tf.conv.Dilated(x, Squeeze(w, [0]), margins, crops, gaps=[block], depthwise=0)</emit>
  </rule>
  <function name="with_margins(t, margins)">
    Pad(t, onnx_pads(Pad(margins, [2, 0, 0, 0]))) if is_const(margins) else Pad(t, onnx_pads(margins), _, range(2, rank(t)))
  </function>
  <rule name="tf-dilated-conv" doc="A Conv with dilations.">
    <match>tf.conv.Dilated(x, w: [window..., c, m], margins, crops, gaps=gaps, depthwise=each)</match>
    <emit>
      y = Conv(with_margins(to_nchw(x), margins), filters_of(Reshape(w, [window..., 1, c * m]) if each == 1 else w), dilations=gaps,
               group=c if each == 1 else shape(x)[-1] // c if known(shape(x)[-1]) and known(c) else 1);
      to_nhwc(with_margins(y, 0 - crops))
    </emit>
  </rule>

  <rule name="tf-conv-transpose" doc="The gradient of a convolution.">
    <match>tf.Conv2DBackpropInput(sizes: [4], w, x, strides=steps, padding=padding, data_format=layout?, dilations=gaps?)</match>
    <where>is_last(layout) and padding != "EXPLICIT" and only_spatial(steps, layout) and product(default(gaps, [1])) == 1</where>
    <emit>conv_transpose(x, filters_of(w), _, sizes, steps[1:3], padding == "SAME")</emit>
  </rule>
  <rule name="tf-pool" for="f, g in (tf.MaxPool, MaxPool), (tf.MaxPool3D, MaxPool), (tf.AvgPool, AveragePool), (tf.AvgPool3D, AveragePool)"
        doc="Padding takes no part.">
    <match>f(x, ksize=window, strides=steps, padding=padding, explicit_paddings=pairs?, data_format=layout?)</match>
    <where>is_plain(layout) and only_spatial(steps, layout) and only_spatial(window, layout)</where>
    <emit>
      image_out(g(image_in(x, layout), kernel_shape=spatial(window, layout), strides=spatial(steps, layout),
                  auto_pad=auto_pad_of(padding), pads=pads_of(padding, pairs, layout)), layout)
    </emit>
  </rule>
  <rule name="tf-max-pool-v2" doc="The same with the window as an input.">
    <match>tf.MaxPoolV2(x, [window...], [steps...], padding=padding, data_format=layout?)</match>
    <where>is_plain(layout) and only_spatial(steps, layout) and only_spatial(window, layout)</where>
    <emit>
      image_out(MaxPool(image_in(x, layout), kernel_shape=spatial(window, layout), strides=spatial(steps, layout),
                        auto_pad=auto_pad_of(padding)), layout)
    </emit>
  </rule>
  <rule name="tf-bias-add" for="f in tf.BiasAdd, tf.BiasAddV1" doc="Adds along the channels.">
    <match>f(x, b, data_format=layout?)</match>
    <emit>x + (b if is_last(layout) or rank(x) == 2 else Unsqueeze(b, range(1, rank(x) - 1)))</emit>
  </rule>
  <rule name="tf-batch-norm" for="f in tf.FusedBatchNorm, tf.FusedBatchNormV2, tf.FusedBatchNormV3"
        doc="In training, which is the default, the batch gives the statistics.">
    <match>f(x, scale, shift, mean, variance, epsilon=eps?, data_format=layout?, is_training=trains?, exponential_avg_factor=k?)</match>
    <where>is_plain(layout)</where>
    <emit>
      t = image_in(x, layout);
      axes = [0, range(2, rank(x))...];
      centre = ReduceMean(as_type(t, dtype(scale)), axes) if default(trains, 1) != 0 else _;
      m = flattened(centre) if present(centre) else mean;
      v = flattened(ReduceMean(square(as_type(t, dtype(scale)) - centre), axes)) if present(centre) else variance;
      image_out(BatchNormalization(t, scale, shift, m, v, epsilon=default(eps, 0.0001)), layout), _
    </emit>
  </rule>
  <rule name="tf-lrn" doc="Its alpha is not divided by the window's size.">
    <match>tf.LRN(x, depth_radius=r?, bias=bias?, alpha=alpha?, beta=beta?)</match>
    <emit>
      n = 2 * default(r, 5) + 1;
      to_nhwc(LRN(to_nchw(x), size=n, alpha=default(alpha, 1.0) * n, beta=default(beta, 0.5), bias=default(bias, 1.0)))
    </emit>
  </rule>

  <rule name="tf-resize-bilinear" doc="The result is f32.">
    <match>tf.ResizeBilinear(x, sizes, align_corners=aligned?, half_pixel_centers=halves?)</match>
    <emit>resize_bilinear(as_type(x, f32), sizes, default(aligned, 0), default(halves, 0))</emit>
  </rule>
  <rule name="tf-resize-nearest" doc="Copies pixels.">
    <match>tf.ResizeNearestNeighbor(x, sizes, align_corners=aligned?, half_pixel_centers=halves?)</match>
    <emit>resize_nearest(x, sizes, default(aligned, 0), default(halves, 0))</emit>
  </rule>
  <rule name="tf-blocks" for="f, g in (tf.DepthToSpace, depth_to_space), (tf.SpaceToDepth, space_to_depth)"
        doc="Moves channels into blocks of pixels, or back.">
    <match>f(x, block_size=b, data_format=layout?)</match>
    <where>is_plain(layout)</where>
    <emit>g(x, b) if is_last(layout) else to_nchw(g(to_nhwc(x), b))</emit>
  </rule>
  <rule name="tf-batches" for="f, g in (tf.SpaceToBatchND, space_to_batch), (tf.BatchToSpaceND, batch_to_space)"
        doc="Moves blocks of pixels into the batch, or back.">
    <match>f(x, [block...], margins)</match>
    <emit>g(x, block, margins)</emit>
  </rule>

  <!-- Detection -->

  <!-- Where each box samples an axis of `extent` pixels: [boxes, count]. -->
  <function name="crop_line(boxes, a, count, pixels)">
    first = Gather(boxes, [a], axis=1); last = Gather(boxes, [a + 2], axis=1); span = Cast(pixels - 1, to=f32);
    steps = Cast(counting(count), to=f32) * ((last - first) * span / Cast(Max(count - 1, 1), to=f32));
    Where(Greater(count, 1), first * span + steps, (first + last) * 0.5 * span + steps)
  </function>
  <function name="is_inside(at, pixels)">And(GreaterOrEqual(at, 0), LessOrEqual(at, Cast(pixels - 1, to=f32)))</function>
  <function name="crop_pixels(x, images, ys, xs)">
    line = Unsqueeze(unwrapped(as_type(images, i64), extent(x, 0)), [1, 2]) * extent(x, 1) + Cast(ys, to=i64);
    as_type(Gather(Flatten(x, axis=3), line * extent(x, 2) + Cast(xs, to=i64)), f32)
  </function>
  <function name="blend(a, b, at)">a + (b - a) * Unsqueeze(at - Floor(at), [-1])</function>
  <function name="crop_row(x, images, ys, xs)">blend(crop_pixels(x, images, ys, Floor(xs)), crop_pixels(x, images, ys, Ceil(xs)), xs)</function>
  <rule name="tf-crop-and-resize" doc="Samples a grid in each box.">
    <match>tf.CropAndResize(x, boxes, images, sizes, method=method?, extrapolation_value=outside?)</match>
    <emit>
      down = Unsqueeze(crop_line(boxes, 0, Gather(as_list(sizes), 0), extent(x, 1)), [2]);
      across = Unsqueeze(crop_line(boxes, 1, Gather(as_list(sizes), 1), extent(x, 2)), [1]);
      in_rows = is_inside(down, extent(x, 1)); in_columns = is_inside(across, extent(x, 2));
      ys = Where(in_rows, down, 0); xs = Where(in_columns, across, 0);
      y = crop_pixels(x, images, Floor(ys + 0.5), Floor(xs + 0.5)) if default(method, "bilinear") == "nearest" else
          blend(crop_row(x, images, Floor(ys), xs), crop_row(x, images, Ceil(ys), xs), ys);
      Where(Unsqueeze(And(in_rows, in_columns), [-1]), y, default(outside, 0.0))
    </emit>
  </rule>
  <rule name="tf-non-max-suppression" for="f in tf.NonMaxSuppressionV2, tf.NonMaxSuppressionV3, tf.NonMaxSuppressionV4"
        doc="The best boxes that do not overlap, and their count.">
    <match>f(boxes, scores, most, overlap, least?, pad_to_max_output_size=pads?)</match>
    <emit>
      chosen = Gather(NonMaxSuppression(Unsqueeze(boxes, [0]), Unsqueeze(scores, [0, 1]), as_list(most), overlap, least), 2, axis=1);
      Cast(Pad(chosen, [0, as_list(most) - Shape(chosen)]) if is_set(pads) else chosen, to=i32), Cast(Size(chosen), to=i32)
    </emit>
  </rule>
</rules>
