"""Measures how `openwork batch` scales with jobs and with models, and what a rerun costs.

    python3 tools/bench/batch.py [--openwork build/openwork]

The models are copies of examples/gcn/model.onnx. It needs two idle cores, and fails if a figure misses its target.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FEW, MANY = 200, 2000


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # Of the largest process, which may be a worker or Graphviz.
    own_peak_mb: float  # Of the batch's own process.


def read_peak_mb(process: int) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM:")), 0.0)


def measure(openwork: Path, models: Path, output: Path, jobs: int) -> Cost:
    start = time.perf_counter()
    command = [str(openwork), "batch", str(models), f"--output-dir={output}", f"--jobs={jobs}", "--arg=adj=csr"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    own_peak_mb = 0.0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        own_peak_mb = max(own_peak_mb, read_peak_mb(process.pid))
        time.sleep(0.005)
    seconds = time.perf_counter() - start
    _, status, usage = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, own_peak_mb)


def make_models(folder: Path, count: int) -> Path:
    folder.mkdir()
    for index in range(count):
        shutil.copy(ROOT / "examples/gcn/model.onnx", folder / f"model{index}.onnx")
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--openwork", type=Path, default=ROOT / "build/openwork")
    openwork = parser.parse_args().openwork
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        few, many = make_models(work / "few", FEW), make_models(work / "many", MANY)
        os.sync()
        costs = {
            f"{FEW} models, 1 job": (one := measure(openwork, few, work / "one", 1)),
            f"{FEW} models, 2 jobs": (two := measure(openwork, few, work / "two", 2)),
            f"{MANY} models, 2 jobs": (large := measure(openwork, many, work / "large", 2)),
            "the same again": (again := measure(openwork, many, work / "large", 2)),
        }
    print(f"{'':22} {'s':>7} {'CPU s':>7} {'peak MB':>8} {'own MB':>7}")
    for title, cost in costs.items():
        print(f"{title:22} {cost.seconds:7.2f} {cost.cpu_seconds:7.2f} {cost.peak_mb:8.1f} {cost.own_peak_mb:7.1f}")
    figures = [
        ("time of 2 jobs over 1", two.seconds / one.seconds, 0.6),
        (f"time of {MANY} models over {FEW}", large.seconds / two.seconds, 12),
        (f"peak memory of {MANY} models over {FEW}", large.peak_mb / two.peak_mb, 1.1),
        ("time of a rerun over the first", again.seconds / large.seconds, 0.1),
    ]
    print()
    for title, figure, target in figures:
        print(f"{title:38} {figure:6.3f}  at most {target}{'' if figure <= target else '  MISSED'}")
    return int(any(figure > target for _, figure, target in figures))


if __name__ == "__main__":
    sys.exit(main())
