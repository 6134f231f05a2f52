"""Describes an exception that was raised while tracing, and saves what can be saved of the graph."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import atomic_function
from tensorflow.python.framework import func_graph

from tpu_compat_plugin.capture.export import Export
from tpu_compat_plugin.capture.lines import Owner, without_paths
from tpu_compat_plugin.capture.loops import Loops
from tpu_compat_plugin.capture.watcher import Watcher, owner_of_code
from tpu_compat_plugin.graph.logged import ShapeChange, TraceFailure

MAX_MESSAGE = 600
_LONGEST_SHAPE = 40

_SHAPE = r"(\([^)]*\)|<unknown>)"
_SHAPE_CHANGES = (
    re.compile(rf"Input tensor [`'](.+?)(?::\d+)?[`'] enters the loop with shape {_SHAPE}, but has shape {_SHAPE}"),
    re.compile(rf"'(.+?)' has shape {_SHAPE} before the loop, but shape {_SHAPE} after"),
)
# Where a message turns to stack traces, or to the values of arguments.
_DETAILS = re.compile(r"\n\s*(?:File \"|Arguments received by|Call arguments received|<tf.Tensor .* was defined here)")
_NUMBERS = re.compile(r"\[[\s\[\],\d.e+-]*\]")
_COPIED = re.compile(r"\W*(?:in user code:|Exception encountered when calling)")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def _copies(error: BaseException) -> list[BaseException]:
    """AutoGraph and tf_keras raise wordier copies of an error. The original is first."""
    chain = [error]
    while chain[0].__context__ is not None and _COPIED.match(str(chain[0])):
        chain.insert(0, chain[0].__context__)
    return chain


def _frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """Innermost first."""
    lines: dict[FrameType, int] = {}
    for copy in _copies(error):
        for frame, line in reversed(list(traceback.walk_tb(copy.__traceback__))):
            lines.setdefault(frame, line)
    return list(lines.items())


def _stack(error: BaseException) -> Iterator[tuple[str, int]]:
    for copy in _copies(error):
        if metadata := getattr(copy, "ag_error_metadata", None):
            yield from ((frame.filename, frame.lineno) for frame in metadata.translated_stack)
    frames = _frames(error)
    yield from ((frame.f_code.co_filename, line) for frame, line in frames)
    yield from ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(frames[-1][0]))


def _unless_data(numbers: re.Match[str]) -> str:
    """A short list of whole numbers is most likely a shape."""
    return "[...]" if "." in numbers[0] or len(numbers[0]) > _LONGEST_SHAPE else numbers[0]


def _shareable_message(error: BaseException) -> str:
    text = _NUMBERS.sub(_unless_data, _DETAILS.split(str(error))[0][: 20 * MAX_MESSAGE])
    text = without_paths(" ".join(_ADDRESS.sub("", text).split()))
    return text if len(text) <= MAX_MESSAGE else f"{text[:MAX_MESSAGE]}..."


def describe_exception(error: BaseException, last_op: Any, watcher: Watcher, export: Export) -> TraceFailure:
    first = _copies(error)[0]
    message = _shareable_message(first)
    change = None
    if found := next(filter(None, (pattern.search(message) for pattern in _SHAPE_CHANGES)), None):
        # A TF1 loop is refused just after its body's result is handed to NextIteration.
        is_handed_back = last_op is not None and last_op.type == "NextIteration"
        returned = export.place_of(last_op.inputs[0].op) if is_handed_back else None
        change = ShapeChange(found[1], found[2], found[3], returned)
    user, library = watcher.lines.blame(_stack(error))
    return TraceFailure(type(first).__name__, message, export.place_of(last_op), user, library, change)


def describe_refused_loops(loops: Loops, watcher: Watcher, export: Export) -> Iterator[TraceFailure]:
    for op, loop in loops.by_op.items():
        if place := export.place_of(op):
            site = watcher.site_of(op)
            for variable in loop.refused:
                result = variable.returned
                change = ShapeChange(variable.name, str(variable.enters), str(result.shape), export.place_of(result.op))
                yield TraceFailure("ValueError", str(variable.error), place, site.user, site.library, change)


def loose_ends(graph: Any) -> list[Any]:
    """Ops with results that nothing uses yet. In a half-built graph, any of them might have been used."""
    return [
        op
        for op in graph.get_operations()
        if op.type != "Placeholder"
        and not any(output.consumers() or output.dtype == tf.variant for output in op.outputs)
    ]


def attach_unfinished(error: BaseException, top: Any) -> None:
    """Calls each function, branch or loop body that was still being traced from the graph around it."""
    frames = [frame for frame, _ in _frames(error)]
    for frame in frames:
        if owner_of_code(frame.f_code.co_filename, frame.f_globals) is not Owner.PLUMBING:
            _keep_arrays_in_use(frame)
    for depth, frame in enumerate(frames):
        graph = frame.f_locals.get("func_graph") if frame.f_code.co_name == "func_graph_from_py_func" else None
        if isinstance(graph, func_graph.FuncGraph) and graph is not top:
            _call_from_outside(graph, frames[depth + 1 :])


def _keep_arrays_in_use(frame: FrameType) -> None:
    """An array that the program still held was not dropped."""
    for value in frame.f_locals.values():
        if isinstance(value, tf.TensorArray) and tf.is_symbolic_tensor(value.flow):
            with value.flow.graph.as_default():
                tf.raw_ops.TensorListLength(input_handle=value.flow, name="still_in_use")


def _call_from_outside(graph: Any, callers: list[FrameType]) -> None:
    captured = graph.internal_captures
    parameters = [
        op.outputs[0]
        for op in graph.get_operations()
        if op.type == "Placeholder" and not any(op.outputs[0] is tensor for tensor in captured)
    ]
    arguments = _arguments_in(callers) if parameters else []
    if [tensor.dtype for tensor in arguments] != [tensor.dtype for tensor in parameters]:
        return
    graph.inputs, graph.outputs = parameters + captured, []
    graph.control_outputs = loose_ends(graph)
    function = atomic_function.from_func_graph(f"unfinished_{graph.name}", graph, {})
    with graph.outer_graph.as_default() as outer:
        outer._add_function_recursive(function)
        tf.raw_ops.StatefulPartitionedCall(
            args=arguments + graph.external_captures, Tout=[], f=function.name.decode(), name="unfinished"
        )


def _arguments_in(callers: list[FrameType]) -> list[Any]:
    """The tensors with which a loop starts, or a tf.function was called."""
    for frame in callers:
        name, state = frame.f_code.co_name, frame.f_locals
        if name == "while_loop" and "func_graph_signature" in state:
            values = state["loop_vars"]
        elif name == "__call__" and "kwds" in state:
            values = state["args"], state["kwds"]
        else:
            continue
        return [value for value in tf.nest.flatten(values, expand_composites=True) if isinstance(value, tf.Tensor)]
    return []
