"""Notes, as each op is made, the lines, layers and forward op that it comes from."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

from tensorflow.python.eager import backprop, execute
from tensorflow.python.framework import ops
from tensorflow.python.ops import gradients_util

from tpu_compat_plugin.capture.lines import Lines, Owner, is_generated, owner_of
from tpu_compat_plugin.capture.patching import wrapped
from tpu_compat_plugin.graph.origin import SourceLine

_LAYER_FILES = tuple(f"{os.sep}{name}.py" for name in ("layer", "base_layer", "base_layer_v1"))
_TAPE_GRADIENT = backprop._gradient_function.__code__
_GRAPH_GRADIENT = gradients_util._GradientsHelper.__code__
_GRADIENT_FILES = {_TAPE_GRADIENT.co_filename, _GRAPH_GRADIENT.co_filename}


class Site(NamedTuple):
    user: SourceLine | None
    library: SourceLine | None
    # The Keras layers that run between the user's line and the op, innermost first.
    layers: tuple[Any, ...] = ()
    # For a gradient op, the op that it differentiates.
    forward: Any = None


class Watcher:
    def __init__(self) -> None:
        self.lines = Lines()
        # By graph, then by op name; both in order of first use.
        self.sites: dict[Any, dict[str, Site]] = {}
        self.last_op: Any = None
        self._blamed: dict[tuple[object, ...], tuple[SourceLine | None, SourceLine | None]] = {}
        # A tape keeps an op's attribute tuple and forgets the op. Holding the tuple keeps its id unique.
        self._taped: dict[int, tuple[object, Any]] = {}
        self._owners: dict[str, Owner | None] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        with (
            wrapped(ops.Graph, "_create_op_internal", self._create_op),
            wrapped(execute, "record_gradient", self._record_gradient),
        ):
            yield

    def site_of(self, op: Any) -> Site:
        """An op that was made before the capture began has only its lines."""
        return self.sites.get(op.graph, {}).get(op.name) or Site(*self._blame(op))

    def _blame(self, op: Any) -> tuple[SourceLine | None, SourceLine | None]:
        # TensorFlow's own stack, unlike Python's, maps AutoGraph's lines back to the source.
        stack = op.traceback or ()
        return self.lines.blame((frame.filename, frame.lineno) for frame in reversed(stack))

    def _create_op(self, create: Callable[..., Any], graph: Any, *args: Any, **kwargs: Any) -> Any:
        op = self.last_op = create(graph, *args, **kwargs)
        self.sites.setdefault(graph, {})[op.name] = self._site(op, sys._getframe(2))
        return op

    def _record_gradient(self, record: Callable[..., None], *args: Any) -> None:
        _, _, attributes, outputs = args
        if attributes and outputs and isinstance(outputs[0], ops.SymbolicTensor):
            self._taped[id(attributes)] = attributes, outputs[0].op
        record(*args)

    def _site(self, op: Any, frame: FrameType | None) -> Site:
        """Walks out to the user's frame. This runs for every op, so lines are looked up once for each path."""
        path: list[object] = []
        layers: list[Any] = []
        forward = None
        owners = self._owners
        while frame is not None:
            code = frame.f_code
            filename = code.co_filename
            if filename not in owners:
                owners[filename] = _owner_if_notable(frame)
            owner = owners[filename]
            if owner is Owner.PLUMBING:
                if forward is None:
                    forward = self._differentiated_in(frame)
            elif owner is not None:
                path += filename, frame.f_lineno
                if owner is Owner.USER:
                    break
                if code.co_name == "__call__" and filename.endswith(_LAYER_FILES) and "keras" in filename:
                    layers.append(frame.f_locals["self"])
            frame = frame.f_back
        key = tuple(path)
        if key not in self._blamed:
            self._blamed[key] = self._blame(op)
        return Site(*self._blamed[key], tuple(layers), forward)

    def _differentiated_in(self, frame: FrameType) -> Any:
        if frame.f_code is _TAPE_GRADIENT:
            return self._taped.get(id(frame.f_locals["attr_tuple"]), (None, None))[1]
        return frame.f_locals.get("op") if frame.f_code is _GRAPH_GRADIENT else None


def owner_of_code(filename: str, module_globals: dict[str, Any]) -> Owner:
    """AutoGraph's copy of a function runs in the globals of the original."""
    return owner_of(module_globals.get("__file__", filename) if is_generated(filename) else filename)


def _owner_if_notable(frame: FrameType) -> Owner | None:
    filename = frame.f_code.co_filename
    owner = owner_of_code(filename, frame.f_globals)
    return None if owner is Owner.PLUMBING and filename not in _GRADIENT_FILES else owner
