"""Checks the inputs that the compiler must evaluate while it compiles."""

from __future__ import annotations

from tpu_compat_plugin.analysis.ops.scalars import LOSE_BOUND, OPERATIONS
from tpu_compat_plugin.analysis.problems import Kind, Problem
from tpu_compat_plugin.analysis.sizes import basis_of, is_bounded
from tpu_compat_plugin.analysis.trail import size_origin, upstream
from tpu_compat_plugin.analysis.values import BOUNDED, FIXED, PER_CALL, UNLESS_PADDED, Value
from tpu_compat_plugin.graph.model import ARGUMENT, Node
from tpu_compat_plugin.graph.ports import input_names
from tpu_compat_plugin.targets import InputNeed, Target

Needs = tuple[tuple[int, InputNeed], ...]
_RESIZING_OPS = frozenset({
    "BroadcastTo", "DynamicPartition", "Slice", "StridedSlice", "TopKV2", "Unique", "UniqueV2", "Where",
})  # fmt: skip
_EVALUATED_OPS = frozenset({
    *OPERATIONS, "Cast", "ConcatV2", "ExpandDims", "Max", "Mean", "Min", "Pack", "Prod", "Reshape", "Slice",
    "Squeeze", "StridedSlice", "Sum", "Unpack",
}) - LOSE_BOUND  # fmt: skip


def needs_of(node: Node, target: Target) -> Needs:
    wanted = target.constant_inputs(node.op)
    if not wanted:
        return ()
    return tuple((index, wanted[name]) for index, name in enumerate(input_names(node)) if name in wanted)


def check_input(
    node: Node, index: int, need: InputNeed, value: Value, target: Target, problems: list[Problem]
) -> Value:
    """Returns the value as the compiler would see it."""
    if value.known == PER_CALL and target.name != "tpu":
        if need != "any":
            problems.append(Problem(Kind.RECOMPILES, node, need, value, index=index))
        fixed = Value(value.shape, FIXED)
        fixed.node, fixed.inputs = value.node, value.inputs
        return fixed
    if need == "any":
        return value
    problem = Problem(Kind.NOT_CONSTANT, node, need, value, index=index)
    if value.known <= BOUNDED and (length := next(filter(is_bounded, value.shape or ()), None)) is not None:
        problem.origin = basis_of(length).origin
    elif value.known == FIXED:
        return value
    elif value.known == UNLESS_PADDED:
        if need == "bounded" and not basis_of(*value.items or ()).loses_bound:
            return value
        problem.padded = size_origin(value).padded or value.node
    elif value.known == BOUNDED:
        if need == "bounded":
            return value
        problem.origin = size_origin(value).origin or value.node
    elif need == "bounded" and (resizers := _resizers_before(value)):
        # The positions that `Where` finds do have a bound.
        if all(resizer.op == "Where" for resizer in resizers):
            return value
        problem.kind = Kind.ARBITRARY_BOUND
    problems.append(problem)
    return value


def _resizers_before(value: Value) -> list[Node]:
    """The ops that set a dynamic size on all the data that reaches a value; none if some gets past them.

    XLA takes the elements of such a tensor as bounded, and computes the bound from stand-ins for the data.
    """
    resizers = []
    for source in upstream(value, lambda each: each.known > BOUNDED and _is_evaluated(each) and not _is_resized(each)):
        if source.known <= BOUNDED:
            continue
        if source.node and _is_resized(source):
            resizers.append(source.node)
        elif not _is_evaluated(source):
            return []
    # XLA cannot evaluate a gather by a dynamic number of indices, as in `tf.boolean_mask`.
    beyond = upstream(value, lambda each: each.node is not None and each.node.op != ARGUMENT) if resizers else []
    gathers = (each for each in beyond if each.node and each.node.op.startswith("Gather"))
    return [] if any(is_bounded(size) for each in gathers for size in each.shape or ()) else resizers


def _is_evaluated(value: Value) -> bool:
    return value.node is not None and value.node.op in _EVALUATED_OPS


def _is_resized(value: Value) -> bool:
    node = value.node
    sizes = [size for size in value.shape or () if is_bounded(size)]
    if node is None or not sizes or node.op not in _RESIZING_OPS:
        return False
    return "Slice" not in node.op or any(index.known >= BOUNDED for index in value.inputs[1:])
