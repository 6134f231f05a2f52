"""Advice for the ops of detection models."""

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets.replacement import Replacement

_PADDED = "The result always has `max_output_size` entries, of which the first `count` are real."

ADVICE = (
    Advice(
        "CropAndResize CropAndResizeGradImage CropAndResizeGradBoxes",
        ("tf.image.crop_and_resize",),
        "For augmentation, crop in `dataset.map`. Inside the model, as for RoI pooling, write the bilinear "
        "sampling as two matrix products.",
        Replacement(
            before="y = tf.image.crop_and_resize(images, boxes, box_indices, [7, 7])",
            after="""\
def weights(start, stop, count, size):
    at = tf.linspace(start, stop, count, axis=1)[..., None] * (size - 1)
    near = tf.nn.relu(1 - tf.abs(at - tf.range(size, dtype=tf.float32)))
    return tf.where((at >= 0) & (at <= size - 1), near, 0.0)

top, left, bottom, right = tf.unstack(boxes, axis=1)
rows = weights(top, bottom, 7, images.shape[1])
columns = weights(left, right, 7, images.shape[2])
y = tf.einsum("nih,nhwc,njw->nijc", rows, tf.gather(images, box_indices), columns)""",
            inputs="images=floats(2, 9, 11, 3), boxes=boxes(5) * 1.3, box_indices=ints(5, below=2)",
            gradient=True,
        ),
    ),
    Advice(
        "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV5",
        ("tf.image.non_max_suppression_with_scores",),
        "Use `tf.image.non_max_suppression_padded`, and gather the scores. It has no soft suppression: for "
        "`soft_nms_sigma`, return all boxes from the step and suppress after it returns.",
        Replacement(
            before="y = tf.image.non_max_suppression_with_scores(boxes, scores, 10, 0.5)",
            after="""\
kept, count = tf.image.non_max_suppression_padded(
    boxes, scores, 10, 0.5, pad_to_max_output_size=True)
y = kept, tf.where(tf.range(10) < count, tf.gather(scores, kept), 0.0)""",
            inputs="boxes=boxes(12), scores=floats(12)",
            changes=_PADDED,
        ),
    ),
    Advice(
        "CombinedNonMaxSuppression",
        ("tf.image.combined_non_max_suppression", "keras_cv.layers.MultiClassNonMaxSuppression"),
        "Shift each class's boxes to a region of their own, so that classes cannot suppress each other, "
        "and make one call of `tf.image.non_max_suppression_padded`. The code takes coordinates from 0 to "
        "1, and has no limit for each class.",
        Replacement(
            before="y = tuple(tf.image.combined_non_max_suppression(boxes[:, :, None], scores, 10, 10, 0.5))",
            after="""\
_, box_count, class_count = scores.shape
classes = tf.tile(tf.range(class_count, dtype=tf.float32), [box_count])
all_boxes = tf.repeat(boxes, class_count, axis=1)
all_scores = tf.reshape(scores, [-1, box_count * class_count])
kept, count = tf.image.non_max_suppression_padded(
    all_boxes + 2 * classes[:, None], all_scores, 10, 0.5, pad_to_max_output_size=True)
real = tf.sequence_mask(count, 10, tf.float32)
y = (tf.gather(all_boxes, kept, batch_dims=1) * real[..., None],
     tf.gather(all_scores, kept, batch_dims=1) * real,
     tf.gather(classes, kept) * real, count)""",
            inputs="boxes=boxes(2, 6), scores=floats(2, 6, 3)",
        ),
    ),
    Advice(
        "NonMaxSuppressionWithOverlaps",
        ("tf.image.non_max_suppression_overlaps",),
        "Pick the best box a fixed number of times, each time dropping those that overlap it.",
        Replacement(
            before="y = tf.image.non_max_suppression_overlaps(overlaps, scores, 4, 0.5)",
            after="""\
kept, alive = [], tf.ones_like(scores, tf.bool)
for _ in range(4):
    best = tf.argmax(tf.where(alive, scores, scores.dtype.min), output_type=tf.int32)
    kept.append(tf.where(alive[best], best, -1))
    alive &= (overlaps[best] <= 0.5) & (tf.range(scores.shape[0]) != best)
y = tf.stack(kept)""",
            inputs="overlaps=tf.maximum(symmetric(floats(6, 6)), tf.eye(6)), scores=floats(6)",
            changes="The result always has `max_output_size` entries, padded with -1.",
        ),
    ),
    Advice(
        "GenerateBoundingBoxProposals",
        ("tf.image.generate_bounding_box_proposals",),
        "Decode the anchors with plain arithmetic, keep a fixed number with `tf.math.top_k`, and pass them "
        "to `tf.image.non_max_suppression_padded` with `pad_to_max_output_size=True`.",
    ),
)
