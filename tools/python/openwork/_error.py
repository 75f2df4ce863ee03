"""The package's exception."""

from typing import Self


class Error(Exception):
    """A failure, with the library's message: the file, the place in it, the cause and what to do.

    `code` is its kind: "io", "format", "model", "rule", "argument", "unsupported", "limit", "run" or "check".
    """

    __module__ = "openwork"

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type[Self], tuple[str, str], dict[str, object]]:
        return type(self), (str(self), self.code), self.__dict__
