from __future__ import annotations

from collections.abc import Iterator

from tpu_compat_plugin.advice import advice_for
from tpu_compat_plugin.analysis import Analysis
from tpu_compat_plugin.analysis.kernels import Lack
from tpu_compat_plugin.rules.finding import Finding
from tpu_compat_plugin.rules.findings import make_finding
from tpu_compat_plugin.rules.refusals import refusals
from tpu_compat_plugin.rules.rule import Example, Rule
from tpu_compat_plugin.rules.wording import device


def check(analysis: Analysis) -> Iterator[Finding]:
    for refusal in refusals(analysis, Lack.KERNEL):
        op, advice = refusal.node.op, advice_for(refusal.node.op)
        where = "CPU" if refusal.on_host else device(analysis)
        makers = " or ".join(f"`{api}`" for api in advice.apis[:3])
        yield make_finding(
            analysis,
            RULE.id,
            refusal.severity,
            refusal.node,
            message=f"`{op}`{f', made by {makers},' if makers else ''} cannot run on the {where}.",
            why=refusal.explained(
                f"TensorFlow {analysis.target.tf_version} has no {where} kernel (implementation) for this op."
            ),
            fix=advice.fix,
            fix_code=advice.fix_code,
            blocks=refusal.blocks,
            chain=refusal.chain(f"has no {where} kernel"),
        )


RULE = Rule(
    id="no-kernel",
    summary="An op has no kernel for the target.",
    explanation="""\
The compiler translates each op with a kernel written for it, and refuses a step that holds an op without
one. An op is not reported if nothing uses it, or if it only reads constants, since TensorFlow removes or
computes it first. Ops that only consume its strings or handles, and its gradient, are listed under it.

In a branch that a constant condition never takes it is a warning under `tpu`: `TPUStrategy` removes that
branch, though the front end alone refuses it.""",
    example=Example(
        failing="""\
def step(x):
    return tf.linalg.det(x @ tf.transpose(x) + tf.eye(3))
""",
        fixed="""\
def step(x):
    factor = tf.linalg.cholesky(x @ tf.transpose(x) + tf.eye(3))
    return tf.reduce_prod(tf.linalg.diag_part(factor)) ** 2
""",
        inputs="[tf.reshape(tf.range(9.0), [3, 3]) / 9]",
    ),
    check=check,
)
