"""Where in a program a node was made."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Place(NamedTuple):
    """A node, by the names that the file gives it. `function` is None at top level."""

    node: str
    function: str | None


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    text: str | None = None


@dataclass(frozen=True)
class Layer:
    """A built-in Keras layer. `config` holds its settings as Python source text."""

    path: str
    class_name: str
    config: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Origin:
    user: SourceLine | None = None
    library: SourceLine | None = None
    layer: Layer | None = None
    # For a gradient op, the op that it differentiates.
    forward: Place | None = None
    # For a loop, the user's names for its variables, by input position.
    variable_names: Mapping[int, str] = field(default_factory=dict)


OriginLookup = Callable[[Place], Origin | None]


def no_origins(place: Place) -> Origin | None:
    return None
