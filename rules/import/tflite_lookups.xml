<?xml version="1.0" encoding="UTF-8"?>
<!-- TFLite's operators that take indices: lookups, bags, segments and sparse tensors. -->
<rules phase="import">
  <rule name="tflite-embedding-lookup" doc="Picks rows.">
    <match>tflite.EMBEDDING_LOOKUP(ids, table)</match>
    <emit>gather(table, ids, 0, 0)</emit>
  </rule>
  <rule name="tflite-gather" doc="Picks along an axis.">
    <match>tflite.GATHER(x, ids, axis=a, batch_dims=b)</match>
    <emit>gather(x, ids, a, b)</emit>
  </rule>

  <function name="dequantized_rows(table, scale, zero, ids)">
    codes = gather(table, ids, 0, 0);
    column = [-1, [1 for i in range(rank(table) - 1)]...];
    DequantizeLinear(codes, scale, zero) if rank(scale) == 0 else
    (Cast(codes, to=f32) - Gather(Reshape(Cast(zero, to=f32), column), ids)) * Gather(Reshape(scale, column), ids)
  </function>

  <rule name="tflite-lookup-codes" priority="1" shared="allow" doc="A quantised table stays so: only the picked rows are converted.">
    <match>tflite.EMBEDDING_LOOKUP(ids, DequantizeLinear(table: const, scale, zero, axis=a))</match>
    <where>rank(scale) == 0 or a == 0</where>
    <emit>dequantized_rows(table, scale, zero, ids)</emit>
  </rule>
  <rule name="tflite-gather-codes" priority="1" shared="allow" doc="The same for GATHER.">
    <match>tflite.GATHER(DequantizeLinear(table: const, scale, zero, axis=a), ids, axis=0, batch_dims=0)</match>
    <where>rank(scale) == 0 or a == 0</where>
    <emit>dequantized_rows(table, scale, zero, ids)</emit>
  </rule>

  <rule name="tflite-gather-nd" doc="Picks by coordinates.">
    <match>tflite.GATHER_ND(x, ids)</match>
    <emit>gather_nd(x, ids)</emit>
  </rule>
  <rule name="tflite-scatter-nd" doc="Adds up updates by coordinates.">
    <match>tflite.SCATTER_ND(ids, updates, sizes)</match>
    <emit>scatter_nd(ids, updates, sizes)</emit>
  </rule>
  <rule name="tflite-one-hot" doc="An id that is out of range turns nothing on.">
    <match>tflite.ONE_HOT(ids, depth, on, off, axis=a)</match>
    <emit>one_hot(ids, depth, on, off, a)</emit>
  </rule>

  <!-- Bags -->

  <!-- Row i of the result sums the rows `columns` of `x`, times `weights`, for which `rows` is i. -->
  <function name="summed_rows(x, weights, count, rows, columns)">
    matrix = x if rank(x) == 2 else reshaped(x, [shape(x)[0], product(shape(x)[1:])]);
    sparse.MatMul(sparse.FromCoo(weights, [count, shape(x)[0]], rows, columns, format="csr"), matrix)
  </function>
  <function name="bag_totals(numbers, count, rows)">
    sparse.Reduce(sparse.FromCoo(numbers, [count, 1], rows, rows * 0, format="csr"), op="sum", axes=[1])
  </function>
  <function name="size_from(sizes, first)">ReduceProd(Slice(sizes, [first], [highest(i64)]))</function>

  <!-- The combiners are SUM, MEAN and SQRTN. A bag that is not empty is divided whatever its weights. -->
  <rule name="tflite-embedding-lookup-sparse" doc="One sparse product, with a row for each bag.">
    <match>tflite.EMBEDDING_LOOKUP_SPARSE(ids, indices: [_, columns], dense_shape: [length], weights, table, combiner=how)</match>
    <where>how in [0, 1, 2] and rank(table) > 1</where>
    <emit>
      k = length if known(length) else columns;
      lead = Slice(as_list(dense_shape), [0], [k - 1]); count = size_from(lead, 0);
      strides = [[size_from(lead, a + 1) for a in range(k - 1)]..., 0];
      rows = as_type(Gather(indices, 0, axis=1), i64) if k == 2 else MatMul(as_type(indices, i64), Concat(strides, axis=0));
      sums = summed_rows(table, weights, count, rows, ids);
      d = 1 if how == 0 else bag_totals(weights, count, rows) if how == 1 else Sqrt(bag_totals(weights * weights, count, rows));
      bags = sums if how == 0 else sums / Where(Equal(bag_totals(like(1, weights), count, rows), 0), 1, d);
      bags if k == 2 and rank(table) == 2 else reshaped(bags, [lead, shape(table)[1:]...])
    </emit>
  </rule>

  <!-- Segments -->

  <function name="segment_sums(x, count, rows, columns)">
    reshaped(as_type(summed_rows(x, like(1, x), count, rows, columns), dtype(x)), [count, shape(x)[1:]...])
  </function>
  <function name="as_rows(x, ids)">x if rank(ids) == 1 else reshaped(x, [size(ids), shape(x)[rank(ids):]...])</function>

  <rule name="tflite-segment-sum" doc="A sparse product, with rows up to the last segment.">
    <match>tflite.SEGMENT_SUM(x, ids)</match>
    <emit>segment_sums(x, Max(ReduceMax(as_list(ids)), -1) + 1, ids, counting(extent(x, 0)))</emit>
  </rule>
  <rule name="tflite-unsorted-segment-sum" doc="A sparse product. Rows with a negative id are left out.">
    <match>tflite.UNSORTED_SEGMENT_SUM(x, ids, count)</match>
    <emit>
      flat = as_list(ids); kept = GreaterOrEqual(flat, 0);
      segment_sums(as_rows(x, ids), as_list(count), Compress(flat, kept), Compress(counting(Size(flat)), kept))
    </emit>
  </rule>
  <rule name="tflite-unsorted-segments" doc="An empty segment holds the finite number that changes nothing."
        for='op, how in (tflite.UNSORTED_SEGMENT_MAX, "max"), (tflite.UNSORTED_SEGMENT_MIN, "min"), (tflite.UNSORTED_SEGMENT_PROD, "mul")'>
    <match>op(x: &lt;t>, ids, count)</match>
    <where>t in [f32, i32]</where>
    <emit>
      most = 3.4028234663852886e38 if t == f32 else highest(t); least = 0 - most if t == f32 else lowest(t);
      rows = as_rows(x, ids); flat = as_list(ids); kept = GreaterOrEqual(flat, 0);
      start = Expand(const(1 if how == "mul" else least if how == "max" else most, t), [as_list(count), shape(rows)[1:]...]);
      ScatterND(start, Unsqueeze(Compress(flat, kept), [1]), Compress(rows, kept, axis=0), reduction=how)
    </emit>
  </rule>

  <!-- Sparse tensors. Of entries at one place, the last stays. -->

  <function name="as_coordinates(indices)">indices if rank(indices) == 2 else Reshape(indices, [-1, 1])</function>
  <function name="rank_given(sizes, indices)">size(sizes) if known(size(sizes)) else shape(as_coordinates(indices))[1]</function>

  <rule name="tflite-sparse-to-dense" priority="1" doc="A sparse tensor whose fill is the default.">
    <match>tflite.SPARSE_TO_DENSE(indices, sizes, values, other: scalar)</match>
    <where>dtype(other) != i64 or all(Equal(Cast(Cast(other, to=f64), to=i64), other))</where>
    <emit>
      r = rank_given(sizes, indices);
      s = sparse.FromCoo(values, as_list(sizes), [Gather(as_coordinates(indices), a, axis=1) for a in range(r)]...,
                         format="csr" if r == 2 else "coo", duplicates="last");
      s if all(Equal(other, 0)) else sparse.WithValues(s, sparse.Values(s), fill=as_number(other))
    </emit>
  </rule>
  <rule name="tflite-sparse-to-dense-late" doc="A default that is known only at run time cannot be a fill.">
    <match>tflite.SPARSE_TO_DENSE(indices, sizes, values, other)</match>
    <emit>
      places = coordinates_in(as_coordinates(indices), sizes);
      ScatterND(Expand(as_number(other), as_list(sizes)), places, Expand(values, shape(places)[:1]))
    </emit>
  </rule>
</rules>
