"""The command that the package carries."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

SCRIPT = str(Path(sys.executable).with_name("openwork"))
GCN = Path(__file__).parents[2] / "examples/gcn"


@pytest.mark.parametrize("command", [[SCRIPT], [sys.executable, "-m", "openwork"]])
def test_has_the_version_of_the_package(command):
    assert subprocess.check_output([*command, "--version"], text=True) == f"openwork {version('openwork')}\n"


def test_does_the_main_job(tmp_path):
    subprocess.run([SCRIPT, "sparsify", GCN / "model.onnx", "--arg", "adj=csr", "-o", tmp_path / "a.ow"], check=True)
    inputs = ["--input", f"x={GCN}/x.npy", "--input", f"adj={GCN}/adj.npz"]
    subprocess.run([SCRIPT, "run", tmp_path / "a.ow", *inputs, "--expect", f"logits={GCN}/logits.npy"], check=True)


def test_ends_with_its_own_status():
    done = subprocess.run([SCRIPT, "sparsify"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.startswith("openwork: ")
