<?xml version="1.0" encoding="UTF-8"?>
<!-- Reductions and Softmax, in which absent entries count as the fill. -->
<rules phase="sparsify">
  <function name="reduced_axes(s, axes, noop)">
    given = [axis(a, rank(s)) for a in numbers(axes)] if present(axes) else [];
    each_once = sorted([a if a in given else rank(s) for a in range(rank(s))])[:sum([1 if a in given else 0 for a in range(rank(s))])];
    each_once if len(given) > 0 or noop != 0 else range(rank(s))
  </function>

  <rule name="sum-batch" doc="The sum of a batch of sparse matrices is sparse.">
    <match>y = ReduceSum(s: sparse, axes: const, keepdims=keep, noop_with_empty_axes=noop)</match>
    <where>size(axes) > 0 and rank(s) - 2 > max(reduced_axes(s, axes, noop))</where>
    <emit>
      gone = reduced_axes(s, axes, noop);
      at = [coordinates(s, a) * 0 if a in gone else coordinates(s, a) for a in range(rank(s))];
      sizes = [1 if a in gone else shape(s)[a] for a in range(rank(s))];
      total = sparse.FromCoo(sparse.Values(s), sizes, at..., format=format_like(s, sizes));
      total if keep != 0 else Squeeze(total, gone)
    </emit>
    <example>s: [2, 3, 4]; axes = [0]</example>
  </rule>

  <rule name="mean-batch" doc="So is their mean.">
    <match>ReduceMean(s: sparse, axes: const, keepdims=keep, noop_with_empty_axes=noop)</match>
    <where>is_float(s) and size(axes) > 0 and rank(s) - 2 > max(reduced_axes(s, axes, noop))</where>
    <where>product([shape(s)[a] for a in reduced_axes(s, axes, noop)]) > 0</where>
    <emit>
      count = product([shape(s)[a] for a in reduced_axes(s, axes, noop)]);
      as_type(ReduceSum(as_roomy(s), axes, keepdims=keep) / count, dtype(s))
    </emit>
    <example>s: [2, 3, 4]; axes = [0]</example>
  </rule>

  <rule name="reduce"
        for='f, op in (ReduceSum, "sum"), (ReduceMean, "mean"), (ReduceProd, "prod"), (ReduceMax, "max"), (ReduceMin, "min"), (ReduceLogSumExp, "logsumexp")'
        doc="A reduction visits the entries, and counts the absent ones.">
    <match>f(s: sparse fill c, axes?: const, keepdims=keep, noop_with_empty_axes=noop)</match>
    <emit>
      gone = reduced_axes(s, axes, noop);
      s if len(gone) == 0 else sparse.Reduce(s, op=op, axes=gone, keepdims=keep)
    </emit>
  </rule>

  <rule name="reduce-l1" doc="A norm is a sum over a function of the entries.">
    <match>ReduceL1(s: sparse fill c, axes?: const, **attrs)</match>
    <emit>ReduceSum(Abs(s), axes, **attrs)</emit>
  </rule>

  <rule name="reduce-sum-square" doc="So is a sum of squares.">
    <match>ReduceSumSquare(s: sparse fill c, axes?: const, **attrs)</match>
    <emit>t = as_roomy(s) if is_float(s) else s; as_type(ReduceSum(t * t, axes, **attrs), dtype(s))</emit>
  </rule>

  <rule name="reduce-l2" doc="The Euclidean norm is the root of that.">
    <match>ReduceL2(s: sparse fill c, axes?: const, **attrs)</match>
    <emit>as_type(Sqrt(ReduceSumSquare(as_roomy(s), axes, **attrs)), dtype(s))</emit>
  </rule>

  <rule name="reduce-log-sum" doc="ReduceLogSum is the logarithm of a sum.">
    <match>ReduceLogSum(s: sparse fill c, axes?: const, **attrs)</match>
    <emit>as_type(Log(ReduceSum(as_roomy(s), axes, **attrs)), dtype(s))</emit>
  </rule>

  <rule name="find-extreme" for='f, op in (ArgMax, "argmax"), (ArgMin, "argmin")'
        doc="An absent entry may be the largest or the smallest.">
    <match>f(s: sparse fill c, axis=a, keepdims=keep, select_last_index=last)</match>
    <emit>sparse.Reduce(s, op=op, axes=[a], keepdims=keep, last=last)</emit>
  </rule>

  <rule name="softmax" doc="Softmax is a sparse value, plus what each line gives its absent entries.">
    <match>Softmax(s: sparse fill c, axis=a)</match>
    <emit>(p, rest) = sparse.Softmax(s, axis=a); p + rest</emit>
  </rule>

  <rule name="clear-empty-rows" shared="allow"
        doc="Attention turns the NaN of a row that is all masked into 0, which it can do to each part.">
    <match>Where(IsNaN(y), 0, y = (p = sparse.Softmax(s, axis=a)) + ((_, rest) = sparse.Softmax(s, axis=a)))</match>
    <emit>Where(IsNaN(p), 0, p) + Where(IsNaN(rest), 0, rest)</emit>
    <example><![CDATA[
      graph(s: csr<f32>[m,n] fill -inf) {
        (p, rest) = sparse.Softmax(s)
        y = Add(sparse.ToDense(p), rest)
        z = Where(IsNaN(y), 0.0, y)
        return z
      }
    ]]></example>
  </rule>

  <rule name="sum-offset" for="f in Add, Sub" assume="finite" shared="allow"
        doc="A sparse matrix plus a row or a column is summed part by part.">
    <match>ReduceSum(f(s: sparse, r), axes: const, keepdims=keep, noop_with_empty_axes=noop)</match>
    <where>is_float(s) and is_thin(r, s) and rank(r) == rank(s) and broadcasts_to(r, s)</where>
    <where>all([spans(r, s, rank(s) - a) for a in reduced_axes(s, axes, noop)]) and size(axes) > 0</where>
    <emit>
      copies = product([shape(s)[a] if is_flat(r, rank(s) - a) else 1 for a in reduced_axes(s, axes, noop)]);
      f(ReduceSum(s, axes, keepdims=keep), ReduceSum(r, axes, keepdims=keep) * Cast(Squeeze([copies]), to=dtype(s)))
    </emit>
    <example>s: [3, 4]; r: [3, 1]; axes = [1]</example>
    <example>s: [3, 4]; r: [3, 1]; axes = [0]</example>
  </rule>
</rules>
