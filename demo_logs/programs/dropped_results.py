"""An RNN loop that drops what `unstack` and `write` return, and so reads an array that holds nothing."""

from typing import Any

import tensorflow as tf

import tpu_compat_plugin as tpu_compat

ROWS = tf.TensorSpec([6, 2])


def running_sum(rows: Any) -> Any:
    source = tf.TensorArray(tf.float32, size=6)
    source.unstack(rows)
    sums = tf.TensorArray(tf.float32, size=6, element_shape=[2])
    total = tf.zeros([2])
    for t in tf.range(6):
        total = tf.ensure_shape(total + source.read(t), [2])
        sums.write(t, total)
    return sums.stack(), total


def running_sum_fixed(rows: Any) -> Any:
    source = tf.TensorArray(tf.float32, size=6)
    source = source.unstack(rows)
    sums = tf.TensorArray(tf.float32, size=6, element_shape=[2])
    total = tf.zeros([2])
    for t in tf.range(6):
        total = total + source.read(t)
        sums = sums.write(t, total)
    return sums.stack(), total


RUNS = {
    "dropped_results/broken": lambda logdir: tpu_compat.check(running_sum, ROWS, logdir=logdir),
    "dropped_results/fixed": lambda logdir: tpu_compat.check(running_sum_fixed, ROWS, logdir=logdir, tag="running_sum"),
}
