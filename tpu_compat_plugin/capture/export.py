"""Turns live graphs into one GraphDef that is safe to share, and a table of its nodes' origins."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.ops import handle_data_util

from tpu_compat_plugin.capture.layers import Layers
from tpu_compat_plugin.capture.lines import without_paths
from tpu_compat_plugin.capture.loops import Loops
from tpu_compat_plugin.capture.watcher import Watcher
from tpu_compat_plugin.graph.origin import Origin, Place

# Enough for any shape, padding or list of split sizes.
MAX_KEPT_ELEMENTS = 64
ELIDED = "_value_elided"
# Whatever feeds these is data, however small.
_DATA_SINKS = {
    "TensorSliceDataset",
    "TensorDataset",
    "SparseTensorSliceDataset",
    "AssignVariableOp",
    "Assign",
}


@cache
def _attributes_of_type(op: str, *types: str) -> tuple[str, ...]:
    definition = op_def_registry.get(op)
    return tuple(a.name for a in definition.attr if a.type in types) if definition else ()


def _functions_called(nodes: Iterable[Any]) -> Iterator[str]:
    for node in nodes:
        # A function can also be called by its own name.
        yield node.op
        for name in _attributes_of_type(node.op, "func", "list(func)"):
            if name in node.attr:
                attribute = node.attr[name]
                yield from (function.name for function in [attribute.func, *attribute.list.func])


def drop_unused_functions(graph_def: Any) -> None:
    """Taking a gradient replaces the bodies of loops, branches and calls, and leaves the old ones behind."""
    functions = graph_def.library.function
    unused = {function.signature.name: function for function in functions}
    pending = [graph_def.node] if unused else []
    while pending:
        pending += [unused.pop(name).node_def for name in _functions_called(pending.pop()) if name in unused]
    for index in reversed(range(len(functions))):
        if functions[index].signature.name in unused:
            del functions[index]
    graph_def.library.ClearField("gradient")


def elide(node: Any, attribute: str = "value") -> None:
    tensor = node.attr[attribute].tensor
    for field, _ in tensor.ListFields():
        if field.name not in ("dtype", "tensor_shape"):
            tensor.ClearField(field.name)
    node.attr[ELIDED].b = True


@cache
def _most_kept(dtype_number: int) -> int:
    dtype = tf.as_dtype(dtype_number)
    if dtype in (tf.int32, tf.int64, tf.bool):
        return MAX_KEPT_ELEMENTS
    return 1 if dtype.is_numeric else 0


def remove_private_content(nodes: Sequence[Any]) -> None:
    """Leaves only the constants that can decide a shape or a branch, and no absolute path."""
    data = {name.partition(":")[0] for node in nodes if node.op in _DATA_SINKS for name in node.input}
    for node in nodes:
        for name in _attributes_of_type(node.op, "tensor"):
            tensor = node.attr[name].tensor
            size = math.prod(dimension.size for dimension in tensor.tensor_shape.dim)
            if size > (0 if node.name in data else _most_kept(tensor.dtype)):
                elide(node, name)
        for name in _attributes_of_type(node.op, "string", "list(string)"):
            if name in node.attr:
                _remove_paths(node.attr[name])


def _remove_paths(attribute: Any) -> None:
    def cleaned(text: bytes) -> bytes:
        return without_paths(text.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    if attribute.s:
        attribute.s = cleaned(attribute.s)
    elif attribute.list.s:
        attribute.list.s[:] = [cleaned(text) for text in attribute.list.s]


def _describe_variables(graph: Any, graph_def: Any) -> None:
    for node in graph_def.node:
        if node.op == "Placeholder" and node.attr["dtype"].type == tf.resource.as_datatype_enum:
            handle = graph.get_operation_by_name(node.name).outputs[0]
            for held in handle_data_util.get_resource_handle_data(handle).shape_and_type:
                node.attr["_handle_dtypes"].list.type.append(held.dtype)
                node.attr["_handle_shapes"].list.shape.append(held.shape)


class Export:
    """The GraphDef of a live graph, and the way from each of its nodes back to the op."""

    def __init__(self, graph: Any) -> None:
        self.graph_def = graph.as_graph_def(add_shapes=True)
        self.graph_def.ClearField("debug_info")
        _describe_variables(graph, self.graph_def)
        # Nodes that were added to the top level, and the ops whose lines they take.
        self.stand_ins: dict[str, Any] = {}
        self._top = graph
        self._functions = dict(graph._functions)
        self._names: dict[Any, str | None] = {}

    def add_functions(self, graph: Any) -> None:
        for function in graph.as_graph_def(add_shapes=True).library.function:
            if function.signature.name not in self._functions:
                self.graph_def.library.function.append(function)
        self._functions.update(graph._functions)

    def finish(self) -> None:
        drop_unused_functions(self.graph_def)
        for name, nodes, graph in self._bodies():
            self._names.setdefault(graph, name)
            remove_private_content(nodes)

    def _bodies(self) -> Iterator[tuple[str | None, Sequence[Any], Any]]:
        yield None, list(self.graph_def.node), self._top
        for function in self.graph_def.library.function:
            name = function.signature.name
            # A TF1 Defun keeps no graph.
            yield name, list(function.node_def), getattr(self._functions[name], "graph", None)

    def place_of(self, op: Any) -> Place | None:
        """None for an op of a graph that was traced and thrown away."""
        return Place(op.name, self._names[op.graph]) if op is not None and op.graph in self._names else None

    def origins(self, watcher: Watcher, loops: Loops, layers: Layers) -> dict[Place, Origin]:
        origins = {}
        shared: dict[tuple[int, ...], Origin] = {}
        for function, nodes, graph in self._bodies():
            ops = {op.name: op for op in graph.get_operations()} if graph else {}
            if function is None:
                ops.update(self.stand_ins)
            for name in [node.name for node in nodes]:
                if (op := ops.get(name)) is None:
                    continue
                site = watcher.site_of(op)
                forward = site.forward
                # A gradient's own stack only shows where the tape was asked for it.
                while site.forward is not None:
                    site = watcher.site_of(site.forward)
                key = (id(site.user), id(site.library), *map(id, site.layers))
                if key not in shared:
                    layer, constructed = layers.describe(site.layers) if site.layers else (None, None)
                    shared[key] = Origin(constructed or site.user, site.library, layer)
                origin = shared[key]
                if forward is not None or op in loops.by_op:
                    names = loops.by_op[op].names if op in loops.by_op else {}
                    origin = Origin(origin.user, origin.library, origin.layer, self.place_of(forward), names)
                origins[Place(name, function)] = origin
        return origins
