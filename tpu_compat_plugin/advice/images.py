"""Advice for image ops: augmentation, resizing and pooling."""

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets.replacement import Replacement


def _resize_by_matrices(options: str, gradient: bool) -> Replacement:
    return Replacement(
        setup=f"""\
def resize_matrix(old, new):
    identity = tf.eye(old)[..., None]
    return tf.image.resize(identity, [new, old], {options})[..., 0]

rows, columns = resize_matrix(32, 20), resize_matrix(48, 30)  # from 32x48 to 20x30""",
        before=f"y = tf.image.resize(images, [20, 30], {options})",
        after='y = tf.einsum("ih,bhwc,jw->bijc", rows, images, columns)',
        inputs="images=floats(2, 32, 48, 3)",
        gradient=gradient,
    )


_RESIZE = (
    "Use `bilinear` or `nearest` without `antialias` (in Keras, `interpolation=`), or resize in "
    "`dataset.map`. To keep this method inside the step, multiply by one matrix for each axis."
)

ADVICE = (
    Advice(
        "ImageProjectiveTransformV2 ImageProjectiveTransformV3",
        (
            "keras.layers.RandomRotation",
            "keras.layers.RandomZoom",
            "keras.layers.RandomTranslation",
            "keras.layers.RandomShear",
            "keras.ops.image.affine_transform",
        ),
        "Take the augmentation layers out of the model and apply them to the training set in `dataset.map`, "
        "which runs on the host. Pass `training=True`, and leave the validation set as it is.",
        Replacement(
            setup="augment = keras.Sequential([keras.layers.RandomRotation(0.1)])",
            before="y = model(augment(images, training=True))",
            pipeline="dataset = dataset.map(lambda images, labels: (augment(images, training=True), labels))",
            after="y = model(images)",
            inputs="images=floats(2, 8, 8, 3), labels=ints(2, below=5)",
            changes="The random draws differ, but not their distribution.",
        ),
    ),
    Advice(
        "ResizeBicubic ResizeBicubicGrad",
        ('tf.image.resize(method="bicubic")', "keras.layers.Resizing", "keras.layers.UpSampling2D"),
        _RESIZE,
        _resize_by_matrices('"bicubic"', gradient=True),
    ),
    Advice(
        "ResizeArea",
        ('tf.image.resize(method="area")', "keras.layers.Resizing"),
        f"To shrink by a whole factor, use `tf.nn.avg_pool2d`. {_RESIZE}",
        _resize_by_matrices('"area"', gradient=False),
    ),
    Advice(
        "ScaleAndTranslate ScaleAndTranslateGrad",
        ("tf.image.resize(antialias=True)", 'tf.image.resize(method="lanczos3")', "keras.ops.image.resize"),
        _RESIZE,
        _resize_by_matrices('"bilinear", antialias=True', gradient=True),
    ),
    Advice(
        "ResizeNearestNeighborGrad",
        ('tf.image.resize(method="nearest")', "keras.layers.UpSampling2D"),
        "This is the gradient of a nearest-neighbour resize, which only the TPU compiles. To enlarge by a "
        "whole factor, repeat the pixels; otherwise use `bilinear`.",
        Replacement(
            before='y = tf.image.resize(images, [8, 12], "nearest")  # from 4x6',
            after="y = tf.repeat(tf.repeat(images, 2, axis=1), 2, axis=2)",
            inputs="images=floats(2, 4, 6, 3)",
            gradient=True,
            target="xla-cpu",
        ),
    ),
    Advice(
        "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox",
        ("tf.image.sample_distorted_bounding_box", "tf.image.stateless_sample_distorted_bounding_box"),
        "The crop has a random size, and the compiler needs fixed ones. Crop each image and resize it to a "
        "fixed size in `dataset.map`, before `batch`.",
    ),
    Advice(
        "ExtractGlimpse ExtractGlimpseV2",
        ("tf.image.extract_glimpse",),
        "Gather the window's rows, then its columns. Pad the images first if a window can cross the edge.",
        Replacement(
            before="y = tf.image.extract_glimpse(\n"
            "    images, [3, 3], tf.cast(corners, tf.float32), centered=False, normalized=False)",
            after="""\
y = tf.gather(images, corners[:, :1] + tf.range(3), axis=1, batch_dims=1)
y = tf.gather(y, corners[:, 1:] + tf.range(3), axis=2, batch_dims=1)""",
            inputs="images=floats(2, 8, 8, 3), corners=ints(2, 2, below=5)",
        ),
    ),
    Advice(
        "ExtractVolumePatches",
        ("tf.extract_volume_patches", "keras.ops.image.extract_patches"),
        "Cut patches that do not overlap with a reshape and a transpose. If a `Dense` layer follows, one "
        "`Conv3D` with `strides` equal to `kernel_size` does both jobs.",
        Replacement(
            before='y = tf.extract_volume_patches(x, [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "VALID")',
            after="""\
_, depth, height, width, channels = x.shape
y = tf.reshape(x, [-1, depth // 2, 2, height // 2, 2, width // 2, 2, channels])
y = tf.transpose(y, [0, 1, 3, 5, 2, 4, 6, 7])
y = tf.reshape(y, [-1, depth // 2, height // 2, width // 2, 8 * channels])""",
            inputs="x=floats(2, 4, 6, 4, 3)",
        ),
    ),
    Advice(
        "Dilation2D Dilation2DBackpropFilter Dilation2DBackpropInput",
        ("tf.nn.dilation2d", "tf.nn.erosion2d"),
        "With a filter of zeros, dilation is `tf.nn.max_pool2d(x, size, 1, padding)`, and erosion is the "
        "same of `-x`, negated. For any other filter, take the maximum over shifted copies.",
        Replacement(
            before='y = tf.nn.dilation2d(x, filters, [1, 1, 1, 1], "SAME", "NHWC", [1, 1, 1, 1])  # 3x3',
            after="""\
_, height, width, _ = x.shape
padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], constant_values=x.dtype.min)
shifted = [padded[:, i : i + height, j : j + width] + filters[i, j]
           for i in range(3) for j in range(3)]
y = tf.reduce_max(shifted, axis=0)""",
            inputs="x=floats(2, 6, 5, 3), filters=floats(3, 3, 3)",
            gradient=True,
        ),
    ),
    Advice(
        "MaxPoolWithArgmax MaxPoolGradWithArgmax MaxPoolGradGradWithArgmax",
        ("tf.nn.max_pool_with_argmax",),
        "Use `tf.nn.max_pool2d` if you do not need the indices. If you do, as for unpooling, reshape so "
        "that each window has axes of its own.",
        Replacement(
            before='y = tf.nn.max_pool_with_argmax(x, 2, 2, "VALID")',
            after="""\
_, height, width, channels = x.shape
shape = [-1, height // 2, 2, width // 2, 2, channels]
windows = tf.reshape(x, shape)
positions = tf.reshape(tf.range(height * width * channels), shape)
is_largest = windows == tf.reduce_max(windows, [2, 4], keepdims=True)
indices = tf.reduce_min(tf.where(is_largest, positions, tf.int32.max), [2, 4])
y = tf.nn.max_pool2d(x, 2, 2, "VALID"), tf.cast(indices, tf.int64)""",
            inputs="x=floats(2, 4, 6, 3)",
            gradient=True,
        ),
    ),
    Advice(
        "FractionalMaxPool FractionalMaxPoolGrad FractionalAvgPool FractionalAvgPoolGrad",
        ("tf.nn.fractional_max_pool", "tf.nn.fractional_avg_pool"),
        "Pool with a stride of 1, then resize to the size that the ratio gives.",
        Replacement(
            before="y = tf.nn.fractional_max_pool(x, [1, 1.5, 1.5, 1], seed=1).output  # from 12x12",
            after='y = tf.image.resize(tf.nn.max_pool2d(x, 2, 1, "SAME"), [8, 8], "nearest")',
            inputs="x=floats(2, 12, 12, 3)",
            changes="The pooling regions become regular instead of random, so the values differ.",
        ),
    ),
    Advice(
        "DrawBoundingBoxes DrawBoundingBoxesV2",
        ("tf.image.draw_bounding_boxes",),
        "Return the images and the boxes from the step, and draw on them after it returns.",
    ),
    Advice(
        "EncodeJpeg EncodeJpegVariableQuality",
        ("tf.image.random_jpeg_quality", "tf.image.adjust_jpeg_quality", "tf.io.encode_jpeg"),
        "Apply JPEG augmentation to each image in `dataset.map`, before `batch`. To save an image, return "
        "its pixels from the step and encode them afterwards.",
    ),
)
