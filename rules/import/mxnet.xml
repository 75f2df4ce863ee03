<?xml version="1.0" encoding="UTF-8"?>
<!-- MXNet's operators on tensors, and what the other mxnet files share. Truths and indices are numbers
     of the data's own type, and there are no scalars: what would be one has the shape [1]. -->
<rules phase="import">
  <!-- An attribute may be a number where a tuple is meant, and an empty tuple is one left out. -->
  <function name="as_list(a)">a if known(len(a)) else [a] if present(a) else []</function>
  <function name="list_or(a, other)">as_list(a) if len(as_list(a)) > 0 else other</function>
  <function name="typed_as(y, x)">Cast(y, to=dtype(x))</function>
  <function name="at_least_vector(x)">Reshape(x, [1]) if rank(x) == 0 else x</function>
  <function name="along_axis(v, a, x)">Reshape(v, [-1, [1 for i in range(rank(x) - 1 - axis(a, rank(x)))]...])</function>
  <function name="clipped(ids, n)">Clip(Cast(ids, to=i64), 0, n - 1)</function>

  <rule name="mx-unary" doc="A function of one value."
        for="f, g in (mx.abs, Abs), (mx.arccos, Acos), (mx.arccosh, Acosh), (mx.arcsin, Asin), (mx.arcsinh, Asinh),
             (mx.arctan, Atan), (mx.arctanh, Atanh), (mx.ceil, Ceil), (mx.cos, Cos), (mx.cosh, Cosh), (mx.erf, Erf),
             (mx.exp, Exp), (mx.floor, Floor), (mx.log, Log), (mx.negative, Neg), (mx.reciprocal, Reciprocal),
             (mx.relu, Relu), (mx.sigmoid, Sigmoid), (mx.sign, Sign), (mx.sin, Sin), (mx.sinh, Sinh),
             (mx.softsign, Softsign), (mx.sqrt, Sqrt), (mx.tan, Tan), (mx.tanh, Tanh), (mx.shape_array, Shape),
             (mx.Flatten, Flatten), (mx.flatten, Flatten), (mx.LogisticRegressionOutput, Sigmoid)">
    <match>f(x)</match>
    <emit>g(x)</emit>
  </rule>
  <rule name="mx-identity" doc="These matter only to training, or to storage."
        for="f in mx._copy, mx.identity, mx.BlockGrad, mx.stop_gradient, mx.make_loss, mx.MakeLoss, mx.cast_storage,
             mx.LinearRegressionOutput, mx.MAERegressionOutput, mx.SVMOutput, mx._contrib_gradientmultiplier">
    <match>f(x, **_)</match>
    <emit>x</emit>
  </rule>
  <rule name="mx-dropout" doc="So does Dropout, unless it is always on.">
    <match>mx.Dropout(x, mode=mode?, p=p?, axes=axes?)</match>
    <where>mode != "always" or p == 0</where>
    <emit>x</emit>
  </rule>
  <rule name="mx-square" doc="x * x.">
    <match>mx.square(x)</match>
    <emit>Pow(x, like(2, x))</emit>
  </rule>
  <rule name="mx-rsqrt" doc="1 / Sqrt(x).">
    <match>mx.rsqrt(x)</match>
    <emit>Reciprocal(Sqrt(x))</emit>
  </rule>
  <rule name="mx-logarithm" doc="To another base." for="f, factor in (mx.log2, 1.4426950408889634), (mx.log10, 0.4342944819032518)">
    <match>f(x)</match>
    <emit>Log(x) * factor</emit>
  </rule>
  <rule name="mx-round" doc="Halves go away from zero.">
    <match>mx.round(x)</match>
    <emit>Where(Equal(Abs(x - Round(x)), 0.5), x + Sign(x) * 0.5, Round(x))</emit>
  </rule>
  <rule name="mx-truncate" doc="Towards zero." for="f in mx.trunc, mx.fix">
    <match>f(x)</match>
    <emit>Sign(x) * Floor(Abs(x))</emit>
  </rule>
  <rule name="mx-logical-not" doc="1 for 0, and else 0.">
    <match>mx.logical_not(x)</match>
    <emit>typed_as(Equal(x, 0), x)</emit>
  </rule>
  <rule name="mx-cast" doc="A Cast." for="f in mx.Cast, mx.cast, mx.amp_cast">
    <match>f(x, dtype=t)</match>
    <emit>Cast(x, to=t)</emit>
  </rule>
  <rule name="mx-clip" doc="Between two numbers.">
    <match>mx.clip(x, a_min=low, a_max=high)</match>
    <emit>Clip(x, low, high)</emit>
  </rule>
  <rule name="mx-smooth-l1" doc="Quadratic within 1 / scalar^2, and linear outside.">
    <match>mx.smooth_l1(x, scalar=s?)</match>
    <emit>k = float(default(s, 1) * default(s, 1)); Where(Less(Abs(x), 1 / k), x * x * (k / 2), Abs(x) - 0.5 / k)</emit>
  </rule>

  <rule name="mx-binary" doc="A function of two values."
        for="f, g in (mx.elemwise_add, Add), (mx._Plus, Add), (mx._plus, Add), (mx._add, Add), (mx._grad_add, Add),
             (mx.broadcast_add, Add), (mx.broadcast_plus, Add), (mx.elemwise_sub, Sub), (mx._Minus, Sub), (mx._minus, Sub),
             (mx._sub, Sub), (mx.broadcast_sub, Sub), (mx.broadcast_minus, Sub), (mx.elemwise_mul, Mul), (mx._Mul, Mul),
             (mx._mul, Mul), (mx.broadcast_mul, Mul), (mx.elemwise_div, Div), (mx._Div, Div), (mx._div, Div),
             (mx.broadcast_div, Div), (mx._power, Pow), (mx.broadcast_power, Pow), (mx._maximum, Max), (mx._Maximum, Max),
             (mx.broadcast_maximum, Max), (mx._minimum, Min), (mx._Minimum, Min), (mx.broadcast_minimum, Min)">
    <match>f(a, b)</match>
    <emit>g(a, b)</emit>
  </rule>
  <rule name="mx-with-scalar" doc="A function of a value and a number."
        for="f, g, reversed in (mx._plus_scalar, Add, 0), (mx._PlusScalar, Add, 0), (mx._minus_scalar, Sub, 0),
             (mx._MinusScalar, Sub, 0), (mx._rminus_scalar, Sub, 1), (mx._RMinusScalar, Sub, 1), (mx._mul_scalar, Mul, 0),
             (mx._MulScalar, Mul, 0), (mx._div_scalar, Div, 0), (mx._DivScalar, Div, 0), (mx._rdiv_scalar, Div, 1),
             (mx._power_scalar, Pow, 0), (mx._rpower_scalar, Pow, 1), (mx._maximum_scalar, Max, 0), (mx._minimum_scalar, Min, 0)">
    <match>f(x, scalar=s)</match>
    <emit>g(like(s, x), x) if reversed else g(x, like(s, x))</emit>
  </rule>
  <rule name="mx-compare" doc="1 where it holds, and else 0."
        for="f, g in (mx._equal, Equal), (mx.broadcast_equal, Equal), (mx._equal_scalar, Equal),
             (mx._greater, Greater), (mx.broadcast_greater, Greater), (mx._greater_scalar, Greater),
             (mx._greater_equal, GreaterOrEqual), (mx.broadcast_greater_equal, GreaterOrEqual), (mx._greater_equal_scalar, GreaterOrEqual),
             (mx._lesser, Less), (mx.broadcast_lesser, Less), (mx._lesser_scalar, Less),
             (mx._lesser_equal, LessOrEqual), (mx.broadcast_lesser_equal, LessOrEqual), (mx._lesser_equal_scalar, LessOrEqual)">
    <match>f(a, b?, scalar=s?)</match>
    <emit>typed_as(g(a, default(b, s)), a)</emit>
  </rule>
  <rule name="mx-not-equal" doc="The opposite of equal." for="f in mx._not_equal, mx.broadcast_not_equal, mx._not_equal_scalar">
    <match>f(a, b?, scalar=s?)</match>
    <emit>typed_as(Not(Equal(a, default(b, s))), a)</emit>
  </rule>
  <rule name="mx-logical" doc="On numbers, where 0 is false."
        for="f, g in (mx.broadcast_logical_and, And), (mx._logical_and, And), (mx.broadcast_logical_or, Or), (mx._logical_or, Or),
             (mx.broadcast_logical_xor, Xor), (mx._logical_xor, Xor)">
    <match>f(a, b)</match>
    <emit>typed_as(g(Cast(a, to=bool), Cast(b, to=bool)), a)</emit>
  </rule>
  <rule name="mx-add-n" doc="The sum of any number of values." for="f in mx.add_n, mx.ElementWiseSum">
    <match>f(xs...)</match>
    <emit>sum(xs)</emit>
  </rule>
  <rule name="mx-where" doc="A vector of conditions chooses whole rows.">
    <match>mx.where(c, a, b)</match>
    <emit>Where(Cast(along_axis(c, 0, a) if rank(a) > rank(c) else c, to=bool), a, b)</emit>
  </rule>

  <!-- Reductions and products. -->
  <function name="mx_axes(x, axes, excluded)">
    named = axis(list_or(axes, range(rank(x))), rank(x));
    others = sorted([rank(x) if a in named else a for a in range(rank(x))])[:rank(x) - len(named)];
    others if default(excluded, 0) and len(as_list(axes)) > 0 else named
  </function>
  <rule name="mx-reduce" doc="Along some axes, or all but those."
        for="f, g in (mx.sum, ReduceSum), (mx.sum_axis, ReduceSum), (mx.mean, ReduceMean), (mx.max, ReduceMax),
             (mx.max_axis, ReduceMax), (mx.min, ReduceMin), (mx.min_axis, ReduceMin), (mx.prod, ReduceProd),
             (mx._square_sum, ReduceSumSquare)">
    <match>f(x, axis=axes?, keepdims=keep?, exclude=excluded?)</match>
    <emit>at_least_vector(g(x, mx_axes(x, axes, excluded), keepdims=default(keep, 0), noop_with_empty_axes=1))</emit>
  </rule>
  <rule name="mx-norm" doc="The L1 or L2 norm.">
    <match>mx.norm(x, ord=order?, axis=axes?, keepdims=keep?)</match>
    <emit>
      along = mx_axes(x, axes, 0);
      at_least_vector(ReduceL1(x, along, keepdims=default(keep, 0)) if order == 1 else ReduceL2(x, along, keepdims=default(keep, 0)))
    </emit>
  </rule>
  <rule name="mx-arg-extreme" doc="The place of the extreme, as a number of the data's type." for="f, g in (mx.argmax, ArgMax), (mx.argmin, ArgMin)">
    <match>f(x, axis=a, keepdims=keep?)</match>
    <emit>typed_as(at_least_vector(g(x, axis=a, keepdims=default(keep, 0))), x)</emit>
  </rule>
  <rule name="mx-dot" doc="The last axis of one with the first of the other. Either may be sparse.">
    <match>mx.dot(a, b, transpose_a=ta?, transpose_b=tb?)</match>
    <emit>
      left = Transpose(a, perm=[range(1, rank(a))..., 0]) if default(ta, 0) else a;
      right = Transpose(b, perm=[rank(b) - 1, range(rank(b) - 1)...]) if default(tb, 0) else b;
      at_least_vector(MatMul(left, right)) if 2 >= rank(b) else
      Reshape(MatMul(left, Flatten(right)), [shape(left)[:-1]..., shape(right)[1:]...], allowzero=1)
    </emit>
  </rule>
  <function name="swapped(x, a, b)">
    i = axis(a, rank(x));
    j = axis(b, rank(x));
    Transpose(x, perm=[j if k == i else i if k == j else k for k in range(rank(x))])
  </function>
  <rule name="mx-batch-dot" doc="Products of batches of matrices." for="f in mx.batch_dot, mx._linalg_gemm2">
    <match>f(a, b, transpose_a=ta?, transpose_b=tb?, alpha=alpha?)</match>
    <emit>
      y = MatMul(swapped(a, -1, -2) if default(ta, 0) else a, swapped(b, -1, -2) if default(tb, 0) else b);
      y * alpha if present(alpha) else y
    </emit>
  </rule>

  <!-- Making tensors. -->
  <rule name="mx-filled-like" doc="One number throughout." for="f, n in (mx.zeros_like, 0), (mx.ones_like, 1)">
    <match>f(x)</match>
    <emit>Expand(like(n, x), Shape(x))</emit>
  </rule>
  <rule name="mx-filled" doc="The same, of a given shape, in which 0 would be unknown." for="f, n in (mx._zeros, 0), (mx._ones, 1), (mx._full, 0)">
    <match>f(shape=sizes, dtype=t?, value=v?)</match>
    <where>min(as_list(sizes)) > 0</where>
    <emit>Expand(const(default(v, n), default(t, f32)), as_list(sizes))</emit>
  </rule>
  <function name="stepped(count, start, step, times, t)">
    Cast(Range(const(0, i64), count, const(1, i64)) / default(times, 1), to=t) * default(step, 1) + default(start, 0)
  </function>
  <rule name="mx-arange" doc="Numbers at even steps, each perhaps repeated.">
    <match>mx._arange(start=start, stop=stop?, step=step?, repeat=times?, dtype=t?, infer_range=infers?)</match>
    <where>not default(infers, 0)</where>
    <emit>
      first = start if present(stop) else 0;
      count = max(ceil((default(stop, start) - first) / default(step, 1)), 0) * default(times, 1);
      stepped(count, first, step, times, default(t, f32))
    </emit>
  </rule>
  <rule name="mx-arange-like" doc="As many as an axis has, or the whole input. Repeating does not lengthen it.">
    <match>mx._contrib_arange_like(x, start=start?, step=step?, repeat=times?, axis=a?)</match>
    <emit>
      numbers = stepped(extent(x, a) if present(a) else Size(x), start, step, times, dtype(x));
      numbers if present(a) else Reshape(numbers, Shape(x), allowzero=1)
    </emit>
  </rule>

  <!-- Moving elements. -->
  <rule name="mx-transpose" doc="Without axes, it reverses them.">
    <match>mx.transpose(x, axes=axes?)</match>
    <emit>Transpose(x, perm=axis(list_or(axes, reverse(range(rank(x)))), rank(x)))</emit>
  </rule>
  <rule name="mx-swap-axes" doc="Swaps two." for="f in mx.SwapAxis, mx.swapaxes">
    <match>f(x, dim1=a?, dim2=b?)</match>
    <emit>swapped(x, default(a, 0), default(b, 0))</emit>
  </rule>
  <rule name="mx-expand-dims" doc="Adds an axis.">
    <match>mx.expand_dims(x, axis=a)</match>
    <emit>Unsqueeze(x, [a])</emit>
  </rule>
  <rule name="mx-squeeze" doc="Removes axes of size 1.">
    <match>mx.squeeze(x, axis=axes?)</match>
    <emit>at_least_vector(Squeeze(x, list_or(axes, _)))</emit>
  </rule>
  <rule name="mx-reshape-like" doc="To another's shape.">
    <match>mx.reshape_like(x, other)</match>
    <emit>Reshape(x, Shape(other), allowzero=1)</emit>
  </rule>
  <rule name="mx-concat" doc="Joins along an axis." for="f in mx.Concat, mx.concat, mx._rnn_param_concat">
    <match>f(xs..., dim=a?)</match>
    <emit>Concat(xs..., axis=default(a, 1))</emit>
  </rule>
  <rule name="mx-stack" doc="Joins along a new axis.">
    <match>mx.stack(xs..., axis=a?)</match>
    <emit>Concat([Unsqueeze(x, [default(a, 0)]) for x in xs]..., axis=default(a, 0))</emit>
  </rule>
  <rule name="mx-split" doc="Into equal parts." for="f in mx.SliceChannel, mx.split">
    <match>f(x, num_outputs=n, axis=at?, squeeze_axis=squeezes?)</match>
    <where>not default(squeezes, 0)</where>
    <emit>Split(x, axis=default(at, 1), num_outputs=n)</emit>
  </rule>
  <function name="unstacked(x, a, n)">
    parts = [at_least_vector(Gather(x, i, axis=a)) for i in range(n)];
    parts if n > 1 else parts[0]
  </function>
  <rule name="mx-unstack" doc="Into parts without the axis." for="f in mx.SliceChannel, mx.split">
    <match>f(x, num_outputs=n, axis=a?, squeeze_axis=1)</match>
    <emit>unstacked(x, default(a, 1), n)</emit>
  </rule>
  <!-- The reader writes a None in a tuple as the least integer. -->
  <function name="item_or(items, i, other)">items[i] if len(items) > i and items[i] > -9223372036854775807 else other</function>
  <rule name="mx-slice" doc="Along the leading axes." for="f in mx.slice, mx.crop">
    <match>f(x, begin=begin, end=end, step=step?)</match>
    <emit>
      axes = range(len(as_list(begin)));
      steps = [item_or(as_list(step), i, 1) for i in axes];
      Slice(x, [item_or(as_list(begin), i, 0 if steps[i] > 0 else -1) for i in axes],
            [item_or(as_list(end), i, 9223372036854775807 if steps[i] > 0 else -9223372036854775807) for i in axes], axes, steps)
    </emit>
  </rule>
  <rule name="mx-slice-axis" doc="Along one.">
    <match>mx.slice_axis(x, axis=a, begin=begin, end=end?)</match>
    <emit>Slice(x, [begin], [default(end, 9223372036854775807)], [a])</emit>
  </rule>
  <rule name="mx-slice-like" doc="Down to another's sizes.">
    <match>mx.slice_like(x, other, axes=named?)</match>
    <emit>axes = axis(list_or(named, range(rank(x))), rank(x)); Slice(x, [0 for a in axes], Gather(Shape(other), axes), axes)</emit>
  </rule>
  <rule name="mx-reverse" doc="Along some axes." for="f in mx.reverse, mx.flip">
    <match>f(x, axis=named)</match>
    <emit>axes = as_list(named); Slice(x, [-1 for a in axes], [-9223372036854775807 for a in axes], axes, [-1 for a in axes])</emit>
  </rule>
  <rule name="mx-broadcast-to" doc="A size of 0 is kept.">
    <match>mx.broadcast_to(x, shape=sizes)</match>
    <emit>Expand(x, [max(n, 1) for n in as_list(sizes)])</emit>
  </rule>
  <rule name="mx-broadcast-axis" doc="Along some axes." for="f in mx.broadcast_axis, mx.broadcast_axes">
    <match>f(x, axis=named, size=sizes)</match>
    <emit>axes = axis(as_list(named), rank(x)); Expand(x, [as_list(sizes)[index(axes, a)] if a in axes else 1 for a in range(rank(x))])</emit>
  </rule>
  <rule name="mx-broadcast-like" doc="To another's sizes, or some of them.">
    <match>mx.broadcast_like(x, other, lhs_axes=mine?, rhs_axes=theirs?)</match>
    <emit>
      axes = axis(list_or(mine, range(rank(x))), rank(x));
      Expand(x, [shape(other)[list_or(theirs, axes)[index(axes, a)]] if a in axes else 1 for a in range(rank(x))])
    </emit>
  </rule>
  <rule name="mx-tile" doc="The shorter of the shape and the counts gets leading ones.">
    <match>mx.tile(x, reps=counts)</match>
    <emit>
      more = len(as_list(counts)) - rank(x);
      Tile(Unsqueeze(x, range(more)) if more > 0 else x, [[1 for i in range(0 - more)]..., as_list(counts)...])
    </emit>
  </rule>
  <rule name="mx-repeat" doc="Each element, along an axis or in the flattened input.">
    <match>mx.repeat(given, repeats=n, axis=at?)</match>
    <emit>
      x = given if present(at) else Reshape(given, [-1]);
      a = axis(default(at, 0), rank(x));
      copies = Expand(Unsqueeze(x, [a + 1]), [n if i == a + 1 else 1 for i in range(rank(x) + 1)]);
      Reshape(copies, [shape(x)[:a]..., shape(x)[a] * n, shape(x)[a + 1:]...], allowzero=1)
    </emit>
  </rule>
  <rule name="mx-pad" doc="The widths come in pairs, by axis." for="f in mx.Pad, mx.pad">
    <match>f(x, mode=mode, pad_width=widths, constant_value=with?)</match>
    <emit>Pad(x, [[widths[i] for i in range(0, len(widths), 2)]..., [widths[i] for i in range(1, len(widths), 2)]...], with, mode=mode)</emit>
  </rule>
  <rule name="mx-depth-to-space" doc="Blocks first, then channels.">
    <match>mx.depth_to_space(x: [n, c, h, w], block_size=b)</match>
    <emit>Reshape(Transpose(Reshape(x, [n, b, b, -1, h, w]), perm=[0, 3, 4, 1, 5, 2]), [n, -1, h * b, w * b])</emit>
  </rule>
  <rule name="mx-space-to-depth" doc="And back.">
    <match>mx.space_to_depth(x: [n, c, h, w], block_size=b)</match>
    <emit>
      (rows, columns) = [extent(x, 2) / b, extent(x, 3) / b];
      Reshape(Transpose(Reshape(x, [n, c, rows, b, columns, b]), perm=[0, 3, 5, 1, 2, 4]), [n, c * b * b, rows, columns])
    </emit>
  </rule>

  <!-- By indices. MXNet clips one that is out of range, unless told otherwise. -->
  <rule name="mx-embedding" doc="Rows of a table." for="f in mx.Embedding, mx._contrib_SparseEmbedding">
    <match>f(ids, table, input_dim=n?, output_dim=m?, dtype=t?)</match>
    <emit>Gather(table, clipped(ids, extent(table, 0)))</emit>
  </rule>
  <function name="in_range(ids, n, mode)">
    Mod(Cast(ids, to=i64), n) if mode == "wrap" else Cast(ids, to=i64) if mode == "raise" else clipped(ids, n)
  </function>
  <rule name="mx-take" doc="Slices along an axis.">
    <match>mx.take(x, ids, axis=a?, mode=mode?)</match>
    <emit>Gather(x, in_range(ids, extent(x, default(a, 0)), mode), axis=a)</emit>
  </rule>
  <rule name="mx-pick" doc="One element from each line.">
    <match>mx.pick(x, ids, axis=at?, keepdims=keep?, mode=mode?)</match>
    <emit>
      a = default(at, -1);
      y = GatherElements(x, in_range(ids if rank(ids) == rank(x) else Unsqueeze(ids, [a]), extent(x, a), mode), axis=a);
      y if default(keep, 0) else at_least_vector(Squeeze(y, [a]))
    </emit>
  </rule>
  <rule name="mx-gather-nd" doc="The coordinates run along the first axis.">
    <match>mx.gather_nd(x, ids)</match>
    <emit>at_least_vector(GatherND(x, Transpose(Cast(ids, to=i64), perm=[range(1, rank(ids))..., 0])))</emit>
  </rule>
  <rule name="mx-one-hot" doc="A negative index gives no hot element.">
    <match>mx.one_hot(given, depth=n, on_value=on?, off_value=off?, dtype=t?)</match>
    <emit>ids = Cast(given, to=i64); OneHot(Where(Less(ids, 0), n, ids), n, const([default(off, 0), default(on, 1)], default(t, f32)))</emit>
  </rule>

  <!-- What the reader makes of control flow. -->
  <rule name="mx-loop-truth" doc="A condition is a number.">
    <match>mx.loop.Truth(c)</match>
    <emit>Cast(Reshape(c, []), to=bool)</emit>
  </rule>
  <rule name="mx-loop-length" doc="_foreach runs along the first axis.">
    <match>mx.loop.Length(x)</match>
    <emit>extent(x, 0)</emit>
  </rule>
  <rule name="mx-loop-item" doc="And gives its body one item.">
    <match>mx.loop.Item(x, i)</match>
    <emit>at_least_vector(Gather(x, i))</emit>
  </rule>
  <rule name="mx-loop-fill" doc="_while_loop stacks max_iterations results; those that it leaves undefined are 0 here.">
    <match>mx.loop.Fill(x, most)</match>
    <emit>Pad(x, [0, most - extent(x, 0)], _, [0])</emit>
  </rule>
</rules>
