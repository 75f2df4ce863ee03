<?xml version="1.0" encoding="UTF-8"?>
<!-- The panel layout propagates as sparsity does. Each product with a constant weight is wrapped in
     cpu.Pack and cpu.Unpack; Unpack moves on through what has a panel kernel, and cancels against
     the next Pack. Then the products absorb their neighbours. An activation is an OwActivation. -->
<rules phase="target">
  <rule name="cpu-pack-unpack" priority="30" shared="allow" doc="Stays in panels.">
    <match>cpu.Pack(cpu.Unpack(p))</match>
    <emit>p</emit>
  </rule>

  <!-- Wrapping -->

  <function name="linear(x, w)">cpu.Unpack(cpu.Linear(cpu.Pack(x), w))</function>

  <!-- Packing takes a step for each output and each block of about a thousand inputs. -->
  <function name="can_pack(x, k, n)">
    shape(x)[-1] == k and k > 0 and n > 0 and 68719476736 // k >= n
  </function>

  <rule name="cpu-sparse-linear" priority="12" doc="Multiplies panels by a pruned weight.">
    <match>sparse.MatMul(x: dense&lt;f32>, w: sparse[k, n])</match>
    <where>is_const(w) and can_pack(x, k, n)</where>
    <emit>linear(x, w)</emit>
  </rule>

  <rule name="cpu-dense-linear" priority="12" doc="Multiplies sequences of tokens in panels.">
    <match>MatMul(x: dense&lt;f32>, w: const[k, n])</match>
    <where>rank(x) > 2 and can_pack(x, k, n)</where>
    <emit>linear(x, w)</emit>
  </rule>

  <rule name="cpu-dense-linear-next" priority="12" shared="allow"
        doc="Multiplies what is in panels already by a dense weight.">
    <match>MatMul(x = cpu.Unpack(p), w: const[k, n])</match>
    <where>can_pack(x, k, n)</where>
    <emit>linear(x, w)</emit>
  </rule>

  <!-- Moving Unpack on -->

  <function name="activate(p, f)">cpu.Unpack(cpu.PanelActivation(p, activation=f))</function>

  <rule name="cpu-panel-activation" priority="14" shared="allow"
        for="f, code in (Relu, 1), (Sigmoid, 4), (Tanh, 5), (HardSwish, 8)"
        doc="Applies an activation to panels.">
    <match>f(cpu.Unpack(p))</match>
    <emit>activate(p, code)</emit>
  </rule>

  <rule name="cpu-panel-gelu" priority="14" shared="allow" doc="Applies either Gelu to panels.">
    <match>Gelu(cpu.Unpack(p), approximate=form)</match>
    <emit>activate(p, 3 if form == "tanh" else 2)</emit>
  </rule>

  <rule name="cpu-panel-silu" priority="16" shared="allow" doc="Applies SiLU to panels.">
    <match>(x = cpu.Unpack(p)) * Sigmoid(x)</match>
    <emit>activate(p, 6)</emit>
  </rule>

  <rule name="cpu-panel-quick-gelu" priority="16" shared="allow"
        doc="Applies CLIP's approximation of Gelu to panels.">
    <match>y = (x = cpu.Unpack(p)) * Sigmoid(x * 1.702)</match>
    <where>rank(y) == rank(x)</where>
    <emit>activate(p, 7)</emit>
  </rule>

  <function name="is_per_feature(c, p)">
    rank(p) >= rank(c) and (size(c) == 1 or (size(c) == shape(p)[-1] and shape(c)[-1] == size(c)))
  </function>

  <function name="per_feature(c, p)">Expand(Reshape(c, [-1]), shape(p)[-1:])</function>

  <rule name="cpu-panel-per-feature" priority="14" shared="allow"
        for="f, g in (Add, cpu.PanelAdd), (Mul, cpu.PanelMul)"
        doc="Shifts or scales each feature of panels.">
    <match>f(cpu.Unpack(p), c: dense)</match>
    <where>(is_const(c) or (rank(p) > 1 and 1 >= rank(c))) and is_per_feature(c, p)</where>
    <emit>cpu.Unpack(g(p, per_feature(c, p)))</emit>
  </rule>

  <rule name="cpu-panel-pair" priority="11" shared="allow"
        for="f, g in (Add, cpu.PanelAdd), (Mul, cpu.PanelMul)"
        doc="Adds a residual to panels, or multiplies them by a gate.">
    <match>f(cpu.Unpack(p), q: dense)</match>
    <where>shape(q) == shape(p)</where>
    <emit>cpu.Unpack(g(p, cpu.Pack(q)))</emit>
  </rule>

  <rule name="cpu-panel-layer-norm" priority="14" shared="allow" doc="Normalises panels.">
    <match>
      LayerNormalization(cpu.Unpack(p), scale: const, shift?: const, axis=a, epsilon=e, stash_type=t)
    </match>
    <where>axis(a, rank(p)) == rank(p) - 1 and is_per_feature(scale, p)</where>
    <where>not present(shift) or is_per_feature(shift, p)</where>
    <emit>
      cpu.Unpack(cpu.PanelNorm(p, per_feature(scale, p),
                               per_feature(shift, p) if present(shift) else _, epsilon=e))
    </emit>
  </rule>

  <function name="is_rms_norm(y, p, a)">rank(y) == rank(p) and axis(a, rank(p)) == rank(p) - 1</function>

  <function name="rms_norm(p, e)">
    cpu.Unpack(cpu.PanelNorm(p, per_feature(like(1, p), p), epsilon=float(e), rms=1))
  </function>

  <rule name="cpu-panel-rms-norm" priority="16" shared="allow" for="square, n in (Pow, 2), (Mul, x)"
        doc="Divides panels by their root mean square.">
    <match>y = (x = cpu.Unpack(p)) / Sqrt(ReduceMean(square(x, n), [a]) + e: scalar)</match>
    <where>is_rms_norm(y, p, a)</where>
    <emit>rms_norm(p, e)</emit>
  </rule>

  <rule name="cpu-panel-rms-norm-reciprocal" priority="16" shared="allow"
        for="square, n in (Pow, 2), (Mul, x)" doc="The same, written with Reciprocal.">
    <match>y = (x = cpu.Unpack(p)) * Reciprocal(Sqrt(ReduceMean(square(x, n), [a]) + e: scalar))</match>
    <where>is_rms_norm(y, p, a)</where>
    <emit>rms_norm(p, e)</emit>
  </rule>

  <rule name="cpu-panel-rms-norm-one-over" priority="16" shared="allow"
        for="square, n in (Pow, 2), (Mul, x)" doc="The same, written with 1 / x.">
    <match>y = (x = cpu.Unpack(p)) * (1 / Sqrt(ReduceMean(square(x, n), [a]) + e: scalar))</match>
    <where>is_rms_norm(y, p, a)</where>
    <emit>rms_norm(p, e)</emit>
  </rule>

  <function name="features(p, first, n)">cpu.Unpack(cpu.PanelSlice(p, first=first, features=n))</function>

  <rule name="cpu-panel-split-two" priority="14" shared="allow"
        doc="Splits the features of panels in two, as for a gate.">
    <match>(u, v) = Split(cpu.Unpack(p), sizes?, axis=a, **_)</match>
    <where>results() == 2 and axis(a, rank(p)) == rank(p) - 1</where>
    <where>shape(u)[-1] > 0 and shape(v)[-1] > 0 and known(shape(u)[-1])</where>
    <emit>m = shape(u)[-1]; features(p, 0, m), features(p, m, shape(v)[-1])</emit>
  </rule>

  <rule name="cpu-panel-split-three" priority="14" shared="allow"
        doc="Splits the features of panels in three, as for queries, keys and values.">
    <match>(q, k, v) = Split(cpu.Unpack(p), sizes?, axis=a, **_)</match>
    <where>results() == 3 and axis(a, rank(p)) == rank(p) - 1</where>
    <where>all([known(n) and n > 0 for n in [shape(q)[-1], shape(k)[-1], shape(v)[-1]]])</where>
    <emit>
      m = shape(q)[-1];
      n = shape(k)[-1];
      features(p, 0, m), features(p, m, n), features(p, m + n, shape(v)[-1])
    </emit>
  </rule>

  <!-- Fusing, in the order in which cpu.Linear computes -->

  <rule name="cpu-linear-round" priority="9" shared="allow" doc="Quantises the input in the product.">
    <match>cpu.Linear(cpu.Round(x, step, zero, factor), w: sparse[k, n], activation=_)</match>
    <where>not is_float(w)</where>
    <emit>cpu.Linear(x, w, step, zero, Expand(Reshape(factor, [1]), [n]))</emit>
  </rule>

  <rule name="cpu-linear-factors" priority="8" assume="finite" doc="Scales each output in the product.">
    <match>cpu.PanelMul(cpu.Linear(x, w, s?, z?, m?, b?, activation=_), c)</match>
    <where>layout(c) == 0</where>
    <emit>cpu.Linear(x, w, s, z, m * c if present(m) else c, b * c if present(b) else _)</emit>
  </rule>

  <rule name="cpu-linear-bias" priority="8" doc="Adds the bias in the product.">
    <match>cpu.PanelAdd(cpu.Linear(x, w, s?, z?, m?, activation=_), b)</match>
    <where>layout(b) == 0</where>
    <emit>cpu.Linear(x, w, s, z, m, b)</emit>
  </rule>

  <rule name="cpu-linear-residual" priority="7" doc="Adds a residual in the product.">
    <match>cpu.PanelAdd(cpu.Linear(x, w, s?, z?, m?, b?, activation=_), r)</match>
    <where>layout(r) != 0</where>
    <emit>cpu.Linear(x, w, s, z, m, b, r)</emit>
  </rule>

  <rule name="cpu-linear-residual-first" priority="7" doc="The same, with the operands swapped.">
    <match>cpu.PanelAdd(r, cpu.Linear(x, w, s?, z?, m?, b?, activation=_))</match>
    <emit>cpu.Linear(x, w, s, z, m, b, r)</emit>
  </rule>

  <rule name="cpu-linear-activation" priority="6" doc="Applies the activation in the product.">
    <match>cpu.PanelActivation(cpu.Linear(x, w, s?, z?, m?, b?, r?, activation=_), activation=f)</match>
    <emit>cpu.Linear(x, w, s, z, m, b, r, activation=f)</emit>
  </rule>

  <rule name="cpu-norm-scale" priority="6" doc="Takes a scale into the norm before it.">
    <match>cpu.PanelMul(cpu.PanelNorm(p, scale: const, **attrs), c: const)</match>
    <emit>cpu.PanelNorm(p, scale * c, **attrs)</emit>
  </rule>

  <rule name="cpu-linear-norm" priority="5" doc="Normalises each panel as the product finishes it.">
    <match>
      cpu.PanelNorm(cpu.Linear(x, w, s?, z?, m?, b?, r?, activation=f?), scale, shift?, **attrs)
    </match>
    <emit>cpu.Linear(x, w, s, z, m, b, r, scale, shift, activation=f, **attrs)</emit>
  </rule>

  <rule name="cpu-feed-forward" priority="4"
        doc="Runs two layers together, so that the wide value between them stays in the cache.">
    <match>
      cpu.Linear(cpu.Linear(x, w0, _, _, _, b0?, activation=f), w, _, _, m?, b?, r?, scale?, shift?,
                 activation=_, **attrs)
    </match>
    <emit>cpu.FeedForward(x, w, _, _, m, b, r, scale, shift, w0, b0, activation=f, **attrs)</emit>
  </rule>
</rules>
