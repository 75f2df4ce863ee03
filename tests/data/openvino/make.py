"""Writes each group of operators as one model, with its inputs and what OpenVINO computes for them.

usage: OPENVINO_TELEMETRY_OPTOUT=1 make.py OUT_DIR    (needs openvino)
"""

import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset1 as op1
import openvino.opset16 as op

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def f32(value):
    return op.constant(np.float32(value))


def arithmetic(given):
    x, y = given("x", floats(2, 3, 4, 3) * 3), given("y", floats(3))
    i, j = given("i", np.array([7, -7, 7, -7, 0], np.int32)), given("j", np.array([2, 2, -2, -2, 3], np.int32))
    halves = given("halves", np.array([0.5, 1.5, -2.5, 0.4, -0.6], np.float32))
    return {
        "floor_div": op.divide(i, j),
        "mod": op.mod(i, j),
        "floor_mod": op.floor_mod(i, j),
        "floor_mod_float": op.floor_mod(x, y),
        "clamp_int": op.clamp(i, -1.5, 2.5),
        "round_away": op.round(halves, "half_away_from_zero"),
        "round_even": op.round(halves, "half_to_even"),
        "prelu_channels": op.prelu(x, y),
        "squared": op.squared_difference(x, y),
        "select": op.select(op.not_equal(i, j), i, j),
        "swish": op.swish(x, f32(1.5)),
        "hsigmoid": op.hsigmoid(x),
        "gelu_tanh": op.gelu(x, "TANH"),
        "selu": op.selu(x, np.float32([1.2]), np.float32([0.7])),
        "fake": op.fake_quantize(x, f32(-2), f32(3), f32(0), f32(1), 16),
        "any": op.reduce_logical_or(op.greater(x, f32(4)), ints(1, 3), False),
        "no_axes": op.reduce_sum(x, ints(), False),
        "cum_sum": op.cum_sum(x, np.int64(2), True, True),
        "top": op.topk(x, 2, 2, "min", "value"),
        "log_softmax": op.log_softmax(x, -2),
    }


def layers(given):
    x, q = given("x", floats(2, 4, 7, 6)), given("q", floats(2, 5, 4))
    state, lengths = floats(2, 2, 3), np.int32([5, 5])
    window = {"strides": [2, 1], "pads_begin": [1, 0], "pads_end": [0, 2], "dilations": [1, 2]}
    return {
        "conv": op.convolution(x, floats(3, 4, 2, 3), **window),
        "groups": op.group_convolution(x, floats(2, 3, 2, 2, 3), **window, auto_pad="SAME_LOWER"),
        "backwards": op.convolution_backprop_data(x, floats(4, 2, 3, 3), **window, output_padding=[1, 0]),
        "group_backwards": op.group_convolution_backprop_data(x, floats(2, 2, 3, 3, 3), **window),
        "max_ceil": op.max_pool(x, [2, 2], [1, 1], [0, 0], [0, 0], [3, 3], "ceil").output(0),
        "average": op1.avg_pool(x, [2, 2], [1, 1], [1, 1], [3, 3], False, "ceil"),
        "adaptive": op.adaptive_avg_pool(x, ints(1, 3)),
        "mvn": op.mvn(x, ints(2, 3), True, 1e-2, "outside_sqrt"),
        "group_norm": op.group_normalization(x, floats(4), floats(4), 2, 1e-3),
        "batch_norm": op.batch_norm_inference(x, floats(4), floats(4), floats(4), floats(4) ** 2, 1e-3),
        "l2": op.normalize_l2(x, ints(1), 0.5, "max"),
        "lrn": op.lrn(x, ints(1), 0.1, 0.75, 1.0, 3),
        "nearest": op.interpolate(x, ints(9, 12), "nearest", "sizes", nearest_mode="simple", axes=ints(2, 3)),
        "linear": op.interpolate(x, np.float32([0.6, 2]), "linear", "scales", axes=ints(2, 3)),
        "cubic": op.interpolate(x, ints(8, 4), "cubic", "sizes", axes=ints(2, 3)),
        "causal": op.scaled_dot_product_attention(q, q, q, causal=True),
        "masked": op.scaled_dot_product_attention(q, q, q, op.constant(floats(5, 5)), f32(0.3)),
        "lstm": op.lstm_sequence(
            q, state, -state, lengths, floats(2, 12, 4), floats(2, 12, 3), floats(2, 12), 3, "bidirectional"
        ),
        "gru": op.gru_sequence(
            q, state, lengths, floats(2, 9, 4), floats(2, 9, 3), floats(2, 12), 3, "bidirectional",
            linear_before_reset=True,
        ),
        "int4": op.convert(op.constant(np.int8([-8, 7, -1, 0, 3]), ov.Type.i4), "f32"),
    }


