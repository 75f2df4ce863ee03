#!/usr/bin/env python3
"""Installs the peers, builds the workloads, checks openwork's outputs, and races it against the peers.

Prints tables in Markdown, and its progress on standard error. The exit status is 1 if anything failed or fell short
of its target. docs/speed.md gives the method.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from environments import PACKAGES, Environments
from targets import AVX2, FIRST_ANSWER, MEASURES, OURS, PEER_TARGETS, SPARSIFY, TWO_THREADS, Result, peers_of, report

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
PATIENCE_SECONDS = 300

Figures = dict[str, Any]


class Failure(Exception):
    pass


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def pairs(flag: str, files: dict[str, str]) -> list[str]:
    return [f"{flag}={name}={file}" for name, file in files.items()]


class Workload:
    """Runs openwork and the peers on one workload's folder."""

    def __init__(self, folder: Path, tool: Path, seconds: float, scratch: Path) -> None:
        self.folder, self.tool, self.seconds = folder, tool, seconds
        self.case = json.loads((folder / "case.json").read_text())
        self.model = scratch / "model.ow"

    def call(self, *command: object, **variables: str) -> str:
        words, limit = [str(word) for word in command], PATIENCE_SECONDS + self.seconds
        try:
            done = subprocess.run(
                words, cwd=self.folder, env=os.environ | variables, capture_output=True, timeout=limit, check=False
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"no answer in {limit:.0f} s") from None
        output, errors = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        if done.returncode != 0:
            raise Failure(f"{last_line(errors) or last_line(output)} (status {done.returncode})")
        return output

    def sparsify(self) -> Figures:
        start = time.perf_counter()
        self.call(self.tool, "sparsify", self.case["model"], "-o", self.model, *self.case["sparsify"]["flags"])
        return {"min_ms": 1e3 * (time.perf_counter() - start)}

    def first_answer(self) -> Figures:
        start = time.perf_counter()
        self.call(self.tool, "run", self.model, "--threads=1", *pairs("--input", self.case["runs"][0]["inputs"]))
        milliseconds = 1e3 * (time.perf_counter() - start)
        return {"min_ms": milliseconds, "first_answer_ms": milliseconds}

    def check(self, threads: int, **variables: str) -> None:
        flags = [f"--threads={threads}", f"--rtol={self.case['rtol']}", f"--atol={self.case['atol']}"]
        for run in self.case["runs"]:
            files = pairs("--input", run["inputs"]) + pairs("--expect", run["outputs"])
            self.call(self.tool, "run", self.model, *flags, *files, **variables)

    def bench(self, threads: int, **variables: str) -> Figures:
        flags = [f"--threads={threads}", f"--seconds={self.seconds}", *pairs("--input", self.case["runs"][0]["inputs"])]
        return dict(json.loads(self.call(self.tool, "bench", self.model, "--json", *flags, **variables)))

    def peer(self, python: Path, name: str) -> Figures:
        output = self.call(python, HERE / "peers.py", name, self.folder, f"--seconds={self.seconds}")
        return dict(json.loads(last_line(output)))


def processor() -> tuple[str, bool]:
    """A description, and whether it has AVX-512."""
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = re.search(r"^model name\s*: (.*)", info, re.MULTILINE)
    return f"{name[1] if name else platform.machine()}, {os.cpu_count()} cores", "avx512vl" in info.split()


def race(workload: Workload, environments: Environments, rounds: int) -> Result:
    name = workload.folder.name
    on_avx512 = processor()[1] and os.environ.get("OPENWORK_ISA", "avx512") == "avx512"
    measures = [measure for measure in MEASURES.get(name, []) if on_avx512 or measure.runner != AVX2]
    result = Result(name, measures, workload.case["atol"])
    wanted = {OURS} | {measure.runner for measure in measures}
    setups: dict[str, tuple[int, dict[str, str]]] = {
        OURS: (1, {}),
        TWO_THREADS: (2, {}),
        AVX2: (1, {"OPENWORK_ISA": "avx2"}),
    }
    runners: dict[str, Callable[[], Figures]] = {}
    try:
        workload.sparsify()
    except Failure as failure:
        result.faults[SPARSIFY] = str(failure)
        return result
    for runner, (threads, variables) in setups.items():
        if runner in wanted:
            try:
                workload.check(threads, **variables)
                runners[runner] = partial(workload.bench, threads, **variables)
            except Failure as failure:
                result.faults[runner] = str(failure)
    runners |= {peer: partial(workload.peer, environments.for_peer(peer), peer) for peer in peers_of(name)}
    if FIRST_ANSWER in wanted and OURS in runners:
        runners[FIRST_ANSWER] = workload.first_answer
    if SPARSIFY in wanted:
        runners[SPARSIFY] = workload.sparsify

    for _ in range(rounds):
        for runner, measure in runners.items():
            if runner not in result.faults:
                try:
                    result.rounds.setdefault(runner, []).append(measure())
                except Failure as failure:
                    result.faults[runner] = str(failure)
                    del result.rounds[runner]
    return result


def prepare(name: str, root: Path, environments: Environments) -> None:
    for peer in peers_of(name):
        environments.for_peer(peer)
    if not (root / name / "case.json").exists():
        python = environments.for_building(name)
        print(f"building {root / name}", file=sys.stderr)
        if subprocess.run([python, HERE / "workloads.py", root, name], stdout=sys.stderr, check=False).returncode != 0:
            sys.exit(f"could not build {name}; the message is above")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help="default: " + ", ".join(PEER_TARGETS))
    add("--tool", type=Path, default=BUILD / "openwork", help="default: build/openwork")
    add("--workloads", type=Path, default=BUILD / "bench/workloads", metavar="DIR", help="where they are kept")
    add("--envs", type=Path, default=BUILD / "bench/envs", metavar="DIR", help="where virtual environments are kept")
    add("--env", action="append", default=[], metavar="NAME=DIR", help="use your own for " + ", ".join(PACKAGES))
    add("--rounds", type=int, default=3, help="processes for each runner (default 3)")
    add("--seconds", type=float, default=2.0, help="how long each process repeats the model (default 2)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in PEER_TARGETS]:
        parser.error(f"unknown workload {unknown[0]}; choose from {', '.join(PEER_TARGETS)}")
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be above 0")
    if not (options.tool.is_file() and os.access(options.tool, os.X_OK)):
        parser.error(f"{options.tool} is not a program; build it, or name it with --tool")
    options.env = {name: Path(path).resolve() for name, _, path in (pair.partition("=") for pair in options.env)}
    for name, folder in options.env.items():
        if name not in PACKAGES or not (folder / "bin" / "python").exists():
            parser.error(f"--env {name}={folder}: give one of {', '.join(PACKAGES)}, and a virtual environment")
    return options


def main() -> int:
    options = parse_options()
    names, root = options.names or list(PEER_TARGETS), options.workloads.resolve()
    environments = Environments(options.envs.resolve(), options.env)
    for name in names:
        prepare(name, root, environments)

    results = []
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            workload = Workload(root / name, options.tool.resolve(), options.seconds, Path(scratch))
            result = race(workload, environments, options.rounds)
        results.append(result)
        times = [f"{runner} {result.least(runner):.2f} ms" for runner in result.rounds]
        faults = [f"{runner} failed: {fault}" for runner, fault in result.faults.items()]
        print(f"{name}: {', '.join(times + faults)}", file=sys.stderr)

    tables, passed = report(results)
    rounds = f"--rounds {options.rounds} --seconds {options.seconds:g}"
    print(f"{processor()[0]}; `{rounds}`. Times are minimum / median.\n\n{tables}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
