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
from tensorflow.python.trackable.base import Trackable

from tpu_compat_plugin.capture.lines import Owner, owner_of

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
# Tracing changes nothing in these, and some lead to a great many objects.
_OPAQUE = (tf.Variable, tf.Tensor, tf.data.Dataset, tf.data.Iterator, tf.types.experimental.ConcreteFunction)
_OPAQUE_IN_KERAS = {"KerasTensor", "Node", "Variable"}
# The most derived first, since each is refilled with its own methods.
_CONTAINERS: tuple[Any, ...] = (OrderedDict, dict, list, set)
# What TensorFlow's wrapper of a dict attribute remembers of it. As a proxy, it has no `__dict__` of its own.
_WRAPPER_STATE = ("_self_last_wrapped_dict_snapshot", "_self_external_modification", "_self_non_string_key")
# Keras's counters for layer names, and its global seed generators.
_KERAS_GLOBALS = {
    "keras.src.backend.common.global_state": "GLOBAL_STATE_TRACKER",
    "tf_keras.src.backend": "_SEED_GENERATOR",
}


@contextmanager
def left_as_found(roots: Iterable[object]) -> Iterator[set[str]]:
    """Restores the random state, and the objects that `roots` lead to. Yields the user's files among them."""
    snapshot = _Snapshot()
    shared = [
        vars(getattr(sys.modules[module], name)) for module, name in _KERAS_GLOBALS.items() if module in sys.modules
    ]
    # TensorFlow derives the seeds of eager ops from its generator once tf.random.set_seed has been called.
    generators = [random._inst, np.random.mtrand._rand, getattr(context.context(), "_rng", None)]
    snapshot.take([(root, False) for root in roots] + [(value, True) for value in shared + generators])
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


def _refill(base: Any, container: Any, saved: Any) -> None:
    base.clear(container)
    if base is OrderedDict:
        for key, value in saved.items():
            base.__setitem__(container, key, value)
    else:
        (base.extend if base is list else base.update)(container, saved)


class _Snapshot:
    def __init__(self) -> None:
        self.undos: list[Callable[[], object]] = []
        self.user_files: set[str] = set()
        self._is_restored: Callable[[type], bool] = functools.cache(_is_restored)

    def take(self, pending: list[tuple[Any, bool]]) -> None:
        """Each value comes with whether it belongs to a restored object. A global list, say, does not."""
        seen: dict[tuple[int, bool], object] = {}
        while pending:
            value, owned = pending.pop()
            if (id(value), owned) in seen:
                continue
            seen[id(value), owned] = value
            # Most of what a layer holds is an empty container.
            if type(value) in _CONTAINERS and not value:
                if owned:
                    self.undos.append(value.clear)
            else:
                for children, children_owned in self._visit(value, owned):
                    pending += [(child, children_owned) for child in children if type(child) not in _ATOMS]

    def _visit(self, value: Any, owned: bool) -> Iterator[tuple[Iterable[Any], bool]]:
        kind = type(value)
        if issubclass(kind, (dict, list, set)):
            base = next(base for base in _CONTAINERS if issubclass(kind, base))
            saved = base(value) if base is OrderedDict else base.copy(value)
            if owned:
                self.undos.append(functools.partial(_refill, base, value, saved))
            yield saved.values() if isinstance(saved, dict) else saved, owned
            if kind is base:
                return
        if issubclass(kind, tuple):
            yield value, owned
        elif issubclass(kind, tf.types.experimental.PolymorphicFunction):
            yield [value.python_function], False
        elif kind.__name__ == "_DictWrapper":
            # Left out, the restored contents would count as an outside change, and the model could not be saved.
            self.undos += [functools.partial(setattr, value, name, getattr(value, name)) for name in _WRAPPER_STATE]
            yield [value.__wrapped__], True
        elif self._is_restored(kind) and not issubclass(kind, type):
            yield [getattr(value, "__dict__", None)], True
            yield kind.__mro__, False
        elif not self._save_generator(value):
            yield self._reached_through_code(value), False

    def _save_generator(self, value: Any) -> bool:
        if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
            self.undos.append(functools.partial(value.setstate, value.getstate()))
        elif isinstance(value, np.random.RandomState):
            self.undos.append(functools.partial(value.set_state, value.get_state(legacy=False)))
        elif isinstance(value, np.random.Generator):
            bits = value.bit_generator
            self.undos.append(functools.partial(setattr, bits, "state", bits.state))
        else:
            return False
        return True

    def _reached_through_code(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind is MethodType:
            yield from (value.__self__, value.__func__)
        elif kind is functools.partial:
            yield from (value.func, value.args, value.keywords)
        elif issubclass(kind, type) and _file_of(value) is not None:
            yield from vars(value).values()
        elif kind is FunctionType:
            yield getattr(value, "__wrapped__", None)
            if owner_of(value.__code__.co_filename) is Owner.USER:
                self.user_files.add(value.__code__.co_filename)
                yield from self._used_by(value)

    def _used_by(self, function: FunctionType) -> Iterator[Any]:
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