def movement(given):
    x = given("x", floats(2, 4, 6, 4), [-1, 4, -1, 4])
    ids = given("ids", ints([2, 0, 1], [3, 3, 0]))
    return {
        "strided": op.strided_slice(
            x, ints(0, 0, -1, 4, 1), ints(0, 0, 0, 0, 3), ints(1, 1, 1, -2, 1), [0, 0, 0, 0, 1], [0, 0, 0, 1, 0],
            new_axis_mask=[1, 0, 0, 0, 0], shrink_axis_mask=[0, 0, 1, 0, 0], ellipsis_mask=[0, 1, 0, 0, 0],
        ),
        "slice": op.slice(x, ints(-1), ints(-99), ints(-2), ints(2)),
        "split": op.variadic_split(x, 2, ints(1, -1, 2)),
        "tile": op.tile(ids, ints(2, 1, 2)),
        "tile_short": op.tile(x, ints(2)),
        "explicit": op.broadcast(ids, ints(2, 4, 3), ints(0, 2), "EXPLICIT"),
        "both_ways": op.broadcast(ids, ints(2, 1, 1), broadcast_spec="BIDIRECTIONAL"),
        "pad": op.pad(x, ints(0, 1, -1, 2), ints(0, 0, 2, 1), "constant", f32(5)),
        "reflect": op.pad(x, ints(0, 0, 2, 0), ints(0, 0, 1, 3), "reflect"),
        "roll": op.roll(x, ints(-1, 8), ints(1, -2)),
        "shuffle": op.shuffle_channels(x, 1, 2),
        "to_space": op.depth_to_space(x, "depth_first", 2),
        "to_depth": op.space_to_depth(x, "blocks_first", 2),
        "batched": op.gather(x, ids, 1, 1),
        "update": op.scatter_update(x, ints(3, 1), floats(2, 2, 6, 4), 1),
        "one_hot": op1.one_hot(op.subtract(ids, np.int64(1)), np.int64(3), f32(2), f32(-1), 1),
        "range": op.range(np.int32(9), op.gather(op.shape_of(x), 0, 0), np.int32(-3), "i32"),
    }


def branch(function):
    inner = op.parameter([2, 6, 3], np.float32)
    result = op.result(function(inner))
    return inner, result, ov.Model([result], [inner])


def scan(node, x, first, backwards, counted):
    piece, total, index = op.parameter([2, 2, 3], np.float32), op.parameter([2, 2, 3], np.float32), op.parameter([1], np.int32)
    added = op.add(op.multiply(total, f32(0.5)), piece)
    if counted:
        added = op.add(added, op.convert(index, "f32"))
    results = [op.result(added), op.result(op.negative(added)), op.result(op.constant(np.array([True])))]
    node.set_function(ov.Model(results[: 2 + counted], [piece, total, index][: 2 + counted]))
    if counted:
        node.set_special_body_ports([2, 2])
    slicing = (-1, -2, 2, 0, 1) if backwards else (0, 2, 2, -1, 1)
    node.set_sliced_input(piece, x.output(0), *slicing)
    node.set_merged_input(total, first.output(0), results[0].output(0))
    node.get_iter_value(results[0].output(0), -1)
    node.get_iter_value(results[1].output(0), -1)
    if not counted:
        node.get_concatenated_slices(results[1].output(0), *slicing)
    node.validate_and_infer_types()
    return node


def control(given):
    x, first = given("x", floats(2, 6, 3)), given("first", floats(2, 2, 3))
    choice = op.if_op(given("which", np.array(False)))
    (a, then, then_body), (b, otherwise, else_body) = branch(op.sin), branch(op.cos)
    choice.set_then_body(then_body)
    choice.set_else_body(else_body)
    choice.set_input(x.output(0), a, b)
    return {
        "if": choice.set_output(then, otherwise),
        "iterator": scan(op.tensor_iterator(), x, first, True, False),
        "loop": scan(op.loop(op.constant(np.int64(3)), op.constant(np.array(True))), x, first, False, True),
    }


def strip(path):
    """Drops what no reader needs: the ports' sizes, run-time notes and indentation."""
    tree = ET.parse(path)
    for parent in tree.iter():
        parent[:] = [child for child in parent if child.tag not in ("dim", "rt_info")]
        parent.text, parent.tail = None, "\n" if parent.tag == "layer" else None
    tree.write(path)


def write(group, folder):
    feed, parameters = {}, []

    def given(name, value, shape=None):
        feed[name] = value
        parameters.append(op.parameter(value.shape if shape is None else shape, value.dtype, name=name))
        parameters[-1].output(0).set_names({name})
        return parameters[-1]

    ports = []
    for name, made in group(given).items():
        several = made.outputs() if isinstance(made, ov.Node) else [made]
        for index, port in enumerate(several):
            port.set_names({f"{name}{index}" if len(several) > 1 else name})
        ports += several
    model, stem = ov.Model(ports, parameters), folder / group.__name__
    ov.serialize(model, f"{stem}.xml")
    results = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feed)
    strip(f"{stem}.xml")
    np.savez_compressed(f"{stem}.in.npz", **feed)
    np.savez_compressed(f"{stem}.out.npz", **{port.any_name: value for port, value in results.items()})


if __name__ == "__main__":
    for each in (arithmetic, layers, movement, control):
        write(each, Path(sys.argv[1]))
