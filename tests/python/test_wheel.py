"""What the repaired wheel holds and needs."""

import re
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import openwork
import pytest

PACKAGE = Path(openwork.__file__).parent
BUNDLED = PACKAGE.with_name("openwork.libs")
# What the manylinux standard promises of any system.
SYSTEM = re.compile(r"lib(c|m|z|stdc\+\+|gcc_s)\.so\.\d+")

repaired = pytest.mark.skipif("manylinux" not in distribution("openwork").read_text("WHEEL"), reason="not repaired")


@repaired
@pytest.mark.parametrize("name", ["_native.abi3.so", "bin/openwork"])
def test_needs_no_library_but_its_own_and_the_standard_ones(name):
    found = dict(re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", PACKAGE / name], text=True)))
    outside = [library for library, path in found.items() if Path(path).resolve().parent != BUNDLED.resolve()]
    assert "libc.so.6" in outside
    assert [library for library in outside if not SYSTEM.fullmatch(library)] == []


@repaired
def test_carries_a_notice_for_each_library():
    notices = {file.name: file for file in distribution("openwork").files if "third-party" in file.parts}
    assert len([name for name in notices if name.endswith(".copyright")]) >= len(list(BUNDLED.iterdir()))
    [glib] = [file for name, file in notices.items() if name.startswith("glib2.0_")]
    assert "LGPL" in glib.read_text()
    assert "LESSER GENERAL PUBLIC LICENSE" in notices["LGPL-2.1"].read_text()


def test_exports_only_its_entry_point():
    symbols = subprocess.check_output(["nm", "-jD", "--defined-only", PACKAGE / "_native.abi3.so"], text=True)
    assert symbols.split() == ["PyInit__native"]


def test_is_typed():
    assert (PACKAGE / "py.typed").exists()
    declared = set(re.findall(r"^(?:def )?([a-z_]+)[(:]", (PACKAGE / "_native.pyi").read_text(), re.MULTILINE))
    assert declared == {name for name in dir(openwork._native) if not name.startswith("_")}


def test_imports_no_other_package():
    code = "import sys, openwork; print(*{'numpy', 'scipy', 'onnx', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
