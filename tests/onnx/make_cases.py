#!/usr/bin/env python3
"""Writes tests/data/onnx: small models with what ONNX Runtime computes for them. Needs onnx and onnxruntime.

Beside its own outputs, each model has the constant outputs "given/INPUT" and "expected/OUTPUT".
"""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

FOLDER = Path(__file__).resolve().parent.parent / "data" / "onnx"
rng = np.random.default_rng(0)
Named = dict[str, Any]


def floats(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape).astype(np.float32)


def codes(*shape: int, dtype: Any = np.uint8) -> np.ndarray:
    return rng.integers(-60 if dtype == np.int8 else 0, 60 if dtype == np.int8 else 256, shape).astype(dtype)


def f32(value: Any) -> np.ndarray:
    return np.array(value, np.float32)


def i32(value: Any) -> np.ndarray:
    return np.array(value, np.int32)


def i64(value: Any) -> np.ndarray:
    return np.array(value, np.int64)


def u8(value: Any) -> np.ndarray:
    return np.array(value, np.uint8)


def compute(model: onnx.ModelProto, feed: dict[str, np.ndarray], reference: bool) -> list[Any]:
    if reference:
        return list(ReferenceEvaluator(model).run(None, feed))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed))


def describe(name: str, array: np.ndarray) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def case(name: str, opset: int, nodes: str, functions: str = "", reference: bool = False, **tensors: Any) -> None:
    """Names that start with x are inputs, the other tensors initializers, and results that start with y outputs.

    With `reference`, for what ONNX Runtime lacks, the oracle is ONNX's own evaluator.
    """
    global rng
    nodes = nodes.replace("ms.", "com.microsoft.").replace("ml.", "ai.onnx.ml.")
    imports = f'["": {opset}, "com.microsoft": 1, "ai.onnx.ml": 1, "local": 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> g () => () {{ {nodes} }} {functions}")
    graph = model.graph
    feed = {key: value for key, value in tensors.items() if key.startswith("x")}
    graph.input.extend(describe(key, value) for key, value in feed.items())
    for key, value in tensors.items():
        if key not in feed:
            graph.initializer.append(value if isinstance(value, TensorProto) else numpy_helper.from_array(value, key))
    outputs = [result for node in graph.node for result in node.output if result.startswith("y")]
    graph.output.extend(onnx.ValueInfoProto(name=output) for output in outputs)
    extras = {f"expected/{key}": np.asarray(value) for key, value in zip(outputs, compute(model, feed, reference))}
    for key, value in (extras | {f"given/{key}": value for key, value in feed.items()}).items():
        graph.initializer.append(numpy_helper.from_array(value, key))
        graph.output.append(onnx.ValueInfoProto(name=key))
    onnx.save(model, FOLDER / f"{name}.onnx")
    rng = np.random.default_rng(zlib.crc32(name.encode()))


def older_forms() -> None:
    x = floats(2, 3, 4)
    image = floats(1, 2, 4, 5)
    case("opset7", 7, """
        y1 = Softmax(x)  y2 = LogSoftmax<axis=2>(x)  y3 = Hardmax<axis=1>(x)  y4 = Clip<max=0.5>(x)
        y5 = Pad<pads=[0,1,0,0,0,2], value=1.5>(x)  y6 = Slice<starts=[1], ends=[3], axes=[2]>(x)
        y7, y8 = TopK<k=2>(x)  y9 = ReduceL2(x)  u = Unsqueeze<axes=[0]>(x)  y10 = Squeeze(u)
        y11, y12 = Split<axis=2, split=[1,3]>(x)  y13 = Dropout(x)  y14 = Upsample<scales=[1.0,1.0,2.0,1.5]>(x2)
        y15 = BatchNormalization<spatial=0>(x, s, s, s, v)""", x=x, x2=image, s=floats(3, 4), v=abs(floats(3, 4)))
    case("opset10", 10, """
        y1 = Resize(x, mixed)  y2 = Resize<mode="linear">(x, mixed)  y3 = Resize(x, x2)
        y4 = RoiAlign<output_height=2, output_width=2, sampling_ratio=2>(x, rois, batches)""",
         x=image, x2=f32([1, 1, 1.5, 0.6]), mixed=f32([1, 1, 0.6, 1.7]), rois=f32([[0, 0, 3, 2]]), batches=i64([0]))
    case("opset18", 18, """
        y1 = GroupNormalization<num_groups=2>(x, s, b)  y2 = CenterCropPad<axes=[-1,1]>(x, sizes)
        y3 = LpNormalization<p=1, axis=1>(x)  y4 = GlobalLpPool<p=3>(x)  y5 = HammingWindow<periodic=0>(n)
        y6 = Sum(x, x, x, x, x)  y7 = Resize<axes=[2,1]>(x, , , sizes)
        y8 = Resize<axes=[2], mode="linear", coordinate_transformation_mode="tf_crop_and_resize">(x, roi, scale)""",
         roi=f32([0.25, 0.75]), scale=f32([2]),
         x=floats(2, 4, 3), s=floats(2), b=floats(2), sizes=i64([6, 1]), n=i64(6))


