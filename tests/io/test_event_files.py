import io
import os
import random
import tracemalloc

import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.summary.writer.record_writer import RecordWriter

from tests.io.support import (
    EVENTS,
    capture_event,
    failing,
    graph_event,
    healthy,
    parsed,
    read,
    records,
    scalar_event,
    summary_event,
    write,
    write_events,
    write_run,
)
from tpu_compat_plugin.readers.records import frame, masked_checksum
from tpu_compat_plugin.readers.run import RunReader
from tpu_compat_plugin.readers.source import Source
from tpu_compat_plugin.readers.storage import LocalStorage

RUN_GRAPH = (".", "graph")


def test_framing_agrees_with_tensorboard():
    stream = io.BytesIO()
    RecordWriter(stream).write(b"payload")
    assert frame(b"payload") == stream.getvalue()


def test_the_last_graph_in_a_file_wins(tmp_path):
    write_events(tmp_path, graph_event(failing()), scalar_event(), graph_event(healthy()))
    graphs, errors = read(tmp_path)
    assert (parsed(graphs[RUN_GRAPH]), errors) == (healthy(), [])


def test_among_files_the_latest_wall_time_wins_whatever_their_names(tmp_path):
    write_events(tmp_path, graph_event(healthy(), wall_time=9), name="events.out.tfevents.1.a")
    write_events(tmp_path, graph_event(failing(), wall_time=5), name="events.out.tfevents.2.b")
    assert parsed(read(tmp_path)[0][RUN_GRAPH]) == healthy()


def test_captures_survive_beside_the_runs_own_graph(tmp_path):
    write_events(tmp_path, graph_event(healthy()), capture_event(failing(), "a"), capture_event(healthy(), "graph"))
    assert sorted(tag for _, tag in read(tmp_path)[0]) == ["a", "graph", "graph (summary)"]


def test_an_event_file_is_known_by_its_content(tmp_path):
    assert list(read(write_events(tmp_path, graph_event(healthy()), name="renamed"))[0]) == [RUN_GRAPH]


@pytest.mark.parametrize("kept", [3, 12, 20, -2])
def test_a_half_written_scalar_is_no_error(tmp_path, kept):
    write(tmp_path / EVENTS, records(graph_event(healthy())) + records(scalar_event())[:kept])
    graphs, errors = read(tmp_path)
    assert (list(graphs), errors) == ([RUN_GRAPH], [])


@pytest.mark.parametrize("event", [graph_event(failing()), capture_event(failing())])
def test_a_half_written_graph_is_reported_so_that_an_older_one_cannot_pass_for_it(tmp_path, event):
    file = write(tmp_path / EVENTS, records(graph_event(healthy())) + records(event)[:90])
    graphs, [error] = read(tmp_path)
    assert list(graphs) == [RUN_GRAPH]
    assert error.path == str(file)
    assert "truncated" in error.cause


def test_no_cut_through_a_graph_goes_unreported(tmp_path):
    whole = records(scalar_event(), graph_event(failing()))
    for length in range(len(whole)):
        graphs, errors = read(write(tmp_path / EVENTS, whole[:length]))
        assert errors and not graphs


def test_no_flipped_bit_goes_unreported(tmp_path):
    whole = records(scalar_event(), graph_event(failing()), scalar_event())
    for index in range(len(whole)):
        damaged = whole[:index] + bytes([whole[index] ^ 4]) + whole[index + 1 :]
        assert "checksum" in read(write(tmp_path / EVENTS, damaged))[1][0].cause


def test_a_damaged_record_does_not_cost_the_later_ones(tmp_path):
    write(tmp_path / EVENTS, records(scalar_event())[:-1] + b"\0" + records(graph_event(healthy())))
    graphs, [error] = read(tmp_path)
    assert list(graphs) == [RUN_GRAPH]
    assert "byte 0 has a wrong checksum" in error.cause


