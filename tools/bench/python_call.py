"""Compares a call from Python with the same from C: python_call.py GCN_FOLDER [--threads N] [--seconds S]

`workloads.py OUT gcn-20k` makes the folder. The C side is `openwork bench`, which checks its inputs once and times the
runs alone. A call from Python also checks the adjacency matrix, each time. Exits with 1 if it costs over 5% more.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openwork
import scipy.sparse

ALLOWED = 0.05
TURN_SECONDS = 0.5


def time_python(call: Callable[[], object]) -> tuple[float, float]:
    """The least and the median milliseconds, as `openwork bench` takes them."""
    call()
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while (start := time.perf_counter()) < end or len(times) < 3:
        call()
        times.append(1000 * (time.perf_counter() - start))
    return min(times), statistics.median(times)


def time_c(model: Path, folder: Path, threads: int) -> tuple[float, float]:
    command = [sys.executable, "-m", "openwork", "bench", str(model), "--json", f"--seconds={TURN_SECONDS}"]
    inputs = [f"--input=x={folder}/x-0.npy", f"--input=adj={folder}/adj-0.npz", f"--threads={threads}"]
    result = json.loads(subprocess.check_output(command + inputs))
    return result["min_ms"], result["median_ms"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()

    x, adj = np.load(options.folder / "x-0.npy"), scipy.sparse.load_npz(options.folder / "adj-0.npz")
    model = openwork.sparsify(options.folder / "model.onnx", {"adj": "csr"}, threads=options.threads)
    np.testing.assert_allclose(model(x=x, adj=adj), np.load(options.folder / "logits-0.npy"), rtol=1e-4, atol=1e-3)
    with tempfile.TemporaryDirectory() as scratch:
        model.save(saved := Path(scratch, "gcn.ow"))
        # They take turns, so that a change in the machine's speed meets both.
        turns = [
            (time_c(saved, options.folder, options.threads), time_python(lambda: model(x=x, adj=adj)))
            for _ in range(max(1, round(options.seconds / TURN_SECONDS / 2)))
        ]

    c, python = np.array(turns).transpose(1, 2, 0)
    rows = {"least": (c[0].min(), python[0].min()), "median": (np.median(c[1]), np.median(python[1]))}
    for name, (in_c, in_python) in rows.items():
        print(f"{name:6}  C {in_c:.3f} ms  Python {in_python:.3f} ms  {in_python / in_c - 1:+.1%}")
    in_c, in_python = rows["median"]
    return int(in_python > (1 + ALLOWED) * in_c)


if __name__ == "__main__":
    sys.exit(main())
