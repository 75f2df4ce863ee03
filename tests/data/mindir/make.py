"""Exports each cell as MindIR, with its inputs and what MindSpore computes for them.

usage: make.py OUT_DIR    (needs mindspore)
"""

import sys
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn, ops
from mindspore.train import mind_ir_pb2

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


class Vision(nn.Cell):
    inputs = (floats(2, 3, 9, 8),)

    def __init__(self):
        super().__init__()
        self.stem = nn.SequentialCell(nn.Conv2d(3, 4, 3, 2, has_bias=True), nn.BatchNorm2d(4), nn.HSwish())
        self.depthwise = nn.Conv2d(4, 4, (3, 2), pad_mode="pad", padding=(1, 0, 2, 1), group=4, dilation=(1, 2))
        self.up = nn.Conv2dTranspose(4, 2, 3, 2)
        self.pools = nn.SequentialCell(nn.MaxPool2d(3, 2, "same"), nn.PReLU(4), nn.AvgPool2d(2, 1, "same"))
        self.head = nn.SequentialCell(nn.Flatten(), nn.Dropout(p=0.5), nn.Dense(24, 3), nn.LogSoftmax())

    def construct(self, x):
        h = self.stem(x)
        return self.depthwise(h), self.up(h), self.head(self.pools(h)), ops.mean(h, (2, 3))


class Text(nn.Cell):
    inputs = (rng.integers(0, 9, (2, 5)).astype(np.int32),)

    def __init__(self):
        super().__init__()
        self.words, self.norm, self.qkv = nn.Embedding(9, 4), nn.LayerNorm((4,)), nn.Dense(4, 12)

    def construct(self, ids):
        x = self.norm(self.words(ids))
        q, k, v = ops.split(self.qkv(x), 4, -1)
        y = ops.matmul(ops.softmax(ops.matmul(q, k.transpose(0, 2, 1)) / 2, -1), v)
        both = ops.concat((x, ops.silu(y)), 1)
        return both[:, 1::2, -1], ops.stack((x, y), 1).sum(2), ops.where(ids > 4, x[..., 0], y.max(-1)), both.argmax(2)


class Loops(nn.Cell):
    inputs = (floats(3), np.array(3, np.int32))

    def construct(self, x, n):
        i, total = n * 0, x
        while i < n:
            j = n * 0
            while j <= i:
                total = total * 0.5 + x if j == 1 else total - 1
                j += 1
            if total.sum() > 100:
                break
            i += 1
        return total * 2, i


def write(cell, folder):
    ms.set_seed(1)
    net, stem = cell(), folder / cell.__name__.lower()
    net.set_train(False)
    tensors = [ms.Tensor(value) for value in cell.inputs]
    ms.export(net, *tensors, file_name=str(stem), file_format="MINDIR")
    model = mind_ir_pb2.ModelProto.FromString(stem.with_suffix(".mindir").read_bytes())
    for graph in (model.graph, *model.functions):
        for node in graph.node:  # where it was written
            for field in ("domain", "node_attr", "primal_attr"):
                node.ClearField(field)
    stem.with_suffix(".mindir").write_bytes(model.SerializeToString())
    np.savez(f"{stem}.in.npz", **{port.name: value for port, value in zip(model.graph.input, cell.inputs)})
    np.savez(f"{stem}.out.npz", **{str(index): result.asnumpy() for index, result in enumerate(net(*tensors))})


if __name__ == "__main__":
    ms.set_context(mode=ms.GRAPH_MODE)
    for each in (Vision, Text, Loops):
        write(each, Path(sys.argv[1]))