def newer_operators() -> None:
    x = floats(2, 4, 3)
    case("opset21", 21, """
        y1 = GroupNormalization<num_groups=2>(x, s, b)  y2 = AffineGrid(x2, plane)
        y3 = AffineGrid<align_corners=1>(x3, volume)""",
         x=x, s=floats(4), b=floats(4), x2=floats(2, 2, 3), x3=floats(1, 3, 4),
         plane=i64([2, 1, 3, 2]), volume=i64([1, 1, 2, 3, 2]))
    case("opset29", 29, """
        y1 = RMSNormalization<axis=1>(x, s)  y2 = Swish<alpha=0.5>(x)  y3 = SwiGLU(x, x)  y4 = Log1p(x2)
        y5 = GeGLU<approximate="tanh">(x, x)  y6 = Expm1(x2)  y7 = HammingWindow(n)
        y8 = SpaceToDepth<blocksize=2, mode="CRD">(x3)  y9 = TensorScatter<mode="circular">(x, x4, at)
        y10 = TensorScatter(x, x4)""", reference=True,
         x=x, s=floats(4, 3), x2=f32([1e-9, -0.5, 0.9, 30, 0]), n=i64(5), x3=floats(1, 2, 2, 4), x4=floats(2, 2, 3),
         at=i64([3, 1]))
    case("fourier", 20, "y1 = DFT<onesided=1>(x)  y2 = DFT<inverse=1>(x2, n, a)  y3 = STFT(x, step, window)",
         reference=True, x=floats(2, 7, 1), x2=floats(1, 4, 3, 2), n=i64(6), a=i64(1), step=i64(2), window=floats(4))
    case("fourier17", 17, "y = DFT(x)", reference=True, x=floats(1, 4, 3, 2))
    case("narrow_integers", 21, """
        y1 = DequantizeLinear<block_size=2>(signed, x, zero)  y2 = DequantizeLinear(unsigned, x2)
        y3 = Cast<to=1>(signed)""", x=floats(3, 2), x2=f32(0.5),
         signed=helper.make_tensor("signed", TensorProto.INT4, [3, 3], [-8, 7, 0, -1, 3, 2, 1, -5, 4]),
         zero=helper.make_tensor("zero", TensorProto.INT4, [3, 2], [1, -2, 0, 3, -8, 7]),
         unsigned=helper.make_tensor("unsigned", TensorProto.UINT4, [3], [15, 0, 9]))


