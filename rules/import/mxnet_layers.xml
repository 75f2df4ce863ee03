<?xml version="1.0" encoding="UTF-8"?>
<!-- MXNet's layers. -->
<rules phase="import">
  <rule name="mx-fully-connected" doc="A linear layer, which flattens its input unless told not to.">
    <match>mx.FullyConnected(x, w, b?, flatten=flattens?, no_bias=unbiased?, num_hidden=n?)</match>
    <emit>y = MatMul(Flatten(x) if default(flattens, 1) and rank(x) != 2 else x, Transpose(w)); y + b if present(b) else y</emit>
  </rule>
  <function name="both_sides(pad)">[as_list(pad)..., as_list(pad)...] if len(as_list(pad)) > 0 else _</function>
  <rule name="mx-convolution" doc="With the channels first." for="f in mx.Convolution, mx.Convolution_v1">
    <match>f(x, w, b?, kernel=k, stride=s?, dilate=d?, pad=p?, num_group=groups?, no_bias=unbiased?, num_filter=n?)</match>
    <emit>Conv(x, w, b, kernel_shape=as_list(k), strides=list_or(s, _), dilations=list_or(d, _), pads=both_sides(p), group=groups)</emit>
  </rule>
  <rule name="mx-deconvolution" doc="A transposed convolution.">
    <match>
      mx.Deconvolution(x, w, b?, kernel=k, stride=s?, dilate=d?, pad=p?, adj=more?, target_shape=target?, num_group=groups?,
                       no_bias=unbiased?, num_filter=n?)
    </match>
    <where>not any(as_list(target))</where>
    <emit>
      ConvTranspose(x, w, b, kernel_shape=as_list(k), strides=list_or(s, _), dilations=list_or(d, _), pads=both_sides(p),
                    output_padding=list_or(more, _), group=groups)
    </emit>
  </rule>

  <rule name="mx-global-pool" doc="Over all of each channel." for="f in mx.Pooling, mx.Pooling_v1">
    <match>f(x, global_pool=1, pool_type=kind?, kernel=k?, stride=s?, pad=p?, pooling_convention=how?, count_include_pad=counts?)</match>
    <where>kind != "lp"</where>
    <emit>axes = range(2, rank(x)); ReduceMean(x, axes) if kind == "avg" else ReduceSum(x, axes) if kind == "sum" else ReduceMax(x, axes)</emit>
  </rule>
  <!-- "full" rounds up, and would keep a last window that lies wholly in the padding. -->
  <function name="ends_inside(n, k, s, p)">proved(k >= p + s) or n + p > (n + 2 * p - k + s - 1) // s * s</function>
  <rule name="mx-pool" doc="Over windows." for="f in mx.Pooling, mx.Pooling_v1">
    <match>f(x, global_pool=whole?, pool_type=kind?, kernel=kernel, stride=s?, pad=p?, pooling_convention=how?, count_include_pad=counts?)</match>
    <where>not default(whole, 0) and default(how, "valid") in ["valid", "full"]</where>
    <where>default(kind, "max") in ["max", "avg"] or kind == "sum" and how != "full"</where>
    <where>
      how != "full" or all([ends_inside(shape(x)[i + 2], as_list(kernel)[i], item_or(as_list(s), i, 1), item_or(as_list(p), i, 0))
                            for i in range(len(as_list(kernel)))])
    </where>
    <emit>
      k = as_list(kernel);
      mean = _ if default(kind, "max") == "max" else
             AveragePool(x, kernel_shape=k, strides=list_or(s, _), pads=both_sides(p), ceil_mode=how == "full",
                         count_include_pad=kind == "sum" or default(counts, 1));
      mean if kind == "avg" else mean * product(k) if kind == "sum" else
      MaxPool(x, kernel_shape=k, strides=list_or(s, _), pads=both_sides(p), ceil_mode=how == "full")
    </emit>
  </rule>
  <rule name="mx-adaptive-pool" doc="To one element, or to sizes that divide the input's.">
    <match>mx._contrib_AdaptiveAvgPooling2D(x: [_, _, h, w], output_size=sizes?)</match>
    <where>min(list_or(sizes, [1])) > 0 and h % list_or(sizes, [1])[0] == 0 and w % list_or(sizes, [1])[-1] == 0</where>
    <emit>
      to = list_or(sizes, [1]);
      k = [h // to[0], w // to[-1]];
      ReduceMean(x, [2, 3]) if max(to) == 1 else AveragePool(x, kernel_shape=k, strides=k)
    </emit>
  </rule>
  <rule name="mx-up-sampling" doc="Repeats each pixel.">
    <match>mx.UpSampling(x, scale=s, sample_type="nearest", num_filter=n?, multi_input_mode=mode?)</match>
    <emit>Resize(x, _, const([1, 1, s, s], f32), coordinate_transformation_mode="asymmetric", nearest_mode="floor")</emit>
  </rule>
  <rule name="mx-bilinear-resize" doc="To a given size.">
    <match>mx._contrib_BilinearResize2D(x: [n, c, _, _], height=h, width=w, mode=mode?, align_corners=aligned?)</match>
    <where>default(mode, "size") == "size"</where>
    <emit>Resize(x, _, _, [n, c, h, w], mode="linear", coordinate_transformation_mode="align_corners" if default(aligned, 1) else "half_pixel")</emit>
  </rule>

  <!-- Activations. -->
  <rule name="mx-activation" doc="By its name."
        for='kind, g in ("relu", Relu), ("sigmoid", Sigmoid), ("tanh", Tanh), ("softrelu", Softplus), ("softsign", Softsign), ("mish", Mish)'>
    <match>mx.Activation(x, act_type=kind)</match>
    <emit>g(x)</emit>
  </rule>
  <rule name="mx-leaky-relu" doc="gelu is the erf form, and rrelu infers with the mean of its bounds.">
    <match>mx.LeakyReLU(x, gamma?, act_type=given?, slope=slope?, lower_bound=low?, upper_bound=high?)</match>
    <where>default(given, "leaky") in ["leaky", "elu", "selu", "gelu", "rrelu"] or given == "prelu" and present(gamma)</where>
    <emit>
      Gelu(x) if given == "gelu" else Selu(x) if given == "selu" else Elu(x, alpha=default(slope, 0.25)) if given == "elu" else
      PRelu(x, along_axis(gamma, 1, x) if rank(gamma) == 1 and rank(x) > 1 else gamma) if given == "prelu" else
      LeakyRelu(x, alpha=(default(low, 0.125) + default(high, 0.334)) / 2 if given == "rrelu" else default(slope, 0.25))
    </emit>
  </rule>
  <rule name="mx-hard-sigmoid" doc="With the same defaults as ours.">
    <match>mx.hard_sigmoid(x, **attrs)</match>
    <emit>HardSigmoid(x, **attrs)</emit>
  </rule>
  <rule name="mx-softmax" doc="Along an axis." for="f, g, sign in (mx.softmax, Softmax, 1), (mx.log_softmax, LogSoftmax, 1), (mx.softmin, Softmax, -1)">
    <match>f(x, axis=a?, temperature=t?, use_length=masks?)</match>
    <emit>g(x if default(t, 1) * sign == 1 else x / (default(t, 1) * sign), axis=a)</emit>
  </rule>
  <function name="before_length(x, a, lengths)">
    Less(along_axis(Range(const(0, i64), extent(x, a), const(1, i64)), a, x), Unsqueeze(Cast(lengths, to=i64), [a]))
  </function>
  <rule name="mx-softmax-lengths" doc="Over the start of each line; the rest is 0.">
    <match>mx.softmax(x, lengths, axis=at?, temperature=t?, use_length=1)</match>
    <emit>
      a = default(at, -1);
      kept = before_length(x, a, lengths);
      Where(kept, Softmax(Where(kept, x / default(t, 1), lowest(dtype(x))), axis=a), 0)
    </emit>
  </rule>
  <rule name="mx-softmax-layer" doc="Over all but the first axis, unless it is told to take the channels or the last axis."
        for="f in mx.SoftmaxOutput, mx.Softmax">
    <match>f(x, multi_output=by_channel?, preserve_shape=by_last?, **_)</match>
    <emit>
      Softmax(x, axis=1) if default(by_channel, 0) else
      Softmax(x) if default(by_last, 0) or rank(x) == 2 else Reshape(Softmax(Flatten(x)), Shape(x), allowzero=1)
    </emit>
  </rule>
  <rule name="mx-softmax-activation" doc="Over the channels or the last axis.">
    <match>mx.SoftmaxActivation(x, mode=mode?)</match>
    <emit>Softmax(x, axis=1 if mode == "channel" else -1)</emit>
  </rule>
  <rule name="mx-sequence-mask" doc="Fills each sequence past its length.">
    <match>mx.SequenceMask(x, lengths?, use_sequence_length=masks?, value=with?, axis=at?)</match>
    <emit>
      a = default(at, 0);
      steps = along_axis(Range(const(0, i64), extent(x, a), const(1, i64)), a, x);
      Where(Less(steps, along_axis(Cast(lengths, to=i64), 1 - a, x)), x, default(with, 0)) if default(masks, 0) else x
    </emit>
  </rule>

  <!-- Norms. -->
  <rule name="mx-batch-norm" doc="fix_gamma, which is the default, ignores the stored scale."
        for="f in mx.BatchNorm, mx.BatchNorm_v1, mx._contrib_SyncBatchNorm">
    <match>f(x, gamma, beta, mean, variance, eps=eps?, fix_gamma=fixed?, axis=at?, use_global_stats=u?, output_mean_var=o?, ndev=n?, key=k?)</match>
    <emit>
      scale = Expand(like(1, gamma), Shape(gamma)) if default(fixed, 1) else gamma;
      a = default(at, 1);
      y = BatchNormalization(x if a == 1 else swapped(x, 1, a), scale, beta, mean, variance, epsilon=default(eps, 0.001));
      y if a == 1 else swapped(y, 1, a)
    </emit>
  </rule>
  <rule name="mx-layer-norm" doc="Along one axis.">
    <match>mx.LayerNorm(x, gamma, beta, axis=at?, eps=eps?, output_mean_var=o?)</match>
    <emit>
      a = default(at, -1);
      last = axis(a, rank(x)) == rank(x) - 1;
      y = LayerNormalization(x if last else swapped(x, a, -1), gamma, beta, epsilon=eps);
      y if last else swapped(y, a, -1)
    </emit>
  </rule>
  <rule name="mx-instance-norm" doc="Each channel of each sample.">
    <match>mx.InstanceNorm(x, gamma, beta, eps=eps?)</match>
    <emit>
      axes = range(2, rank(x));
      d = x - ReduceMean(x, axes);
      d / Sqrt(ReduceMean(d * d, axes) + default(eps, 0.001)) * along_axis(gamma, 1, x) + along_axis(beta, 1, x)
    </emit>
  </rule>
  <rule name="mx-l2-normalization" doc="Of each sample, pixel or channel.">
    <match>mx.L2Normalization(x, eps=eps?, mode=mode?)</match>
    <emit>x / Sqrt(ReduceSumSquare(x, [1] if mode == "channel" else range(2 if mode == "spatial" else 1, rank(x))) + default(eps, 1e-10))</emit>
  </rule>
  <rule name="mx-lrn" doc="Across neighbouring channels.">
    <match>mx.LRN(x, nsize=n, alpha=a?, beta=b?, knorm=k?)</match>
    <emit>LRN(x, size=n, alpha=a, beta=b, bias=default(k, 2))</emit>
  </rule>

  <!-- Optical flow and spatial transformers. -->
  <function name="shifted(x, margin, dy, dx)">
    Slice(x, [margin + dy, margin + dx], [d - margin if margin > d else 9223372036854775807 for d in [dy, dx]], [2, 3])
  </function>
  <function name="compared(a, b, multiplies)">ReduceMean(a * b if multiplies else Abs(a - b), [1])</function>
  <rule name="mx-correlation" doc="Compares each patch of one image with the displaced patches of another.">
    <match>mx.Correlation(left, right, kernel_size=k?, max_displacement=most?, stride1=s1?, stride2=s2?, pad_size=p?, is_multiply=multiplies?)</match>
    <emit>
      (margin, step, pad) = [default(most, 1), default(s2, 1), default(p, 0)];
      (a, b) = [Pad(x, [0, 0, pad, pad, 0, 0, pad, pad]) for x in [left, right]];
      moves = [i * step for i in range(0 - margin // step, margin // step + 1)];
      n = len(moves);
      maps = [compared(shifted(a, margin, 0, 0), shifted(b, margin, moves[i // n], moves[i % n]), default(multiplies, 1))
              for i in range(n * n)];
      AveragePool(Concat(maps..., axis=1), kernel_shape=[default(k, 1), default(k, 1)], strides=[default(s1, 1), default(s1, 1)])
    </emit>
  </rule>
  <!-- [2, h, w]: the column and the row of each pixel; and half the distance from corner to corner. -->
  <function name="pixel_grid(h, w, t)">
    Cast(Concat(Expand(Range(0, w, 1), [1, h, w]), Expand(Unsqueeze(Range(0, h, 1), [1]), [1, h, w]), axis=0), to=t)
  </function>
  <function name="half_extent(h, w, t)">(Cast(Reshape([w, h], [2, 1, 1]), to=t) - 1) / 2</function>
  <function name="affine_grid(theta, h, w)">
    t = dtype(theta);
    points = Concat(Reshape(pixel_grid(h, w, t) / half_extent(h, w, t) - 1, [2, -1]), Expand(const(1, t), [1, h * w]), axis=0);
    Reshape(MatMul(Reshape(theta, [-1, 2, 3]), points), [-1, 2, h, w])
  </function>
  <function name="sampled(x, grid)">GridSample(x, Transpose(grid, perm=[0, 2, 3, 1]), align_corners=1)</function>
  <rule name="mx-affine-grid" doc="Where an affine map sends each pixel, between -1 and 1.">
    <match>mx.GridGenerator(theta, transform_type="affine", target_shape=[h, w])</match>
    <emit>affine_grid(theta, h, w)</emit>
  </rule>
  <rule name="mx-warp-grid" doc="Where a flow sends it.">
    <match>mx.GridGenerator(flow: [_, _, h, w], transform_type="warp", target_shape=unused?)</match>
    <emit>(flow + pixel_grid(h, w, dtype(flow))) / half_extent(h, w, dtype(flow)) - 1</emit>
  </rule>
  <rule name="mx-bilinear-sampler" doc="Samples an image at such a grid.">
    <match>mx.BilinearSampler(x, grid)</match>
    <emit>sampled(x, grid)</emit>
  </rule>
  <rule name="mx-spatial-transformer" doc="Both at once.">
    <match>mx.SpatialTransformer(x, theta, target_shape=[h, w], transform_type="affine", sampler_type="bilinear")</match>
    <emit>sampled(x, affine_grid(theta, h, w))</emit>
  </rule>

  <!-- RNN has one vector of parameters: every weight before any bias, by layer and then direction. Its
       gates are i, f, g, o and r, z, n. -->
  <operator name="mx.rnn.Layers" doc="The layers of an RNN from one on: its output, and their last states.">
    <input>x</input><input>weights</input><input>biases</input><input>h</input><input>c?</input>
    <attribute name="mode" type="string"/><attribute name="n" type="int"/><attribute name="ways" type="int"/>
    <attribute name="width" type="int"/><attribute name="count" type="int"/>
    <result>dense</result><result>dense</result><result>dense</result>
  </operator>
  <function name="gate_order(mode)">[0, 3, 1, 2] if mode == "lstm" else [1, 0, 2] if mode == "gru" else [0]</function>
  <function name="reordered(p, mode, leading, sizes)">
    Reshape(Gather(Reshape(p, [leading, len(gate_order(mode)), -1]), gate_order(mode), axis=1), sizes)
  </function>
  <function name="first_of(x, n)">Slice(x, [0], [n], [0]) if present(x) else _</function>
  <function name="rest_of(x, n)">Slice(x, [n], [9223372036854775807], [0]) if present(x) else _</function>
  <function name="recurrent(x, w, r, b, h, c, mode, n, ways)">
    way = "bidirectional" if ways == 2 else "forward";
    kind = ["Relu" if mode == "rnn_relu" else "Tanh" for i in range(ways)];
    (y, hn, cn) = LSTM(x, w, r, b, _, h, c, hidden_size=n, direction=way) if mode == "lstm" else [_, _, _];
    (y, hn) = [y, hn] if mode == "lstm" else
              GRU(x, w, r, b, _, h, hidden_size=n, direction=way, linear_before_reset=1) if mode == "gru" else
              RNN(x, w, r, b, _, h, hidden_size=n, direction=way, activations=kind);
    Reshape(Transpose(y, perm=[0, 2, 1, 3]), [0, 0, ways * n]), hn, cn
  </function>
  <rule name="mx-rnn" doc="Parts the parameters, whose number tells the width of the input.">
    <match>
      mx.RNN(x, p: [total], h, c?, mode=mode, state_size=n, num_layers=count, bidirectional=twice?, p=dropout?, state_outputs=s?,
             lstm_state_clip_nan=unused?, use_sequence_length=ragged?)
    </match>
    <where>not default(ragged, 0)</where>
    <emit>
      ways = 1 + default(twice, 0);
      rows = ways * len(gate_order(mode)) * n;
      weights = total - 2 * count * rows;
      width = weights // rows - n - (count - 1) * (ways * n + n);
      mx.rnn.Layers(x, first_of(p, weights), rest_of(p, weights), h, c, mode=mode, n=n, ways=ways, width=width, count=count)
    </emit>
  </rule>
  <rule name="mx-rnn-layer" doc="One layer, and then the others.">
    <match>mx.rnn.Layers(x, weights, biases, h, c?, mode=mode, n=n, ways=ways, width=width, count=count)</match>
    <emit>
      rows = len(gate_order(mode)) * n;
      used = ways * rows * (width + n);
      (w, r) = Split(Reshape(first_of(weights, used), [ways, -1]), [rows * width, rows * n], axis=1);
      (y, hn, cn) = recurrent(x, reordered(w, mode, ways, [ways, rows, width]), reordered(r, mode, ways, [ways, rows, n]),
                              reordered(first_of(biases, 2 * ways * rows), mode, 2 * ways, [ways, -1]),
                              first_of(h, ways), first_of(c, ways), mode, n, ways);
      (last, more_h, more_c) = [y, _, _] if count == 1 else
          mx.rnn.Layers(y, rest_of(weights, used), rest_of(biases, 2 * ways * rows), rest_of(h, ways), rest_of(c, ways),
                        mode=mode, n=n, ways=ways, width=ways * n, count=count - 1);
      last, Concat(hn, more_h, axis=0), Concat(cn, more_c, axis=0) if present(cn) else _
    </emit>
  </rule>
</rules>
