"""What the analysis knows of one tensor."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from enum import Enum, IntEnum
from typing import Any, NamedTuple

from tpu_compat_plugin.analysis.sizes import Real, Size, guess, is_guess, rebased
from tpu_compat_plugin.graph.attributes import small_count
from tpu_compat_plugin.graph.model import Node

Dims = tuple[int, ...]
# None is an unknown rank.
Shape = Dims | None


class Undetermined(Exception):
    """A shape function needs something that the analysis does not know."""


class Known(IntEnum):
    """When a value is known. An op's result is known no sooner than its inputs."""

    # TensorFlow computes it on the host before compiling.
    FOLDED = 0
    # XLA can evaluate it while compiling.
    FIXED = 1
    # Fixed, unless open input dimensions are padded.
    UNLESS_PADDED = 2
    # Only an upper bound is fixed.
    BOUNDED = 3
    # It comes from arguments and variables, for whose values `jit_compile` can compile again.
    PER_CALL = 4
    RUN_TIME = 5


FOLDED, FIXED, UNLESS_PADDED, BOUNDED, PER_CALL, RUN_TIME = Known


class Late(Enum):
    """An element of a small tensor that has no compile-time value."""

    PER_CALL = Known.PER_CALL
    RUN_TIME = Known.RUN_TIME


class Array(NamedTuple):
    """A TensorArray, tensor list or gradient stack."""

    creator: Node
    size: int
    element: Shape = None
    # XLA allocates the array once it knows the shape of an element.
    allocated: bool = False
    written: bool = False
    # The write that gave it its element shape.
    shaped_by: Node | None = None
    # What was last pushed, for a loop's gradient.
    pushed: Value | None = None
    # The same for a TF1 stack, whose state follows no edge, so all its holders share this list.
    pushes: list[Value] | None = None


class Variable(NamedTuple):
    shape: Shape


class Wrapped(NamedTuple):
    """A `tf.experimental.Optional`."""

    values: tuple[Value, ...] | None
    # Branches put unrelated tensors in one result, and each branch of their gradient takes out its own.
    by_branch: tuple[Value, ...] = ()


class Value:
    __slots__ = ("content", "inputs", "items", "known", "node", "shape")

    def __init__(
        self,
        shape: Shape,
        known: Known = RUN_TIME,
        items: tuple[Any, ...] | None = None,
        content: Array | Variable | Wrapped | None = None,
    ) -> None:
        self.shape = shape
        self.known = known
        # The elements of a small tensor in row-major order: numbers, or `Late`.
        self.items = items
        self.content = content
        # The op that made it and what that op read, so that a finding can follow it to its cause.
        self.node: Node | None = None
        self.inputs: Sequence[Value] = ()

    def made_by(self, node: Node, inputs: Sequence[Value]) -> Value:
        """A copy, as the result of another op."""
        copy = Value(self.shape, self.known, self.items, self.content)
        copy.node, copy.inputs = node, inputs
        return copy

    @property
    def dims(self) -> Dims:
        if self.shape is None:
            raise Undetermined
        return self.shape

    @property
    def array(self) -> Array:
        if not isinstance(self.content, Array):
            raise Undetermined
        return self.content

    def elements(self) -> tuple[Any, ...]:
        """Its items, with a stand-in for each that is not known."""
        if self.items is not None:
            return self.items
        count = small_count(self.shape)
        if count is None or self.node is None or any(map(is_guess, self.dims)):
            raise Undetermined
        if self.known > BOUNDED:
            return (Late(self.known),) * count
        guesses = [guess(self.node, f"item {index}") for index in range(count)]
        if self.known == BOUNDED:
            return tuple(rebased(item, item.basis._replace(origin=self.node)) for item in guesses)
        return tuple(guesses)

    def sizes(self) -> Dims:
        """Its elements as dimensions. One that the compiler would refuse becomes a guess."""
        assert self.node
        node = self.node
        return tuple(
            [item if isinstance(item, int) else guess(node, index) for index, item in enumerate(self.elements())]
        )

    def size(self) -> int:
        return self.sizes()[0] if self.shape is not None or self.node is None else guess(self.node, 0)

    def integers(self) -> tuple[int, ...]:
        """Its exact elements, as an axis or a permutation needs them."""
        items = self.items
        if items is None or any(not isinstance(item, int) or is_guess(item) for item in items):
            raise Undetermined
        return tuple(map(int, items))

    def integer(self) -> int:
        return self.integers()[0]

    def key(self) -> Hashable:
        """Equal for two values that every op treats alike."""
        content: Any = self.content
        if isinstance(content, Array):
            pushed = content.pushed and content.pushed.key()
            content = (
                *_keys((content.size,)),
                _keys(content.element),
                content.allocated,
                content.written,
                pushed,
            )
        elif isinstance(content, Variable):
            content = _keys(content.shape)
        return _keys(self.shape), self.known, _keys(self.items), content


def _keys(numbers: tuple[Any, ...] | None) -> Any:
    if not numbers:
        return numbers
    return tuple([(number, number.basis) if type(number) in (Size, Real) else number for number in numbers])


def known_of(item: Any) -> Known:
    if isinstance(item, Late):
        return item.value
    if isinstance(item, (Size, Real)):
        return BOUNDED if item.basis.origin else UNLESS_PADDED if item.basis.padded else FOLDED
    return FOLDED


def shape_text(shape: Shape) -> str:
    return "[...]" if shape is None else f"[{', '.join(map(str, shape))}]"
