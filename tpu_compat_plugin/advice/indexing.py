"""Advice for ops that index, count and group."""

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets.replacement import Replacement

ADVICE = (
    Advice(
        "SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd",
        ("tf.math.segment_sum", "tf.math.segment_mean", "tf.math.segment_max", "keras.ops.segment_sum"),
        "The number of segments depends on the data. Give it as a Python integer to the `unsorted_` form of "
        "the function, or as `num_segments` in Keras. An empty segment's maximum or minimum is then the "
        "dtype's limit, not 0.",
        Replacement(
            before="y = tf.math.segment_sum(x, segment_ids)",
            after="y = tf.math.unsorted_segment_sum(x, segment_ids, num_segments=3)",
            inputs="x=floats(5, 2), segment_ids=tf.constant([0, 0, 1, 2, 2])",
            gradient=True,
        ),
    ),
    Advice(
        "UniqueWithCounts UniqueWithCountsV2",
        ("tf.unique_with_counts",),
        "`tf.unique` compiles; count with a segment sum. For small non-negative integers, "
        "`tf.math.bincount` with equal `minlength` and `maxlength` is simpler.",
        Replacement(
            before="y = tuple(tf.unique_with_counts(x))",
            after="""\
values, index = tf.unique(x)
y = values, index, tf.math.unsorted_segment_sum(tf.ones_like(index), index, tf.size(values))""",
            inputs="x=ints(9, below=4)",
        ),
    ),
    Advice(
        "HistogramFixedWidth",
        ("tf.histogram_fixed_width",),
        "Find each value's bin, and count with a segment sum.",
        Replacement(
            before="y = tf.histogram_fixed_width(x, [0.0, 1.0], nbins=5)",
            after="""\
bins = tf.histogram_fixed_width_bins(x, [0.0, 1.0], nbins=5)
y = tf.math.unsorted_segment_sum(tf.ones_like(bins), bins, 5)""",
            inputs="x=floats(4, 6) * 1.2",
        ),
    ),
    Advice(
        "NthElement",
        ("tf.raw_ops.NthElement",),
        "Sort, and take the element.",
        Replacement(
            before="y = tf.raw_ops.NthElement(input=x, n=2)",
            after="y = tf.sort(x)[..., 2]",
            inputs="x=floats(3, 6)",
        ),
    ),
    Advice(
        "UnravelIndex",
        ("tf.unravel_index",),
        "Divide by each axis's stride, and take the remainder.",
        Replacement(
            before="y = tf.unravel_index(indices, [3, 4, 5])",
            after="""\
sizes = tf.constant([[3], [4], [5]])
y = indices // tf.math.cumprod(sizes, exclusive=True, reverse=True) % sizes""",
            inputs="indices=ints(6, below=60)",
        ),
    ),
    Advice(
        "InplaceUpdate InplaceAdd InplaceSub",
        ("tf.raw_ops.InplaceUpdate", "tf.raw_ops.InplaceAdd"),
        "Use `tf.tensor_scatter_nd_update`, `_add` or `_sub`, and keep the tensor that it returns.",
        Replacement(
            before="y = tf.raw_ops.InplaceUpdate(x=x, i=rows, v=updates)",
            after="y = tf.tensor_scatter_nd_update(x, rows[:, None], updates)",
            inputs="x=floats(5, 3), rows=tf.constant([3, 1]), updates=floats(2, 3)",
        ),
    ),
    Advice(
        "ParallelConcat",
        ("tf.parallel_stack",),
        "Use `tf.stack`.",
        Replacement(
            before="y = tf.parallel_stack([a, b])",
            after="y = tf.stack([a, b])",
            inputs="a=floats(3), b=floats(3)",
        ),
    ),
    Advice(
        "DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation SetSize",
        (
            "tf.sets.intersection",
            "tf.sets.union",
            "tf.sets.difference",
            "tf.compat.v1.metrics.precision_at_k",
        ),
        "Hold each set as a mask over all possible values. Then `&`, `|` and `& ~` are intersection, union "
        "and difference, and a sum is the size.",
        Replacement(
            before="y = tf.sets.size(tf.sets.intersection(a, b))",
            after="""\
in_a = tf.reduce_any(a[..., None] == tf.range(10), axis=-2)
in_b = tf.reduce_any(b[..., None] == tf.range(10), axis=-2)
y = tf.reduce_sum(tf.cast(in_a & in_b, tf.int32), axis=-1)""",
            inputs="a=ints(3, 5, below=10), b=ints(3, 6, below=10)",
        ),
    ),
    Advice(
        "GuaranteeConst",
        ("tf.guarantee_const",),
        "It is only a hint to the runtime; remove it.",
        Replacement(before="y = tf.guarantee_const(x) + 1", after="y = x + 1", inputs="x=floats(3)", target="xla-cpu"),
    ),
)
