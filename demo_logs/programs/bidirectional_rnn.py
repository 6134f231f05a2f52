"""A bidirectional RNN with sequence lengths. `ReverseSequence` is fine; the loop's bound is what matters."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

import tpu_compat_plugin as tpu_compat

BATCH, MAX_STEPS, WIDTH = 2, 5, 6


def run_to_longest(kernel: Any, words: Any, lengths: Any) -> Any:
    state = tf.zeros([BATCH, WIDTH])
    longest = tf.reduce_max(lengths)
    for t in tf.range(longest):
        stepped = tf.tanh(words[:, t] + state @ kernel)
        state = tf.where(t < lengths[:, None], stepped, state)
    return state


def run_padded(kernel: Any, words: Any, lengths: Any) -> Any:
    state = tf.zeros([BATCH, WIDTH])
    for t in tf.range(MAX_STEPS):
        stepped = tf.tanh(words[:, t] + state @ kernel)
        state = tf.where(t < lengths[:, None], stepped, state)
    return state


def train(run: Callable[..., Any], logdir: str) -> None:
    kernels = [tf.Variable(tf.eye(WIDTH)) for _ in range(2)]

    def train_step(words: Any, lengths: Any) -> Any:
        backwards = tf.reverse_sequence(words, lengths, seq_axis=1, batch_axis=0)
        with tf.GradientTape() as tape:
            states = [run(kernels[0], words, lengths), run(kernels[1], backwards, lengths)]
            loss = tf.reduce_mean(tf.square(tf.concat(states, axis=1)))
        for kernel, gradient in zip(kernels, tape.gradient(loss, kernels), strict=True):
            kernel.assign_sub(0.1 * gradient)
        return loss

    words, lengths = tf.TensorSpec([BATCH, MAX_STEPS, WIDTH]), tf.TensorSpec([BATCH], tf.int32)
    tpu_compat.check(train_step, words, lengths, logdir=logdir)


RUNS = {
    "bidirectional_rnn/broken": lambda logdir: train(run_to_longest, logdir),
    "bidirectional_rnn/fixed": lambda logdir: train(run_padded, logdir),
}
