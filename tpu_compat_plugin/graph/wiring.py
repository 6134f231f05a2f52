"""Checks that nodes fit their op definitions and the functions that they run."""

from __future__ import annotations

from tpu_compat_plugin.graph.model import BRANCH_OPS, LOOP_OPS, Body, Graph, MalformedGraph, Node

# TPUPartitionedCall takes the number of a core after its arguments.
_EXTRA_INPUTS = {"TPUPartitionedCall": 1, **dict.fromkeys(BRANCH_OPS, 1)}


def check_wiring(graph: Graph) -> None:
    for node, callees in graph.callees.items():
        if graph.is_call(node) or node.op in LOOP_OPS or node.op in BRANCH_OPS:
            _check_callees(node, callees)
    for node in graph.logged.outputs:
        if node not in graph.by_function[None]:
            raise MalformedGraph(f"the result {node!r} is not in the graph")


def _check_callees(node: Node, callees: dict[str, Body]) -> None:
    given = len(node.inputs) - _EXTRA_INPUTS.get(node.op, 0)
    for body in callees.values():
        if len(body.arguments) != given:
            raise MalformedGraph(
                f"node {node.name!r} passes {given} arguments to {body.id!r}, which takes {len(body.arguments)}"
            )
    counts = {len(body.results) for body in callees.values()}
    if node.op in LOOP_OPS:
        fits = "body" in callees and len(callees["body"].results) == given
    else:
        fits = len(counts) == 1 and (node.op in BRANCH_OPS or "f" in callees)
    if not fits:
        raise MalformedGraph(f"node {node.name!r} does not fit the results of its functions")
