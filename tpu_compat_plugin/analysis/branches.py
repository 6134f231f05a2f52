"""Joins the results of the branches of an `If`, a `Case` or a TF1 `Merge`."""

from __future__ import annotations

from collections.abc import Sequence
from operator import gt

from tpu_compat_plugin.analysis.ops import Call
from tpu_compat_plugin.analysis.ops.call import dynamic_like
from tpu_compat_plugin.analysis.ops.scalars import without_bound
from tpu_compat_plugin.analysis.problems import Kind
from tpu_compat_plugin.analysis.sizes import basis_of, bounded, first_dynamic, guess, is_bounded, is_dynamic, is_guess
from tpu_compat_plugin.analysis.values import (
    BOUNDED,
    FIXED,
    PER_CALL,
    RUN_TIME,
    UNLESS_PADDED,
    Array,
    Known,
    Shape,
    Value,
    Wrapped,
    known_of,
)
from tpu_compat_plugin.graph.model import Node


def taken_branch(node: Node, selector: Value, count: int) -> int | None:
    """The branch that runs, if the compiler and the analysis can both tell. An `If` has "then" first."""
    if selector.known > UNLESS_PADDED or not selector.items or is_guess(selector.items[0]):
        return None
    choice = int(selector.items[0])
    if "Case" not in node.op:
        return 0 if choice else 1
    return choice if 0 <= choice < count else count - 1


def as_seen_in(branch: int, count: int, argument: Value) -> Value:
    content = argument.content
    return content.by_branch[branch] if isinstance(content, Wrapped) and len(content.by_branch) == count else argument


def join(call: Call, index: int, options: Sequence[Value], selector: Value | None, taken: int | None) -> Value:
    """XLA compiles every branch, even where it knows which one runs, and pads results to the largest."""
    first = options[0]
    if all(option is first for option in options) and (first.known <= FIXED or first.content):
        return first
    if any(isinstance(option.content, Wrapped) for option in options):
        held = (option.content.values for option in options if isinstance(option.content, Wrapped))
        wrapped = Wrapped(next(filter(None, held), None), tuple(options))
        return Value((), content=wrapped).made_by(call.node, options)
    arrays = [option for option in options if isinstance(option.content, Array)]
    if arrays:
        joined = Value((), content=_join_arrays(call, index, arrays))
    else:
        shape = _join_shapes(call, index, options, [option.shape for option in options])
        joined = _join_contents(shape, options, selector, taken)
    joined.node, joined.inputs = call.node, (*options, selector) if selector else options
    return joined


def _join_contents(shape: Shape, options: Sequence[Value], selector: Value | None, taken: int | None) -> Value:
    first = options[0]
    if selector and taken is not None and selector.items:
        chosen, choice = options[taken], selector.items[0]
        items = chosen.items if chosen.shape == shape else None
        items = items and tuple(without_bound(item, choice, item) for item in items)
        known = max(chosen.known, selector.known, FIXED, *map(known_of, items or ()))
        return Value(shape, known, items, chosen.content)
    if first.known <= UNLESS_PADDED and first.items and all(_agree(first, option) for option in options):
        return Value(shape, max(first.known, FIXED), tuple(without_bound(item, item) for item in first.items))
    decided: Known = selector.known if selector else RUN_TIME
    known = max(RUN_TIME if decided == BOUNDED else decided, FIXED, *(option.known for option in options))
    return Value(shape, known, content=first.content if known >= PER_CALL else None)


def _agree(first: Value, other: Value) -> bool:
    return other.items == first.items and basis_of(*other.items or ()) == basis_of(*first.items or ())


def _join_shapes(call: Call, index: int, options: Sequence[Value], shapes: Sequence[Shape]) -> Shape:
    ranked = [(option, shape) for option, shape in zip(options, shapes, strict=True) if shape is not None]
    if not ranked:
        return None
    first, dims = ranked[0]
    for option, shape in ranked:
        if len(shape) != len(dims):
            call.report(Kind.BRANCH_SHAPES, value=first, other=option, index=index)
            return None
    if len(ranked) < len(options):
        return None
    columns = zip(*(shape for _, shape in ranked), strict=True)
    return tuple([_join_sizes(call.node, (index, axis), sizes) for axis, sizes in enumerate(columns)])


def _join_sizes(node: Node, which: object, sizes: Sequence[int]) -> int:
    first = sizes[0]
    if all(size is first for size in sizes):
        return first
    if any(map(is_guess, sizes)) and len({(size, basis_of(size).symbols) for size in sizes}) > 1:
        return guess(node, which)
    largest = dynamic_like(max(sizes), *sizes)
    return largest if len(set(sizes)) == 1 or is_bounded(largest) else bounded(largest, node)


def _join_arrays(call: Call, index: int, options: Sequence[Value]) -> Array:
    allocated = [option for option in options if option.array.allocated]
    if not allocated:
        return options[0].array
    if len(allocated) < len(options):
        empty = next(option for option in options if not option.array.allocated)
        call.report(Kind.BRANCH_SHAPES, value=allocated[0], other=empty, index=index)
    arrays = [option.array for option in allocated]
    return arrays[0]._replace(
        size=_join_sizes(call.node, index, [array.size for array in arrays]),
        element=_join_shapes(call, index, allocated, [array.element for array in arrays]),
        written=any(array.written for array in arrays),
    )


def check_bounds(call: Call, then_results: Sequence[Value], else_results: Sequence[Value]) -> None:
    """An `If` needs the dynamic results of one of its branches to fit within the other's."""
    first, second = _outgrowing(then_results, else_results), _outgrowing(else_results, then_results)
    if first and second:
        sizes = [first_dynamic(value.dims) for value in (first, second)]
        # It only happens once both are dynamic.
        size, value = (sizes[1], second) if is_bounded(sizes[0]) else (sizes[0], first)
        call.refuse_dynamic(size, value, "gets dynamic results from both branches, and neither fits within the other")


def _outgrowing(results: Sequence[Value], others: Sequence[Value]) -> Value | None:
    for result, other in zip(results, others, strict=True):
        shape, room = result.shape or (), other.shape or ()
        comparable = len(shape) == len(room) and any(map(is_dynamic, shape)) and not basis_of(*shape, *room).guessed
        if comparable and any(map(gt, shape, room)):
            return result
    return None
