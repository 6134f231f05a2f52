import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tests.analysis.tracing import floats, tf1_graph, v1
from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.graph.build import build_graph
from tpu_compat_plugin.graph.logged import LoggedGraph
from tpu_compat_plugin.graph.origin import Place


def build(graph_def):
    if isinstance(graph_def, str):
        graph_def = text_format.Parse(graph_def, GraphDef())
    return build_graph(LoggedGraph("run", "tag", "model.pb", graph_def.SerializeToString()))


def test_nodes_come_after_their_inputs_whatever_the_file_order():
    graph = build("""
        node { name: "c" op: "AddV2" input: "b:1" input: "a" input: "^d" }
        node { name: "b" op: "Unique" input: "a" }
        node { name: "a" op: "Placeholder" }
        node { name: "d" op: "NoOp" }
    """)
    assert [node.name for node in graph.top.nodes] == ["a", "b", "d", "c"]
    last = graph.top.nodes[-1]
    assert [(source.name, port) for source, port in last.edges()] == [("b", 1), ("a", 0)]
    assert [source.name for source in last.controls] == ["d"]


def test_stripped_attributes_get_their_defaults():
    graph = build('node { name: "m" op: "MatMul" attr { key: "transpose_b" value { b: true } } }')
    assert (graph.top.nodes[0].attr("transpose_a"), graph.top.nodes[0].attr("transpose_b")) == (False, True)


def test_named_outputs_in_functions_become_ports():
    inner = tf.function(lambda x: tf.cast(tf.math.top_k(x, 2).indices, tf.float32))
    graph = build(tf.function(lambda x: inner(x)).get_concrete_function(floats(4)).graph.as_graph_def())
    cast = next(node for node in graph.nodes() if node.op == "Cast")
    assert (cast.inputs[0].op, cast.port(0)) == ("TopKV2", 1)
    assert graph.find(cast.place) is cast


@pytest.mark.parametrize(
    ("value", "items"),
    [([1, 2, 3], (1, 2, 3)), ([7, 7, 7], (7, 7, 7)), (0.5, (0.5,)), ([True], (True,)), (range(99), None)],
)
def test_small_constants_are_read(value, items):
    with tf.Graph().as_default() as graph:
        tf.constant(list(value) if isinstance(value, range) else value)
    assert build(graph.as_graph_def()).top.nodes[0].attr("value").items == items


def test_a_short_list_of_values_repeats_its_last():
    tensor = "dtype: DT_INT32 tensor_shape { dim { size: 3 } } int_val: 4 int_val: 5"
    graph = build(f'node {{ name: "c" op: "Const" attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }} }}')
    assert graph.top.nodes[0].attr("value").items == (4, 5, 5)


def test_nested_tf1_loops_become_nested_bodies():
    with tf1_graph() as traced:
        x = v1.placeholder(tf.float32, [3])

        def inner(v):
            return tf.while_loop(lambda j, _: j < 2, lambda j, w: (j + 1, w * x), [0, v], name="inner")[1]

        tf.while_loop(lambda i, _: i < 4, lambda i, v: (i + 1, inner(v)), [0, x], name="outer")
    graph = build(traced.as_graph_def())
    outer = graph.find(Place("outer", None))
    body = graph.callees[outer]["body"]
    nested = graph.callees[graph.find(Place("outer/inner", None))]["body"]
    assert graph.find(Place("outer/inner", None)).body is body
    assert graph.find(Place("outer/inner/mul", None)).body is nested
    assert [edge[0].op for edge in body.results] == ["NextIteration", "NextIteration", "Enter"]
    assert graph.find(Place("outer/Exit_1", None)).edge(0) == (outer, 1)
    assert graph.node_count == len(traced.get_operations())


def call(name, function):
    return (
        f'node {{ name: "{name}" op: "PartitionedCall" attr {{ key: "f" value {{ func {{ name: "{function}" }} }} }} }}'
    )


def function(name, calls):
    return f'function {{ signature {{ name: "{name}" }} {call("c", calls).replace("node ", "node_def ", 1)} }}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('node { name: "a" op: "Neg" input: "b" }', "reads from 'b', which the graph lacks"),
        ('node { name: "a" op: "NoOp" } node { name: "a" op: "NoOp" }', "two nodes are named 'a'"),
        (
            'node { name: "a" op: "Neg" input: "b" } node { name: "b" op: "Neg" input: "a" }',
            "depends on itself",
        ),
        (call("a", "f"), "calls the function 'f', which the graph lacks"),
        (f"{call('a', 'f')} library {{ {function('f', 'f')} }}", "'f' calls itself"),
        (
            f"{call('a', 'f0')} library {{ {' '.join(function(f'f{i}', f'f{i + 1}') for i in range(200))}"
            'function { signature { name: "f200" } } }',
            "nested more than 100 deep",
        ),
        (
            f'{call("a", "f")} library {{ function {{ signature {{ name: "f" input_arg {{ name: "x" }} }} }} }}',
            "takes 1",
        ),
    ],
    ids=["dangling", "duplicate", "cycle", "missing", "recursive", "deep", "arguments"],
)
def test_a_malformed_graph_is_refused_with_its_file_and_cause(text, cause):
    with pytest.raises(InputError, match=f"model.pb: .*{cause}"):
        build(text)


def test_an_exit_that_only_leads_round_a_back_edge_is_refused():
    with pytest.raises(InputError, match="'exit' leaves a loop, but is none of its variables"):
        build("""
            node { name: "x" op: "Placeholder" }
            node { name: "enter" op: "Enter" input: "x" attr { key: "frame_name" value { s: "loop" } } }
            node { name: "inside" op: "Neg" input: "enter" }
            node { name: "merge" op: "Merge" input: "next" input: "inside" }
            node { name: "next" op: "NextIteration" input: "merge" }
            node { name: "exit" op: "Exit" input: "merge" }
        """)


@pytest.mark.parametrize("start", ["Enter", "Identity"])
def test_a_back_edge_that_belongs_to_no_loop_variable_is_refused(start):
    with pytest.raises(InputError, match="'merge' is part of a cycle that no Enter makes a loop"):
        build(f"""
            node {{ name: "x" op: "Placeholder" }}
            node {{ name: "start" op: "{start}" input: "x" }}
            node {{ name: "inside" op: "Neg" input: "start" }}
            node {{ name: "merge" op: "Merge" input: "inside" input: "next" }}
            node {{ name: "next" op: "NextIteration" input: "merge" }}
        """)
