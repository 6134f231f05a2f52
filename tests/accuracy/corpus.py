"""Small programs on both sides of each line that the TPU compiler draws."""

import tensorflow as tf

CASES = {}


def floats(*shape):
    return tf.TensorSpec(shape, tf.float32)


def ints(*shape):
    return tf.TensorSpec(shape, tf.int32)


def add(name, body, *signature):
    CASES[name] = lambda: (body, list(signature))


def case(*signature):
    def register(body):
        add(body.__name__, body, *signature)
        return body

    return register


def built(builder):
    CASES[builder.__name__] = builder


def gradient(body):
    def step(x, *rest):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(body(x, *rest))
        return tape.gradient(loss, x)

    return step


# Kernels and dtypes.
add("op_matmul", lambda x: tf.nn.relu(x @ x), floats(8, 8))
add("op_as_string", lambda x: tf.strings.length(tf.strings.as_string(x)), floats(4))
add("op_py_function", lambda x: tf.py_function(lambda v: v, [x], tf.float32), floats(4))
add("op_print", lambda x: (tf.print(x), x + 1)[1], floats(4))
add("op_determinant", tf.linalg.det, floats(4, 4))
add("op_cholesky", tf.linalg.cholesky, floats(4, 4))
add("op_unique", lambda x: tf.unique(x)[0], ints(8))
add("op_unique_with_counts", lambda x: tf.unique_with_counts(x)[2], ints(8))
add("op_reverse_sequence", lambda x, n: tf.reverse_sequence(x, n, 1, 0), floats(4, 3, 3), ints(4))
add(
    "op_crop_and_resize",
    lambda x, b, i: tf.image.crop_and_resize(x, b, i, [4, 4]),
    floats(1, 8, 8, 3),
    floats(2, 4),
    ints(2),
)
add("op_ragged_range", lambda n: tf.ragged.range(n).to_tensor(), ints(4))
add("op_sparse_matmul", lambda x: tf.sparse.sparse_dense_matmul(tf.sparse.from_dense(x), x), floats(4, 4))
add("op_assert", lambda x: (tf.debugging.assert_positive(x), x + 1)[1], floats(4))
add("op_check_numerics", lambda x: tf.debugging.check_numerics(x, "nan"), floats(4))
add("op_stateful_random", lambda x: x + tf.random.normal([4], seed=1), floats(4))
add("op_random_poisson", lambda x: tf.random.poisson([4], x), floats(4))
add("op_unused_unsupported", lambda x: (tf.linalg.det(x), x + 1)[1], floats(4, 4))
add("op_foldable_unsupported", lambda x: x + tf.linalg.det(tf.eye(3)), floats(4))
add("op_foldable_string", lambda x: x + tf.strings.to_number(tf.constant("2")), floats(4))
add("op_inside_nested_call", lambda x: tf.function(lambda v: tf.linalg.det(v))(x) + 1, floats(4, 4))
add(
    "op_resize_bicubic_gradient",
    gradient(lambda x: tf.image.resize(x, [6, 6], "bicubic")),
    floats(1, 4, 4, 1),
)
add("dtype_complex64", lambda x: tf.abs(tf.cast(x, tf.complex64) * 2j), floats(4))
add("dtype_complex128", lambda x: tf.abs(tf.cast(x, tf.complex128) * 2j), floats(4))
add("dtype_float64", lambda x: tf.exp(tf.cast(x, tf.float64)), floats(4))
add("dtype_string_input", lambda s: tf.cast(tf.equal(s, "a"), tf.float32), tf.TensorSpec([4], tf.string))

# Attributes that a kernel refuses.
add("attr_resize_bilinear", lambda x: tf.image.resize(x, [8, 8]), floats(1, 4, 4, 3))
add("attr_resize_nearest", lambda x: tf.image.resize(x, [8, 8], "nearest"), floats(1, 4, 4, 3))
add("attr_resize_antialias", lambda x: tf.image.resize(x, [2, 2], antialias=True), floats(1, 4, 4, 3))
add("attr_nms", lambda b, s: tf.image.non_max_suppression(b, s, 3), floats(8, 4), floats(8))
add(
    "attr_nms_v4_unpadded",
    lambda b, s: tf.raw_ops.NonMaxSuppressionV4(
        boxes=b, scores=s, max_output_size=3, iou_threshold=0.5, score_threshold=0.0
    )[0],
    floats(8, 4),
    floats(8),
)
add(
    "attr_nms_padded",
    lambda b, s: tf.image.non_max_suppression_padded(b, s, 3, pad_to_max_output_size=True)[0],
    floats(8, 4),
    floats(8),
)
add("attr_conv_nchw", lambda x: tf.nn.conv2d(x, tf.ones([3, 3, 3, 4]), 1, "SAME", "NCHW"), floats(1, 3, 8, 8))
add(
    "attr_maxpool_explicit",
    lambda x: tf.nn.max_pool2d(x, 2, 2, [[0, 0], [1, 1], [1, 1], [0, 0]]),
    floats(1, 8, 8, 3),
)

