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
  <!-- Zero exactly where `centred` is, and cheaper, since it may wrap. -->
  <function name="shifted(codes, zero, a)">
    codes if not present(zero) else codes if all(Equal(zero, 0)) else codes - along(zero, a, rank(codes))
  </function>
  <function name="is_pruned_code(codes, zero, a)">dtype(codes) in [i8, u8, i16, u16] and pruned(shifted(codes, zero, a))</function>
  <function name="stored_codes(codes, zero, a)">
    s = sparse.FromDense(shifted(codes, zero, a), format="csr" if rank(codes) == 2 else "coo");
    v = centred(sparse.Sample(s, codes), sparse.Sample(s, along(zero, a, rank(codes))) if present(zero) else _, 0);
    narrow = Cast(v, to=i8);
    sparse.WithValues(s, narrow if all(Equal(Cast(narrow, to=dtype(v)), v)) else v)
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

  <function name="times_codes(x, s, scale, a)">
    v = as_roomy(x);
    by = as_type(along(scale, 0, 1), dtype(v));
    as_type(sparse.MatMul(v, s) * by if scales_axis(scale, a, 2, 1) else sparse.MatMul(v * by, s), dtype(x))
  </function>
  <function name="convolve_codes(x, s, scale, bias, auto_pad, dilations, group, pads, strides)">
    v = as_roomy(x);
    sums = convolve(v, s, _, shape(s), auto_pad, dilations, group, pads, strides);
    y = as_type(sums * as_type(along(scale, 1, rank(s)), dtype(v)), dtype(x));
    y + along(bias, 1, rank(s)) if present(bias) else y
  </function>

  <rule name="quantised-spmm" assume="finite" shared="allow" doc="A product with a pruned weight behind DequantizeLinear.">
    <match>MatMul(x: dense, DequantizeLinear(w: const[k, n], scale: const, zero?: const, axis=a, output_dtype=t))</match>
    <where>is_pruned_code(w, zero, a)</where>
    <emit>times_codes(x, stored_codes(w, zero, a), scale, a)</emit>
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
    <emit>convolve_codes(x, stored_codes(w, zero, a), scale, bias, auto_pad, dilations, group, pads, strides)</emit>
  </rule>

  <!-- Codes that the model itself stores sparse. These go before "dequantise-entries". -->

  <function name="are_sparse_codes(s, zero)">
    is_const(s) and dtype(s) in [i8, i16] and (not present(zero) or all(Equal(zero, 0)))
  </function>

  <rule name="transpose-sparse-codes" priority="1" shared="allow" doc="Transposes a sparse weight's codes, which folds.">
    <match>Transpose(DequantizeLinear(s: sparse, scale: const, zero?: const, axis=a), perm=p)</match>
    <where>are_sparse_codes(s, zero)</where>
    <emit>
      moved = 1 if proved(size(scale) == 1) else index(p, axis(a, rank(s)));
      DequantizeLinear(sparse.Transpose(as_coo(s), perm=p), scale, zero, axis=moved)
    </emit>
    <example>graph(x: f32[n,2]) { w = DequantizeLinear(sparse.ToDense(csr&lt;i8>[2,2]{(0,1): 3, (1,1): -4}), f32[2]{0.5, 2}, axis=0)
      y = Add(x, Gather(Transpose(w, perm=[1, 0]), 1)); return y }</example>
  </rule>

  <rule name="sparse-codes-spmm" priority="1" assume="finite" shared="allow" doc="A product with such a weight.">
    <match>MatMul(x: dense, DequantizeLinear(s: sparse[k, n], scale: const, zero?: const, axis=a))</match>
    <where>are_sparse_codes(s, zero)</where>
    <emit>times_codes(x, by_rows(s), scale, a)</emit>
    <example>graph(x: f32[n,2]) { w = DequantizeLinear(sparse.ToDense(csr&lt;i8>[2,2]{(0,1): 3, (1,1): -4}), f32[2]{0.5, 2})
      y = MatMul(x, w); return y }</example>
  </rule>

  <rule name="sparse-codes-conv" priority="1" assume="finite" shared="allow" doc="A convolution with such a weight.">
    <match>
      Conv(x, DequantizeLinear(s: sparse, scale: const, zero?: const, axis=a), bias?, kernel_shape=kernel?,
           auto_pad=auto_pad, dilations=dilations?, group=group, pads=pads?, strides=strides?)
    </match>
    <where>scales_axis(scale, a, rank(s), 0) and are_sparse_codes(s, zero)</where>
    <emit>convolve_codes(x, as_coo(s), scale, bias, auto_pad, dilations, group, pads, strides)</emit>
    <example>graph(x: f32[n,1,3]) { s = coo&lt;i8>[2,1,2]{(0,0,1): 3, (1,0,0): -4}
      y = Conv(x, DequantizeLinear(sparse.ToDense(s), f32[2]{0.5, 2}, axis=0), f32[2]{1, 2}); return y }</example>
  </rule>
</rules>
