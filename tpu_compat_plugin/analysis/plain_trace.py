"""What a trace made outside an XLA context holds, and a trace made for a TPU would not."""

from __future__ import annotations

from tpu_compat_plugin.analysis.ops import FUNCTIONS, Call
from tpu_compat_plugin.analysis.ops.call import OpFunction, Result
from tpu_compat_plugin.analysis.values import Value
from tpu_compat_plugin.graph.model import LOOP_OPS, Edge, Graph, Node

OPTIONAL_OPS = frozenset({"OptionalFromValue", "OptionalNone", "OptionalGetValue", "OptionalHasValue"})
# Outside XLA, a loop's gradient takes these from the forward loop, and under XLA it computes them itself.
_MOVED_OPS = frozenset({"Shape", "Size", "Rank", "TensorListElementShape", "TensorListLength"})


def will_be_retraced(graph: Graph) -> bool:
    """True if the graph's control flow was traced outside XLA, and its code will be traced again."""
    marked = any(node.attrs.get("_lower_using_switch_merge") for node in graph.callees)
    return marked and not graph.logged.exported


def _pop_moved(call: Call, holder: Value, element: Value) -> Result:
    pushed = holder.array.pushed
    if pushed and pushed.node and pushed.node.op in _MOVED_OPS:
        return [holder, pushed]
    return FUNCTIONS["TensorListPopBack"](call, holder, element)


RETRACED_FUNCTIONS: dict[str, OpFunction] = {"TensorListPopBack": _pop_moved}


def implied_bounds(graph: Graph) -> dict[Node, Edge]:
    """For each `for` loop's `maximum_iterations` of -1: the limit from which AutoGraph sets it under XLA."""
    bounds = {}
    ranges = {node.edge(1): node for node in graph.nodes() if node.op == "Range" and len(node.inputs) == 3}
    for loop in graph.callees:
        if loop.op not in LOOP_OPS or len(loop.inputs) < 3 or "cond" not in graph.callees[loop]:
            continue
        maximum, edges = loop.inputs[1], loop.edges()
        if getattr(maximum.attrs.get("value"), "items", None) != (-1,):
            continue
        # A loop over `tf.range` starts at the range's start and captures its limit.
        limit = next((e for e in edges[3:] if e in ranges and ranges[e].edge(0) in edges[2:]), None)
        # A loop over a tensor reads it from an array.
        unstacked = next((edge for edge in edges[3:] if edge[0].op == "TensorListFromTensor"), None)
        if bound := limit or unstacked:
            bounds[maximum] = bound
    return bounds