# Inputs that must be known, or bounded, at compile time.
add("const_reshape_from_shape", lambda x: tf.reshape(x, [tf.shape(x)[0], -1]), floats(None, 4, 4))
add("const_range_from_shape", lambda x: tf.range(tf.shape(x)[1]), floats(2, None))
add("const_range_from_data", lambda n: tf.range(tf.reduce_max(n)), ints(4))
add("const_range_clamped", lambda n: tf.range(tf.minimum(tf.reduce_max(n), 16)), ints(4))
add("const_fill_from_data", lambda x: tf.zeros([tf.cast(x[0], tf.int32)]), floats(4))
add("const_sequence_mask", tf.sequence_mask, ints(4))
add("const_sequence_mask_maxlen", lambda n: tf.sequence_mask(n, 16), ints(4))
add("const_repeat_from_data", lambda x, n: tf.repeat(x, n), floats(4), ints(4))
add("const_repeat_fixed", lambda x: tf.repeat(x, 3), floats(4))
add("const_tile_from_data", lambda x, n: tf.tile(x, n), floats(4), ints(1))
add("const_topk_from_data", lambda x, k: tf.math.top_k(x, k)[0], floats(8), ints())
add("const_axis_from_data", lambda x, a: tf.reduce_sum(x, a), floats(4, 4), ints())
add("const_one_hot_depth", lambda y: tf.one_hot(y, tf.reduce_max(y) + 1), ints(4))
add("const_slice_dynamic_begin", lambda x, i: tf.slice(x, [i], [2]), floats(8), ints())
add("const_slice_dynamic_size", lambda x, n: tf.slice(x, [0], [n]), floats(8), ints())
add("const_strided_slice_dynamic", lambda x, n: x[:n], floats(8), ints())
add("const_index_dynamic", lambda x, i: x[i], floats(8, 4), ints())
add(
    "const_random_size",
    lambda x: tf.image.resize(x, tf.random.uniform([2], 4, 8, tf.int32)),
    floats(1, 4, 4, 3),
)
add("const_pad_from_data", lambda x, n: tf.pad(x, [[0, n]]), floats(4), ints())
add("const_segment_sum", lambda x, s: tf.math.segment_sum(x, s), floats(8), ints(8))
add("const_unsorted_segment_sum", lambda x, s: tf.math.unsorted_segment_sum(x, s, 4), floats(8), ints(8))
add("const_bincount", lambda y: tf.math.bincount(y), ints(8))
add("const_through_call", lambda n: tf.function(lambda m: tf.ones([m]))(tf.reduce_sum(n)), ints(4))
add("const_through_call_static", lambda x: tf.function(lambda m: tf.ones([m]))(tf.size(x)), floats(4))

# Shapes that depend on data, but have a bound.
add("dynamic_boolean_mask", lambda x: tf.reduce_mean(tf.boolean_mask(x, x > 0)), floats(8))
add("dynamic_where", lambda x: tf.where(x > 0), floats(8))
add("dynamic_where_select", lambda x: tf.where(x > 0, x, 0.0), floats(8))
add("dynamic_range_of_mask", lambda x: tf.range(tf.shape(tf.boolean_mask(x, x > 0))[0]), floats(8))
add("dynamic_partition", lambda x, p: tf.dynamic_partition(x, p, 2)[0], floats(8), ints(8))
add("dynamic_split", lambda x: tf.split(tf.boolean_mask(x, x > 0), 2)[0], floats(8))
add("dynamic_stride", lambda x: tf.boolean_mask(x, x > 0)[::2], floats(8))
add("dynamic_batch_split", lambda x: tf.split(x, 2)[0], floats(None, 4))
add(
    "dynamic_batch_one_hot",
    lambda x: x @ tf.transpose(x) * tf.one_hot(tf.range(tf.shape(x)[0]), tf.shape(x)[0]),
    floats(None, 4),
)
add("dynamic_mask_gradient", gradient(lambda x: tf.boolean_mask(x, x > 0) ** 2), floats(8))


# Loops.
def countdown(x, n, **options):
    return tf.while_loop(lambda i, v: i < n, lambda i, v: (i + 1, v * v), [0, x], **options)[1]


add("loop_data_trip_count", countdown, floats(4), ints())
add("loop_gradient_unbounded", gradient(countdown), floats(4), ints())
add("loop_gradient_bounded", gradient(lambda x, n: countdown(x, n, maximum_iterations=8)), floats(4), ints())
add(
    "loop_gradient_bound_from_data",
    gradient(lambda x, n: countdown(x, n, maximum_iterations=n)),
    floats(4),
    ints(),
)
add("loop_map_fn", lambda x: tf.map_fn(tf.square, x), floats(4, 4))
add("loop_scan_gradient", gradient(lambda x: tf.scan(lambda a, b: a * b, x)), floats(4, 4))


