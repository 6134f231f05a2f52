"""Reads and checks what TensorFlow and Keras really write."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tests.io.support import parsed, read

X = tf.TensorSpec([2, 2])


class Model(tf.Module):
    def __init__(self):
        self.weight = tf.Variable(2.0)

    @tf.function(input_signature=[X])
    def describe(self, x):
        return tf.strings.as_string(x * self.weight)

    @tf.function(input_signature=[X])
    def scale(self, x):
        return x * self.weight


@pytest.fixture
def verdicts(command):
    def check(path):
        report = command("check", path, "--format", "json").json
        assert report["problems"] == []
        return {graph["tag"]: graph["verdict"] for graph in report["graphs"]}

    return check


def traced(logdir, run, **options):
    writer = tf.summary.create_file_writer(str(logdir))
    # A compiled function that an earlier test ran can turn up in the next trace that records anything.
    tf.summary.trace_on(graph=True)
    tf.function(lambda: tf.constant(1) + 1)()
    with tf.summary.create_noop_writer().as_default():
        tf.summary.trace_export("discarded", step=0)
    tf.summary.trace_on(graph=True, **options)
    run()
    with writer.as_default():
        tf.summary.trace_export("step", step=0)
    writer.close()


def test_summary_graph(tmp_path, verdicts):
    writer = tf.summary.create_file_writer(str(tmp_path))
    model = Model()
    with writer.as_default():
        tf.summary.graph(model.describe.get_concrete_function().graph)
    writer.close()
    assert verdicts(tmp_path) == {"graph": "fails"}


@pytest.mark.parametrize("profiler", [False, True])
def test_a_trace_gives_its_function_and_not_its_eager_ops(tmp_path, verdicts, profiler):
    model = Model()
    options = {"profiler": True, "profiler_outdir": str(tmp_path)} if profiler else {}
    traced(tmp_path, lambda: model.describe(tf.cast(tf.fill([2, 2], 1), tf.float32) + 1), **options)
    assert verdicts(tmp_path) == {"step": "fails"}


def test_a_trace_of_two_functions_gives_both(tmp_path, verdicts):
    model = Model()
    traced(tmp_path, lambda: model.describe(model.scale(tf.ones([2, 2]))))
    assert verdicts(tmp_path) == {"step/1": "fails", "step/2": "compiles"}


def test_a_trace_of_a_compiled_function_is_empty_and_says_why(tmp_path):
    x = tf.ones([2])
    traced(tmp_path, lambda: tf.function(lambda x: x + 1, jit_compile=True)(x))
    assert [error.found for error in read(tmp_path)[1]] == ["empty-trace"]


@pytest.mark.parametrize("form", ["graph", "meta_graph", "checkpoint", "write_graph"])
def test_tf1_writers(tmp_path, verdicts, form):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        tf.strings.as_string(v1.placeholder(tf.float32, [2]) * v1.get_variable("w", []))
        saver = v1.train.Saver()
        if form == "checkpoint":
            saver.export_meta_graph(str(tmp_path / "model.ckpt-0.meta"))
        elif form == "write_graph":
            tf.io.write_graph(graph, str(tmp_path), "graph.pbtxt")
        else:
            with v1.summary.FileWriter(str(tmp_path), graph if form == "graph" else None) as writer:
                if form == "meta_graph":
                    writer.add_meta_graph(saver.export_meta_graph())
    assert list(verdicts(tmp_path).values()) == ["fails"]


def test_each_signature_of_a_saved_model_gets_its_own_verdict_and_lines(tmp_path, command):
    model = Model()
    signatures = {"describe": model.describe, "scale": model.scale}
    tf.saved_model.save(model, str(tmp_path), signatures, tf.saved_model.SaveOptions(save_debug_info=True))
    assert all(graph.exported and graph.outputs for graph in read(tmp_path)[0].values())
    describe, scale = command("check", tmp_path, "--format", "json").json["graphs"]
    assert (scale["tag"], scale["verdict"], describe["verdict"]) == ("scale", "compiles", "fails")
    line = inspect.getsourcelines(model.describe.python_function)[1] + 2
    assert describe["findings"][0]["source"] == {"file": __file__, "line": line}


@pytest.mark.parametrize("as_text", [False, True])
def test_a_tf1_saved_model(tmp_path, verdicts, as_text):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2])
        tf.strings.as_string(x)
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": x * 2})
        builder = v1.saved_model.Builder(str(tmp_path / "export"))
        builder.add_meta_graph_and_variables(session, ["serve"], {"double": signature})
        builder.save(as_text=as_text)
    assert verdicts(tmp_path) == {"double": "compiles"}


def test_a_saved_model_with_no_signature_says_so(tmp_path):
    tf.saved_model.save(tf.Module(), str(tmp_path))
    assert "signatures=" in read(tmp_path)[1][0].cause


def test_a_frozen_model_with_a_large_constant(tmp_path, verdicts):
    weight = tf.Variable(np.random.default_rng(0).random((2, 2_000_000), np.float32))
    frozen = convert_variables_to_constants_v2(tf.function(lambda x: x @ weight).get_concrete_function(X))
    tf.io.write_graph(frozen.graph, str(tmp_path), "frozen.pb", as_text=False)
    assert read(tmp_path)[0][".", "frozen.pb"].exported
    assert verdicts(tmp_path) == {"frozen.pb": "compiles"}


def fit(logdir, **options):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    model.compile("sgd", "mse", jit_compile=False)
    callback = keras.callbacks.TensorBoard(str(logdir), **options)
    model.fit(np.ones((4, 3)), np.ones((4, 2)), batch_size=2, verbose=0, callbacks=[callback])


def test_the_keras_callback_logs_only_layers(tmp_path):
    fit(tmp_path)
    assert [error.found for error in read(tmp_path)[1]] == ["keras"]


def test_the_keras_profiler_logs_the_step(tmp_path):
    fit(tmp_path, profile_batch=1)
    graphs, errors = read(tmp_path)
    (run, tag), largest = next(iter(graphs.items()))
    assert (run, tag.partition("/")[0], errors) == ("train", "batch_1", [])
    assert "MatMul" in {node.op for node in parsed(largest).node}
