<?xml version="1.0" encoding="UTF-8"?>
<!-- TFLite's operators that work element by element, reduce, or move elements. The frontend has put
     those on quantised tensors between DequantizeLinear and QuantizeLinear. -->
<rules phase="import">
  <function name="activated(x, code)">
    x if code == 0 else Relu(x) if code == 1 else Clip(x, -1, 1) if code == 2 else
    Clip(x, 0, 6) if code == 3 else Tanh(x) if code == 4 else refuse("the fused activation", code)
  </function>

  <!-- Storage -->

  <rule name="tflite-densify" doc="The frontend has done this.">
    <match>tflite.DENSIFY(x)</match>
    <emit>x</emit>
  </rule>
  <rule name="tflite-quantize" doc="The frontend has done this, if it knows the type of the codes.">
    <match>tflite.QUANTIZE(x, dtype=t)</match>
    <where>t != 0</where>
    <emit>x</emit>
  </rule>
  <rule name="tflite-dequantize" doc="What is left to do is to widen halves.">
    <match>tflite.DEQUANTIZE(x)</match>
    <emit>as_type(x, f32)</emit>
  </rule>
  <rule name="tflite-wide-codes" doc="A quantised bias is computed once.">
    <match>tflite.WIDE_CODES(x, scale, zero, axis=a)</match>
    <where>rank(scale) == 0 or a == rank(x) - 1</where>
    <emit>Cast(x - zero, to=f32) * scale</emit>
  </rule>
  <rule name="tflite-cast" doc="To the result's element type.">
    <match>tflite.CAST(x, dtype=t)</match>
    <where>t != 0</where>
    <emit>as_type(x, t)</emit>
  </rule>
  <rule name="tflite-fake-quant" doc="Rounds to a grid that is nudged to hold 0.">
    <match>tflite.FAKE_QUANT(x, min=low, max=high, num_bits=bits, narrow_range=0)</match>
    <where>high > low and bits > 0 and 16 >= bits</where>
    <emit>
      top = product([2 for i in range(bits)]) - 1; step = (high - low) / top;
      zero = min(max(floor(0.5 - low / step), 0), top);
      Floor((Clip(x, (0 - zero) * step, (top - zero) * step) + zero * step) * (1 / step) + 0.5) * step - zero * step
    </emit>
  </rule>

  <!-- Elementwise -->

  <rule name="tflite-unary" doc="The same function under another name."
        for="op, f in (tflite.ABS, Abs), (tflite.CEIL, Ceil), (tflite.COS, Cos), (tflite.ELU, Elu), (tflite.EXP, Exp),
                      (tflite.FLOOR, Floor), (tflite.HARD_SWISH, HardSwish), (tflite.LOG, Log), (tflite.LOGICAL_NOT, Not),
                      (tflite.LOGISTIC, Sigmoid), (tflite.LOG_SOFTMAX, LogSoftmax), (tflite.NEG, Neg), (tflite.RELU, Relu),
                      (tflite.ROUND, Round), (tflite.SIGN, Sign), (tflite.SIN, Sin), (tflite.SQRT, Sqrt), (tflite.TANH, Tanh)">
    <match>op(x)</match>
    <emit>f(x)</emit>
  </rule>
  <rule name="tflite-binary" doc="The same function under another name."
        for="op, f in (tflite.BITWISE_XOR, BitwiseXor), (tflite.EQUAL, Equal), (tflite.GREATER, Greater),
                      (tflite.GREATER_EQUAL, GreaterOrEqual), (tflite.LESS, Less), (tflite.LESS_EQUAL, LessOrEqual),
                      (tflite.LOGICAL_AND, And), (tflite.LOGICAL_OR, Or), (tflite.MAXIMUM, Max), (tflite.MINIMUM, Min),
                      (tflite.POW, Pow), (tflite.PRELU, PRelu)">
    <match>op(a, b)</match>
    <emit>f(a, b)</emit>
  </rule>
  <rule name="tflite-arithmetic" for="op, f in (tflite.ADD, Add), (tflite.SUB, Sub), (tflite.MUL, Mul), (tflite.DIV, Div)"
        doc="With a fused activation.">
    <match>op(a, b, activation=code)</match>
    <emit>activated(f(a, b), code)</emit>
  </rule>
  <rule name="tflite-clamp" doc="A rectifier with a ceiling."
        for="op, low, high in (tflite.RELU6, 0, 6), (tflite.RELU_N1_TO_1, -1, 1), (tflite.RELU_0_TO_1, 0, 1)">
    <match>op(x)</match>
    <emit>Clip(x, low, high)</emit>
  </rule>
  <rule name="tflite-leaky-relu" doc="The same function.">
    <match>tflite.LEAKY_RELU(x, alpha=alpha)</match>
    <emit>LeakyRelu(x, alpha=alpha)</emit>
  </rule>
  <rule name="tflite-gelu" doc="The same function.">
    <match>tflite.GELU(x, approximate=a)</match>
    <emit>Gelu(x, approximate="none" if a == 0 else "tanh")</emit>
  </rule>
  <rule name="tflite-rsqrt" doc="One over the root.">
    <match>tflite.RSQRT(x)</match>
    <emit>Reciprocal(Sqrt(x))</emit>
  </rule>
  <rule name="tflite-square" doc="A product.">
    <match>tflite.SQUARE(x)</match>
    <emit>x * x</emit>
  </rule>
  <rule name="tflite-squared-difference" doc="A product.">
    <match>tflite.SQUARED_DIFFERENCE(a, b)</match>
    <emit>d = a - b; d * d</emit>
  </rule>
  <rule name="tflite-not-equal" doc="A negation.">
    <match>tflite.NOT_EQUAL(a, b)</match>
    <emit>Not(Equal(a, b))</emit>
  </rule>
  <rule name="tflite-floor-div" doc="Rounds down.">
    <match>tflite.FLOOR_DIV(a, b)</match>
    <emit>floor_div(a, b)</emit>
  </rule>
  <rule name="tflite-floor-mod" doc="With the sign of the divisor.">
    <match>tflite.FLOOR_MOD(a, b)</match>
    <emit>floor_mod(a, b)</emit>
  </rule>
  <rule name="tflite-atan2" doc="The angle in all four quadrants.">
    <match>tflite.ATAN2(y, x)</match>
    <emit>atan2(y, x)</emit>
  </rule>
  <operator name="tflite.ADD_N" doc="The sum of any number of values."><input>xs...</input></operator>
  <rule name="tflite-add-n" doc="A sum of many is the sum of its halves.">
    <match>tflite.ADD_N(x, xs...)</match>
    <emit>half = len(xs) // 2; x if len(xs) == 0 else tflite.ADD_N(x, xs[:half]...) + tflite.ADD_N(xs[half:]...)</emit>
  </rule>
  <rule name="tflite-select" doc="The condition may be for whole rows.">
    <match>tflite.SELECT(c, a, b)</match>
    <emit>select(c, a, b)</emit>
  </rule>
  <rule name="tflite-select-v2" doc="With broadcasting.">
    <match>tflite.SELECT_V2(c, a, b)</match>
    <emit>Where(c, a, b)</emit>
  </rule>
  <rule name="tflite-bucketize" doc="Counts the boundaries that an element has reached.">
    <match>tflite.BUCKETIZE(x, boundaries=b)</match>
    <emit>bucketize(x, b)</emit>
  </rule>

  <!-- Along axes -->

  <!-- An axis may be listed twice. -->
  <function name="distinct_axes(axes, x)">
    places_of([a in axis(value(as_list(axes)), rank(x)) for a in range(rank(x))]) if is_const(axes) else as_list(axes)
  </function>

  <rule name="tflite-reduce" doc="With no axes, nothing is reduced."
        for="op, f in (tflite.SUM, ReduceSum), (tflite.MEAN, ReduceMean), (tflite.REDUCE_PROD, ReduceProd),
                      (tflite.REDUCE_MAX, ReduceMax), (tflite.REDUCE_MIN, ReduceMin), (tflite.REDUCE_ANY, ReduceMax),
                      (tflite.REDUCE_ALL, ReduceMin)">
    <match>op(x, axes, keep_dims=keep)</match>
    <emit>
      x if proved(size(axes) == 0) or rank(x) == 0 else
      f(x, distinct_axes(axes, x), keepdims=keep, noop_with_empty_axes=0 if known(size(axes)) else 1)
    </emit>
  </rule>
  <rule name="tflite-arg-extremum" for="op, f in (tflite.ARG_MAX, ArgMax), (tflite.ARG_MIN, ArgMin)" doc="The first of equals.">
    <match>op(x, a: scalar, dtype=t)</match>
    <emit>as_type(f(x, axis=int(as_number(a)), keepdims=0), t)</emit>
  </rule>
  <rule name="tflite-softmax" doc="With a temperature.">
    <match>tflite.SOFTMAX(x, beta=beta)</match>
    <emit>Softmax(x if beta == 1 else x * beta)</emit>
  </rule>
  <rule name="tflite-l2-normalization" doc="Along the last axis, with a least norm.">
    <match>tflite.L2_NORMALIZATION(x, activation=0)</match>
    <emit>x / Max(Sqrt(ReduceSum(x * x, [-1])), 1e-6)</emit>
  </rule>
  <rule name="tflite-cumsum" doc="The same sums.">
    <match>tflite.CUMSUM(x, a, exclusive=e, reverse=r)</match>
    <emit>CumSum(x, as_number(a), exclusive=e, reverse=r)</emit>
  </rule>
  <rule name="tflite-top-k" doc="Along the last axis.">
    <match>tflite.TOPK_V2(x, k, dtype=t)</match>
    <emit>(values, places) = TopK(x, as_list(k)); values, as_type(places, t)</emit>
  </rule>
  <rule name="tflite-unique" doc="In the order of their first appearance.">
    <match>tflite.UNIQUE(x, dtype=t)</match>
    <emit>(values, first, places) = Unique(x, sorted=0); values, as_type(places, t)</emit>
  </rule>
  <rule name="tflite-where" doc="A row of coordinates for each element that is not 0.">
    <match>tflite.WHERE(x)</match>
    <emit>Transpose(NonZero(x), perm=[1, 0])</emit>
  </rule>

  <!-- Sizes -->

  <rule name="tflite-shape" doc="In the result's element type.">
    <match>tflite.SHAPE(x, dtype=t)</match>
    <emit>as_type(Shape(x), t)</emit>
  </rule>
  <rule name="tflite-rank" doc="The length of the shape.">
    <match>tflite.RANK(x)</match>
    <emit>Cast(Size(Shape(x)), to=i32)</emit>
  </rule>
  <rule name="tflite-fill" doc="A broadcast.">
    <match>tflite.FILL(sizes, x)</match>
    <emit>Expand(x, as_list(sizes))</emit>
  </rule>
  <rule name="tflite-zeros-like" doc="A broadcast.">
    <match>tflite.ZEROS_LIKE(x)</match>
    <emit>Expand(like(0, x), Shape(x))</emit>
  </rule>
  <rule name="tflite-range" doc="The same numbers.">
    <match>tflite.RANGE(start, limit, step)</match>
    <emit>Range(start, limit, step)</emit>
  </rule>
  <rule name="tflite-broadcast-args" doc="The shape that two shapes broadcast to.">
    <match>tflite.BROADCAST_ARGS(a: [m], b: [n])</match>
    <emit>
      p = Pad(a, [max(n - m, 0), 0], 1); q = Pad(b, [max(m - n, 0), 0], 1);
      Where(Equal(p, 1), q, p)
    </emit>
  </rule>

  <!-- Moving elements -->

  <rule name="tflite-reshape" doc="To the second input if that is a vector, and else to the option, where [0] is a scalar.">
    <match>tflite.RESHAPE(x, sizes?, new_shape=option)</match>
    <emit>
      reshaped(x, as_list(sizes) if present(sizes) and rank(sizes) == 1 else const([] if option == [0] else option, i64))
    </emit>
  </rule>
  <rule name="tflite-squeeze" doc="Without axes, all of size 1 go.">
    <match>tflite.SQUEEZE(x, axes=axes)</match>
    <emit>Squeeze(x, axes if len(axes) > 0 else _)</emit>
  </rule>
  <rule name="tflite-by-list" doc="The same, with its integers as an i64 vector."
        for="op, f in (tflite.EXPAND_DIMS, Unsqueeze), (tflite.TILE, Tile), (tflite.BROADCAST_TO, Expand)">
    <match>op(x, numbers)</match>
    <emit>f(x, as_list(numbers))</emit>
  </rule>
  <rule name="tflite-transpose" doc="The permutation has to be known.">
    <match>tflite.TRANSPOSE(x, [perm...])</match>
    <emit>Transpose(x, perm=axis(perm, len(perm)))</emit>
  </rule>
  <rule name="tflite-concatenation" doc="With a fused activation.">
    <match>tflite.CONCATENATION(xs..., axis=a, activation=code)</match>
    <emit>activated(Concat(xs..., axis=a), code)</emit>
  </rule>
  <rule name="tflite-pack" doc="Joins along a new axis.">
    <match>tflite.PACK(xs..., axis=a)</match>
    <emit>Concat([Unsqueeze(x, [a]) for x in xs]..., axis=a)</emit>
  </rule>
  <rule name="tflite-unpack" doc="A result for each place along an axis.">
    <match>tflite.UNPACK(x, axis=a)</match>
    <emit>[Gather(x, i, axis=a) for i in range(results())]...</emit>
  </rule>
  <rule name="tflite-split" doc="Into equal parts.">
    <match>tflite.SPLIT(a: scalar, x)</match>
    <emit>Split(x, axis=int(as_number(a)), num_outputs=results())</emit>
  </rule>
  <rule name="tflite-split-v" doc="Into parts of given sizes, of which one may be -1.">
    <match>tflite.SPLIT_V(x, sizes, a: scalar)</match>
    <emit>
      along = int(as_number(a)); given = as_list(sizes);
      rest = extent(x, along) - ReduceSum(Max(given, 0));
      Split(x, given if proved(min(value(given)) >= 0) else Where(Less(given, 0), rest, given), axis=along)
    </emit>
  </rule>
  <rule name="tflite-slice" doc="By starts and sizes.">
    <match>tflite.SLICE(x, begin, sizes)</match>
    <emit>tf_slice(x, begin, sizes)</emit>
  </rule>
  <rule name="tflite-strided-slice" doc="Python's indexing. Unlike in TensorFlow, `begin_mask` holds for an axis that goes.">
    <match>
      tflite.STRIDED_SLICE(x, begin, end, strides, begin_mask=b, end_mask=e, ellipsis_mask=dots, new_axis_mask=new,
                           shrink_axis_mask=shrink, offset=0)
    </match>
    <emit>
      kept = [0 if has_bit(b, i) and has_bit(shrink, i) else 1 for i in range(size(begin))];
      strided_slice(x, begin if all(kept) else begin * like(kept, begin), end, strides, b, e, dots, new, shrink)
    </emit>
  </rule>
  <rule name="tflite-strided-slice-offset" doc="The ends count from where the starts come to lie.">
    <match>
      tflite.STRIDED_SLICE(x, begin: [n], lengths, strides, begin_mask=b, end_mask=e, ellipsis_mask=0, new_axis_mask=0,
                           shrink_axis_mask=shrink, offset=1)
    </match>
    <emit>
      sizes = Shape(x, end=n); given = as_list(begin);
      starts = Where(const([has_bit(b, i) for i in range(n)], bool), Where(Greater(strides, 0), sizes * 0, sizes - 1),
                     Where(Less(given, 0), given + sizes, given));
      ends = starts + as_list(lengths);
      strided_slice(x, starts, Where(Less(ends, 0), -1 - sizes, ends), strides, 0, e, 0, 0, shrink)
    </emit>
  </rule>
  <rule name="tflite-update-slice" doc="Overwrites a box, which is moved to lie within the operand.">
    <match>tflite.DYNAMIC_UPDATE_SLICE(x, update, starts)</match>
    <emit>
      room = Shape(x) - Shape(update); before = Min(Max(as_list(starts), 0), room);
      pads = Concat(before, room - before, axis=0);
      reshaped(Where(Pad(Expand(const(1, bool), Shape(update)), pads), Pad(update, pads), x), Shape(x))
    </emit>
  </rule>
  <rule name="tflite-pad" for="op in tflite.PAD, tflite.PADV2" doc="With zeros, or a given number.">
    <match>op(x, paddings, c?)</match>
    <emit>padded(x, paddings, c)</emit>
  </rule>
  <rule name="tflite-mirror-pad" doc="With or without the edge.">
    <match>tflite.MIRROR_PAD(x, paddings, symmetric=mode)</match>
    <emit>mirror_pad(x, paddings, mode != 0)</emit>
  </rule>
  <rule name="tflite-reverse" doc="A slice that runs backwards.">
    <match>tflite.REVERSE_V2(x, axes)</match>
    <emit>reverse_axes(x, axes)</emit>
  </rule>
  <rule name="tflite-reverse-sequence" doc="With the two axes brought to the front.">
    <match>tflite.REVERSE_SEQUENCE(x, lengths, seq_dim=s, batch_dim=b)</match>
    <emit>
      order = [s, b, places_of([a != s and a != b for a in range(rank(x))])...];
      y = ReverseSequence(Transpose(x, perm=order), as_list(lengths));
      Transpose(y, perm=[index(order, a) for a in range(rank(x))])
    </emit>
  </rule>
  <rule name="tflite-matrix-diag" doc="The last axis becomes a diagonal.">
    <match>tflite.MATRIX_DIAG(x)</match>
    <emit>n = counting(extent(x, -1)); Where(Equal(Unsqueeze(n, [1]), n), Unsqueeze(x, [-1]), like(0, x))</emit>
  </rule>
</rules>
