"""Writes the models of this folder, each with its inputs and TensorFlow's outputs."""

import itertools
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

HERE = Path(__file__).parent
v1 = tf.compat.v1
rng = np.random.default_rng(0)
Tensors = dict[str, Any]


def noise(*shape: int) -> np.ndarray:
    return rng.normal(size=shape).astype(np.float32)


def save_arrays(name: str, inputs: Tensors, outputs: Tensors) -> None:
    np.savez_compressed(HERE / f"{name}.in.npz", **inputs)
    np.savez_compressed(HERE / f"{name}.out.npz", **outputs)


def graph_def(build: Callable[..., Tensors], name: str = "", **inputs: np.ndarray) -> None:
    """The first size of an input is left open, unless the input is a shape."""
    name = name or build.__name__
    with tf.Graph().as_default() as graph, v1.Session() as session:
        holders = {
            key: v1.placeholder(x.dtype, x.shape if "shape" in key or not x.ndim else (None, *x.shape[1:]), key)
            for key, x in inputs.items()
        }
        results = {f"y_{key}": tf.identity(y, f"y_{key}") for key, y in build(**holders).items()}
        save_arrays(name, inputs, session.run(results, {holders[key]: x for key, x in inputs.items()}))
        needed = v1.graph_util.extract_sub_graph(graph.as_graph_def(), list(results))
        (HERE / f"{name}.pb").write_bytes(needed.SerializeToString(deterministic=True))


INDICES = np.array([[2, 4], [0, 1], [2, 0], [0, 1], [1, 3]])
SORTED = np.array([[0, 1], [0, 3], [2, 0], [2, 2], [2, 4]])
SHAPE = np.array([4, 5])


def products(a_indices: Any, a_values: Any, a_shape: Any) -> Tensors:
    sides = {"fed": (a_indices, a_values, a_shape), "constant": (INDICES, noise(5), SHAPE)}
    results = {}
    for kind, left, right in itertools.product(sides, (False, True), (False, True)):
        b = noise(4 if left else 5, 3)
        results[f"{kind}_{left}_{right}"] = tf.sparse.sparse_dense_matmul(
            tf.SparseTensor(*sides[kind]), b.T if right else b, left, right
        )
    return results


def sparse(a_indices: Any, a_values: Any, a_shape: Any, x: Any) -> Tensors:
    a = tf.SparseTensor(a_indices, a_values, a_shape)
    b = tf.SparseTensor([[0, 1], [3, 3]], [0.01, -2.0], SHAPE)
    ids = a.with_values(tf.constant([3, 0, -1, 3, 1], tf.int64))
    found = {
        "add": tf.sparse.add(a, b),
        "threshold": tf.sparse.add(a, b, 0.7),
        "maximum": tf.sparse.maximum(a, b),
        "times": a * x,
        "over": a / x[:1],
        "softmax": tf.sparse.softmax(a),
        "transpose": tf.sparse.transpose(a),
        "reshape": tf.sparse.reshape(a, [2, -1, 2]),
        "slice": tf.sparse.slice(a, [1, 1], [9, 3]),
        "concat": tf.sparse.concat(1, [a, b, a]),
        "filled": tf.sparse.fill_empty_rows(a, 7.0)[0],
        "sum_sparse": tf.sparse.reduce_sum(a, 0, output_is_sparse=True),
    }
    results = {f"{k}_{p}": getattr(s, p) for k, s in found.items() for p in ("indices", "values", "dense_shape")}
    for how in "sum", "mean", "sqrtn":
        results[f"safe_{how}"] = tf.nn.safe_embedding_lookup_sparse(x, ids, None, how)
        results[f"weighted_{how}"] = tf.nn.safe_embedding_lookup_sparse(x, ids, a, how, default_id=2)
    segments, unsorted = tf.constant([0, 0, 2, 2]), tf.constant([3, -1, 0, 3])
    for how in "sum", "mean", "max", "min", "prod":
        results[f"segment_{how}"] = getattr(tf.math, f"segment_{how}")(x, segments)
    for how in "sum", "max", "min", "prod":
        results[f"unsorted_{how}"] = getattr(tf.math, f"unsorted_segment_{how}")(x, unsorted, 5)
    return results | {
        "dense": tf.sparse.to_dense(a, -1.0),
        "dense_add": tf.sparse.add(x, a),
        "sum": tf.sparse.reduce_sum(a, 1),
        "max": tf.sparse.reduce_max(a, 1),
        "messages": tf.math.unsorted_segment_sum(tf.gather(x, a_indices[:, 1] % 4), a_indices[:, 0] - 1, 3),
    }


