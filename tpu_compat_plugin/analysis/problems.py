"""What the interpreter meets that a rule may report."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from tpu_compat_plugin.analysis.values import Value
from tpu_compat_plugin.graph.model import Node


class Kind(Enum):
    KERNEL_GAP = auto()
    NOT_CONSTANT = auto()
    RECOMPILES = auto()
    ARBITRARY_BOUND = auto()
    DYNAMIC_DIMENSION = auto()
    INVALID_SHAPE = auto()
    SLICE_MISREAD = auto()
    PADDING_READ = auto()
    PADDER_REFUSES = auto()
    LOOP_SHAPE = auto()
    LOOP_REFUSED = auto()
    LOOP_UNBOUNDED = auto()
    BRANCH_SHAPES = auto()
    ARRAY_UNALLOCATED = auto()
    ARRAY_UNWRITTEN = auto()
    ARRAY_GROWS = auto()
    ARRAY_SHAPES = auto()
    UNDECIDED = auto()


class Certainty(Enum):
    # Whatever the open input dimensions are.
    ALWAYS = auto()
    # At this trial size.
    AT_THIS_SIZE = auto()
    # Unless an open dimension has one of a few values, which the program may well rely on.
    UNLESS_SIZES_FIT = auto()
    # At some trial sizes and not at others.
    AT_SOME_SIZES = auto()


class Guard(NamedTuple):
    """A branch op whose predicate is fixed at compile time, and skips the node."""

    node: Node
    # The open dimensions that the predicate tests.
    symbols: frozenset[str]


@dataclass(slots=True)
class Problem:
    kind: Kind
    # Where the compiler would stop.
    node: Node
    # Completes a sentence about the node.
    detail: str = ""
    # The tensor at fault, and the one that it fails to match.
    value: Value | None = None
    other: Value | None = None
    # The input, loop variable or branch result concerned.
    index: int = 0
    certainty: Certainty = Certainty.ALWAYS
    symbols: frozenset[str] = frozenset()
    # The input whose padding brings it about; None if it does not depend on padding.
    padded: Node | None = None
    # The op that made the size at fault dynamic.
    origin: Node | None = None
    guard: Guard | None = None

    @property
    def site(self) -> tuple[object, ...]:
        """The same for one problem met in several calls, or at several trial sizes."""
        return self.kind, self.node, self.index, self.padded is not None
