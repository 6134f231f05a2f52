"""Attribute values that an op's XLA kernel refuses, though it takes the dtypes."""

from __future__ import annotations

from typing import NamedTuple

from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.targets import Target
from tpu_compat_plugin.targets.refusals import REFUSALS, refusals_of
from tpu_compat_plugin.targets.replacement import fix_text


class AttributeRefusal(NamedTuple):
    attribute: str
    reason: str
    fix: str
    fix_code: str | None


OPS_WITH_REFUSED_ATTRIBUTES = frozenset(op for refusal in REFUSALS for op in refusal.ops.split())


def refused_attribute(node: Node, target: Target) -> AttributeRefusal | None:
    if node.op not in OPS_WITH_REFUSED_ATTRIBUTES:
        return None
    for refusal in refusals_of(node.op, target):
        if refusal.applies(node.attrs):
            code = refusal.replacement.code if refusal.replacement else None
            fix = fix_text(refusal.fix, refusal.replacement)
            return AttributeRefusal(refusal.attribute, refusal.reason, fix, code)
    return None
