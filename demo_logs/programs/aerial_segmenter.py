"""A small Keras segmentation model that trains on a CPU, with several unrelated obstacles to a TPU."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers

import tpu_compat_plugin as tpu_compat

SIZE = 32
CLASSES = 5


def balanced_loss(labels: Any, logits: Any) -> Any:
    labels = tf.cast(labels, tf.int32)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    classes = tf.reduce_max(labels) + 1
    members = tf.one_hot(labels, classes)
    class_sizes = tf.reduce_sum(members, axis=[0, 1, 2])
    weights = tf.reduce_sum(members * tf.math.rsqrt(class_sizes + 1), axis=-1)
    tf.print("pixels by class:", class_sizes)
    return losses * weights


def fixed_loss(labels: Any, logits: Any) -> Any:
    labels = tf.cast(labels, tf.int32)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    members = tf.one_hot(labels, CLASSES)
    class_sizes = tf.reduce_sum(members, axis=[0, 1, 2])
    return losses * tf.reduce_sum(members * tf.math.rsqrt(class_sizes + 1), axis=-1)


def encode(x: Any) -> Any:
    x = layers.Conv2D(8, 3, strides=2, padding="same", activation="relu", name="stem")(x)
    return layers.Conv2D(16, 3, padding="same", activation="relu", name="encoder")(x)


def tiles() -> Any:
    images, masks = tf.zeros([20, SIZE, SIZE, 3]), tf.zeros([20, SIZE, SIZE], tf.int32)
    return tf.data.Dataset.from_tensor_slices((images, masks)).shuffle(20)


def broken(logdir: str) -> None:
    images = keras.Input((SIZE, SIZE, 3))
    x = layers.RandomRotation(0.01, name="jitter")(images)
    x = layers.UpSampling2D(interpolation="bicubic", name="upsample")(encode(x))
    model = keras.Model(images, layers.Conv2D(CLASSES, 1, name="head")(x), name="segmenter")
    model.compile("adam", balanced_loss)
    tpu_compat.check(model, tiles().batch(8), logdir=logdir)


def fixed(logdir: str) -> None:
    images = keras.Input((SIZE, SIZE, 3))
    x = layers.UpSampling2D(interpolation="bilinear", name="enlarge")(encode(images))
    model = keras.Model(images, layers.Conv2D(CLASSES, 1, name="head")(x), name="segmenter")
    model.compile("adam", fixed_loss)
    rotate = layers.RandomRotation(0.01)
    batches = tiles().batch(8, drop_remainder=True).map(lambda image, mask: (rotate(image), mask))
    tpu_compat.check(model, batches, logdir=logdir)


RUNS = {"aerial_segmenter/broken": broken, "aerial_segmenter/fixed": fixed}
