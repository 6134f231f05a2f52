"""What an op's function is given, and how it is registered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

from tpu_compat_plugin.analysis.problems import Certainty, Kind, Problem
from tpu_compat_plugin.analysis.sizes import Size, basis_of, first_dynamic, is_bounded, is_dynamic, is_guess, rebased
from tpu_compat_plugin.analysis.values import (
    FIXED,
    FOLDED,
    UNLESS_PADDED,
    Dims,
    Shape,
    Undetermined,
    Value,
    known_of,
)
from tpu_compat_plugin.graph.attributes import small_count
from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.targets import dtype_name

# A bare shape gives a value that is known as late as the op's latest input. A list is several outputs.
Output = Shape | Value
Result = Output | list[Output]
OpFunction = Callable[..., Result]

INT64_DETAIL = "combines a dynamic size with int64 indices, where XLA only takes int32"
FUNCTIONS: dict[str, OpFunction] = {}
# Ops that can go wrong, or make a dynamic size, even when all shapes are static and all sizes constant.
WATCHED_OPS: set[str] = set()


def defines(ops: str, watched: bool = False) -> Callable[[OpFunction], OpFunction]:
    """Registers `function(call, *inputs)` for the ops named, which spaces separate."""

    def register(function: OpFunction) -> OpFunction:
        FUNCTIONS.update(dict.fromkeys(ops.split(), function))
        if watched:
            WATCHED_OPS.update(ops.split())
        return function

    return register


class Call:
    """One evaluation of a node."""

    __slots__ = ("attrs", "inputs", "node", "problems")

    def __init__(self, node: Node, inputs: Sequence[Value], problems: list[Problem]) -> None:
        self.node = node
        self.attrs = node.attrs
        self.inputs = inputs
        self.problems = problems

    def report(self, kind: Kind, detail: str = "", value: Value | None = None, **fields: Any) -> None:
        self.problems.append(Problem(kind, self.node, detail, value, **fields))

    def refuse_dynamic(self, size: object, value: Value, detail: str, kind: Kind = Kind.DYNAMIC_DIMENSION) -> None:
        if is_dynamic(size):
            basis = basis_of(size)
            padded = None if basis.origin else basis.padded
            self.report(kind, detail, value, padded=padded, origin=basis.origin)

    def misread(self, size: object, value: Value, detail: str) -> None:
        """The op compiles with a dynamic size, and does not heed it."""
        self.refuse_dynamic(size, value, detail, Kind.PADDING_READ)

    def require_int32(self, attribute: str, value: Value, *sizes: int) -> None:
        """Some kernels can only set a dynamic size from an int32."""
        if dtype_name(self.attrs.get(attribute, 0)) == "int64":
            self.refuse_dynamic(first_dynamic(sizes), value, INT64_DETAIL)

    def misfit(
        self, detail: str, *sizes: object, exact: bool = False, kind: Kind = Kind.INVALID_SHAPE, **fields: Any
    ) -> None:
        """Reports sizes that do not fit. `exact` marks a demand for equality or divisibility."""
        basis = basis_of(*sizes)
        if basis.guessed:
            return
        certainty = Certainty.ALWAYS
        if basis.symbols:
            certainty = Certainty.UNLESS_SIZES_FIT if exact else Certainty.AT_THIS_SIZE
        self.report(kind, detail, certainty=certainty, symbols=basis.symbols, origin=basis.origin, **fields)

    def require(self, holds: bool, detail: Callable[[], str], *sizes: object, exact: bool = False) -> None:
        """Gives up on the op's result, and reports why, unless the condition holds."""
        if not holds:
            self.misfit(detail(), *sizes, exact=exact)
            raise Undetermined

    def same_size(self, left: int, right: int) -> int:
        """The size of two dimensions that must be equal."""
        if left is right:
            return left
        if left != right:
            # Two sizes that follow from the same dimensions cannot be made to fit by choosing those.
            related = basis_of(left).symbols == basis_of(right).symbols
            self.misfit(f"combines dimensions of size {left} and {right}", left, right, exact=not related)
        if is_guess(left) != is_guess(right):
            return right if is_guess(left) else left
        if is_bounded(left) or is_bounded(right):
            return left if is_bounded(left) else right
        if left != right:
            return right if type(right) is int else left
        return right if type(left) is int else left

    def same_dims(self, left: Dims, right: Dims) -> Dims:
        if left is right:
            return left
        self.require(len(left) == len(right), lambda: f"combines tensors of rank {len(left)} and {len(right)}")
        return tuple(map(self.same_size, left, right))

    def with_items(self, shape: Dims, items: Iterable[Any]) -> Value:
        """A small tensor, which is known as soon as its elements are."""
        elements = tuple(items)
        if len(elements) != small_count(shape):
            raise Undetermined
        folded = all(value.known in (FOLDED, UNLESS_PADDED) for value in self.inputs)
        known = max([FOLDED if folded else FIXED, *map(known_of, elements)])
        return Value(shape, known, elements)


def tracks(shape: Dims, *sources: Value) -> bool:
    """True if the elements of a result are worth following."""
    for source in sources:
        if source.items is not None:
            break
    else:
        return False
    return all(is_small(dims) for dims in (shape, *[source.shape for source in sources]))


def is_small(shape: Shape) -> bool:
    return shape is not None and small_count(shape) is not None and Size not in map(type, shape)


def take(source: Value, indices: Sequence[Iterable[int]]) -> list[Any]:
    """The elements at every combination of one index per axis. They rest on what the indices rest on."""
    items, picked = source.elements(), []
    for position in product(*indices):
        flat = 0
        for size, index in zip(source.dims, position, strict=True):
            if not 0 <= index < size:
                raise Undetermined
            flat = flat * int(size) + int(index)
        picked.append(items[flat])
    return picked


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Undetermined
    return axis % rank


def replaced(dims: Dims, axis: int, *sizes: int) -> Dims:
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def dynamic_like(size: int, *others: object) -> int:
    """The size, resting also on what the others rest on."""
    return rebased(size, basis_of(size, *others))
