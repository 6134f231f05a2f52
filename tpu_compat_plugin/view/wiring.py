"""The edges of one level: among its boxes, back round a loop, and to what lies outside it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tpu_compat_plugin.graph.model import Edge
from tpu_compat_plugin.view.boxes import back_edge, carried, data_edge
from tpu_compat_plugin.view.facts import Facts
from tpu_compat_plugin.view.folding import Folding, ancestors_of
from tpu_compat_plugin.view.group import Group, Item, positions
from tpu_compat_plugin.view.ids import Json

# Layout time grows quickly with edges, and more than this cannot be followed anyway.
_MOST_EDGES = 120
_MOST_STEADY_BACK_EDGES = 4
_MOST_OUTSIDE_BOXES = 3
_MOST_EDGES_OF_OUTSIDE_BOX = 3

_Bundles = dict[tuple[Item, Item], set[Edge]]


class Wiring:
    def __init__(self, facts: Facts, folding: Folding, group: Group) -> None:
        self._facts = facts
        self._folding = folding
        self._group = group
        self._ancestors = set(ancestors_of(group))
        self._children = folding.children(group)
        self._position = positions(self._children)
        inside, entering = self._inputs()
        entering = _few_neighbours(entering, side=0)
        leaving = _few_neighbours(self._outputs(), side=1) if group.parent else {}
        # Boxes of enclosing levels that this one reads from, and that read from it.
        self.sources = list(dict.fromkeys(source for source, _ in entering))
        self.sinks = list(dict.fromkeys(sink for _, sink in leaving))

        kept = set(sorted(inside, key=lambda pair: -len(inside[pair]))[:_MOST_EDGES])
        self.omitted = len(inside) - len(kept)
        as_source = {item: at for at, item in enumerate([*self._children, *self.sources])}
        as_target = {item: at for at, item in enumerate(self._children)}
        as_target |= {item: len(as_source) + at for at, item in enumerate(self.sinks)}
        bundles = {pair: inside[pair] for pair in inside if pair in kept} | entering | leaving
        self.edges = [
            data_edge(facts, as_source[source], as_target[target], tensors)
            for (source, target), tensors in bundles.items()
        ]
        self.edges += self._back_edges()

    def _inputs(self) -> tuple[_Bundles, _Bundles]:
        inside: _Bundles = defaultdict(set)
        entering: _Bundles = defaultdict(set)
        children, position, hosts = self._children, self._position, self._folding.hosts
        for node, here in position.items():
            for index, source in enumerate(node.inputs):
                there = position.get(source)
                if there is None:
                    if source not in hosts:
                        outside = self._folding.seen_from(self._ancestors, source)
                        entering[outside, children[here]].add(node.edge(index))
                elif there != here:
                    inside[children[there], children[here]].add(node.edge(index))
            for source in node.controls:
                if position.get(source, here) != here:
                    inside.setdefault((children[position[source]], children[here]), set())
        return inside, entering

    def _outputs(self) -> _Bundles:
        leaving: _Bundles = defaultdict(set)
        consumers = self._facts.consumers(self._group.body)
        position, hosts = self._position, self._folding.hosts
        takers = {
            consumer: None
            for node in position
            for consumer in consumers.get(node, ())
            if consumer not in position and consumer not in hosts
        }
        for consumer in takers:
            outside = self._folding.seen_from(self._ancestors, consumer)
            for index, source in enumerate(consumer.inputs):
                if source in position:
                    leaving[self._children[position[source]], outside].add(consumer.edge(index))
        return leaving

    def _back_edges(self) -> list[Json]:
        changing, steady = [], []
        for variable, argument, result in carried(self._facts, self._group.body):
            source = self._position.get(self._folding.hosts.get(result, result))
            target = self._position.get(argument)
            if source is None or target is None:
                continue
            if variable.changes:
                changing.append(back_edge(source, target, variable))
            elif source != target:
                steady.append(back_edge(source, target, variable))
        return changing + steady[:_MOST_STEADY_BACK_EDGES]


def _few_neighbours(bundles: _Bundles, side: int) -> _Bundles:
    """Keeps the outside boxes that say most. One that touches many boxes would only spread them in a row."""
    pairs_of: dict[Item, list[tuple[Item, Item]]] = defaultdict(list)
    for pair in bundles:
        pairs_of[pair[side]].append(pair)

    def weight(pairs: Iterable[tuple[Item, Item]]) -> int:
        return sum(len(bundles[pair]) for pair in pairs)

    narrow = [pairs for pairs in pairs_of.values() if len(pairs) <= _MOST_EDGES_OF_OUTSIDE_BOX]
    heaviest = sorted(narrow, key=weight, reverse=True)[:_MOST_OUTSIDE_BOXES]
    return {pair: bundles[pair] for pairs in heaviest for pair in pairs}
