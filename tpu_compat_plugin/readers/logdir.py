"""Finds the runs of a logdir, and names them as TensorBoard does."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.readers import missing
from tpu_compat_plugin.readers.graph_file import SAVED_MODEL_NAMES
from tpu_compat_plugin.readers.run import RunReader, may_hold_graph, natural_order
from tpu_compat_plugin.readers.source import Result, naming_errors
from tpu_compat_plugin.readers.storage import Entry, Storage

_SAVED_MODEL_PARTS = ("assets", "assets.extra", "debug", "variables")


@dataclass
class Listing:
    # The files that may hold a graph, by run.
    runs: dict[str, list[Entry]] = field(default_factory=dict)
    # Directories that could not be listed, by the name that their run would have.
    problems: dict[str, InputError] = field(default_factory=dict)


def list_runs(storage: Storage, logdir: str) -> Listing:
    listing = Listing()
    visited: set[object] = set()
    pending = deque([(".", logdir)])
    while pending:
        run, directory = pending.pop()
        try:
            with naming_errors(directory):
                identity = storage.entry(directory).identity
                if identity in visited:
                    continue
                visited.add(identity)
                children = storage.children(directory)
        except InputError as error:
            listing.problems[run] = error
            continue
        files = [child for child in children if not child.is_directory and may_hold_graph(child.name)]
        if files:
            listing.runs[run] = files
        for child in _subdirectories(run, children):
            name = child.name if run == "." else f"{run}/{child.name}"
            # Links go last, so that a directory with several names is listed under its real one.
            (pending.appendleft if child.is_link else pending.append)((name, child.path))
    listing.runs = {run: listing.runs[run] for run in sorted(listing.runs, key=natural_order)}
    return listing


def _subdirectories(run: str, children: list[Entry]) -> list[Entry]:
    skipped: tuple[str, ...] = (
        _SAVED_MODEL_PARTS if any(child.name in SAVED_MODEL_NAMES for child in children) else ()
    )
    if run.rpartition("/")[2] == "plugins":
        skipped += ("profile",)
    return sorted(child for child in children if child.is_directory and child.name not in skipped)


def read_logdir(storage: Storage, logdir: str) -> Iterator[Result]:
    listing = list_runs(storage, logdir)
    yield from listing.problems.values()
    found = bool(listing.problems)
    has_keras_layers = False
    unfinished: list[InputError] = []
    for run, files in listing.runs.items():
        reader = RunReader(storage, run)
        contents = reader.scan(files)
        has_keras_layers |= contents.has_keras_layers
        unfinished += reader.unfinished_files()
        for result in contents.load():
            found = True
            yield result
    if not found:
        yield from unfinished
        yield missing.no_graph(logdir, "keras" if has_keras_layers else "nothing")