def control_flow() -> None:
    case("scan", 16, """
        y1, y2, y3 = Scan<num_scan_inputs=2, scan_input_axes=[1,0], scan_input_directions=[1,0],
                          scan_output_axes=[-1,0], scan_output_directions=[0,1],
            body = b (float[2] s, float[2] a, float[2] c) => (float[2] t, float[2] u, float[2] v) {
                m = Mul(s, a)  t = Add(m, c)  u = Mul(t, w)  v = Neg(t) }>(x, x2, x3)""",
         x=floats(2), x2=floats(2, 3), x3=floats(3, 2), w=floats(2))
    case("functions", 18, "y1 = local.Outer<slope=0.5>(x)  y2 = local.Outer(x, top)", """
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Outer <slope: float = 0.25> (a, high) => (c) { b = local.Inner<k: float = @slope>(a)  c = Clip(b, , high) }
        <domain: "local", opset_import: ["": 18]>
        Inner <k> (a) => (b) { b = LeakyRelu<alpha: float = @k>(a) }""", x=floats(6), top=f32(0.1))
    case("sequences", 17, """
        s = SplitToSequence<axis=1>(x, size)  y1 = SequenceAt(s, x2)  y2 = SequenceLength(s)
        e = SequenceEmpty()  f = SequenceInsert(e, x)  n = Neg(x)  g = SequenceInsert(f, n, zero)
        y3 = ConcatFromSequence<axis=-1, new_axis=1>(g)""", x=floats(2, 5), x2=i64(-1), size=i64(2), zero=i64(0))
    case("sequence_in_loop", 17, """
        e = SequenceEmpty()
        s, y1 = Loop<body = b (int64 i, bool c, seq(float) a, float[2] v) => (bool d, seq(float) f, float[2] w) {
            d = Identity(c)  w = Add(v, x)  f = SequenceInsert(a, w) }>(x2, , e, x)
        y2 = ConcatFromSequence<axis=1, new_axis=1>(s)  y3 = ConcatFromSequence<axis=0>(s)""", x=floats(2), x2=i64(3))
    case("sequence_of_slices", 17, """
        e = SequenceEmpty()
        s = Loop<body = b (int64 i, bool c, seq(float) a) => (bool d, seq(float) f) {
            d = Identity(c)  start = Unsqueeze(i, zero)  end = Add(start, x2)  rows = Slice(x, start, end)
            row = ReduceSum(rows, zero)  f = SequenceInsert(a, row) }>(x2, , e)
        y = ConcatFromSequence<axis=0>(s)""", x=floats(4, 3), x2=i64(2), zero=i64([0]))


def machine_learning() -> None:
    x = np.vstack([floats(2, 2), np.zeros((1, 2), np.float32)])
    linear = "coefficients=[1.0,-2.0,0.5,0.25,-1.0,3.0], intercepts=[0.1,0.2,-0.3]"
    case("ml", 17, f"""
        y1, y2 = ml.LinearClassifier<{linear}, classlabels_ints=[5,7,9], post_transform="SOFTMAX">(x)
        y3, y4 = ml.LinearClassifier<{linear}, classlabels_ints=[5,7,9], post_transform="LOGISTIC">(x)
        y5 = ml.LinearRegressor<{linear}, targets=3>(x)  y6 = ml.Normalizer<norm="MAX">(x)
        y7 = ml.Normalizer<norm="L1">(x)  y8 = ml.Normalizer<norm="L2">(x)
        y9 = ml.Scaler<offset=[1.0,2.0], scale=[0.5,3.0]>(x)  y10 = ml.Binarizer<threshold=0.1>(x)
        y11 = ml.Imputer<imputed_value_floats=[7.0,8.0]>(x)  y12 = ml.ArrayFeatureExtractor(x, columns)
        y13 = ml.OneHotEncoder<cats_int64s=[1,4]>(x2)""", x=x, columns=i64([1, 1, 0]), x2=i64([4, 2, 1]))


