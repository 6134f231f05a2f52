"""Finds the graphs in event files, SavedModels, graph files and logdirs, without TensorFlow."""

from __future__ import annotations

from collections.abc import Iterator

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.readers.logdir import read_logdir
from tpu_compat_plugin.readers.run import read_file
from tpu_compat_plugin.readers.source import Result, naming_errors
from tpu_compat_plugin.readers.storage import storage_for

__all__ = ["read_path"]


def read_path(path: str) -> Iterator[Result]:
    """Yields each graph in a file, SavedModel or logdir, and an error for each part that cannot be read.

    Graphs are loaded one at a time, as they are asked for. A path with no graph yields at least one error.
    """
    try:
        with naming_errors(path):
            storage = storage_for(path)
            yield from (read_logdir if storage.entry(path).is_directory else read_file)(storage, path)
    except InputError as error:
        yield error
