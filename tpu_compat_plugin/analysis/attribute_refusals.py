"""Attribute values that an op's XLA kernel refuses, though it takes the dtypes."""

from __future__ import annotations

from dataclasses import dataclass

from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.targets import Target


@dataclass(frozen=True)
class AttributeRefusal:
    attribute: str
    reason: str
    fix: str
    fix_code: str | None


OPS_WITH_REFUSED_ATTRIBUTES = frozenset({"MaxPool", "MaxPoolGrad", "NonMaxSuppressionV4"})


def refused_attribute(node: Node, target: Target) -> AttributeRefusal | None:
    if not target.is_xla or node.op not in OPS_WITH_REFUSED_ATTRIBUTES:
        return None
    if node.attr("padding") == "EXPLICIT":
        reason = "XLA pools only with `SAME` or `VALID` padding."
        return AttributeRefusal("padding", reason, "Pad with `tf.pad`, then pool with `VALID`.", None)
    if node.attr("pad_to_max_output_size") is False:
        reason = "XLA needs a fixed number of boxes."
        return AttributeRefusal("pad_to_max_output_size", reason, "Set `pad_to_max_output_size=True`.", None)
    return None
