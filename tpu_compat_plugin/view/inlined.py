"""Constants and variables are drawn on the op that uses them, not as boxes of their own."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from tpu_compat_plugin.graph.model import ARGUMENT, Body, Node
from tpu_compat_plugin.targets import dtype_name
from tpu_compat_plugin.view.facts import Facts

InlinedKind = Literal["constant", "variable"]

_VARIABLE_OPS = frozenset({"VarHandleOp", "VariableV2", "Variable"})
_HANDLE_TYPE_ATTRIBUTES = {"Placeholder": "dtype", ARGUMENT: "T"}
_READ_OPS = frozenset({"ReadVariableOp", "Identity"})
_CANDIDATE_OPS = _VARIABLE_OPS | _READ_OPS | {"Const", *_HANDLE_TYPE_ATTRIBUTES}


def _is_variable(node: Node) -> bool:
    attribute = _HANDLE_TYPE_ATTRIBUTES.get(node.op)
    if attribute is None:
        return node.op in _VARIABLE_OPS
    dtype = node.attr(attribute)
    return isinstance(dtype, int) and dtype_name(dtype) == "resource"


def inlined_kind(facts: Facts, node: Node) -> InlinedKind | None:
    """None if the node needs a box, as it does if a finding touches it or nothing uses it."""
    if node.op not in _CANDIDATE_OPS or node in facts.marks or node not in facts.consumers(node.body):
        return None
    if node.op == "Const":
        return "constant"
    variable = node.inputs[0] if node.op in _READ_OPS and node.inputs else node
    return "variable" if _is_variable(variable) and variable not in facts.marks else None


def inlined_inputs(facts: Facts, node: Node) -> dict[InlinedKind, int]:
    return dict(Counter(filter(None, (inlined_kind(facts, source) for source in node.inputs))))


def hosts_in(facts: Facts, body: Body) -> dict[Node, Node]:
    """For each inlined node, the box that stands for it: that of its first consumer."""
    consumers = facts.consumers(body)
    hosts: dict[Node, Node] = {}
    for node in reversed(body.nodes):
        if inlined_kind(facts, node):
            consumer = consumers[node][0]
            hosts[node] = hosts.get(consumer, consumer)
    return hosts
