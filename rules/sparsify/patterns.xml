<?xml version="1.0" encoding="UTF-8"?>
<!-- Values that have one pattern share it, so that a chain of operators works on plain vectors. -->
<rules phase="sparsify">
  <rule name="read-new-values" doc="The entries of a pattern with new values are those values.">
    <match>sparse.Values(sparse.WithValues(s, v, **_))</match>
    <emit>v</emit>
  </rule>

  <rule name="replace-new-values" doc="Of two replacements of the values, only the second counts.">
    <match>y = sparse.WithValues(sparse.WithValues(s, old, **_), v, **_)</match>
    <emit>sparse.WithValues(s, v, fill=fill(y))</emit>
  </rule>

  <rule name="keep-own-values" doc="A pattern with its own values and fill is the value itself.">
    <match>y = sparse.WithValues(s, sparse.Values(s), **_)</match>
    <where>fill(y) == fill(s)</where>
    <emit>s</emit>
  </rule>

  <rule name="share-pattern" for="f in sparse.Sample, sparse.SDDMM, sparse.Indices, sparse.Pool"
        doc="What reads only a pattern does not wait for its values.">
    <match>f(sparse.WithValues(s, v, **_), others..., **attrs)</match>
    <emit>f(s, others..., **attrs)</emit>
  </rule>

  <rule name="share-second-pattern" for="f in sparse.Union, sparse.Intersect" doc="Nor does a union or an intersection.">
    <match>f(s, sparse.WithValues(t, v, **_))</match>
    <emit>f(s, t)</emit>
  </rule>

  <rule name="merge-with-itself" for="f in sparse.Union, sparse.Intersect" doc="A pattern joined with itself stays as it is.">
    <match>f(s, s)</match>
    <where>format(s) != "bsr"</where>
    <emit>s</emit>
  </rule>

  <rule name="merge-with-own-pattern" for="f in sparse.Union, sparse.Intersect" doc="So it does under other values.">
    <match>f(t = sparse.WithValues(s, v, **_), s)</match>
    <where>format(s) != "bsr"</where>
    <emit>t</emit>
  </rule>

  <rule name="sample-itself" doc="A sparse value at its own entries is its values.">
    <match>sparse.Sample(s, s)</match>
    <emit>sparse.Values(s)</emit>
  </rule>

  <rule name="sample-own-pattern" doc="So is one that shares the pattern.">
    <match>sparse.Sample(s, sparse.WithValues(s, v, **_))</match>
    <emit>v</emit>
  </rule>

  <rule name="sample-first-merged" for="f in sparse.Union, sparse.Intersect" shared="allow"
        doc="A union or an intersection already holds its first operand's values.">
    <match>sparse.Sample(u = f(s, t), s)</match>
    <emit>sparse.Values(u)</emit>
  </rule>

  <rule name="convert-to-own-format" doc="A conversion to the same format does nothing.">
    <match>sparse.Convert(s, format=to)</match>
    <where>format(s) == to</where>
    <emit>s</emit>
  </rule>

  <rule name="convert-once" shared="allow" doc="Two conversions in a row are one.">
    <match>sparse.Convert(sparse.Convert(s, format=first), format=to)</match>
    <emit>sparse.Convert(s, format=to)</emit>
  </rule>

  <rule name="drop-zeros" doc="The nonzeros of a sparse value are among its entries.">
    <match>sparse.FromDense(s: sparse, format=to)</match>
    <emit>
      v = sparse.Values(s);
      kept = Cast(v, to=bool);
      sparse.FromCoo(Compress(v, kept), Shape(s), [Compress(coordinates(s, a), kept) for a in range(rank(s))]...,
                     format=to)
    </emit>
  </rule>
</rules>
