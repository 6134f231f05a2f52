"""A line on the terminal that says what is being done, once the work has gone on for a while."""

from __future__ import annotations

import os
import sys
import threading
import time

from tpu_compat_plugin.report.terminal import printable

_QUIET_SECONDS = 0.7
_REFRESH_SECONDS = 0.2
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self.activity = ""
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def __enter__(self) -> Progress:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._thread.is_alive():
            self._thread.join()

    def _draw(self) -> None:
        started = time.monotonic()
        if self._done.wait(_QUIET_SECONDS):
            return
        while not self._done.is_set():
            line = f"[{time.monotonic() - started:.0f} s] {printable(self.activity)}"
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_CLEAR_LINE + line[: columns - 1], end="", file=sys.stderr, flush=True)
            self._done.wait(_REFRESH_SECONDS)
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
