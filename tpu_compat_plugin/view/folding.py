"""The tree of groups over each body. A group is split when it is first opened."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tpu_compat_plugin.graph.model import ARGUMENT, Body, Node
from tpu_compat_plugin.view.compress import compress, fold_glue, fold_ranges
from tpu_compat_plugin.view.facts import Facts
from tpu_compat_plugin.view.group import Group, Item, nodes_of
from tpu_compat_plugin.view.inlined import hosts_in
from tpu_compat_plugin.view.scopes import split_by_scope

INPUT_OPS = frozenset({ARGUMENT, "Placeholder"})
# Loose ops are gathered when a body has more boxes than this, and they are under this share of its ops.
_UNCLUTTERED = 14
_GLUE_SHARE = 0.3
# Hundreds of loose ops are repeats, which fold better by name.
_MOST_WITH_GLUE = 100


def body_level_id(body: Body) -> str:
    return f"{body.id}~"


class Folding:
    """A group's id is its body's, then its position at each depth: `while_body_7~2.0`. Not thread-safe."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._roots: dict[Body, Group] = {}
        # The innermost group, of those split so far, that holds each node.
        self._home: dict[Node, Group] = {}
        self._guest_counts: Counter[Node] = Counter()
        # Inlined nodes, of the bodies opened so far.
        self.hosts: dict[Node, Node] = {}

    def root(self, body: Body) -> Group:
        if body not in self._roots:
            hosts = hosts_in(self._facts, body)
            self.hosts.update(hosts)
            self._guest_counts.update(hosts.values())
            nodes = [node for node in body.nodes if node not in hosts]
            self._roots[body] = Group("body", body.id, body, nodes, id=body_level_id(body))
            self._home.update(dict.fromkeys(nodes, self._roots[body]))
        return self._roots[body]

    def children(self, group: Group) -> list[Item]:
        if group.children is None:
            # A scope with one op lends its name to the folding, and is then drawn as that op.
            group.children = [_unwrapped(item) for item in self._split(group)]
            separator = "." if group.parent else ""
            for index, child in enumerate(group.children):
                if isinstance(child, Group):
                    child.id, child.parent = f"{group.id}{separator}{index}", group
                    self._home.update(dict.fromkeys(child.nodes, child))
        return group.children

    def _split(self, group: Group) -> list[Item]:
        if group.kind in ("stack", "range"):
            return fold_ranges(group.members)
        items = list(group.members) or split_by_scope(group)
        if group.kind == "body" and _UNCLUTTERED < len(items) <= _MOST_WITH_GLUE:
            callees = self._facts.graph.callees
            called = sum(len(body.nodes) for node in group.nodes for body in callees.get(node, {}).values())
            if sum(map(self._is_glue, items)) < _GLUE_SHARE * (len(group.nodes) + called):
                items = fold_glue(items, group.nodes, self._is_glue)
        return compress(items)

    def _is_glue(self, item: Item) -> bool:
        node, *others = nodes_of(item)
        is_input = node.op in INPUT_OPS
        return not (others or is_input or node in self._facts.graph.callees or node in self._facts.marks)

    def descend(self, body: Body, path: str) -> Group | None:
        group = self.root(body)
        for step in path.split(".") if path else ():
            groups = {str(at): child for at, child in enumerate(self.children(group))}
            child = groups.get(step)
            if not isinstance(child, Group):
                return None
            group = child
        return group

    def box_of(self, node: Node) -> Node:
        """The node itself, or the one that it is drawn on."""
        self.root(node.body)
        return self.hosts.get(node, node)

    def group_showing(self, node: Node) -> Group:
        node = self.box_of(node)
        while self._home[node].children is None:
            self.children(self._home[node])
        return self._home[node]

    def seen_from(self, ancestors: set[Group], node: Node) -> Item:
        """The box that holds an outside node, in the innermost of the ancestors that holds it too."""
        item: Item = node
        group: Group | None = self._home[node]
        while group and group not in ancestors:
            item, group = group, group.parent
        return item

    def count(self, nodes: Sequence[Node]) -> int:
        """These nodes, and those that are drawn on them."""
        guests = self._guest_counts.get
        return sum([1 + guests(node, 0) for node in nodes])


def _unwrapped(item: Item) -> Item:
    return item.nodes[0] if isinstance(item, Group) and len(item.nodes) == 1 else item


def ancestors_of(group: Group) -> list[Group]:
    """From the group itself up to its body."""
    ancestors = [group]
    while parent := ancestors[-1].parent:
        ancestors.append(parent)
    return ancestors
