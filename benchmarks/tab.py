"""Times our tab beside TensorBoard's Graphs tab, from navigation until the answer is painted.

The answer is, for ours, the findings and the graph; for the Graphs tab, the graph in its TPU colours.
Each load has a fresh browser context, so nothing is cached. Usage: python -m benchmarks.tab LOGDIR...
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page

from benchmarks.browser import chromium
from benchmarks.serving import eventually, tensorboard

_SETTLED_SECONDS = 10
_DEPTHS_OPENED = 3
_LIMIT_MS = 180_000

# Samples only between tasks, so the peak is a lower bound. Our frame shares its parent's heap.
_TRACK_HEAP = """
window.peakHeap = 0;
window.sampleHeap = () => (window.peakHeap = Math.max(window.peakHeap, performance.memory.usedJSHeapSize));
if (window === top) setInterval(window.sampleHeap, 20);
"""
_NEXT_PAINT = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"

# `shadow(a, b)` is the shadow root of <b>, itself inside the shadow root of <a>.
_SHADOW = "const shadow = (...tags) => tags.reduce((root, tag) => root?.querySelector(tag)?.shadowRoot, document);"
_GRAPH_IS_DRAWN = f"""() => {{ {_SHADOW}
  return shadow('tf-graph-dashboard', 'tf-graph-board')?.host.progress?.value === 100
    && !!shadow('tf-graph-dashboard', 'tf-graph-board', 'tf-graph', 'tf-graph-scene')
      ?.querySelector('g.node');
}}"""
_CHOOSE_TPU_COLOURS = f"""() => {{ {_SHADOW}
  shadow('tf-graph-dashboard', 'tf-graph-controls').querySelector('#tpu-compatibility-radio-button').click();
}}"""
_TPU_CARD_IS_SHOWN = f"""() => {{ {_SHADOW}
  const card = shadow('tf-graph-dashboard', 'tf-graph-board', 'tf-graph-info', 'tf-graph-op-compat-card');
  return !!card?.querySelector('.op-compat-value')?.innerText;
}}"""

_OUR_PAGE = "document.querySelector('iframe[src*=tpu_compat]')?.contentDocument"
_OURS_IS_DRAWN = f"() => !!{_OUR_PAGE}?.querySelector('[aria-busy=false] .box')"

# Acts on an element of our tab, and gives the milliseconds until the result is painted.
_TIME_ACTION = f"""async ([selector, index, text]) => {{
  const page = {_OUR_PAGE};
  const painted = {_NEXT_PAINT};
  const element = [...page.querySelectorAll(selector)].at(index);
  const start = performance.now();
  if (text) element.value = text;
  element.dispatchEvent(new Event(text ? 'input' : 'click', {{bubbles: true}}));
  do await painted(); while (!page.querySelector('[aria-busy=false]'));
  return (await painted()) - start;
}}"""
_FOLDED = '.box:not(.open) > .face[aria-expanded="false"]'
_WHOLE_MODEL = ".switch button:last-child"


@contextlib.contextmanager
def _page(browser: Browser) -> Iterator[Page]:
    with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        context.set_default_timeout(_LIMIT_MS)
        context.add_init_script(_TRACK_HEAP)
        yield context.new_page()


@contextlib.contextmanager
def _serving(logdir: Path) -> Iterator[str]:
    """Yields TensorBoard's address as soon as it lists the graph."""
    with tensorboard(sys.executable, f"--logdir={logdir}") as served:
        eventually(lambda: json.loads(served.fetch("data/plugin/graphs/info")))
        yield served.url


def _painted(page: Page) -> dict[str, float]:
    return {"seconds": page.evaluate(_NEXT_PAINT) / 1000, "heap_mb": page.evaluate("sampleHeap()") / 1e6}


def _load_graphs_tab(page: Page, address: str) -> dict[str, float]:
    page.goto(f"{address}#graphs", wait_until="commit")
    page.wait_for_function(_GRAPH_IS_DRAWN, polling=50)
    page.evaluate(_CHOOSE_TPU_COLOURS)
    page.wait_for_function(_TPU_CARD_IS_SHOWN, polling=50)
    return _painted(page)


def _load_ours(page: Page, address: str) -> dict[str, float]:
    page.goto(f"{address}#tpu_compat", wait_until="commit")
    page.wait_for_function(_OURS_IS_DRAWN, polling=50)
    return _painted(page)


def _interactions(page: Page) -> dict[str, float]:
    """The slowest of each kind. It opens every top-level scope, and the first box at three depths in it."""
    tab = page.frame_locator("iframe[src*=tpu_compat]")

    def timed(selector: str, index: int = 0, text: str = "") -> float:
        return float(page.evaluate(_TIME_ACTION, [selector, index, text]))

    opening = [timed(_WHOLE_MODEL)]
    for index in range(tab.locator(_FOLDED).count()):
        opening.append(timed(_FOLDED, index))
        for _ in range(_DEPTHS_OPENED):
            if tab.locator(".box.open").count():
                timed(".box.open > .opener", -1)
            if tab.locator(_FOLDED).count():
                opening.append(timed(_FOLDED))
        timed(_WHOLE_MODEL)
    times = {"open_scope_ms": max(opening)}
    if tab.locator(".finding-card").count():
        times["jump_to_finding_ms"] = timed(".finding-card", -1)
    tab.get_by_role("search").locator("input").focus()
    times["search_ms"] = max(timed(".search input", text=query) for query in ("a", "op:Mul", "adam sqrt"))
    return times


def _medians(samples: list[dict[str, float]]) -> dict[str, float]:
    return {key: round(statistics.median(sample[key] for sample in samples), 2) for key in samples[0]}


def compare_tabs(logdir: Path, runs: int = 3) -> dict[str, Any]:
    """Medians over `runs`. Each of our loads has a server of its own, which has been asked nothing before."""
    cold, warm, theirs, interactions = [], [], [], []
    with chromium() as browser:
        for _ in range(runs):
            with _page(browser) as page, _serving(logdir) as address:
                cold.append(_load_ours(page, address))
            with _serving(logdir) as address:
                time.sleep(_SETTLED_SECONDS)
                with _page(browser) as page:
                    warm.append(_load_ours(page, address))
                    interactions.append(_interactions(page))
                with _page(browser) as page:
                    theirs.append(_load_graphs_tab(page, address))
    graphs_tab, after_10_s, at_once = _medians(theirs), _medians(warm), _medians(cold)
    return {
        "graphs_tab": graphs_tab,
        "ours_after_10_s": after_10_s,
        "ours_at_once": at_once,
        "times_sooner_after_10_s": round(graphs_tab["seconds"] / after_10_s["seconds"], 2),
        "times_sooner_at_once": round(graphs_tab["seconds"] / at_once["seconds"], 2),
        "share_of_heap": round(max(after_10_s["heap_mb"], at_once["heap_mb"]) / graphs_tab["heap_mb"], 2),
        **_medians(interactions),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("logdirs", nargs="+", type=Path, help="each with one graph, in an event file")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for logdir in arguments.logdirs:
        print(json.dumps({"logdir": str(logdir), **compare_tabs(logdir, arguments.runs)}), flush=True)


if __name__ == "__main__":
    main()
