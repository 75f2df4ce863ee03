"""openwork-dask, on a scheduler and two workers that the test starts on the loopback interface."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

EXAMPLE = Path(__file__).parents[2] / "examples/gcn/model.onnx"
MODEL = "graph(x: f32[4]) { y = Relu(x); return y }"
MANIFEST = {
    "defaults": {"check": True, "timeout": 60},
    "models": [
        "pipe.owt",
        {"model": "gcn.onnx", "arg": {"adj": "csr"}, "prune": [0.5, 0.8], "prune-only": "embed_weight"},
        "folder",
    ],
}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def stop(worker):
    """As when its machine is lost."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()


@pytest.fixture
def cluster(tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with contextlib.ExitStack() as stack:
        # The scheduler serves HTTP even without a dashboard, so that is bound to the loopback too.
        scheduler = stack.enter_context(
            LocalCluster(
                n_workers=0, scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"}, **local
            )
        )
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1", "--nthreads=1"]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(command, start_new_session=True) for _ in range(2)]
        for worker in workers:
            stack.callback(stop, worker)
        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


@pytest.fixture
def fleet(tmp_path):
    folder = tmp_path / "fleet"
    (folder / "folder").mkdir(parents=True)
    shutil.copy(EXAMPLE, folder / "gcn.onnx")
    os.mkfifo(folder / "pipe.owt")
    for name in "abc":
        (folder / "folder" / f"{name}.owt").write_text(MODEL)
    (folder / "folder/empty.onnx").touch()
    (folder / "manifest.json").write_text(json.dumps(MANIFEST))
    return folder


def open_when_read(pipe):
    def attempt():
        with contextlib.suppress(OSError):
            return open(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "w")

    return wait_until(attempt)


def has_first_shard(worker):
    for child in psutil.Process(worker.pid).children():
        with contextlib.suppress(psutil.Error):
            if "--shard=1/7" in child.cmdline():
                return True
    return False


def read_tree(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_gives_the_local_results_though_a_worker_is_killed(cluster, fleet):
    address, workers = cluster

    def start(*command):
        return subprocess.Popen(command, cwd=fleet, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    local = start("openwork", "batch", "manifest.json", "--output-dir", "local", "--json")
    with open_when_read(fleet / "pipe.owt") as pipe:
        pipe.write(MODEL)
    expected = json.loads(local.communicate(timeout=60)[0])
    assert expected["counts"] == {"done": 6, "differs": 0, "failed": 1, "regressed": 0}

    remote = start("openwork-dask", "--output-dir", "remote", "manifest.json", "--scheduler", address, "--json")
    # The first model is now half read.
    with open_when_read(fleet / "pipe.owt"):
        (victim,) = filter(has_first_shard, workers)
        readers = psutil.Process(victim.pid).children(recursive=True)
        stop(victim)
        wait_until(lambda: all(map(has_ended, readers)))
    with open_when_read(fleet / "pipe.owt") as pipe:
        pipe.write(MODEL)
    printed, said = remote.communicate(timeout=60)

    assert remote.returncode == local.returncode == 1, said
    assert "empty: folder/empty.onnx: this is empty" in said
    assert json.loads(printed)["models"] == expected["models"]
    assert read_tree(fleet / "remote") == read_tree(fleet / "local")

    # Nothing densifies in the baseline, and now something does.
    worse = ["gcn.onnx", "--arg", "adj=csr", "--disable-rule", "reduce", "--baseline", "local/summary.json"]
    nightly = start("openwork-dask", *worse, "--output-dir", "nightly", "--scheduler", address)
    assert "'adj' now becomes dense" in nightly.communicate(timeout=60)[0]
    assert nightly.returncode == 3


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["bad.json", "--output-dir=out"], 1, "$.models[0]: missing.onnx: cannot read"),
        (["manifest.json"], 2, "needs --output-dir"),
        (["manifest.json", "--shard=1/2"], 2, "shards and merges by itself"),
    ],
)
def test_refuses_before_it_connects(fleet, arguments, status, message):
    (fleet / "bad.json").write_text('{"models": ["missing.onnx"]}')
    command = ["openwork-dask", *arguments, "--scheduler=no-such-protocol://"]
    ended = subprocess.run(command, cwd=fleet, text=True, check=False, capture_output=True)
    assert (ended.returncode, message in ended.stderr) == (status, True), ended.stderr
