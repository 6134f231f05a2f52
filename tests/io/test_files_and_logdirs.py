import os
import random
import sys

import fsspec
import pytest
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tests.io.support import (
    EVENTS,
    add,
    as_text,
    failing,
    graph_event,
    healthy,
    parsed,
    read,
    records,
    write,
    write_run,
)
from tpu_compat_plugin.limits import MAX_PROTO_BYTES

TEXT = as_text(failing())
BINARY = failing().SerializeToString()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.pb", BINARY),
        ("no suffix", BINARY),
        ("binary.pbtxt", BINARY),
        ("model.pbtxt", TEXT),
        ("text.pb", TEXT),
        ("windows.pbtxt", "\ufeff# saved in Notepad\r\n" + TEXT.replace("\n", "\r\n")),
        ("returns.pbtxt", "# a comment\r" + TEXT.replace("\n", "\r")),
        ("model.ckpt-7.meta", MetaGraphDef(graph_def=failing()).SerializeToString()),
        ("meta.pbtxt", as_text(MetaGraphDef(graph_def=failing()))),
    ],
)
def test_every_form_of_a_graph_file_gives_the_same_graph(tmp_path, name, content):
    graphs, errors = read(write(tmp_path / "mes modèles" / name, content))
    assert (parsed(graphs[".", name]), errors) == (failing(), [])


def test_text_may_name_a_dtype_from_a_newer_tensorflow(tmp_path):
    text = TEXT.replace("DT_FLOAT", "DT_FLOAT3").replace("head/", "DT_FLOAT3/")
    node = parsed(read(write(tmp_path / "a.pbtxt", text))[0][".", "a.pbtxt"]).node[1]
    assert (node.name, node.attr["T"].type) == ("DT_FLOAT3/AsString", 99)


def test_a_graph_file_is_taken_as_exported_only_if_it_has_no_variables(tmp_path):
    training = healthy()
    add(training.node, "w", "VarHandleOp")
    write(tmp_path / "frozen.pb", BINARY)
    write(tmp_path / "training.pb", training.SerializeToString())
    exported = {tag: graph.exported for (_, tag), graph in read(tmp_path)[0].items()}
    assert exported == {"frozen.pb": True, "training.pb": False}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pb", b"", "is empty"),
        ("a.pb", random.Random(0).randbytes(999), "damaged"),
        ("a.pbtxt", TEXT[:-20], "not a valid text GraphDef"),
        ("a.pbtxt", TEXT.replace("input", "inptu"), "inptu"),
        ("a.pbtxt", TEXT.encode("utf-16"), "UTF-8"),
        ("a.pbtxt", "versions { producer: 1 }", "no nodes"),
        ("a.pbtxt", "node { " + 'attr { key: "f" value { func { ' * 5000, "too deep"),
        ("a.pbtxt", "item { id: 1 }", "`item`"),
        ("a.meta", b"\x12\x05abc", "damaged"),
        ("saved_model.pb", b"\x08\x01", "no meta graph"),
        ("model.keras", b"PK", "Keras"),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "content",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    graphs, [error] = read(write(tmp_path / name, content))
    assert (graphs, error.path) == ({}, str(tmp_path / name))
    assert cause in error.cause


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    file = write(tmp_path / "huge.pb", BINARY)
    os.truncate(file, MAX_PROTO_BYTES + 1)
    assert "past the limit" in read(file)[1][0].cause


def test_a_missing_path_and_an_empty_directory_are_errors(tmp_path):
    assert "No such file" in read(tmp_path / "absent")[1][0].cause
    assert "holds no graph" in read(tmp_path)[1][0].cause


def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / EVENTS)
    assert "Not a regular file" in read(tmp_path)[1][0].cause


def test_runs_are_named_as_tensorboard_names_them_in_natural_order(tmp_path):
    for run in ["run_10", "run_9", "é t é/train", "."]:
        write_run(tmp_path / run, healthy())
    assert [run for run, _ in read(tmp_path)[0]] == [".", "run_9", "run_10", "é t é/train"]


def test_copies_of_a_runs_graph_and_other_protos_are_passed_over(tmp_path):
    write_run(tmp_path, healthy())
    write(tmp_path / "graph.pbtxt", TEXT)
    write(tmp_path / "model.ckpt-1.meta", MetaGraphDef(graph_def=failing()).SerializeToString())
    write(tmp_path / "label_map.pbtxt", "item { id: 1 }")
    write(tmp_path / "empty" / "projector_config.pbtxt", "")
    write(tmp_path / "plugins/profile/1/host.memory.pb", b"\xff")
    write(tmp_path / f"._{EVENTS}", b"\0\5\x16\7")
    write(tmp_path / "frozen.pb", BINARY)
    graphs, errors = read(tmp_path)
    assert (list(graphs), errors) == ([(".", "graph"), (".", "frozen.pb")], [])


def test_of_checkpoints_alone_the_newest_is_read(tmp_path):
    for step in (900, 1000):
        os.utime(write(tmp_path / f"m-{step}.meta", MetaGraphDef(graph_def=healthy()).SerializeToString()), (1, 1))
    assert list(read(tmp_path)[0]) == [(".", "m-1000.meta")]


def test_links_are_followed_once_and_real_names_come_first(tmp_path):
    logs = tmp_path / "logs"
    write_run(logs / "real", healthy())
    (logs / "a_latest").symlink_to("real")
    (logs / "real" / "up").symlink_to("..")
    (logs / "elsewhere").symlink_to(write_run(tmp_path / "outside", healthy()))
    (tmp_path / "link").symlink_to(logs)
    graphs, errors = read(tmp_path / "link")
    assert ([run for run, _ in graphs], errors) == (["elsewhere", "real"], [])


def test_a_remote_logdir_is_read_through_fsspec():
    store = fsspec.filesystem("memory")
    store.pipe({f"/logs/a b/{EVENTS}": records(graph_event(failing())), "/logs/export/model.pb": BINARY})
    try:
        graphs, errors = read("memory://logs")
        assert (list(graphs), errors) == ([("a b", "graph"), ("export", "model.pb")], [])
        assert graphs["export", "model.pb"].path == "memory://logs/export/model.pb"
        assert parsed(read(f"memory://logs/a b/{EVENTS}")[0][".", "graph"]) == failing()
        assert "No such file" in read("memory://absent")[1][0].cause
        assert "nonesuch" in read("nonesuch://logs")[1][0].cause
    finally:
        store.rm("/logs", recursive=True)


def test_without_fsspec_a_url_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    assert "`remote` extra" in read("memory://logs")[1][0].cause
