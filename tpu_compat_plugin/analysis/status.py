"""What the analysis says of single nodes and tensors, for people to read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

StatusKind = Literal["supported", "unsupported", "host", "removed", "unknown"]


@dataclass(frozen=True)
class OpStatus:
    kind: StatusKind
    reason: str


@dataclass(frozen=True)
class TensorDescription:
    # Such as "float32[batch, <=8, ?]": a name is fixed at compile time, "<=" is bounded, "?" is unknown.
    text: str
    # True if some dimension is only known at run time.
    dynamic: bool
