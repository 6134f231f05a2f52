"""Describes built-in Keras layers, and finds the user's line that constructed one."""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from tpu_compat_plugin.capture.lines import Lines, without_paths
from tpu_compat_plugin.graph.origin import Layer, SourceLine

_MAX_SETTING = 60
# The first two are no settings; the rest hold what a layer has learned from data.
_LEFT_OUT = {"name", "trainable", "vocabulary", "idf_weights", "mean", "variance", "bin_boundaries"}


def keras_modules() -> list[Any]:
    """Keras 3 and tf_keras, as far as the program has imported them."""
    return [sys.modules[name] for name in ("keras", "tf_keras") if name in sys.modules]


def is_model(value: object) -> bool:
    return any(isinstance(value, keras.Model) for keras in keras_modules())


def _is_setting(value: object) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= 5 and all(map(_is_setting, value))
    return isinstance(value, bool | int | float | str) and len(repr(value)) <= _MAX_SETTING


def _settings(layer: Any) -> dict[str, Any]:
    config: dict[str, Any] = {}
    # A library's layer need not be serializable.
    with suppress(Exception):
        config = layer.get_config()
    return {name: value for name, value in config.items() if name not in _LEFT_OUT and _is_setting(value)}


@cache
def _parameter_names(layer_class: type) -> list[str]:
    return list(inspect.signature(layer_class.__init__).parameters)[1:]  # type: ignore[misc]


def _could_construct(call: ast.Call, layer: Any, settings: dict[str, Any]) -> bool:
    given = dict(zip(_parameter_names(type(layer)), call.args, strict=False))  # type: ignore[arg-type]
    given.update({keyword.arg: keyword.value for keyword in call.keywords if keyword.arg})
    literals = {name: node.value for name, node in given.items() if isinstance(node, ast.Constant)}
    if "name" in literals:
        return str(layer.name).endswith(str(literals["name"]))
    has_default_name = type(layer).__name__.lower() in layer.name.replace("_", "")
    return (has_default_name or "name" in given) and all(
        settings[name] == value or (isinstance(settings[name], list | tuple) and value in settings[name])
        for name, value in literals.items()
        if name in settings
    )


class Layers:
    """The layers of one capture. `files` are the user's files in which they may have been constructed."""

    def __init__(self, lines: Lines, files: Iterable[str]) -> None:
        self._lines = lines
        self._described: dict[tuple[int, ...], tuple[Layer | None, SourceLine | None]] = {}
        self._calls: dict[str, list[tuple[str, ast.Call]]] = defaultdict(list)
        self._unread = list(files)

    def describe(self, nest: Sequence[Any]) -> tuple[Layer | None, SourceLine | None]:
        """The innermost of these nested layers, and the line that constructed it if only one line can have.

        `nest` runs outwards, and ends at the layer that the user's code calls.
        """
        key = tuple(map(id, nest))
        if key not in self._described:
            self._described[key] = self._describe(list(nest))
        return self._described[key]

    def _describe(self, nest: list[Any]) -> tuple[Layer | None, SourceLine | None]:
        # An RNN makes its own cell.
        while len(nest) > 1 and type(nest[0]).__name__.endswith("Cell"):
            del nest[0]
        layer = nest[0]
        if is_model(layer):
            return None, None
        settings = _settings(layer)
        described = Layer(
            "/".join(outer.name for outer in reversed(nest)),
            type(layer).__name__,
            {name: without_paths(repr(value)) for name, value in settings.items()},
        )
        # A line that calls this very layer is the more exact of the two.
        return described, self._construction(layer, settings) if len(nest) > 1 else None

    def _construction(self, layer: Any, settings: dict[str, Any]) -> SourceLine | None:
        while self._unread:
            self._read_calls(self._unread.pop())
        found = [
            (filename, call.lineno)
            for filename, call in self._calls[type(layer).__name__]
            if _could_construct(call, layer, settings)
        ]
        return self._lines.at(*found[0]) if len(found) == 1 else None

    def _read_calls(self, filename: str) -> None:
        # A notebook's cell may hold magics.
        with suppress(SyntaxError):
            for node in ast.walk(ast.parse("".join(linecache.getlines(filename)))):
                if isinstance(node, ast.Call):
                    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
                    self._calls[name].append((filename, node))
