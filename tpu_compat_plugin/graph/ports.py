"""Maps between an op definition's named arguments and a node's numbered inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tpu_compat_plugin.graph.attributes import OUTPUT_NAMES
from tpu_compat_plugin.graph.malformed import MalformedGraph
from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.limits import MAX_OUTPUTS
from tpu_compat_plugin.targets import Argument, op_signature


def _dtypes(node: Node, argument: Argument) -> Sequence[object]:
    if argument.type_list_attr:
        listed = node.attrs.get(argument.type_list_attr, ())
        if not isinstance(listed, tuple):
            raise MalformedGraph(f"node {node.name!r} has a bad attribute {argument.type_list_attr!r}")
        return listed
    count = node.attrs.get(argument.number_attr, 1)
    if not isinstance(count, int) or not 0 <= count <= max(MAX_OUTPUTS, len(node.inputs)):
        raise MalformedGraph(f"node {node.name!r} has a bad attribute {argument.number_attr!r}")
    return [argument.dtype or node.attrs.get(argument.type_attr, 0)] * count


def _as_dtype(attribute: object) -> int:
    return attribute if isinstance(attribute, int) else 0


def _spread(node: Node, arguments: Sequence[Argument]) -> Iterator[tuple[str, int]]:
    for argument in arguments:
        for dtype in _dtypes(node, argument):
            yield argument.name, _as_dtype(dtype)


def input_names(node: Node) -> list[str]:
    """The argument that each input belongs to; empty for an unknown op."""
    signature = op_signature(node.op)
    return [name for name, _ in _spread(node, signature.inputs)] if signature else []


def output_dtypes(node: Node) -> list[int]:
    """Empty for an unknown op."""
    signature = op_signature(node.op)
    return [dtype for _, dtype in _spread(node, signature.outputs)] if signature else []


def output_dtype(node: Node, port: int) -> int:
    """0 if it is not known. It reads no other output's, since a node may have thousands."""
    signature = op_signature(node.op)
    for argument in signature.outputs if signature else ():
        dtypes = _dtypes(node, argument)
        if port < len(dtypes):
            return _as_dtype(dtypes[port])
        port -= len(dtypes)
    return 0


def first_port(node: Node, output_name: str) -> int:
    """Where the outputs of this name start; 0 for an op or a name that the tables lack."""
    if output_name in node.attrs.get(OUTPUT_NAMES, ()):
        return int(node.attrs[OUTPUT_NAMES].index(output_name))
    signature = op_signature(node.op)
    port = 0
    for argument in signature.outputs if signature else ():
        if argument.name == output_name:
            return port
        port += len(_dtypes(node, argument))
    return 0
