"""Splits nodes by name scope."""

from __future__ import annotations

from collections.abc import Sequence
from os.path import commonprefix

from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.view.group import Group, Item

# So few ops read better side by side than behind scopes.
_FLAT_LIMIT = 12


def _partition(nodes: Sequence[Node], start: int) -> list[Item]:
    """One item for each next part of the names, in order of first appearance."""
    parts: dict[str | Node, list[Node]] = {}
    for node in nodes:
        end = node.name.find("/", start)
        parts.setdefault(node if end < 0 else node.name[start:end], []).append(node)
    return [key if isinstance(key, Node) else _scope(part, start) for key, part in parts.items()]


def _scope(nodes: list[Node], start: int) -> Group:
    # A scope that holds nothing but another one is shown with it, as "outer/inner".
    names = [node.name for node in nodes]
    end = commonprefix([min(names), max(names)]).rfind("/")  # noqa: RUF071 (these are not paths)
    return Group("scope", names[0][start:end], nodes[0].body, nodes, prefix_length=end + 1)


def split_by_scope(group: Group) -> list[Item]:
    if len(group.nodes) <= _FLAT_LIMIT:
        return list(group.nodes)
    items = _partition(group.nodes, group.prefix_length)
    scopes = [item for item in items if isinstance(item, Group) and len(item.nodes) > 1]
    ops = len(group.nodes) - len(group.body.arguments)
    if group.kind == "body" and len(scopes) == 1 and 2 * len(scopes[0].nodes) > ops:
        # A function's ops usually share one scope, and its arguments do not. Spare the click.
        at = items.index(scopes[0])
        items[at : at + 1] = split_by_scope(scopes[0])
    return items
