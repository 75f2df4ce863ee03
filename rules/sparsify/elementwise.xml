<?xml version="1.0" encoding="UTF-8"?>
<!-- Elementwise operators work on the entries, and on the fill while rewriting. -->
<rules phase="sparsify">
  <rule name="map-entries" for="f in elementwise" doc="A function of one sparse value applies to its entries and its fill.">
    <match>f(s: sparse fill c, **attrs)</match>
    <where>can_fill(f(c, **attrs))</where>
    <emit>sparse.WithValues(s, f(sparse.Values(s), **attrs), fill=f(c, **attrs))</emit>
  </rule>

  <rule name="map-with-number" for="f in elementwise" doc="So does a function of a sparse value and a constant number.">
    <match>f(s: sparse fill c, k: scalar, **attrs)</match>
    <where>can_fill(f(c, as_scalar(k), **attrs))</where>
    <emit>
      t = spread(s, k);
      sparse.WithValues(t, f(sparse.Values(t), as_scalar(k), **attrs), fill=f(c, as_scalar(k), **attrs))
    </emit>
  </rule>

  <rule name="map-from-number" for="f in Sub, Div, Mod, Pow, Greater, GreaterOrEqual, Less, LessOrEqual, BitShift"
        doc="The same, with the number first.">
    <match>f(k: scalar, s: sparse fill c, **attrs)</match>
    <where>can_fill(f(as_scalar(k), c, **attrs))</where>
    <emit>
      t = spread(s, k);
      sparse.WithValues(t, f(as_scalar(k), sparse.Values(t), **attrs), fill=f(as_scalar(k), c, **attrs))
    </emit>
  </rule>

  <rule name="clip-entries" doc="Constant bounds apply to the entries and the fill.">
    <match>Clip(s: sparse fill c, low?: scalar, high: scalar)</match>
    <where>can_fill(Clip(c, low, high))</where>
    <emit>sparse.WithValues(s, Clip(sparse.Values(s), low, high), fill=Clip(c, low, high))</emit>
  </rule>

  <rule name="quantise-entries" doc="So do one scale and one zero point for the whole tensor.">
    <match>QuantizeLinear(s: sparse fill c, scale: scalar, zero?: scalar, **attrs)</match>
    <emit>
      a = as_scalar(scale);
      b = at_entries(s, zero);
      sparse.WithValues(s, QuantizeLinear(sparse.Values(s), a, b, **attrs), fill=QuantizeLinear(c, a, b, **attrs))
    </emit>
  </rule>

  <rule name="dequantise-entries" doc="And so does the way back.">
    <match>y = DequantizeLinear(s: sparse fill c, scale: scalar, zero?: scalar, **attrs)</match>
    <emit>
      a = as_scalar(scale);
      b = at_entries(s, zero);
      code = Cast(c, to=f64) - (Cast(b, to=f64) if present(b) else 0);
      sparse.WithValues(s, DequantizeLinear(sparse.Values(s), a, b, **attrs), fill=code * Cast(a, to=f64))
    </emit>
  </rule>

  <!-- Two sparse operands. -->

  <function name="both(s, t)">sparse.Union(spread(s, t), spread(t, s))</function>

  <rule name="intersect" assume="finite" doc="A product has entries only where both factors do.">
    <match>Mul(s: sparse, t: sparse)</match>
    <emit>
      u = sparse.Intersect(spread(s, t), spread(t, s)) if proved(shape(s) == shape(t)) else
          spread(t, s) if proved(broadcasts_to(s, t)) else spread(s, t);
      sparse.WithValues(u, sparse.Sample(u, s) * sparse.Sample(u, t))
    </emit>
  </rule>

  <rule name="keep-zeros" assume="finite" for="f in Mul, Div"
        doc="Zero times, or divided by, anything is zero: only the entries are computed.">
    <match>f(s: sparse, x)</match>
    <where>not is_sparse(x) or (all(Equal(f(like(0, x), like(fill(x), x)), 0)) if is_float(x) else fill(x) != 0)</where>
    <emit>t = spread(s, x); sparse.WithValues(t, f(sparse.Values(t), at_entries(t, x)))</emit>
  </rule>

  <rule name="keep-fill" for="f, absorbing in (And, 0), (Or, 1), (BitwiseAnd, 0), (PRelu, 0), (Pow, 1)"
        doc="A fill that decides the result, whatever the other operand is, keeps the pattern.">
    <match>f(s: sparse fill c, x)</match>
    <where>fill(s) == absorbing</where>
    <emit>t = spread(s, x); sparse.WithValues(t, f(sparse.Values(t), at_entries(t, x)))</emit>
    <example>s: [3, 4]; x: [3, 4]</example>
  </rule>

  <rule name="keep-infinity" assume="finite"
        for="f, absorbing in (Add, inf), (Add, -inf), (Sub, inf), (Sub, -inf), (Max, inf), (Min, -inf)"
        doc="An infinite fill, as of an additive mask, outweighs any finite number.">
    <match>f(s: sparse fill c, x: dense)</match>
    <where>fill(s) == absorbing</where>
    <emit>t = spread(s, x); sparse.WithValues(t, f(sparse.Values(t), at_entries(t, x)))</emit>
  </rule>

  <rule name="keep-lowest" assume="finite"
        doc="So does the lowest f32, as transformers use it, for any number below 1e31.">
    <match>Add(s: sparse fill c, x: dense)</match>
    <where>dtype(s) == f32 and fill(s) == -3.4028234663852886e38</where>
    <emit>t = spread(s, x); sparse.WithValues(t, sparse.Values(t) + at_entries(t, x))</emit>
    <example>graph(s: csr&lt;f32>[m,n] fill -3.4028234663852886e38, x: f32[m,n]) { y = Add(sparse.ToDense(s), x); return y }</example>
  </rule>

  <rule name="subtract-infinity" assume="finite" doc="The same, for a mask that is subtracted.">
    <match>Sub(x: dense, s: sparse fill c)</match>
    <where>abs(fill(s)) == inf</where>
    <emit>t = spread(s, x); sparse.WithValues(t, at_entries(t, x) - sparse.Values(t), fill=Neg(c))</emit>
  </rule>

  <rule name="unite"
        for="f in Add, Sub, Mul, Div, Mod, Pow, Max, Min, PRelu, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, And, Or, Xor, BitwiseAnd, BitwiseOr, BitwiseXor, BitShift"
        doc="A function of two sparse values has entries where either has one.">
    <match>f(s: sparse fill c, t: sparse fill d, **attrs)</match>
    <where>can_fill(f(c, d, **attrs))</where>
    <emit>
      u = both(s, t);
      sparse.WithValues(u, f(sparse.Sample(u, s), sparse.Sample(u, t), **attrs), fill=f(c, d, **attrs))
    </emit>
  </rule>

  <rule name="unite-many" for="f in Max, Min" doc="More than two operands are taken two at a time.">
    <match>f(x, y, z, more...)</match>
    <where>any([is_sparse(v) for v in [x, y, z, more...]])</where>
    <emit>f(f(x, y), z) if len(more) == 0 else f(f(x, y), z, more...)</emit>
  </rule>

  <function name="joins(w, s)">rank(w) == rank(s) and shape(w) == shape(s) and pruned(w)</function>
  <function name="stored_like(w, s)">sparse.FromDense(w, format=format_like(s, shape(w)))</function>

  <rule name="unite-constant" for="f in Add, Sub, Max, Min, Or, Xor"
        doc="A constant that is mostly zeros, such as an identity matrix, joins a sparse value as one.">
    <match>f(s: sparse fill c, w: const)</match>
    <where>joins(w, s)</where>
    <emit>f(s, stored_like(w, s))</emit>
    <example>s: [2, 2]; w = [[1.0, 0.0], [0.0, 0.0]]</example>
  </rule>

  <rule name="subtract-from-constant" doc="The same, with the constant first, as in I - A.">
    <match>Sub(w: const, s: sparse fill c)</match>
    <where>joins(w, s)</where>
    <emit>stored_like(w, s) - s</emit>
  </rule>

  <!-- Where. `x` and `y` are what it takes where the mask holds, and where it does not. -->

  <function name="select(u, m, x, y, c)">
    sparse.WithValues(u, Where(sparse.Sample(u, m), at_entries(u, x), at_entries(u, y)), fill=c)
  </function>

  <rule name="mask" doc="Outside a sparse mask, Where gives a constant: only the entries are computed.">
    <match>Where(m: sparse, x, y: scalar)</match>
    <where>can_fill(y)</where>
    <emit>select(spread(spread(m, x), y), m, x, y, as_scalar(y))</emit>
  </rule>

  <rule name="mask-inverted" doc="The same for a mask that holds outside its entries, as masked_fill has it.">
    <match>Where(m: sparse fill 1, x: scalar, y)</match>
    <where>can_fill(x)</where>
    <emit>select(spread(spread(m, x), y), m, x, y, as_scalar(x))</emit>
  </rule>

  <rule name="mask-sparse" doc="Outside a sparse mask, Where gives another sparse value.">
    <match>Where(m: sparse, x, y: sparse fill c)</match>
    <emit>select(spread(both(m, y), x), m, x, y, c)</emit>
  </rule>

  <rule name="mask-inverted-sparse" doc="The same for a mask that holds outside its entries.">
    <match>Where(m: sparse fill 1, x: sparse fill c, y)</match>
    <emit>select(spread(both(m, x), y), m, x, y, c)</emit>
  </rule>

  <rule name="choose-entries" doc="Between a sparse value and its own fill, the choice matters only at the entries.">
    <match>Where(m, x: sparse fill c, y: scalar)</match>
    <where>all(Equal(c, y))</where>
    <emit>select(spread(spread(x, m), y), m, x, y, c)</emit>
  </rule>

  <rule name="choose-entries-inverted" doc="The same, with the fill first.">
    <match>Where(m, x: scalar, y: sparse fill c)</match>
    <where>all(Equal(c, x))</where>
    <emit>select(spread(spread(y, m), x), m, x, y, c)</emit>
  </rule>

  <rule name="choose-sparse" doc="So it does between two sparse values with one fill.">
    <match>Where(m, x: sparse fill c, y: sparse fill d)</match>
    <where>all(Equal(c, d))</where>
    <emit>select(spread(both(x, y), m), m, x, y, c)</emit>
  </rule>
</rules>
