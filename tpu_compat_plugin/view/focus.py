"""The picture of one finding: its cause, the path to where the compiler stops, and their neighbours.

It needs no folding, so it is ready as soon as the analysis is.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import islice, pairwise

from tpu_compat_plugin.graph.model import Body, Edge, Node
from tpu_compat_plugin.graph.origin import Place
from tpu_compat_plugin.rules.finding import Finding, LoopVariable
from tpu_compat_plugin.view.boxes import (
    back_edge,
    carried,
    data_edge,
    node_box,
    node_kind,
    plural,
    role_title,
)
from tpu_compat_plugin.view.facts import Facts
from tpu_compat_plugin.view.group import label_of
from tpu_compat_plugin.view.ids import Json
from tpu_compat_plugin.view.inlined import inlined_kind

# About this many rows of boxes can be read in a 720-pixel window.
_MOST_ROWS = 7
_MOST_NEIGHBOURS = 5
_MOST_NEIGHBOURS_A_SIDE = 2
_MOST_VARIABLES = 2


def focus_level(facts: Facts, finding: Finding) -> Json:
    picture = _Picture(facts, finding)
    return {
        "id": "",
        "trail": [],
        "boxes": picture.boxes(),
        "edges": picture.edges(),
        "frames": picture.frames(),
        "omitted_edges": 0,
    }


class _Picture:
    def __init__(self, facts: Facts, finding: Finding) -> None:
        self._facts = facts
        self._finding = finding
        self._cause = facts.graph.find(Place(finding.node, finding.function))
        chain = [facts.graph.find(Place(step.node, step.function)) for step in finding.chain]
        self._stop = chain[-1] if chain else self._cause
        # The number of the first step at each node, as the details panel lists them.
        self._steps = {node: number for number, node in reversed([*enumerate(chain, 1)]) if node}
        path = sorted(self._steps, key=self._steps.__getitem__)
        if len(path) > _MOST_ROWS:
            half = _MOST_ROWS // 2
            path = [*path[:half], *path[-half:]]
        self._path = path
        core = [*path, *filter(None, [self._cause])]
        self._shown: dict[Node, int] = {}
        self._show(*core)
        # Pairs that belong together, though no edge joins them.
        self._jumps: list[tuple[Node, Node]] = []
        self._variables = self._changing_variables()
        for earlier, later in pairwise(path):
            self._join(earlier, later)
        self._join_loop_variables()
        self._core_size = len(self._shown)
        self._add_neighbours(core)

    def _show(self, *nodes: Node) -> None:
        for node in nodes:
            self._shown.setdefault(node, len(self._shown))

    def _join(self, earlier: Node, later: Node) -> None:
        if earlier is later or earlier in (*later.inputs, *later.controls) or later in earlier.inputs:
            return
        if any((result, argument) == (earlier, later) for _, argument, result in self._variables):
            return
        between = next((node for node in later.inputs if earlier in node.inputs), None)
        if between and len(self._shown) < _MOST_ROWS:
            self._show(between)
        elif between not in self._shown and (later, earlier) not in self._jumps:
            self._jumps.append((earlier, later))

    def _changing_variables(self) -> list[tuple[LoopVariable, Node, Node]]:
        changing = {variable.index for variable in self._finding.loop_variables if variable.changes}
        bodies = [node.body for node in self._shown]
        bodies += [self._facts.graph.callees[n]["body"] for n in self._shown if self._facts.is_loop(n)]
        for body in dict.fromkeys(bodies) if changing else ():
            found = [each for each in carried(self._facts, body) if each[0].index in changing]
            if found := [each for each in found if each[0].changes]:
                return found[:_MOST_VARIABLES]
        return []

    def _join_loop_variables(self) -> None:
        for _, argument, result in self._variables:
            inside = [node for node in self._shown if node.body is argument.body]
            self._show(argument, result)
            first = inside[0] if inside and argument is self._variables[0][1] else result
            last = inside[-1] if first is not result else result
            if argument not in inside:
                self._join(argument, first)
            if result not in inside:
                self._join(last, result)

    def _add_neighbours(self, core: list[Node]) -> None:
        """The cause's come first, since a small window drops them from the end."""
        for node in sorted(core, key=lambda node: node is not self._cause):
            consumers = self._facts.consumers(node.body).get(node, [])
            for side in (node.inputs, consumers):
                new = (n for n in side if n not in self._shown and not inlined_kind(self._facts, n))
                room = self._core_size + _MOST_NEIGHBOURS - len(self._shown)
                self._show(*islice(new, min(room, _MOST_NEIGHBOURS_A_SIDE)))

    def _role(self, node: Node) -> str | None:
        stops = node is self._stop and self._finding.blocks
        if node is self._cause:
            return "stop" if stops else "cause"
        return "stop" if stops else None

    def boxes(self) -> list[Json]:
        return [
            node_box(self._facts, node)
            | {
                "step": self._steps.get(node) if len(self._steps) > 1 else None,
                "role": self._role(node),
                "neighbour": index >= self._core_size,
            }
            for node, index in self._shown.items()
        ]

    def edges(self) -> list[Json]:
        shown = self._shown
        bundles: dict[tuple[int, int], set[Edge]] = defaultdict(set)
        for node, target in shown.items():
            for index, source in enumerate(node.inputs):
                if source in shown:
                    bundles[shown[source], target].add(node.edge(index))
            for source in node.controls:
                if source in shown:
                    bundles.setdefault((shown[source], target), set())
        edges = [
            data_edge(self._facts, *pair, tensors) | {"on_chain": max(pair) < self._core_size}
            for pair, tensors in bundles.items()
        ]
        edges += [self._jump_edge(*pair) for pair in self._jumps]
        edges += [back_edge(shown[result], shown[arg], variable) for variable, arg, result in self._variables]
        return edges

    def _jump_edge(self, earlier: Node, later: Node) -> Json:
        edge = {
            "source": self._shown[earlier],
            "target": self._shown[later],
            "kind": "jump",
            "on_chain": True,
        }
        skipped = self._steps.get(later, 0) - self._steps.get(earlier, len(self._finding.chain)) - 1
        return edge | {"note": plural(skipped, "more step")} if skipped > 0 else edge

    def frames(self) -> list[Json]:
        """An outline round the boxes of each function."""
        members: dict[Body, list[int]] = defaultdict(list)
        for node, index in self._shown.items():
            if node.body is not self._facts.graph.top:
                members[node.body].append(index)
        return [{**self._frame_title(body), "boxes": boxes} for body, boxes in members.items()]

    def _frame_title(self, body: Body) -> Json:
        call = self._facts.callers[body]
        kind = node_kind(self._facts, call.node)
        if kind == "call":
            return {"kind": kind, "label": body.id}
        return {"kind": kind, "label": f"{label_of(call.node)}: {role_title(call.role)}"}
