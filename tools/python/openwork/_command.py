"""The `openwork` command, which the package carries as a native executable."""

import os
import sys
from importlib.resources import files
from typing import NoReturn


def executable() -> str:
    """Its path."""
    return str(files("openwork") / "bin" / "openwork")


def main() -> NoReturn:
    """Becomes the command, so that signals and the exit status are its own."""
    path = executable()
    os.execv(path, [path, *sys.argv[1:]])
