"""Writes each group of operators as one symbol, with its inputs and what MXNet computes for them.

usage: MXNET_SUBGRAPH_BACKEND=NONE make.py OUT_DIR    (needs mxnet)
"""

import json
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import sym

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def tensors(given):
    x, v = given("x", floats(2, 4, 6, 4) * 2, (2, 4, 0, 4)), given("v", floats(3, 4))
    ids = given("ids", np.float32([[2.7, -1, 9], [0, 1, 3]]))
    return [
        sym.reshape(x, (0, -4, 2, -1, -3)),
        sym.reshape(x, (-3, -4, -1, 3, -2)),
        sym.reshape(x, (-1, 0), reverse=True),
        sym.sum(x, axis=(1, -1), exclude=True),
        sym.max(x),
        sym.norm(x, ord=1, axis=2, keepdims=True),
        sym.argmax(x, axis=1),
        sym.slice(x, begin=(None, 3, None), end=(1, None, None), step=(None, -2, 2)),
        sym.slice_like(x, v, axes=(1,)),
        *sym.split(x, num_outputs=2, axis=0, squeeze_axis=True),
        *sym.split(x, num_outputs=2, axis=2),
        sym.stack(v, 2 - v, axis=-1),
        sym.tile(v, reps=(2, 1, 2)),
        sym.repeat(v, repeats=2, axis=-1),
        sym.flip(x, axis=2),
        sym.pad(x, mode="edge", pad_width=(0, 0, 0, 0, 1, 0, 2, 1)),
        sym.take(v, ids, axis=1),
        sym.take(v, ids, mode="wrap"),
        sym.pick(v, sym.reshape(sym.slice_axis(ids, axis=0, begin=0, end=1), (-1,))),
        sym.one_hot(ids, depth=3),
        sym.where(sym.sum(v, axis=1) > 0, v, sym.round(v)),
        sym.broadcast_logical_or(v > 1, v <= -1),
        sym.dot(x, v, transpose_b=True),
        sym.add_n(v, v, sym.square(v)),
        sym.contrib.arange_like(x, axis=2, start=1, step=0.5, repeat=4),
        sym.arange(1, 4, step=1.5, repeat=2),
        sym.smooth_l1(x, scalar=0.8),
    ]


def layers(given):
    x, steps = given("x", floats(2, 4, 7, 6)), given("steps", floats(5, 2, 4))
    lengths, state = given("lengths", np.float32([3, 5])), given("state", floats(4, 2, 3))
    recurrent = {"state_size": 3, "num_layers": 2, "bidirectional": True, "state_outputs": True}
    return [
        sym.Convolution(x, kernel=(2, 3), stride=(2, 1), dilate=(1, 2), pad=(1, 0), num_filter=6, num_group=2),
        sym.Deconvolution(x, kernel=(3, 3), stride=(2, 2), pad=(1, 1), adj=(1, 0), num_filter=2, no_bias=False),
        sym.Pooling(x, kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type="avg", pooling_convention="full"),
        sym.Pooling(x, kernel=(2, 2), pad=(1, 0), pool_type="sum"),
        sym.Pooling(x, global_pool=True),
        sym.UpSampling(x, scale=2, sample_type="nearest"),
        sym.contrib.BilinearResize2D(x, height=4, width=9),
        sym.BatchNorm(x),
        sym.BatchNorm(x, axis=3, fix_gamma=False),
        sym.LayerNorm(x, axis=1),
        sym.InstanceNorm(x),
        sym.L2Normalization(x, mode="spatial"),
        sym.LRN(x, nsize=3, alpha=0.1),
        sym.LeakyReLU(x, act_type="prelu"),
        sym.FullyConnected(x, num_hidden=2),
        sym.SoftmaxActivation(x),
        sym.softmax(x, axis=1, temperature=2),
        sym.SequenceMask(steps, lengths, use_sequence_length=True, value=-1),
        *sym.RNN(steps, state=state, mode="gru", **recurrent),
        *sym.RNN(steps, state=state, mode="rnn_relu", **recurrent),
        *sym.RNN(steps, state=state, state_cell=-state, mode="lstm", **recurrent),
    ]


def attention(given):
    x = given("x", floats(5, 2, 8), (0, 0, 8))
    lengths = given("lengths", np.int32([[3] * 5] * 2 + [[5, 5, 0, 1, 5]] * 2), (0, 0))
    for _ in range(2):
        qkv = sym.FullyConnected(x, num_hidden=24, flatten=False)
        scores = sym.contrib.interleaved_matmul_selfatt_qk(qkv, heads=2)
        weights = sym.softmax(scores, length=lengths, use_length=True)
        context = sym.contrib.interleaved_matmul_selfatt_valatt(qkv, weights, heads=2)
        x = sym.LayerNorm(x + sym.FullyConnected(context, num_hidden=8, flatten=False))
    return [x]


def control(given):
    x, limit = given("x", floats(4, 3)), given("limit", np.float32([3]))
    total = sym.sum(x, axis=0)
    stacked, last = sym.contrib.foreach(lambda row, so_far: (row * so_far, so_far + row), x, total)
    steps, ends = sym.contrib.while_loop(
        lambda i, v: i < limit, lambda i, v: (v * 2, [i + 1, sym.tanh(v)]), [limit * 0, total], max_iterations=5
    )
    chosen = sym.contrib.cond(limit > 5, lambda: x + 1, lambda: x * x)
    return [stacked, last, sym.slice_axis(steps, axis=0, begin=0, end=3), ends[1], chosen]


def write(group, folder):
    feed, declared = {}, {}

    def given(name, value, shape=None):
        feed[name], declared[name] = value, shape or value.shape
        return sym.var(name, shape=value.shape, dtype=value.dtype)

    symbol = sym.Group(group(given))
    sizes, _, aux_sizes = symbol.infer_shape_partial()
    args = {name: feed[name] if name in feed else floats(*size) / 2 for name, size in zip(symbol.list_arguments(), sizes)}
    aux = {name: floats(*size) ** 2 + 0.1 for name, size in zip(symbol.list_auxiliary_states(), aux_sizes)}
    args, aux = ({name: mx.nd.array(value, dtype=value.dtype) for name, value in side.items()} for side in (args, aux))
    stem = folder / group.__name__
    weights = {f"arg:{name}": value for name, value in args.items() if name not in feed}
    mx.nd.save(f"{stem}-0007.params", weights | {f"aux:{name}": value for name, value in aux.items()})
    text = json.loads(symbol.tojson())
    for node in text["nodes"]:
        if node["name"] in declared:
            node["attrs"]["__shape__"] = str(declared[node["name"]])
    Path(f"{stem}-symbol.json").write_text(json.dumps(text).replace('{"op"', '\n{"op"') + "\n")
    results = symbol.bind(mx.cpu(), args, aux_states=aux).forward()
    np.savez_compressed(f"{stem}.in.npz", **feed)
    np.savez_compressed(f"{stem}.out.npz", **{name: y.asnumpy() for name, y in zip(symbol.list_outputs(), results)})


if __name__ == "__main__":
    out = Path(sys.argv[1])
    for each in (tensors, layers, attention, control):
        write(each, out)
    matrix = mx.nd.array([[0, 0, 0], [1, 0, 2], [0, 0, 0], [0, 3, 0]])
    mx.nd.save(str(out / "sparse.params"), {kind: matrix.tostype(kind) for kind in ("csr", "row_sparse")})
