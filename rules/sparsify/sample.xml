<?xml version="1.0" encoding="UTF-8"?>
<!-- Sample moves backwards through what makes its dense operand, which is then never built. -->
<rules phase="sparsify">
  <!-- Whether `x` is more than a row or a column that is broadcast, which is cheaper to compute whole. -->
  <function name="long_axes(x)">sum([0 if proved(n == 1) else 1 for n in shape(x)])</function>
  <function name="is_wide(x, s)">
    not is_flat(x, 1) and not is_flat(x, 2) or long_axes(x) > 1 and long_axes(x) >= long_axes(s)
  </function>

  <rule name="sample-sparse" doc="A sparse value is sampled as it is stored.">
    <match>sparse.Sample(s, sparse.ToDense(t))</match>
    <emit>sparse.Sample(s, t)</emit>
  </rule>

  <rule name="sample-elementwise" for="f in elementwise" shared="allow"
        doc="An elementwise operator is computed at the entries only.">
    <match>sparse.Sample(s, y = f(xs..., **attrs))</match>
    <where>is_wide(y, s)</where>
    <emit>f([at_entries(s, x) for x in xs]..., **attrs)</emit>
  </rule>

  <rule name="sddmm" shared="allow" doc="So is a matrix product.">
    <match>sparse.Sample(s, y = MatMul(u: dense, v: dense))</match>
    <where>rank(u) > 1 and rank(v) > 1 and not is_flat(y, 1) and not is_flat(y, 2)</where>
    <emit>as_type(sparse.SDDMM(s, u, v), dtype(u))</emit>
  </rule>

  <rule name="sample-expand" shared="allow" doc="Sample broadcasts by itself.">
    <match>sparse.Sample(s, Expand(x, sizes))</match>
    <emit>sparse.Sample(s, x)</emit>
    <example>s: [3, 4]; x: [3, 1]; sizes = [3, 4]</example>
  </rule>

  <rule name="sample-uniform" shared="allow" doc="A tensor of one number is that number everywhere.">
    <match>sparse.Sample(s, y = ConstantOfShape(sizes, value=v?))</match>
    <emit>sparse.Sample(s, as_scalar(v) if present(v) else like(0, y))</emit>
    <example>s: [n, 4]; sizes = [4]</example>
  </rule>

  <rule name="sample-triangle" shared="allow" doc="A triangle is told by the coordinates.">
    <match>sparse.Sample(s, Trilu(x, k?, upper=upper))</match>
    <where>shape(x)[-2:] == shape(s)[-2:]</where>
    <emit>Where(in_triangle(s, k, upper), sparse.Sample(s, x), like(0, x))</emit>
    <example>s: [3, 4]; x: [3, 4]; k = 1</example>
  </rule>

  <!-- The entries of `t`, whose pattern is that of `s` rearranged, filled from `x`. -->
  <function name="filled_from(t, x)">sparse.WithValues(t, sparse.Sample(t, x), fill=0)</function>

  <rule name="sample-transpose" shared="allow" doc="The pattern is transposed in place of the dense value.">
    <match>sparse.Sample(s, y = Transpose(x, perm=p?))</match>
    <where>rank(x) == rank(s) and is_wide(y, s)</where>
    <emit>
      order = default(p, reverse(range(rank(x))));
      back = [index(order, a) for a in range(rank(x))];
      sparse.Sample(sparse.Transpose(s, perm=back), x) if swaps_lines(s, order) else
      sparse.Sample(s, sparse.Transpose(filled_from(sparse.Transpose(as_coo(s), perm=back), x), perm=order))
    </emit>
  </rule>

  <rule name="sample-reshape" for="f in Reshape, Flatten, Squeeze, Unsqueeze" shared="allow"
        doc="The pattern is reshaped in place of the dense value.">
    <match>sparse.Sample(s, y = f(x, others..., **_))</match>
    <where>rank(x) > 1 and is_wide(y, s)</where>
    <where>shape(y)[max(rank(y) - rank(x), 0):] == shape(x) and rank(y) >= rank(x) or shape(y) == shape(s)</where>
    <emit>
      sparse.Sample(s, x) if proved(shape(y)[max(rank(y) - rank(x), 0):] == shape(x)) else
      sparse.Sample(reshape_sparse(s, shape(x)), x) if format(s) in ["csr", "coo"] else
      sparse.Sample(s, reshape_sparse(filled_from(reshape_sparse(s, shape(x)), x), shape(s)))
    </emit>
  </rule>
</rules>
