<?xml version="1.0" encoding="UTF-8"?>
<!-- The meaning of the operators that TensorFlow and TFLite have in common. Sizes and indices may be
     i32 or i64, and need not be known unless a comment says so. -->
<rules phase="import">
  <function name="as_list(x)">as_type(x if proved(rank(x) == 1) else Reshape(x, [-1]), i64)</function>

  <!-- Images. rules/simplify/channels_last.xml makes these transposes cancel. -->

  <function name="to_nchw(x)">Transpose(x, perm=[0, rank(x) - 1, range(1, rank(x) - 1)...])</function>
  <function name="to_nhwc(x)">Transpose(x, perm=[0, range(2, rank(x))..., 1])</function>

  <function name="resized(x, sizes, mode, rounding, align_corners, half_pixel)">
    t = to_nchw(x);
    to_nhwc(Resize(t, _, _, Concat(shape(t)[:2], as_list(sizes), axis=0), mode=mode, nearest_mode=rounding,
                   coordinate_transformation_mode="align_corners" if align_corners != 0 else
                                                  "half_pixel" if half_pixel != 0 else "asymmetric"))
  </function>
  <function name="resize_bilinear(x, sizes, align_corners, half_pixel)">
    resized(x, sizes, "linear", _, align_corners, half_pixel)
  </function>

  <!-- Which of `n` pixels each of `m` takes. The ratio is rounded to f32 first, so a place on the edge between two
       pixels may get another than Resize gives it. -->
  <function name="nearest_pixels(n, m, align_corners, half_pixel)">
    ratio = Cast(n - align_corners, to=f32) / Cast(Max(m - align_corners, 1), to=f32);
    places = (Cast(counting(m), to=f32) + 0.5 * half_pixel) * ratio;
    Min(Cast(Cast(places, to=f64) + 0.5 * align_corners, to=i64), n - 1)
  </function>
  <function name="resized_to_nearest(x, sizes, align_corners, half_pixel)">
    resized(x, sizes, "nearest", "floor" if align_corners + half_pixel == 0 else "round_prefer_ceil",
            align_corners, half_pixel)
  </function>
  <function name="resize_takes(pixels, n, align_corners, half_pixel)">
    ramp = Reshape(Cast(counting(n), to=f32), [1, 1, -1, 1]);
    taken = resized_to_nearest(ramp, const([1, size(pixels)], i64), align_corners, half_pixel);
    all(Equal(as_list(taken), pixels))
  </function>
  <function name="fixed_extent(x, a)">const(shape(x)[a], i64) if known(shape(x)[a]) else extent(x, a)</function>
  <function name="resize_nearest(x, sizes, align_corners, half_pixel)">
    h = fixed_extent(x, 1); rows = nearest_pixels(h, Gather(as_list(sizes), 0), align_corners, half_pixel);
    w = fixed_extent(x, 2); columns = nearest_pixels(w, Gather(as_list(sizes), 1), align_corners, half_pixel);
    resized_to_nearest(x, sizes, align_corners, half_pixel)
    if is_const(rows) and is_const(columns) and proved(resize_takes(rows, h, align_corners, half_pixel)) and
       proved(resize_takes(columns, w, align_corners, half_pixel)) else
    to_nhwc(Gather(Gather(to_nchw(x), columns, axis=3), rows, axis=2))
  </function>

  <function name="depth_to_space(x, b)">
    s = shape(x); c = s[3] // (b * b);
    blocks = Transpose(reshaped(to_nchw(x), [s[0], b, b, c, s[1], s[2]]), perm=[0, 3, 4, 1, 5, 2]);
    to_nhwc(reshaped(blocks, [s[0], c, s[1] * b, s[2] * b]))
  </function>
  <function name="space_to_depth(x, b)">
    s = shape(x); h = extent(x, 1) / b; w = extent(x, 2) / b;
    blocks = Transpose(reshaped(to_nchw(x), [s[0], s[3], h, b, w, b]), perm=[0, 3, 5, 1, 2, 4]);
    to_nhwc(reshaped(blocks, [s[0], s[3] * b * b, h, w]))
  </function>

  <!-- The gradient of the convolution, SAME or VALID, of an image of `sizes` [n, h, w, c].
       The filters are [in, out, h, w], and `strides` is a list. -->
  <function name="conv_transpose(x, filters, bias, sizes, strides, is_same)">
    wanted = Slice(as_list(sizes), [1], [3]);
    kernel = const(shape(filters)[2:], i64); steps = const(strides, i64);
    before = Max((wanted - 1) / steps * steps + kernel - wanted, 0) / 2 if is_same else const([0, 0], i64);
    after = (Shape(x, start=1, end=3) - 1) * steps + kernel - before - wanted;
    to_nhwc(ConvTranspose(to_nchw(x), filters, bias, strides=strides, pads=[value(before)..., value(Max(after, 0))...],
                          output_padding=value(Max(0 - after, 0)))
            if proved(known(value(after))) and proved(known(value(before))) else
            Slice(ConvTranspose(to_nchw(x), filters, bias, strides=strides, output_padding=[s - 1 for s in strides]),
                  before, before + wanted, [2, 3]))
  </function>

  <!-- Padding. `paddings` is [axes, 2]. -->

  <function name="onnx_pads(paddings)">as_list(Transpose(paddings, perm=[1, 0]))</function>
  <function name="padded(x, paddings, c)">Pad(x, onnx_pads(paddings), as_number(c) if present(c) else _)</function>

  <function name="mirrored_axis(x, pads, a)">
    n = extent(x, a); before = Gather(pads, a); after = Gather(pads, rank(x) + a);
    i = Range(0 - before, n + after, const(1, i64));
    x if proved(all(Equal(before + after, 0))) else Gather(x, Min(Max(i, -1 - i), 2 * n - 1 - i), axis=a)
  </function>
  <function name="mirrored_axes(x, pads, a)">
    y = x if a >= rank(x) else mirrored_axis(x, pads, a);
    y if a + 1 >= rank(x) else mirrored_axis(y, pads, a + 1)
  </function>
  <function name="mirror_pad(x, paddings, is_symmetric)">
    pads = onnx_pads(paddings);
    Pad(x, pads, mode="reflect") if not is_symmetric else
    refuse("symmetric padding of more than 6 axes") if rank(x) > 6 else
    mirrored_axes(mirrored_axes(mirrored_axes(x, pads, 0), pads, 2), pads, 4)
  </function>

  <!-- `block` is a list. -->
  <function name="space_to_batch(x, block, paddings)">
    m = len(block);
    p = Pad(x, onnx_pads(paddings), _, range(1, m + 1));
    outer = [extent(p, i + 1) / block[i] for i in range(m)];
    rest = shape(x)[m + 1:];
    apart = reshaped(p, [shape(x)[0], [outer[i // 2] if i % 2 == 0 else block[i // 2] for i in range(2 * m)]..., rest...]);
    order = [range(2, 2 * m + 1, 2)..., 0, range(1, 2 * m, 2)..., range(2 * m + 1, rank(apart))...];
    reshaped(Transpose(apart, perm=order), [shape(x)[0] * product(block), outer..., rest...])
  </function>
  <function name="batch_to_space(x, block, crops)">
    m = len(block); n = extent(x, 0) / product(block);
    apart = reshaped(x, [block..., n, shape(x)[1:]...]);
    order = [m, [m + 1 + i // 2 if i % 2 == 0 else i // 2 for i in range(2 * m)]..., range(2 * m + 1, rank(apart))...];
    whole = reshaped(Transpose(apart, perm=order), [n, [shape(x)[i + 1] * block[i] for i in range(m)]..., shape(x)[m + 1:]...]);
    Pad(whole, 0 - onnx_pads(crops), _, range(1, m + 1))
  </function>

  <!-- Slices -->

  <function name="has_bit(mask, i)">mask // product([2 for j in range(i)]) % 2 == 1</function>
  <function name="item(v, i)">Gather(as_list(v), [i])</function>
  <function name="slice_limit(step, forwards, backwards)">
    Where(Greater(step, 0), const([forwards], i64), const([backwards], i64))
  </function>
  <function name="one_after(start)">Where(Equal(start, -1), const([highest(i64)], i64), start + 1)</function>
  <!-- Going backwards from before the first element gives nothing, where Slice would start at that element. -->
  <function name="slice_end(x, a, start, end, step)">
    end if proved(all(Greater(step, 0))) or proved(all(Greater(start, -2))) else
    Where(And(Less(step, 0), Less(start + extent(x, a), 0)), const([0], i64), end)
  </function>

  <function name="strided_slice(x, begin, end, strides, begin_mask, end_mask, ellipsis_mask, new_mask, shrink_mask)">
    n = shape(begin)[0];
    dots = [places_of([has_bit(ellipsis_mask, i) for i in range(n)])..., n][0];
    is_new = [i != dots and has_bit(new_mask, i) for i in range(n)];
    shrinks = [i != dots and not is_new[i] and has_bit(shrink_mask, i) for i in range(n)];
    is_whole = [has_bit(begin_mask, i) and has_bit(end_mask, i) and proved(all(Equal(item(strides, i), 1))) for i in range(n)];
    new = places_of(is_new); gone = places_of(shrinks);
    cut = places_of([shrinks[i] or not (i == dots or is_new[i] or is_whole[i]) for i in range(n)]);
    at = [i if dots > i else i - n for i in range(n)];
    wide = x if len(new) == 0 else Unsqueeze(x, [at[i] for i in new]);
    starts = [slice_limit(item(strides, i), 0, -1) if has_bit(begin_mask, i) and not shrinks[i] else item(begin, i) for i in cut];
    ends = [one_after(item(begin, i)) if shrinks[i] else
            slice_limit(item(strides, i), highest(i64), 0 - highest(i64)) if has_bit(end_mask, i) else item(end, i) for i in cut];
    part = wide if len(cut) == 0 else
           Slice(wide, starts, [ends[k] if shrinks[cut[k]] else slice_end(wide, at[cut[k]], starts[k], ends[k], item(strides, cut[k]))
                                for k in range(len(cut))],
                 [at[i] for i in cut], [1 if shrinks[i] else item(strides, i) for i in cut]);
    part if len(gone) == 0 else Squeeze(part, [at[i] for i in gone])
  </function>

  <!-- A size of -1 takes the rest. -->
  <function name="tf_slice(x, begin, sizes)">
    Slice(x, as_list(begin), [highest(i64) if proved(all(Equal(item(sizes, i), -1))) else
                              item(begin, i) + item(sizes, i) if proved(value(sizes)[i] >= 0) else
                              Where(Less(item(sizes, i), 0), const([highest(i64)], i64), item(begin, i) + item(sizes, i))
                              for i in range(rank(x))])
  </function>

  <function name="reverse_axes(x, axes)">
    n = size(axes);
    x if n == 0 else Slice(x, [-1 for i in range(n)], [0 - highest(i64) for i in range(n)], as_list(axes), [-1 for i in range(n)])
  </function>

  <!-- Indices -->

  <!-- A negative index does not count from the end, so it is moved out of range. -->
  <function name="unwrapped(ids, count)">Where(Less(ids, 0), ids - as_type(count, dtype(ids)), ids)</function>

  <function name="gather(x, ids, a, batch_dims)">
    along = axis(a, rank(x)); b = batch_dims + rank(ids) if 0 > batch_dims else batch_dims;
    places = unwrapped(ids, extent(x, along));
    Gather(x, places, axis=along) if b == 0 else gather_in_batches(x, places, along, b)
  </function>
  <function name="gather_in_batches(x, ids, a, b)">
    front = Transpose(x, perm=[range(b)..., a, range(b, a)..., range(a + 1, rank(x))...]);
    y = GatherND(front, Unsqueeze(as_type(ids, i64), [-1]), batch_dims=b);
    r = rank(ids);
    Transpose(y, perm=[range(b)..., range(r, r + a - b)..., range(b, r)..., range(r + a - b, rank(y))...])
  </function>
  <function name="coordinates_in(ids, sizes)">unwrapped(as_type(ids, i64), Slice(as_list(sizes), [0], shape(ids)[-1:]))</function>
  <function name="gather_nd(x, ids)">GatherND(x, coordinates_in(ids, Shape(x)))</function>
  <function name="scatter_nd(ids, updates, sizes)">
    ScatterND(Expand(like(0, updates), as_list(sizes)), coordinates_in(ids, sizes), updates, reduction="add")
  </function>

  <function name="one_hot(ids, depth, on, off, a)">
    n = as_type(as_number(depth), i64);
    OneHot(unwrapped(as_type(ids, i64), n), n, Concat(Reshape(off, [1]), Reshape(on, [1]), axis=0), axis=a)
  </function>

  <!-- Arithmetic -->

  <!-- A vector of conditions chooses whole rows. -->
  <function name="select(c, a, b)">Where(Unsqueeze(c, range(1, rank(a))) if rank(c) == 1 and rank(a) > 1 else c, a, b)</function>
  <function name="floor_div(a, b)">Floor(a / b) if is_float(a) else (a - Mod(a, b)) / b</function>
  <function name="floor_mod(a, b)">
    r = Mod(a, b, fmod=1 if is_float(a) else 0);
    Where(Less(Sign(r) * Sign(b), 0), r + b, r) if is_float(a) else r
  </function>
  <function name="atan2(y, x)">
    half = Where(Less(Where(Equal(y, 0), Reciprocal(y), y), 0), like(-3.141592653589793, y), like(3.141592653589793, y));
    Where(Less(Where(Equal(x, 0), Reciprocal(x), x), 0), half, like(0, y))
      + Atan(Where(And(Equal(x, 0), Equal(y, 0)), y, Where(And(IsInf(x), IsInf(y)), Sign(y) * Sign(x), y / x)))
  </function>
  <!-- The boundaries ascend. -->
  <function name="bucketize(x, boundaries)">
    ReduceSum(Cast(Not(Less(Cast(Unsqueeze(x, [-1]), to=f64), const(boundaries, f64))), to=i32), [-1], keepdims=0)
  </function>
</rules>
