"""Maps between an op definition's named arguments and a node's numbered inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tpu_compat_plugin.graph.model import MalformedGraph, Node
from tpu_compat_plugin.targets import Argument, op_signature

# Far above any real op; a larger count would cost memory that the file never paid for.
MAX_PORTS = 100_000


def _dtypes(node: Node, argument: Argument) -> Sequence[int]:
    if argument.type_list_attr:
        listed = node.attrs.get(argument.type_list_attr, ())
        if not isinstance(listed, tuple):
            raise MalformedGraph(f"node {node.name!r} has a bad attribute {argument.type_list_attr!r}")
        return [dtype if isinstance(dtype, int) else 0 for dtype in listed]
    count = node.attrs.get(argument.number_attr, 1)
    if not isinstance(count, int) or not 0 <= count <= max(MAX_PORTS, len(node.inputs)):
        raise MalformedGraph(f"node {node.name!r} has a bad attribute {argument.number_attr!r}")
    dtype = argument.dtype or node.attrs.get(argument.type_attr, 0)
    return [dtype if isinstance(dtype, int) else 0] * count


def _spread(node: Node, arguments: Sequence[Argument]) -> Iterator[tuple[str, int]]:
    for argument in arguments:
        for dtype in _dtypes(node, argument):
            yield argument.name, dtype


def input_names(node: Node) -> list[str]:
    """The argument that each input belongs to; empty for an unknown op."""
    signature = op_signature(node.op)
    return [name for name, _ in _spread(node, signature.inputs)] if signature else []


def output_dtypes(node: Node) -> list[int]:
    """Empty for an unknown op."""
    signature = op_signature(node.op)
    return [dtype for _, dtype in _spread(node, signature.outputs)] if signature else []


def output_dtype(node: Node, port: int) -> int:
    """0 if it is not known."""
    dtypes = output_dtypes(node)
    return dtypes[port] if port < len(dtypes) else 0


def first_port(node: Node, output_name: str) -> int:
    """Where the outputs of this name start; 0 for an op or a name that the tables lack."""
    signature = op_signature(node.op)
    port = 0
    for argument in signature.outputs if signature else ():
        if argument.name == output_name:
            return port
        port += len(_dtypes(node, argument))
    return 0
