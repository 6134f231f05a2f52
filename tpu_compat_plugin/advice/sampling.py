"""Advice for random ops."""

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets.replacement import Replacement

_DRAWS = "The draws differ, but not their distribution."

ADVICE = (
    Advice(
        "RandomGamma StatelessRandomGammaV2 StatelessRandomGammaV3",
        ("tf.random.gamma", "tf.random.stateless_gamma", "keras.random.beta", "keras.layers.MixUp"),
        "For MixUp or CutMix, mix the batches in `dataset.map`. Inside the step, draw a fixed number of "
        "candidates and keep the first that Marsaglia and Tsang's test accepts.",
        Replacement(
            before="y = tf.random.gamma([], alpha)",
            after="""\
shape, d = [8, *alpha.shape], alpha + 2 / 3
normal = tf.random.normal(shape)
cube = tf.maximum(1 + normal * tf.math.rsqrt(9 * d), 1e-9) ** 3
limit = normal**2 / 2 + d * (1 - cube + tf.math.log(cube))
accepted = tf.math.log(tf.random.uniform(shape)) < limit
first = tf.one_hot(tf.argmax(tf.cast(accepted, tf.int32)), 8, axis=0)
y = d * tf.reduce_sum(first * cube, axis=0) * tf.random.uniform(alpha.shape) ** (1 / alpha)""",
            inputs="alpha=tf.fill([20000], 0.7)",
            changes=_DRAWS,
        ),
    ),
    Advice(
        "RandomPoisson RandomPoissonV2 StatelessRandomPoisson",
        ("tf.random.poisson", "tf.random.stateless_poisson"),
        "Draw the noise in `dataset.map`, or invert the distribution function over a fixed range of counts.",
        Replacement(
            before="y = tf.random.poisson([], rate)",
            after="""\
cumulative = tf.math.igammac(tf.range(1.0, 65.0), rate[..., None])
draws = tf.random.uniform(rate.shape)[..., None]
y = tf.reduce_sum(tf.cast(cumulative < draws, tf.float32), axis=-1)""",
            inputs="rate=tf.fill([20000], 3.0)",
            changes="The draws differ, and stop at 64: widen the range for rates above 30.",
        ),
    ),
    Advice(
        "StatefulRandomBinomial StatelessRandomBinomial",
        ("tf.random.stateless_binomial", "tf.random.Generator.binomial", "keras.random.binomial"),
        "Count the successes among uniform draws. For one trial, that is `tf.random.uniform(shape) < p`.",
        Replacement(
            before="y = tf.random.stateless_binomial(p.shape, seed, counts=10.0, probs=p)",
            after="""\
draws = tf.random.stateless_uniform([10, *p.shape], seed)
y = tf.reduce_sum(tf.cast(draws < p, tf.int32), axis=0)""",
            inputs="p=tf.fill([20000], 0.3), seed=ints(2, below=99)",
            changes=_DRAWS,
        ),
    ),
    Advice(
        "StatelessShuffle RandomIndexShuffle",
        ("tf.random.experimental.stateless_shuffle", "keras.random.shuffle"),
        "Sort by random keys.",
        Replacement(
            before="y = tf.random.experimental.stateless_shuffle(x, seed)",
            after="y = tf.gather(x, tf.argsort(tf.random.stateless_uniform(tf.shape(x)[:1], seed)))",
            inputs="x=floats(20), seed=ints(2, below=99)",
            changes=_DRAWS,
        ),
    ),
    Advice(
        "LogUniformCandidateSampler UniformCandidateSampler FixedUnigramCandidateSampler "
        "LearnedUnigramCandidateSampler ThreadUnsafeUnigramCandidateSampler AllCandidateSampler "
        "ComputeAccidentalHits",
        ("tf.nn.sampled_softmax_loss", "tf.nn.nce_loss", "tf.random.log_uniform_candidate_sampler"),
        "Compute the full softmax, which is one matrix product. If there are too many classes for that, "
        "sample in `dataset.map`, and pass the result as `sampled_values` with "
        "`remove_accidental_hits=False`.",
        Replacement(
            before="y = tf.nn.sampled_softmax_loss(weights, biases, labels[:, None], x, 5, num_classes=20)",
            after="""\
logits = tf.matmul(x, weights, transpose_b=True) + biases
y = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)""",
            inputs="x=floats(4, 3), weights=floats(20, 3), biases=floats(20), "
            "labels=tf.cast(ints(4, below=20), tf.int64)",
            changes="The loss becomes the exact one that sampling estimates.",
        ),
    ),
    Advice(
        "SobolSample",
        ("tf.math.sobol_sample",),
        "The sequence is fixed, so compute it once and gather from it.",
        Replacement(
            setup="points = tf.math.sobol_sample(2, 1024)",
            before="y = tf.math.sobol_sample(2, 8, skip=start)",
            after="y = tf.gather(points, start + tf.range(8))",
            inputs="start=tf.constant(16)",
        ),
    ),
)
