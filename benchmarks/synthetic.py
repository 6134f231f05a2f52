"""Benchmark inputs that are written directly, without TensorFlow."""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.types_pb2 import DT_FLOAT

from tpu_compat_plugin.readers.records import frame

EVENT_FILE = "events.out.tfevents.1.benchmark"


def _records(events: list[Any]) -> bytes:
    """TensorBoard's own writer would take minutes over a gigabyte."""
    return b"".join(frame(event.SerializeToString()) for event in events)


def write_run(directory: Path, graph_def: bytes) -> None:
    directory.mkdir(parents=True)
    events = [Event(wall_time=1, file_version="brain.Event:2"), Event(wall_time=2, graph_def=graph_def)]
    (directory / EVENT_FILE).write_bytes(_records(events))


def _add(graph: Any, name: str, op: str, *inputs: str) -> str:
    graph.node.add(name=name, op=op, input=inputs).attr["dtype" if op == "Placeholder" else "T"].type = DT_FLOAT
    return name


def _with_input() -> Any:
    graph = GraphDef()
    _add(graph, "x", "Placeholder")
    graph.node[0].attr["shape"].shape.dim.add(size=8)
    return graph


def chain(nodes: int) -> bytes:
    """Each node feeds the next. The last needs the shape, so the analysis must walk the whole length."""
    graph, previous = _with_input(), "x"
    for index in range(nodes - 4):
        name = f"layer_{index // 100}/op_{index % 100}"
        previous = _add(graph, name, "AddV2", previous, "x") if index % 2 else _add(graph, name, "Tanh", previous)
    _add(
        graph,
        "Identity",
        "Identity",
        _add(graph, "Reshape", "Reshape", "x", _add(graph, "Shape", "Shape", previous)),
    )
    return bytes(graph.SerializeToString())


def wide(nodes: int) -> bytes:
    """One input feeds short branches in a single scope, and one node sums them all."""
    graph = _with_input()
    ends = [
        _add(graph, f"Mul_{index}", "Mul", _add(graph, f"Tanh_{index}", "Tanh", "x"), "x")
        for index in range((nodes - 3) // 2)
    ]
    _add(graph, "AddN", "AddN", *ends)
    graph.node[-1].attr["N"].i = len(ends)
    _add(graph, "Identity", "Identity", "AddN")
    return bytes(graph.SerializeToString())


def write_long_run(directory: Path, graph_def: bytes, size: int) -> None:
    """Scalars at every step and an image at every 25th, with the graph in the middle."""
    directory.mkdir(parents=True)
    image = random.Random(0).randbytes(50_000)
    unwritten = [Event(wall_time=2, graph_def=graph_def)]
    with (directory / EVENT_FILE).open("wb") as file:
        step = 0
        while file.tell() < size:
            step += 1
            events = [Event(wall_time=step, step=step) for _ in range(10)]
            for index, event in enumerate(events):
                event.summary.value.add(tag=f"metrics/value_{index}", simple_value=1 / step)
            if step % 25 == 0:
                events[0].summary.value.add(tag="samples").image.encoded_image_string = image
            if unwritten and file.tell() > size // 2:
                events.append(unwritten.pop())
            file.write(_records(events))


def write_sweep(directory: Path, graph_def: bytes, runs: int, distinct: int) -> None:
    graph = GraphDef.FromString(graph_def)
    marker = graph.node.add(op="NoOp")
    for index in range(runs):
        marker.name = f"variant_{index % distinct}"
        write_run(directory / f"run_{index}", graph.SerializeToString(deterministic=True))
