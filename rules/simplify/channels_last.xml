<?xml version="1.0" encoding="UTF-8"?>
<!-- Convolutions, pools and resizes have their channels first, so a model that has them last is
     imported with a Transpose on either side of each. These rules push the one behind an operator
     towards the outputs, until it meets the one before the next and the two cancel.

     Only that one permutation moves, and only after the fusions have seen the graph as it was. -->
<rules phase="simplify">
  <function name="last_perm(r)">[0, range(2, r)..., 1]</function>
  <function name="first_perm(r)">[0, r - 1, range(1, r - 1)...]</function>
  <function name="puts_channels_last(p)">len(p) > 2 and p == last_perm(len(p))</function>
  <function name="put_last(x)">Transpose(x, perm=last_perm(rank(x)))</function>

  <!-- `b`, which broadcasts with a value of rank r whose channels are last, for one that has them first. -->
  <function name="put_first(b, r)">
    b if rank(b) == 0 else
    Unsqueeze(b, range(1, r - 1)) if rank(b) == 1 else
    Transpose(b if rank(b) == r else Unsqueeze(b, range(r - rank(b))), perm=first_perm(r))
  </function>
  <function name="is_one_pixel(b, r)">all([proved(n == 1) for n in shape(b)[max(0, rank(b) - r + 1):-1]])</function>

  <!-- Whether transposing `b` in place of `t` costs next to nothing, or else no more than `t` did.
       At rank 3 the permutation is its own inverse, so `b` has to be the smaller for this to end. -->
  <function name="can_follow(b, t)">
    r = rank(t);
    1 >= rank(b) or (is_const(b) and proved(broadcasts_to(b, t)))
      or (r >= rank(b) and not is_one_pixel(t, r)
            and (is_one_pixel(b, r) or uses(t) == 1 if r > 3 else is_one_pixel(b, r) and broadcasts_to(b, t)))
  </function>

  <!-- Elementwise operators -->

  <rule name="sink-unary" priority="-8" for="f in elementwise" doc="Applies a function before moving the channels last.">
    <match>f(Transpose(x: dense, perm=p), **attrs)</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(f(x, **attrs))</emit>
    <example>x: [a, b, c]; p = [0, 2, 1]</example>
  </rule>

  <rule name="sink-clip" priority="-8" doc="Clamps before moving the channels last.">
    <match>Clip(Transpose(x: dense, perm=p), low?: [], high?: [])</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(Clip(x, low, high))</emit>
    <example>x: [a, b, c, d]; p = [0, 2, 3, 1]</example>
  </rule>

  <rule name="sink-both" priority="-8" for="f in elementwise" doc="Joins two branches before moving the channels last.">
    <match>f(Transpose(x: dense, perm=p), Transpose(y: dense, perm=p), **attrs)</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(f(x, y, **attrs))</emit>
    <example>x: [a, b, c, d]; y: [a, b, 1, d]; p = [0, 2, 3, 1]</example>
  </rule>

  <rule name="sink-left" priority="-8" for="f in elementwise" doc="The same with an operand that is cheap to transpose.">
    <match>f(t = Transpose(x: dense, perm=p), b: dense, **attrs)</match>
    <where>puts_channels_last(p) and can_follow(b, t)</where>
    <emit>put_last(f(x, put_first(b, rank(x)), **attrs))</emit>
    <example>x: [a, c, 2, w]; b: [c]; p = [0, 2, 3, 1]</example>
    <example>x: [a, c, 2, w]; b: [w, c]; p = [0, 2, 3, 1]</example>
  </rule>

  <rule name="sink-right" priority="-8" for="f in elementwise" doc="The same with that operand first.">
    <match>f(b: dense, t = Transpose(x: dense, perm=p), **attrs)</match>
    <where>puts_channels_last(p) and can_follow(b, t)</where>
    <emit>put_last(f(put_first(b, rank(x)), x, **attrs))</emit>
    <example>x: [a, c, 2, w]; b: [a, 2, w, c]; p = [0, 2, 3, 1]</example>
    <example>x: [a, c, w]; b: [a, 1, c]; p = [0, 2, 1]</example>
  </rule>

  <rule name="sink-where" priority="-8" doc="Selects before moving the channels last.">
    <match>Where(Transpose(c: dense, perm=p), a: dense, b: dense)</match>
    <where>puts_channels_last(p) and len(p) > 3 and len(p) >= max(rank(a), rank(b))</where>
    <emit>put_last(Where(c, put_first(a, len(p)), put_first(b, len(p))))</emit>
    <example>c: [n, k, h, w]; a: [n, h, w, k]; b: [k]; p = [0, 2, 3, 1]</example>
  </rule>

  <rule name="sink-quantize" priority="-8" for="f in QuantizeLinear, DequantizeLinear"
        doc="Quantises or dequantises before moving the channels last.">
    <match>f(Transpose(x: dense, perm=p), scale, zero?, axis=a, block_size=0, **attrs)</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(f(x, scale, zero, axis=1 if proved(size(scale) == 1) else p[a], **attrs))</emit>
    <example>graph(x: f32[n,2,3]) { t = Transpose(x, perm=[0, 2, 1])
      y = QuantizeLinear(t, f32[2]{0.5, 0.1}, i8[2]{1, -2}, axis=-1); return y }</example>
    <example>graph(x: i8[n,2,3]) { t = Transpose(x, perm=[0, 2, 1])
      y = DequantizeLinear(t, f32[2]{0.5, 0.1}, i8[2]{1, -2}, axis=-1); return y }</example>
  </rule>

  <!-- Along axes -->

  <rule name="sink-reduce" priority="-8" doc="Reduces before moving the channels last."
        for="f in ReduceSum, ReduceMean, ReduceMax, ReduceMin, ReduceProd, ReduceSumSquare, ReduceL1, ReduceL2">
    <match>f(Transpose(x: dense, perm=p), [axes...], keepdims=keep, noop_with_empty_axes=e)</match>
    <where>puts_channels_last(p) and len(axes) > 0</where>
    <emit>
      gone = [p[a] for a in axes];
      y = f(x, sorted(gone), keepdims=keep);
      first = 0 if 0 in gone else 1;
      put_last(y) if keep != 0 else y if 1 in gone else
      Transpose(y, perm=[range(first)..., range(first + 1, rank(y))..., first])
    </emit>
    <example>x: [n, c, h, w]; axes = [1, -2]; p = [0, 2, 3, 1]</example>
    <example>x: [n, c, h, w]; axes = [0]; p = [0, 2, 3, 1]</example>
    <example>x: [n, c, h, w]; axes = [2]; p = [0, 2, 3, 1]</example>
    <example>x: [n, c, h, w]; axes = [-1]; p = [0, 2, 3, 1]</example>
  </rule>

  <rule name="sink-softmax" priority="-8" for="f in Softmax, LogSoftmax"
        doc="Removes the transposes around a softmax between two convolutions.">
    <match>Transpose(f(Transpose(x: dense, perm=p), axis=a), perm=q)</match>
    <where>puts_channels_last(p) and len(p) > 3 and q == first_perm(len(p))</where>
    <emit>f(x, axis=p[a])</emit>
    <example>x: [n, c, h, w]; p = [0, 2, 3, 1]; q = [0, 3, 1, 2]</example>
  </rule>

  <!-- Moving elements -->

  <function name="permuted_pads(pads, p)">[[pads[i] for i in p]..., [pads[len(p) + i] for i in p]...]</function>

  <rule name="sink-pad" priority="-8" doc="Pads before moving the channels last.">
    <match>Pad(Transpose(x: dense, perm=p), [pads...], c?, axes?: const, mode=m)</match>
    <where>puts_channels_last(p)</where>
    <emit>
      put_last(Pad(x, pads, c, [p[a] for a in value(axes)], mode=m) if present(axes) else
               Pad(x, permuted_pads(pads, first_perm(len(p))), c, mode=m))
    </emit>
    <example>x: [n, c0, h, w]; p = [0, 2, 3, 1]; pads = [0, 1, 2, 0, 0, 3, 0, 1]; axes = _</example>
    <example>x: [n, c0, h, w]; p = [0, 2, 3, 1]; pads = [1, 2, 0, 3]; axes = [1, -1]</example>
  </rule>

  <rule name="sink-slice" priority="-8" doc="Slices before moving the channels last.">
    <match>Slice(Transpose(x: dense, perm=p), starts: [n], ends, axes?: const[n], steps?)</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(Slice(x, starts, ends, [p[a] for a in (value(axes) if present(axes) else range(n))], steps))</emit>
    <example>x: [b, c, 4, 3]; p = [0, 2, 3, 1]; starts = [0, 1]; ends = [2, 3]; axes = _; steps = _</example>
    <example>x: [b, 4, h, 3]; p = [0, 2, 3, 1]; starts = [1, 0]; ends = [4, 2]; axes = [-1, 2]; steps = [2, 1]</example>
  </rule>

  <rule name="sink-gather" priority="-8" doc="Picks along an axis before moving the channels last.">
    <match>Gather(Transpose(x: dense, perm=p), places: [_], axis=a)</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(Gather(x, places, axis=p[a]))</emit>
    <example>x: [2, 3, 4, 2]; p = [0, 2, 3, 1]; places = [1, 0, 1]</example>
  </rule>

  <rule name="sink-tile" priority="-8" doc="Repeats before moving the channels last.">
    <match>Tile(Transpose(x: dense, perm=p), [counts...])</match>
    <where>puts_channels_last(p) and len(p) > 3</where>
    <emit>put_last(Tile(x, [counts[i] for i in first_perm(len(p))]))</emit>
    <example>x: [n, c, h, w]; p = [0, 2, 3, 1]; counts = [1, 2, 3, 1]</example>
  </rule>

  <function name="joined(xs, p, a)">Concat([put_first(x, len(p)) for x in xs]..., axis=p[a])</function>

  <rule name="sink-concat" priority="-8" doc="Joins branches before moving the channels last.">
    <match>Concat(s = Transpose(x: dense, perm=p), t = Transpose(y: dense, perm=p), more...: dense, axis=a)</match>
    <where>puts_channels_last(p)</where>
    <emit>put_last(joined([s, t, more...], p, a))</emit>
    <example>graph(x: f32[n,2,3], y: f32[n,1,3], z: f32[n,3,4]) { s = Transpose(x, perm=[0, 2, 1])
      t = Transpose(y, perm=[0, 2, 1]); c = Concat(s, t, z, axis=-1); return c }</example>
  </rule>

  <rule name="sink-concat-first" priority="-8" doc="The same if only the first has been transposed, but the result is too.">
    <match>Transpose(Concat(t = Transpose(x: dense, perm=p), more...: dense, axis=a), perm=q)</match>
    <where>puts_channels_last(p) and q == first_perm(len(p))</where>
    <emit>joined([t, more...], p, a)</emit>
    <example>graph(x: f32[n,2,3,1], z: f32[n,3,1,4]) { t = Transpose(x, perm=[0, 2, 3, 1])
      c = Concat(t, z, axis=3); y = Transpose(c, perm=[0, 3, 1, 2]); return y }</example>
  </rule>

  <rule name="sink-concat-second" priority="-8" doc="The same for the second.">
    <match>Transpose(Concat(b: dense, t = Transpose(x: dense, perm=p), more...: dense, axis=a), perm=q)</match>
    <where>puts_channels_last(p) and q == first_perm(len(p))</where>
    <emit>joined([b, t, more...], p, a)</emit>
    <example>graph(x: f32[n,2,3,1], z: f32[n,3,1,4]) { t = Transpose(x, perm=[0, 2, 3, 1])
      c = Concat(z, t, axis=3); y = Transpose(c, perm=[0, 3, 1, 2]); return y }</example>
  </rule>

  <rule name="sink-split-2" priority="-8" doc="Splits in two before moving the channels last.">
    <match>Split(Transpose(x: dense, perm=p), sizes?, axis=a, **attrs)</match>
    <where>results() == 2 and puts_channels_last(p)</where>
    <emit>(s, t) = Split(x, sizes, axis=p[a], **attrs); put_last(s), put_last(t)</emit>
    <example>graph(x: f32[n,4,3]) { t = Transpose(x, perm=[0, 2, 1])
      a, b = Split(t, i64[2]{1, 3}, axis=-1); return a, b }</example>
  </rule>

  <rule name="sink-split-3" priority="-8" doc="The same in three.">
    <match>Split(Transpose(x: dense, perm=p), sizes?, axis=a, **attrs)</match>
    <where>results() == 3 and puts_channels_last(p) and len(p) > 3</where>
    <emit>(s, t, u) = Split(x, sizes, axis=p[a], **attrs); put_last(s), put_last(t), put_last(u)</emit>
    <example>graph(x: f32[n,2,3,1]) { t = Transpose(x, perm=[0, 2, 3, 1])
      a, b, c = Split(t, axis=1, num_outputs=3); return a, b, c }</example>
  </rule>

  <rule name="sink-split-4" priority="-8" doc="The same in four.">
    <match>Split(Transpose(x: dense, perm=p), sizes?, axis=a, **attrs)</match>
    <where>results() == 4 and puts_channels_last(p) and len(p) > 3</where>
    <emit>
      (s, t, u, v) = Split(x, sizes, axis=p[a], **attrs);
      put_last(s), put_last(t), put_last(u), put_last(v)
    </emit>
    <example>graph(x: f32[n,4,3,2]) { t = Transpose(x, perm=[0, 2, 3, 1])
      a, b, c, d = Split(t, axis=3, num_outputs=4); return a, b, c, d }</example>
  </rule>

  <!-- Changes of shape -->

  <rule name="sink-regroup" priority="-8" for="f in Reshape, Squeeze, Unsqueeze"
        doc="Regroups the pixels before moving the channels last, as around a 1D convolution.">
    <match>y = f(Transpose(x: dense[n, c, pixels...], perm=p), more..., **_)</match>
    <where>puts_channels_last(p) and rank(y) > 2 and shape(y)[0] == n and shape(y)[-1] == c</where>
    <emit>put_last(Reshape(x, [n, c, shape(y)[1:-1]...], allowzero=1))</emit>
    <example>graph(x: f32[n,2,1,3]) { t = Transpose(x, perm=[0, 2, 3, 1]); y = Squeeze(t, i64[1]{1}); return y }</example>
    <example>graph(x: f32[n,2,3]) { t = Transpose(x, perm=[0, 2, 1]); y = Unsqueeze(t, i64[1]{-3}); return y }</example>
    <example>graph(x: f32[2,3,2,4]) { t = Transpose(x, perm=[0, 2, 3, 1]); y = Reshape(t, i64[3]{2, 8, 3}); return y }</example>
  </rule>

  <rule name="sink-one-pixel" priority="-8" for="f in Reshape, Squeeze, Flatten"
        doc="Drops the transpose of a pooled image before it is flattened.">
    <match>y = f(t = Transpose(x: dense, perm=p), more..., **_)</match>
    <where>puts_channels_last(p) and len(p) > 3 and is_one_pixel(t, len(p)) and 3 > rank(y)</where>
    <emit>Reshape(x, shape(y), allowzero=1)</emit>
    <example>graph(x: f32[n,3,1,1]) { t = Transpose(x, perm=[0, 2, 3, 1]); y = Squeeze(t, i64[2]{1, 2}); return y }</example>
    <example>graph(x: f32[2,3,1,1]) { t = Transpose(x, perm=[0, 2, 3, 1]); y = Reshape(t, i64[1]{-1}); return y }</example>
    <example>graph(x: f32[n,3,1,1]) { t = Transpose(x, perm=[0, 2, 3, 1]); y = Flatten(t); return y }</example>
  </rule>

  <rule name="one-pixel-first" priority="-8" doc="Makes a pooled vector an image with its channels first at once.">
    <match>y = Transpose(image = Reshape(x, s, **_), perm=q)</match>
    <where>len(q) > 3 and q == first_perm(len(q)) and is_one_pixel(image, len(q))</where>
    <emit>Reshape(x, shape(y), allowzero=1)</emit>
    <example>x: [n, 3]; s = [-1, 1, 1, 3]; q = [0, 3, 1, 2]</example>
  </rule>

  <rule name="sink-into-weight" priority="-8" doc="Reorders the rows of the layer that reads a flattened image.">
    <match>MatMul(Reshape(t = Transpose(x: dense, perm=p), s: [2], **_), w: const[k, m])</match>
    <where>puts_channels_last(p) and uses(w) == 1 and k > 0 and product(shape(x)[1:]) == k</where>
    <emit>
      rows = Transpose(Reshape(w, [k // shape(x)[1], shape(x)[1], m], allowzero=1), perm=[1, 0, 2]);
      MatMul(Flatten(x), Reshape(rows, [k, m], allowzero=1))
    </emit>
    <example>x: [n, 2, 3, 2]; p = [0, 2, 3, 1]; s = [-1, 12]; w: [12, m]</example>
  </rule>

  <!-- Explicit padding, which is how such models spell any that is not SAME or VALID -->

  <function name="is_zero_border(pads, c, r)">
    min(pads) >= 0 and [pads[:2]..., pads[r:r + 2]...] == [0, 0, 0, 0] and (not present(c) or all(Equal(c, 0)))
  </function>
  <function name="widened_pads(pads, own, r)">
    more = [pads[2:r]..., pads[r + 2:]...];
    [more[i] + own[i] for i in range(len(more))] if present(own) else more
  </function>

  <rule name="conv-pad" priority="-8" shared="allow" assume="finite" doc="Folds a border of zeros into a convolution.">
    <match>Conv(Pad(x: dense, pads: const, c?: const), w, b?, pads=own?, auto_pad=mode, **attrs)</match>
    <where>mode in ["NOTSET", "VALID"] and is_zero_border(value(pads), c, rank(x))</where>
    <emit>Conv(x, w, b, pads=widened_pads(value(pads), own if mode == "NOTSET" else _, rank(x)), **attrs)</emit>
    <example>graph(x: f32[n,2,3,2], w: f32[3,2,2,3]) { p = Pad(x, i64[8]{0, 0, 1, 0, 0, 0, 3, 2})
      y = Conv(p, w, pads=[1, 0, 0, 1], strides=[2, 1]); return y }</example>
  </rule>

  <rule name="conv-pad-input" priority="-8" assume="finite" doc="The same where the channels are last at the border.">
    <match>
      Conv(Transpose(Pad(x: dense, pads: const, c?: const), perm=p), w, b?, pads=own?, auto_pad=mode, **attrs)
    </match>
    <where>mode in ["NOTSET", "VALID"] and is_zero_border(permuted_pads(value(pads), p), c, len(p))</where>
    <emit>
      border = widened_pads(permuted_pads(value(pads), p), own if mode == "NOTSET" else _, len(p));
      Conv(Transpose(x, perm=p), w, b, pads=border, **attrs)
    </emit>
    <example>graph(x: f32[n,3,2,2], w: f32[3,2,2,3]) { p = Pad(x, i64[8]{0, 1, 0, 0, 0, 3, 2, 0})
      t = Transpose(p, perm=[0, 3, 1, 2]); y = Conv(t, w, auto_pad="VALID"); return y }</example>
  </rule>
</rules>
