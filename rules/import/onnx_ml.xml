<?xml version="1.0" encoding="UTF-8"?>
<!-- The linear and scaling operators of ai.onnx.ml, in forms under which a sparse input stays so. -->
<rules phase="import">
  <function name="as_rows(x)">Unsqueeze(as_type(x, f32), [0]) if proved(rank(x) == 1) else as_type(x, f32)</function>
  <function name="linear_scores(x, coefficients, intercepts, count)">
    scores = MatMul(as_rows(x), Transpose(Reshape(const(coefficients, f32), [count, -1])));
    scores + const(intercepts, f32) if len(default(intercepts, [])) > 0 else scores
  </function>
  <function name="post_transformed(scores, how)">
    scores if how == "NONE" else
    Softmax(scores, axis=-1) if how == "SOFTMAX" else
    Sigmoid(scores) if how == "LOGISTIC" else
    refuse("the post_transform must be NONE, SOFTMAX or LOGISTIC")
  </function>

  <operator name="ai.onnx.ml.CategoryMapper" doc="Maps integers to strings, or back.">
    <input>x</input>
    <attribute name="cats_int64s" type="ints"/>
    <attribute name="cats_strings" type="strings"/>
    <attribute name="default_int64" type="int"/>
    <attribute name="default_string" type="string"/>
  </operator>
  <rule name="onnx-linear-classifier" doc="A score for each class, and the label of the best.">
    <match>
      ai.onnx.ml.LinearClassifier(x, coefficients=w, intercepts=b, classlabels_ints=numbers?,
                                  classlabels_strings=names?, post_transform=how?, multi_class=m?)
    </match>
    <where>len(b) > 1 and len(b) == len(default(names, default(numbers, [])))</where>
    <emit>
      scores = linear_scores(x, w, b, len(b));
      best = ArgMax(scores, axis=1, keepdims=0);
      ai.onnx.ml.CategoryMapper(best, cats_int64s=range(len(b)), cats_strings=names) if present(names)
      else Gather(const(numbers, i64), best),
      post_transformed(scores, default(how, "NONE"))
    </emit>
  </rule>
  <rule name="onnx-linear-regressor" doc="A score for each target.">
    <match>ai.onnx.ml.LinearRegressor(x, coefficients=w, intercepts=b?, targets=count?, post_transform=how?)</match>
    <where>default(count, 1) > 1 or default(how, "NONE") == "NONE"</where>
    <emit>post_transformed(linear_scores(x, w, b, default(count, 1)), default(how, "NONE"))</emit>
  </rule>
  <rule name="onnx-normalizer" doc="Divides each row by its norm; a row of zeros stays."
        for='name, norm in ("MAX", ReduceMax), ("L1", ReduceL1), ("L2", ReduceL2)'>
    <match>ai.onnx.ml.Normalizer(x, norm=given?)</match>
    <where>default(given, "MAX") == name</where>
    <emit>v = as_type(x, f32); over_norm(v, norm(v, [-1]))</emit>
  </rule>
  <rule name="onnx-scaler" doc="(x - offset) * scale, without the offset if that is zero.">
    <match>ai.onnx.ml.Scaler(x, offset=given, scale=scale)</match>
    <emit>
      t = f64 if dtype(x) == f64 else f32;
      offset = const(given, t);
      centred = as_type(x, t) if all(Equal(offset, 0)) else as_type(x, t) - offset;
      as_type(centred * const(scale, t), f32)
    </emit>
  </rule>
  <rule name="onnx-binarizer" doc="One above the threshold, else zero.">
    <match>ai.onnx.ml.Binarizer(x, threshold=t?)</match>
    <where>is_float(x)</where>
    <emit>Cast(Greater(x, default(t, 0.0)), to=dtype(x))</emit>
  </rule>
  <rule name="onnx-imputer" doc="Replaces a marker, which may be NaN.">
    <match>ai.onnx.ml.Imputer(x, imputed_value_floats=values, replaced_value_float=given?, replaced_value_int64=i?)</match>
    <where>is_float(x)</where>
    <emit>
      marker = like(default(given, 0.0), x);
      Where(IsNaN(x) if all(IsNaN(marker)) else Equal(x, marker), const(values, dtype(x)), x)
    </emit>
  </rule>
  <rule name="onnx-array-feature-extractor" doc="A Gather along the last axis.">
    <match>ai.onnx.ml.ArrayFeatureExtractor(x, indices)</match>
    <where>known(dtype(x))</where>
    <emit>Gather(Unsqueeze(x, [0]) if rank(x) == 1 else x, Reshape(indices, [-1]), axis=-1)</emit>
  </rule>
  <rule name="onnx-one-hot-encoder" doc="Compares with each integer category.">
    <match>ai.onnx.ml.OneHotEncoder(x, cats_int64s=categories, zeros=zeros?)</match>
    <where>default(zeros, 1) != 0</where>
    <emit>Cast(Equal(Unsqueeze(as_type(x, i64), [-1]), const(categories, i64)), to=f32)</emit>
  </rule>
</rules>