def quantised() -> None:
    q: Named = {"x": codes(2, 3, 4), "s": f32(0.021), "z": u8(120), "t": f32(0.037), "o": u8(101)}
    case("qlinear_elementwise", 17, """
        y1 = ms.QLinearAdd(x, s, z, x, t, o, t, z)  y2 = ms.QLinearMul(x, s, z, x, t, o, t, z)
        y3 = ms.QLinearSigmoid(x, s, z, s, o)  y4 = ms.QLinearLeakyRelu<alpha=0.3>(x, s, z, t, o)
        y5 = ms.QLinearConcat<axis=1>(t, o, x, s, z, x, t, o)  y6 = ms.QLinearGlobalAveragePool(x, s, z, t, o)
        y7 = ms.QLinearAveragePool<kernel_shape=[3]>(x, s, z, t, o)  y8 = ms.QLinearWhere(c, x, s, z, x, t, o, t, z)
        y9 = ms.QLinearSoftmax<opset=13>(x, s, z, small, none)  y10 = ms.DequantizeLinear(x, s, z)""",
         **q, c=np.array([True, False, True, True]), small=f32(1 / 256), none=u8(0))
    case("qlinear_products", 17, """
        y1 = ms.MatMulIntegerToFloat(x, w, s, scales, z, zeros, bias)
        y2 = ms.DynamicQuantizeMatMul(x2, w, scales, zeros, bias)
        y3 = ms.QGemm<transA=1, alpha=0.5>(x3, s, z, w, scales, zeros, c)
        y4 = ms.QGemm(x3, s, z, w, scales, zeros, c, t, o)
        y5 = QLinearConv<pads=[1,0]>(x, s, z, k, scales, zeros, t, o, c)""",
         **q, w=codes(4, 2, dtype=np.int8), scales=f32([0.011, 0.007]), zeros=np.zeros(2, np.int8), bias=floats(2),
         x2=floats(3, 4), x3=codes(4, 4), c=i32([100, -900]), k=codes(2, 3, 2, dtype=np.int8))
    case("matmul_nbits", 17, """
        y1 = ms.MatMulNBits<K=40, N=2, bits=4, block_size=16>(x, w, s)
        y2 = ms.MatMulNBits<K=40, N=2, bits=4, block_size=16>(x, w, s, packed, , bias)
        y3 = ms.MatMulNBits<K=40, N=2, bits=4, block_size=16>(x, w, s, s)
        y4 = ms.MatMulNBits<K=40, N=2, bits=8, block_size=16>(x, wide, s)""",
         x=floats(1, 40), w=codes(2, 3, 8), wide=codes(2, 3, 16), s=floats(2, 3) / 64, packed=codes(2, 2), bias=floats(2))


def attention() -> None:
    heads: Named = {"xq": floats(2, 4, 2, 2), "xk": floats(2, 2, 3, 2), "xv": floats(2, 2, 3, 1)}
    case("attention", 25, """
        y1 = Attention(xq, xk, xv)  y2 = Attention<is_causal=1, scale=0.3>(xq, xk, xv, xshort)
        y3, y4, y5, y6 = Attention<is_causal=1, softcap=0.5, qk_matmul_output_mode=2>(xq, xk, xv, xbias, xk, xv)
        y7 = Attention<is_causal=1>(xq, xk, xv, , , , xlengths)
        y8 = Attention<left_window_size=0, right_window_size=1>(xq, xk, xv)
        y9 = Attention<q_num_heads=2, kv_num_heads=1>(x, x2, x2)""", reference=True, **heads,
         xshort=np.array([[False, True], [True, True]]), xbias=floats(2, 6), xlengths=i64([1, 3]),
         x=floats(1, 3, 4), x2=floats(1, 2, 2))
    angles: Named = {"c": floats(6, 2), "s": floats(6, 2)}
    case("rotary", 23, """
        y1 = RotaryEmbedding(x, c, s, xat)  y2 = RotaryEmbedding<interleaved=1, num_heads=2, rotary_embedding_dim=4>(x2, c, s, xat)
        y3 = ms.RotaryEmbedding(x, xat, c, s)  y4 = ms.RotaryEmbedding<interleaved=1>(x2, xfirst, c, s)""",
         x=floats(1, 2, 3, 4), x2=floats(1, 3, 12), xat=i64([[5, 0, 2]]), xfirst=i64([2]), **angles)
    masks: Named = {"xlengths": i32([2, 3]), "xmask": i32([[1, 0, 1], [1, 1, 1]])}
    case("ms_attention", 17, """
        y1 = ms.Attention<num_heads=2>(x, w, b, xlengths)  y2 = ms.Attention<num_heads=2, scale=0.4>(x, w, b, xmask, , xbias)
        y3, y4 = ms.Attention<num_heads=2, unidirectional=1>(x, w, b, , xpast)
        y5 = ms.Attention<num_heads=1, qkv_hidden_sizes=[2,2,8]>(x, w, b)
        y6 = ms.QAttention<num_heads=2>(xq, wq, b, s, s, xmask, z, z)
        y7 = ms.MultiHeadAttention<num_heads=2>(x, x, x, b, xmask, xbias)
        y8, y9, y10 = ms.MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, , , , xkeys, xkeys)
        y11 = ms.MultiHeadAttention<num_heads=2>(x, xkeys, xkeys, b)""",
         x=floats(2, 3, 4), w=floats(4, 12), b=floats(12), xbias=floats(1, 2, 3, 3), xpast=floats(2, 2, 2, 1, 2),
         xq=codes(2, 3, 4), wq=codes(4, 12), s=f32(0.01), z=u8(128), xkeys=floats(2, 2, 2, 2), **masks)
    grouped = "ms.GroupQueryAttention<num_heads=2, kv_num_heads=1"
    case("group_query_attention", 17, f"""
        y1, y2, y3 = {grouped}, local_window_size=2>(x, x2, x2, xnone, xnone, xprompt, three)
        y4, y5, y6 = {grouped}, do_rotary=1, softcap=2.0>(xpacked, , , xpast, xpast, xlast, three, c, s)""",
         x=floats(1, 3, 16), x2=floats(1, 3, 8), xnone=floats(1, 1, 0, 8), xprompt=i32([2]), three=i32(3),
         xpacked=floats(2, 1, 64), xpast=floats(2, 1, 2, 16), xlast=i32([1, 2]), c=floats(3, 8), s=floats(3, 8))


