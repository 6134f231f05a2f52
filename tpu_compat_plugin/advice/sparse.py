"""Advice for sparse and ragged tensors, whose sizes depend on the data."""

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets.replacement import Replacement

_ENTRIES = "indices=tf.constant([[0, 1], [0, 3], [2, 0]], tf.int64), values=floats(3)"

ADVICE = (
    Advice(
        "SparseTensorDenseMatMul",
        ("tf.sparse.sparse_dense_matmul", "keras.layers.Dense"),
        "Make the matrix dense with `tf.sparse.to_dense` if it fits in memory. Otherwise pad its indices and "
        "values with zeros to a fixed count, then gather and sum.",
        Replacement(
            before="y = tf.sparse.sparse_dense_matmul(tf.SparseTensor(indices, values, [3, 4]), x)",
            after="""\
products = values[:, None] * tf.gather(x, indices[:, 1])
y = tf.math.unsorted_segment_sum(products, indices[:, 0], 3)""",
            inputs=f"x=floats(4, 2), {_ENTRIES}",
            gradient=True,
        ),
    ),
    Advice(
        " ".join(
            f"SparseSegment{reduction}{form}"
            for reduction in ("Sum", "Mean", "SqrtN")
            for form in ("", "WithNumSegments", "Grad", "GradV2")
        )
        + " SparseFillEmptyRows SparseFillEmptyRowsGrad RaggedFillEmptyRows RaggedFillEmptyRowsGrad",
        ("tf.nn.embedding_lookup_sparse", "tf.nn.safe_embedding_lookup_sparse", "tf.sparse.segment_sum"),
        "Pad each row's ids to a fixed length in `dataset.map`, then gather them all and mask the padding.",
        Replacement(
            before="""\
sparse_ids = tf.sparse.from_dense(ids)
y = tf.nn.embedding_lookup_sparse(table, sparse_ids, None, combiner="mean")""",
            after="""\
real = tf.cast(ids != 0, tf.float32)[..., None]  # 0 is the padding
total = tf.reduce_sum(tf.gather(table, ids) * real, axis=1)
y = tf.math.divide_no_nan(total, tf.reduce_sum(real, axis=1))""",
            inputs="table=floats(6, 3), ids=tf.constant([[1, 5, 0], [2, 0, 0]])",
            gradient=True,
        ),
    ),
    Advice(
        "SparseReduceSum SparseReduceSumSparse SparseReduceMax SparseReduceMaxSparse",
        ("tf.sparse.reduce_sum", "tf.sparse.reduce_max"),
        "Reduce the values by the index that remains, with `tf.math.unsorted_segment_sum` or `_max`.",
        Replacement(
            before="y = tf.sparse.reduce_sum(tf.SparseTensor(indices, values, [3, 4]), axis=1)",
            after="y = tf.math.unsorted_segment_sum(values, indices[:, 0], 3)",
            inputs=_ENTRIES,
        ),
    ),
    Advice(
        "SparseTensorDenseAdd SparseAdd SparseAddGrad",
        ("tf.sparse.add",),
        "Scatter the sparse values into the dense tensor.",
        Replacement(
            before="y = tf.sparse.add(x, tf.SparseTensor(indices, values, [3, 4]))",
            after="y = tf.tensor_scatter_nd_add(x, indices, values)",
            inputs=f"x=floats(3, 4), {_ENTRIES}",
        ),
    ),
    Advice(
        "SparseSoftmax",
        ("tf.sparse.softmax",),
        "Take a dense softmax, with a very negative logit for each missing entry.",
        Replacement(
            before="y = tf.sparse.to_dense(tf.sparse.softmax(tf.sparse.from_dense(x)))",
            after="y = tf.where(x != 0, tf.nn.softmax(tf.where(x != 0, x, x.dtype.min)), 0.0)",
            inputs="x=tf.nn.relu(floats(3, 5) - 0.4)",
        ),
    ),
    Advice(
        "SparseBincount RaggedBincount DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput",
        ("tf.sparse.bincount", "tf.math.bincount", "keras.layers.CategoryEncoding"),
        "Pad the ids with -1 to a fixed length, and sum their one-hot vectors. In Keras, pass a dense input "
        "and `sparse=False`.",
        Replacement(
            before="y = tf.math.bincount(tf.RaggedTensor.from_tensor(ids, padding=-1), minlength=5, axis=-1)",
            after="y = tf.reduce_sum(tf.one_hot(ids, 5, dtype=tf.int32), axis=-2)",
            inputs="ids=tf.constant([[1, 1, 4], [2, -1, -1]])",
        ),
    ),
    Advice(
        "SparseCross SparseCrossV2 SparseCrossHashed RaggedCross",
        (
            "tf.sparse.cross_hashed",
            "tf.ragged.cross",
            "keras.layers.HashedCrossing",
            "keras.utils.FeatureSpace",
        ),
        "Cross the features in `dataset.map`, and give the model the resulting ids as a dense tensor.",
        Replacement(
            setup="crossing = keras.layers.HashedCrossing(num_bins=16)",
            before="y = model(crossing((a, b)))",
            pipeline="dataset = dataset.map(lambda a, b: crossing((a, b)))",
            parameters="ids",
            after="y = model(ids)",
            inputs="a=ints(4, below=9), b=ints(4, below=9)",
        ),
    ),
    Advice(
        "RaggedRange",
        ("tf.ragged.range", "tf.RaggedTensor.__getitem__"),
        "Make one range of the greatest length, and mask it.",
        Replacement(
            before="y = tf.ragged.range(lengths).to_tensor(shape=[None, 6])",
            after="y = tf.where(tf.sequence_mask(lengths, 6), tf.range(6), 0)",
            inputs="lengths=ints(4, below=6)",
        ),
    ),
    Advice(
        "RaggedTensorToTensor RaggedTensorToSparse",
        ("tf.RaggedTensor.to_tensor", "tf.RaggedTensor.to_sparse", "keras.layers.TextVectorization"),
        "Pad to a fixed length in `dataset.map`, and mask the padding in the model, as "
        "`keras.layers.Embedding(mask_zero=True)` does.",
        Replacement(
            before="y = model(ids.to_tensor(shape=[None, 6]))",
            pipeline="dataset = dataset.map(lambda ids: ids.to_tensor(shape=[None, 6]))",
            after="y = model(ids)",
            inputs="ids=tf.ragged.constant([[1, 2, 3], [4]])",
        ),
    ),
    Advice(
        "RaggedGather",
        ("tf.gather(ragged, indices)",),
        "Pad the rows to a fixed length in `dataset.map`, and gather from the dense tensor.",
        Replacement(
            before="y = tf.gather(rows, indices).to_tensor(shape=[None, 6])",
            pipeline="""\
dataset = dataset.map(lambda rows, indices: (rows.to_tensor(shape=[None, 6]), indices))""",
            after="y = tf.gather(rows, indices)",
            inputs="rows=tf.ragged.constant([[1, 2, 3], [4]]), indices=ints(3, below=2)",
        ),
    ),
    Advice(
        "RaggedTensorToVariant RaggedTensorFromVariant RaggedTensorToVariantGradient",
        ("tf.map_fn(function, ragged)",),
        "Pad the rows to a fixed length in `dataset.map`, pass their lengths too, and compute all rows at "
        "once under a mask.",
        Replacement(
            before="y = tf.map_fn(tf.reduce_mean, rows, fn_output_signature=tf.float32)",
            pipeline="""\
dataset = dataset.map(lambda rows: (rows.to_tensor(shape=[None, 6]), rows.row_lengths()))""",
            parameters="rows, lengths",
            after="y = tf.reduce_sum(rows, axis=1) / tf.cast(lengths, tf.float32)",
            inputs="rows=tf.ragged.constant([[1.0, 2.0, 6.0], [4.0]])",
        ),
    ),
)
