"""A real TensorBoard on loopback, and a real Chromium that can reach nothing else. The tests use both too."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

HOST = "127.0.0.1"
_START_LIMIT_SECONDS = 120
_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--enable-precise-memory-info",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """The one that TPU_COMPAT_CHROMIUM names, or one on the PATH, or else Playwright's own."""
    found = filter(None, [os.environ.get("TPU_COMPAT_CHROMIUM"), *map(shutil.which, _CHROMIUM_NAMES)])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(found, None), args=_CHROMIUM_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def get_json(url: str) -> Any:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return json.load(response)


@contextlib.contextmanager
def tensorboard(logdir: Path, path_prefix: str = "", ready_when: str = "data/environment") -> Iterator[str]:
    """Yields the server's address as soon as the route `ready_when` answers with something."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    address = f"http://{HOST}:{port}{path_prefix}/"
    flags = [f"--logdir={logdir}", f"--host={HOST}", f"--port={port}", f"--path_prefix={path_prefix}"]
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "tensorboard.main", *flags],
            env=os.environ | {"NO_GCE_CHECK": "true"},
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + _START_LIMIT_SECONDS
            while not _answers(address + ready_when):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"TensorBoard did not serve {logdir}:\n{log.read()}")
                time.sleep(0.1)
            yield address
        finally:
            server.terminate()
            server.wait()


def _answers(url: str) -> bool:
    try:
        return bool(get_json(url))
    except OSError:
        return False
