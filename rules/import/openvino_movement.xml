<?xml version="1.0" encoding="UTF-8"?>
<!-- OpenVINO's operators on shapes, those that move elements, and the parts of its loops. -->
<rules phase="import">
  <rule name="ov-shape-of" doc="The sizes." for="f in ov.ShapeOf_1, ov.ShapeOf_3">
    <match>f(x, output_type=t?)</match>
    <emit>Cast(Shape(x), to=default(t, i64))</emit>
  </rule>
  <rule name="ov-reshape" doc="With special_zero, 0 copies a size.">
    <match>ov.Reshape_1(x, sizes, special_zero=copies)</match>
    <emit>Reshape(x, as_ints(sizes), allowzero=1 - copies)</emit>
  </rule>
  <rule name="ov-squeeze" doc="Removes axes of size 1; of those named, any of another size stays." for="f in ov.Squeeze_1, ov.Squeeze_15">
    <match>f(x, axes?, allow_axis_skip=skips?)</match>
    <where>not default(skips, 0) or known(shape(x))</where>
    <emit>
      named = value(as_ints(axes)) if present(axes) and size(axes) > 0 else _;
      ones = [named[i] for i in places_of([not proved(shape(x)[a] != 1) for a in named])] if present(named) else _;
      x if ones == [] else Squeeze(x, ones)
    </emit>
  </rule>
  <rule name="ov-unsqueeze" doc="Adds axes of size 1.">
    <match>ov.Unsqueeze_1(x, axes)</match>
    <emit>Unsqueeze(x, as_ints(axes))</emit>
  </rule>
  <rule name="ov-transpose" doc="An empty order reverses the axes.">
    <match>ov.Transpose_1(x, order)</match>
    <emit>Transpose(x, perm=value(as_ints(order)) if size(order) > 0 else _)</emit>
  </rule>
  <rule name="ov-broadcast" doc="As NumPy does, or with each axis sent to a place." for="f in ov.Broadcast_1, ov.Broadcast_3">
    <match>f(x, sizes, places?, mode=mode?)</match>
    <where>mode != "pdpd"</where>
    <emit>
      added = places_of([not a in value(as_ints(places)) for a in range(size(sizes))])
              if mode in ["explicit", "none"] else [];
      Expand(Unsqueeze(x, added) if len(added) > 0 else x, as_ints(sizes))
    </emit>
  </rule>
  <rule name="ov-tile" doc="The shorter of the shape and the counts gets leading ones.">
    <match>ov.Tile_1(x, counts)</match>
    <emit>
      more = size(counts) - rank(x);
      Tile(Unsqueeze(x, range(more)) if more > 0 else x, [[1 for i in range(0 - more)]..., as_ints(counts)])
    </emit>
  </rule>
  <rule name="ov-range" doc="Numbers at even steps." for="f in ov.Range_1, ov.Range_4">
    <match>f(start, end, step, output_type=wanted?)</match>
    <emit>
      t = default(wanted, dtype(start));
      Range(Cast(as_number(start), to=t), Cast(as_number(end), to=t), Cast(as_number(step), to=t))
    </emit>
  </rule>
  <rule name="ov-eye" doc="One matrix with ones on a diagonal.">
    <match>ov.Eye_9(rows, columns, k, output_type=t)</match>
    <emit>EyeLike(ConstantOfShape([as_ints(rows), as_ints(columns)]), k=one_int(k), dtype=t)</emit>
  </rule>
  <rule name="ov-concat" doc="Joins along an axis.">
    <match>ov.Concat_1(xs..., axis=a)</match>
    <emit>Concat(xs..., axis=a)</emit>
  </rule>
  <rule name="ov-split" doc="Into equal parts.">
    <match>ov.Split_1(x, a, num_splits=n)</match>
    <emit>Split(x, axis=one_int(a), num_outputs=n)</emit>
  </rule>
  <rule name="ov-variadic-split" doc="Into parts of given sizes, of which -1 takes the rest.">
    <match>ov.VariadicSplit_1(x, a, sizes)</match>
    <emit>
      given = as_ints(sizes);
      rest = Gather(Shape(x), [one_int(a)]) - ReduceSum(given) - 1;
      Split(x, Where(Equal(given, -1), rest, given), axis=one_int(a))
    </emit>
  </rule>
  <rule name="ov-slice" doc="A slice along some axes.">
    <match>ov.Slice_8(x, starts, ends, steps, axes?)</match>
    <emit>Slice(x, as_ints(starts), as_ints(ends), as_ints(axes) if present(axes) else _, as_ints(steps))</emit>
  </rule>

  <function name="flags_of(mask, n)">[len(default(mask, [])) > i and mask[i] == 1 for i in range(n)]</function>
  <function name="slice_end(begins, ends, i, step, open, shrinks)">
    far = 9223372036854775807 if step > 0 else -9223372036854775807;
    Where(Equal(Gather(begins, i), -1), far, Gather(begins, i) + 1) if shrinks else far if open else Gather(ends, i)
  </function>
  <rule name="ov-strided-slice" doc="NumPy's indexing: new axes are added first, so that each entry has an axis to slice.">
    <match>
      ov.StridedSlice_1(x, begin: [n], end, strides?, begin_mask=from_first, end_mask=to_last, new_axis_mask=new_mask?,
                        shrink_axis_mask=shrink_mask?, ellipsis_mask=ellipsis_mask?)
    </match>
    <emit>
      new = flags_of(new_mask, n);
      dots = flags_of(ellipsis_mask, n);
      shrinks = flags_of(shrink_mask, n);
      place = [i + (rank(x) + sum(new) - n if any(dots[:i]) else 0) for i in range(n)];
      steps = [1 if shrinks[i] or not present(strides) else strides[i] for i in range(n)];
      cut = places_of([not new[i] and not dots[i] for i in range(n)]);
      starts = [(0 if steps[i] > 0 else -1) if flags_of(from_first, n)[i] and not shrinks[i] else Gather(as_ints(begin), i)
                for i in cut];
      ends = [slice_end(as_ints(begin), as_ints(end), i, steps[i], flags_of(to_last, n)[i], shrinks[i]) for i in cut];
      wide = Unsqueeze(x, [place[i] for i in places_of(new)]) if any(new) else x;
      sliced = Slice(wide, starts, ends, [place[i] for i in cut], [steps[i] for i in cut]) if len(cut) > 0 else wide;
      gone = [place[cut[j]] for j in places_of([shrinks[i] for i in cut])];
      Squeeze(sliced, gone) if len(gone) > 0 else sliced
    </emit>
  </rule>
  <rule name="ov-pad" doc="Pads with a value, the edge or a reflection." for="f in ov.Pad_1, ov.Pad_12">
    <match>f(x, before, after, with?, pad_mode=mode)</match>
    <where>mode in ["constant", "edge", "reflect"]</where>
    <emit>
      Pad(x, [as_ints(before), as_ints(after)], as_number(with) if present(with) and mode == "constant" else _, mode=mode)
    </emit>
  </rule>
  <rule name="ov-roll" doc="Rotates along each of its axes in turn.">
    <match>ov.Roll_7(x, shifts, axes)</match>
    <emit>
      all_shifts = Expand(as_ints(shifts), [size(axes)]);
      a = one_int(axes);
      n = Gather(Shape(x), [a]);
      first = n - Mod(Gather(all_shifts, [0]), Max(n, 1));
      y = Concat(Slice(x, first, n, [a]), Slice(x, [0], first, [a]), axis=a);
      y if size(axes) == 1 else ov.Roll_7(y, Slice(all_shifts, [1], [size(axes)]), value(as_ints(axes))[1:])
    </emit>
  </rule>
  <operator name="ov.Roll_7" doc="Rotates along axes."><input>x</input><input>shifts</input><input>axes</input></operator>
  <rule name="ov-shuffle-channels" doc="Transposes groups of channels." for="f in ov.ShuffleChannels_1, ov.ShuffleChannels_3">
    <match>f(x, axis=at, group=groups)</match>
    <emit>
      a = axis(at, rank(x));
      split = Reshape(x, [product(shape(x)[:a]), groups, shape(x)[a] // groups, product(shape(x)[a + 1:])], allowzero=1);
      Reshape(Transpose(split, perm=[0, 2, 1, 3]), Shape(x), allowzero=1)
    </emit>
  </rule>
  <rule name="ov-depth-to-space" doc="Moves channels into blocks of pixels.">
    <match>ov.DepthToSpace_1(x: [n, c, h, w], block_size=b, mode=mode)</match>
    <emit>
      d = c // (b * b);
      blocks = Transpose(Reshape(x, [n, b, b, d, h, w]), perm=[0, 3, 4, 1, 5, 2]) if mode == "blocks_first" else
               Transpose(Reshape(x, [n, d, b, b, h, w]), perm=[0, 1, 4, 2, 5, 3]);
      Reshape(blocks, [n, d, h * b, w * b])
    </emit>
  </rule>
  <rule name="ov-space-to-depth" doc="And back.">
    <match>ov.SpaceToDepth_1(x: [n, c, h, w], block_size=b, mode=mode)</match>
    <emit>
      rows = Shape(x, start=2, end=3) / b;
      columns = Shape(x, start=3) / b;
      order = [0, 3, 5, 1, 2, 4] if mode == "blocks_first" else [0, 1, 3, 5, 2, 4];
      Reshape(Transpose(Reshape(x, [n, c, rows, b, columns, b]), perm=order), [n, c * b * b, rows, columns])
    </emit>
  </rule>

  <!-- By indices. One out of range is an error here, where OpenVINO may give zeros. -->
  <rule name="ov-gather" doc="Along an axis, perhaps the one after the batches." for="f in ov.Gather_1, ov.Gather_7, ov.Gather_8">
    <match>f(x, ids, a, batch_dims=batches?)</match>
    <where>default(batches, 0) == 0 or batches == axis(one_int(a), rank(x))</where>
    <emit>
      Gather(x, ids, axis=one_int(a)) if default(batches, 0) == 0 else
      GatherND(x, Unsqueeze(Cast(ids, to=i64), [-1]), batch_dims=batches)
    </emit>
  </rule>
  <rule name="ov-gather-nd" doc="By tuples of indices. Opset 5 flattens several batch axes." for="f, most in (ov.GatherND_5, 1), (ov.GatherND_8, 12)">
    <match>f(x, ids, batch_dims=batches?)</match>
    <where>most >= default(batches, 0)</where>
    <emit>GatherND(x, Cast(ids, to=i64), batch_dims=batches)</emit>
  </rule>
  <rule name="ov-gather-elements" doc="One element for each index.">
    <match>ov.GatherElements_6(x, ids, axis=a)</match>
    <emit>GatherElements(x, ids, axis=a)</emit>
  </rule>
  <function name="our_reduction(how)">"add" if how == "sum" else "mul" if how == "prod" else default(how, "none")</function>
  <rule name="ov-scatter-nd" doc="Updates by tuples of indices." for="f in ov.ScatterNDUpdate_3, ov.ScatterNDUpdate_4, ov.ScatterNDUpdate_15">
    <match>f(x, ids, updates, reduction=how?)</match>
    <emit>ScatterND(x, Cast(ids, to=i64), -updates if how == "sub" else updates, reduction="add" if how == "sub" else our_reduction(how))</emit>
  </rule>
  <rule name="ov-scatter-elements" doc="Updates one element for each index." for="f in ov.ScatterElementsUpdate_3, ov.ScatterElementsUpdate_12">
    <match>f(x, ids, updates, a, reduction=how?, use_init_val=keeps?)</match>
    <where>default(how, "none") == "none" or how != "mean" and default(keeps, 1)</where>
    <emit>ScatterElements(x, ids, updates, axis=one_int(a), reduction=our_reduction(how))</emit>
  </rule>
  <rule name="ov-scatter-update" doc="Replaces slices along an axis.">
    <match>ov.ScatterUpdate_3(x, ids, updates, at)</match>
    <emit>
      a = axis(one_int(at), rank(x));
      slices = Reshape(updates, [shape(x)[:a]..., size(ids), shape(x)[a + 1:]...], allowzero=1);
      places = Reshape(ids, [-1 if i == a else 1 for i in range(rank(x))]);
      ScatterElements(x, Expand(places, Shape(slices)), slices, axis=a)
    </emit>
  </rule>
  <rule name="ov-one-hot" doc="A negative index gives no hot element, or counts from the end." for="f in ov.OneHot_1, ov.OneHot_16">
    <match>f(ids, depth, on, off, axis=a, negative_indices_mode=mode?)</match>
    <emit>
      n = as_number(Cast(depth, to=dtype(ids)));
      OneHot(ids if mode == "normalize" else Where(Less(ids, 0), n, ids), n,
             Concat(Reshape(off, [1]), Reshape(on, [1]), axis=0), axis=a)
    </emit>
  </rule>
  <rule name="ov-non-zero" doc="The coordinates of the elements that are not 0.">
    <match>ov.NonZero_3(x, output_type=t?)</match>
    <where>rank(x) > 0</where>
    <emit>Cast(NonZero(x), to=default(t, i64))</emit>
  </rule>

  <!-- What the reader makes of a loop's port map. A negative start or end counts from one past the last. -->
  <function name="boundary(x, a, at)">Gather(Shape(x), [a]) + (at + 1) if 0 > at else const([at], i64)</function>
  <rule name="ov-loop-trips" doc="A count of -1 sets no limit.">
    <match>ov.loop.Trips(count)</match>
    <emit>n = as_number(as_ints(count)); Where(Less(n, 0), highest(i64), n)</emit>
  </rule>
  <rule name="ov-loop-iteration" doc="The number of the iteration, in the type that the body takes.">
    <match>ov.loop.Iteration(i, to=t, axes=n)</match>
    <emit>Cast(Reshape(i, [1 for a in range(n)]), to=t)</emit>
  </rule>
  <rule name="ov-loop-count" doc="How many slices an input has, or the limit so far if that is less.">
    <match>ov.loop.Count(x, most?, axis=a, start=start, end=end, stride=stride, part_size=width)</match>
    <where>abs(stride) == width and width > 0</where>
    <emit>n = as_number(Abs(boundary(x, a, end) - boundary(x, a, start)) / width); Min(n, most) if present(most) else n</emit>
  </rule>
  <rule name="ov-loop-slice" doc="An iteration's slice of an input.">
    <match>ov.loop.Slice(x, i, axis=a, start=start, end=end, stride=stride, part_size=width)</match>
    <where>abs(stride) == width and width > 0</where>
    <emit>Gather(x, boundary(x, a, start) + (i + (0 if stride > 0 else 1)) * stride + range(width), axis=a)</emit>
  </rule>
  <rule name="ov-loop-join" doc="Joins every iteration's result along an axis.">
    <match>ov.loop.Join(all, axis=at, stride=stride, **_)</match>
    <emit>
      a = axis(at, rank(all) - 1);
      ordered = all if stride > 0 else Slice(all, [-1], [-9223372036854775807], [0], [-1]);
      moved = Transpose(ordered, perm=[range(1, a + 1)..., 0, range(a + 1, rank(all))...]);
      sizes = shape(all)[1:];
      Reshape(moved, [sizes[:a]..., shape(all)[0] * sizes[a], sizes[a + 1:]...], allowzero=1)
    </emit>
  </rule>
  <rule name="ov-loop-last" doc="The last iteration's result.">
    <match>ov.loop.Last(all)</match>
    <emit>Gather(all, -1)</emit>
  </rule>
</rules>
