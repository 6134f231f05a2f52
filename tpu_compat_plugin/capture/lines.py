"""Tells the user's lines from those of libraries, and names them without absolute paths."""

from __future__ import annotations

import enum
import linecache
import re
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tpu_compat_plugin.graph.origin import SourceLine

MAX_TEXT = 200

_PACKAGE = Path(__file__).parents[1]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.*)")
# These only carry out what their caller asked for, so the cause is never in them.
_PLUMBING = re.compile(
    r"tensorflow/|wrapt/|optree/|(?:tf_)?keras/src/(?:backend|ops/|random/|tree/|utils/traceback_utils)"
)
_ABSOLUTE_PATH = re.compile(
    r"""(?:(?<![^\s'"`(\[{=,:])(?<!\w:(?=//))|(?<=file://))"""  # Not within a name, a URL or a division.
    r"""(?:~?/|[A-Za-z]:[\\/]+|\\\\+)(?:[\w.@+~-][\w.@+~ -]*[\\/]+)+"""
)


class Owner(enum.Enum):
    PLUMBING = enum.auto()
    # The call of `check`. A library beyond it, such as Keras calling back, has no part in the step.
    ENTRY = enum.auto()
    LIBRARY = enum.auto()
    USER = enum.auto()


@cache
def owner_of(filename: str) -> Owner:
    path = Path(filename)
    if path == _PACKAGE / "capture" / "api.py":
        return Owner.ENTRY
    if filename.startswith("<frozen") or path.is_relative_to(_PACKAGE):
        return Owner.PLUMBING
    if installed := _INSTALLED.match(path.as_posix()):
        return Owner.PLUMBING if _PLUMBING.match(installed[1]) else Owner.LIBRARY
    return Owner.PLUMBING if path.is_relative_to(_STANDARD_LIBRARY) else Owner.USER


def is_generated(filename: str) -> bool:
    """True for AutoGraph's rewritten copy of a function."""
    return "__autograph_generated_file" in filename


def without_paths(text: str) -> str:
    """Keeps only the last part of each absolute path."""
    return _ABSOLUTE_PATH.sub(".../", text)


def _shareable_name(filename: str) -> str:
    path = Path(filename)
    if installed := _INSTALLED.match(path.as_posix()):
        return installed[1]
    if not path.is_absolute():
        return path.as_posix()
    for root in [Path.cwd(), *map(Path, sys.path)]:
        # Relative to the file system's root, a path would still be whole.
        if root.is_absolute() and root != root.parent and path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    return path.name


class Lines:
    """Makes each SourceLine once. It lives for one capture, since files change between captures."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, int], SourceLine] = {}
        self._name_of = cache(_shareable_name)
        self.user_files: set[str] = set()

    def at(self, filename: str, number: int) -> SourceLine:
        if (filename, number) not in self._lines:
            text = without_paths(linecache.getline(filename, number).strip())[:MAX_TEXT]
            self._lines[filename, number] = SourceLine(self._name_of(filename), number, text or None)
        return self._lines[filename, number]

    def blame(self, stack: Iterable[tuple[str, int]]) -> tuple[SourceLine | None, SourceLine | None]:
        """The user's innermost line, and the innermost library line that it led to. `stack` runs outwards."""
        library, in_step = None, True
        for filename, number in stack:
            owner = owner_of(filename)
            if owner is Owner.USER and not is_generated(filename):
                self.user_files.add(filename)
                return self.at(filename, number), library
            in_step = in_step and owner is not Owner.ENTRY
            if owner is Owner.LIBRARY and library is None and in_step:
                library = self.at(filename, number)
        return None, library
