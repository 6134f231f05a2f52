"""A graph as a reader or a capture hands it over, before it is parsed."""

from __future__ import annotations

from dataclasses import dataclass

from tpu_compat_plugin.graph.origin import OriginLookup, no_origins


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
