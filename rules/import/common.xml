<?xml version="1.0" encoding="UTF-8"?>
<!-- Functions for the import rules of every format. -->
<rules phase="import">
  <function name="as_type(x, t)">x if proved(dtype(x) == t) else Cast(x, to=t)</function>
  <function name="as_number(x)">x if proved(rank(x) == 0) else Reshape(x, [])</function>
  <function name="reshaped(x, sizes)">Reshape(x, sizes, allowzero=1)</function>
  <function name="extent(x, a)">Gather(Shape(x), a)</function>
  <function name="counting(n)">Range(const(0, i64), n, const(1, i64))</function>
  <function name="on_channels(p, x)">Reshape(p, [-1, [1 for i in range(rank(x) - 2)]...])</function>
  <!-- The places in `flags` that hold true. -->
  <function name="places_of(flags)">
    sorted([i if flags[i] else len(flags) for i in range(len(flags))])[:sum([1 if f else 0 for f in flags])]
  </function>

  <function name="plus(x, b)">x + b if present(b) else x</function>
  <function name="square(x)">x * x</function>
  <function name="rsqrt(x)">Reciprocal(Sqrt(x))</function>
  <function name="relu6(x)">Clip(x, 0, 6)</function>
</rules>