@pytest.mark.parametrize(("length", "cause"), [(2**60, "past the limit"), (2**30, "truncated")])
def test_a_huge_declared_length_is_never_allocated(tmp_path, length, cause):
    header = length.to_bytes(8, "little")
    write(tmp_path / EVENTS, header + masked_checksum(header).to_bytes(4, "little") + b"x" * 99)
    tracemalloc.start()
    errors = read(tmp_path)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cause in errors[0].cause
    assert peak < 2**25


def test_random_bytes_do_not_cost_the_other_runs(tmp_path):
    file = write(tmp_path / "bad" / EVENTS, random.Random(0).randbytes(5000))
    write_run(tmp_path / "good", healthy())
    graphs, [error] = read(tmp_path)
    assert (list(graphs), error.path) == ([("good", "graph")], str(file))


def test_memory_does_not_grow_with_the_file(tmp_path):
    image = scalar_event()
    image.summary.value.add(tag="image").image.encoded_image_string = bytes(100_000)
    write(tmp_path / EVENTS, records(image, scalar_event(), graph_event(healthy())) * 300)
    tracemalloc.start()
    graphs, _ = read(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(graphs) == [RUN_GRAPH]
    assert peak < 4 * 2**20


def foreign(op, attribute):
    graph = GraphDef()
    graph.node.add(name="1", op=op).attr[attribute].s = b"{}"
    graph.versions.producer = 22
    return graph_event(graph)


@pytest.mark.parametrize(
    ("event", "found", "advice"),
    [
        (scalar_event(), "nothing", "tpu_compat.check("),
        (summary_event("graph_keras_model", "keras", b"{}"), "keras", "TpuCompatCallback"),
        (summary_event("graph_run_metadata_graph", "step", b""), "empty-trace", "jit_compile"),
        (foreign("aten::relu", "attr"), "pytorch", "PyTorch"),
        (foreign("Relu", "parameters"), "onnx", "ONNX"),
    ],
)
def test_a_logdir_with_no_op_graph_says_what_to_do(tmp_path, event, found, advice):
    write_events(tmp_path / "train", event)
    graphs, [error] = read(tmp_path)
    assert (graphs, error.found) == ({}, found)
    assert advice in error.cause


def test_an_old_tensorflow_graph_is_not_taken_for_pytorch(tmp_path):
    graph = healthy()
    graph.versions.producer = 22
    assert list(read(write_run(tmp_path, graph))[0]) == [RUN_GRAPH]


def test_what_keras_logs_is_no_problem_beside_a_capture(tmp_path):
    layers = summary_event("graph_keras_model", "keras", b"{}")
    write_events(tmp_path / "train", layers, summary_event("graph_run_metadata", "batch_1", b""))
    write_events(tmp_path, capture_event(healthy()))
    graphs, errors = read(tmp_path)
    assert (list(graphs), errors) == ([(".", "step")], [])


class CountingStorage(LocalStorage):
    bytes_read = 0

    def open(self, path):
        storage = self

        class Counted(io.BufferedReader):
            def read(self, size=-1):
                data = super().read(size)
                storage.bytes_read += len(data)
                return data

        return Counted(io.FileIO(path))


def test_scanning_again_follows_a_file_as_it_grows_and_is_overwritten(tmp_path):
    storage = CountingStorage()
    reader = RunReader(storage, ".")
    file = write_events(tmp_path, graph_event(failing()), *[scalar_event()] * 1000)

    def newest():
        storage.bytes_read = 0
        return [parsed(graph) for graph in reader.scan(storage.children(str(tmp_path))).load(Source.load)]

    assert newest() == [failing()]
    with file.open("ab") as stream:
        stream.write(records(graph_event(healthy())))
    assert newest() == [healthy()]
    assert storage.bytes_read < 1000
    write_events(tmp_path, graph_event(failing("other")), *[scalar_event(300)] * 2000)
    assert newest() == [failing("other")]
    write_events(tmp_path, graph_event(failing("again")), *[scalar_event(300)] * 2000)
    os.utime(file, (1, 1))
    assert newest() == [failing("again")]
