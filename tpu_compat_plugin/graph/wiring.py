"""Checks that a graph's parts fit together, and that it is within the limits."""

from __future__ import annotations

from tpu_compat_plugin.graph.malformed import MalformedGraph
from tpu_compat_plugin.graph.model import BRANCH_OPS, LOOP_OPS, Body, Graph, Node
from tpu_compat_plugin.graph.ordering import dependencies_first
from tpu_compat_plugin.limits import MAX_INLINED_NODES, MAX_NESTING

# TPUPartitionedCall takes the number of a core after its arguments.
_EXTRA_INPUTS = {"TPUPartitionedCall": 1, **dict.fromkeys(BRANCH_OPS, 1)}


def check_wiring(graph: Graph) -> None:
    _check_call_tree(graph)
    for node, callees in graph.callees.items():
        if graph.is_call(node) or node.op in LOOP_OPS or node.op in BRANCH_OPS:
            _check_callees(node, callees)
    for name in graph.logged.outputs:
        if name not in graph.by_function[None]:
            raise MalformedGraph(f"the result {name!r} is not in the graph")


def _check_call_tree(graph: Graph) -> None:
    called: dict[Body, list[Body]] = {body: [] for body in graph.bodies.values()}
    for node, callees in graph.callees.items():
        called[node.body] += callees.values()
    depths: dict[Body, int] = {}
    sizes: dict[Body, int] = {}
    recursive = "the function {0.id!r} calls itself, which XLA cannot compile".format
    for body in dependencies_first([graph.top], called.__getitem__, recursive):
        depths[body] = max((depths[callee] + 1 for callee in called[body]), default=0)
        if depths[body] > MAX_NESTING:
            raise MalformedGraph(f"calls, branches and loops are nested more than {MAX_NESTING} deep")
        sizes[body] = len(body.nodes) + sum(sizes[callee] for callee in called[body])
    if sizes[graph.top] > MAX_INLINED_NODES:
        raise MalformedGraph(f"its calls expand to more than {MAX_INLINED_NODES:,} nodes once they are inlined")


def _check_callees(node: Node, callees: dict[str, Body]) -> None:
    given = len(node.inputs) - _EXTRA_INPUTS.get(node.op, 0)
    for body in callees.values():
        if len(body.arguments) != given:
            raise MalformedGraph(
                f"node {node.name!r} passes {given} arguments to {body.id!r}, which takes {len(body.arguments)}"
            )
    if node.op in BRANCH_OPS and "If" in node.op and len(callees) != 2:
        raise MalformedGraph(f"node {node.name!r} does not have two branches")
    counts = {len(body.results) for body in callees.values()}
    if node.op in LOOP_OPS:
        fits = "body" in callees and len(callees["body"].results) == given
    else:
        fits = len(counts) == 1 and (node.op in BRANCH_OPS or "f" in callees)
    if not fits:
        raise MalformedGraph(f"node {node.name!r} does not fit the results of its functions")
