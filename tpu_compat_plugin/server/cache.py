"""Two ways of not doing work twice."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

_T = TypeVar("_T")


class BoundedCache(Generic[_T]):
    """Drops the least recently used values past a total weight, but keeps the newest whatever it weighs."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._items: OrderedDict[Hashable, tuple[_T, int]] = OrderedDict()
        self._weight = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> _T | None:
        with self._lock:
            if key not in self._items:
                return None
            self._items.move_to_end(key)
            return self._items[key][0]

    def put(self, key: Hashable, value: _T, weight: int, evict: bool = True) -> None:
        """Without `evict`, the value is kept only if nothing has to make way for it."""
        with self._lock:
            if key in self._items or (not evict and self._items and self._weight + weight > self._capacity):
                return
            self._items[key] = value, weight
            self._weight += weight
            while self._weight > self._capacity and len(self._items) > 1:
                self._weight -= self._items.popitem(last=False)[1][1]


class SingleFlight(Generic[_T]):
    """Callers who ask for one key at the same time share one computation."""

    def __init__(self) -> None:
        self._running: dict[Hashable, Future[_T]] = {}
        self._lock = threading.Lock()

    def run(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        mine: Future[_T] = Future()
        with self._lock:
            future = self._running.setdefault(key, mine)
        if future is mine:
            try:
                mine.set_result(compute())
            except BaseException as error:
                mine.set_exception(error)
            finally:
                with self._lock:
                    del self._running[key]
        return future.result()
