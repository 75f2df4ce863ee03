<?xml version="1.0" encoding="UTF-8"?>
<!-- Quantised weights, where a pruned element holds the zero point. They are stored as code minus
     zero point, and the scale applies to the product. -->
<rules phase="sparsify">
  <!-- `v`, a number or a vector for that axis of a tensor of that rank, shaped to broadcast. -->
  <function name="along(v, a, n)">
    as_scalar(v) if proved(size(v) == 1) else
    v if rank(v) != 1 else Reshape(v, [-1, [1 for i in range(n - 1 - axis(a, n))]...])
  </function>
  <function name="centred(codes, zero, a)">
    t = i16 if dtype(codes) in [i8, u8] else i32;
    Cast(codes, to=t) - Cast(along(zero, a, rank(codes)), to=t) if present(zero) else Cast(codes, to=t)
  </function>
  <function name="is_pruned_code(codes, zero, a)">dtype(codes) in [i8, u8, i16, u16] and pruned(centred(codes, zero, a))</function>
  <function name="stored_codes(codes, zero, a)">
    s = sparse.FromDense(centred(codes, zero, a), format="csr" if rank(codes) == 2 else "coo");
    v = sparse.Values(s);
    narrow = Cast(v, to=i8);
    sparse.WithValues(s, narrow) if all(Equal(Cast(narrow, to=dtype(v)), v)) else s
  </function>

  <rule name="integer-spmm" doc="MatMulInteger with a pruned weight.">
    <match>MatMulInteger(x, w: const[k, n], x_zero?, w_zero?: const)</match>
    <where>is_pruned_code(w, w_zero, -1)</where>
    <emit>sparse.MatMul(centred(x, x_zero, -2), stored_codes(w, w_zero, -1))</emit>
  </rule>

  <rule name="integer-spmm-left" doc="The same with the weight first.">
    <match>MatMulInteger(w: const[m, k], x, w_zero?: const, x_zero?)</match>
    <where>is_pruned_code(w, w_zero, -2)</where>
    <emit>sparse.MatMul(stored_codes(w, w_zero, -2), centred(x, x_zero, -1))</emit>
  </rule>

  <rule name="integer-matmul" doc="With a sparse argument, MatMulInteger is the product of the centred codes.">
    <match>MatMulInteger(x, y, x_zero?, y_zero?)</match>
    <where>is_sparse(x) or is_sparse(y)</where>
    <emit>MatMul(as_type(centred(x, x_zero, -2), i32), as_type(centred(y, y_zero, -1), i32))</emit>
  </rule>

  <rule name="integer-conv" doc="ConvInteger with a pruned weight.">
    <match>
      ConvInteger(x, w: const, x_zero?, w_zero?: const, kernel_shape=kernel?, auto_pad=auto_pad,
                  dilations=dilations?, group=group, pads=pads?, strides=strides?)
    </match>
    <where>is_pruned_code(w, w_zero, 0)</where>
    <emit>
      convolve(centred(x, x_zero, 1), stored_codes(w, w_zero, 0), _, shape(w), auto_pad, dilations, group, pads,
               strides)
    </emit>
  </rule>

  <function name="scales_axis(scale, a, n, wanted)">true if proved(size(scale) == 1) else axis(a, n) == wanted</function>

  <rule name="quantised-spmm" assume="finite" shared="allow" doc="A product with a pruned weight behind DequantizeLinear.">
    <match>MatMul(x: dense, DequantizeLinear(w: const[k, n], scale: const, zero?: const, axis=a, output_dtype=t))</match>
    <where>is_pruned_code(w, zero, a)</where>
    <emit>
      v = as_roomy(x);
      by = as_type(along(scale, 0, 1), dtype(v));
      s = stored_codes(w, zero, a);
      as_type(sparse.MatMul(v, s) * by if scales_axis(scale, a, 2, 1) else sparse.MatMul(v * by, s), dtype(x))
    </emit>
  </rule>

  <rule name="quantised-spmm-left" assume="finite" shared="allow" doc="The same with the weight first.">
    <match>MatMul(DequantizeLinear(w: const[m, k], scale: const, zero?: const, axis=a, output_dtype=t), x: dense)</match>
    <where>is_pruned_code(w, zero, a)</where>
    <emit>
      v = as_roomy(x);
      by = as_type(along(scale, 0, min(rank(x), 2)), dtype(v));
      s = stored_codes(w, zero, a);
      as_type(sparse.MatMul(s, v) * by if scales_axis(scale, a, 2, 0) else sparse.MatMul(s, v * by), dtype(x))
    </emit>
  </rule>

  <rule name="quantised-conv" assume="finite" shared="allow" doc="A convolution with such a weight.">
    <match>
      Conv(x, DequantizeLinear(w: const, scale: const, zero?: const, axis=a, output_dtype=t), bias?,
           kernel_shape=kernel?, auto_pad=auto_pad, dilations=dilations?, group=group, pads=pads?, strides=strides?)
    </match>
    <where>scales_axis(scale, a, rank(w), 0) and is_pruned_code(w, zero, a)</where>
    <emit>
      v = as_roomy(x);
      sums = convolve(v, stored_codes(w, zero, a), _, shape(w), auto_pad, dilations, group, pads, strides);
      y = as_type(sums * as_type(along(scale, 1, rank(w)), dtype(v)), dtype(x));
      y + along(bias, 1, rank(w)) if present(bias) else y
    </emit>
  </rule>
</rules>
