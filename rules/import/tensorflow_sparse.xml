<?xml version="1.0" encoding="UTF-8"?>
<!-- tf.sparse and the segment reductions. TensorFlow has a sparse tensor as three values: indices
     [entries, rank] in any order, values and shape. An index out of range is an error. -->
<rules phase="import">
  <function name="column(indices, a)">Gather(indices, a, axis=1)</function>
  <function name="sparse_rank(indices, sizes)">size(sizes) if known(size(sizes)) else shape(indices)[1]</function>
  <function name="from_parts(indices, values, sizes, kind, repeats)">
    sparse.FromCoo(values, as_list(sizes), [column(indices, a) for a in range(sparse_rank(indices, sizes))]..., format=kind,
                   duplicates=repeats)
  </function>
  <function name="as_coo(indices, values, sizes)">from_parts(indices, values, sizes, "coo", "add")</function>
  <function name="indices_of(s)">Transpose(sparse.Indices(s), perm=[1, 0])</function>
  <function name="with_fill(s, k)">sparse.WithValues(s, sparse.Values(s), fill=k)</function>
  <function name="true_places(mask)">Gather(NonZero(mask), 0)</function>

  <rule name="tf-sparse-dense-matmul" doc="op(A) op(B). The adjoint of A is its entries with row and column exchanged.">
    <match>tf.SparseTensorDenseMatMul(indices, values, sizes, b, adjoint_a=ta?, adjoint_b=tb?)</match>
    <emit>
      order = [1, 0] if is_set(ta) else [0, 1];
      a = sparse.FromCoo(values, Gather(as_list(sizes), order), [column(indices, i) for i in order]..., format="csr");
      as_type(sparse.MatMul(a, swapped_if(b, tb)), dtype(b))
    </emit>
  </rule>
  <rule name="tf-sparse-to-dense" doc="The default value is the fill. Repeated indices are an error, or else the last one wins.">
    <match>tf.SparseToDense(given, sizes, values, absent, validate_indices=checks?)</match>
    <emit>
      indices = given if rank(given) == 2 else Reshape(given, [-1, 1]);
      s = from_parts(indices, values, sizes, "csr" if sparse_rank(indices, sizes) == 2 else "coo",
                     "error" if default(checks, 1) != 0 else "last");
      is_fill = is_const(absent) and (is_float(absent) or all(Equal(Cast(Cast(absent, to=f32), to=dtype(absent)), absent)));
      s if is_fill and all(Equal(absent, like(0, absent))) else with_fill(s, absent) if is_fill else
      ScatterND(Expand(absent, as_list(sizes)), indices_of(s), sparse.Values(s))
    </emit>
  </rule>

  <!-- Arithmetic -->

  <rule name="tf-sparse-add" doc="Sums of less than the threshold are dropped, so by default those that cancel stay.">
    <match>tf.SparseAdd(a_indices, a_values, sizes, b_indices, b_values, b_sizes, threshold)</match>
    <emit>
      s = as_coo(Concat(a_indices, b_indices, axis=0), Concat(a_values, b_values, axis=0), sizes);
      in_both = Greater(sparse.Values(as_coo(Concat(a_indices, b_indices, axis=0), const(1, i32), sizes)), 1);
      kept = _ if proved(all(Equal(threshold, 0))) else true_places(Not(And(in_both, Less(Abs(sparse.Values(s)), threshold))));
      Gather(indices_of(s), kept) if present(kept) else indices_of(s),
      Gather(sparse.Values(s), kept) if present(kept) else sparse.Values(s), sizes
    </emit>
  </rule>
  <rule name="tf-sparse-extremum" for="f, g in (tf.SparseSparseMaximum, Max), (tf.SparseSparseMinimum, Min)"
        doc="Wherever either has an entry.">
    <match>f(a_indices, a_values, a_sizes, b_indices, b_values, b_sizes)</match>
    <emit>
      b = as_coo(b_indices, b_values, b_sizes);
      both = sparse.Union(as_coo(a_indices, a_values, a_sizes), b);
      indices_of(both), g(sparse.Values(both), sparse.Sample(both, b))
    </emit>
  </rule>
  <rule name="tf-sparse-dense-add" doc="Adds the entries to a dense tensor.">
    <match>tf.SparseTensorDenseAdd(indices, values, sizes, x)</match>
    <emit>ScatterND(x, coordinates_in(indices, Shape(x)), values, reduction="add")</emit>
  </rule>
  <rule name="tf-sparse-dense-cwise" doc="Only at the entries, in their given order."
        for="f, g in (tf.SparseDenseCwiseMul, Mul), (tf.SparseDenseCwiseDiv, Div), (tf.SparseDenseCwiseAdd, Add)">
    <match>f(indices, values, sizes, x)</match>
    <emit>
      first = sparse_rank(indices, sizes) - rank(x);
      g(values, x if rank(x) == 0 else gather_nd(x, Slice(indices, [first], [highest(i64)], [1]) * Cast(Greater(Shape(x), 1), to=i64)))
    </emit>
  </rule>
  <rule name="tf-sparse-softmax" doc="Absent entries take no part.">
    <match>tf.SparseSoftmax(indices, values, sizes)</match>
    <emit>(p, rest) = sparse.Softmax(with_fill(as_coo(indices, values, sizes), -inf)); sparse.Values(p)</emit>
  </rule>

  <rule name="tf-sparse-reduce-sum" doc="The result is dense.">
    <match>tf.SparseReduceSum(indices, values, sizes, axes, keep_dims=keep?)</match>
    <where>size(axes) > 0</where>
    <emit>s = as_coo(indices, values, sizes); sparse.Reduce(s, op="sum", axes=value(as_list(axes)), keepdims=default(keep, 0))</emit>
  </rule>
  <rule name="tf-sparse-reduce-max" doc="Absent entries take no part, and a line without entries gives 0.">
    <match>tf.SparseReduceMax(indices, values, sizes, axes, keep_dims=keep?)</match>
    <where>size(axes) > 0</where>
    <emit>
      s = from_parts(indices, values, sizes, "coo", "error");
      count = sparse.Reduce(as_coo(indices, const(1, i64), sizes), op="sum", axes=value(as_list(axes)), keepdims=default(keep, 0));
      best = sparse.Reduce(with_fill(s, lowest(dtype(s))), op="max", axes=value(as_list(axes)), keepdims=default(keep, 0));
      Where(Equal(count, 0), like(0, best), best)
    </emit>
  </rule>
  <rule name="tf-sparse-reduce-sum-sparse" doc="The entries of a line share a place, where they add up.">
    <match>tf.SparseReduceSumSparse(indices, values, sizes, axes, keep_dims=keep?)</match>
    <where>is_set(keep) or sparse_rank(indices, sizes) > size(axes)</where>
    <emit>
      r = sparse_rank(indices, sizes);
      stays = [0 if a in axis(value(as_list(axes)), r) else 1 for a in range(r)];
      kept = range(r) if is_set(keep) else places_of([k == 1 for k in stays]);
      smaller = Gather((sizes - 1) * stays + 1, kept);
      s = as_coo(Gather(indices * stays, kept, axis=1), values, smaller);
      indices_of(s), sparse.Values(s), smaller
    </emit>
  </rule>

  <!-- Structure. These keep repeated indices apart, so they work on the three parts. -->

  <function name="row_major_order(indices)">
    (distinct, order) = Unique(Concat(indices, Unsqueeze(counting(extent(indices, 0)), [1]), axis=1), axis=0);
    order
  </function>
  <rule name="tf-sparse-reorder" doc="Sorts the entries.">
    <match>tf.SparseReorder(indices, values, sizes)</match>
    <emit>order = row_major_order(indices); Gather(indices, order), Gather(values, order)</emit>
  </rule>
  <function name="strides_of(sizes)">
    Concat([ReduceProd(Slice(sizes, [a + 1], [size(sizes)])) for a in range(size(sizes) - 1)]..., const([1], i64), axis=0)
  </function>
  <rule name="tf-sparse-reshape" doc="Each entry keeps its row-major offset. A size of -1 takes the rest.">
    <match>tf.SparseReshape(indices, sizes, wanted)</match>
    <emit>
      new = Where(Less(wanted, 0), ReduceProd(sizes) / Max(Abs(ReduceProd(wanted)), 1), wanted);
      places = ReduceSum(indices * strides_of(sizes), [1]) / Max(strides_of(new), 1);
      Mod(places, Concat(const([highest(i64)], i64), Max(Slice(new, [1], [size(new)]), 1), axis=0)), new
    </emit>
  </rule>
  <function name="sliced_entries(indices, start, sizes)">
    true_places(Equal(ReduceSum(Cast(Or(Less(indices, start), GreaterOrEqual(indices - start, sizes)), to=i64), [1], keepdims=0), 0))
  </function>
  <rule name="tf-sparse-slice" doc="The entries in a box, which ends where the tensor does.">
    <match>tf.SparseSlice(indices, values, sizes, start, wanted)</match>
    <emit>
      kept = sliced_entries(indices, start, wanted);
      Gather(indices, kept) - start, Gather(values, kept), Max(Min(wanted, sizes - start), 0)
    </emit>
  </rule>
  <function name="unit(a, r)">const([1 if i == axis(a, r) else 0 for i in range(r)], i64)</function>
  <rule name="tf-sparse-concat" doc="Its inputs are all the indices, all the values and all the shapes.">
    <match>tf.SparseConcat(parts..., concat_dim=a)</match>
    <emit>
      n = len(parts) // 3;
      along = unit(a, sparse_rank(parts[0], parts[2 * n]));
      lengths = Concat([Unsqueeze(sizes * along, [0]) for sizes in parts[2 * n:]]..., axis=0);
      starts = CumSum(lengths, 0, exclusive=1);
      indices = Concat([parts[i] + Gather(starts, i) for i in range(n)]..., axis=0);
      order = row_major_order(indices);
      Gather(indices, order), Gather(Concat(parts[n:2 * n]..., axis=0), order), parts[-1] + Gather(starts, n - 1)
    </emit>
  </rule>

  <function name="counts_of(ids, n)">
    at = as_list(ids); ScatterElements(zeros_of([n], at), unwrapped(at, n), Expand(const(1, i64), Shape(at)), reduction="add")
  </function>
  <rule name="tf-sparse-fill-empty-rows" doc="An empty row gets an entry in its first column, and the entries are sorted by row.">
    <match>tf.SparseFillEmptyRows(indices, values, sizes, filler)</match>
    <emit>
      empty = Equal(counts_of(column(indices, 0), Gather(sizes, 0)), 0);
      rows = true_places(empty);
      more = Concat(indices, Unsqueeze(rows, [1]) * unit(0, sparse_rank(indices, sizes)), axis=0);
      order = stable_order(column(more, 0));
      Gather(more, order), Gather(Concat(values, Expand(filler, Shape(rows)), axis=0), order), empty,
      Slice(stable_order(order), [0], Shape(values))
    </emit>
  </rule>

  <!-- Segments. The sums are a product with a matrix that has an entry for each row that is added. -->

  <function name="segment_count(ids, n)">
    as_type(as_number(n), i64) if present(n) else ReduceMax(Pad(as_list(ids) + 1, [0, 1]), keepdims=0)
  </function>
  <function name="as_rows(x)">x if rank(x) == 2 else Flatten(x, axis=1)</function>
  <function name="rows_like(y, x, n)">y if rank(x) == 2 else reshaped(y, [n, Shape(x, start=1)])</function>
  <function name="per_row(v, x)">as_type(Unsqueeze(v, range(1, rank(x))) if rank(x) > 1 else v, dtype(x))</function>
  <function name="combined(x, from, weights, to, n)">
    s = sparse.FromCoo(weights, [n, shape(x)[0]], to, from, format="csr");
    rows_like(as_type(sparse.MatMul(s, as_rows(x)), dtype(x)), x, n)
  </function>
  <function name="averaged(sums, how, to, n)">
    count = per_row(Max(counts_of(to, n), 1), sums);
    sums if how == "sum" else sums / (count if how == "mean" else Sqrt(count))
  </function>

  <rule name="tf-sparse-segments-of-distinct" priority="1" shared="allow" doc="The rows are read from the table itself."
        for='f, how in (tf.SparseSegmentSum, "sum"), (tf.SparseSegmentMean, "mean"), (tf.SparseSegmentSqrtN, "sqrtn")'>
    <match>f(tf.gather.Rows(x, tf.unique.Values(from)), tf.unique.Places(from, **_), to)</match>
    <emit>n = segment_count(to, _); averaged(combined(x, from, like(1, x), to, n), how, to, n)</emit>
  </rule>
  <rule name="tf-sparse-segments" doc="An embedding bag. A segment without rows gives 0."
        for='f, how in (tf.SparseSegmentSum, "sum"), (tf.SparseSegmentMean, "mean"), (tf.SparseSegmentSqrtN, "sqrtn"),
             (tf.SparseSegmentSumWithNumSegments, "sum"), (tf.SparseSegmentMeanWithNumSegments, "mean"),
             (tf.SparseSegmentSqrtNWithNumSegments, "sqrtn")'>
    <match>f(x, from, to, count?)</match>
    <emit>n = segment_count(to, count); averaged(combined(x, from, like(1, x), to, n), how, to, n)</emit>
  </rule>

  <!-- The unsorted reductions, which are told the count, skip a row whose segment is negative. -->
  <function name="counted(v, to, count)">
    Gather(v, true_places(GreaterOrEqual(as_list(to), 0))) if present(count) and rank(v) > 0 else v
  </function>
  <function name="segment_sums(x, from, weights, to, count)">
    combined(x, counted(from, to, count), counted(weights, to, count), counted(as_list(to), to, count), segment_count(to, count))
  </function>
  <function name="one_row_each(x, to)">x if rank(to) == 1 else reshaped(x, [Size(to), Shape(x, start=rank(to))])</function>

  <rule name="tf-segment-sum-weighted" shared="allow" for="f in tf.SegmentSum, tf.UnsortedSegmentSum"
        doc="The weights of gathered rows are the entries.">
    <match>f(tf.gather.Rows(x: [_, _], from) * w: [_, 1], to: [_], count?)</match>
    <emit>segment_sums(x, from, Expand(flattened(w), Shape(from)), to, count)</emit>
  </rule>
  <rule name="tf-segment-sum-gathered" shared="allow" for="f in tf.SegmentSum, tf.UnsortedSegmentSum"
        doc="Gathered rows are read from their table.">
    <match>f(tf.gather.Rows(x, from), to: [_], count?)</match>
    <emit>segment_sums(x, from, like(1, x), to, count)</emit>
  </rule>
  <rule name="tf-segment-sum" for="f in tf.SegmentSum, tf.SegmentSumV2, tf.UnsortedSegmentSum" doc="Each row once.">
    <match>f(x, to, count?)</match>
    <emit>segment_sums(one_row_each(x, to), counting(Size(to)), like(1, x), to, count)</emit>
  </rule>
  <rule name="tf-segment-mean" doc="Their mean.">
    <match>tf.SegmentMean(x, to)</match>
    <emit>averaged(segment_sums(x, counting(Size(to)), like(1, x), to, _), "mean", to, segment_count(to, _))</emit>
  </rule>
  <rule name="tf-segment-extremum" doc="A segment without rows gives 0, or the farthest finite number if they are unsorted."
        for='f, how in (tf.SegmentMax, "max"), (tf.SegmentMin, "min"), (tf.UnsortedSegmentMax, "max"), (tf.UnsortedSegmentMin, "min")'>
    <match>f(given, to, count?)</match>
    <where>dtype(given) not in [f16, bf16]</where>
    <emit>
      x = one_row_each(given, to); n = segment_count(to, count);
      s = sparse.FromCoo(const(1, bool), [n, Size(to)], counted(as_list(to), to, count), counted(counting(Size(to)), to, count),
                         format="csr", duplicates="last");
      y = rows_like(sparse.Pool(s, as_rows(x), op=how), x, n);
      far = 3.4028234663852886e38 if dtype(x) == f32 else 1.7976931348623157e308;
      Where(Unsqueeze(Equal(counts_of(to, n), 0), range(1, rank(x))) if rank(x) > 1 else Equal(counts_of(to, n), 0), like(0, y), y)
      if not present(count) else y if not is_float(x) else Max(y, 0 - far) if how == "max" else Min(y, far)
    </emit>
  </rule>
  <rule name="tf-segment-product" for="f in tf.SegmentProd, tf.UnsortedSegmentProd" doc="A segment without rows gives 1.">
    <match>f(given, to, count?)</match>
    <emit>
      x = one_row_each(given, to); n = segment_count(to, count);
      ScatterND(Expand(like(1, x), [n, Shape(x, start=1)]), Unsqueeze(unwrapped(counted(as_list(to), to, count), n), [1]),
                counted(x, to, count), reduction="mul")
    </emit>
  </rule>
</rules>
