"""Benchmark graphs that TensorFlow traces: training steps, and programs that work the analysis hard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

_BATCH = 2
_CLASSES = 10
_WIDTH = 16


def _serialize(step: Callable[..., Any], *specs: Any, shapes: bool = True) -> bytes:
    graph = tf.function(step, autograph=False).get_concrete_function(*specs).graph
    return bytes(graph.as_graph_def(add_shapes=shapes).SerializeToString())


def _plant_unsupported_op(model: Any) -> None:
    """Makes a layer in the middle of the model depend on a string op."""
    # Keras has no public walk over nested layers.
    hosts = [layer for layer in model._flatten_layers() if isinstance(layer, keras.layers.Conv2D | keras.layers.Dense)]
    layer = hosts[len(hosts) // 2]
    original = layer.call

    def call(inputs: Any, **options: Any) -> Any:
        outputs = original(inputs, **options)
        with tf.control_dependencies([tf.strings.as_string(tf.reduce_mean(outputs), name="planted")]):
            return tf.identity(outputs)

    layer.call = call


def _training_step(model: Any, batch: int | None = _BATCH, shapes: bool = False, plant: bool = True) -> bytes:
    if plant:
        _plant_unsupported_op(model)
    optimizer = keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)
    loss_of = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def train_step(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = loss_of(labels, model(inputs, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    specs = tf.TensorSpec((batch, *model.input_shape[1:])), tf.TensorSpec((batch,), tf.int32)
    return _serialize(train_step, *specs, shapes=shapes)


class _EncoderBlock(keras.layers.Layer):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.attention_norm = keras.layers.LayerNormalization()
        self.attention = keras.layers.MultiHeadAttention(2, _WIDTH // 2, dropout=0.1)
        self.mlp_norm = keras.layers.LayerNormalization()
        self.expand = keras.layers.Dense(2 * _WIDTH, activation="gelu")
        self.project = keras.layers.Dense(_WIDTH)

    def call(self, x: Any) -> Any:
        normed = self.attention_norm(x)
        x = x + self.attention(normed, normed)
        return x + self.project(self.expand(self.mlp_norm(x)))


def _transformer_model(depth: int, length: int | None) -> Any:
    inputs = x = keras.Input((length, _WIDTH))
    for index in range(depth):
        x = _EncoderBlock(f"block_{index}")(x)
    x = keras.layers.GlobalAveragePooling1D()(x)
    return keras.Model(inputs, keras.layers.Dense(_CLASSES)(x), name="transformer")


def small_cnn() -> bytes:
    inputs = x = keras.Input((32, 32, 3))
    for filters in (16, 32, 64):
        x = keras.layers.MaxPooling2D()(keras.layers.Conv2D(filters, 3, activation="relu")(x))
    x = keras.layers.Dense(32, activation="relu")(keras.layers.Flatten()(x))
    return _training_step(keras.Model(inputs, keras.layers.Dense(_CLASSES)(x), name="cnn"))


def resnet50() -> bytes:
    options = {
        "weights": None,
        "input_shape": (64, 64, 3),
        "classes": _CLASSES,
        "classifier_activation": None,
    }
    return _training_step(keras.applications.ResNet50(**options))


def transformer() -> bytes:
    return _training_step(_transformer_model(depth=112, length=8))


def transformer_for_compiler() -> bytes:
    """The compiler would stop at the planted op, and needs the shapes of the variables."""
    return _training_step(_transformer_model(depth=112, length=8), shapes=True, plant=False)


def unknown_sizes() -> bytes:
    """A training step with recorded shapes, whose batch size and sequence length are unknown."""
    return _training_step(_transformer_model(depth=48, length=None), batch=None, shapes=True)


def many_functions() -> bytes:
    """Three thousand functions: a thousand calls, each of which holds a branch."""

    def make_layer(index: int) -> Any:
        def layer(x: Any) -> Any:
            size = tf.shape(x)
            flat = tf.tanh(tf.reshape(x, [size[0] * size[1], _WIDTH]) * float(index + 1))
            y = tf.cond(tf.reduce_mean(flat) > 0, lambda: tf.nn.relu(flat) + 1, lambda: tf.nn.softmax(flat) * 2)
            return x + tf.reshape(y, size)

        return tf.function(layer, autograph=False)

    def step(x: Any) -> Any:
        for index in range(1000):
            x = make_layer(index)(x)
        return x

    return _serialize(step, tf.TensorSpec([None, None, _WIDTH]))


def nested_loops() -> bytes:
    """Recurrent layers, each a loop over time around a loop that refines the state, with their gradients."""
    steps = 8
    kernels = [tf.Variable(tf.eye(_WIDTH)) for _ in range(100)]

    def recur(sequence: Any, kernel: Any) -> Any:
        def advance(time: Any, state: Any, outputs: Any) -> Any:
            _, state = tf.while_loop(
                lambda count, _: count < 3,
                lambda count, value: (count + 1, tf.tanh(value @ kernel) * tf.sigmoid(value)),
                (0, state + sequence[time]),
                maximum_iterations=3,
            )
            return time + 1, state, outputs.write(time, state)

        start = (0, tf.zeros_like(sequence[0]), tf.TensorArray(tf.float32, steps))
        return tf.while_loop(lambda time, *_: time < steps, advance, start, maximum_iterations=steps)[2].stack()

    def step(sequence: Any) -> Any:
        with tf.GradientTape() as tape:
            for kernel in kernels:
                sequence = recur(sequence, kernel)
            loss = tf.reduce_sum(sequence)
        return tape.gradient(loss, kernels)

    return _serialize(step, tf.TensorSpec([steps, None, _WIDTH]))


def many_findings() -> bytes:
    """Four thousand unrelated mistakes: ops with no kernel, and sizes that come from the data."""

    def step(x: Any) -> Any:
        for index in range(2000):
            # Names that differ only by a number would count as repeats of one mistake.
            name = f"{index:04}".translate(str.maketrans("0123456789", "abcdefghij"))
            x = tf.nn.softmax(tf.tanh(x) * 2 + 1)
            size = tf.cast(tf.reduce_max(x, name=f"max_{name}"), tf.int32)
            x += tf.reduce_sum(tf.fill([size], 1.0)) + tf.linalg.det(x, name=f"det_{name}")
        return x

    return _serialize(step, tf.TensorSpec([_WIDTH, _WIDTH]))
