<?xml version="1.0" encoding="UTF-8"?>
<!-- MindSpore's primitives. What older files hold as an attribute, newer ones pass as an input, with
     numbers for the names of modes. A primitive carries many attributes that only repeat others. -->
<rules phase="import">
  <function name="given(input, attr, otherwise)">value(input) if present(input) else default(attr, otherwise)</function>
  <function name="as_tuple(a)">a if known(len(a)) else [a]</function>
  <function name="type_named(id)">
    [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64, bf16][index([30, 32, 33, 34, 35, 37, 38, 39, 40, 42, 43, 44, 45], id)]
  </function>
  <function name="is_nchw(input, attr)">given(input, attr, 0) in [0, "nchw"]</function>
  <function name="width_rank(t)">index([i8, i16, i32, i64, f16, f32, f64], t)</function>
  <function name="is_python_number(x)">is_const(x) and rank(x) == 0 and dtype(x) in [i64, f32]</function>
  <!-- Mixed operands take the floating-point type, and a Python number the other's. -->
  <function name="common_type(a, b)">
    dtype(a) if dtype(a) == dtype(b) or is_float(a) and not is_float(b) else
    dtype(b) if is_float(b) and not is_float(a) or dtype(a) == bool else
    dtype(a) if dtype(b) == bool or is_python_number(b) else
    dtype(b) if is_python_number(a) else
    dtype(a) if width_rank(dtype(a)) > width_rank(dtype(b)) else dtype(b)
  </function>
  <function name="promoted(a, b)">as_type(a, common_type(a, b))</function>
  <function name="tanh_gelu(x)">Gelu(x, approximate="tanh")</function>
  <function name="sixth_sigmoid(x)">HardSigmoid(x, alpha=1 / 6)</function>
  <function name="silu(x)">x * Sigmoid(x)</function>
  <function name="differ(a, b)">Not(Equal(a, b))</function>
  <function name="squared_difference(a, b)">square(a - b)</function>

  <!-- Tuples that are known only when the model runs. -->
  <rule name="ms-tuple" priority="-1" doc="A tuple of numbers is a vector.">
    <match>ms.Tuple(xs...)</match>
    <where>all([rank(x) == 0 for x in xs])</where>
    <emit>Concat([Reshape(as_type(x, i64), [1]) if not is_float(x) else Reshape(x, [1]) for x in xs]..., axis=0)</emit>
  </rule>
  <rule name="ms-tuple-item" doc="So its item is an element." for="f in ms.TupleGetItem, ms.RealTupleGetItem">
    <match>f(v: [_], i, **_)</match>
    <emit>Gather(v, i)</emit>
  </rule>

  <rule name="ms-unary" doc="A function of one value."
        for="f, g in (ms.Abs, Abs), (ms.ACos, Acos), (ms.Acosh, Acosh), (ms.Asin, Asin), (ms.Asinh, Asinh), (ms.Atan, Atan),
             (ms.Atanh, Atanh), (ms.Ceil, Ceil), (ms.Cos, Cos), (ms.Cosh, Cosh), (ms.Erf, Erf), (ms.Exp, Exp), (ms.Floor, Floor),
             (ms.GeLU, tanh_gelu), (ms.Gelu, tanh_gelu), (ms.HSwish, HardSwish), (ms.HSigmoid, sixth_sigmoid), (ms.IsNan, IsNaN),
             (ms.Log, Log), (ms.LogicalNot, Not), (ms.Mish, Mish), (ms.Neg, Neg), (ms.Reciprocal, Reciprocal), (ms.ReLU, Relu),
             (ms.ReLU6, relu6), (ms.Rsqrt, rsqrt), (ms.SeLU, Selu), (ms.Sigmoid, Sigmoid), (ms.Sign, Sign), (ms.SiLU, silu),
             (ms.Sin, Sin), (ms.Sinh, Sinh), (ms.Softplus, Softplus), (ms.Softsign, Softsign), (ms.Sqrt, Sqrt),
             (ms.Square, square), (ms.Tan, Tan), (ms.Tanh, Tanh), (ms.Shape, Shape), (ms.TensorShape, Shape),
             (ms.DynamicShape, Shape), (ms.Flatten, Flatten), (ms.Identity, Identity), (ms.StopGradient, Identity),
             (ms.TensorMove, Identity), (ms.Contiguous, Identity), (ms.TensorToScalar, as_number)">
    <match>f(x, **_)</match>
    <emit>g(x)</emit>
  </rule>
  <rule name="ms-binary" doc="A function of two values."
        for="f, g in (ms.Add, Add), (ms.TensorAdd, Add), (ms.AddV2, Add), (ms.ScalarAdd, Add), (ms.Sub, Sub), (ms.ScalarSub, Sub),
             (ms.Mul, Mul), (ms.Muls, Mul), (ms.ScalarMul, Mul), (ms.Pow, Pow), (ms.PowTensorScalar, Pow), (ms.Maximum, Max),
             (ms.Minimum, Min), (ms.Equal, Equal), (ms.ScalarEq, Equal), (ms.NotEqual, differ), (ms.Greater, Greater),
             (ms.ScalarGt, Greater), (ms.GreaterEqual, GreaterOrEqual), (ms.ScalarGe, GreaterOrEqual), (ms.Less, Less),
             (ms.ScalarLt, Less), (ms.LessEqual, LessOrEqual), (ms.ScalarLe, LessOrEqual), (ms.LogicalAnd, And),
             (ms.LogicalOr, Or), (ms.FloorDiv, floor_div), (ms.ScalarFloorDiv, floor_div), (ms.FloorMod, floor_mod),
             (ms.ScalarMod, floor_mod), (ms.SquaredDifference, squared_difference), (ms.EqScalar, Equal),
             (ms.NeScalar, differ), (ms.GtScalar, Greater), (ms.GreaterEqualScalar, GreaterOrEqual), (ms.LtScalar, Less),
             (ms.LeScalar, LessOrEqual), (ms.InplaceMul, Mul), (ms.InplaceMuls, Mul)">
    <match>f(a, b, **_)</match>
    <emit>g(promoted(a, b), promoted(b, a))</emit>
  </rule>
  <rule name="ms-divide" doc="Of floating-point numbers." for="f in ms.Div, ms.Divs, ms.RealDiv, ms.InplaceDiv, ms.InplaceDivs">
    <match>f(a, b, **_)</match>
    <where>is_float(a) or is_float(b)</where>
    <emit>promoted(a, b) / promoted(b, a)</emit>
  </rule>
  <rule name="ms-add-scaled" doc="The second operand has a factor."
        for="f, g in (ms.AddExt, Add), (ms.AddScalar, Add), (ms.SubExt, Sub), (ms.SubScalar, Sub),
             (ms.InplaceAddExt, Add), (ms.InplaceAddsExt, Add), (ms.InplaceSubExt, Sub), (ms.InplaceSubScalar, Sub)">
    <match>f(a, b, alpha: const, **_)</match>
    <emit>g(promoted(a, b), promoted(b, a) * as_type(alpha, common_type(a, b)))</emit>
  </rule>
  <rule name="ms-add-n" doc="The sum of a tuple.">
    <match>ms.AddN(ms.Tuple(xs...), **_)</match>
    <emit>sum(xs)</emit>
  </rule>
  <rule name="ms-select" doc="Where.">
    <match>ms.Select(c, a, b, **_)</match>
    <emit>Where(c, promoted(a, b), promoted(b, a))</emit>
  </rule>
  <rule name="ms-cast" doc="A Cast." for="f in ms.Cast, ms.ScalarToTensor, ms.ScalarCast, ms.TupleToTensor">
    <match>f(x, t: const, **_)</match>
    <emit>Cast(x, to=type_named(t))</emit>
  </rule>
  <rule name="ms-filled-like" doc="One number throughout." for="f, n in (ms.ZerosLike, 0), (ms.OnesLike, 1)">
    <match>f(x, **_)</match>
    <emit>Expand(like(n, x), Shape(x))</emit>
  </rule>
  <rule name="ms-fill" doc="The same, of a given shape.">
    <match>ms.FillV2(sizes, x, **_)</match>
    <emit>Expand(x, as_list(sizes))</emit>
  </rule>
  <rule name="ms-range" doc="Numbers at even steps.">
    <match>ms.Range(start, end, step, most?, **_)</match>
    <emit>Range(start, end, step)</emit>
  </rule>

  <!-- Activations and norms. -->
  <rule name="ms-elu" doc="With alpha." for="f, g in (ms.Elu, Elu), (ms.CeLU, Celu), (ms.LeakyReLUExt, LeakyRelu)">
    <match>f(x, a?: const, alpha=alpha?, **_)</match>
    <emit>g(x, alpha=given(a, alpha, 1.0))</emit>
  </rule>
  <rule name="ms-prelu" doc="A slope for each channel.">
    <match>ms.PReLU(x, w, **_)</match>
    <emit>PRelu(x, on_channels(w, x))</emit>
  </rule>
  <rule name="ms-softmax" doc="Along one axis." for="f, g in (ms.Softmax, Softmax), (ms.LogSoftmax, LogSoftmax)">
    <match>f(x, a?: const, axis=at?, **_)</match>
    <where>len(as_tuple(given(a, at, -1))) == 1</where>
    <emit>g(x, axis=as_tuple(given(a, at, -1))[0])</emit>
  </rule>
  <rule name="ms-batch-norm" doc="With stored statistics.">
    <match>
      ms.BatchNorm(x, scale, bias, mean, variance, t?: const, e?: const, m?, l?: const, is_training=training?, epsilon=eps?,
                   format=layout?, **_)
    </match>
    <where>not given(t, training, 0) and is_nchw(l, layout)</where>
    <emit>BatchNormalization(x, scale, bias, mean, variance, epsilon=given(e, eps, 1e-5))</emit>
  </rule>
  <rule name="ms-layer-norm" doc="Over the axes from one on.">
    <match>ms.LayerNorm(x, scale, bias, a?: const, p?, e?: const, begin_norm_axis=first?, epsilon=eps?, **_)</match>
    <emit>y = LayerNormalization(x, scale, bias, axis=given(a, first, 1), epsilon=given(e, eps, 1e-7)); y</emit>
  </rule>
  <rule name="ms-layer-norm-ext" doc="Over as many last axes as its shape has.">
    <match>ms.LayerNormExt(x, sizes: [n], scale, bias?, e: const, **_)</match>
    <emit>y = LayerNormalization(x, scale, bias, axis=0 - n, epsilon=e); y</emit>
  </rule>
  <rule name="ms-l2-normalize" doc="Divides by the length along an axis.">
    <match>ms.L2Normalize(x, axis=axes, epsilon=eps, **_)</match>
    <emit>x / Sqrt(Max(ReduceSumSquare(x, as_tuple(axes)), eps))</emit>
  </rule>

  <!-- Products and windows. -->
  <function name="turned(x, wanted)">Transpose(x, perm=[range(rank(x) - 2)..., rank(x) - 1, rank(x) - 2]) if wanted else x</function>
  <rule name="ms-matmul" doc="A product whose matrices may be transposed." for="f in ms.MatMul, ms.BatchMatMul, ms.MatMulExt, ms.BatchMatMulExt">
    <match>f(a, b, ta?: const, tb?: const, transpose_a=turn_a?, transpose_b=turn_b?, **_)</match>
    <emit>MatMul(turned(a, given(ta, turn_a, 0)), turned(b, given(tb, turn_b, 0)))</emit>
  </rule>
  <rule name="ms-dense" doc="A linear layer.">
    <match>ms.Dense(x, w, b?, **_)</match>
    <emit>plus(MatMul(x, Transpose(w)), b)</emit>
  </rule>
  <rule name="ms-bias-add" doc="Along the channels.">
    <match>ms.BiasAdd(x, b, l?: const, format=layout?, **_)</match>
    <emit>x + (b if given(l, layout, 0) in [1, "nhwc"] else on_channels(b, x))</emit>
  </rule>
  <function name="last_two(a)">[as_tuple(a)[0 - min(len(as_tuple(a)), 2)], as_tuple(a)[-1]]</function>
  <function name="auto_pad(mode)">"SAME_UPPER" if mode in [1, "same"] else "NOTSET"</function>
  <rule name="ms-conv" doc="Its pads are top, bottom, left, right.">
    <match>ms.Conv2D(x, w, stride=s, dilation=d, pad_mode=mode, pad=pad, group=groups, format=layout?, **_)</match>
    <where>is_nchw(_, layout)</where>
    <emit>
      p = pad if known(len(pad)) else [pad, pad, pad, pad];
      Conv(x, w, strides=last_two(s), dilations=last_two(d), group=groups, auto_pad=auto_pad(mode),
           pads=[p[0], p[2], p[1], p[3]] if mode in [0, "pad"] else _)
    </emit>
  </rule>
  <rule name="ms-conv-transpose" doc="To a given shape." for="f in ms.Conv2DTranspose, ms.Conv2DBackpropInput">
    <match>f(x: [_, _, h, v], w, [_, _, rows, columns], stride=s, dilation=d, pad_list=p, group=groups, format=layout?, **_)</match>
    <where>is_nchw(_, layout) and min(p) >= 0</where>
    <emit>
      spans = [([h, v][i] - 1) * last_two(s)[i] + (shape(w)[i + 2] - 1) * last_two(d)[i] + 1 for i in range(2)];
      beyond = [spans[0] - p[0] - rows, spans[1] - p[2] - columns];
      ConvTranspose(x, w, strides=last_two(s), dilations=last_two(d), group=groups, pads=[p[0], p[2], [max(n, 0) for n in beyond]...],
                    output_padding=[max(0 - n, 0) for n in beyond])
    </emit>
  </rule>
  <rule name="ms-pool" doc="The mean leaves out the padding." for="f, g in (ms.MaxPool, MaxPool), (ms.AvgPool, AveragePool)">
    <match>f(x, k?: const, s?: const, m?: const, l?: const, kernel_size=kernel?, strides=steps?, pad_mode=mode?, format=layout?, **_)</match>
    <where>is_nchw(l, layout) and given(m, mode, 2) in [1, 2, "same", "valid"]</where>
    <emit>g(x, kernel_shape=last_two(given(k, kernel, 1)), strides=last_two(given(s, steps, 1)), auto_pad=auto_pad(given(m, mode, 2)))</emit>
  </rule>
  <rule name="ms-adaptive-pool" doc="To one element.">
    <match>ms.AdaptiveAvgPool2D(x, output_size=sizes, **_)</match>
    <where>last_two(sizes) == [1, 1]</where>
    <emit>ReduceMean(x, [-2, -1])</emit>
  </rule>
  <rule name="ms-lstm" doc="One layer in one direction. Its vector holds both weights and then the biases, with the gates i, f, g, o.">
    <match>ms.LSTM(x, h, c, p, input_size=width, hidden_size=n, num_layers=1, bidirectional=0, **_)</match>
    <emit>
      biases = size(p) - 4 * n * (width + n);
      (w, r, b) = Split(Reshape(p, [-1]), [4 * n * width, 4 * n * n, biases]);
      b = ReduceSum(Reshape(Pad(b, [0, 8 * n - biases]), [2, -1]), [0]);
      (w, r, b) = [Gather(Reshape(part, [4, -1]), [0, 3, 1, 2]) for part in [w, r, b]];
      (y, hn, cn) = LSTM(x, Reshape(w, [1, 4 * n, width]), Reshape(r, [1, 4 * n, n]), Pad(Reshape(b, [1, -1]), [0, 0, 0, 4 * n]),
                         _, h, c, hidden_size=n);
      Squeeze(y, [1]), hn, cn
    </emit>
  </rule>

  <!-- Reductions. No axes means all of them. -->
  <function name="reduced_axes(axes)">as_list(axes) if present(axes) and size(axes) > 0 else _</function>
  <rule name="ms-reduce" doc="Along some axes."
        for="f, g in (ms.ReduceSum, ReduceSum), (ms.ReduceMean, ReduceMean), (ms.ReduceMax, ReduceMax), (ms.ReduceMin, ReduceMin),
             (ms.ReduceProd, ReduceProd)">
    <match>f(x, axes?, k?: const, s?: const, keep_dims=keep?, skip_mode=skips?, axis=_, **_)</match>
    <emit>g(x, reduced_axes(axes), keepdims=given(k, keep, 0), noop_with_empty_axes=given(s, skips, 0))</emit>
  </rule>
  <rule name="ms-reduce-ext" doc="The same, in a given type; integers add up as i64." for="f, g in (ms.SumExt, ReduceSum), (ms.MeanExt, ReduceMean)">
    <match>f(x, axes?, keep: const, t?: const, **_)</match>
    <emit>g(as_type(x, type_named(t) if present(t) else dtype(x) if is_float(x) else i64), reduced_axes(axes), keepdims=keep)</emit>
  </rule>
  <rule name="ms-arg-extreme" doc="The place of the extreme." for="f, g in (ms.Argmax, ArgMax), (ms.Argmin, ArgMin)">
    <match>f(x, a?: const, t?: const, axis=at?, output_type=wanted?, **_)</match>
    <emit>Cast(g(x, axis=given(a, at, -1), keepdims=0), to=type_named(given(t, wanted, 34)))</emit>
  </rule>

  <rule name="ms-extreme-with-place" doc="The place and the value."
        for="f, place, extreme in (ms.ArgMaxWithValue, ArgMax, ReduceMax), (ms.ArgMinWithValue, ArgMin, ReduceMin)">
    <match>f(x, a: const, keep: const, **_)</match>
    <emit>place(x, axis=a, keepdims=keep), extreme(x, as_list(a), keepdims=keep)</emit>
  </rule>

  <!-- Moving elements. -->
  <rule name="ms-reshape" doc="0 is a size.">
    <match>ms.Reshape(x, sizes, **_)</match>
    <emit>Reshape(x, as_list(sizes), allowzero=1)</emit>
  </rule>
  <rule name="ms-transpose" doc="Axes may count from the end." for="f in ms.Transpose, ms.TransposeView">
    <match>f(x, order, **_)</match>
    <emit>Transpose(x, perm=axis(order, rank(x)))</emit>
  </rule>
  <rule name="ms-swap-axes" doc="Swaps two." for="f in ms.TransposeExt, ms.TransposeExtView">
    <match>f(x, a: const, b: const, **_)</match>
    <emit>
      (i, j) = axis([a, b], rank(x));
      Transpose(x, perm=[j if k == i else i if k == j else k for k in range(rank(x))])
    </emit>
  </rule>
  <rule name="ms-expand-dims" doc="Adds an axis.">
    <match>ms.ExpandDims(x, a, **_)</match>
    <emit>Unsqueeze(x, as_list(a))</emit>
  </rule>
  <rule name="ms-squeeze" doc="Removes axes of size 1.">
    <match>ms.Squeeze(x, a?: const, axis=at?, **_)</match>
    <emit>axes = as_tuple(given(a, at, [])); Squeeze(x, axes if len(axes) > 0 else _)</emit>
  </rule>
  <rule name="ms-concat" doc="Joins a tuple along an axis." shared="allow">
    <match>ms.Concat(ms.Tuple(xs...), a?: const, axis=at?, **_)</match>
    <emit>Concat(xs..., axis=given(a, at, 0))</emit>
  </rule>
  <rule name="ms-stack" doc="Along a new axis." shared="allow" for="f in ms.Stack, ms.StackExt, ms.Pack">
    <match>f(ms.Tuple(xs...), a?: const, axis=at?, **_)</match>
    <emit>Concat([Unsqueeze(x, [given(a, at, 0)]) for x in xs]..., axis=given(a, at, 0))</emit>
  </rule>
  <rule name="ms-split" doc="Into equal parts.">
    <match>ms.Split(x, a?: const, n?, axis=at?, **_)</match>
    <emit>Split(x, axis=given(a, at, 0), num_outputs=results())</emit>
  </rule>
  <rule name="ms-tile" doc="The shorter of the shape and the counts gets leading ones.">
    <match>ms.Tile(x, counts: [n], **_)</match>
    <emit>Tile(Unsqueeze(x, range(n - rank(x))) if n > rank(x) else x, [[1 for i in range(rank(x) - n)]..., as_list(counts)])</emit>
  </rule>
  <rule name="ms-broadcast-to" doc="A size of -1 is kept.">
    <match>ms.BroadcastTo(x, s?, shape=sizes?, **_)</match>
    <emit>Expand(x, Abs(default(s, sizes)))</emit>
  </rule>
  <rule name="ms-strided-slice" doc="NumPy's indexing, with masks of bits.">
    <match>
      ms.StridedSlice(x, begin, end, strides, b?: const, e?: const, d?: const, n?: const, s?: const, begin_mask=first?,
                      end_mask=last?, ellipsis_mask=dots?, new_axis_mask=new?, shrink_axis_mask=gone?, **_)
    </match>
    <emit>
      strided_slice(x, begin, end, strides, given(b, first, 0), given(e, last, 0), given(d, dots, 0), given(n, new, 0), given(s, gone, 0))
    </emit>
  </rule>
  <rule name="ms-slice" doc="By starts and sizes.">
    <match>ms.Slice(x, begin, sizes, **_)</match>
    <emit>tf_slice(x, begin, sizes)</emit>
  </rule>
  <rule name="ms-pad" doc="With zeros; the widths come in pairs, by axis.">
    <match>ms.Pad(x, paddings=widths, **_)</match>
    <emit>Pad(x, onnx_pads(Reshape(widths, [-1, 2])))</emit>
  </rule>
  <rule name="ms-gather" doc="Slices along an axis." for="f in ms.Gather, ms.GatherV2, ms.SparseGatherV2">
    <match>f(x, ids, a: const, b?: const, batch_dims=batches?, **_)</match>
    <emit>gather(x, ids, int(a), given(b, batches, 0))</emit>
  </rule>
  <rule name="ms-gather-nd" doc="By tuples of indices.">
    <match>ms.GatherNd(x, ids, **_)</match>
    <emit>gather_nd(x, ids)</emit>
  </rule>
  <rule name="ms-gather-elements" doc="One element for each index.">
    <match>ms.GatherD(x, a: const, ids, **_)</match>
    <emit>GatherElements(x, ids, axis=a)</emit>
  </rule>
  <rule name="ms-one-hot" doc="A negative index gives no hot element.">
    <match>ms.OneHot(ids, depth, on, off, a?: const, axis=at?, **_)</match>
    <emit>one_hot(ids, depth, on, off, given(a, at, -1))</emit>
  </rule>
  <rule name="ms-scatter" doc="Updates by tuples of indices." for='f, how in (ms.TensorScatterUpdate, "none"), (ms.TensorScatterAdd, "add")'>
    <match>f(x, ids, updates, **_)</match>
    <emit>ScatterND(x, as_type(ids, i64), updates, reduction=how)</emit>
  </rule>

  <!-- A CSRTensor or a COOTensor reaches its operators in parts. -->
  <function name="csr(indptr, indices, values, sizes)">sparse.FromCsr(values, as_list(sizes), indptr, indices)</function>
  <function name="coo(indices, values, sizes)">
    sparse.FromCoo(values, as_list(sizes), [Gather(indices, a, axis=1) for a in range(size(sizes))]...)
  </function>
  <rule name="ms-csr-product" doc="With a matrix or a column." for="f in ms.CSRMM, ms.CSRMV">
    <match>f(indptr, indices, values, sizes: [2], x, **_)</match>
    <emit>sparse.MatMul(csr(indptr, indices, values, sizes), x)</emit>
  </rule>
  <rule name="ms-csr-reduce-sum" doc="It keeps its axis.">
    <match>ms.CSRReduceSum(indptr, indices, values: [_], sizes: [2], a: const, **_)</match>
    <emit>sparse.Reduce(csr(indptr, indices, values, sizes), op="sum", axes=[axis(a, 2)])</emit>
  </rule>
  <function name="entry_rows(indptr, indices)">
    ends = Slice(as_type(indptr, i64), [1], [highest(i64)]);
    marks = ScatterElements(Expand(0, Shape(indices) + 1), ends, Expand(1, Shape(ends)), reduction="add");
    Slice(CumSum(marks, 0), [0], [-1])
  </function>
  <rule name="ms-csr-scale" doc="The stored values times, or over, a dense operand, in their own order." for="f, g in (ms.CSRMul, Mul), (ms.CSRDiv, Div)">
    <match>f(indptr, indices, values: [_], sizes: [2], x: [_, _], **_)</match>
    <emit>
      places = Concat(Unsqueeze(entry_rows(indptr, indices), [1]), Unsqueeze(as_type(indices, i64), [1]), axis=1);
      g(values, GatherND(x, Min(places, Shape(x) - 1)))
    </emit>
  </rule>
  <rule name="ms-csr-rows" doc="The row of each entry.">
    <match>ms.CSR2COO(indptr, count, **_)</match>
    <emit>Cast(entry_rows(indptr, Expand(0, as_list(count))), to=dtype(indptr))</emit>
  </rule>
  <rule name="ms-csr-to-dense" doc="One matrix.">
    <match>ms.CSRSparseMatrixToDense(sizes: [2], batches, indptr, indices, values, **_)</match>
    <emit>csr(indptr, indices, values, sizes)</emit>
  </rule>
  <rule name="ms-coo-product" doc="Either matrix may be transposed.">
    <match>ms.SparseTensorDenseMatmul(indices, values, sizes: [2], x, adjoint_st=turn_a?, adjoint_dt=turn_b?, **_)</match>
    <emit>
      s = coo(indices, values, sizes);
      sparse.MatMul(sparse.Convert(sparse.Transpose(s) if default(turn_a, 0) else s, format="csr"), turned(x, default(turn_b, 0)))
    </emit>
  </rule>
  <rule name="ms-coo-to-dense" doc="The last of repeated entries counts.">
    <match>ms.SparseToDense(indices, values, sizes, **_)</match>
    <emit>sparse.FromCoo(values, as_list(sizes), [Gather(indices, a, axis=1) for a in range(size(sizes))]..., duplicates="last")</emit>
  </rule>
</rules>
