import shutil
import sys

import pytest

from benchmarks.browser import HOST, chromium
from benchmarks.serving import tensorboard
from benchmarks.synthetic import write_run
from tests.browser.driver import HOSTILE_RUN, Tab
from tests.view.graphs import DEMO_LOGS, hostile_model, layered_model


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails a test whose page throws, runs injected markup, or asks for anything from outside."""
    with browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        errors, requests = [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert not any(frame.evaluate("window.hacked") for frame in page.frames)
    assert errors == []
    assert [url for url in requests if not url.startswith((f"http://{HOST}:", "file:", "data:", "blob:"))] == []


@pytest.fixture(scope="package")
def logdir(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logs")
    write_run(logdir / "a_layers", layered_model())
    write_run(logdir / "healthy", layered_model(refused_in=()))
    write_run(logdir / HOSTILE_RUN, hostile_model())
    shutil.copytree(DEMO_LOGS / "decoder_shape" / "raises", logdir / "loop")
    shutil.copytree(DEMO_LOGS / "aerial_segmenter" / "broken", logdir / "segmenter")
    return logdir


@pytest.fixture(scope="package")
def address(logdir):
    """Under a path prefix, so that every test shows that the tab's URLs are relative."""
    with tensorboard(sys.executable, f"--logdir={logdir}", "--path_prefix=/some/prefix") as served:
        yield served.url


@pytest.fixture
def tab(page, address):
    return Tab(page, address)
