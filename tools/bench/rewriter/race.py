#!/usr/bin/env python3
"""Measures how the rewriter scales with nodes and with rules, and races it against ONNX Script's.

    cmake --build build --target time_rewrite && tools/bench/rewriter/race.py

Needs onnx and onnxscript. Only the rewriting is timed, on both sides.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import onnx
from onnx import helper
from onnxscript import ir
from onnxscript.rewriter import pattern

RULE = '<rule name="minus-negative"><match>a - Neg(b)</match><emit>a + b</emit></rule>'


def chain(nodes: int) -> onnx.ModelProto:
    """A residual chain in which the rule fires once in every four nodes."""
    body = []
    for i in range(nodes // 4):
        body += [
            helper.make_node("Tanh", [f"x{i}"], [f"t{i}"]),
            helper.make_node("Neg", [f"t{i}"], [f"n{i}"]),
            helper.make_node("Sub", [f"x{i}", f"n{i}"], [f"s{i}"]),
            helper.make_node("Relu", [f"s{i}"], [f"x{i + 1}"]),
        ]
    first, last = (helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, ["n", 8]) for i in (0, nodes // 4))
    graph = helper.make_graph(body, "chain", [first], [last])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def rule_file(path: Path, extra: int) -> Path:
    others = (
        f'<rule name="other-{i}"><match>com.acme.Op{i}(Relu(a), b)</match><emit>a * b</emit></rule>'
        for i in range(extra)
    )
    path.write_text(f'<rules phase="simplify">{RULE}{"".join(others)}</rules>')
    return path


def onnx_script(model: onnx.ModelProto) -> tuple[int, float]:
    rule = pattern.RewriteRule(lambda op, a, b: op.Sub(a, op.Neg(b)), lambda op, a, b: op.Add(a, b))
    graph = ir.serde.deserialize_model(model)
    start = time.perf_counter()
    count = pattern.RewriteRuleSet([rule]).apply_to_model(graph)
    return count, (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--timer", default="build/time_rewrite")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small.onnx"), Path(scratch, "large.onnx")
        onnx.save(chain(10_000), small)
        onnx.save(chain(100_000), large)
        one, many = rule_file(Path(scratch, "one.xml"), 0), rule_file(Path(scratch, "many.xml"), 1000)
        trials = [small, one, large, one, small, many]
        lines = subprocess.check_output([options.timer, str(options.rounds), *map(str, trials)], text=True)
        peer_count, peer = min(onnx_script(onnx.load(small)) for _ in range(3))
    (count, base), (_, scaled), (_, crowded) = (map(float, line.split()) for line in lines.splitlines())
    if count != peer_count:
        raise SystemExit(f"openwork made {count:.0f} rewrites and ONNX Script {peer_count}")
    print(f"10,000 nodes, {peer_count} rewrites {base:9.2f} ms")
    print(f"100,000 nodes               {scaled:9.2f} ms  {scaled / base:.1f}x")
    print(f"1,000 more rules            {crowded:9.2f} ms  {crowded / base - 1:+.1%}")
    print(f"ONNX Script                 {peer:9.2f} ms  {peer / base:.0f}x")


if __name__ == "__main__":
    main()
