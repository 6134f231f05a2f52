"""Undoes what tracing does to the program's objects.

Tracing runs no op, but it does run Python: it builds layers, optimizers and metrics, and draws seeds.
"""

from __future__ import annotations

import functools
import random
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import polymorphic_function
from tensorflow.python.trackable.base import Trackable

from tpu_compat_plugin.capture.lines import Owner, owner_of

# Tracing changes nothing in these, and some lead to a great many objects.
_OPAQUE = (tf.Variable, tf.Tensor, tf.data.Dataset, tf.data.Iterator, tf.types.experimental.ConcreteFunction)
_OPAQUE_IN_KERAS = {"KerasTensor", "Node", "Variable"}
# The most derived first, since each is refilled with its own methods.
_CONTAINERS: tuple[Any, ...] = (OrderedDict, dict, list, set)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
# What TensorFlow's wrapper of a dict attribute remembers of it. As a proxy, it has no `__dict__` of its own.
_WRAPPER_STATE = ("_self_last_wrapped_dict_snapshot", "_self_external_modification", "_self_non_string_key")
# Keras's counters for layer names, and its global seed generators.
_KERAS_GLOBALS = {
    "keras.src.backend.common.global_state": "GLOBAL_STATE_TRACKER",
    "tf_keras.src.backend": "_SEED_GENERATOR",
}

_Visitor = Callable[[Any, bool], None]


@contextmanager
def left_as_found(roots: Iterable[object]) -> Iterator[set[str]]:
    """Restores the random state, and the objects that `roots` lead to. Yields the user's files among them."""
    snapshot = _Snapshot()
    shared = [
        vars(getattr(sys.modules[module], name)) for module, name in _KERAS_GLOBALS.items() if module in sys.modules
    ]
    # TensorFlow derives the seeds of eager ops from its generator once tf.random.set_seed has been called.
    generators = [random._inst, np.random.mtrand._rand, getattr(context.context(), "_rng", None)]
    snapshot.take(roots, shared + generators)
    try:
        yield snapshot.user_files
    finally:
        for undo in snapshot.undos:
            undo()


def _file_of(definition: Any) -> str | None:
    """The file of a module or class, if it is the user's. A notebook's has no name."""
    module = definition if isinstance(definition, ModuleType) else sys.modules.get(definition.__module__)
    filename = getattr(module, "__file__", None)
    if filename is None:
        return "" if getattr(module, "__name__", "") == "__main__" else None
    return str(filename) if owner_of(filename) is Owner.USER else None


def _is_restored(kind: type) -> bool:
    """Keras's objects, TensorFlow's modules and the user's own."""
    if issubclass(kind, _OPAQUE):
        return False
    if any(base.__module__.startswith(("keras.", "tf_keras.")) for base in kind.__mro__):
        return kind.__name__ not in _OPAQUE_IN_KERAS
    return issubclass(kind, Trackable) or kind.__name__ == "SimpleNamespace" or _file_of(kind) is not None


def _names_used(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_used(c) for c in code.co_consts if isinstance(c, CodeType)))


def _used_by(function: FunctionType) -> Iterator[Any]:
    yield from (function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        # A cell is empty until its variable is assigned.
        with suppress(ValueError):
            yield cell.cell_contents
    names = _names_used(function.__code__)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    yield from used
    for module in used:
        if type(module) is ModuleType and _file_of(module) is not None:
            yield from (vars(module).get(name) for name in names)


def _refill(base: Any, container: Any, saved: Any) -> None:
    base.clear(container)
    if base is OrderedDict:
        for key, value in saved.items():
            base.__setitem__(container, key, value)
    else:
        (base.extend if base is list else base.update)(container, saved)


class _Snapshot:
    """A value is owned if it belongs to a restored object. A global list, say, does not."""

    def __init__(self) -> None:
        self.undos: list[Callable[[], object]] = []
        self.user_files: set[str] = set()
        self._pending: list[tuple[Iterable[Any], bool]] = []

    def take(self, roots: Iterable[Any], owned_roots: Iterable[Any]) -> None:
        visitors_of: Callable[[type], list[_Visitor]] = functools.cache(self._visitors_of)
        # Holding each value keeps its id unique.
        seen: dict[bool, dict[int, object]] = {True: {}, False: {}}
        self._pending += [(roots, False), (owned_roots, True)]
        while self._pending:
            values, owned = self._pending.pop()
            visited = seen[owned]
            for value in values:
                if (visitors := visitors_of(type(value))) and id(value) not in visited:
                    visited[id(value)] = value
                    for visit in visitors:
                        visit(value, owned)

    def _follow(self, values: Iterable[Any], owned: bool) -> None:
        self._pending.append((values, owned))

    def _visitors_of(self, kind: type) -> list[_Visitor]:
        """A subclass of a container has both contents and attributes. Most kinds need no visit."""
        bases = [base for base in _CONTAINERS if issubclass(kind, base)]
        visitors: list[_Visitor] = [functools.partial(self._save_contents, base) for base in bases[:1]]
        if issubclass(kind, tuple):
            visitors.append(self._follow)
        elif issubclass(kind, type):
            visitors.append(self._follow_class)
        elif issubclass(kind, polymorphic_function.Function):
            visitors.append(lambda function, _: self._follow([function.python_function], False))
        elif kind.__name__ == "_DictWrapper":
            visitors.append(self._save_dict_wrapper)
        elif _is_restored(kind):
            self._follow(kind.__mro__, False)
            visitors.append(lambda value, _: self._follow([getattr(value, "__dict__", None)], True))
        elif issubclass(kind, _GENERATORS) and not issubclass(kind, random.SystemRandom):
            visitors.append(self._save_generator)
        elif kind is MethodType:
            visitors.append(lambda method, _: self._follow([method.__self__, method.__func__], False))
        elif kind is functools.partial:
            visitors.append(lambda partial, _: self._follow([partial.func, partial.args, partial.keywords], False))
        elif kind is FunctionType:
            visitors.append(self._follow_function)
        return visitors

    def _save_contents(self, base: Any, container: Any, owned: bool) -> None:
        # Most of what a layer holds is an empty container.
        if type(container) is base and not container:
            if owned:
                self.undos.append(container.clear)
            return
        saved = base(container) if base is OrderedDict else base.copy(container)
        if owned:
            self.undos.append(functools.partial(_refill, base, container, saved))
        self._follow(saved.values() if isinstance(saved, dict) else saved, owned)

    def _save_dict_wrapper(self, wrapper: Any, owned: bool) -> None:
        # Left out, the restored contents would count as an outside change, and the model could not be saved.
        self.undos += [functools.partial(setattr, wrapper, name, getattr(wrapper, name)) for name in _WRAPPER_STATE]
        self._follow([wrapper.__wrapped__], True)

    def _save_generator(self, generator: Any, owned: bool) -> None:
        if isinstance(generator, random.Random):
            self.undos.append(functools.partial(generator.setstate, generator.getstate()))
        elif isinstance(generator, np.random.RandomState):
            self.undos.append(functools.partial(generator.set_state, generator.get_state(legacy=False)))
        else:
            bits = generator.bit_generator
            self.undos.append(functools.partial(setattr, bits, "state", bits.state))

    def _follow_class(self, kind: type, owned: bool) -> None:
        if _file_of(kind) is not None:
            self._follow(list(vars(kind).values()), False)

    def _follow_function(self, function: FunctionType, owned: bool) -> None:
        self._follow([getattr(function, "__wrapped__", None)], False)
        if owner_of(function.__code__.co_filename) is Owner.USER:
            self.user_files.add(function.__code__.co_filename)
            self._follow(_used_by(function), False)
