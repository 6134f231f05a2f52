"""Advice for recurrent layers, sequence losses, and the lists behind TensorArray."""

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets.replacement import Replacement

ADVICE = (
    Advice(
        "CudnnRNN CudnnRNNV2 CudnnRNNV3 CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3",
        ("keras.layers.LSTM", "keras.layers.GRU", "tf.compat.v1.keras.layers.CuDNNLSTM"),
        "Keras picks this GPU kernel when it traces on a machine that has a GPU. In Keras 3, pass "
        "`use_cudnn=False` to the layer; in Keras 2, write `RNN(LSTMCell(units))` or `RNN(GRUCell(units))`. "
        "The weights keep their shapes.",
    ),
    Advice(
        "BlockLSTM BlockLSTMV2 BlockLSTMGrad BlockLSTMGradV2 LSTMBlockCell LSTMBlockCellGrad "
        "GRUBlockCell GRUBlockCellGrad",
        ("tf.contrib.rnn.LSTMBlockCell", "tf.contrib.rnn.LSTMBlockFusedCell", "tf.contrib.rnn.GRUBlockCell"),
        "Use `keras.layers.LSTM` or `GRU`; in TensorFlow 1, the unfused `LSTMCell` or `GRUCell`.",
    ),
    Advice(
        "CTCLoss CTCLossV2",
        ("tf.nn.ctc_loss", "tf.compat.v1.nn.ctc_loss", "tf.keras.backend.ctc_batch_cost"),
        "`tf.nn.ctc_loss` makes this op only for sparse labels. Give it dense labels, padded to a fixed "
        "length, and their lengths.",
        Replacement(
            before="""\
sparse_labels = tf.sparse.from_dense(labels)
y = tf.nn.ctc_loss(sparse_labels, logits, None, logit_length, blank_index=0)""",
            after="y = tf.nn.ctc_loss(labels, logits, label_length, logit_length, blank_index=0)",
            inputs="logits=floats(7, 2, 5), labels=tf.constant([[1, 2, 3], [4, 1, 0]]), "
            "label_length=tf.constant([3, 2]), logit_length=tf.constant([7, 6])",
            gradient=True,
        ),
    ),
    Advice(
        "CTCGreedyDecoder",
        ("tf.nn.ctc_greedy_decoder", "tf.keras.backend.ctc_decode"),
        "Take the best class of each frame, and move those that are neither blank nor repeated to the front.",
        Replacement(
            before="""\
decoded = tf.nn.ctc_greedy_decoder(logits, lengths, blank_index=0)[0][0]
y = tf.sparse.to_dense(tf.sparse.reset_shape(decoded, logits.shape[1::-1]))""",
            after="""\
best = tf.transpose(tf.argmax(logits, axis=-1))
previous = tf.pad(best, [[0, 0], [1, 0]])[:, :-1]
best *= tf.cast((best != previous) & tf.sequence_mask(lengths, best.shape[1]), best.dtype)
y = tf.gather(best, tf.argsort(tf.cast(best == 0, tf.int32), stable=True), batch_dims=1)""",
            inputs="logits=floats(9, 2, 3), lengths=tf.constant([9, 6])",
        ),
    ),
    Advice(
        "CTCBeamSearchDecoder EditDistance",
        ("tf.nn.ctc_beam_search_decoder", "tf.edit_distance"),
        "Return the logits from the step, and decode and score them after it returns. In Keras, do that in a "
        "callback's `on_epoch_end`, not in a metric.",
    ),
    Advice(
        "TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList",
        ("tf.TensorArray.scatter", "tf.TensorArray.gather"),
        "The gradient of a gather is a scatter, so do both on an ordinary tensor: "
        "`tf.tensor_scatter_nd_update` for `array.scatter`, and "
        "`tf.gather(array.stack(), indices)` for `array.gather`. To fill a whole array, use `array.unstack`.",
        Replacement(
            before="y = tf.TensorArray(tf.float32, 4, element_shape=[3]).scatter(indices, x).stack()",
            after="y = tf.tensor_scatter_nd_update(tf.zeros([4, 3]), indices[:, None], x)",
            inputs="x=floats(2, 3), indices=tf.constant([3, 1])",
        ),
    ),
    Advice(
        "TensorListResize",
        ("tf.TensorArray(dynamic_size=True)",),
        "XLA's arrays cannot grow. Give the `tf.TensorArray` its largest size as a Python integer, and "
        "remove `dynamic_size=True`.",
    ),
    Advice(
        "OptionalFromValue OptionalGetValue OptionalHasValue OptionalNone",
        ("tf.cond", "tf.experimental.Optional", "iterator.get_next_as_optional"),
        "A `tf.cond` keeps values for its gradient this way only if it is traced outside XLA, as in a model "
        "saved without `jit_compile=True`: trace or save it again with that. Call `get_next_as_optional` "
        "outside the step, and pass in the batch.",
    ),
)
