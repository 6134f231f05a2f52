"""Checks the inputs that the compiler must evaluate while it compiles."""

from __future__ import annotations

from tpu_compat_plugin.analysis.problems import Kind, Problem
from tpu_compat_plugin.analysis.sizes import basis_of, is_bounded
from tpu_compat_plugin.analysis.trail import size_origin
from tpu_compat_plugin.analysis.values import BOUNDED, FIXED, PER_CALL, UNLESS_PADDED, Value
from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.graph.ports import input_names
from tpu_compat_plugin.targets import InputNeed, Target

Needs = tuple[tuple[int, InputNeed], ...]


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
    if value.known == UNLESS_PADDED:
        if need == "bounded" and not basis_of(*value.items or ()).loses_bound:
            return value
        problem.padded = size_origin(value).padded or value.node
    elif value.known == BOUNDED:
        if need == "bounded" and not any(map(is_bounded, value.shape or ())):
            return value
        problem.origin = size_origin(value).origin or value.node
    problems.append(problem)
    return value
