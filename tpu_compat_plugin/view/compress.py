"""Folds siblings when a name scope has too many: repeats into stacks, like names into series, then ranges."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.view.group import Group, Item, gather, label_of, nodes_of, positions

# More siblings than this are folded if they show a pattern, and more than MOST_SIBLINGS in any case.
_COMFORTABLE = 24
MOST_SIBLINGS = 40
# An item with more neighbours than this, such as a step counter, would join all copies of a pattern into one.
_HUB_DEGREE = 12
_FEWEST_REPEATS = 3
# In ops. A few ops that share a name say more where they stand.
_SMALLEST_SERIES = 6
_RANGE_STEP = 10
_NUMBER_SUFFIX = re.compile(r"_\d+$")


def compress(items: list[Item]) -> list[Item]:
    if len(items) <= _COMFORTABLE:
        return items
    # Names mean more to people than patterns do, so they go alone if they are enough.
    by_name = _fold_series(items)
    if len(by_name) <= _COMFORTABLE:
        return by_name
    items = _stack_repeats(items)
    if len(items) > _COMFORTABLE:
        items = _fold_series(items)
    return fold_ranges(items) if len(items) > MOST_SIBLINGS else items


def _links(items: Sequence[Item]) -> set[tuple[int, int]]:
    position = positions(items)
    return {
        (position[source], index)
        for node, index in position.items()
        for source in (*node.inputs, *node.controls)
        if position.get(source, index) != index
    }


def _replace(items: Sequence[Item], folded: Iterable[tuple[Group, Sequence[int]]]) -> list[Item]:
    """Each group takes the place of the first of the items, given by index, that it holds."""
    group_at = {index: group for group, indexes in folded for index in indexes}
    return list(dict.fromkeys(group_at.get(index, item) for index, item in enumerate(items)))


def _span(first: str, last: str) -> str:
    first, last = first.partition(" … ")[0], last.rpartition(" … ")[2]
    return first if first == last else f"{first} … {last}"


def _components(items: Sequence[Item]) -> list[list[int]]:
    """The indexes of items that stay connected once hubs are taken out."""
    neighbours = defaultdict(list)
    for source, consumer in _links(items):
        neighbours[source].append(consumer)
        neighbours[consumer].append(source)
    seen = {index for index, others in neighbours.items() if len(others) > _HUB_DEGREE}
    components = []
    for start in range(len(items)):
        if start in seen:
            continue
        seen.add(start)
        component = [start]
        for index in component:
            for other in neighbours[index]:
                if other not in seen:
                    seen.add(other)
                    component.append(other)
        components.append(sorted(component))
    return components


def fold_glue(items: list[Item], nodes: Sequence[Node], is_glue: Callable[[Item], bool]) -> list[Item]:
    """Gathers the loose ops that connect the main parts of a model, which would otherwise crowd them out."""
    glue = {nodes_of(item)[0]: index for index, item in enumerate(items) if is_glue(item)}
    # Ops that feed a part stay apart from those that only follow, or the drawing would gain a cycle.
    feeding: set[Node] = set()
    for node in reversed(nodes):
        if node not in glue or node in feeding:
            feeding.update(node.inputs, node.controls)
    clusters = []
    for feeds in (True, False):
        stage = [index for node, index in glue.items() if (node in feeding) == feeds]
        for component in _components([items[index] for index in stage]):
            if len(component) >= _FEWEST_REPEATS:
                indexes = [stage[at] for at in component]
                label = _span(_pattern(items[indexes[0]]), _pattern(items[indexes[-1]]))
                clusters.append((gather("cluster", label, [items[index] for index in indexes]), indexes))
    return _replace(items, clusters)


def _pattern(item: Item) -> str:
    nodes = nodes_of(item)
    return nodes[0].op if len(nodes) == 1 else _NUMBER_SUFFIX.sub("", label_of(item))


def _stack_repeats(items: list[Item]) -> list[Item]:
    alike: dict[Hashable, list[list[int]]] = defaultdict(list)
    for component in _components(items):
        alike[tuple(sorted([_pattern(items[index]) for index in component]))].append(component)
    stacks = []
    for components in alike.values():
        if len(components) >= _FEWEST_REPEATS:
            copies = [_copy([items[index] for index in component]) for component in components]
            first = components[0]
            stack = gather("stack", _span(_pattern(items[first[0]]), _pattern(items[first[-1]])), copies)
            stacks.append((stack, [index for component in components for index in component]))
    return _replace(items, stacks)


def _copy(members: list[Item]) -> Item:
    return members[0] if len(members) == 1 else gather("cluster", label_of(members[-1]), members)


def _fold_series(items: list[Item]) -> list[Item]:
    words = {
        index: label_of(item).split("_")
        for index, item in enumerate(items)
        if not isinstance(item, Group) or item.kind == "scope"
    }
    columns = enumerate(zip(*words.values(), strict=False))
    differs_at = next((at for at, column in columns if len(set(column)) > 1), None)
    if differs_at is None:
        return items
    by_stem = defaultdict(list)
    for index, parts in words.items():
        by_stem["_".join(parts[: differs_at + 1])].append(index)
    series = {
        stem: indexes
        for stem, indexes in by_stem.items()
        if len(indexes) >= _FEWEST_REPEATS and sum(len(nodes_of(items[at])) for at in indexes) >= _SMALLEST_SERIES
    }
    interleaved = _interleaved(series, _links(items)) if series else set()
    return _replace(
        items,
        (
            (gather("series", f"{stem}_*", [items[index] for index in indexes]), indexes)
            for stem, indexes in series.items()
            if stem not in interleaved
        ),
    )


def _interleaved(series: dict[str, list[int]], links: set[tuple[int, int]]) -> set[str]:
    """Series that feed each other in a circle, as conv, norm, conv, norm do: folding hides their order."""
    stem_at = {index: stem for stem, indexes in series.items() for index in indexes}
    between = {(stem_at[a], stem_at[b]) for a, b in links if a in stem_at and b in stem_at}
    between = {(a, b) for a, b in between if a != b}
    # Peel off both ends. A bounded number of rounds keeps this linear; what is left is merely not folded.
    for _ in range(MOST_SIBLINGS):
        inner = {a for a, _ in between} & {b for _, b in between}
        between = {(a, b) for a, b in between if a in inner and b in inner}
    return inner


def fold_ranges(items: Sequence[Item]) -> list[Item]:
    """Runs of 10, 100, ... neighbours. An item that holds a good part of the whole stays in sight."""
    large = sum(len(nodes_of(item)) for item in items) / _RANGE_STEP
    small = [index for index, item in enumerate(items) if len(nodes_of(item)) <= large]
    size = 1
    while len(small) > size * _COMFORTABLE:
        size *= _RANGE_STEP
    runs = [small[start : start + size] for start in range(0, len(small), size)]
    return _replace(items, ((_range([items[index] for index in run]), run) for run in runs if len(run) > 1))


def _range(members: list[Item]) -> Group:
    return gather("range", _span(label_of(members[0]), label_of(members[-1])), members)
