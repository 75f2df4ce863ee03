"""Runs the command on files in a fresh folder, and measures it."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Files = Mapping[str, bytes | str]


@dataclass
class Outcome:
    status: int
    message: str
    seconds: float  # Of CPU time.
    megabytes: float  # At the peak.


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the cases whose names contain one of these")
    parser.add_argument("--openwork", type=os.path.abspath, default="build/openwork")
    return parser


def is_chosen(name: str, names: list[str]) -> bool:
    return not names or any(part in name for part in names)


@contextmanager
def folder_of(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        for path, contents in files.items():
            Path(name, path).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        yield Path(name)


def measure(command: list[str], folder: Path, most_seconds: int, most_bytes: int | None = None) -> Outcome:
    limits = ["--core=0", f"--cpu={most_seconds}", *([f"--as={most_bytes}"] if most_bytes else [])]
    # The peak that wait4 gives would start at this process's own, so a small one stands between.
    timed = ["time", "--quiet", "--output=.usage", "--format=%M", "prlimit", *limits, *command]
    with subprocess.Popen(timed, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        assert child.stderr
        message = child.stderr.read().decode(errors="replace").strip()
        _, status, usage = os.wait4(child.pid, 0)
    peak = int((folder / ".usage").read_text()) * 1024 / 1e6
    return Outcome(os.waitstatus_to_exitcode(status), message, usage.ru_utime + usage.ru_stime, peak)
