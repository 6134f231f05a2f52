import pytest
import tensorflow as tf

from tests.analysis.tracing import check, check_tf1, floats, gradient, ints, loud, tf1_graph, v1

UNBOUNDED = [("loop-unbounded", "error")]


def over_range(x):
    for _ in tf.range(3):
        x = tf.reduce_sum(x * x, 0, keepdims=True) + x
    return x


def over_rows(x):
    total = x[0]
    for row in x:
        total = total * row
    return total


def branch(x):
    return tf.cond(x[0, 0] > 0, lambda: tf.sin(x * x), lambda: x)


@pytest.mark.parametrize("body", [over_range, over_rows, branch])
@pytest.mark.parametrize("rows", [4, None])
def test_a_logged_graph_is_not_blamed_for_what_a_tpu_trace_would_not_hold(body, rows):
    checked = check(gradient(body), floats(rows, 4), jit=False)
    assert (checked.report.verdict, loud(checked)) == ("compiles", [])
    assert any("traced outside XLA" in assumption for assumption in checked.report.assumptions)


@pytest.mark.parametrize("body", [over_range, branch])
def test_an_export_is_judged_as_it_stands(body):
    assert check(gradient(body), floats(4, 4), jit=False, exported=True).report.verdict == "fails"


def test_a_range_that_ends_at_data_would_get_no_constant_bound():
    def body(x, n):
        for _ in tf.range(n):
            x = x * x
        return x

    assert loud(check(gradient(body), floats(4), ints(), jit=False)) == UNBOUNDED


def test_a_while_loop_gets_no_bound_from_retracing():
    def body(x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * v), [0, x])[1]

    assert loud(check(gradient(body), floats(4), jit=False)) == UNBOUNDED


def test_a_tf1_gradient_is_not_blamed_for_the_shapes_that_it_keeps_on_stacks():
    with tf1_graph() as graph:
        x, kernel = v1.placeholder(tf.float32, [None, 4]), tf.eye(4)

        def body(v):
            return [tf.cond(v[0, 0] > 0, lambda: tf.tanh(v @ kernel + v), lambda: v) * v]

        y = tf.while_loop(lambda v: v[0, 0] < 9, body, [x], maximum_iterations=3)
        v1.gradients(tf.reduce_sum(y), x)
    checked = check_tf1(graph, padded=False)
    assert "StackPopV2" in checked.graph.ops
    assert loud(checked) == []
