<?xml version="1.0" encoding="UTF-8"?>
<!-- Quantised operators, ONNX's and ONNX Runtime's. Products stay integer products, so that a pruned
     weight is still found; the others are computed between DequantizeLinear and QuantizeLinear. -->
<rules phase="import">
  <!-- The sums of an integer product, times the scales of its operands. -->
  <function name="rescaled(sums, scale)">Cast(sums, to=f32) * as_type(scale, f32)</function>
  <function name="requantized(sums, scale, y_scale, y_zero)">
    QuantizeLinear(rescaled(sums, as_type(scale, f32) / as_type(y_scale, f32)), const(1, f32), y_zero)
  </function>
  <function name="quantized_like(y, x, scale, zero)">
    QuantizeLinear(y, scale, zero if present(zero) else like(0, x))
  </function>
  <function name="per_row(scale)">Unsqueeze(scale, [1]) if rank(scale) == 1 and size(scale) > 1 else scale</function>

  <rule name="onnx-qlinear-matmul" doc="An integer product, rescaled.">
    <match>onnx.QLinearMatMul(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero)</match>
    <emit>
      scale = widened(per_row(a_scale)) * widened(b_scale);
      requantized(MatMulInteger(a, b, a_zero, b_zero), scale, y_scale, y_zero)
    </emit>
  </rule>
  <rule name="onnx-qlinear-conv" doc="An integer convolution, rescaled.">
    <match>onnx.QLinearConv(x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, b?, **attrs)</match>
    <emit>
      sums = plus(ConvInteger(x, w, x_zero, w_zero, **attrs), per_channel(b, w) if present(b) else _);
      requantized(sums, per_channel(x_scale * w_scale, w), y_scale, y_zero)
    </emit>
  </rule>
  <rule name="onnx-ms-qgemm" doc="An integer Gemm, rescaled.">
    <match>
      com.microsoft.QGemm(a, a_scale, a_zero, b, b_scale, b_zero, c?, y_scale?, y_zero?,
                          alpha=alpha?, transA=ta?, transB=tb?)
    </match>
    <emit>
      sums = plus(MatMulInteger(Transpose(a) if default(ta, 0) != 0 else a,
                                Transpose(b) if default(tb, 0) != 0 else b, a_zero, b_zero), c);
      scale = times(a_scale * b_scale, alpha);
      requantized(sums, scale, y_scale, y_zero) if present(y_scale) else rescaled(sums, scale)
    </emit>
  </rule>
  <function name="integer_linear(a, a_scale, a_zero, b, b_scale, b_zero, bias)">
    sums = MatMulInteger(a, b, a_zero, b_zero);
    plus(typed_like(rescaled(sums, widened(a_scale) * widened(b_scale)), a_scale), bias)
  </function>
  <rule name="onnx-ms-matmul-integer-to-float" doc="An integer product, scaled to floats.">
    <match>com.microsoft.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero?, b_zero?, bias?)</match>
    <emit>integer_linear(a, a_scale, a_zero, b, b_scale, b_zero, bias)</emit>
  </rule>
  <rule name="onnx-ms-dynamic-quantize-matmul" doc="Quantises the activations for an integer product.">
    <match>com.microsoft.DynamicQuantizeMatMul(x, b, b_scale, b_zero?, bias?)</match>
    <emit>
      (a, a_scale, a_zero) = DynamicQuantizeLinear(x);
      integer_linear(a, a_scale, a_zero, b, b_scale, b_zero, bias)
    </emit>
  </rule>

  <rule name="onnx-ms-quantize" doc="ONNX Runtime's copies of the standard operators."
        for="copy, f in (com.microsoft.QuantizeLinear, QuantizeLinear), (com.microsoft.DequantizeLinear, DequantizeLinear)">
    <match>copy(x, scale, zero?, axis=a?)</match>
    <emit>f(x, scale, zero, axis=a)</emit>
  </rule>
  <rule name="onnx-ms-qlinear-binary" doc="Computed in floats."
        for="quantized, f in (com.microsoft.QLinearAdd, Add), (com.microsoft.QLinearMul, Mul)">
    <match>quantized(a, a_scale, a_zero?, b, b_scale, b_zero?, scale, zero?)</match>
    <emit>
      y = f(DequantizeLinear(a, a_scale, a_zero), DequantizeLinear(b, b_scale, b_zero));
      quantized_like(y, a, scale, zero)
    </emit>
  </rule>
  <rule name="onnx-ms-qlinear-unary" doc="Computed in floats."
        for="quantized, f in (com.microsoft.QLinearSigmoid, Sigmoid), (com.microsoft.QLinearLeakyRelu, LeakyRelu)">
    <match>quantized(x, x_scale, x_zero?, scale, zero?, **attrs)</match>
    <emit>quantized_like(f(DequantizeLinear(x, x_scale, x_zero), **attrs), x, scale, zero)</emit>
  </rule>
  <rule name="onnx-ms-qlinear-softmax" doc="Computed in floats, in the form of its opset.">
    <match>com.microsoft.QLinearSoftmax(x, x_scale, x_zero?, scale, zero, opset=v, axis=given?)</match>
    <emit>
      a = default(given, -1 if v >= 13 else 1);
      real = DequantizeLinear(x, x_scale, x_zero);
      y = Softmax(real, axis=a) if v >= 13 else reshaped(Softmax(Flatten(real, axis=a)), Shape(x));
      QuantizeLinear(y, scale, zero)
    </emit>
  </rule>
  <rule name="onnx-ms-qlinear-where" doc="Computed in floats.">
    <match>com.microsoft.QLinearWhere(c, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero)</match>
    <emit>QuantizeLinear(Where(c, DequantizeLinear(a, a_scale, a_zero), DequantizeLinear(b, b_scale, b_zero)), scale, zero)</emit>
  </rule>
  <rule name="onnx-ms-qlinear-concat" doc="Computed in floats.">
    <match>com.microsoft.QLinearConcat(scale, zero, triples..., axis=a)</match>
    <where>len(triples) > 0 and len(triples) % 3 == 0</where>
    <emit>
      parts = [DequantizeLinear(triples[3 * i:3 * i + 3]...) for i in range(len(triples) // 3)];
      QuantizeLinear(Concat(parts..., axis=a), scale, zero)
    </emit>
  </rule>
  <rule name="onnx-ms-qlinear-global-average-pool" doc="Computed in floats.">
    <match>com.microsoft.QLinearGlobalAveragePool(x, x_scale, x_zero, scale, zero, channels_last=last?)</match>
    <emit>
      axes = range(1, rank(x) - 1) if default(last, 0) != 0 else range(2, rank(x));
      QuantizeLinear(ReduceMean(DequantizeLinear(x, x_scale, x_zero), axes), scale, zero)
    </emit>
  </rule>
  <rule name="onnx-ms-qlinear-average-pool" doc="Computed in floats.">
    <match>com.microsoft.QLinearAveragePool(x, x_scale, x_zero?, scale, zero?, channels_last=last?, **attrs)</match>
    <where>default(last, 0) == 0</where>
    <emit>quantized_like(AveragePool(DequantizeLinear(x, x_scale, x_zero), **attrs), x, scale, zero)</emit>
  </rule>

  <!-- Numbers of fewer than eight bits get a byte each, the lowest bits first along the last axis. -->
  <function name="unpacked(bytes, bits)">
    fields = [Unsqueeze(BitwiseAnd(BitShift(bytes, i * bits, direction="RIGHT"), 15 if bits == 4 else 3), [-1])
              for i in range(8 // bits)] if 8 > bits else _;
    Reshape(Concat(fields..., axis=-1), [shape(bytes)[:-1]..., -1]) if 8 > bits else bytes
  </function>
  <!-- ONNX numbers its unsigned narrow types 21 and 25, and the signed ones 22 and 26. -->
  <function name="narrow_integers(bytes, bits, type, dims)">
    codes = reshaped(Slice(unpacked(bytes, bits), [0], [product(dims)]), dims);
    half = 8 if bits == 4 else 2;
    Cast(BitwiseXor(codes, half), to=i8) - half if type in [22, 26] else codes
  </function>
  <rule name="onnx-dequantize-narrow" shared="allow" doc="Widens a constant of 4 or 2 bits to 8."
        for="narrow, bits in (onnx.Int4Constant, 4), (onnx.Int2Constant, 2)">
    <match>DequantizeLinear(narrow(bytes, data_type=t, dims=dims), scale, **attrs)</match>
    <emit>DequantizeLinear(narrow_integers(bytes, bits, t, dims), scale, **attrs)</emit>
  </rule>
  <rule name="onnx-dequantize-narrow-zero" shared="allow" doc="Widens a constant of 4 or 2 bits, and its zero point, to 8."
        for="narrow, bits in (onnx.Int4Constant, 4), (onnx.Int2Constant, 2)">
    <match>
      DequantizeLinear(narrow(bytes, data_type=t, dims=dims), scale,
                       narrow(zero, data_type=t, dims=zero_dims), **attrs)
    </match>
    <emit>
      DequantizeLinear(narrow_integers(bytes, bits, t, dims), scale,
                       narrow_integers(zero, bits, t, zero_dims), **attrs)
    </emit>
  </rule>
  <rule name="onnx-cast-narrow" shared="allow" doc="Widens a constant of 4 or 2 bits to 8."
        for="narrow, bits in (onnx.Int4Constant, 4), (onnx.Int2Constant, 2)">
    <match>Cast(narrow(bytes, data_type=t, dims=dims), to=to)</match>
    <emit>Cast(narrow_integers(bytes, bits, t, dims), to=to)</emit>
  </rule>
  <rule name="onnx-ms-matmul-nbits" doc="A product with a weight that is quantised in blocks.">
    <match>
      com.microsoft.MatMulNBits(x, b, scales, zeros?, groups?, bias?, K=k, N=n, bits=given?,
                                block_size=block, accuracy_level=level?, weight_prepacked=packed?)
    </match>
    <where>default(given, 4) in [2, 4, 8] and block > 0 and not present(groups) and default(packed, 0) == 0</where>
    <emit>
      bits = default(given, 4);
      blocks = (k + block - 1) // block;
      codes = Transpose(Slice(unpacked(Reshape(b, [n, -1]), bits), [0], [k], [1]));
      scale = Transpose(Reshape(scales, [n, blocks]));
      zero = filled(scale, const(128 if bits == 8 else 8 if bits == 4 else 2, u8)) if not present(zeros) else
             Transpose(Reshape(zeros, [n, blocks])) if is_float(zeros) else
             Transpose(Slice(unpacked(Reshape(zeros, [n, -1]), bits), [0], [blocks], [1]));
      w = DequantizeLinear(codes, scale, zero, axis=0, block_size=block) if not is_float(zero) else
          DequantizeLinear(codes, scale, axis=0, block_size=block)
          - Gather(zero * scale, counting(k) / block);
      plus(MatMul(x, w), bias)
    </emit>
  </rule>
  <!-- An index out of range is an error here, where ONNX Runtime gives zeros. -->
  <function name="gathered_blocks(codes, indices, scales, zeros, block)">
    DequantizeLinear(Gather(codes, indices), Gather(scales, indices), Gather(zeros, indices) if present(zeros) else _,
                     axis=-1, block_size=default(block, 128))
  </function>
  <rule name="onnx-ms-gather-block-quantized" shared="allow" doc="Rows of a table of 4-bit integers, quantised in blocks.">
    <match>
      com.microsoft.GatherBlockQuantized(onnx.Int4Constant(bytes, data_type=t, dims=[rows, columns]), indices, scales,
                                         bits=bits?, block_size=block?, gather_axis=along?, quantize_axis=across?)
    </match>
    <where>default(along, 0) in [0, -2] and default(across, 1) in [1, -1] and t == 22</where>
    <emit>gathered_blocks(narrow_integers(bytes, 4, t, [rows, columns]), indices, scales, _, block)</emit>
  </rule>
  <rule name="onnx-ms-gather-block-quantized-zero" shared="allow" doc="The same with zero points.">
    <match>
      com.microsoft.GatherBlockQuantized(onnx.Int4Constant(bytes, data_type=t, dims=[rows, columns]), indices, scales,
                                         onnx.Int4Constant(zeros, data_type=t, dims=zero_dims),
                                         bits=bits?, block_size=block?, gather_axis=along?, quantize_axis=across?)
    </match>
    <where>default(along, 0) in [0, -2] and default(across, 1) in [1, -1]</where>
    <emit>
      gathered_blocks(narrow_integers(bytes, 4, t, [rows, columns]), indices, scales,
                      narrow_integers(zeros, 4, t, zero_dims), block)
    </emit>
  </rule>
</rules>
