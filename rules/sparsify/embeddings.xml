<?xml version="1.0" encoding="UTF-8"?>
<!-- Embedding bags and one-hot codes are sparse matrices, with a row for each bag. -->
<rules phase="sparsify">
  <!-- The bags of `ids` [bags..., length], with a weight for each id, or one for all. -->
  <function name="bags_of(ids, weights, words)">
    count = product(shape(ids)[:-1]);
    offsets = Range(0, Squeeze([count + 1]), 1) * Squeeze([shape(ids)[-1]]);
    sparse.FromCsr(weights if rank(weights) == 0 else as_vector(weights), [count, words], offsets, as_vector(ids), wrap=1)
  </function>
  <function name="move_last(x, a)">
    x if a == rank(x) - 1 else Transpose(x, perm=[range(a)..., [i + 1 for i in range(rank(x) - 1)[a:]]..., a])
  </function>
  <!-- The axis of `ids` that a reduction of the gathered rows removes, if it removes just that. -->
  <function name="bag_axis(ids, axes)">axis(value(axes)[0], rank(ids) + 1)</function>
  <function name="reduces_bags(table, a, ids, axes)">
    is_float(table) and axis(a, 2) == 0 and size(axes) == 1 and rank(ids) > bag_axis(ids, axes)
  </function>
  <function name="mean_of(sums, count)">sums / Cast(Max(count, 1), to=dtype(sums))</function>

  <rule name="sum-bags" doc="The sum of the gathered rows is a sparse product.">
    <match>y = ReduceSum(Gather(table: dense[words, width], ids, axis=a), axes: const[1], **_)</match>
    <where>reduces_bags(table, a, ids, axes)</where>
    <emit>with_sizes(sparse.MatMul(bags_of(move_last(ids, bag_axis(ids, axes)), like(1, table), words), table), shape(y))</emit>
    <example>table: [5, 3]; ids = [[1, 4, 1], [-1, 0, 2]]; a = 0; axes = [1]</example>
    <example>table: [5, 3]; ids = [[1, 4, 1], [-1, 0, 2]]; a = 0; axes = [0]</example>
  </rule>

  <rule name="average-bags" doc="So is their mean.">
    <match>y = ReduceMean(Gather(table: dense[words, width], ids, axis=a), axes: const[1], **_)</match>
    <where>reduces_bags(table, a, ids, axes) and dtype(table) in [f32, f64]</where>
    <emit>
      bags = move_last(ids, bag_axis(ids, axes));
      weight = mean_of(like(1, table), Squeeze([shape(bags)[-1]]));
      with_sizes(sparse.MatMul(bags_of(bags, weight, words), table), shape(y))
    </emit>
    <example>table: [5, 3]; ids = [[1, 4, 1], [-1, 0, 2]]; a = 0; axes = [1]</example>
  </rule>

  <rule name="sum-weighted-bags" assume="finite" doc="Weights, or a mask, are its entries.">
    <match>y = ReduceSum(Gather(table: dense[words, width], ids, axis=a) * w: [lead..., 1], axes: const[1], **_)</match>
    <where>reduces_bags(table, a, ids, axes) and rank(ids) >= len(lead)</where>
    <emit>
      given = Squeeze(w, [-1]);
      all_ids = ids if proved(broadcasts_to(given, ids)) else Expand(ids, Shape(given));
      weights = given if proved(shape(given) == shape(all_ids)) else Expand(given, Shape(all_ids));
      along = bag_axis(ids, axes);
      with_sizes(sparse.MatMul(bags_of(move_last(all_ids, along), move_last(weights, along), words), table), shape(y))
    </emit>
    <example>table: [5, 3]; ids = [[1, 4, 1], [-1, 0, 2]]; a = 0; axes = [1]; w: [2, 3, 1]</example>
  </rule>

  <rule name="pool-bags" for='f, how in (ReduceMax, "max"), (ReduceMin, "min")' doc="Their extreme needs only the pattern.">
    <match>y = f(Gather(table: dense[words, width], ids, axis=a), axes: const[1], **_)</match>
    <where>reduces_bags(table, a, ids, axes)</where>
    <emit>with_sizes(sparse.Pool(bags_of(move_last(ids, bag_axis(ids, axes)), const(1, bool), words), table, op=how), shape(y))</emit>
    <example>table: [5, 3]; ids = [[1, 4, 1], [-1, 0, 2]]; a = 0; axes = [1]</example>
  </rule>

  <!-- One-hot codes. -->

  <rule name="cast-one-hot" doc="A one-hot code is made in the type that it is cast to.">
    <match>Cast(OneHot(ids, depth, values: const, axis=a), to=t)</match>
    <emit>OneHot(ids, depth, Cast(values, to=t), axis=a)</emit>
    <example>ids = [1, 4, -1]; depth = 4; values = [0, 1]; a = -1</example>
  </rule>

  <function name="one_hot_by_equal(ids, depth, t)">
    flat = Squeeze(ids, [-1]);
    OneHot(Where(Less(flat, 0), Squeeze([depth]), flat), Squeeze([depth]), const([0, 1], t))
  </function>

  <rule name="one-hot-of-equal" doc="Comparing ids with all the counting numbers makes a one-hot code.">
    <match>Cast(Equal(ids: dense&lt;i64>[lead..., 1], counting: const[depth]), to=t)</match>
    <where>depth > 1 and not is_const(ids) and all(Equal(CumSum(counting * 0 + 1, 0, exclusive=1), counting))</where>
    <emit>one_hot_by_equal(ids, depth, t)</emit>
    <example>graph(ids: i64[n,1]) { y = Cast(Equal(ids, [0, 1, 2]), to=f32); return y }</example>
  </rule>

  <!-- An id that is out of range has no hot element. -->
  <function name="hot_bags(ids, values, words)">
    whole = as_type(ids, i64);
    valid = And(GreaterOrEqual(whole, Squeeze([0 - words])), Less(whole, Squeeze([words])));
    bags_of(Where(valid, whole, 0), Where(valid, Gather(values, 1), Gather(values, 0)), words)
  </function>
  <function name="is_plain_code(code, values, a)">
    axis(a, rank(code)) == rank(code) - 1 and all(Equal(Gather(values, 0), 0)) and shape(code)[-1] > 0
  </function>

  <rule name="one-hot-product" assume="finite" shared="allow" doc="A one-hot code times a matrix picks rows.">
    <match>y = MatMul(code = OneHot(ids, depth, values: const, axis=a), table: [words, width])</match>
    <where>is_plain_code(code, values, a)</where>
    <emit>with_sizes(MatMul(hot_bags(Unsqueeze(ids, [-1]), values, shape(code)[-1]), table), shape(y))</emit>
    <example>ids = [1, 4, -1, 1]; depth = 4; values = [0.0, 2.0]; a = -1; table: [4, 3]</example>
  </rule>

  <rule name="many-hot-product" assume="finite" shared="allow" doc="A sum of one-hot codes is a bag.">
    <match>y = MatMul(ReduceSum(code = OneHot(ids, depth, values: const, axis=a), axes: const[1], **_), table: [words, width])</match>
    <where>is_plain_code(code, values, a) and rank(ids) > bag_axis(ids, axes)</where>
    <emit>with_sizes(MatMul(hot_bags(move_last(ids, bag_axis(ids, axes)), values, shape(code)[-1]), table), shape(y))</emit>
    <example>ids = [[1, 4, 1], [-1, 0, 2]]; depth = 4; values = [0.0, 2.0]; a = -1; axes = [1]; table: [4, 3]</example>
  </rule>

  <!-- For the rule "loop-bags", which is in C: bag i holds Slice(ids, offsets[i], offsets[i + 1]). -->
  <function name="bag_ends(offsets, trips, ids, clamped)">
    used = as_type(Gather(offsets, Range(0, Max(as_scalar(trips), 0) + 1, 1)), i64);
    Clip(Where(Less(used, 0), used + Size(ids), used), 0, Size(ids)) if clamped != 0 else used
  </function>
  <function name="bag_sizes(ends)">Unsqueeze(Slice(ends, [1], [highest(i64)]) - Slice(ends, [0], [-1]), [1])</function>
  <function name="pool_bags(s, table, how, ends, zeroed)">
    y = sparse.Pool(s, table, op=how);
    Where(Equal(bag_sizes(ends), 0), like(0, y), y) if zeroed != 0 else y
  </function>
  <function name="reduce_bags(ends, ids, weights, table, how, zeroed)">
    values = as_vector(weights) if present(weights) else like(1, table);
    s = sparse.FromCsr(as_roomy(values) if how == "mean" else values, [Size(ends) - 1, Shape(table, end=1)], ends, ids,
                       wrap=1);
    sparse.MatMul(s, table) if how == "sum" else
    as_type(mean_of(sparse.MatMul(s, as_roomy(table)), bag_sizes(ends)), dtype(table)) if how == "mean" else
    pool_bags(s, table, how, ends, zeroed)
  </function>
</rules>
