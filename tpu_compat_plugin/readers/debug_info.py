"""Source lines from the debug info that `SaveOptions(save_debug_info=True)` writes beside a SavedModel."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import PurePath
from typing import Any

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.graph.origin import Origin, Place, SourceLine
from tpu_compat_plugin.limits import MAX_PROTO_BYTES
from tpu_compat_plugin.readers.source import naming_errors
from tpu_compat_plugin.readers.storage import Storage, read_bytes

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.*)")
_PLUMBING = re.compile(
    r"^<|/lib/python[\d.]+/(?!(?:site|dist)-packages/)|/tensorflow/(?:python|core)/|__autograph_generated"
)


class DebugInfo:
    """Read when the first finding asks for a line. The source files that it names are never opened."""

    def __init__(self, storage: Storage, saved_model_path: str) -> None:
        self._storage = storage
        directory = saved_model_path.removesuffix(PurePath(saved_model_path).name)
        self._path = f"{directory}debug/saved_model_debug_info.pb"

    @cached_property
    def _proto(self) -> Any:
        from tensorboard.compat.proto.graph_debug_info_pb2 import GraphDebugInfo

        try:
            with naming_errors(self._path):
                return GraphDebugInfo.FromString(read_bytes(self._storage, self._path, MAX_PROTO_BYTES))
        except InputError:
            # Most SavedModels have none, and no verdict depends on it.
            return GraphDebugInfo()

    def _frames(self, key: str) -> list[Any]:
        """Outermost first."""
        proto = self._proto
        if key in proto.name_to_trace_id:
            trace = proto.traces_by_id[proto.name_to_trace_id[key]]
            return [proto.frames_by_id[frame] for frame in trace.frame_id]
        return list(proto.traces[key].file_line_cols) if key in proto.traces else []

    def origin(self, place: Place) -> Origin | None:
        files = self._proto.files
        library = None
        for frame in reversed(self._frames(f"{place.node}@{place.function or ''}")):
            if not 0 <= frame.file_index < len(files):
                continue
            file = str(files[frame.file_index]).replace("\\", "/")
            if _PLUMBING.search(file):
                continue
            installed = _INSTALLED.match(file)
            if not installed:
                return Origin(user=SourceLine(file, frame.line), library=library)
            library = library or SourceLine(installed[1], frame.line)
        return Origin(library=library) if library else None
