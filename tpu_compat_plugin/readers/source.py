"""A stored graph that has been found but not yet loaded."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from tpu_compat_plugin.errors import InputError, UnreadableError
from tpu_compat_plugin.graph.logged import LoggedGraph

Result = LoggedGraph | InputError


@contextmanager
def naming_errors(path: str) -> Iterator[None]:
    """Turns the failures that any read can have into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise UnreadableError(path, f"cannot be read: {error.strerror or repr(error)}") from error
    except (DecodeError, UnicodeDecodeError) as error:
        raise InputError(path, f"is damaged or cut short: {error}") from error


@dataclass(frozen=True)
class Source:
    """One file or event record. It can hold several graphs, as a trace or a SavedModel does."""

    run: str
    # The tag of its graph, or what the tags of its graphs start with.
    tag: str
    path: str
    # Differs whenever the content may.
    stamp: Hashable
    read: Callable[[], Iterable[LoggedGraph]] = field(compare=False)

    def load(self) -> list[Result]:
        try:
            with naming_errors(self.path):
                return list(self.read())
        except InputError as error:
            # A traceback would keep the file's bytes alive for as long as the error is kept.
            error.__cause__ = error.__context__ = None
            return [error.with_traceback(None)]
