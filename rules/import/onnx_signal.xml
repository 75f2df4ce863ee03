<?xml version="1.0" encoding="UTF-8"?>
<!-- ONNX's signal operators. A Fourier transform is a matrix product here: fit for short frames. -->
<rules phase="import">
  <function name="turns(i, n)">Cast(i, to=f64) * (6.283185307179586 / Cast(n, to=f64))</function>
  <function name="window_angles(size, periodic)">
    n = as_type(size, i64);
    turns(counting(n), n if default(periodic, 1) != 0 else n - 1)
  </function>
  <rule name="onnx-hann-window" doc="A raised cosine.">
    <match>onnx.HannWindow(size, periodic=periodic?, output_datatype=t?)</match>
    <emit>as_type(0.5 - 0.5 * Cos(window_angles(size, periodic)), default(t, f32))</emit>
  </rule>
  <rule name="onnx-hamming-window" doc="A raised cosine, with other coefficients before opset 29.">
    <match>onnx.HammingWindow(size, periodic=periodic?, output_datatype=t?, opset=old?, alpha=a?, beta=b?)</match>
    <emit>
      alpha = 25 / 46 if present(old) else default(a, 0.54);
      beta = 21 / 46 if present(old) else default(b, 0.46);
      as_type(alpha - beta * Cos(window_angles(size, periodic)), default(t, f32))
    </emit>
  </rule>
  <rule name="onnx-blackman-window" doc="Two cosines.">
    <match>onnx.BlackmanWindow(size, periodic=periodic?, output_datatype=t?)</match>
    <emit>
      a = window_angles(size, periodic);
      as_type(0.42 - 0.5 * Cos(a) + 0.08 * Cos(2 * a), default(t, f32))
    </emit>
  </rule>

  <!-- The first `bins` frequencies of x [..., samples, 1 or 2], cut or padded to the length n. -->
  <function name="fourier(x, n, bins, sign)">
    samples = Slice(x, [0], Reshape(n, [1]), [-2]);
    a = turns(Mod(Unsqueeze(counting(extent(samples, -2)), [1]) * counting(bins), n), n) * sign;
    c = typed_like(Cos(a), x);
    s = typed_like(Sin(a), x);
    re = Gather(samples, 0, axis=-1);
    parts = [MatMul(re, c), MatMul(re, s)] if shape(x)[-1] == 1 else
            [MatMul(re, c) - MatMul(Gather(samples, 1, axis=-1), s),
             MatMul(re, s) + MatMul(Gather(samples, 1, axis=-1), c)];
    Concat([Unsqueeze(p, [-1]) for p in parts]..., axis=-1)
  </function>
  <function name="dft(x, length, along, inverse, onesided)">
    a = axis(along, rank(x));
    last = rank(x) - 2;
    swap = [last if i == a else a if i == last else i for i in range(rank(x))];
    n = as_type(length, i64) if present(length) else extent(x, a);
    y = fourier(Transpose(x, perm=swap), n, n / 2 + 1 if onesided else n, 1 if inverse else -1);
    Transpose(y / Cast(n, to=dtype(x)) if inverse else y, perm=swap)
  </function>
  <rule name="onnx-dft" doc="The discrete Fourier transform; before opset 20 its axis is an attribute.">
    <match>onnx.DFT(x, length?, a?, opset=old?, axis=old_axis?, inverse=inverse?, onesided=onesided?)</match>
    <where>default(inverse, 0) == 0 or default(onesided, 0) == 0</where>
    <emit>
      along = default(old_axis, 1) if present(old) else value(a) if present(a) else -2;
      dft(x, length, along, default(inverse, 0) != 0, default(onesided, 0) != 0)
    </emit>
  </rule>
  <rule name="onnx-stft" doc="The Fourier transform of overlapping frames.">
    <match>onnx.STFT(signal, step, window?, length?, onesided=onesided?)</match>
    <where>present(window) or present(length)</where>
    <emit>
      x = Unsqueeze(signal, [2]) if rank(signal) == 2 else signal;
      n = extent(window, 0) if present(window) else Reshape(as_type(length, i64), []);
      starts = Range(const(0, i64), extent(x, 1) - n + 1, Reshape(as_type(step, i64), []));
      frames = Gather(x, Unsqueeze(starts, [1]) + counting(n), axis=1);
      fourier(frames * Unsqueeze(window, [1]) if present(window) else frames, n,
              n / 2 + 1 if default(onesided, 1) != 0 else n, -1)
    </emit>
  </rule>
</rules>
