"""The analysis of one graph for one target, which every rule and view queries."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property, partial

from tpu_compat_plugin.analysis.interpreter import Interpreter
from tpu_compat_plugin.analysis.kernels import Gap, Kernels, Lack
from tpu_compat_plugin.analysis.liveness import results_of
from tpu_compat_plugin.analysis.loops import Loop
from tpu_compat_plugin.analysis.placement import SOFT_PLACEMENT, place
from tpu_compat_plugin.analysis.plain_trace import OPTIONAL_OPS, retrace_of
from tpu_compat_plugin.analysis.problems import Kind, Problem
from tpu_compat_plugin.analysis.status import (
    LoopVariable,
    OpStatus,
    TensorDescription,
    describe_loop,
    describe_value,
    status_of,
)
from tpu_compat_plugin.analysis.trials import run_trials
from tpu_compat_plugin.analysis.values import Value
from tpu_compat_plugin.graph.model import Graph, Node
from tpu_compat_plugin.graph.ports import output_dtype
from tpu_compat_plugin.targets import Target, dtype_name

# What goes wrong without XLA too.
_RUNTIME_KINDS = frozenset({Kind.KERNEL_GAP, Kind.LOOP_REFUSED, Kind.ARRAY_UNALLOCATED, Kind.ARRAY_UNWRITTEN})
# What the front end accepts.
_LATER_KINDS = frozenset({Kind.SLICE_MISREAD, Kind.PADDING_READ, Kind.PADDER_REFUSES})


class Analysis:
    def __init__(self, graph: Graph, target: Target) -> None:
        self.graph = graph
        self.target = target
        self.kernels = Kernels(graph, target)
        self.placement = place(graph, target)
        retrace = retrace_of(graph) if target.is_xla else None
        # True if what only a trace outside XLA holds is overlooked.
        self.retraced = retrace is not None
        self._interpreter, problems = run_trials(partial(Interpreter, self.kernels, self.placement, retrace))
        self._problems: dict[Kind, list[Problem]] = defaultdict(list)
        self._padded: list[Problem] = []
        for problem in problems:
            if self._counts(problem):
                (self._padded if problem.padded else self._problems[problem.kind]).append(problem)
        self._drop_echoes()
        # Where run-time values come from, as far as the rules have asked. Findings share most of their way back.
        self.run_time_roots: dict[Value, Value] = {}
        # The nodes that reach the compiler, and that it has no kernel for.
        self.refused = {problem.node for problem in self._problems[Kind.KERNEL_GAP]}

    def _drop_echoes(self) -> None:
        """Nothing fits in the gradient of a loop whose shapes change; that is the loop's fault."""
        if any(not problem.node.in_gradient for problem in self._problems[Kind.LOOP_SHAPE]):
            for kind in (Kind.LOOP_SHAPE, Kind.INVALID_SHAPE, Kind.ARRAY_SHAPES):
                self._problems[kind] = [problem for problem in self._problems[kind] if not problem.node.in_gradient]

    def _counts(self, problem: Problem) -> bool:
        node = problem.node
        if node not in self.placement.compiled or not (self.target.is_xla or problem.kind in _RUNTIME_KINDS):
            return problem.kind is Kind.LOOP_REFUSED
        if problem.kind is not Kind.KERNEL_GAP:
            return True
        if self.retraced and node.op in OPTIONAL_OPS:
            return False
        gap = self.gap(node)
        movable = gap.lack is Lack.KERNEL or dtype_name(gap.dtype) == "string"
        if self.placement.soft_placement and movable:
            if node not in self.graph.callees:
                self.placement.move_to_host(node, SOFT_PLACEMENT)
            return False
        if self.target.name == "gpu" and not self.kernels.on_host.gap(node):
            self.placement.move_to_host(node, "It has no GPU kernel, so TensorFlow runs it on the CPU.")
            return False
        return True

    @property
    def has_open_dimensions(self) -> bool:
        return self._interpreter.inputs.opened_any

    @cached_property
    def will_be_padded(self) -> bool:
        """True if the graph or a captured dataset shows that `TPUStrategy` pads the open input dimensions."""
        graph = self.graph
        mapped = "TPUReplicateMetadata" in graph.ops and any(node.attr("padding_map") for node in graph.nodes())
        return bool(graph.logged.padded) or mapped

    @cached_property
    def results(self) -> list[Node]:
        return results_of(self.graph)

    def problems(self, *kinds: Kind) -> list[Problem]:
        """Those that hold with static input shapes."""
        return [problem for kind in kinds for problem in self._problems[kind]]

    def problems_when_padded(self) -> list[Problem]:
        return [problem for problem in self._padded if problem.kind not in _LATER_KINDS]

    def later_faults(self, kind: Kind) -> list[Problem]:
        """Nearly every logged graph has an open dimension, so that only counts if it will be padded."""
        padded = [problem for problem in self._padded if problem.kind is kind]
        return self._problems[kind] + (padded if padded and self.will_be_padded else [])

    def compiled_nodes(self, ops: frozenset[str]) -> list[Node]:
        if self.graph.ops.isdisjoint(ops):
            return []
        return [node for node in self.graph.nodes() if node.op in ops and node in self.placement.compiled]

    def gap(self, node: Node) -> Gap:
        """What the target lacks for a node that it refuses."""
        gap = self.kernels.gap(node)
        assert gap
        return gap

    def value(self, node: Node, port: int = 0) -> Value:
        return self._interpreter.value(node, port)

    def loop(self, node: Node) -> Loop | None:
        return self._interpreter.bodies.loops.get(node)

    def loops(self) -> list[Loop]:
        return list(self._interpreter.bodies.loops.values())

    def status(self, node: Node) -> OpStatus:
        return status_of(self, node)

    def describe(self, node: Node, port: int = 0) -> TensorDescription:
        return describe_value(self.value(node, port), output_dtype(node, port))

    def loop_variables(self, node: Node) -> tuple[LoopVariable, ...]:
        loop = self.loop(node)
        return describe_loop(self, loop) if loop else ()
