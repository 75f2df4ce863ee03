<?xml version="1.0" encoding="UTF-8"?>
<!-- What a convolution absorbs, in the order in which cpu.Conv applies it: an addend, a clamp, an
     activation. `activation` is the number of an OwActivation. -->
<rules phase="target">
  <rule name="image-conv" doc="Makes room for what a convolution can absorb.">
    <match>Conv(x: &lt;f32>, w, bias?, **window)</match>
    <where>rank(x) in [3, 4] and rank(w) == rank(x)</where>
    <emit>cpu.Conv(x, w, bias, **window)</emit>
  </rule>

  <rule name="image-sparse-conv" doc="Makes room for what a pruned convolution can absorb.">
    <match>sparse.Conv(x: &lt;f32>, w, bias?, **window)</match>
    <where>rank(x) in [3, 4] and is_const(w)</where>
    <emit>cpu.Conv(x, w, bias, **window)</emit>
  </rule>

  <rule name="image-residual" doc="Adds a residual as a convolution is stored.">
    <match>(y = cpu.Conv(x, w, bias?, low=_, high=_, activation=_, **rest)) + residual</match>
    <where>shape(residual) == shape(y)</where>
    <emit>cpu.Conv(x, w, bias, residual, **rest)</emit>
  </rule>

  <rule name="image-relu" doc="Rectifies a convolution as it is stored.">
    <match>Relu(cpu.Conv(x, w, bias?, addend?, low=_, high=_, activation=_, **rest))</match>
    <emit>cpu.Conv(x, w, bias, addend, low=0.0, **rest)</emit>
  </rule>

  <rule name="image-clip" doc="Clamps a convolution as it is stored.">
    <match>
      Clip(cpu.Conv(x, w, bias?, addend?, low=_, high=_, activation=_, **rest),
           least: scalar[], most: scalar[])
    </match>
    <emit>
      cpu.Conv(x, w, bias, addend, low=float(value(least)), high=float(value(most)), **rest)
    </emit>
  </rule>

  <rule name="image-activation" for="f, code in (Gelu, 2), (Sigmoid, 4), (Tanh, 5), (HardSwish, 8)"
        doc="Applies an activation while a convolution is in the cache.">
    <match>f(cpu.Conv(x, w, bias?, addend?, activation=_, **rest))</match>
    <emit>cpu.Conv(x, w, bias, addend, activation=code, **rest)</emit>
  </rule>

  <rule name="image-silu" priority="1" doc="Applies SiLU while a convolution is in the cache.">
    <match>(y = cpu.Conv(x, w, bias?, addend?, activation=_, **rest)) * Sigmoid(y)</match>
    <emit>cpu.Conv(x, w, bias, addend, activation=6, **rest)</emit>
  </rule>

  <rule name="image-global-pool" for="pool, reduce in (AveragePool, ReduceMean), (MaxPool, ReduceMax)"
        doc="Turns a window that is the whole image into a reduction.">
    <match>
      y = pool(x: &lt;f32>[_, _, h, w], kernel_shape=[h, w], pads=p?, dilations=d?,
               auto_pad=mode, **_)
    </match>
    <where>results() == 1 and mode in ["NOTSET", "VALID"] and shape(y)[2:] == [1, 1]</where>
    <where>default(p, [0, 0, 0, 0]) == [0, 0, 0, 0] and default(d, [1, 1]) == [1, 1]</where>
    <emit>reduce(x, [2, 3])</emit>
  </rule>
</rules>
