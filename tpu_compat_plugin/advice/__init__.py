"""What to do about an op that the target cannot run."""

from __future__ import annotations

from tpu_compat_plugin.advice.entry import Advice
from tpu_compat_plugin.targets import op_signature

__all__ = ["Advice", "advice_for"]


def advice_for(op: str) -> Advice:
    signature = op_signature(op)
    return Advice(
        op,
        signature.api_names if signature else (),
        "Compute this in the `tf.data` pipeline, or on the step's results after it returns.",
    )
