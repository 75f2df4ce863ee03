<?xml version="1.0" encoding="UTF-8"?>
<!-- Message passing over a list of edges, Scatter(Gather(x, from) * weights, to), is a product with
     a sparse matrix, and then needs no value of the size edges x features. The first rules bring
     what exporters write into one form: Gather and ScatterND of whole rows. -->
<rules phase="sparsify">
  <function name="is_column(c, x)">
    rank(c) == rank(x) and rank(c) > 1 and all([n == 1 for n in shape(c)[1:]])
  </function>
  <!-- `v`, a vector that broadcasts to the first axis of `edges`, at that length. -->
  <function name="per_edge(v, edges)">
    v if proved(shape(v)[0] == shape(edges)[0]) else Expand(v, Shape(edges, end=1))
  </function>

  <rule name="scatter-rows" shared="allow" doc="A scatter whose index is the same along each row moves rows.">
    <match>ScatterElements(base, Expand(to, sizes), messages, axis=a, reduction=how)</match>
    <where>how in ["add", "max", "min"] and is_column(to, base) and axis(a, rank(base)) == 0</where>
    <where>shape(messages)[1:] == shape(base)[1:]</where>
    <emit>ScatterND(base, Unsqueeze(as_type(per_edge(as_vector(to), messages), i64), [1]), messages, reduction=how)</emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; sizes = [4, 2]; messages: [4, 2]; a = 0; how = "add"</example>
  </rule>

  <rule name="gather-rows" shared="allow" doc="So does such a gather.">
    <match>GatherElements(x, index = Expand(from, sizes), axis=a)</match>
    <where>is_column(from, x) and axis(a, rank(x)) == 0 and shape(index) == [shape(from)[0], shape(x)[1:]...]</where>
    <emit>Gather(x, as_vector(from))</emit>
    <example>x: [3, 2]; from = [[2], [0], [2], [-1]]; sizes = [4, 2]; a = 0</example>
  </rule>

  <rule name="gather-by-one-index" doc="GatherND with one index for each row is Gather.">
    <match>GatherND(x, from: [lead..., 1])</match>
    <emit>Gather(x, Squeeze(from, [-1]))</emit>
    <example>x: [3, 2]; from = [[2], [0], [2], [-1]]</example>
  </rule>

  <!-- The matrix with an entry for each edge. `n` is the axis of the nodes. -->
  <function name="adjacency(weights, base, to, x, from, n, duplicates)">
    rows = as_vector(to);
    sparse.FromCoo(weights, [shape(base)[n], shape(x)[n]], rows, per_edge(from, rows), format="csr", wrap=1,
                   duplicates=duplicates)
  </function>
  <function name="as_rows(x)">x if rank(x) == 2 else Flatten(x, axis=1)</function>
  <function name="shaped_like(y, x)">with_sizes(y, shape(x))</function>
  <function name="aggregate(weights, base, to, x, from)">
    base + shaped_like(as_type(sparse.MatMul(adjacency(weights, base, to, x, from, 0, "add"), as_rows(x)), dtype(x)), base)
  </function>
  <function name="has_rows(x, a)">rank(x) > 1 and axis(a, rank(x)) == 0 and dtype(x) != bool</function>

  <rule name="sum-messages" shared="allow" doc="The sum of the neighbours' rows is a sparse product.">
    <match>ScatterND(base, to: [edges, 1], Gather(x: dense, from: [count], axis=a), reduction="add")</match>
    <where>has_rows(x, a)</where>
    <emit>aggregate(like(1, x), base, to, x, from)</emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; x: [4, 2]; from = [1, -1, 1, 0]; a = 0</example>
  </rule>

  <!-- Whether `w` has one number for each edge, or for all, of messages like `x`. -->
  <function name="weighs_edges(w, x)">proved(size(w) == 1) and rank(x) >= rank(w) or is_column(w, x)</function>
  <function name="edge_weights(w, to)">as_scalar(w) if proved(size(w) == 1) else per_edge(as_vector(w), to)</function>

  <rule name="sum-weighted-messages" assume="finite" shared="allow" doc="The edges' weights are its entries.">
    <match>ScatterND(base, to: [edges, 1], Gather(x: dense, from: [count], axis=a) * w, reduction="add")</match>
    <where>has_rows(x, a) and weighs_edges(w, x)</where>
    <emit>aggregate(edge_weights(w, to), base, to, x, from)</emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; x: [4, 2]; from = [1, -1, 1, 0]; a = 0; w: [4, 1]</example>
  </rule>

  <!-- Row `node * heads + head`. An index that is out of range stays so, and cannot overflow. -->
  <function name="head_rows(nodes, count, heads)">
    last = Squeeze([count]);
    Reshape(Unsqueeze(Clip(as_type(nodes, i64), -1 - last, last), [1]) * Squeeze([heads]) + Range(0, Squeeze([heads]), 1), [-1])
  </function>

  <rule name="sum-attended-messages" assume="finite" shared="allow"
        doc="With a weight for each edge and head, each head of each node is a row of its own.">
    <match>
      ScatterND(base: [n, heads, width], to: [edges, 1],
                Gather(x: dense[m, heads, width], from: [count], axis=a) * w: [weighted, heads, 1], reduction="add")
    </match>
    <where>has_rows(x, a)</where>
    <emit>
      rows = as_vector(to);
      s = sparse.FromCoo(Reshape(w if proved(weighted == edges) else Expand(w, [edges, 1, 1]), [-1]),
                         [n * heads, m * heads], head_rows(rows, n, heads), head_rows(per_edge(from, rows), m, heads),
                         format="csr", wrap=1);
      base + shaped_like(as_type(sparse.MatMul(s, Flatten(x, axis=2)), dtype(x)), base)
    </emit>
    <example>base: [3, 2, 3]; to = [[2], [0], [2], [-1]]; x: [4, 2, 3]; from = [1, -1, 1, 0]; a = 0; w: [4, 2, 1]</example>
  </rule>

  <rule name="merge-edge-weights" assume="finite" for="f in Mul, Div"
        doc="Two weights for each edge are one.">
    <match>ScatterND(base, to: [edges, 1], f((rows = Gather(x, from: [count], axis=a)) * v, w), reduction="add")</match>
    <where>is_float(x) and has_rows(x, a) and is_flat(v, 1) and is_flat(w, 1) and not is_flat(x, 1)</where>
    <emit>ScatterND(base, to, rows * f(v, w), reduction="add")</emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; x: [4, 2]; from = [1, -1, 1, 0]; a = 0; v: [4, 1]; w: [4, 1]</example>
  </rule>

  <rule name="invert-edge-weights" assume="finite" doc="A divisor for each edge is a weight too.">
    <match>ScatterND(base, to: [edges, 1], (rows = Gather(x, from: [count], axis=a)) / w, reduction="add")</match>
    <where>dtype(x) in [f32, f64] and has_rows(x, a) and weighs_edges(w, x)</where>
    <emit>ScatterND(base, to, rows * Reciprocal(w), reduction="add")</emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; x: [4, 2]; from = [1, -1, 1, 0]; a = 0; w: [4, 1]</example>
  </rule>

  <rule name="project-nodes" for='how in "add", "max", "min"'
        doc="A linear layer on each message is computed once for each node.">
    <match>ScatterND(base, to: [edges, 1], MatMul(Gather(x: [m, k], from: [count], axis=a), w: [k, n]), reduction=how)</match>
    <where>has_rows(x, a)</where>
    <emit>ScatterND(base, to, Gather(MatMul(x, w), from), reduction=how)</emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; x: [4, 3]; from = [1, -1, 1, 0]; a = 0; w: [3, 2]</example>
  </rule>

  <rule name="sum-batched-messages" shared="allow" doc="One graph serves a batch of node features.">
    <match>
      ScatterElements(base: [batch, n, width], Expand(to: [1, edges, 1], sizes),
                      Gather(x: dense[batch, m, width], from: [edges], axis=a), axis=b, reduction="add")
    </match>
    <where>is_float(x) and not is_float(to) and axis(a, 3) == 1 and axis(b, 3) == 1</where>
    <emit>base + sparse.MatMul(adjacency(like(1, x), base, to, x, from, 1, "add"), x)</emit>
    <example>base: [2, 3, 2]; to = [[[2], [0], [2]]]; sizes = [2, 3, 2]; x: [2, 4, 2]; from = [1, -1, 1]; a = 1; b = -2</example>
  </rule>

  <rule name="sum-batched-weighted-messages" assume="finite" shared="allow" doc="The same with weights.">
    <match>
      ScatterElements(base: [batch, n, width], Expand(to: [1, edges, 1], sizes),
                      Gather(x: dense[batch, m, width], from: [edges], axis=a) * w: [lead..., edges, 1], axis=b,
                      reduction="add")
    </match>
    <where>is_float(x) and not is_float(to) and axis(a, 3) == 1 and axis(b, 3) == 1 and product(lead) == 1</where>
    <emit>base + sparse.MatMul(adjacency(as_vector(w), base, to, x, from, 1, "add"), x)</emit>
    <example>
      base: [2, 3, 2]; to = [[[2], [0], [2]]]; sizes = [2, 3, 2]; x: [2, 4, 2]; from = [1, -1, 1]; a = 1; b = -2; w: [3, 1]
    </example>
  </rule>

  <rule name="pool-messages" for='f, how in (Max, "max"), (Min, "min")' shared="allow"
        doc="The extreme of the neighbours' rows needs only the pattern of the edges.">
    <match>ScatterND(base, to: [edges, 1], Gather(x: dense, from: [count], axis=a), reduction=how)</match>
    <where>has_rows(x, a)</where>
    <emit>
      pattern = adjacency(const(1, bool), base, to, x, from, 0, "last");
      f(base, shaped_like(sparse.Pool(pattern, as_rows(x), op=how), base))
    </emit>
    <example>base: [3, 2]; to = [[2], [0], [2], [-1]]; x: [4, 2]; from = [1, -1, 1, 0]; a = 0</example>
  </rule>

  <!-- Exporters scatter one number first, to keep a row's old contents out of its maximum. -->
  <function name="pool_number(base, to, k, how)">
    rows = as_vector(to);
    reached = sparse.FromCoo(const(1, bool), [shape(base)[0], 1], rows, rows * 0, format="csr", wrap=1, duplicates="last");
    Reshape(sparse.Pool(reached, Reshape(k, [1, 1]), op=how), [shape(base)[0], [1 for n in shape(base)[1:]]...], allowzero=1)
  </function>

  <rule name="pool-number" for='f, how in (Max, "max"), (Min, "min")' shared="allow"
        doc="One number as every message needs no copy for each edge.">
    <match>ScatterND(base, to: [edges, 1], Expand(k, sizes), reduction=how)</match>
    <where>size(k) == 1 and has_rows(base, 0)</where>
    <emit>f(base, pool_number(base, to, k, how))</emit>
    <example>base: [4, 2]; to = [[2], [0], [2]]; k: [1]; sizes = [3, 2]</example>
  </rule>

  <rule name="pool-constant" for='f, how in (Max, "max"), (Min, "min")' shared="allow" doc="Nor does a constant.">
    <match>ScatterND(base, to: [edges, 1], ConstantOfShape(sizes, value=k?), reduction=how)</match>
    <where>has_rows(base, 0)</where>
    <emit>f(base, pool_number(base, to, default(k, like(0, base)), how))</emit>
    <example><![CDATA[
      graph(base: f32[4,2], to: i64[e,1]) {
        sizes = Concat(Shape(to, end=1), [2], axis=0)
        high = ScatterND(base, to, ConstantOfShape(sizes, value=f32[1]{0.5}), reduction="max")
        low = ScatterND(base, to, ConstantOfShape(sizes, value=f32[1]{0.5}), reduction="min")
        return high, low
      }
    ]]></example>
  </rule>

  <rule name="reduce-before-gather" for="f in ReduceMax, ReduceMin" shared="allow"
        doc="The extreme of all messages is that of their nodes' extremes.">
    <match>f(Gather(x: dense[m, width], from: [count], axis=a), keepdims=keep)</match>
    <where>has_rows(x, a) and width > 1</where>
    <emit>f(Gather(f(x, [1]), from), keepdims=keep)</emit>
    <example>x: [4, 2]; from = [1, -1, 1]; a = 0</example>
  </rule>

  <!-- What a sum of messages is added to is most often zeros. -->

  <rule name="add-to-zeros" shared="allow" doc="Adding zeros changes nothing.">
    <match>(zeros = ConstantOfShape(sizes, value=k?)) + x</match>
    <where>broadcasts_to(zeros, x) and (all(Equal(k, 0)) if present(k) else true)</where>
    <emit>x</emit>
    <example>graph(x: f32[n,2]) { y = Add(ConstantOfShape(Shape(x)), x); return y }</example>
  </rule>

  <rule name="add-to-expanded-zero" shared="allow" doc="The same for a zero that is broadcast.">
    <match>(zeros = Expand(k: scalar, sizes)) + x</match>
    <where>broadcasts_to(zeros, x) and all(Equal(k, 0))</where>
    <emit>x</emit>
    <example>graph(x: f32[n,2]) { y = Add(Expand(0.0, Shape(x)), x); return y }</example>
  </rule>

  <rule name="add-to-constant-zeros" doc="The same for a constant.">
    <match>zeros: const + (y = sparse.MatMul(s, x))</match>
    <where>broadcasts_to(zeros, y) and density(zeros) == 0</where>
    <emit>y</emit>
    <example>graph(s: csr&lt;f32>[2,3], x: f32[3,1]) { y = Add(f32[2,1]{0, 0}, sparse.MatMul(s, x)); return y }</example>
  </rule>
</rules>
