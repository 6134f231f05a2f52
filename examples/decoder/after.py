"""The decoder of before.py, ported: its cache and its text have their full length from the start."""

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
    keys, values = tf.zeros([BATCH, MAX_LENGTH, WIDTH]), tf.zeros([BATCH, MAX_LENGTH, WIDTH])
    positions = tf.range(MAX_LENGTH)
    text = tf.TensorArray(tf.int32, size=MAX_LENGTH, element_shape=[BATCH])
    done = tf.zeros([BATCH], tf.bool)
    for step in tf.range(MAX_LENGTH):
        x = embed(token)
        query, key, value = tf.split(project(x), 3, axis=-1)
        keys = tf.where(positions[:, None] == step, key[:, None], keys)
        values = tf.where(positions[:, None] == step, value[:, None], values)
        scores = tf.einsum("bw,btw->bt", query, keys) / WIDTH**0.5
        scores = tf.where(positions <= step, scores, -1e9)
        x += tf.einsum("bt,btw->bw", tf.nn.softmax(scores), values)
        token = tf.where(done, END, tf.argmax(predict(x), axis=-1, output_type=tf.int32))
        text = text.write(step, token)
        done |= token == END
        if tf.reduce_all(done):
            break
    return tf.transpose(text.stack())


if __name__ == "__main__":
    tpu_compat.check(generate, *SIGNATURE, logdir="logs/after").show()
