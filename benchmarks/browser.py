"""A real Chromium that can reach nothing but loopback. The tests use this too."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

HOST = "127.0.0.1"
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
