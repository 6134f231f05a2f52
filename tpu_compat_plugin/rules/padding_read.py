from __future__ import annotations

from collections.abc import Iterator

from tpu_compat_plugin.analysis import Analysis
from tpu_compat_plugin.analysis.problems import Kind, Problem
from tpu_compat_plugin.rules.dynamic_sizes import dynamic_chain, later_fault_text, static_size_fix
from tpu_compat_plugin.rules.finding import Finding
from tpu_compat_plugin.rules.findings import make_finding
from tpu_compat_plugin.rules.rule import Example, Rule
from tpu_compat_plugin.rules.wording import sentence

# With `n` for the size of the axis: what was written, and what heeds that size.
REWRITES = {
    "StridedSlice": ("x[-1]", "x[n - 1]"),
    "Roll": ("tf.roll(x, 1, 0)", "tf.gather(x, (tf.range(n) - 1) % n)"),
    "RandomShuffle": ("tf.random.shuffle(x)", "tf.gather(x, tf.random.shuffle(tf.range(n)))"),
}


def _fix(problem: Problem) -> str:
    if problem.node.op not in REWRITES:
        return sentence(static_size_fix(problem))
    written, advised = REWRITES[problem.node.op]
    return f"Write `{advised}` in place of `{written}`, with `n = tf.shape(x)[0]`. Or {static_size_fix(problem)}"


def check(analysis: Analysis) -> Iterator[Finding]:
    for problem in analysis.later_faults(Kind.PADDING_READ):
        if problem.node.in_gradient:
            continue
        yield make_finding(
            analysis,
            RULE.id,
            "warning",
            problem.node,
            message=later_fault_text(analysis, problem),
            why="XLA pads a dynamic axis to an upper bound, and this op works with that bound. It compiles, and "
            "its result can be wrong whenever the axis is shorter, with no error.",
            fix=_fix(problem),
            chain=dynamic_chain(problem),
        )


RULE = Rule(
    id="padding-read",
    summary="An op takes the padding of a dynamic axis for data.",
    explanation="""\
Most ops heed the real size of a dynamic axis. These use its upper bound: a negative index or start of a slice,
`tf.roll`, `tf.random.shuffle` of rows, `tf.unique`, `tf.where` along any but the first axis, a mirroring `tf.pad`,
`tf.image.resize`, `tf.image.adjust_contrast`, average pooling with `SAME` padding, and `tf.linalg.diag_part`.

The function compiles, so the verdict is not affected. The wrong values were measured with XLA on a CPU. An unknown
input dimension counts only where the graph or a captured dataset shows that it will be padded. The list may be
incomplete, and leaves out ops that only return the bound's full size, such as `tf.ones_like` and `tf.eye`.""",
    example=Example(
        failing="""\
def step(tokens):
    words = tf.boolean_mask(tokens, tokens > 0)
    return words[-1]
""",
        fixed="""\
def step(tokens):
    words = tf.boolean_mask(tokens, tokens > 0)
    return words[tf.shape(words)[0] - 1]
""",
        inputs="[tf.constant([5, 3, 8, 0, 0])]",
        compiler="accepts",
    ),
    check=check,
)
