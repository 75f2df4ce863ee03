"""Runs clang-tidy on every C and C++ file that git tracks: tidy.py BUILD_DIR [FILE...]"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# The path analysis stops exploring a function after this many states. Its default of 225,000 would
# take the whole tree past CI's half hour.
ANALYZER_STATES = 20_000


def one_command_per_file(build: Path) -> list[dict[str, str]]:
    """A kernel is compiled once for each instruction set. Its widest form stands for them."""
    commands: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        known = commands.setdefault(entry["file"], entry)
        if entry["command"].count(" -m") > known["command"].count(" -m"):
            commands[entry["file"]] = entry
    return list(commands.values())


def faults(database: str, file: str) -> str:
    budget = ("-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={ANALYZER_STATES}")
    command = ["clang-tidy", "--quiet", "-p", database, *(f"--extra-arg={word}" for word in budget), file]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr if done.returncode else ""


def main() -> int:
    files = sys.argv[2:] or subprocess.check_output(["git", "ls-files", "*.c", "*.cpp"], text=True).splitlines()
    files.sort(key=lambda file: not file.endswith(".cpp"))  # the slowest first
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(one_command_per_file(Path(sys.argv[1]))))
        failed = 0
        for report in pool.map(partial(faults, database), files):
            print(report, end="", flush=True)
            failed += bool(report)
    print(f"clang-tidy found faults in {failed} of {len(files)} files")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
