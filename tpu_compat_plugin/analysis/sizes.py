"""Numbers that are not plain constants.

The interpreter computes with ordinary numbers, as the compiler does. An input dimension that the graph
leaves open gets a trial value, and a dynamic one has its upper bound. `Size` is such a number together
with what it rests on, and arithmetic carries that along, so that shape functions need not know of it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from tpu_compat_plugin.graph.model import Node

# A fault that depends on open dimensions is an error only if it shows at both: a small batch, and a
# large size that every usual stride and block divides.
TRIAL_SIZES = (8, 26880)
_LONGEST_TERM = 40
# XLA's dimensions are 64-bit.
_LARGEST = 2**63


class Basis(NamedTuple):
    """What a number rests on."""

    # The open input dimensions, and the unknown ones.
    symbols: frozenset[str] = frozenset()
    # The analysis does not know the number, only that it is fixed at compile time.
    guessed: bool = False
    # The op that made it depend on data. The number is then an upper bound.
    origin: Node | None = None
    # The input whose padding would make it depend on data.
    padded: Node | None = None
    # Once padded, XLA would find no bound for it.
    loses_bound: bool = False

    def merge(self, other: Basis) -> Basis:
        if other is self or other == self:
            return self
        return Basis(
            self.symbols | other.symbols if len(self.symbols) < 8 else self.symbols,
            self.guessed or other.guessed,
            self.origin or other.origin,
            self.padded or other.padded,
            self.loses_bound or other.loses_bound,
        )


class Real(float):
    """A float computed from a `Size`."""

    basis: Basis
    low: float = 0


class Size(int):
    """Reads as `scale * term + offset`."""

    basis: Basis
    term = "?"
    scale = 1
    offset = 0
    # For a dynamic number, the lower bound that XLA infers.
    low: float = 0
    # If it is a constant less a dynamic size: the origin and the bound of that size.
    subtracts: tuple[Node | None, int] | None = None

    def __str__(self) -> str:
        if self.basis.origin:
            return "<=?" if self.basis.guessed or self.basis.symbols else f"<={int(self)}"
        if self.scale == 0:
            return str(self.offset)
        text = self.term if self.scale == 1 else f"{self.scale} * {self.term}"
        return f"{text} {'+' if self.offset > 0 else '-'} {abs(self.offset)}" if self.offset else text

    def __format__(self, spec: str) -> str:
        return str(self)

    def _affine(self, number: int, scale: int, offset: int, basis: Basis | None = None) -> Size:
        return make_size(number, basis or self.basis, self.term, scale, offset)

    def _is_like(self, other: Size) -> bool:
        return self.term == other.term != "?" or other.scale == 0

    def __add__(self, other: int) -> int:
        if type(other) is int:
            return self._affine(int(self) + other, self.scale, self.offset + other) if other else self
        if isinstance(other, Size) and self._is_like(other):
            scale, offset = self.scale + other.scale, self.offset + other.offset
            return self._affine(int(self) + int(other), scale, offset, self.basis.merge(other.basis))
        return derive(operator.add, "{} + {}", self, other)  # type: ignore[no-any-return]

    def __mul__(self, other: int) -> int:
        if type(other) is not int:
            return derive(operator.mul, "{} * {}", self, other)  # type: ignore[no-any-return]
        return self if other == 1 else self._affine(int(self) * other, self.scale * other, self.offset * other)

    def __floordiv__(self, other: int) -> int:
        if type(other) is int and self.scale % other == 0:
            return self._affine(int(self) // other, self.scale // other, self.offset // other)
        if isinstance(other, Size) and self._is_like(other) and other.scale and not (self.offset or other.offset):
            quotient = int(self) // int(other)
            return self._affine(quotient, 0, quotient, self.basis.merge(other.basis))
        return derive(operator.floordiv, "{} // {}", self, other)  # type: ignore[no-any-return]

    def __neg__(self) -> int:
        return self * -1

    def __sub__(self, other: int) -> int:
        return self + -other

    def __rsub__(self, other: int) -> int:
        return -self + other

    def __mod__(self, other: int) -> int:
        return derive(operator.mod, "{} % {}", self, other)  # type: ignore[no-any-return]

    def __rmod__(self, other: int) -> int:
        return derive(operator.mod, "{} % {}", other, self)  # type: ignore[no-any-return]

    def __rfloordiv__(self, other: int) -> int:
        return derive(operator.floordiv, "{} // {}", other, self)  # type: ignore[no-any-return]

    __radd__ = __add__
    __rmul__ = __mul__


def make_size(number: int, basis: Basis, term: str = "?", scale: int = 1, offset: int = 0) -> Size:
    if not -_LARGEST <= number <= _LARGEST or not -_LARGEST <= scale <= _LARGEST:
        raise OverflowError(number)
    size = Size(number)
    size.basis, size.term, size.scale, size.offset = basis, term, scale, offset
    return size


def guess(node: Node, which: object) -> Size:
    """A number that is fixed at compile time, and that the analysis does not know."""
    return make_size(TRIAL_SIZES[0], Basis(frozenset({f"{node.body.id}:{node.name}:{which}"}), guessed=True))


def bounded(bound: int, origin: Node) -> Size:
    """A size that `origin` only finds at run time."""
    return make_size(int(bound), basis_of(bound)._replace(origin=origin))


def rebased(number: int, basis: Basis) -> int:
    """The same number, resting on something else."""
    if isinstance(number, Size):
        return make_size(int(number), basis, number.term, number.scale, number.offset)
    return make_size(number, basis, "?", 0, number) if basis != _NOTHING else number


def as_static(size: int) -> int:
    """The bound of a dynamic size, for an op that forgets that it is dynamic."""
    if not isinstance(size, Size):
        return size
    if not size.basis.symbols:
        return int(size)
    return rebased(size, Basis(size.basis.symbols, size.basis.guessed))


_NOTHING = Basis()


def basis_of(*numbers: object) -> Basis:
    merged = _NOTHING
    for number in numbers:
        if isinstance(number, (Size, Real)):
            merged = number.basis if merged is _NOTHING else merged.merge(number.basis)
    return merged


def is_dynamic(size: object) -> bool:
    """True if it is dynamic, or will be once inputs are padded."""
    return isinstance(size, (Size, Real)) and bool(size.basis.origin or size.basis.padded)


def is_bounded(size: object) -> bool:
    """True if it is dynamic whether or not inputs are padded."""
    return isinstance(size, (Size, Real)) and size.basis.origin is not None


def first_dynamic(sizes: Sequence[int]) -> int | None:
    """One that is dynamic as it is, if there is one; otherwise one that padding would make so."""
    return next(chain(filter(is_bounded, sizes), filter(is_dynamic, sizes)), None)


def is_guess(size: object) -> bool:
    return isinstance(size, (Size, Real)) and size.basis.guessed


def plain(number: Any) -> Any:
    return int(number) if isinstance(number, Size) else float(number) if isinstance(number, Real) else number


def derive(function: Callable[..., Any], template: str, *operands: Any) -> Any:
    """Applies a function to numbers, and carries along what they rest on."""
    result = function(*map(plain, operands))
    basis = basis_of(*operands)
    if basis is _NOTHING:
        return result
    if isinstance(result, float):
        real = Real(result)
        real.basis = basis
        return real
    texts = [f"({operand})" if _is_compound(operand) else str(operand) for operand in operands]
    term = f"({template.format(*texts)})"
    readable = template and len(term) <= _LONGEST_TERM and "?" not in term
    return make_size(int(result), basis, term if readable else "?")


def _is_compound(number: object) -> bool:
    return isinstance(number, Size) and number.scale != 0 and (number.scale, number.offset) != (1, 0)


def smaller(left: int, right: int) -> int:
    return rebased(min(left, right), basis_of(left, right))


def larger(left: int, right: int) -> int:
    return rebased(max(left, right), basis_of(left, right))


def ceil_div(size: int, divisor: int) -> int:
    return (size + divisor - 1) // divisor
