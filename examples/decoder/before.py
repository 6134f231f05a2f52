"""Greedy text decoding with attention over a cache of keys and values that grows by one step at a time."""

import keras
import tensorflow as tf

import tpu_compat_plugin as tpu_compat

BATCH, VOCABULARY, WIDTH, MAX_LENGTH, END = 2, 50, 16, 12, 0
SIGNATURE = [tf.TensorSpec([BATCH], tf.int32)]

embed = keras.layers.Embedding(VOCABULARY, WIDTH, embeddings_initializer=keras.initializers.RandomNormal(0, 1))
project = keras.layers.Dense(3 * WIDTH)
predict = keras.layers.Dense(VOCABULARY)
embed.build()
project.build([BATCH, WIDTH])
predict.build([BATCH, WIDTH])


def generate(token: tf.Tensor) -> tf.Tensor:
    keys, values = tf.zeros([BATCH, 0, WIDTH]), tf.zeros([BATCH, 0, WIDTH])
    any_length = tf.TensorShape([BATCH, None, WIDTH])
    text = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
    done = tf.zeros([BATCH], tf.bool)
    for step in tf.range(MAX_LENGTH):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(keys, any_length), (values, any_length)])
        x = embed(token)
        query, key, value = tf.split(project(x), 3, axis=-1)
        keys = tf.concat([keys, key[:, None]], axis=1)
        values = tf.concat([values, value[:, None]], axis=1)
        scores = tf.einsum("bw,btw->bt", query, keys) / WIDTH**0.5
        x += tf.einsum("bt,btw->bw", tf.nn.softmax(scores), values)
        token = tf.where(done, END, tf.argmax(predict(x), axis=-1, output_type=tf.int32))
        text = text.write(step, token)
        done |= token == END
        if tf.reduce_all(done):
            break
    return tf.transpose(text.stack())


if __name__ == "__main__":
    tpu_compat.check(generate, *SIGNATURE, logdir="logs/before").show()
