"""The abstract interpreter: one pass over the graph at one trial size, as the compiler would make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import NamedTuple

from tpu_compat_plugin.analysis.bodies import Bodies, Evaluator, unknown_arguments
from tpu_compat_plugin.analysis.constant_inputs import Needs, check_input, needs_of
from tpu_compat_plugin.analysis.defaults import (
    INPUT_OPS,
    Inputs,
    default_outputs,
    has_open_dimensions,
)
from tpu_compat_plugin.analysis.frame import Frame, distinct, stamped
from tpu_compat_plugin.analysis.kernels import Gap, Kernels, Lack
from tpu_compat_plugin.analysis.liveness import results_of
from tpu_compat_plugin.analysis.ops import FUNCTIONS, WATCHED_OPS, Call
from tpu_compat_plugin.analysis.ops.arrays import STACK_OPS
from tpu_compat_plugin.analysis.ops.call import OpFunction, Result
from tpu_compat_plugin.analysis.ops.later_faults import PADDER_REFUSES, PADDING_READ, check_later_faults
from tpu_compat_plugin.analysis.ops.making import sized_by_second
from tpu_compat_plugin.analysis.ops.static_axes import STATIC_AXES, check_static_axes
from tpu_compat_plugin.analysis.placement import Placement
from tpu_compat_plugin.analysis.plain_trace import Retrace
from tpu_compat_plugin.analysis.problems import Kind, Problem
from tpu_compat_plugin.analysis.sizes import is_bounded
from tpu_compat_plugin.analysis.trail import size_origin
from tpu_compat_plugin.analysis.values import (
    FIXED,
    FOLDED,
    PER_CALL,
    RUN_TIME,
    UNLESS_PADDED,
    Array,
    Known,
    Undetermined,
    Value,
)
from tpu_compat_plugin.graph.malformed import MalformedGraph
from tpu_compat_plugin.graph.model import Body, Edge, Graph, Node
from tpu_compat_plugin.graph.ports import output_dtypes
from tpu_compat_plugin.targets import dtype_name, op_signature

# An op's function meets these when a graph's attributes or inputs do not fit the op.
_MISFITS = (Undetermined, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# What these compute always fits the op that TensorFlow made it for.
_TRUSTED_OPS = frozenset({"Const", "Shape", "ShapeN", "BroadcastGradientArgs", "InvertPermutation", "ConcatOffset"})
# TensorFlow folds no tensor over 10 MB: this many float32 elements.
_LARGEST_FOLDED = 10 * 2**20 // 4
# Evaluations allowed per node of the graph, and in all: distinct calls can multiply without end.
_WORK_PER_NODE, _SPARE_WORK = 10, 300_000
_AXIS_CHECKS: dict[str, Callable[[Call], None]] = {
    **dict.fromkeys(STATIC_AXES, check_static_axes),
    **dict.fromkeys(PADDING_READ | PADDER_REFUSES, check_later_faults),
}


class _Plan(NamedTuple):
    """How to evaluate all nodes of one op and set of attributes."""

    function: OpFunction | None
    control: Evaluator | None
    needs: Needs
    gap: Gap | None
    # When the result is known, if that does not follow from the inputs.
    known: Known | None


class Interpreter:
    def __init__(self, kernels: Kernels, placement: Placement, retrace: Retrace | None, trial_size: int) -> None:
        self.graph: Graph = kernels.graph
        self.target = kernels.target
        self.kernels = kernels
        self.placement = placement
        self.inputs = Inputs(trial_size, self.target.name == "tpu" and self.graph.logged.padded is not False)
        self.functions, self.implied_bounds, self.slice_gradients = retrace or Retrace(FUNCTIONS, {}, {})
        compiled_alone = (body for body in self.graph.bodies.values() if body.must_compile)
        self._results = {
            *results_of(self.graph),
            *(edge[0] for body in compiled_alone for edge in body.results if edge),
        }
        self._plans: dict[int, _Plan] = {}
        allowed_work = _SPARE_WORK + _WORK_PER_NODE * self.graph.node_count
        self.bodies = Bodies(self, allowed_work)
        self._spare_outputs = _WORK_PER_NODE * allowed_work

    def run(self) -> list[Problem]:
        top = self.graph.top
        frame = self.bodies.frames[top] = Frame(top)
        nodes = self.live(top)
        if not self._check_static_graph(frame, nodes):
            for node in nodes:
                if node not in frame.outputs:
                    self.step(frame, node)
        return distinct(frame.problems)

    def value(self, node: Node, port: int) -> Value:
        """As in the first call of the node's function."""
        if node.body not in self.bodies.frames:
            # Evaluating a dead loop or call still shows what its body would be given.
            caller = next(caller for caller, bodies in self.graph.callees.items() if node.body in bodies.values())
            self.value(caller, 0)
        frame = self.bodies.frames.get(node.body) or self.bodies.enter(node.body, unknown_arguments(node.body))
        return self.demand(frame, (node, port))

    def live(self, body: Body) -> list[Node]:
        compiled, host = self.placement.compiled, self.placement.host
        return [node for node in body.nodes if node in compiled or node in host]

    def _check_static_graph(self, frame: Frame, nodes: list[Node]) -> bool:
        """Where every shape is static, only evaluates what could go wrong. False if some shape is not."""
        if self.graph.callees or "Merge" in self.graph.ops:
            return False
        plans, suspects = self._plans, []
        quiet: set[int] = set()
        for node in nodes:
            key = id(node.attrs)
            if key in quiet:
                continue
            plan = plans.get(key) or self._plan(node)
            if node.op in INPUT_OPS and has_open_dimensions(node):
                return False
            if plan.needs or plan.gap or node.op in WATCHED_OPS:
                suspects.append((node, plan))
            else:
                quiet.add(key)
        for node, plan in suspects:
            if not (plan.gap or node.op in WATCHED_OPS) and all(
                self._is_trusted(frame, node, i) for i, _ in plan.needs
            ):
                continue
            self.demand(frame, (node, 0))
            if any(any(map(is_bounded, value.shape or ())) for value in frame.outputs[node]):
                return False
        return True

    def _is_trusted(self, frame: Frame, node: Node, index: int) -> bool:
        if index >= len(node.inputs) or node.inputs[index].op not in _TRUSTED_OPS:
            return False
        # TensorFlow does not check the output shape that a user gives a transposed convolution.
        if "BackpropInput" in node.op and not node.in_gradient:
            return False
        # The others are constant by nature, or have constant inputs of their own that are checked.
        return node.inputs[index].op != "InvertPermutation" or self.demand(frame, node.edge(index)).known <= FIXED

    def demand(self, frame: Frame, edge: Edge) -> Value:
        outputs, pending = frame.outputs, [edge[0]]
        while pending:
            node = pending[-1]
            missing = [source for source in node.inputs if source not in outputs]
            if missing:
                pending += missing
                continue
            pending.pop()
            if node not in outputs:
                self.step(frame, node)
        return frame.value(*edge)

    def _plan(self, node: Node) -> _Plan:
        op, signature = node.op, op_signature(node.op)
        control = self._input if op in INPUT_OPS else self.bodies.evaluator(node)
        known = None
        if op in self.target.metadata_ops:
            known = FIXED
        elif op in ("ReadVariableOp", "TPUReplicatedInput"):
            known = PER_CALL
        elif op != "Const" and (signature is None or signature.stateful or not signature.inputs):
            known = RUN_TIME
        plan = _Plan(self.functions.get(op), control, needs_of(node, self.target), self.kernels.gap(node), known)
        self._plans[id(node.attrs)] = plan
        return plan

    def step(self, frame: Frame, node: Node) -> None:
        function, control, needs, gap, known = self._plans.get(id(node.attrs)) or self._plan(node)
        outputs = frame.outputs
        try:
            if node.ports is None:
                inputs = [outputs[source][0] for source in node.inputs]
            else:
                inputs = [outputs[source][port] for source, port in zip(node.inputs, node.ports, strict=True)]
        except LookupError:
            inputs = [self.demand(frame, edge) for edge in node.edges()]
        if known is None:
            known = FOLDED
            for value in inputs:
                if value.known > known:
                    known = value.known
        if self.implied_bounds and node.op in STACK_OPS and inputs:
            inputs[-1] = self._implied_bound(frame, node.inputs[-1], inputs[-1])
        if node in self.slice_gradients:
            sizes = self.demand(frame, self.slice_gradients[node])
            function, needs, inputs = sized_by_second, (), [inputs[0], sizes]
        for index, need in needs:
            if index < len(inputs) and inputs[index].known > FOLDED:
                inputs[index] = check_input(node, index, need, inputs[index], self.target, frame.problems)
        call = Call(node, inputs, frame.problems)
        if control:
            outputs[node] = control(frame, call)
            if gap:
                frame.problems.append(Problem(Kind.KERNEL_GAP, node))
            return
        if node.op in _AXIS_CHECKS:
            with suppress(*_MISFITS):
                _AXIS_CHECKS[node.op](call)
        try:
            result: Result = function(call, *inputs) if function else default_outputs(node, known)  # type: ignore[assignment]
        except _MISFITS:
            result = list(default_outputs(node, known))
        if type(result) is tuple:
            if known == FOLDED and prod(map(int, result)) > _LARGEST_FOLDED:
                known = FIXED
            value = Value(result, known)
            value.node, value.inputs = node, inputs
            outputs[node] = (value,)
        else:
            outputs[node] = stamped(node, inputs, result, known)
            self._spare_outputs -= len(outputs[node])
            if self._spare_outputs < 0:
                raise MalformedGraph("its nodes declare far more outputs than a real graph of its size has")
        if gap:
            self._note_gap(frame, node, gap, known, inputs)
        if node in self.placement.host:
            crossing = [self.inputs.from_host(node, port, value) for port, value in enumerate(outputs[node])]
            outputs[node] = stamped(node, inputs, list(crossing), known)

    def _note_gap(self, frame: Frame, node: Node, gap: Gap, known: Known, inputs: list[Value]) -> None:
        """TensorFlow folds an op on constants before it looks for the op's kernel."""
        if known not in (FOLDED, UNLESS_PADDED) or not self._can_fold(node, gap):
            frame.problems.append(Problem(Kind.KERNEL_GAP, node))
        elif known == UNLESS_PADDED:
            padded = next(size_origin(value).padded for value in inputs if value.known == known)
            frame.problems.append(Problem(Kind.KERNEL_GAP, node, padded=padded or node))

    def _can_fold(self, node: Node, gap: Gap) -> bool:
        if gap.lack is Lack.KNOWLEDGE or node in self._results:
            return False
        holds_variant = any(dtype_name(dtype) == "variant" for dtype in output_dtypes(node))
        return not holds_variant and not self.kernels.on_host.gap(node)

    def _implied_bound(self, frame: Frame, maximum: Node, given: Value) -> Value:
        # Taken out meanwhile, in case the limit depends on this very buffer.
        edge = self.implied_bounds.pop(maximum, None)
        if edge is None:
            return given
        limit = self.demand(frame, edge)
        self.implied_bounds[maximum] = edge
        if isinstance(limit.content, Array):
            return Value((), FIXED, (limit.content.size,)).made_by(maximum, ())
        return Value((), limit.known).made_by(maximum, (limit,))

    def _input(self, frame: Frame, call: Call) -> Sequence[Value]:
        return stamped(call.node, (), list(self.inputs.values(call.node)), PER_CALL)
