"""What the analysis says of single nodes, tensors and loops, for people to read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from tpu_compat_plugin.analysis.kernels import (
    REFERENCE_VARIABLE_OPS,
    STRUCTURAL_OPS,
    TPU_REGION_OPS,
    TPU_TRANSFER_OPS,
    Lack,
    compiled_as,
    dtypes_text,
    needs_no_kernel,
)
from tpu_compat_plugin.analysis.loops import Loop, carried_shape
from tpu_compat_plugin.analysis.plain_trace import OPTIONAL_OPS
from tpu_compat_plugin.analysis.problems import Kind
from tpu_compat_plugin.analysis.sizes import is_bounded
from tpu_compat_plugin.analysis.trail import follow
from tpu_compat_plugin.analysis.values import BOUNDED, Array, Value, shape_text
from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.graph.ports import output_dtype
from tpu_compat_plugin.targets import Target, dtype_name

if TYPE_CHECKING:
    from tpu_compat_plugin.analysis.facts import Analysis

StatusKind = Literal["supported", "unsupported", "host", "removed", "unknown"]
DEVICE_NAMES = {"tpu": "TPU", "xla-cpu": "XLA CPU", "xla-gpu": "XLA GPU", "cpu": "CPU", "gpu": "GPU"}
DROPPED_CHECK_OPS = frozenset({"Assert", "CheckNumerics"})


@dataclass(frozen=True)
class OpStatus:
    kind: StatusKind
    reason: str


@dataclass(frozen=True)
class TensorDescription:
    # Such as "float32[batch, <=8, ?]": a name is fixed at compile time, "<=" is bounded, "?" is unknown.
    text: str
    # True if some dimension is only known at run time.
    dynamic: bool


@dataclass(frozen=True)
class LoopVariable:
    index: int
    name: str
    enters: str
    leaves: str
    changes: bool


_UNUSED = OpStatus("removed", "No result or side effect needs it, so it is pruned before compilation.")
_FOLDED = OpStatus("removed", "It has no kernel here, but it only reads constants, so it is computed beforehand.")
_RETRACED = OpStatus("removed", "Only a trace made outside XLA holds it; tracing for the target leaves it out.")
_REGION = OpStatus("removed", "It marks out the TPU region, and is rewritten before compilation.")
_CHECK = OpStatus("removed", "XLA compiles it to nothing, so it checks nothing.")
_CONTROL = OpStatus("supported", "It is TF1 control flow, which becomes a loop or a branch.")
_TRANSFER = OpStatus("supported", "It passes data between the TPU and its host.")
_INLINED = OpStatus("supported", "Functions are inlined, so only the ops inside them need kernels.")
_REFERENCE = OpStatus("supported", "It is a reference variable; a TPU trace makes a resource variable instead.")


def status_of(analysis: Analysis, node: Node) -> OpStatus:
    placement, target = analysis.placement, analysis.target
    if node.op in TPU_REGION_OPS and target.name == "tpu":
        return _REGION
    if node not in placement.compiled:
        return OpStatus("host", placement.host[node]) if node in placement.host else _UNUSED
    if node in analysis.refused:
        return _refused(analysis, node)
    if analysis.kernels.gap(node):
        return _RETRACED if node.op in OPTIONAL_OPS else _FOLDED
    if node.op in DROPPED_CHECK_OPS and target.is_xla:
        return _CHECK
    if node.op in REFERENCE_VARIABLE_OPS and target.is_xla:
        return _REFERENCE
    if needs_no_kernel(node, analysis.graph):
        return _CONTROL if node.op in STRUCTURAL_OPS else _INLINED
    if node.op in TPU_TRANSFER_OPS and target.name == "tpu":
        return _TRANSFER
    loop = analysis.loop(node)
    if loop:
        return OpStatus("supported", f"It compiles to a loop. {bound_text(loop)}")
    return _supported(target, compiled_as(node, target))


@lru_cache(maxsize=4096)
def _supported(target: Target, op: str) -> OpStatus:
    dtypes: dict[str, frozenset[int]] = {}
    for kernel in target.kernels(op):
        for attribute, allowed in kernel.items():
            dtypes[attribute] = allowed | dtypes.get(attribute, frozenset())
    listed = "; ".join(f"`{attribute}`: {dtypes_text(allowed)}" for attribute, allowed in dtypes.items())
    reason = f"`{op}` has a {DEVICE_NAMES[target.name]} kernel in TensorFlow {target.tf_version}"
    reason += f" ({listed})." if listed else "."
    fixed = [f"`{name}`" for name, need in target.constant_inputs(op).items() if need != "any"]
    if fixed:
        reason += f" Its {' and '.join(fixed)} must be known at compile time."
    elif target.is_xla and op != "Const":
        reason += " Its inputs may be computed at run time."
    return OpStatus("supported", reason)


def _refused(analysis: Analysis, node: Node) -> OpStatus:
    gap, device = analysis.gap(node), DEVICE_NAMES[analysis.target.name]
    if gap.refusal:
        return OpStatus("unsupported", gap.refusal.reason)
    if gap.lack is Lack.KNOWLEDGE:
        subject = f"its {dtype_name(gap.dtype)}" if gap.dtype else "it"
        return OpStatus("unknown", f"No TensorFlow in the tables has {subject}: it is custom, or newer.")
    if gap.lack is Lack.DTYPE:
        reason = f"Its {device} kernel does not take {dtype_name(gap.dtype)}, only {dtypes_text(gap.allowed)}."
        return OpStatus("unsupported", reason)
    return OpStatus("unsupported", f"It has no {device} kernel in TensorFlow {analysis.target.tf_version}.")


def bound_text(loop: Loop) -> str:
    """Where the number of iterations comes from."""
    steps, exact = loop.most_steps()
    limits = [limit for _, limit in loop.limits()]
    fixed = [limit for limit in limits if limit.known < BOUNDED and limit.node]
    if steps is None or not fixed:
        return "Its trip count is found at run time, which is fine unless a gradient is taken through it."
    # A limit that is read from a shape leads back to the op that reads it.
    origin = follow(fixed[0], lambda value, source: source.known < BOUNDED and source.items is not None)[0]
    assert origin.node and fixed[0].node
    source = f"`{fixed[0].node.name}`"
    if origin.node.op == "Shape" and origin.inputs and origin.inputs[0].node:
        source += f", a dimension of `{origin.inputs[0].node.name}` {shape_text(origin.inputs[0].shape)}"
    text = f"It runs {'' if exact else 'at most '}{steps} times; that bound comes from {source}."
    early = next((limit.node for limit in limits if limit.known >= BOUNDED and limit.node), None)
    return f"{text} `{early.name}` can end it sooner at run time." if early else text


def describe_value(value: Value, dtype: int) -> TensorDescription:
    name = dtype_name(dtype) if dtype else "tensor"
    if isinstance(value.content, Array):
        array = value.content
        return TensorDescription(f"array of {array.size} x {shape_text(array.element)}", is_bounded(array.size))
    if name in ("resource", "variant") or value.shape is None:
        return TensorDescription(name, False)
    return TensorDescription(name + shape_text(value.shape), any(map(is_bounded, value.shape or ())))


def variable_name(analysis: Analysis, loop: Loop, index: int) -> str:
    """The user's name for it where a capture kept that; otherwise the name of its initial value's node."""
    # A TF1 loop has no node of its own, so each `Enter` carries one name.
    holder, position = (loop.body.arguments[index], 0) if loop.body.predicate else (loop.node, index)
    origin = analysis.graph.logged.origins(holder.place)
    return (origin and origin.variable_names.get(position)) or loop.node.inputs[index].name


def describe_loop(analysis: Analysis, loop: Loop) -> tuple[LoopVariable, ...]:
    """The variables that the body assigns."""
    problems = analysis.problems(Kind.LOOP_SHAPE, Kind.LOOP_REFUSED)
    changed = {problem.index for problem in problems if problem.node is loop.node}
    variables = []
    for index, argument in enumerate(loop.body.arguments):
        if loop.varies(index):
            entering, leaving = loop.entering[index], loop.leaving[index]
            # An array is allocated before the loop, with the element shape that the body gives it.
            entering = leaving if entering.content and carried_shape(entering) is None else entering
            texts = [describe_value(value, output_dtype(argument, 0)).text for value in (entering, leaving)]
            name = variable_name(analysis, loop, index)
            variables.append(LoopVariable(index, name, texts[0], texts[1], index in changed))
    return tuple(variables)
