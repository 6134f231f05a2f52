"""The kinds of op that stay on the host when a graph does not say what is compiled."""

from __future__ import annotations

import re

INPUT_PIPELINE = "It belongs to the input pipeline, which runs on the host."
SAVER = "It saves or restores a checkpoint, which the host does."
INITIALISER = "It makes or initialises state, which the host does before any step."
SUMMARY = "It is a summary outside the step, which the host writes."

_FAMILIES = {
    INPUT_PIPELINE: re.compile(
        r".*Dataset.*|.*Iterator.*|.*Queue.*|.*Reader(V2)?|Reader[A-Z].*|(Ordered)?Map(Stage|Unstage|Peek).*"
        r"|Stage.*|Unstage|Dummy(MemoryCache|SeedGenerator|IterationCounter)|.*SeedGenerator|.*MemoryCache"
        r"|InfeedEnqueue.*|OutfeedDequeue.*"
    ),
    SAVER: re.compile(r"Save(V2|Slices)?|Restore(V2|Slice)?|MergeV2Checkpoints|ShardedFile(name|spec)"),
    INITIALISER: re.compile(
        r"VarHandleOp|(Anonymous)?(Mutable)?(Dense)?HashTable.*|InitializeTable.*|LookupTableImport.*"
        r"|ConfigureDistributedTPU|ShutdownDistributedTPU|DisableCopyOnRead|DestroyResourceOp"
    ),
}
_SUMMARY_OPS = re.compile(r".*Summary.*")
# In TF1 these only serve the session's start-up checks.
_READINESS_OPS = frozenset({"VarIsInitializedOp", "IsVariableInitialized"})


def host_reason(op: str, tf1_top_level: bool) -> str | None:
    if tf1_top_level and _SUMMARY_OPS.fullmatch(op):
        return SUMMARY
    if tf1_top_level and op in _READINESS_OPS:
        return INITIALISER
    return next((reason for reason, pattern in _FAMILIES.items() if pattern.fullmatch(op)), None)
