"""Where a command's result goes."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.report.terminal import Pen
from tpu_compat_plugin.report.text import problem_lines


def wants_colour(arguments: Namespace) -> bool:
    if arguments.color != "auto":
        return bool(arguments.color == "always")
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return not refused and not arguments.output and sys.stdout.isatty()


def write_result(arguments: Namespace, text: str) -> None:
    try:
        if arguments.output in (None, "-"):
            # A reader such as `head` may stop early, which changes nothing about the graph.
            with suppress(BrokenPipeError):
                sys.stdout.write(text)
                sys.stdout.flush()
        else:
            _replace_file(Path(arguments.output), text.encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(arguments.output or "standard output", f"cannot be written: {error.strerror}") from error


def _replace_file(file: Path, content: bytes) -> None:
    if file.exists() and not file.is_file():
        # A pipe or a device must be written to, not replaced.
        file.write_bytes(content)
        return
    file = Path(os.path.realpath(file))
    draft = file.with_name(f".tpu-compat-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                draft.chmod(file.stat().st_mode)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def report_problems(problems: Sequence[InputError]) -> None:
    for line in problem_lines(problems, Pen(colour=False)):
        print(line, file=sys.stderr)
