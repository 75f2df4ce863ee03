<?xml version="1.0" encoding="UTF-8"?>
<!-- OpenVINO's elementwise operators and reductions, and what the other openvino files share. The
     number after an operator's name is its opset. -->
<rules phase="import">
  <!-- Sizes and axes come as scalars or vectors of any integer type. -->
  <function name="as_ints(x)">Cast(Reshape(x, [-1]), to=i64)</function>
  <function name="one_int(x)">value(as_ints(x))[0]</function>

  <rule name="ov-unary" doc="A function of one value."
        for="f, g in (ov.Abs_1, Abs), (ov.Acos_1, Acos), (ov.Acosh_4, Acosh), (ov.Asin_1, Asin), (ov.Asinh_4, Asinh),
             (ov.Atan_1, Atan), (ov.Atanh_4, Atanh), (ov.BitwiseNot_13, BitwiseNot), (ov.Ceiling_1, Ceil),
             (ov.Cos_1, Cos), (ov.Cosh_1, Cosh), (ov.Erf_1, Erf), (ov.Exp_1, Exp), (ov.Floor_1, Floor),
             (ov.Gelu_2, Gelu), (ov.HSwish_4, HardSwish), (ov.Identity_16, Identity), (ov.IsNaN_10, IsNaN),
             (ov.Log_1, Log), (ov.LogicalNot_1, Not), (ov.Mish_4, Mish), (ov.Negative_1, Neg), (ov.ReLU_1, Relu),
             (ov.Sigmoid_1, Sigmoid), (ov.Sign_1, Sign), (ov.Sin_1, Sin), (ov.Sinh_1, Sinh),
             (ov.SoftPlus_4, Softplus), (ov.SoftSign_9, Softsign), (ov.Sqrt_1, Sqrt), (ov.Tan_1, Tan),
             (ov.Tanh_1, Tanh)">
    <match>f(x)</match>
    <emit>g(x)</emit>
  </rule>
  <rule name="ov-binary" doc="A function of two values."
        for="f, g in (ov.Add_1, Add), (ov.Subtract_1, Sub), (ov.Multiply_1, Mul), (ov.Power_1, Pow),
             (ov.Maximum_1, Max), (ov.Minimum_1, Min), (ov.Equal_1, Equal), (ov.Greater_1, Greater),
             (ov.GreaterEqual_1, GreaterOrEqual), (ov.Less_1, Less), (ov.LessEqual_1, LessOrEqual),
             (ov.LogicalAnd_1, And), (ov.LogicalOr_1, Or), (ov.LogicalXor_1, Xor), (ov.LogicalXor_2, Xor),
             (ov.Xor_1, Xor)">
    <match>f(a, b)</match>
    <emit>g(a, b)</emit>
  </rule>
  <rule name="ov-bitwise" doc="On bools these are the logical operators."
        for="f, g, h in (ov.BitwiseAnd_13, BitwiseAnd, And), (ov.BitwiseOr_13, BitwiseOr, Or),
             (ov.BitwiseXor_13, BitwiseXor, Xor)">
    <match>f(a, b)</match>
    <emit>h(a, b) if dtype(a) == bool else g(a, b)</emit>
  </rule>
  <rule name="ov-not-equal" doc="The opposite of Equal.">
    <match>ov.NotEqual_1(a, b)</match>
    <emit>Not(Equal(a, b))</emit>
  </rule>
  <rule name="ov-divide" doc="Integers round down, unless m_pythondiv is off.">
    <match>ov.Divide_1(a, b, m_pythondiv=down?)</match>
    <emit>a / b if is_float(a) or default(down, 1) == 0 else (a - Mod(a, b)) / b</emit>
  </rule>
  <rule name="ov-mod" doc="The remainder with the dividend's sign.">
    <match>ov.Mod_1(a, b)</match>
    <emit>Mod(a, b, fmod=1)</emit>
  </rule>
  <rule name="ov-floor-mod" doc="The remainder with the divisor's sign.">
    <match>ov.FloorMod_1(a, b)</match>
    <emit>a - Floor(a / b) * b if is_float(a) else Mod(a, b)</emit>
  </rule>
  <rule name="ov-squared-difference" doc="(a - b) squared.">
    <match>ov.SquaredDifference_1(a, b)</match>
    <emit>d = a - b; d * d</emit>
  </rule>
  <rule name="ov-select" doc="Where.">
    <match>ov.Select_1(c, a, b)</match>
    <emit>Where(c, a, b)</emit>
  </rule>
  <rule name="ov-convert" doc="A Cast.">
    <match>ov.Convert_1(x, destination_type=t)</match>
    <where>t in [f32, f16, bf16, f64, bool, i8, u8, i16, u16, i32, u32, i64, u64]</where>
    <emit>Cast(x, to=t)</emit>
  </rule>
  <rule name="ov-convert-like" doc="A Cast to the other input's element type.">
    <match>ov.ConvertLike_1(x, other)</match>
    <emit>Cast(x, to=dtype(other))</emit>
  </rule>
  <rule name="ov-is-inf" doc="Whether a number is infinite.">
    <match>ov.IsInf_10(x, **attrs)</match>
    <emit>IsInf(x, **attrs)</emit>
  </rule>
  <rule name="ov-is-finite" doc="Whether it is neither infinite nor NaN.">
    <match>ov.IsFinite_10(x)</match>
    <emit>Not(Or(IsInf(x), IsNaN(x)))</emit>
  </rule>
  <rule name="ov-round" doc="Halves go to the even number, or away from zero.">
    <match>ov.Round_5(x, mode=mode)</match>
    <emit>
      x if not is_float(x) else Round(x) if mode == "half_to_even" else
      Where(Equal(Abs(x - Round(x)), 0.5), x + Sign(x) * 0.5, Round(x))
    </emit>
  </rule>

  <!-- Activations. -->
  <rule name="ov-clamp" doc="For integers, the bounds round inwards.">
    <match>ov.Clamp_1(x, min=low, max=high)</match>
    <emit>
      Clip(x, low, high) if is_float(x) else
      Clip(x, Cast(Ceil(const(low, f64)), to=dtype(x)), Cast(Floor(const(high, f64)), to=dtype(x)))
    </emit>
  </rule>
  <rule name="ov-elu" doc="Elu.">
    <match>ov.Elu_1(x, alpha=a)</match>
    <emit>Elu(x, alpha=a)</emit>
  </rule>
  <rule name="ov-selu" doc="Selu, with its constants as inputs.">
    <match>ov.Selu_1(x, a: const, g: const)</match>
    <emit>Selu(x, alpha=a, gamma=g)</emit>
  </rule>
  <rule name="ov-gelu" doc="Gelu in either form.">
    <match>ov.Gelu_7(x, approximation_mode=mode?)</match>
    <emit>Gelu(x, approximate="tanh" if mode == "tanh" else "none")</emit>
  </rule>
  <rule name="ov-swish" doc="x * Sigmoid(beta * x).">
    <match>ov.Swish_4(x, beta?)</match>
    <emit>x * Sigmoid(x * beta if present(beta) else x)</emit>
  </rule>
  <rule name="ov-h-sigmoid" doc="HardSigmoid with a slope of a sixth.">
    <match>ov.HSigmoid_5(x)</match>
    <emit>HardSigmoid(x, alpha=1 / 6)</emit>
  </rule>
  <rule name="ov-hard-sigmoid" doc="HardSigmoid, with its constants as inputs.">
    <match>ov.HardSigmoid_1(x, a: const, b: const)</match>
    <emit>HardSigmoid(x, alpha=a, beta=b)</emit>
  </rule>
  <rule name="ov-prelu" doc="A vector of slopes goes along the channels if it fits them, and else broadcasts.">
    <match>ov.PReLU_1(x, slope)</match>
    <emit>
      along_channels = rank(slope) == 1 and rank(x) > 2 and size(slope) > 1 and shape(x)[1] == size(slope);
      PRelu(x, on_channels(slope, x) if along_channels else slope)
    </emit>
  </rule>
  <rule name="ov-softmax" doc="Along one axis."
        for="f, g in (ov.SoftMax_1, Softmax), (ov.SoftMax_8, Softmax), (ov.LogSoftmax_5, LogSoftmax)">
    <match>f(x, axis=a?)</match>
    <emit>g(x, axis=default(a, 1))</emit>
  </rule>
  <rule name="ov-fake-quantize" doc="Rounds to a number of levels between two bounds, and maps those to two others.">
    <match>ov.FakeQuantize_1(x, low, high, first, last, levels=n)</match>
    <emit>
      level = Round((x - low) / (high - low) * (n - 1));
      rounded = level / (n - 1) * (last - first) + first;
      Where(LessOrEqual(x, Min(low, high)), first, Where(Greater(x, Max(low, high)), last, rounded))
    </emit>
  </rule>

  <!-- Reductions. No axes means no reduction. -->
  <rule name="ov-reduce" doc="Along some axes."
        for="f, g in (ov.ReduceSum_1, ReduceSum), (ov.ReduceMean_1, ReduceMean), (ov.ReduceMax_1, ReduceMax),
             (ov.ReduceMin_1, ReduceMin), (ov.ReduceProd_1, ReduceProd), (ov.ReduceL1_4, ReduceL1),
             (ov.ReduceL2_4, ReduceL2)">
    <match>f(x, axes, keep_dims=keep?)</match>
    <emit>x if size(axes) == 0 else g(x, as_ints(axes), keepdims=default(keep, 0))</emit>
  </rule>
  <rule name="ov-reduce-logical" doc="Whether all, or any, hold."
        for="f, g in (ov.ReduceLogicalAnd_1, ReduceMin), (ov.ReduceLogicalOr_1, ReduceMax)">
    <match>f(x, axes, keep_dims=keep?)</match>
    <emit>Cast(g(Cast(x, to=i32), as_ints(axes), keepdims=default(keep, 0), noop_with_empty_axes=1), to=bool)</emit>
  </rule>
  <rule name="ov-cum-sum" doc="Running sums.">
    <match>ov.CumSum_3(x, a?, **attrs)</match>
    <emit>CumSum(x, as_number(a) if present(a) else 0, **attrs)</emit>
  </rule>
  <rule name="ov-top-k" doc="The largest or smallest, by value." for="f in ov.TopK_1, ov.TopK_3, ov.TopK_11">
    <match>f(x, k, axis=a, mode=mode, sort=order, index_element_type=t?, stable=stable?)</match>
    <where>order != "index" or k == 1</where>
    <emit>
      (values, places) = TopK(x, as_ints(k), axis=a, largest=mode == "max");
      values, Cast(places, to=default(t, i32))
    </emit>
  </rule>
</rules>
