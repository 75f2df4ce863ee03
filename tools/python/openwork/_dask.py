"""`openwork-dask`: runs `openwork batch` on a dask.distributed cluster.

The command does all the work. Each task runs one `--shard`, and `--merge` joins their summaries, so
a task that is lost with its worker can simply be run again.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from ._command import executable

# Every shard lists all the models, and the merge names every shard on its command line.
MAX_SHARDS = 1000
# For a shard whose process dies. A model that crashes is a result, and is not tried again.
RETRIES = 2


class ShardError(Exception):
    """A shard ended without its summary."""


def parse_arguments(argv: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """The options that are not for the shards, and the rest of the command line."""
    parser = argparse.ArgumentParser(
        prog="openwork-dask",
        usage="%(prog)s MANIFEST --scheduler ADDRESS [OPTION...]",
        description="Runs 'openwork batch' on a Dask cluster, whose workers see the same files as this machine.",
        epilog="The other options are those of 'openwork batch', without --shard and --merge.",
        allow_abbrev=False,
    )
    parser.add_argument("--scheduler", required=True, metavar="ADDRESS", help="such as tcp://127.0.0.1:8786")
    for option in ("--baseline", "--max-slowdown", "--shard"):
        parser.add_argument(option, help=argparse.SUPPRESS)
    for option in ("--json", "--dry-run", "--merge"):
        parser.add_argument(option, action="store_true", help=argparse.SUPPRESS)
    options, rest = parser.parse_known_args(argv)
    if options.shard is not None or options.merge:
        parser.error("--shard and --merge are for 'openwork batch'; this command shards and merges by itself")
    return options, rest


def batch(*arguments: str) -> list[str]:
    return [executable(), "batch", *arguments]


def run_shard(index: int, count: int, arguments: list[str], folder: str) -> tuple[str, str]:
    """Runs on a worker. Returns the name of the shard's summary, and what it said."""
    if not os.path.isdir(folder):
        raise ShardError(f"a worker has no folder {folder}; the workers need the same files as this machine")
    # Dask gives a task one core.
    environment = {"OMP_NUM_THREADS": "1", **os.environ}
    command = batch("--json", "--jobs=1", f"--shard={index}/{count}", *arguments)
    ended = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=False, capture_output=True
    )
    said = ended.stderr.decode(errors="replace")
    if ended.returncode < 0 or not ended.stdout:
        raise ShardError(f"shard {index} of {count} ended with status {ended.returncode}\n{said}".rstrip())
    return json.loads(ended.stdout)["summary"], said


def show_progress(text: str) -> None:
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        print(f"\r{text}\033[K", end="", file=sys.stderr, flush=True)


def run_shards(address: str, count: int, arguments: list[str]) -> list[str]:
    """The names of the summaries. After a shard's failure the others finish, and then it is raised."""
    from distributed import Client, KilledWorker, as_completed

    names: list[str] = []
    failures: list[BaseException] = []
    with Client(address, set_as_default=False) as client:  # type: ignore[no-untyped-call, unused-ignore]
        if not client.nthreads():
            print(f"note: waiting for a worker to join {address}", file=sys.stderr)
        shards = client.map(
            run_shard,
            range(1, count + 1),
            count=count,
            arguments=arguments,
            folder=os.getcwd(),
            pure=False,
            retries=RETRIES,
        )
        finished = as_completed(shards, loop=client.loop)  # type: ignore[no-untyped-call, unused-ignore]
        for done, shard in enumerate(finished, 1):
            show_progress("")
            try:
                name, said = shard.result()
            except (ShardError, KilledWorker) as failure:
                failures.append(failure)
            else:
                names.append(name)
                sys.stderr.write(said)
            show_progress(f"{done}/{count} shards" if done < count else "")
    if failures:
        raise ShardError(f"{failures[0]}\n{len(failures)} of {count} shards did not finish; run it again to resume")
    return names


def run(argv: Sequence[str]) -> int:
    options, arguments = parse_arguments(argv)
    verdict = [
        f"--{key.replace('_', '-')}={getattr(options, key)}"
        for key in ("baseline", "max_slowdown")
        if getattr(options, key) is not None
    ]
    output = ["--json"] if options.json else []
    if options.dry_run:
        return subprocess.call(batch("--dry-run", *verdict, *output, *arguments))
    planned = subprocess.run(batch("--dry-run", "--json", *verdict, *arguments), check=False, stdout=subprocess.PIPE)
    if planned.returncode != 0:
        return planned.returncode
    plan = json.loads(planned.stdout)
    folder = plan["output_dir"]
    if folder is None:
        print('openwork-dask: it needs --output-dir DIR, or "output-dir" in the manifest', file=sys.stderr)
        return 2

    names = run_shards(options.scheduler, min(len(plan["plan"]), MAX_SHARDS), arguments)
    summaries = [str(Path(folder).absolute() / name) for name in names]
    status = subprocess.call(batch("--merge", f"--output-dir={folder}", *verdict, *output, *summaries))
    for summary in summaries:
        Path(summary).unlink(missing_ok=True)
    return status


def main() -> int:
    """The exit status is that of `openwork batch`."""
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("openwork-dask: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except ModuleNotFoundError as missing:
        print(f"openwork-dask: {missing}; install 'openwork[dask]' here and on the workers", file=sys.stderr)
        return 1
    except (ShardError, OSError, ValueError, CancelledError) as failure:
        print(f"openwork-dask: {failure}", file=sys.stderr)
        return 1
    return status if status >= 0 else 1
