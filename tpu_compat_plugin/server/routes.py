"""The plugin and its routes. No parameter is ever used as a path: runs and tags are only looked up."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug.exceptions import BadRequest
from werkzeug.wrappers import Request, Response

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.graph.record import PLUGIN_NAME
from tpu_compat_plugin.report.json_format import problems_to_json
from tpu_compat_plugin.server.catalogue import GraphEntry
from tpu_compat_plugin.server.finders import finders_for
from tpu_compat_plugin.server.http import Json, application, body_text, required, required_index
from tpu_compat_plugin.server.results import Results
from tpu_compat_plugin.targets import TARGET_NAMES, load_target
from tpu_compat_plugin.view import GraphView, NotFound

_BUNDLE = Path(__file__).parents[1] / "static" / "index.js"
_BUNDLE_MISSING = """export function render() {
  document.body.textContent = "The front end of TPU Compat has not been built. "
    + "In the checkout, run: cd frontend && npm ci && npm run build";
}"""


class TpuCompatPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = PLUGIN_NAME

    def __init__(self, context: Any) -> None:
        self.results = Results(finders_for(context))

    def is_active(self) -> bool:
        """With no graph, the tab says how to log one."""
        return True

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="TPU Compat")

    def get_plugin_apps(self) -> dict[str, Any]:
        def of_view(ask: Callable[[GraphView, Request], Json], method: str = "GET") -> Any:
            return application(lambda request: ask(self._view(request), request), method)

        return {
            "/index.js": application(_bundle),
            "/runs": application(self._runs),
            "/verdicts": application(self._verdicts),
            "/graph": application(self._graph),
            "/diff": application(self._diff),
            "/finding": of_view(lambda view, request: view.finding(required_index(request, "index"))),
            "/level": of_view(lambda view, request: view.level(request.args.get("id", ""))),
            "/node": of_view(lambda view, request: view.node(required(request, "id"))),
            "/search": of_view(lambda view, request: view.search(required(request, "q"))),
            "/ops": of_view(lambda view, _: view.ops()),
            "/locate": of_view(lambda view, request: view.locate_error(body_text(request)), "POST"),
        }

    def _find(self, run: str | None, tag: str | None) -> GraphEntry:
        if entry := self.results.catalogue.find(run, tag):
            return entry
        wanted = "".join(f" {words} {name!r}" for words, name in (("tagged", tag), ("in the run", run)) if name)
        raise NotFound(f"The logdir has no graph{wanted}.")

    def _entry(self, request: Request, prefix: str = "") -> GraphEntry:
        return self._find(required(request, f"{prefix}run"), required(request, f"{prefix}tag"))

    def _view(self, request: Request) -> GraphView:
        target = _target(request)
        return self.results.analysed(self._entry(request), target).view

    def _runs(self, request: Request) -> Json:
        target = _target(request)
        snapshot = self.results.catalogue.refresh()
        self.results.analyse_all(target)
        return {
            "target": target,
            "tf_version": load_target(target).tf_version,
            "targets": TARGET_NAMES,
            "scanning": snapshot.scanning,
            "graphs": [_identity(entry) | self._state(entry, target) for entry in snapshot.graphs],
            "problems": problems_to_json(snapshot.problems),
        }

    def _state(self, entry: GraphEntry, target: str) -> Json:
        outcome = self.results.outcome(entry, target)
        if isinstance(outcome, InputError):
            return {"state": "problem", "error": str(outcome)}
        return {"state": "pending"} if outcome is None else {"state": "ready", **outcome}

    def _verdicts(self, request: Request) -> Json:
        entry = self._entry(request)
        rows = [
            {"target": name, "tf_version": load_target(name).tf_version, **self.results.summary(entry, name)}
            for name in TARGET_NAMES
        ]
        return {"targets": rows}

    def _graph(self, request: Request) -> Json:
        target = _target(request)
        entry = self._find(request.args.get("run") or None, request.args.get("tag") or None)
        analysed = self.results.analysed(entry, target)
        opening = analysed.view.opening()
        self.results.warm(analysed)
        return opening | _identity(entry)

    def _diff(self, request: Request) -> Json:
        old = self.results.analysed(self._entry(request, "old_"), _target(request)).report
        return self._view(request).diff(old)


def _identity(entry: GraphEntry) -> Json:
    return {"run": entry.run, "tag": entry.tag, "version": entry.key}


def _target(request: Request) -> str:
    target = request.args.get("target") or "tpu"
    if target not in TARGET_NAMES:
        raise BadRequest(f"There is no target {target!r}; choose from {', '.join(TARGET_NAMES)}.")
    return target


def _bundle(request: Request) -> Response:
    script = _BUNDLE.read_bytes() if _BUNDLE.is_file() else _BUNDLE_MISSING
    response: Response = http_util.Respond(request, script, "text/javascript")
    return response
