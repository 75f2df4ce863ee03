<?xml version="1.0" encoding="UTF-8"?>
<!-- Operators that move elements without computing, and matrices that are sparse by construction. -->
<rules phase="sparsify">
  <rule name="transpose" doc="Transposing moves the entries; through COO if it mixes batch and matrix axes.">
    <match>Transpose(s: sparse fill c, perm=p?)</match>
    <emit>
      order = default(p, reverse(range(rank(s))));
      sparse.Transpose(s if 2 > rank(s) or min(order[-2:]) == rank(s) - 2 else as_coo(s), perm=order)
    </emit>
  </rule>

  <rule name="transpose-back" doc="Two transpositions that undo each other do nothing.">
    <match>y = sparse.Transpose(sparse.Transpose(s, perm=p), perm=q)</match>
    <where>[p[a] for a in q] == range(rank(s)) and format(y) == format(s) and format(s) != "bsr"</where>
    <emit>s</emit>
    <example>s: [3, 4]; p = [1, 0]; q = [1, 0]</example>
  </rule>

  <rule name="reshape" doc="Reshaping renumbers the entries.">
    <match>y = Reshape(s: sparse fill c, sizes, allowzero=zero)</match>
    <where>rank(y) > 0</where>
    <emit>sparse.Reshape(s if keeps_lines(s, shape(y)) else as_coo(s), sizes, allowzero=zero)</emit>
    <example>s: [3, 4]; sizes = [2, -1]</example>
    <example>s: [2, 3, 4]; sizes = [-1, 4]</example>
  </rule>

  <rule name="regroup-axes" for="f in Flatten, Squeeze, Unsqueeze" doc="These are reshapes too.">
    <match>y = f(s: sparse fill c, others..., **_)</match>
    <where>rank(y) > 0</where>
    <emit>reshape_sparse(s, shape(y))</emit>
  </rule>

  <rule name="expand" doc="Broadcasting repeats the entries.">
    <match>y = Expand(s: sparse fill c, sizes)</match>
    <where>rank(y) > 0</where>
    <emit>sparse.Expand(s, sizes)</emit>
    <example>s: [3, 1]; sizes = [2, 1, 4]</example>
  </rule>

  <rule name="keep-shape" for="f in sparse.Expand, sparse.Reshape" doc="Giving a value the shape that it has does nothing.">
    <match>y = f(s, sizes, **_)</match>
    <where>shape(y) == shape(s) and format(s) != "bsr"</where>
    <emit>s</emit>
    <example>s: [3, 4]; sizes = [3, 4]</example>
  </rule>

  <rule name="tile" doc="Tiling is broadcasting along new axes between the old ones.">
    <match>y = Tile(s: sparse fill c, repeats: const)</match>
    <emit>
      pairs = range(2 * rank(s));
      apart = sparse.Reshape(as_coo(s), [1 if i % 2 == 0 else shape(s)[i // 2] for i in pairs], allowzero=1);
      tiles = sparse.Expand(apart, [numbers(repeats)[i // 2] if i % 2 == 0 else 1 for i in pairs]);
      sparse.Reshape(tiles, [numbers(repeats)[a] * shape(s)[a] for a in range(rank(s))], allowzero=1)
    </emit>
    <example>s: [3, 4]; repeats = [2, 3]</example>
  </rule>

  <rule name="slice" doc="A slice keeps the entries that lie in it.">
    <match>Slice(s: sparse fill c, starts, ends, axes?, steps?)</match>
    <emit>sparse.Slice(s, starts, ends, axes, steps)</emit>
    <example>s: [5, 6]; starts = [1, -1]; ends = [4, 0]; axes = [0, 1]; steps = [2, -2]</example>
  </rule>

  <!-- Without sizes, the parts are equal but for the last, whose end Slice clamps. -->
  <rule name="split" doc="The parts of a sparse value are slices of it.">
    <match>Split(s: sparse fill c, given?, axis=along, **_)</match>
    <emit>
      (a, parts) = [axis(along, rank(s)), results()];
      sizes = as_type(as_vector(given), i64) if present(given)
              else Expand((Shape(s, start=a, end=a + 1) + (parts - 1)) / parts, [parts]);
      ends = CumSum(sizes, 0);
      [sparse.Slice(s, Gather(ends - sizes, [i]), Gather(ends, [i]), [a]) for i in range(parts)]...
    </emit>
    <example>graph(a: csr&lt;f32>[3,5]) { (x, y) = Split(sparse.ToDense(a), [2, 3], axis=1); return x, y }</example>
    <example>graph(a: csr&lt;f32>[n,5]) { (x, y) = Split(sparse.ToDense(a), num_outputs=2); return x, y }</example>
  </rule>

  <rule name="concat" doc="Sparse values with one fill are joined as such.">
    <match>Concat(s: sparse fill c, others...: sparse fill c, axis=a)</match>
    <emit>sparse.Concat(s, others..., axis=a)</emit>
  </rule>

  <rule name="gather" doc="Gathering picks rows or columns of entries.">
    <match>y = Gather(s: sparse fill c, indices, axis=a)</match>
    <where>rank(y) > 0</where>
    <emit>sparse.Gather(s if rank(indices) == 1 else as_coo(s), indices, axis=a)</emit>
    <example>s: [3, 4]; indices = [2, -1, 2, 0]</example>
  </rule>

  <rule name="gather-element" doc="One element of a sparse vector is the largest of a slice that holds only it.">
    <match>Gather(s: sparse[n] fill c, i: [], axis=a)</match>
    <emit>sparse.Reduce(sparse.Gather(s, Unsqueeze(i, [0])), op="max", axes=[0], keepdims=0)</emit>
    <example>s: [4]; i = 2</example>
  </rule>

  <!-- The coordinates in `s` of each element that ScatterND or GatherND reaches through `indices`. -->
  <function name="reached(s, indices, depth)">
    slice = Squeeze([product(shape(s)[depth:])]);
    tuples = Reshape(as_type(indices, i64), [product(shape(indices)[:-1]), depth], allowzero=1);
    element = Range(0, Squeeze([shape(tuples)[0]]) * slice, 1);
    [Gather(Gather(tuples, a, axis=1), element / slice) if depth > a else
     Mod(element / Squeeze([product(shape(s)[a + 1:])]), Squeeze([shape(s)[a]])) for a in range(rank(s))]
  </function>
  <function name="scattered(s, indices, updates, duplicates)">
    sparse.FromCoo(as_vector(updates), Shape(s), reached(s, indices, shape(indices)[-1])...,
                   format=format_like(s, shape(s)), duplicates=duplicates, wrap=1)
  </function>

  <rule name="set-entries" doc="What is assigned to a sparse value, such as its diagonal, becomes entries.">
    <match>ScatterND(s: sparse fill c, indices, updates: dense)</match>
    <emit>
      t = scattered(s, indices, updates, "last");
      Where(sparse.WithValues(t, sparse.Sample(t, const(1, bool))), t, s)
    </emit>
    <example>s: [3, 4]; indices = [[0, 1], [-1, 3]]; updates: [2]</example>
    <example>s: [3, 2, 2]; indices = [[2], [0]]; updates: [2, 2, 2]</example>
  </rule>

  <rule name="add-entries" doc="So does what is added to it.">
    <match>ScatterND(s: sparse fill c, indices, updates: dense, reduction="add")</match>
    <where>dtype(s) != bool</where>
    <emit>s + scattered(s, indices, updates, "add")</emit>
    <example>s: [3, 4]; indices = [[0, 1], [-1, 3], [0, 1]]; updates: [3]</example>
  </rule>

  <!-- Gathering from the counting numbers wraps a negative index, and refuses one out of range. -->
  <rule name="read-elements" doc="Single elements are gathered from the flattened entries.">
    <match>GatherND(s: sparse[m, n] fill c, indices: [lead..., 2])</match>
    <where>len(lead) > 0</where>
    <emit>
      row = Gather(Range(0, Squeeze([m]), 1), Gather(indices, 0, axis=-1));
      column = Gather(Range(0, Squeeze([n]), 1), Gather(indices, 1, axis=-1));
      sparse.Gather(sparse.Reshape(s, [m * n], allowzero=1), row * Squeeze([n]) + column)
    </emit>
    <example>s: [3, 4]; indices = [[0, 1], [-1, 3], [0, 1]]</example>
  </rule>

  <rule name="pad" doc="Padding with the fill shifts the entries.">
    <match>y = Pad(s: sparse fill c, pads: const, with?: scalar, axes?: const)</match>
    <where>min([0, numbers(pads)...]) == 0 and (all(Equal(c, with)) if present(with) else fill(s) == 0)</where>
    <emit>
      padded = [axis(a, rank(s)) for a in numbers(axes)] if present(axes) else range(rank(s));
      at = [coordinates(s, a) + (numbers(pads)[index(padded, a)] if a in padded else 0) for a in range(rank(s))];
      t = sparse.FromCoo(sparse.Values(s), shape(y), at..., format=format_like(s, shape(y)));
      sparse.WithValues(t, sparse.Values(t), fill=c)
    </emit>
    <example>s: [3, 4]; pads = [1, 0, 2, 3]</example>
  </rule>

  <rule name="triangle" doc="Trilu clears the entries outside its triangle.">
    <match>Trilu(s: sparse, k?, upper=upper)</match>
    <emit>sparse.WithValues(s, Where(in_triangle(s, k, upper), sparse.Values(s), like(0, s)))</emit>
    <example>s: [3, 4]; k = -1</example>
  </rule>

  <rule name="non-zero" doc="The nonzeros of a sparse value are among its entries.">
    <match>NonZero(s: sparse)</match>
    <emit>
      t = s if format(s) == "csr" else as_coo(s);
      Compress(sparse.Indices(t), Cast(sparse.Values(t), to=bool), axis=1)
    </emit>
  </rule>

  <rule name="eye" shared="allow" doc="An identity matrix is sparse.">
    <match>y = EyeLike(x, dtype=t?, k=k)</match>
    <where>not is_output(y)</where>
    <emit>
      sizes = Shape(x);
      rows = Range(const(max(0, 0 - k), i64), Min(Gather(sizes, 0), Gather(sizes, 1) - k), 1);
      sparse.FromCoo(like(1, y), sizes, rows, rows + k, format="csr")
    </emit>
    <example>graph(x: f32[m,n]) { y = Add(EyeLike(x, k=1), EyeLike(x, k=-1)); return y }</example>
  </rule>

  <function name="equal_counts(down, across)">
    rows = Range(0, Min(as_scalar(down), as_scalar(across)), 1);
    sizes = Max(Concat(Reshape(down, [1]), Reshape(across, [1]), axis=0), 0);
    sparse.FromCoo(const(1, bool), sizes, rows, rows, format="csr")
  </function>

  <rule name="eye-of-ranges" for="f in Unsqueeze, Reshape" shared="allow"
        doc="So is one that is made by comparing a column of counting numbers with a row of them.">
    <match>Equal(column = f(Range(0, m: &lt;i64>, 1), how, **_), Range(0, n, 1))</match>
    <where>rank(column) == 2 and is_flat(column, 1)</where>
    <emit>equal_counts(m, n)</emit>
  </rule>

  <rule name="eye-of-column-and-row" for="f in Unsqueeze, Reshape" shared="allow"
        doc="The same, where the row has two axes as well.">
    <match>Equal(column = f(Range(0, m: &lt;i64>, 1), how, **_), row = f(Range(0, n, 1), way, **_))</match>
    <where>rank(column) == 2 and is_flat(column, 1) and rank(row) == 2 and is_flat(row, 2)</where>
    <emit>equal_counts(m, n)</emit>
  </rule>
</rules>
