<?xml version="1.0" encoding="UTF-8"?>
<!-- Products of row-major operands. The low priorities let the rules for panels choose first.
     `activation` is the number of an OwActivation. -->
<rules phase="target">
  <function name="swap_last_two(rank)">[range(rank - 2)..., rank - 1, rank - 2]</function>
  <function name="transposed(x)">Transpose(x, perm=swap_last_two(rank(x)))</function>
  <function name="swaps(x, perm)">
    rank(x) > 1 and default(perm, reverse(range(rank(x)))) == swap_last_two(rank(x))
  </function>

  <rule name="rows-matmul" priority="-10" doc="Makes room for what a dense product can absorb.">
    <match>MatMul(a: &lt;f32>, b)</match>
    <emit>cpu.MatMul(a, b, transA=0, transB=0, activation=0)</emit>
  </rule>

  <rule name="rows-matmul-transposed-left" priority="-10"
        doc="Reads a transposed left operand in place.">
    <match>cpu.MatMul(Transpose(a, perm=p?), b, bias?, transA=0, **rest)</match>
    <where>swaps(a, p)</where>
    <emit>cpu.MatMul(a, b, bias, transA=1, **rest)</emit>
  </rule>

  <rule name="rows-matmul-transposed-right" priority="-10"
        doc="Transposes a right operand while it is packed.">
    <match>cpu.MatMul(a, Transpose(b, perm=p?), bias?, transB=0, **rest)</match>
    <where>swaps(b, p)</where>
    <emit>cpu.MatMul(a, b, bias, transB=1, **rest)</emit>
  </rule>

  <function name="spmm(s, x)">
    cpu.SpMM(s if format(s) == "csr" else sparse.Convert(s, format="csr"), x, activation=0)
  </function>

  <rule name="rows-spmm" priority="-12" doc="Multiplies by a run-time sparse matrix, row by row.">
    <match>sparse.MatMul(s: sparse&lt;f32>, x: dense&lt;f32>)</match>
    <where>rank(s) > 1</where>
    <emit>spmm(s, x)</emit>
  </rule>

  <!-- `sparse` matches a ToDense too, so only the other operand tells which side is sparse. -->
  <rule name="rows-spmm-densified" priority="-12" doc="The same, if the dense side was sparse.">
    <match>sparse.MatMul(s: sparse&lt;f32>, x = sparse.ToDense(t))</match>
    <where>rank(s) > 1 and dtype(t) == f32</where>
    <emit>spmm(s, x)</emit>
  </rule>

  <rule name="rows-spmm-right" priority="-13"
        doc="Transposes a product whose run-time sparse matrix is on the right.">
    <match>sparse.MatMul(x: dense&lt;f32>, s: sparse&lt;f32>)</match>
    <where>rank(s) > 1 and (rank(x) > 1 or rank(s) == 2)</where>
    <emit>
      t = sparse.Transpose(s, perm=swap_last_two(rank(s)));
      sparse.MatMul(t, x) if rank(x) == 1 else transposed(sparse.MatMul(t, transposed(x)))
    </emit>
  </rule>

  <!-- Sorting a batch of bags takes longer than multiplying it. -->
  <rule name="rows-spmm-coo" priority="-11" shared="allow"
        doc="Multiplies by a list of entries without making it canonical.">
    <match>
      sparse.MatMul(sparse.FromCoo(v: &lt;f32>, shape, rows, columns, format=f, wrap=w), x: &lt;f32>)
    </match>
    <where>dtype(rows) in [i32, i64] and dtype(columns) in [i32, i64] and not is_sparse(x)</where>
    <emit>cpu.SpMM(cpu.EntriesFromCoo(v, shape, rows, columns, wrap=w), x, activation=0)</emit>
  </rule>

  <rule name="rows-spmm-csr" priority="-11" shared="allow"
        doc="Multiplies by bags of indices without making them canonical.">
    <match>sparse.MatMul(sparse.FromCsr(v: &lt;f32>, shape, offsets, ids, wrap=w), x: &lt;f32>)</match>
    <where>dtype(offsets) in [i32, i64] and dtype(ids) in [i32, i64] and not is_sparse(x)</where>
    <emit>cpu.SpMM(cpu.EntriesFromCsr(v, shape, offsets, ids, wrap=w), x, activation=0)</emit>
  </rule>

  <rule name="rows-bias" for="product in cpu.MatMul, cpu.SpMM" priority="-10"
        doc="Adds a bias as the product is stored.">
    <match>(p = product(a, b, activation=0, **rest)) + bias: [n]</match>
    <where>rank(b) > 1 and shape(p)[-1] == n</where>
    <emit>product(a, b, bias, activation=0, **rest)</emit>
  </rule>

  <rule name="rows-activation" priority="-10"
        for="product, f, code in (cpu.MatMul, Relu, 1), (cpu.MatMul, Gelu, 2),
             (cpu.MatMul, Sigmoid, 4), (cpu.MatMul, Tanh, 5), (cpu.SpMM, Relu, 1),
             (cpu.SpMM, Gelu, 2), (cpu.SpMM, Sigmoid, 4), (cpu.SpMM, Tanh, 5)"
        doc="Applies an activation while the product is in the cache.">
    <match>f(product(a, b, bias?, activation=0, **rest))</match>
    <emit>product(a, b, bias, activation=code, **rest)</emit>
  </rule>

  <rule name="rows-slices" priority="-14"
        doc="Stores a product in the slices that a sparse one reads from the cache.">
    <match>
      cpu.SpMM(s, cpu.MatMul(a, b, shift?, transA=i, transB=j, activation=0), bias?, **rest)
    </match>
    <where>rank(a) == 2 and rank(b) == 2</where>
    <emit>
      cpu.SpMM(s, cpu.MatMul(a, b, shift, transA=i, transB=j, activation=0, sliced=1), bias, **rest)
    </emit>
  </rule>

  <!-- A single row broadcasts. -->
  <function name="with_rows(x, n)">x if proved(shape(x)[-2] == n) else Expand(x, [n, 1])</function>

  <rule name="rows-sddmm" priority="-11" doc="Takes each sampled element from two rows.">
    <match>sparse.SDDMM(s, u: &lt;f32>, v)</match>
    <where>format(s) == "csr" and rank(u) > 1 and rank(v) > 1</where>
    <emit>cpu.SDDMM(s, with_rows(u, shape(s)[-2]), with_rows(transposed(v), shape(s)[-1]))</emit>
  </rule>

  <rule name="rows-transpose-twice" priority="-9"
        doc="Cancels the transposes that the rules above bring in.">
    <match>Transpose(Transpose(x, perm=p?), perm=q?)</match>
    <where>swaps(x, p) and swaps(x, q)</where>
    <emit>x</emit>
  </rule>

  <rule name="rows-small-power" priority="-10" doc="Multiplies in place of calling pow.">
    <match>Pow(x: &lt;f32>, e: scalar[])</match>
    <where>value(e) == 2 or value(e) == 3</where>
    <emit>x * x if value(e) == 2 else x * x * x</emit>
  </rule>
</rules>
