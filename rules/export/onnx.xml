<?xml version="1.0" encoding="UTF-8"?>
<!-- Sparse operators in standard ONNX, without the dense matrix.

     What computes from a sparse value is rewritten to read only its three parts: Indices, Values and
     Shape. Those are then answered from the parts of the producer's inputs, until no sparse value is
     left. Entries are distinct, and come in an order that all parts of one value agree on. -->
<rules phase="target">
  <function name="cast(x, t)">x if dtype(x) == t else Cast(x, to=t)</function>
  <function name="length(v)">Shape(v, start=-1)</function>
  <function name="upto(count)">Range(const(0, i64), Reshape(count, []), const(1, i64))</function>
  <function name="column(v)">Unsqueeze(v, [-1])</function>
  <function name="part(v, first, end)">Slice(v, [first], [end], [0])</function>
  <function name="swapped(x)">[range(rank(x) - 2)..., rank(x) - 1, rank(x) - 2]</function>
  <function name="filler(s)">const(fill(s), dtype(s))</function>

  <!-- A key is a position in row-major order; `r` is the rank. -->
  <function name="strides(sizes, r)">
    column(Concat([ReduceProd(part(sizes, a, r)) for a in range(1, r)]..., const([1], i64), axis=0))
  </function>
  <function name="keys_of(at, sizes, r)">ReduceSum(at * strides(sizes, r), [0], keepdims=0)</function>
  <function name="keys(s)">keys_of(sparse.Indices(s), Shape(s), rank(s))</function>
  <function name="coordinates(positions, sizes, r)">
    Mod(Unsqueeze(positions, [0]) / Max(strides(sizes, r), 1), Max(column(sizes), 1))
  </function>
  <!-- The keys of the `given` coordinates in a tensor of rank r that broadcasts to them. -->
  <function name="broadcast_keys(at, given, sizes, r)">
    keys_of(Min(part(at, given - r, given), column(sizes) - 1), sizes, r)
  </function>

  <!-- Runtimes scatter these types, and sum them exactly enough. -->
  <function name="wide(t)">t if t in [f32, f64, i32, i64] else f32 if t in [f16, bf16] else i64</function>
  <function name="gathered_up(count, start, at, v, how)">
    ScatterElements(Expand(const(start, dtype(v)), count), at, v, reduction=how)
  </function>
  <function name="tally(count, at)">gathered_up(count, 0, at, Expand(const(1, i64), Shape(at)), "add")</function>
  <function name="sorting(v)">
    (_, order) = TopK(v, length(v), largest=0);
    order
  </function>
  <!-- For runs of these sizes, laid end to end: the run of each element. -->
  <function name="owners(sizes)">
    total = ReduceSum(sizes);
    Slice(CumSum(tally(total + 1, CumSum(sizes, 0)), 0), [0], total)
  </function>
  <!-- Every pair of positions at which `left` and `right`, which are below `count`, are equal. -->
  <function name="joined(left, right, count)">
    sizes = tally(count, right);
    runs = Gather(sizes, left);
    i = owners(runs);
    shift = Gather(CumSum(sizes, 0, exclusive=1), left) - CumSum(runs, 0, exclusive=1);
    [i, Gather(sorting(right), Gather(shift, i) + upto(length(i)))]
  </function>
  <!-- The `values` stored under `stored`, read at `wanted`. -->
  <function name="looked_up(stored, values, absent, wanted)">
    (all_keys, _, slot) = Unique(Concat(stored, wanted, axis=0));
    table = ScatterElements(Expand(absent, length(all_keys)), Slice(slot, [0], length(stored)), values);
    Gather(table, Slice(slot, length(stored), length(slot)))
  </function>

  <!-- Leaving the sparse form. A weight stays the ToDense of a constant: that is an initializer. -->
  <function name="is_weight(s)">is_const(s) and fill(s) == 0 and 1073741824 > size(s)</function>
  <rule name="export-to-dense" doc="Scatters the entries over the fill.">
    <match>sparse.ToDense(s)</match>
    <where>not is_weight(s)</where>
    <emit>
      flat = ScatterElements(Expand(filler(s), ReduceProd(Shape(s))), keys(s), sparse.Values(s));
      Reshape(flat, Shape(s), allowzero=1)
    </emit>
  </rule>
  <rule name="export-size" doc="The product of the sizes.">
    <match>Size(s: sparse fill c)</match>
    <emit>ReduceProd(Shape(s), keepdims=0)</emit>
  </rule>
  <rule name="export-some-sizes" doc="A part of the whole shape.">
    <match>Shape(s: sparse fill c, start=first, end=end?)</match>
    <where>first != 0 or present(end)</where>
    <emit>part(Shape(s), first, default(end, rank(s)))</emit>
  </rule>
  <rule name="export-sample" doc="Reads a dense or sparse value at the entries.">
    <match>sparse.Sample(s, x)</match>
    <emit>
      at = sparse.Indices(s);
      wanted = broadcast_keys(at, rank(s), Shape(x), rank(x)) if rank(x) > 0 else _;
      Expand(x, length(at)) if rank(x) == 0 else
      looked_up(keys(x), sparse.Values(x), filler(x), wanted) if is_sparse(x) else
      Gather(Reshape(x, [-1]), wanted)
    </emit>
  </rule>

  <!-- Products. -->
  <function name="product_type(a, b)">dtype(a) if is_float(a) else dtype(b) if is_float(b) else i32</function>
  <function name="dense(x)">sparse.ToDense(x) if is_sparse(x) else x</function>
  <rule name="export-weight-matmul" priority="2" doc="A pruned weight is an initializer of an ordinary MatMul.">
    <match>sparse.MatMul(a, b)</match>
    <where>is_weight(a if is_sparse(a) else b)</where>
    <emit>MatMul(cast(dense(a), product_type(a, b)), cast(dense(b), product_type(a, b)))</emit>
  </rule>

  <!-- By default ONNX Runtime rounds the float activations of a MatMul to 8 bits if its weight comes
       from a DequantizeLinear. No rule and no folding touches the foreign forms that avoid this. -->
  <operator name="onnx.Cast" doc="ONNX's Cast.">
    <input>x</input>
    <attribute name="to" type="int"/>
    <attribute name="saturate" type="int"/>
    <attribute name="round_mode" type="string"/>
  </operator>
  <operator name="onnx.MatMul" doc="ONNX's MatMul."><input>a</input><input>b</input></operator>
  <rule name="export-quantized-matmul" priority="1" shared="allow" doc="Activations that are quantised already lose nothing.">
    <match>MatMul(a = DequantizeLinear(xs..., **_), b = DequantizeLinear(ws..., **_))</match>
    <emit>onnx.MatMul(a, b)</emit>
  </rule>
  <rule name="export-weight-only-matmul" shared="allow" doc="Spells out the DequantizeLinear of a weight.">
    <match>MatMul(x: &lt;t>, DequantizeLinear(w: const[_, _], scale: const&lt;t>, zero?: const, axis=a))</match>
    <where>dtype(w) in [u8, i8]</where>
    <emit>
      sizes = [1, -1] if axis(a, 2) == 1 else [-1, 1];
      codes = onnx.Cast(w, to=t);
      MatMul(x, (codes - Reshape(Cast(zero, to=t), sizes) if present(zero) else codes) * Reshape(scale, sizes))
    </emit>
  </rule>

  <!-- ONNX's integer products take bytes. A wider operand is a sum of digits, each of them a list of
       its u8 codes, their zero point and its weight. -->
  <function name="digit(x, zero, weight)">[cast(x, u8), const(zero, u8), weight]</function>
  <function name="digits(x)">
    v = Cast(x, to=i32) + (128 if dtype(x) == i8 else 32768);
    [digit(x, 0, 1)] if dtype(x) == u8 else
    [digit(v, 128, 1)] if dtype(x) == i8 else
    [digit(v / 256, 128, 256), digit(Mod(v, 256), 0, 1)] if dtype(x) == i16 else
    refuse("ONNX has no product of integers of this width")
  </function>
  <function name="weighted(y, weight)">y if weight == 1 else y * weight</function>
  <rule name="export-integer-matmul" priority="3" shared="allow" doc="Codes less their zero point make a MatMulInteger.">
    <match>sparse.MatMul(Sub(Cast(x: &lt;u8>, to=i16), zero), w: sparse)</match>
    <where>rank(zero) == 0 and rank(w) == 2 and is_weight(w) and dtype(w) in [u8, i8, i16]</where>
    <emit>
      sum([weighted(MatMulInteger(x, b[0], _, b[1]), b[2]) for b in digits(dense(w))])
      - Cast(zero, to=i32) * ReduceSum(Cast(dense(w), to=i32), [0], keepdims=0)
    </emit>
  </rule>
  <rule name="export-conv" doc="ONNX has no sparse convolution, so the weight gets its dense shape back.">
    <match>sparse.Conv(x, s, bias?, kernel_shape=kernel, **attrs)</match>
    <emit>
      w = Reshape(dense(s), [0, -1, kernel...]);
      sums = _ if is_float(x) else
             sum([sum([weighted(ConvInteger(a[0], b[0], a[1], b[1], **attrs), a[2] * b[2]) for b in digits(w)])
                  for a in digits(x)]);
      Conv(x, cast(w, dtype(x)), bias, **attrs) if is_float(x) else
      sums + Unsqueeze(bias, range(1, len(kernel) + 1)) if present(bias) else sums
    </emit>
  </rule>

  <rule name="export-conv-zero-points" doc="ONNX Runtime takes one zero point for all filters.">
    <match>ConvInteger(x, w, x_zero?, zeros: [count], **attrs)</match>
    <where>count > 1</where>
    <emit>
      first = Gather(zeros, 0);
      ConvInteger(x, w, x_zero, first, **attrs) if proved(all(Equal(zeros, first))) else
      ConvInteger(x, w, x_zero, **attrs) -
      ConvInteger(x, Expand(like(1, w), Shape(w)), x_zero, **attrs) * Unsqueeze(cast(zeros, i32), range(1, rank(w) - 1))
    </emit>
  </rule>

  <rule name="export-wide-integers" doc="ONNX takes these sizes, axes and indices as i64 only."
        for="f in Reshape, Squeeze, Unsqueeze, Expand, Tile, Pad, GatherND, ScatterND">
    <match>f(x, numbers, more..., **attrs)</match>
    <where>dtype(numbers) != i64</where>
    <emit>f(x, Cast(numbers, to=i64), more..., **attrs)</emit>
  </rule>

  <rule name="export-resize-all-axes" doc="ONNX Runtime's optimiser misreads a Resize of some axes.">
    <match>Resize(x, roi?, scales?, sizes?, axes=given, keep_aspect_ratio_policy=policy, **attrs)</match>
    <where>policy == "stretch" or not is_given(sizes)</where>
    <emit>
      r = rank(x);
      axes = axis(given, r);
      region = ScatterElements(like([i // r for i in range(2 * r)], roi), [axes..., [a + r for a in axes]...], roi)
               if is_given(roi) else _;
      Resize(x, region, _, ScatterElements(Shape(x), axes, cast(sizes, i64)), **attrs) if is_given(sizes) else
      Resize(x, region, ScatterElements(like([1 for i in range(r)], scales), axes, scales), **attrs)
    </emit>
  </rule>
  <rule name="export-resize-sizes" doc="ONNX refuses sizes whose count it cannot infer, as it cannot in a loop.">
    <match>Resize(x, roi?, _, sizes = Concat(parts..., **_), **attrs)</match>
    <emit>Resize(x, roi, _, Reshape(sizes, [size(sizes)]), **attrs)</emit>
  </rule>
  <function name="is_given(x)">present(x) and size(x) > 0</function>

  <!-- `rows` [..., entries, n] combined into [..., m, n], each at its place in `at`. -->
  <function name="combined_rows(rows, at, m, start, how)">
    sizes = Concat(Shape(rows, end=-2), m, length(rows), axis=0);
    ScatterElements(Expand(const(start, dtype(rows)), sizes), Expand(column(at), Shape(rows)), rows,
                    axis=-2, reduction=how)
  </function>
  <!-- A matrix of entries, which may repeat, times x. -->
  <function name="matrix_times(i, j, v, m, x, t)">
    w = cast(v, wide(t));
    y = cast(x, wide(t));
    cast(gathered_up(m, 0, i, Gather(y, j) * w, "add") if rank(x) == 1 else
         combined_rows(Gather(y, j, axis=-2) * column(w), i, m, 0, "add"), t)
  </function>
  <!-- The rows of x [..., rows, n] at `given` coordinates, to which its other axes broadcast. -->
  <function name="rows_at(x, at, given)">
    Gather(Flatten(x, axis=-1), broadcast_keys(at, given, Shape(x, end=-1), rank(x) - 1))
  </function>
  <function name="with_batches_of(s, x)">
    s if 3 > rank(x) or proved(shape(s)[:-2] == shape(x)[:-2]) else
    sparse.Expand(s, Concat(Shape(x, end=-2), const([1, 1], i64), axis=0))
  </function>
  <function name="without_axis(at, r, a)">Gather(at, [i if a > i else i + 1 for i in range(r - 1)])</function>
  <function name="batches_times(given, x, t)">
    s = with_batches_of(given, x);
    r = rank(s);
    at = sparse.Indices(s);
    lead = Shape(s, end=-1);
    rows = rows_at(cast(x, wide(t)), without_axis(at, r, r - 2), r - 1) * column(cast(sparse.Values(s), wide(t)));
    y = combined_rows(rows, keys_of(part(at, 0, r - 1), lead, r - 1), ReduceProd(lead), 0, "add");
    cast(Reshape(y, Concat(lead, length(x), axis=0), allowzero=1), t)
  </function>
  <rule name="export-matmul" doc="Gathers rows of the dense operand, scales them and adds them up.">
    <match>sparse.MatMul(s: sparse, x)</match>
    <emit>
      t = product_type(s, x);
      at = sparse.Indices(s);
      Squeeze(matrix_times(Gather(at, 0) * 0, Gather(at, 0), sparse.Values(s), const([1], i64), x, t),
              [-2 if rank(x) > 1 else 0]) if rank(s) == 1 else
      matrix_times(Gather(at, 0), Gather(at, 1), sparse.Values(s), Shape(s, end=1), x, t) if rank(s) == 2 else
      Squeeze(batches_times(s, column(x), t), [-1]) if rank(x) == 1 else batches_times(s, x, t)
    </emit>
  </rule>
  <rule name="export-matmul-of-list" priority="1" shared="allow" doc="Repeated entries add up in the product as well.">
    <match>sparse.MatMul(s = sparse.FromCoo(v, sizes, i, j, format=f, wrap=wrap), x)</match>
    <where>is_float(s)</where>
    <emit>matrix_times(cast(i, i64), cast(j, i64), Expand(v, Shape(i)), part(cast(sizes, i64), 0, 1), x, product_type(s, x))</emit>
  </rule>
  <rule name="export-matmul-on-the-right" doc="The transposed product of the transposes.">
    <match>sparse.MatMul(x, s: sparse)</match>
    <emit>
      y = sparse.MatMul(sparse.Transpose(s, perm=swapped(s)) if rank(s) > 1 else s,
                        Transpose(x, perm=swapped(x)) if rank(x) > 1 else x);
      Transpose(y, perm=swapped(y)) if rank(s) > 1 and rank(x) > 1 else y
    </emit>
  </rule>
  <rule name="export-sddmm" doc="The dot product of a row and a column for each entry.">
    <match>sparse.SDDMM(s, u, v)</match>
    <emit>
      r = rank(s);
      at = sparse.Indices(s);
      left = rows_at(cast(u, wide(dtype(u))), part(at, 0, r - 1), r - 1);
      right = rows_at(Transpose(cast(v, wide(dtype(v))), perm=swapped(v)), without_axis(at, r, r - 2), r - 1);
      cast(ReduceSum(left * right, [1], keepdims=0), product_type(u, v))
    </emit>
  </rule>
  <rule name="export-pool" doc="Gathers rows and keeps the extreme of each group.">
    <match>sparse.Pool(s, x, op=op)</match>
    <emit>
      at = sparse.Indices(s);
      rows = Gather(cast(x, wide(dtype(x))), Gather(at, 1));
      cast(combined_rows(rows, Gather(at, 0), Shape(s, end=1), extreme(dtype(x), op), op), dtype(x))
    </emit>
  </rule>
  <rule name="export-spgemm" doc="Lists every product of two entries that meet; FromCoo adds them up.">
    <match>sparse.SpGEMM(given_s, given_t)</match>
    <emit>
      s = with_batches_of(given_s, given_t);
      t = with_batches_of(given_t, s);
      r = rank(s);
      a = sparse.Indices(s);
      b = sparse.Indices(t);
      inner = Shape(t, end=-1);
      pairs = joined(keys_of(without_axis(a, r, r - 2), inner, r - 1), keys_of(part(b, 0, r - 1), inner, r - 1),
                     ReduceProd(inner));
      kind = product_type(s, t);
      sparse.FromCoo(Gather(cast(sparse.Values(s), kind), pairs[0]) * Gather(cast(sparse.Values(t), kind), pairs[1]),
                     Concat(Shape(s, end=-1), length(t), axis=0),
                     [Gather(Gather(a, i), pairs[0]) for i in range(r - 1)]..., Gather(Gather(b, r - 1), pairs[1]),
                     format="csr")
    </emit>
  </rule>

  <!-- Along axes. A line is the elements that give one result; lines are numbered in its order. -->
  <function name="extreme(t, op)">lowest(t) if op == "max" else highest(t)</function>
  <function name="kept(s, axes)">const([0 if a in axes else 1 for a in range(rank(s))], i64)</function>
  <function name="line_sizes(s, axes)">(Shape(s) - 1) * kept(s, axes) + 1</function>
  <function name="line_count(s, axes)">ReduceProd(line_sizes(s, axes))</function>
  <function name="line_length(s, axes)">ReduceProd(Gather(Shape(s), axes))</function>
  <function name="lines(s, axes)">keys_of(sparse.Indices(s) * column(kept(s, axes)), line_sizes(s, axes), rank(s))</function>
  <function name="gaps(s, axes)">line_length(s, axes) - tally(line_count(s, axes), lines(s, axes))</function>
  <function name="entries(s)">cast(sparse.Values(s), wide(dtype(s)))</function>
  <function name="per_line(s, axes, start, v, how)">gathered_up(line_count(s, axes), start, lines(s, axes), v, how)</function>
  <!-- What the absent entries of each line add, if each is worth `each`. -->
  <function name="share_of_gaps(s, axes, each)">
    Where(Greater(gaps(s, axes), 0), Cast(gaps(s, axes), to=wide(dtype(s))) * each, 0)
  </function>
  <function name="line_sums(s, axes)">
    stored = per_line(s, axes, 0, entries(s), "add");
    stored if fill(s) == 0 else stored + share_of_gaps(s, axes, fill(s))
  </function>
  <function name="line_extremes(s, axes, op)">
    stored = per_line(s, axes, extreme(dtype(s), op), entries(s), op);
    Where(Greater(gaps(s, axes), 0), Max(stored, fill(s)) if op == "max" else Min(stored, fill(s)), stored)
  </function>
  <function name="line_exp_sums(s, axes, top)">
    per_line(s, axes, 0, Exp(entries(s) - Gather(top, lines(s, axes))), "add") +
    share_of_gaps(s, axes, Exp(fill(s) - top))
  </function>
  <function name="line_log_sum_exps(s, axes)">
    top = line_extremes(s, axes, "max");
    shift = Where(IsInf(top), 0, top);
    Log(line_exp_sums(s, axes, shift)) + shift
  </function>
  <!-- In order, a line's entries stand at their own ranks up to its first gap. -->
  <function name="first_gaps(s, axes, place)">
    line = lines(s, axes);
    order = sorting(line * line_length(s, axes) + place);
    ranks = upto(length(line)) - Gather(CumSum(tally(line_count(s, axes), line), 0, exclusive=1), Gather(line, order));
    gathered_up(line_count(s, axes), 0, Gather(line, order), Cast(Equal(Gather(place, order), ranks), to=i64), "add")
  </function>
  <function name="line_winners(s, axes, op, last)">
    n = line_length(s, axes);
    given = Gather(sparse.Indices(s), axes[0]);
    place = n - 1 - given if last else given;
    best = line_extremes(s, axes, op);
    wins = Equal(entries(s), Gather(best, lines(s, axes)));
    stored = per_line(s, axes, highest(i64), Where(wins, place, n), "min");
    first = Min(stored, Where(Equal(best, fill(s)), first_gaps(s, axes, place), n - 1));
    n - 1 - first if last else first
  </function>
  <rule name="export-reduce" doc="Scatters the entries onto their lines, and counts the gaps.">
    <match>sparse.Reduce(s, op=op, axes=given, keepdims=keep, last=last)</match>
    <emit>
      axes = [axis(a, rank(s)) for a in given];
      t = wide(dtype(s));
      y = line_winners(s, axes, "max" if op == "argmax" else "min", last != 0) if op in ["argmax", "argmin"] else
          cast(line_sums(s, axes) if op == "sum" else
               line_sums(s, axes) / Cast(line_length(s, axes), to=t) if op == "mean" else
               line_log_sum_exps(s, axes) if op == "logsumexp" else
               per_line(s, axes, 1, entries(s), "mul") * Pow(const(fill(s), t), gaps(s, axes)) if op == "prod" else
               line_extremes(s, axes, op), dtype(s));
      shaped = Reshape(y, line_sizes(s, axes), allowzero=1);
      shaped if keep != 0 else Squeeze(shaped, axes)
    </emit>
  </rule>
  <rule name="export-softmax" doc="Each line's gaps get one share, and its entries what they have above that.">
    <match>(p, r) = sparse.Softmax(s, axis=a)</match>
    <emit>
      axes = [axis(a, rank(s))];
      line = lines(s, axes);
      top = line_extremes(s, axes, "max");
      total = line_exp_sums(s, axes, top);
      share = Where(Greater(gaps(s, axes), 0), Exp(fill(s) - top) / total, 0);
      above = Exp(entries(s) - Gather(top, line)) / Gather(total, line) - Gather(share, line);
      sparse.WithValues(s, cast(above, dtype(s)), fill=0.0),
      Reshape(cast(share, dtype(s)), line_sizes(s, axes), allowzero=1)
    </emit>
  </rule>

  <!-- The parts of each operator's result. -->
  <rule name="export-from-csr" doc="Lists the row of each entry.">
    <match>sparse.FromCsr(v, sizes, given, columns, wrap=wrap)</match>
    <emit>
      indptr = cast(given, i64);
      first = part(indptr, 0, 1);
      end = Slice(indptr, [-1], length(indptr));
      rows = owners(Slice(indptr, [1], length(indptr)) - part(indptr, 0, -1));
      sparse.FromCoo(Slice(v, first, end) if rank(v) > 0 else v, sizes, rows, Slice(columns, first, end),
                     format="csr", wrap=wrap)
    </emit>
  </rule>
  <function name="merged_duplicates(at, v, sizes, r, how)">
    (distinct, _, slot) = Unique(keys_of(at, sizes, r));
    values = cast(gathered_up(length(distinct), 0, slot, cast(v, wide(dtype(v))), "add"), dtype(v)) if how == "add" else
             Gather(v, gathered_up(length(distinct), 0, slot, upto(length(slot)), "max"));
    [coordinates(distinct, sizes, r), values, sizes]
  </function>
  <rule name="export-from-coo" shared="allow" doc="Merges the entries that share a place."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.FromCoo(v, given, lists..., format=f, duplicates=how, wrap=wrap))</match>
    <emit>
      sizes = cast(given, i64);
      raw = Concat([Unsqueeze(cast(list, i64), [0]) for list in lists]..., axis=0);
      at = Where(Less(raw, 0), raw + column(sizes), raw) if wrap != 0 else raw;
      values = v if rank(v) > 0 else Expand(v, length(at));
      ([at, values, sizes] if how == "error" else merged_duplicates(at, values, sizes, len(lists), how))[i]
    </emit>
  </rule>
  <rule name="export-from-dense" shared="allow" doc="The elements that are not zero."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.FromDense(x, **_))</match>
    <emit>
      at = NonZero(cast(x, bool));
      [at, GatherND(x, Transpose(at)), Shape(x)][i]
    </emit>
  </rule>
  <rule name="export-convert" shared="allow" doc="The parts know no format."
        for="read in sparse.Indices, sparse.Values, Shape">
    <match>read(sparse.Convert(s, **_))</match>
    <emit>read(s)</emit>
  </rule>
  <rule name="export-with-values" shared="allow" doc="The same pattern."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.WithValues(s, v, **_))</match>
    <emit>v if i == 1 else read(s)</emit>
  </rule>
  <rule name="export-union" shared="allow" doc="The distinct keys of both."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.Union(s, t))</match>
    <emit>
      (distinct, _, slot) = Unique(Concat(keys(s), keys(t), axis=0));
      own = Slice(slot, [0], length(keys(s)));
      values = ScatterElements(Expand(filler(s), length(distinct)), own, sparse.Values(s));
      [coordinates(distinct, Shape(s), rank(s)), values, Shape(s)][i]
    </emit>
  </rule>
  <function name="chosen(at, v, wanted, sizes)">[Compress(at, wanted, axis=1), Compress(v, wanted, axis=0), sizes]</function>
  <rule name="export-intersect" shared="allow" doc="The entries whose keys the other has."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.Intersect(s, t))</match>
    <emit>
      shared = looked_up(keys(t), Expand(const(1, bool), length(keys(t))), const(0, bool), keys(s));
      chosen(sparse.Indices(s), sparse.Values(s), shared, Shape(s))[i]
    </emit>
  </rule>
  <rule name="export-transpose" shared="allow" doc="The coordinates in another order."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.Transpose(s, perm=perm?))</match>
    <emit>read(s) if i == 1 else Gather(read(s), default(perm, reverse(range(rank(s)))))</emit>
  </rule>
  <rule name="export-reshape" shared="allow" doc="The same keys under other sizes."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(y = sparse.Reshape(s, given, allowzero=literal))</match>
    <emit>
      r = rank(y);
      asked = cast(given, i64);
      old = Gather(Shape(s), [min(a, rank(s) - 1) for a in range(r)]);
      stated = asked if literal != 0 else Where(Equal(asked, 0), old, asked);
      sizes = Where(Less(stated, 0), ReduceProd(Shape(s)) / Max(Abs(ReduceProd(stated)), 1), stated);
      [coordinates(keys(s), sizes, r), sparse.Values(s), sizes][i]
    </emit>
  </rule>
  <rule name="export-expand" shared="allow" doc="A copy of each entry for each place along the new axes."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(y = sparse.Expand(s, given: [stated]))</match>
    <emit>
      r = rank(y);
      old = Pad(Shape(s), [r - rank(s), 0], 1);
      copies = Where(Equal(old, 1), Pad(cast(given, i64), [r - stated, 0], 1), 1);
      offsets = coordinates(upto(ReduceProd(copies)), copies, r);
      at = column(Pad(sparse.Indices(s), [r - rank(s), 0, 0, 0])) + Unsqueeze(offsets, [1]);
      [Flatten(at), Reshape(Expand(column(sparse.Values(s)), Shape(at, start=1)), [-1]), old * copies][i]
    </emit>
  </rule>
  <!-- For each position along an axis of size n, where it comes among those that are `taken`, or -1. -->
  <function name="new_places(n, taken)">ScatterElements(Expand(const(-1, i64), n), taken, upto(length(taken)))</function>
  <rule name="export-slice" shared="allow" doc="Slices the positions along each axis, and keeps the entries at those."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.Slice(s, starts: [count], ends, given?, steps?))</match>
    <emit>
      axes = [axis(a, rank(s)) for a in value(given)] if present(given) else range(count);
      sizes = [part(Shape(s), a, a + 1) for a in range(rank(s))];
      taken = [Slice(upto(sizes[axes[k]]), part(cast(starts, i64), k, k + 1), part(cast(ends, i64), k, k + 1), [0],
                     part(cast(steps, i64), k, k + 1) if present(steps) else _) for k in range(count)];
      old = [part(sparse.Indices(s), a, a + 1) for a in range(rank(s))];
      at = Concat([Gather(new_places(sizes[a], taken[index(axes, a)]), old[a]) if a in axes else old[a]
                   for a in range(rank(s))]..., axis=0);
      new = Concat([length(taken[index(axes, a)]) if a in axes else sizes[a] for a in range(rank(s))]..., axis=0);
      chosen(at, sparse.Values(s), GreaterOrEqual(ReduceMin(at, [0], keepdims=0), 0), new)[i]
    </emit>
  </rule>
  <rule name="export-concat" shared="allow" doc="Each input's entries, moved along the axis."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(y = sparse.Concat(xs..., axis=a))</match>
    <emit>
      others = kept(y, [axis(a, rank(y))]);
      steps = Concat([Unsqueeze(Shape(x) * (1 - others), [0]) for x in xs]..., axis=0);
      offsets = CumSum(steps, 0, exclusive=1);
      [Concat([sparse.Indices(xs[k]) + column(Gather(offsets, k)) for k in range(len(xs))]..., axis=1),
       Concat([sparse.Values(x) for x in xs]..., axis=0),
       Shape(xs[0]) * others + ReduceSum(steps, [0], keepdims=0)][i]
    </emit>
  </rule>
  <rule name="export-gather" shared="allow" doc="A copy of each entry for each index that names its place."
        for="read, i in (sparse.Indices, 0), (sparse.Values, 1), (Shape, 2)">
    <match>read(sparse.Gather(s, indices, axis=given))</match>
    <emit>
      a = axis(given, rank(s));
      n = part(Shape(s), a, a + 1);
      asked = Reshape(cast(indices, i64), [-1]);
      pairs = joined(Where(Less(asked, 0), asked + n, asked), Gather(sparse.Indices(s), a), n);
      old = Gather(sparse.Indices(s), pairs[1], axis=1);
      new = [coordinates(pairs[0], Shape(indices), rank(indices))] if rank(indices) > 0 else [];
      [Concat(part(old, 0, a), new..., part(old, a + 1, rank(s)), axis=0),
       Gather(sparse.Values(s), pairs[1]),
       Concat(part(Shape(s), 0, a), Shape(indices), part(Shape(s), a + 1, rank(s)), axis=0)][i]
    </emit>
  </rule>
</rules>
