"""Follows a value back through the ops that made it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from tpu_compat_plugin.analysis.sizes import Basis, basis_of, is_bounded, is_dynamic
from tpu_compat_plugin.analysis.values import BOUNDED, FIXED, Value

# Keeps the cost of thousands of findings in a deep graph linear.
_LONGEST_TRAIL = 200


def follow(value: Value, leads_on: Callable[[Value, Value], bool]) -> list[Value]:
    """From the furthest value to this one. Each step takes the first input that `leads_on(value, input)`."""
    trail = [value]
    while len(trail) < _LONGEST_TRAIL:
        current = trail[-1]
        earlier = next((source for source in current.inputs if leads_on(current, source)), None)
        if earlier is None:
            break
        trail.append(earlier)
    return trail[::-1]


def upstream(value: Value, leads_on: Callable[[Value], bool]) -> list[Value]:
    """This value and the nearest of those that it is made from, going past only those that `leads_on`."""
    found, seen = [value], {id(value)}
    for current in islice(found, _LONGEST_TRAIL):
        for source in current.inputs if leads_on(current) else ():
            if id(source) not in seen:
                seen.add(id(source))
                found.append(source)
    return found


def size_origin(value: Value) -> Basis:
    """What the size in a value that is not quite constant rests on."""
    first = follow(value, lambda current, source: current.items is None and source.known == value.known)[0]
    return basis_of(*first.items or (), *first.shape or ())


def dynamic_trail(value: Value, padded: bool) -> list[Value]:
    """The values through which a dynamic size reached this one's shape or elements."""
    carries = is_dynamic if padded else is_bounded

    def leads_on(current: Value, source: Value) -> bool:
        basis = basis_of(*current.shape or (), *current.items or ())
        if current.node is (basis.padded if padded else basis.origin):
            return False
        in_elements = FIXED < source.known == current.known <= BOUNDED
        return any(map(carries, (*(source.shape or ()), *(source.items or ())))) or in_elements

    return follow(value, leads_on)
