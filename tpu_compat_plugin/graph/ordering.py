"""Puts nodes after their inputs, and functions after their callers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tpu_compat_plugin.graph.malformed import MalformedGraph
from tpu_compat_plugin.graph.model import Node

T = TypeVar("T")
BACK_EDGE_OPS = frozenset({"NextIteration", "RefNextIteration"})


def dependencies_first(
    items: Iterable[T], dependencies: Callable[[T], Iterable[T]], describe_cycle: Callable[[T], str]
) -> list[T]:
    """A topological order of the items and all that they depend on, as near the given order as can be."""
    ordered: list[T] = []
    finished: dict[T, bool] = {}
    for item in items:
        if item in finished:
            continue
        finished[item] = False
        stack: list[tuple[T, Iterator[T]]] = [(item, iter(dependencies(item)))]
        while stack:
            current, remaining = stack[-1]
            for dependency in remaining:
                if dependency not in finished:
                    finished[dependency] = False
                    stack.append((dependency, iter(dependencies(dependency))))
                    break
                if not finished[dependency]:
                    raise MalformedGraph(describe_cycle(dependency))
            else:
                stack.pop()
                finished[current] = True
                ordered.append(current)
    return ordered


def sort_nodes(nodes: list[Node]) -> list[Node]:
    """The back edges of TF1 loops are the only cycles allowed."""
    return dependencies_first(
        nodes,
        lambda node: [source for source in (*node.inputs, *node.controls) if not is_back_edge(source, node)],
        lambda node: f"node {node.name!r} is part of a cycle: it depends on itself",
    )


def is_back_edge(source: Node, node: Node) -> bool:
    return source.op in BACK_EDGE_OPS and node.op in ("Merge", "RefMerge")