def fusions() -> None:
    norm: Named = {"x": floats(2, 3, 4), "g": floats(4), "b": floats(4)}
    case("ms_normalization", 17, """
        y1, , , y2 = ms.SkipLayerNormalization(x, x, g, b, b)  y3, , , y4 = ms.SkipSimplifiedLayerNormalization(x, x, g, b)
        y5 = SimplifiedLayerNormalization(x, g)
        y6, y7, y8 = ms.EmbedLayerNormalization(xids, xids, table, table, table, g, b, xmask)""",
         **norm, xids=i32([[2, 0, 1]]), table=floats(3, 4), xmask=i32([[1, 1, 0]]))
    case("quantised_embeddings", 21, """
        y1, y2 = ms.QEmbedLayerNormalization(xids, xids, table, table, table, g, g, xids, s, s, s, s, s, z, z, z, z, z)
        y3 = ms.GatherBlockQuantized<block_size=16>(rows, xids, scales)
        y4 = ms.GatherBlockQuantized<block_size=16>(rows, xids, scales, zeros)""",
         xids=i32([[1, 1, 0]]), table=codes(3, 4), g=codes(4), s=f32(0.02), z=u8(100), scales=floats(2, 2),
         rows=helper.make_tensor("rows", TensorProto.INT4, [2, 18], rng.integers(-8, 8, 36).tolist()),
         zeros=helper.make_tensor("zeros", TensorProto.INT4, [2, 2], [1, -2, 0, 3]))
    case("ms_fusions", 17, """
        y1 = ms.Gelu(x)  y2 = ms.BiasGelu(x, b)  y3 = ms.FastGelu(x, g)  y4 = ms.QuickGelu(x)
        y5 = ms.FusedMatMul<transB=1, alpha=0.5>(x, x)  y6 = ms.FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)
        y7 = ms.FusedGemm<transB=1, activation="LeakyRelu", activation_alpha=0.2>(x2, x2)
        y8 = ms.FusedConv<activation="Clip", activation_params=[0.0,1.0]>(x, k)""",
         **norm, x2=floats(3, 2), k=floats(2, 3, 2))


def rare_forms() -> None:
    case("gemm29", 29, """
        y1 = Gemm<transA=1, transB=1, alpha=2.0, beta=0.5>(x, w, c)  y2 = Gemm<transA=1, transB=1>(x2, w)
        y3 = Gemm<transB=1>(x3, w, c)  y4 = Gemm<transB=1, beta=0.0>(x2, w, never)""", reference=True,
         x=floats(2, 4, 3), x2=floats(4), x3=floats(3, 4), w=floats(5, 4), c=floats(5), never=f32(np.nan))
    case("optional_tensor", 18, "y1 = OptionalGetElement(x)  y2 = OptionalHasElement(x)  y3 = OptionalHasElement()",
         x=floats(2))
    case("loop_with_break", 18, """
        y1, y2 = Loop<body = b (int64[1] i, bool c, float[2] v) => (bool d, float[2] w, int64[1] j) {
            w = Add(v, v)  total = ReduceSum<keepdims=0>(w)  d = Less(total, top)  j = Identity(i) }>(x2, , x)""",
         x=f32([1, 2]), x2=i64(9), top=f32(20))


if __name__ == "__main__":
    groups = (older_forms, newer_operators, control_flow, machine_learning, quantised, attention, fusions, rare_forms)
    for group in groups:
        group()
