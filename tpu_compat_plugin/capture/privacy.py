"""Takes out of a GraphDef what must not be shared: data, weights and absolute paths."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from tpu_compat_plugin.capture.lines import without_paths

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
def attributes_of_type(op: str, *types: str) -> tuple[str, ...]:
    definition = op_def_registry.get(op)
    return tuple(a.name for a in definition.attr if a.type in types) if definition else ()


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
        for name in attributes_of_type(node.op, "tensor"):
            tensor = node.attr[name].tensor
            size = math.prod(dimension.size for dimension in tensor.tensor_shape.dim)
            if size > (0 if node.name in data else _most_kept(tensor.dtype)):
                elide(node, name)
        for name in attributes_of_type(node.op, "string", "list(string)"):
            if name in node.attr:
                _remove_paths(node.attr[name])


def _remove_paths(attribute: Any) -> None:
    def cleaned(text: bytes) -> bytes:
        return without_paths(text.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    if attribute.s:
        attribute.s = cleaned(attribute.s)
    elif attribute.list.s:
        attribute.list.s[:] = [cleaned(text) for text in attribute.list.s]
