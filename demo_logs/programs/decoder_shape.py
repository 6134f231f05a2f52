"""A decoder whose loop variable enters as (10, 1) and comes back as (None, 1). Tracing it raises."""

from typing import Any

import tensorflow as tf

import tpu_compat_plugin as tpu_compat

TARGETS = tf.TensorSpec([None, 7, 1])


def decode(targets: Any) -> Any:
    def step(t: Any, previous: Any) -> Any:
        return t + 1, targets[:, t]

    return tf.while_loop(lambda t, _: t < 7, step, [0, tf.zeros([10, 1])])[1]


def decode_with_autograph(targets: Any) -> Any:
    previous = tf.zeros([10, 1])
    for t in tf.range(7):
        previous = targets[:, t]
    return previous


def decode_fixed(targets: Any) -> Any:
    previous = tf.zeros([tf.shape(targets)[0], 1])
    for t in tf.range(7):
        previous = targets[:, t]
    return previous


RUNS = {
    "decoder_shape/raises": lambda logdir: tpu_compat.check(decode, TARGETS, logdir=logdir),
    "decoder_shape/raises_in_autograph": lambda logdir: tpu_compat.check(
        decode_with_autograph, TARGETS, logdir=logdir, tag="decode"
    ),
    "decoder_shape/fixed": lambda logdir: tpu_compat.check(decode_fixed, TARGETS, logdir=logdir, tag="decode"),
}