@case(floats(1, 4))
def loop_grows_by_concat(x):
    def grow(i, v):
        return i + 1, tf.concat([v, x], 0)

    invariants = [tf.TensorShape([]), tf.TensorShape([None, 4])]
    return tf.while_loop(lambda i, v: i < 3, grow, [0, x], invariants)[1]


@case(floats(2, 4))
def loop_relaxed_but_steady(x):
    invariants = [tf.TensorShape([]), tf.TensorShape([None, 4])]
    return tf.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, v * 2), [0, x], invariants)[1]


@case(floats(None, 4))
def loop_unknown_batch_steady(x):
    for _ in tf.range(3):
        x = tf.nn.relu(x @ tf.ones([4, 4]))
    return x


@case(floats(None, 4))
def loop_sliding_window(x):
    for _ in tf.range(3):
        x = tf.concat([x[1:], x[:1] * 2], 0)
    return x


@case(floats(None, 4))
def loop_shrinks(x):
    for _ in tf.range(3):
        x = x[1:]
    return x


@case(floats(8))
def loop_counter_as_size(x):
    total = 0.0
    for i in tf.range(1, 4):
        total += tf.reduce_sum(tf.ones([i])) * x[0]
    return total


@case(floats(8), ints())
def loop_invariant_size(x, n):
    size = tf.shape(x)[0]
    for _ in tf.range(3):
        x += tf.ones([size])
    return x


@case(floats(4, 4))
def loop_unsupported_in_body(x):
    for _ in tf.range(3):
        x *= tf.linalg.det(x)
    return x


# TensorArrays.
def collect(x, array):
    for i in tf.range(4):
        array = array.write(i, x[i] * 2)
    return array.stack()


add("array_fixed", lambda x: collect(x, tf.TensorArray(tf.float32, 4)), floats(4, 3))
add("array_dynamic_size", lambda x: collect(x, tf.TensorArray(tf.float32, 0, dynamic_size=True)), floats(4, 3))
add(
    "array_dynamic_flag_roomy",
    lambda x: collect(x, tf.TensorArray(tf.float32, 4, dynamic_size=True)),
    floats(4, 3),
)
add("array_size_from_data", lambda x, n: collect(x, tf.TensorArray(tf.float32, n)), floats(4, 3), ints())
add("array_size_from_shape", lambda x: collect(x, tf.TensorArray(tf.float32, tf.shape(x)[0])), floats(None, 3))
add("array_read_unwritten", lambda x: tf.TensorArray(tf.float32, 4).read(0) + x, floats(3))
add(
    "array_read_unwritten_shaped",
    lambda x: tf.TensorArray(tf.float32, 4, element_shape=[3]).read(0) + x,
    floats(3),
)


@case(floats(4))
def array_ragged_elements(x):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False)
    return array.write(0, x[:1]).write(1, x).concat()


# Branches.
add("cond_same_shape", lambda x: tf.cond(x[0] > 0, lambda: x + 1, lambda: x - 1), floats(4))
add("cond_different_size", lambda x: tf.cond(x[0] > 0, lambda: x[:2], lambda: x), floats(4))
add("cond_different_rank", lambda x: tf.cond(x[0] > 0, lambda: x[0], lambda: x), floats(4))
add("cond_constant_predicate", lambda x: tf.cond(tf.size(x) > 2, lambda: x[:2], lambda: x), floats(None))
add(
    "cond_unsupported_in_branch",
    lambda x: tf.cond(x[0, 0] > 0, lambda: tf.linalg.det(x), lambda: 0.0),
    floats(4, 4),
)
add(
    "cond_invalid_untaken_branch",
    lambda x: tf.cond(tf.shape(x)[0] > 9, lambda: tf.reduce_sum(tf.range(9, tf.shape(x)[0])), lambda: 0),
    floats(None, 4),
)
add("cond_gradient", gradient(lambda x: tf.cond(x[0] > 0, lambda: x * x, lambda: tf.sin(x))), floats(4))
add("case_different_rank", lambda x, i: tf.switch_case(i, [lambda: x, lambda: x[None]]), floats(4), ints())


# Whole layers.
@built
def keras_bidirectional_lstm():
    layer = tf.keras.layers.Bidirectional(tf.keras.layers.LSTM(4, return_sequences=True))
    layer.build((4, 3, 3))
    return gradient(layer), [floats(4, 3, 3)]


@built
def keras_random_rotation():
    layer = tf.keras.layers.RandomRotation(0.1, name="random_rotation")
    return (lambda x: layer(x, training=True)), [floats(2, 8, 8, 3)]


@built
def keras_train_step():
    model = tf.keras.Sequential(
        [
            tf.keras.Input([8, 8, 3]),
            tf.keras.layers.Conv2D(4, 3),
            tf.keras.layers.BatchNormalization(),
            tf.keras.layers.Flatten(),
            tf.keras.layers.Dropout(0.1),
            tf.keras.layers.Dense(3),
        ]
    )
    optimizer = tf.keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.keras.losses.sparse_categorical_crossentropy(y, model(x, training=True), True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    return step, [floats(None, 8, 8, 3), ints(None)]
