"""The same cases in TF1 style: placeholders, reference variables and Enter/Switch/Merge loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import LSTMCell

import tpu_compat_plugin as tpu_compat
from demo_logs.programs.channels_first import smooth, smooth_fixed


def rnn_to_longest() -> None:
    words = tf.placeholder(tf.float32, [2, 5, 6], "words")
    lengths = tf.placeholder(tf.int32, [2], "lengths")
    longest = tf.reduce_max(lengths)

    def run(words: Any) -> Any:
        kernel = tf.Variable(tf.eye(6), name="kernel")

        def step(t: Any, state: Any) -> Any:
            return t + 1, tf.where(t < lengths, tf.tanh(words[:, t] + state @ kernel), state)

        return tf.while_loop(lambda t, _: t < longest, step, [0, tf.zeros([2, 6])])[1]

    states = [run(words), run(tf.reverse_sequence(words, lengths, seq_axis=1, batch_axis=0))]
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.concat(states, 1)))


def rnn_padded() -> None:
    words = tf.placeholder(tf.float32, [2, 5, 6], "words")
    lengths = tf.placeholder(tf.int32, [2], "lengths")
    cells = [LSTMCell(8) for _ in range(2)]
    both, _ = tf.nn.bidirectional_dynamic_rnn(*cells, words, sequence_length=lengths, dtype=tf.float32)
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.concat(both, 2)))


def running_sum() -> None:
    source = tf.TensorArray(tf.float32, 6, name="source")
    source.unstack(tf.placeholder(tf.float32, [6, 2], "rows"))

    def step(t: Any, sums: Any, total: Any) -> Any:
        total += source.read(t)
        sums.write(t, total)
        return t + 1, sums, total

    _sum_with(step)


def running_sum_fixed() -> None:
    source = tf.TensorArray(tf.float32, 6, name="source")
    source = source.unstack(tf.placeholder(tf.float32, [6, 2], "rows"))

    def step(t: Any, sums: Any, total: Any) -> Any:
        total += source.read(t)
        return t + 1, sums.write(t, total), total

    _sum_with(step)


def _sum_with(step: Callable[..., Any]) -> None:
    start = [0, tf.TensorArray(tf.float32, 6, element_shape=[2], name="sums"), tf.zeros([2])]
    _, sums, total = tf.while_loop(lambda t, *_: t < 6, step, start)
    tf.identity_n([sums.stack(), total], "results")


def decoder() -> None:
    targets = tf.placeholder(tf.float32, [None, 7, 1], "targets")

    def step(t: Any, previous: Any) -> Any:
        return t + 1, targets[:, t]

    tf.while_loop(lambda t, _: t < 7, step, [0, tf.zeros([10, 1])], name="decoder")


def decoder_fixed() -> None:
    targets = tf.placeholder(tf.float32, [None, 7, 1], "targets")

    def step(t: Any, previous: Any) -> Any:
        target = targets[:, t]
        target.set_shape([10, 1])
        return t + 1, target

    tf.while_loop(lambda t, _: t < 7, step, [0, tf.zeros([10, 1])], name="decoder")


def decode_after(prepare: Callable[[Any], Any]) -> None:
    signals = tf.data.Dataset.from_tensors(tf.ones([1, 2, 1, 16])).map(prepare)
    batch = tf.data.make_one_shot_iterator(signals).get_next()
    tf.argmax(batch @ tf.Variable(tf.ones([16, 4]), name="kernel"), axis=-1)


def logged(build: Callable[[], None], *raises: type[Exception]) -> Callable[[str], None]:
    def log(logdir: str) -> None:
        tf.disable_control_flow_v2()
        tf.disable_resource_variables()
        try:
            with suppress(*raises), tpu_compat.capture(logdir):
                build()
        finally:
            tf.enable_control_flow_v2()
            tf.enable_resource_variables()

    return log


RUNS = {
    "bidirectional_rnn/tf1_broken": logged(rnn_to_longest),
    "bidirectional_rnn/tf1_fixed": logged(rnn_padded),
    "channels_first/tf1_broken": logged(lambda: decode_after(smooth)),
    "channels_first/tf1_fixed": logged(lambda: decode_after(smooth_fixed)),
    "decoder_shape/tf1_raises": logged(decoder, ValueError),
    "decoder_shape/tf1_fixed": logged(decoder_fixed),
    "dropped_results/tf1_broken": logged(running_sum),
    "dropped_results/tf1_fixed": logged(running_sum_fixed),
}
