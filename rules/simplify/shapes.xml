<?xml version="1.0" encoding="UTF-8"?>
<!-- Operators that provably do nothing, and moves of elements that cancel or merge. -->
<rules phase="simplify">
  <rule name="same-shape" priority="-1" for="f in Reshape, Flatten, Squeeze, Expand, Tile"
        doc="Removes a change of shape that changes nothing.">
    <match>y = f(x, more..., **_)</match>
    <where>shape(y) == shape(x)</where>
    <emit>x</emit>
  </rule>

  <rule name="slice-everything" priority="-1" doc="Removes a slice that takes all, in order.">
    <match>y = Slice(x, starts, ends, axes?, steps?)</match>
    <where>shape(y) == shape(x) and (not present(steps) or all(Greater(steps, 0)))</where>
    <emit>x</emit>
    <example>x: [m, n]; starts = [0]; ends = [9]</example>
    <example>x: [m, n]; starts = [-9, 0]; ends = [9, 8]; axes = [1, 0]; steps = [1, 1]</example>
  </rule>

  <rule name="pad-nothing" priority="-1" doc="Removes padding of no width.">
    <match>Pad(x, [pads...], more..., **_)</match>
    <where>all([p == 0 for p in pads])</where>
    <emit>x</emit>
    <example>x: [m, n]; pads = [0, 0, 0, 0]</example>
  </rule>

  <rule name="same-type" priority="-1" doc="Removes a cast to the type that the value has.">
    <match>Cast(x: &lt;t>, to=t)</match>
    <emit>x</emit>
  </rule>

  <rule name="one-operand" priority="-1" for="f in Concat, Max, Min"
        doc="Removes an operator that joins a single value.">
    <match>f(x, **_)</match>
    <emit>x</emit>
  </rule>

  <rule name="times-one" priority="-1" for="f in Mul, Div" doc="Removes a factor or a divisor of 1.">
    <match>f(x, c: scalar)</match>
    <where>all(Equal(c, 1)) and rank(x) >= rank(c)</where>
    <emit>x</emit>
  </rule>

  <function name="permutation(x, perm)">perm if present(perm) else reverse(range(rank(x)))</function>

  <rule name="transpose-nothing" priority="-1" doc="Removes a transpose that keeps each axis.">
    <match>Transpose(x, perm=p?)</match>
    <where>permutation(x, p) == sorted(permutation(x, p))</where>
    <emit>x</emit>
  </rule>

  <rule name="transpose-twice" priority="-2" doc="Merges two transposes, which may then cancel.">
    <match>Transpose(y = Transpose(x, perm=p?), perm=q?)</match>
    <emit>first = permutation(x, p); Transpose(x, perm=[first[i] for i in permutation(y, q)])</emit>
  </rule>

  <rule name="transpose-flattened" priority="-2"
        doc="Swaps the last two axes in place, not with the leading ones flattened around it.">
    <match>y = Reshape(Transpose(flat = Reshape(x: [lead..., m, n], s, **_), perm=[0, 2, 1]), t, **_)</match>
    <where>shape(flat)[1:] == [m, n] and shape(y) == [lead..., n, m]</where>
    <emit>r = rank(x); Transpose(x, perm=[range(r - 2)..., r - 1, r - 2])</emit>
    <example>x: [2, 2, 3, 4]; s = [-1, 3, 4]; t = [2, 2, 4, 3]</example>
  </rule>

  <rule name="transpose-dequantized" priority="-2"
        doc="Transposes a quantised weight's codes, which folds, in place of its values.">
    <match>Transpose(DequantizeLinear(w: const, scale, zero?, axis=a, output_dtype=t), perm=p?)</match>
    <emit>
      perm = permutation(w, p);
      moved = 1 if proved(size(scale) == 1) else index(perm, axis(a, rank(w)));
      DequantizeLinear(Transpose(w, perm=perm), scale, zero, axis=moved, output_dtype=t)
    </emit>
    <example>w: &lt;i8>[m, n]; scale: &lt;f32>[m]; zero: &lt;i8>[m]; a = 0; t = 0</example>
    <example>w: &lt;u8>[m, n]; scale: &lt;f32>[]; zero = _; t = 0</example>
  </rule>

  <rule name="reshape-back" priority="-4" doc="Removes two changes of shape that cancel."
        for="g, f in (Reshape, Reshape), (Reshape, Flatten), (Reshape, Squeeze), (Reshape, Unsqueeze),
                     (Squeeze, Unsqueeze), (Unsqueeze, Squeeze), (Squeeze, Reshape), (Unsqueeze, Reshape)">
    <match>y = g(f(x, first..., **_), second..., **_)</match>
    <where>shape(y) == shape(x)</where>
    <emit>x</emit>
  </rule>

  <!-- Without allowzero, a 0 copies a size from the operand, which this rule changes. -->
  <rule name="reshape-twice" priority="-4" for="f in Reshape, Flatten, Squeeze, Unsqueeze"
        doc="Merges a change of shape into the Reshape after it.">
    <match>Reshape(f(x, more..., **_), s, allowzero=z)</match>
    <where>z != 0 or (rank(s) == 1 and all([n != 0 for n in value(s)]))</where>
    <emit>Reshape(x, s, allowzero=z)</emit>
  </rule>
</rules>
