<?xml version="1.0" encoding="UTF-8"?>
<!-- Functions that the other files of this folder share. -->
<rules phase="sparsify">
  <!-- The sparse `s`, broadcast with `x`. -->
  <function name="spread(s, x)">s if proved(broadcasts_to(x, s)) else sparse.Expand(s, Shape(x))</function>

  <!-- `x` at the entries of `s`; one element, or an absent input, stands for them all. -->
  <function name="at_entries(s, x)">
    x if not present(x) else as_scalar(x) if proved(size(x) == 1) and not is_sparse(x) else sparse.Sample(s, x)
  </function>
  <function name="as_scalar(x)">x if rank(x) == 0 else Reshape(x, [])</function>
  <function name="as_vector(x)">x if rank(x) == 1 else Reshape(x, [-1])</function>
  <function name="with_sizes(x, sizes)">x if proved(shape(x) == sizes) else Reshape(x, sizes, allowzero=1)</function>
  <function name="numbers(k)">value(as_vector(k))</function>

  <function name="as_type(x, t)">x if dtype(x) == t else Cast(x, to=t)</function>
  <function name="as_coo(s)">s if format(s) == "coo" else sparse.Convert(s, format="coo")</function>
  <!-- `x`, in a type in which sums and squares neither overflow nor round early. -->
  <function name="as_roomy(x)">as_type(x, f32 if dtype(x) in [f16, bf16, f32] else f64)</function>

  <!-- A fill is a double, which cannot hold every 64-bit integer. -->
  <function name="can_fill(c)">
    dtype(c) != i64 and dtype(c) != u64 or all(Equal(Cast(Cast(c, to=f64), to=dtype(c)), c))
  </function>

  <!-- Whether `x` is provably the same all along that axis, counted from the last, when broadcast. -->
  <function name="is_flat(x, back)">true if back > rank(x) else proved(shape(x)[0 - back] == 1)</function>

  <!-- The coordinates of the entries of `s` on one axis. -->
  <function name="coordinates(s, a)">Gather(sparse.Indices(s), a)</function>
  <!-- A tensor of `sizes` with the format of `s`, as far as FromCoo can make that. -->
  <function name="format_like(s, sizes)">
    "coo" if 2 > len(sizes) else "csr" if format(s) == "bsr" else format(s)
  </function>
  <!-- Whether the entries of `s` lie in the triangle that Trilu keeps. -->
  <function name="in_triangle(s, k, upper)">
    offset = coordinates(s, -1) - coordinates(s, -2);
    bound = as_scalar(k) if present(k) else 0;
    GreaterOrEqual(offset, bound) if upper != 0 else LessOrEqual(offset, bound)
  </function>

  <!-- Whether that transposition only turns CSR into CSC or back, which keeps the entries' order. -->
  <function name="swaps_lines(s, order)">
    format(s) in ["csr", "csc"] and order == [range(rank(s) - 2)..., rank(s) - 1, rank(s) - 2]
  </function>

  <!-- Reshape, by way of COO where the rows or columns might become as many as the elements. -->
  <function name="keeps_lines(s, sizes)">
    true if format(s) == "coo" or len(sizes) == 1 else
    proved(shape(s)[-1] == sizes[-1]) and (format(s) != "csc" or proved(shape(s)[-2] == sizes[-2]))
  </function>
  <function name="reshape_sparse(s, sizes)">
    sparse.Reshape(s if keeps_lines(s, sizes) else as_coo(s), sizes, allowzero=1)
  </function>
</rules>
