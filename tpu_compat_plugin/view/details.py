"""Everything that the details panel says of one node."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from tpu_compat_plugin.graph.attributes import DType, Tensor
from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.targets import dtype_name
from tpu_compat_plugin.view.boxes import level_opened_by, node_kind
from tpu_compat_plugin.view.facts import Facts
from tpu_compat_plugin.view.ids import Json, node_id, place_id

_MOST_NEIGHBOURS = 50
_LONGEST_VALUE = 200
# Sizes and settings have few values. A report gets shared, and a frozen model's weights must not go with it.
_MOST_TENSOR_ITEMS = 8


def node_link(node: Node) -> Json:
    return {"node": node_id(node), "name": node.name, "op": node.op}


def node_details(facts: Facts, node: Node) -> Json:
    status = facts.status(node)
    consumers = list(dict.fromkeys(facts.consumers(node.body).get(node, ())))
    inputs = [node_link(source) | {"tensor": facts.tensor(source, port)} for source, port in _first_edges(node)]
    inputs += [node_link(source) for source in node.controls[: _MOST_NEIGHBOURS - len(inputs)]]
    return {
        **node_link(node),
        "kind": node_kind(facts, node),
        "function": node.body.function,
        "status": status.kind,
        "reason": status.reason,
        "opens": level_opened_by(facts, node),
        "findings": facts.marks.findings.within((node,)),
        **_origin(facts, node),
        "attributes": _attributes(node),
        "inputs": inputs,
        "input_count": len(node.inputs) + len(node.controls),
        "consumers": [_consumer(facts, node, consumer) for consumer in consumers[:_MOST_NEIGHBOURS]],
        "consumer_count": len(consumers),
        "loop_variables": [asdict(variable) for variable in facts.loop_variables(node)],
    }


def _first_edges(node: Node) -> list[tuple[Node, int]]:
    return [node.edge(index) for index in range(min(len(node.inputs), _MOST_NEIGHBOURS))]


def _consumer(facts: Facts, node: Node, consumer: Node) -> Json:
    if node not in consumer.inputs:
        return node_link(consumer)
    return node_link(consumer) | {"tensor": facts.tensor(*consumer.edge(consumer.inputs.index(node)))}


def _origin(facts: Facts, node: Node) -> Json:
    origin = facts.graph.logged.origins(node.place)
    if origin is None:
        return {}
    return {
        "source": origin.user and asdict(origin.user),
        "library_source": origin.library and asdict(origin.library),
        "layer": origin.layer and {"path": origin.layer.path, "class_name": origin.layer.class_name},
        "forward": origin.forward and {"node": place_id(*origin.forward), "name": origin.forward.node},
    }


def _attributes(node: Node) -> list[tuple[str, str]]:
    names = sorted(node.attrs, key=lambda name: (name.startswith("_"), name))
    texts = [(name, _value_text(node.attrs[name])) for name in names]
    return [(name, text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE)) for name, text in texts]


def _value_text(value: Any) -> str:
    if isinstance(value, DType):
        return dtype_name(value)
    if isinstance(value, Tensor):
        text = dtype_name(value.dtype) + _value_text(value.shape)
        if value.items and len(value.items) <= _MOST_TENSOR_ITEMS:
            return f"{text} = {', '.join(map(_value_text, value.items))}"
        return text
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value_text, value[:_LONGEST_VALUE]))}]"
    if value is None:
        return "unknown"
    return f"{value:g}" if isinstance(value, float) else str(value)
