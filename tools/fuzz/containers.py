"""Puts a graph in one of the files that the readers take, and at times damages that too."""

from __future__ import annotations

from dataclasses import replace
from random import Random
from typing import Any

from google.protobuf import text_format
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tools.fuzz.mutations import mutate_bytes
from tpu_compat_plugin.graph.logged import LoggedGraph
from tpu_compat_plugin.graph.origin import Layer, Origin, Place, SourceLine
from tpu_compat_plugin.graph.record import encode_record
from tpu_compat_plugin.readers.payloads import TRACES, serialize
from tpu_compat_plugin.readers.records import frame
from tpu_compat_plugin.readers.saved_model import SavedModel

_KINDS = ("pb", "pbtxt", "meta", "saved_model", "event", "event", "trace", "capture", "capture")


def pack(random: Random, seed: LoggedGraph, graph: Any) -> tuple[str, bytes]:
    """Returns a file's name and content."""

    def damage(data: bytes) -> bytes:
        return mutate_bytes(random, data) if random.random() < 0.1 else data

    kind = random.choice(_KINDS)
    if kind == "pb":
        return "graph.pb", damage(serialize(graph))
    if kind == "pbtxt":
        return "graph.pbtxt", damage(text_format.MessageToBytes(graph, as_utf8=True))
    if kind == "meta":
        return "model.meta", damage(serialize(MetaGraphDef(graph_def=graph)))
    if kind == "saved_model":
        model = SavedModel(saved_model_schema_version=1)
        meta_graph = model.meta_graphs.add(graph_def=graph)
        for node in graph.node[-1:]:
            meta_graph.signature_def["serving_default"].outputs["y"].name = f"{node.name}:0"
        return "saved_model.pb", damage(serialize(model))
    event = Event(wall_time=1)
    if kind == "event":
        event.graph_def = serialize(graph)
    elif kind == "trace":
        trace = RunMetadata()
        trace.function_graphs.add(pre_optimization_graph=graph)
        value = event.summary.value.add(tag="trace")
        value.metadata.plugin_data.plugin_name = TRACES[0]
        value.tensor.string_val.append(serialize(trace))
    else:
        event.summary.ParseFromString(encode_record(replace(seed, graph_def=serialize(graph)), _origins(random, graph)))
        blobs = event.summary.value[0].tensor.string_val
        blobs[:] = [damage(blob) for blob in blobs]
    # Damage under a right checksum gets further than damage that the checksum catches.
    return "events.out.tfevents.1.fuzz", damage(frame(damage(serialize(event))))


def _origins(random: Random, graph: Any) -> dict[Place, Origin]:
    places = [Place(node.name, None) for node in graph.node]
    places += [Place(node.name, f.signature.name) for f in graph.library.function for node in f.node_def]
    line, layer = SourceLine("model.py", 3, "y = f(x)"), Layer("model/dense", "Dense", {"units": "4"})
    return {
        place: Origin(line, None, random.choice([None, layer]), random.choice([None, random.choice(places)]), {3: "x"})
        for place in places
    }
