"""A graph as a reader or a capture hands it over, before it is parsed."""

from __future__ import annotations

from dataclasses import dataclass

from tpu_compat_plugin.graph.origin import OriginLookup, Place, SourceLine, no_origins


@dataclass(frozen=True)
class ShapeChange:
    """A loop variable that TensorFlow refused. Shapes are as TensorFlow prints them."""

    variable: str
    enters: str
    leaves: str
    # The node whose result the body hands back.
    returned: Place | None = None


@dataclass(frozen=True)
class TraceFailure:
    """An exception that TensorFlow or the program raised while it was traced."""

    # The exception's class, and its message without stack traces.
    error: str
    message: str
    # The loop, for a shape change; otherwise the last node that was made.
    place: Place | None = None
    user: SourceLine | None = None
    library: SourceLine | None = None
    shape_change: ShapeChange | None = None


@dataclass(frozen=True)
class LoggedGraph:
    run: str
    tag: str
    # The file that held it, for error messages.
    path: str
    # A serialized GraphDef.
    graph_def: bytes
    # True for a SavedModel or frozen graph, which nobody will trace again for a TPU.
    exported: bool = False
    # Top-level nodes that the file marks as results; empty if it marks none.
    outputs: tuple[str, ...] = ()
    origins: OriginLookup = no_origins
    # True if a captured dataset shows that the batch will be padded, False if it shows that it will not.
    padded: bool | None = None
    # True for a captured step: all but its input pipeline is compiled, whatever regions it marks.
    whole_step: bool = False
    # Tracing goes on past a loop whose shapes change, so there can be several. The graph may be half built.
    failures: tuple[TraceFailure, ...] = ()
