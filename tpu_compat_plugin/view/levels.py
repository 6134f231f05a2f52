"""Levels: what is drawn when a scope, a call, a loop or a branch is opened."""

from __future__ import annotations

import re

from tpu_compat_plugin.graph.model import Body, Node
from tpu_compat_plugin.view.boxes import (
    CALL_LEVEL,
    group_box,
    level_opened_by,
    node_box,
    plural,
    role_title,
)
from tpu_compat_plugin.view.compress import MOST_SIBLINGS
from tpu_compat_plugin.view.facts import Facts
from tpu_compat_plugin.view.folding import Folding, ancestors_of, body_level_id
from tpu_compat_plugin.view.group import Group, Item, label_of
from tpu_compat_plugin.view.ids import Json, NotFound, find_node, node_id
from tpu_compat_plugin.view.wiring import Wiring

TOP_LEVEL = "~"
# A long list of branches is shown a part at a time: "call:40-80".
_BODY_LIST = re.compile(rf"{CALL_LEVEL}(?::(\d{{1,9}})-(\d{{1,9}}))?")
_FEW_BODIES = 3
_SMALL_BODY = 30


def _crumb(level: str, label: str) -> Json:
    return {"level": level, "label": label}


class Levels:
    """Not thread-safe."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.folding = Folding(facts)

    def build(self, identifier: str) -> Json:
        owner, _, path = identifier.rpartition("~")
        if body_list := _BODY_LIST.fullmatch(path):
            return self._body_list(identifier, find_node(self._facts.graph, owner), *body_list.groups())
        body = self._facts.graph.bodies.get(owner)
        if group := body and self.folding.descend(body, path):
            return self._group_level(group)
        raise NotFound(f"This graph has no scope {identifier!r}.")

    def _group_level(self, group: Group) -> Json:
        wiring = Wiring(self._facts, self.folding, group)
        boxes = [self._box(item) for item in self.folding.children(group)]
        boxes += [self._outside_box(item) for item in (*wiring.sources, *wiring.sinks)]
        loop = None if group.parent else self._facts.loop_around(group.body)
        if loop and (condition := self._facts.graph.callees[loop].get("cond")):
            boxes.append(self._body_box(role_title("cond"), condition))
        return {
            "id": group.id,
            "trail": self._trail(group),
            "boxes": boxes,
            "edges": wiring.edges,
            "omitted_edges": wiring.omitted,
        }

    def _box(self, item: Item) -> Json:
        if isinstance(item, Node):
            return node_box(self._facts, item)
        detail = plural(self.folding.count(item.nodes), "op")
        if item.kind in ("stack", "series"):
            detail = f"\N{MULTIPLICATION SIGN}{len(item.members):,} · {detail}"
        return group_box(self._facts, item.kind, item.label, detail, item.id, item.nodes)

    def _outside_box(self, item: Item) -> Json:
        node, level = (node_id(item), None) if isinstance(item, Node) else (None, item.id)
        box = group_box(self._facts, "outside", label_of(item), "", "", ())
        return box | {"node": node, "level": level}

    def _body_box(self, title: str, body: Body) -> Json:
        detail = plural(len(body.nodes), "op")
        return group_box(self._facts, "body", title, detail, body_level_id(body), body.nodes)

    def _body_list(self, identifier: str, node: Node, first: str | None, last: str | None) -> Json:
        bodies = [(role_title(role), body) for role, body in self._facts.graph.callees.get(node, {}).items()]
        bodies.sort(key=lambda entry: (entry[0] == "else", len(entry[0]), entry[0]))
        start, stop = int(first or 0), int(last or len(bodies))
        if not start < stop <= len(bodies):
            raise NotFound(f"This graph has no scope {identifier!r}.")
        size = 1
        while stop - start > size * MOST_SIBLINGS:
            size *= MOST_SIBLINGS
        boxes = []
        for at in range(start, stop, size):
            part = bodies[at : min(at + size, stop)]
            if size == 1:
                title, body = part[0]
                starts_open = len(bodies) <= _FEW_BODIES and len(body.nodes) <= _SMALL_BODY
                boxes.append(self._body_box(title, body) | {"starts_open": starts_open})
            else:
                title, detail = f"{part[0][0]} … {part[-1][0]}", plural(len(part), "function")
                level = f"{node_id(node)}~{CALL_LEVEL}:{at}-{at + len(part)}"
                nodes = [inner for _, body in part for inner in body.nodes]
                boxes.append(group_box(self._facts, "range", title, detail, level, nodes))
        trail = [*self._trail(self.folding.group_showing(node)), self._call_crumb(node)]
        if first:
            trail.append(_crumb(identifier, f"{start} … {stop - 1}"))
        return {"id": identifier, "trail": trail, "boxes": boxes, "edges": [], "omitted_edges": 0}

    def _call_crumb(self, node: Node) -> Json:
        level = level_opened_by(self._facts, node) or TOP_LEVEL
        return _crumb(level, label_of(node))

    def _trail(self, group: Group) -> list[Json]:
        """The levels from the top down to this one."""
        upwards: list[Json] = []
        while True:
            upwards += [_crumb(scope.id, scope.label) for scope in ancestors_of(group)[:-1]]
            body, level = group.body, body_level_id(group.body)
            if body is self._facts.graph.top:
                return [_crumb(TOP_LEVEL, "Model"), *reversed(upwards)]
            call = self._facts.callers[body]
            crumb = self._call_crumb(call.node)
            if crumb["level"] != level:
                upwards.append(_crumb(level, role_title(call.role)))
            upwards.append(crumb)
            group = self.folding.group_showing(call.node)
