<?xml version="1.0" encoding="UTF-8"?>
<!-- TensorFlow's operators on shapes, those that move elements, and lists. -->
<rules phase="import">
  <rule name="tf-shape" for="f, g in (tf.Shape, Shape), (tf.VariableShape, Shape), (tf.Size, Size)" doc="Sizes are i32 by default.">
    <match>f(x, out_type=t?)</match>
    <emit>as_type(g(x), default(t, i32))</emit>
  </rule>
  <rule name="tf-shape-n" doc="The shapes of several.">
    <match>tf.ShapeN(xs..., out_type=t?)</match>
    <emit>[as_type(Shape(x), default(t, i32)) for x in xs]...</emit>
  </rule>
  <rule name="tf-rank" doc="The number of axes.">
    <match>tf.Rank(x)</match>
    <emit>const(rank(x), i32)</emit>
  </rule>
  <rule name="tf-broadcast-args" doc="The shape that two broadcast to.">
    <match>tf.BroadcastArgs(a: [m], b: [n])</match>
    <emit>
      first = Concat(like([1 for i in range(n - m)], a), a, axis=0); second = Concat(like([1 for i in range(m - n)], b), b, axis=0);
      Where(Equal(first, 1), second, first)
    </emit>
  </rule>
  <rule name="tf-fill" doc="One number everywhere.">
    <match>tf.Fill(sizes, k, index_type=t?)</match>
    <emit>Expand(as_number(k), as_list(sizes))</emit>
  </rule>
  <rule name="tf-filled-like" for="f, k in (tf.ZerosLike, 0), (tf.OnesLike, 1)" doc="The same in another tensor's shape.">
    <match>f(x)</match>
    <emit>Expand(like(k, x), Shape(x))</emit>
  </rule>
  <rule name="tf-range" doc="Numbers at even steps.">
    <match>tf.Range(start, end, step)</match>
    <emit>Range(as_number(start), as_number(end), as_number(step))</emit>
  </rule>

  <rule name="tf-by-sizes" for="f, g in (tf.Reshape, reshaped), (tf.ExpandDims, Unsqueeze), (tf.BroadcastTo, Expand), (tf.Tile, Tile)"
        doc="The second input is a list of integers.">
    <match>f(x, numbers)</match>
    <emit>g(x, as_list(numbers))</emit>
  </rule>
  <rule name="tf-squeeze" doc="Without axes, all of size 1 go.">
    <match>tf.Squeeze(x, squeeze_dims=axes?)</match>
    <emit>Squeeze(x, axes)</emit>
  </rule>
  <rule name="tf-transpose" for="f in tf.Transpose, tf.ConjugateTranspose" doc="The order has to be known.">
    <match>f(x, [order...])</match>
    <emit>Transpose(x, perm=axis(order, len(order)))</emit>
  </rule>
  <rule name="tf-concat" for="f, last in (tf.ConcatV2, 1), (tf.Concat, 0)" doc="The axis is the last input, or the first.">
    <match>f(xs...)</match>
    <emit>Concat(xs[:-1]..., axis=the_int(xs[-1])) if last == 1 else Concat(xs[1:]..., axis=the_int(xs[0]))</emit>
  </rule>
  <rule name="tf-pack" doc="Joins along a new axis.">
    <match>tf.Pack(xs..., axis=a?)</match>
    <emit>Concat([Unsqueeze(x, [default(a, 0)]) for x in xs]..., axis=default(a, 0))</emit>
  </rule>
  <rule name="tf-unpack" doc="And back.">
    <match>tf.Unpack(x, num=n, axis=a?)</match>
    <emit>[Gather(x, i, axis=a) for i in range(n)]...</emit>
  </rule>
  <rule name="tf-split" doc="Into equal parts.">
    <match>tf.Split(a, x, num_split=n)</match>
    <emit>Split(x, axis=the_int(a), num_outputs=n)</emit>
  </rule>
  <rule name="tf-split-v" doc="Into parts of given sizes, of which -1 takes the rest.">
    <match>tf.SplitV(x, sizes, a, num_split=n)</match>
    <emit>
      given = as_list(sizes);
      Split(x, Where(Equal(given, -1), extent(x, the_int(a)) - ReduceSum(given) - 1, given), axis=the_int(a))
    </emit>
  </rule>
  <rule name="tf-slice" doc="By starts and sizes.">
    <match>tf.Slice(x, begin, sizes)</match>
    <emit>tf_slice(x, begin, sizes)</emit>
  </rule>
  <rule name="tf-strided-slice" doc="NumPy's indexing.">
    <match>
      tf.StridedSlice(x, begin, end, strides, begin_mask=from_first?, end_mask=to_last?, ellipsis_mask=dots?, new_axis_mask=new?,
                      shrink_axis_mask=gone?)
    </match>
    <emit>
      strided_slice(x, begin, end, strides, default(from_first, 0), default(to_last, 0), default(dots, 0), default(new, 0),
                    default(gone, 0))
    </emit>
  </rule>
  <rule name="tf-pad" for="f in tf.Pad, tf.PadV2" doc="With a number.">
    <match>f(x, paddings, k?)</match>
    <emit>padded(x, paddings, k)</emit>
  </rule>
  <rule name="tf-mirror-pad" doc="With a reflection.">
    <match>tf.MirrorPad(x, paddings, mode=mode)</match>
    <emit>mirror_pad(x, paddings, mode == "SYMMETRIC")</emit>
  </rule>
  <rule name="tf-reverse" doc="Along some axes.">
    <match>tf.ReverseV2(x, axes)</match>
    <emit>reverse_axes(x, axes)</emit>
  </rule>
  <rule name="tf-reverse-sequence" doc="Up to each sequence's length.">
    <match>tf.ReverseSequence(x, lengths, seq_dim=t, batch_dim=b?)</match>
    <where>t + default(b, 0) == 1</where>
    <emit>ReverseSequence(x, as_list(lengths), time_axis=t, batch_axis=default(b, 0))</emit>
  </rule>
  <rule name="tf-roll" doc="Rotates along one axis.">
    <match>tf.Roll(x, shift, a)</match>
    <where>size(a) == 1</where>
    <emit>n = extent(x, the_int(a)); Gather(x, Mod(counting(n) - as_list(shift), Max(n, 1)), axis=the_int(a))</emit>
  </rule>
  <rule name="tf-band-part" doc="A negative count keeps the whole triangle.">
    <match>tf.MatrixBandPart(x, below, above)</match>
    <emit>
      y = x if 0 > the_int(below) else Trilu(x, 0 - the_int(below), upper=1);
      y if 0 > the_int(above) else Trilu(y, the_int(above), upper=0)
    </emit>
  </rule>

  <!-- By indices. Gathered rows and distinct ids are lowered last, so that the segment reductions
       of tensorflow_sparse.xml can still see them. -->

  <operator name="tf.gather.Rows" doc="The rows of a table that a vector names.">
    <input>table: &lt;t>[_, row...]</input><input>ids: [n]</input><result>dense&lt;t>[n, row...]</result>
  </operator>
  <operator name="tf.unique.Values" doc="Each id once, in order of appearance.">
    <input>ids: &lt;t></input><result>dense&lt;t>[_]</result>
  </operator>
  <operator name="tf.unique.Places" doc="The place of each id among those.">
    <input>ids: [n]</input><attribute name="to" type="int"/><result>dense&lt;to>[n]</result>
  </operator>
  <function name="tf_gather(x, ids, a, batches)">
    tf.gather.Rows(x, ids) if proved(is_float(x) and rank(x) > 1 and rank(ids) == 1 and a == 0 and batches == 0) and not is_const(ids)
    else gather(x, ids, a, batches)
  </function>
  <rule name="tf-gather" for="f in tf.Gather, tf.ResourceGather" doc="Along the axis after the batches.">
    <match>f(x, ids, batch_dims=b?, validate_indices=checks?, dtype=t?)</match>
    <emit>tf_gather(x, ids, default(b, 0), default(b, 0))</emit>
  </rule>
  <rule name="tf-gather-v2" doc="Along any axis.">
    <match>tf.GatherV2(x, ids, a, batch_dims=b?)</match>
    <emit>tf_gather(x, ids, the_int(a), default(b, 0))</emit>
  </rule>
  <rule name="tf-unique" doc="The distinct elements, and the place of each among them.">
    <match>tf.Unique(ids, out_idx=t?)</match>
    <emit>tf.unique.Values(ids), tf.unique.Places(ids, to=default(t, i32))</emit>
  </rule>
  <rule name="tf-unique-with-counts" doc="The same with their counts.">
    <match>tf.UniqueWithCounts(ids, out_idx=t?)</match>
    <emit>(y, _, places, counts) = Unique(ids, sorted=0); y, as_type(places, default(t, i32)), as_type(counts, default(t, i32))</emit>
  </rule>
  <rule name="tf-rows-of-distinct" priority="1" shared="allow" doc="Gathering each row once, and then its copies, is one gather.">
    <match>tf.gather.Rows(tf.gather.Rows(table, tf.unique.Values(ids)), tf.unique.Places(ids, **_))</match>
    <emit>tf.gather.Rows(table, ids)</emit>
  </rule>
  <rule name="tf-rows" priority="-1" doc="A Gather.">
    <match>tf.gather.Rows(table, ids)</match>
    <emit>gather(table, ids, 0, 0)</emit>
  </rule>
  <rule name="tf-unique-values" priority="-1" doc="A result of Unique.">
    <match>tf.unique.Values(ids)</match>
    <emit>(y, _, places) = Unique(ids, sorted=0); y</emit>
  </rule>
  <rule name="tf-unique-places" priority="-1" doc="Another one.">
    <match>tf.unique.Places(ids, to=t)</match>
    <emit>(y, _, places) = Unique(ids, sorted=0); as_type(places, t)</emit>
  </rule>

  <function name="checks_indices(policy)">default(policy, "") in ["", "DEFAULT", "ERROR"]</function>
  <rule name="tf-gather-nd" for="f in tf.GatherNd, tf.ResourceGatherNd" doc="By tuples of indices.">
    <match>f(x, ids, bad_indices_policy=policy?, dtype=t?)</match>
    <where>checks_indices(policy)</where>
    <emit>gather_nd(x, ids)</emit>
  </rule>
  <rule name="tf-scatter-nd" doc="Adds up in zeros.">
    <match>tf.ScatterNd(ids, updates, sizes, bad_indices_policy=policy?)</match>
    <where>checks_indices(policy)</where>
    <emit>scatter_nd(ids, updates, sizes)</emit>
  </rule>
  <rule name="tf-tensor-scatter" doc="Updates a copy."
        for='f, how, sign in (tf.TensorScatterUpdate, "none", 1), (tf.TensorScatterAdd, "add", 1), (tf.TensorScatterSub, "add", 0),
             (tf.TensorScatterMax, "max", 1), (tf.TensorScatterMin, "min", 1)'>
    <match>f(x, ids, updates, bad_indices_policy=policy?)</match>
    <where>checks_indices(policy)</where>
    <emit>ScatterND(x, coordinates_in(ids, Shape(x)), updates if sign == 1 else -updates, reduction=how)</emit>
  </rule>
  <rule name="tf-one-hot" doc="An index out of range has no hot element.">
    <match>tf.OneHot(ids, depth, on, off, axis=a?)</match>
    <emit>one_hot(ids, depth, on, off, default(a, -1))</emit>
  </rule>
  <rule name="tf-where" doc="The coordinates of the elements that are not 0, one a row.">
    <match>tf.Where(x)</match>
    <emit>Transpose(NonZero(x), perm=[1, 0])</emit>
  </rule>

  <!-- Lists. A TensorArray's contents go with its flow. The rule tf-stack-list, which is in C, uses
       the functions. -->

  <operator name="tf.list.Rows" doc="The list of a tensor's rows."><input>x</input></operator>
  <operator name="tf.list.Joined" doc="A list of which only the concatenation is read."><input>x</input></operator>
  <!-- Row i is the last of `items` whose place is i, or else zeros. -->
  <function name="tf_placed(length, places, items)">
    at = as_list(places);
    n = Max(as_type(as_number(length), i64), ReduceMax(Pad(at + 1, [0, 1]), keepdims=0));
    last = ScatterElements(zeros_of([n], at), unwrapped(at, n), counting(Size(at)) + 1, reduction="max");
    Gather(Pad(items, [1, 0], _, [0]), last)
  </function>
  <!-- The same after a first `item`, if there is one. -->
  <function name="tf_written(length, at, item, places, items)">
    tf_placed(length, places, items) if not present(item) else
    tf_placed(length, Concat(as_list(at), as_list(places), axis=0),
              Concat(Unsqueeze(item, [0]), reshaped(items, [Size(places), Shape(item)]), axis=0))
  </function>
  <!-- `owners` has the place of the item that each of `rows` is from. -->
  <function name="tf_more_owners(owners, at, item)">
    place = as_type(at, i64);
    Concat(Compress(owners, Not(Equal(owners, place)), axis=0), Expand(place, Shape(item, end=1)), axis=0)
  </function>
  <function name="tf_more_rows(owners, rows, at, item)">
    kept = Compress(rows, Not(Equal(owners, as_type(at, i64))), axis=0);
    Concat(reshaped(kept, [Shape(kept, end=1), Shape(item, start=1)]), item, axis=0)
  </function>
  <!-- The order that sorts `keys`, and keeps equal ones as they are. -->
  <function name="stable_order(keys)">(distinct, order) = Unique(keys * Size(keys) + counting(Size(keys))); order</function>
  <function name="tf_in_order(owners, rows)">Gather(rows, stable_order(owners))</function>

  <rule name="tf-list-from-tensor" doc="A tensor's rows.">
    <match>tf.TensorListFromTensor(x, sizes, **_)</match>
    <emit>tf.list.Rows(x)</emit>
  </rule>
  <rule name="tf-array-scatter" shared="allow" doc="The rows of a tensor, each at its place.">
    <match>tf.TensorArrayScatterV3((handle, flow) = tf.TensorArrayV3(length, **_), places, x, flow)</match>
    <emit>tf.list.Rows(tf_placed(length, places, x))</emit>
  </rule>
  <rule name="tf-list-item" shared="allow" doc="One row.">
    <match>tf.TensorListGetItem(tf.list.Rows(x), at, sizes, **_)</match>
    <emit>gather(x, as_number(at), 0, 0)</emit>
  </rule>
  <rule name="tf-list-gather" shared="allow" doc="Some rows.">
    <match>tf.TensorListGather(tf.list.Rows(x), at, sizes, **_)</match>
    <emit>gather(x, at, 0, 0)</emit>
  </rule>
  <rule name="tf-array-read" shared="allow" for="f in tf.TensorArrayReadV3, tf.TensorArrayGatherV3" doc="One row, or some.">
    <match>f(handle, at, tf.list.Rows(x), **_)</match>
    <emit>gather(x, at, 0, 0)</emit>
  </rule>
  <rule name="tf-list-stack" shared="allow" doc="All the rows.">
    <match>tf.TensorListStack(tf.list.Rows(x), sizes, **_)</match>
    <emit>x</emit>
  </rule>
  <rule name="tf-list-length" shared="allow" doc="Their number.">
    <match>tf.TensorListLength(tf.list.Rows(x))</match>
    <emit>Cast(extent(x, 0), to=i32)</emit>
  </rule>
  <rule name="tf-array-size" shared="allow" doc="The same.">
    <match>tf.TensorArraySizeV3(handle, tf.list.Rows(x))</match>
    <emit>Cast(extent(x, 0), to=i32)</emit>
  </rule>
  <rule name="tf-list-concat" shared="allow" doc="The loop has joined the items.">
    <match>tf.TensorListConcatV2(tf.list.Joined(x), more..., **_)</match>
    <emit>x, _</emit>
  </rule>
  <rule name="tf-array-concat" shared="allow" doc="The same.">
    <match>tf.TensorArrayConcatV3(handle, tf.list.Joined(x), **_)</match>
    <emit>x, _</emit>
  </rule>
</rules>
