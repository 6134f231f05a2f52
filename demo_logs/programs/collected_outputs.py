"""A loop that treats a TensorArray as a Python list."""

from typing import Any

import tensorflow as tf

import tpu_compat_plugin as tpu_compat

ROWS = tf.TensorSpec([4, 2, 3])


def collect(rows: Any) -> Any:
    squares = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
    for i in tf.range(4):
        squares.write(i, tf.square(rows[i]))
    squares.concat()
    return squares


def collect_fixed(rows: Any) -> Any:
    squares = tf.TensorArray(tf.float32, size=4, element_shape=[2, 3])
    for i in tf.range(4):
        squares = squares.write(i, tf.square(rows[i]))
    return squares.concat()


def average(rows: Any) -> Any:
    return tf.reduce_mean(collect(rows))


RUNS = {
    "collected_outputs/broken": lambda logdir: tpu_compat.check(collect, ROWS, logdir=logdir),
    "collected_outputs/raises": lambda logdir: tpu_compat.check(average, ROWS, logdir=logdir),
    "collected_outputs/fixed": lambda logdir: tpu_compat.check(collect_fixed, ROWS, logdir=logdir, tag="collect"),
}