def dense(x: Any) -> Tensors:
    names = [
        "erfc",
        "expm1",
        "round",
        "square",
        "sigmoid",
        "softplus",
        "is_finite",
        "reduce_max",
        "reduce_prod",
        "argmax",
        "cumsum",
    ]
    m, ids = x[0, :, :, 0], tf.cast(x[0, 0] * 9, tf.int32)
    return {name: getattr(tf.math, name)(m) for name in names} | {
        "log1p": tf.math.log1p(m * m * 1e-4) * 1e4,
        "floor_div": ids // -4 + ids % 3,
        "any": tf.reduce_any(m > 1, 1),
        "add_n": tf.add_n([m, m * m, -m]),
        "top": tf.math.top_k(m, 2).indices,
        "slice": x[-1, ::-2, None, ..., 1:],
        "split": tf.split(m, [1, -1, 2], 1)[1],
        "unpack": tf.stack(tf.unstack(m, axis=1)[::-1]),
        "band": tf.linalg.band_part(m, 1, 2),
        "roll": tf.roll(m, -2, 1),
        "one_hot": tf.one_hot(ids, 4),
        "mask": tf.boolean_mask(m, m > 0),
        "mirror": tf.pad(m, [[1, 2], [2, 0]], "SYMMETRIC"),
        "conv": tf.nn.conv2d(x, noise(3, 2, 4, 3), 2, "SAME"),
        "dilated": tf.nn.atrous_conv2d(x, noise(2, 2, 4, 3), 2, "SAME"),
        "depthwise": tf.nn.depthwise_conv2d(x, noise(2, 3, 4, 2), [1, 1, 1, 1], [[0, 0], [1, 0], [0, 2], [0, 0]]),
        "up": tf.nn.conv2d_transpose(x, noise(3, 3, 2, 4), [2, 10, 11, 2], 2, "SAME"),
        "pool": tf.nn.avg_pool2d(x, 3, 2, "SAME") + tf.nn.max_pool2d(x, 2, 2, "SAME"),
        "norm": v1.nn.fused_batch_norm(x, noise(4), noise(4))[0],
        "lrn": tf.nn.lrn(x, 1, 2.0, 0.5, 0.7),
        "resize": tf.image.resize(x, [7, 4]) + tf.image.resize(x, [7, 4], "nearest"),
        "crop": tf.image.crop_and_resize(x, [[0.1, 0.2, 1.3, 0.7], [1, 0, 0, 1]], [1, 0], [3, 2]),
        "blocks": tf.nn.depth_to_space(x, 2),
    }


def control(x: Any, n: Any) -> Tensors:
    w = tf.constant(noise(3, 3))

    def step(i: Any, y: Any, pieces: Any) -> tuple[Any, Any, Any]:
        y = tf.cond(i % 2 > 0, lambda: y @ w, lambda: tf.while_loop(lambda z: z[0, 0] < 2, lambda z: [z + 1], [y])[0])
        return i + 1, y, pieces.write(n - 1 - i, y[: i + 1])

    positive = n > 0
    first = tf.cond(positive, lambda: (x + 1, x * 2), lambda: (x, -x))
    _, y, pieces = tf.while_loop(lambda i, *_: i < n, step, [0, x, tf.TensorArray(x.dtype, n, infer_shape=False)])
    return {
        "chained": tf.cond(positive, lambda: tf.cond(n > 5, lambda: x, lambda: first[0] * first[1]), lambda: x),
        "loop": y,
        "pieces": pieces.concat(),
        "scan": tf.scan(lambda a, b: a * 0.5 + b, x),
        "case": tf.switch_case(n - 2, [lambda: x, lambda: x * x, lambda: -x]),
    }


class Ranker(tf.Module):
    def __init__(self) -> None:
        self.w, self.calls = tf.Variable(noise(5, 3)), tf.Variable(0.0)

    @tf.function(input_signature=[tf.SparseTensorSpec([None, 5])])
    def score(self, a: Any) -> Tensors:
        return {"y": tf.nn.relu(tf.sparse.sparse_dense_matmul(a, self.w))}

    @tf.function(input_signature=[tf.TensorSpec([None, 5])])
    def count(self, x: Any) -> Tensors:
        self.calls.assign_add(1.0)
        return {"y": x * self.calls}


def saved_models() -> None:
    ranker, values = Ranker(), noise(5)
    tf.saved_model.save(ranker, str(HERE / "ranker"), {"serving_default": ranker.score, "count": ranker.count})
    scores = ranker.score(tf.SparseTensor(SORTED, values, SHAPE))
    save_arrays("ranker", {"a": SORTED, "a_1": values, "a_2": SHAPE}, scores)

    shutil.rmtree(HERE / "partitioned", ignore_errors=True)
    with tf.Graph().as_default(), v1.Session() as session:
        ids, given = v1.placeholder(tf.int64, [None]), np.array([199, 0, 70, 133])
        table = v1.get_variable("table", [200, 2], partitioner=v1.fixed_size_partitioner(3))
        y = tf.gather(tf.convert_to_tensor(table), ids)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(HERE / "partitioned"), {"ids": ids}, {"y": y})
        save_arrays("partitioned", {"ids": given}, {"y": session.run(y, {ids: given})})
    (HERE / "ranker/fingerprint.pb").unlink()


if __name__ == "__main__":
    graph_def(products, a_indices=INDICES, a_values=noise(5), a_shape=SHAPE)
    graph_def(sparse, a_indices=SORTED, a_values=noise(5), a_shape=SHAPE, x=noise(4, 5))
    graph_def(dense, x=noise(2, 5, 6, 4))
    graph_def(control, "functional", x=noise(4, 3), n=np.array(3, np.int32))
    saved_models()
    v1.disable_control_flow_v2()
    graph_def(control, "dataflow", x=noise(4, 3), n=np.array(3, np.int32))
