<?xml version="1.0" encoding="UTF-8"?>
<!-- TensorFlow's arithmetic and reductions. A file may leave out an attribute that has its default. -->
<rules phase="import">
  <function name="is_set(flag)">default(flag, 0) != 0</function>
  <function name="the_int(x)">value(as_list(x))[0]</function>
  <function name="flattened(x)">Reshape(x, [-1])</function>
  <function name="zeros_of(sizes, x)">Expand(like(0, x), sizes)</function>

  <rule name="tf-unary" doc="A function of one value."
        for="f, g in (tf.Abs, Abs), (tf.Acos, Acos), (tf.Acosh, Acosh), (tf.Asin, Asin), (tf.Asinh, Asinh), (tf.Atan, Atan),
             (tf.Atanh, Atanh), (tf.Ceil, Ceil), (tf.Cos, Cos), (tf.Cosh, Cosh), (tf.Elu, Elu), (tf.Erf, Erf), (tf.Exp, Exp),
             (tf.Floor, Floor), (tf.Inv, Reciprocal), (tf.Invert, BitwiseNot), (tf.IsInf, IsInf), (tf.IsNan, IsNaN),
             (tf.Log, Log), (tf.LogSoftmax, LogSoftmax), (tf.LogicalNot, Not), (tf.Neg, Neg), (tf.Reciprocal, Reciprocal),
             (tf.Relu, Relu), (tf.Rint, Round), (tf.Selu, Selu), (tf.Sigmoid, Sigmoid), (tf.Sign, Sign), (tf.Sin, Sin),
             (tf.Sinh, Sinh), (tf.Softmax, Softmax), (tf.Softplus, Softplus), (tf.Softsign, Softsign), (tf.Sqrt, Sqrt),
             (tf.Tan, Tan), (tf.Tanh, Tanh), (tf.MatrixDeterminant, Det)">
    <match>f(x)</match>
    <emit>g(x)</emit>
  </rule>

  <function name="tf_erfc(x)">1 - Erf(x)</function>
  <function name="tf_round(x)">Round(x) if is_float(x) else x</function>
  <function name="tf_is_finite(x)">Not(Or(IsNaN(x), IsInf(x)))</function>
  <function name="tf_l2_loss(x)">ReduceSumSquare(x, keepdims=0) / 2</function>
  <!-- Both keep their precision near 0, by dividing out the rounding error of 1 + x. -->
  <function name="tf_log1p(x)">u = x + 1; Where(Or(Equal(u, 1), Equal(x, inf)), x, Log(u) * (x / (u - 1)))</function>
  <function name="tf_expm1(x)">u = Exp(x); Where(Greater(Abs(x), 1), u - 1, Where(Equal(u, 1), x, (u - 1) * x / Log(u)))</function>
  <rule name="tf-unary-formula" doc="A formula of one value."
        for="f, g in (tf.Square, square), (tf.Rsqrt, rsqrt), (tf.Relu6, relu6), (tf.Erfc, tf_erfc), (tf.Round, tf_round),
             (tf.IsFinite, tf_is_finite), (tf.L2Loss, tf_l2_loss), (tf.Log1p, tf_log1p), (tf.Expm1, tf_expm1)">
    <match>f(x)</match>
    <emit>g(x)</emit>
  </rule>
  <rule name="tf-leaky-relu" doc="Its slope is 0.2 by default.">
    <match>tf.LeakyRelu(x, alpha=a?)</match>
    <emit>LeakyRelu(x, alpha=default(a, 0.2))</emit>
  </rule>
  <rule name="tf-cast" doc="To another element type.">
    <match>tf.Cast(x, DstT=t, Truncate=cuts?)</match>
    <where>not is_set(cuts)</where>
    <emit>as_type(x, t)</emit>
  </rule>
  <rule name="tf-check" for="f in tf.CheckNumerics, tf.CheckNumericsV2, tf.EnsureShape, tf.Print" doc="A check is left out.">
    <match>f(x, more..., **_)</match>
    <emit>x</emit>
  </rule>

  <rule name="tf-binary" doc="A function of two values."
        for="f, g in (tf.Add, Add), (tf.AddV2, Add), (tf.Sub, Sub), (tf.Mul, Mul), (tf.Div, Div), (tf.RealDiv, Div), (tf.Pow, Pow),
             (tf.Maximum, Max), (tf.Minimum, Min), (tf.Greater, Greater), (tf.GreaterEqual, GreaterOrEqual), (tf.Less, Less),
             (tf.LessEqual, LessOrEqual), (tf.LogicalAnd, And), (tf.LogicalOr, Or), (tf.BitwiseAnd, BitwiseAnd),
             (tf.BitwiseOr, BitwiseOr), (tf.BitwiseXor, BitwiseXor)">
    <match>f(a, b)</match>
    <emit>g(a, b)</emit>
  </rule>

  <function name="tf_squared_difference(a, b)">square(a - b)</function>
  <function name="tf_remainder(a, b)">Mod(a, b, fmod=1)</function>
  <function name="tf_truncate_div(a, b)">q = a / b; Sign(q) * Floor(Abs(q)) if is_float(a) else q</function>
  <function name="tf_div_no_nan(a, b)">Where(Equal(b, 0), like(0, a), a / b)</function>
  <function name="tf_mul_no_nan(a, b)">Where(Equal(b, 0), like(0, a), a * b)</function>
  <function name="tf_xdivy(a, b)">Where(Equal(a, 0), like(0, a), a / b)</function>
  <function name="tf_xlogy(a, b)">Where(Equal(a, 0), like(0, a), a * Log(b))</function>
  <rule name="tf-binary-formula" doc="A formula of two values."
        for="f, g in (tf.SquaredDifference, tf_squared_difference), (tf.FloorDiv, floor_div), (tf.FloorMod, floor_mod),
             (tf.Mod, tf_remainder), (tf.TruncateMod, tf_remainder), (tf.TruncateDiv, tf_truncate_div), (tf.Atan2, atan2),
             (tf.DivNoNan, tf_div_no_nan), (tf.MulNoNan, tf_mul_no_nan), (tf.Xdivy, tf_xdivy), (tf.Xlogy, tf_xlogy)">
    <match>f(a, b)</match>
    <emit>g(a, b)</emit>
  </rule>
  <rule name="tf-equal" for="f, same in (tf.Equal, 1), (tf.NotEqual, 0)" doc="Shapes that do not broadcast are always an error.">
    <match>f(a, b, incompatible_shape_error=strict?)</match>
    <emit>Equal(a, b) if same == 1 else Not(Equal(a, b))</emit>
  </rule>
  <operator name="tf.AddN" doc="The sum of its inputs."><input>xs...</input></operator>
  <rule name="tf-add-n" doc="A sum, from left to right.">
    <match>tf.AddN(x, more...)</match>
    <emit>x if len(more) == 0 else tf.AddN(x + more[0], more[1:]...)</emit>
  </rule>
  <rule name="tf-clip" doc="The bounds may be tensors.">
    <match>tf.ClipByValue(x, low, high)</match>
    <emit>Max(Min(x, high), low)</emit>
  </rule>
  <rule name="tf-select" for="f, g in (tf.Select, select), (tf.SelectV2, Where)" doc="Chooses elements, or rows.">
    <match>f(c, a, b)</match>
    <emit>g(c, a, b)</emit>
  </rule>
  <rule name="tf-bucketize" doc="Counts the boundaries at or below each element.">
    <match>tf.Bucketize(x, boundaries=edges)</match>
    <emit>bucketize(x, edges)</emit>
  </rule>

  <!-- Along axes -->

  <rule name="tf-reduce" doc="No axes means no reduction."
        for="f, g in (tf.Sum, ReduceSum), (tf.Mean, ReduceMean), (tf.Max, ReduceMax), (tf.Min, ReduceMin), (tf.Prod, ReduceProd),
             (tf.EuclideanNorm, ReduceL2)">
    <match>f(x, axes, keep_dims=keep?)</match>
    <emit>g(x, as_list(axes), keepdims=default(keep, 0), noop_with_empty_axes=0 if proved(size(axes) > 0) else 1)</emit>
  </rule>
  <rule name="tf-reduce-truths" for="f, all_of in (tf.All, 1), (tf.Any, 0)" doc="Counts the false, or the true.">
    <match>f(x, axes, keep_dims=keep?)</match>
    <emit>
      count = ReduceSum(Cast(Not(x) if all_of == 1 else x, to=i64), as_list(axes), keepdims=default(keep, 0), noop_with_empty_axes=1);
      Equal(count, 0) if all_of == 1 else Greater(count, 0)
    </emit>
  </rule>
  <rule name="tf-arg-extremum" for="f, g in (tf.ArgMax, ArgMax), (tf.ArgMin, ArgMin)" doc="The place of the first extreme.">
    <match>f(x, a, output_type=t?)</match>
    <emit>as_type(g(Cast(x, to=i32) if dtype(x) == bool else x, axis=the_int(a), keepdims=0), default(t, i64))</emit>
  </rule>
  <rule name="tf-cumsum" doc="Running sums.">
    <match>tf.Cumsum(x, a, exclusive=e?, reverse=r?)</match>
    <emit>CumSum(x, as_type(as_number(a), i64), exclusive=e, reverse=r)</emit>
  </rule>
  <rule name="tf-top-k" doc="Always sorted.">
    <match>tf.TopKV2(x, k, sorted=in_order?, index_type=t?)</match>
    <emit>(values, places) = TopK(x, as_list(k)); values, as_type(places, default(t, i32))</emit>
  </rule>

  <!-- Products -->

  <function name="swapped_if(x, flag)">
    Transpose(x, perm=[range(rank(x) - 2)..., rank(x) - 1, rank(x) - 2]) if is_set(flag) else x
  </function>
  <rule name="tf-matmul" for="f in tf.MatMul, tf.SparseMatMul" doc="Either side may be transposed.">
    <match>f(a, b, transpose_a=ta?, transpose_b=tb?)</match>
    <emit>MatMul(swapped_if(a, ta), swapped_if(b, tb))</emit>
  </rule>
  <rule name="tf-batch-matmul" for="f in tf.BatchMatMul, tf.BatchMatMulV2, tf.BatchMatMulV3" doc="The same in batches.">
    <match>f(a, b, adj_x=ta?, adj_y=tb?, Tout=t?)</match>
    <emit>MatMul(swapped_if(as_type(a, default(t, dtype(a))), ta), swapped_if(as_type(b, default(t, dtype(a))), tb))</emit>
  </rule>
  <rule name="tf-einsum" doc="The same notation.">
    <match>tf.Einsum(xs..., equation=e)</match>
    <emit>Einsum(xs..., equation=e)</emit>
  </rule>

  <!-- What the reader makes of control flow. -->

  <rule name="tf-truth" doc="A scalar holds unless it is 0, and any other tensor unless it is empty.">
    <match>tf.flow.Truth(x)</match>
    <emit>as_type(x, bool) if rank(x) == 0 else Greater(Size(x), 0)</emit>
  </rule>
  <rule name="tf-chooses" doc="Whether a Case takes this branch.">
    <match>tf.flow.Chooses(chosen, branch=k)</match>
    <emit>Equal(chosen, k)</emit>
  </rule>
</rules>
