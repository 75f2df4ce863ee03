"""The virtual environments of the benchmark. There are three, as DeepSparse needs an old NumPy and PyTorch is large."""

from __future__ import annotations

import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

COMMON = ("numpy==2.4.6", "onnx==1.24.0", "onnxruntime==1.32.0", "scipy==1.17.1", "huggingface_hub==2.8.0")
PACKAGES = {
    "peers": (*COMMON, "tokenizers==1.0.0", "openvino==2026.5.1", "mkl==2026.2.2", "sparse_dot_mkl==0.9.10"),
    "torch": (*COMMON, "torch==2.16.0", "transformers==5.27.1", "timm==1.0.32"),
    "deepsparse": ("deepsparse==1.8.0", "numpy==1.26.4", "onnx==1.14.1", "onnxruntime==1.32.0", "scipy==1.17.1"),
}


@dataclass
class Environments:
    root: Path
    given: dict[str, Path]  # used as they are

    def python(self, name: str) -> Path:
        """The environment's interpreter. The environment is made on first use, and again if its packages change."""
        if name in self.given:
            return self.given[name] / "bin" / "python"
        folder = self.root / name
        python, installed = folder / "bin" / "python", folder / "installed.txt"
        wanted = "\n".join(PACKAGES[name])
        if not installed.exists() or installed.read_text() != wanted:
            if sys.version_info[:2] != (3, 11):
                sys.exit("run this with Python 3.11, the only version that all the peers support")
            print(f"making {folder}", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            pip = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", *PACKAGES[name]]
            if subprocess.run(pip, stdout=sys.stderr, check=False).returncode != 0:
                sys.exit(f"pip could not fill {folder}; its message is above")
            installed.write_text(wanted)
        return python

    def for_peer(self, peer: str) -> Path:
        return self.python(peer if peer in PACKAGES else "peers")

    def for_building(self, workload: str) -> Path:
        return self.python("torch" if workload.startswith(("bert", "gpt2", "resnet")) else "peers")
