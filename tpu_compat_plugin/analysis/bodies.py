"""Evaluates the nodes that run other bodies: calls, branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tpu_compat_plugin.analysis import branches, loops
from tpu_compat_plugin.analysis.defaults import default_outputs, recorded_shape
from tpu_compat_plugin.analysis.frame import Frame, distinct, stamped
from tpu_compat_plugin.analysis.ops import Call
from tpu_compat_plugin.analysis.problems import Guard, Kind, Problem
from tpu_compat_plugin.analysis.sizes import basis_of
from tpu_compat_plugin.analysis.values import RUN_TIME, Array, Value
from tpu_compat_plugin.graph.model import BRANCH_OPS, LOOP_OPS, Body, Node

if TYPE_CHECKING:
    from tpu_compat_plugin.analysis.interpreter import Interpreter

Evaluator = Callable[[Frame, Call], Sequence[Value]]


def unknown_arguments(body: Body) -> list[Value]:
    return [Value(recorded_shape(argument, 0)).made_by(argument, ()) for argument in body.arguments]


class Bodies:
    def __init__(self, interpreter: Interpreter, allowed_work: int) -> None:
        self._interpreter = interpreter
        self.graph = interpreter.graph
        self.placement = interpreter.placement
        # The first evaluation of each body and each loop.
        self.frames: dict[Body, Frame] = {}
        self.loops: dict[Node, loops.Loop] = {}
        # True once a branch's predicate has depended on an open dimension.
        self.saw_size_guard = False
        self._summaries: dict[Hashable, Frame] = {}
        self._work_left = allowed_work

    def evaluator(self, node: Node) -> Evaluator | None:
        """None if the node is no part of control flow."""
        if node not in self.graph.callees:
            return self._merge if node.op in ("Merge", "RefMerge") else None
        if self.graph.is_call(node):
            return self._call
        return self._loop if node.op in LOOP_OPS else self._branch if node.op in BRANCH_OPS else self._other_bodies

    def enter(self, body: Body, arguments: Sequence[Value]) -> Frame:
        frame = Frame(body)
        self.frames.setdefault(body, frame)
        for argument, value in zip(body.arguments, arguments, strict=True):
            if value.shape is None and (shape := recorded_shape(argument, 0)) is not None:
                value = Value(shape, value.known, content=value.content).made_by(argument, (value,))
            frame.outputs[argument] = (value,)
        return frame

    def _run_body(self, caller: Call, body: Body, arguments: Sequence[Value]) -> Frame:
        frame = self.enter(body, arguments)
        self._work_left -= len(body.nodes)
        if self._work_left < 0 and self.frames[body] is not frame:
            caller.report(Kind.UNDECIDED, "is one of too many distinct calls to follow")
            return self.frames[body]
        outputs = frame.outputs
        for node in self._interpreter.live(body):
            if node not in outputs:
                self._interpreter.step(frame, node)
        frame.problems = distinct(frame.problems)
        return frame

    def _results(self, caller: Node, frame: Frame) -> list[Value]:
        """Those that nothing uses are left unknown, unless the caller itself is dead and is only asked about."""
        live = caller in self.placement.compiled or caller in self.placement.host
        return [
            self._interpreter.demand(frame, edge)
            if edge and (not live or edge[0] in frame.outputs)
            else Value(None).made_by(caller, ())
            for edge in frame.body.results
        ]

    def _call(self, frame: Frame, call: Call) -> Sequence[Value]:
        body = self.graph.callees[call.node]["f"]
        arguments = call.inputs[: len(body.arguments)]
        if body.must_compile:
            sent = zip(body.arguments, call.node.inputs, strict=False)
            for argument in (argument for argument, source in sent if source in self.placement.host):
                if self._interpreter.kernels.gap(argument):
                    frame.problems.append(Problem(Kind.KERNEL_GAP, argument))
        key = (body, *[argument.key() for argument in arguments])
        summary = self._summaries.get(key)
        if summary is None:
            summary = self._summaries[key] = self._run_body(call, body, arguments)
            results = self._results(call.node, summary)
        else:
            # The summary's values lead back to another caller's arguments.
            results = [result.made_by(call.node, arguments) for result in self._results(call.node, summary)]
        frame.problems += summary.problems
        return results

    def _branch(self, frame: Frame, call: Call) -> Sequence[Value]:
        node, (selector, *arguments) = call.node, call.inputs
        bodies = dict(enumerate(self.graph.callees[node].values()))
        count = len(bodies)
        taken = branches.taken_branch(node, selector, count)
        guard = None
        if taken is not None:
            guard = Guard(node, basis_of(*selector.items or ()).symbols)
            self.saw_size_guard |= bool(guard.symbols)
            if "Case" in node.op:
                bodies, taken = {taken: bodies[taken]}, 0
        results = []
        for index, (position, body) in enumerate(bodies.items()):
            inner = self._run_body(call, body, [branches.as_seen_in(position, count, given) for given in arguments])
            skipped = guard and index != taken
            frame.problems += [replace(p, guard=p.guard or guard) if skipped else p for p in inner.problems]
            results.append(self._results(call.node, inner))
        if "If" in node.op:
            branches.check_bounds(call, *results)
        by_result = enumerate(zip(*results, strict=True))
        return [branches.join(call, index, options, selector, taken) for index, options in by_result]

    def _merge(self, frame: Frame, call: Call) -> Sequence[Value]:
        inputs = call.inputs
        if len(inputs) < 2:
            return inputs
        return [branches.join(call, 0, inputs, None, None), Value(()).made_by(call.node, inputs)]

    def _loop(self, frame: Frame, call: Call) -> Sequence[Value]:
        callees = self.graph.callees[call.node]
        body = callees["body"]
        entering = [loops.entering_value(body, index, value) for index, value in enumerate(call.inputs)]
        inner = self._run_body(call, body, entering)
        leaving = self._results(call.node, inner)
        predicate = inner.value(body.predicate, 0) if body.predicate in inner.outputs else None
        frame.problems += inner.problems
        if "cond" in callees:
            # The compiler tests the condition with the arrays that the body has allocated.
            arguments = [
                new if isinstance(new.content, Array) else old for old, new in zip(entering, leaving, strict=True)
            ]
            condition = self._run_body(call, callees["cond"], arguments)
            predicate = next(iter(self._results(call.node, condition)), None)
            frame.problems += condition.problems
        loop = loops.Loop(call.node, body, call.inputs, entering, leaving, predicate)
        self.loops.setdefault(call.node, loop)
        loops.check_variables(call, loop)
        return [loops.final_value(loop, index) for index in range(len(entering))]

    def _other_bodies(self, frame: Frame, call: Call) -> Sequence[Value]:
        """An op that runs functions in some way of its own."""
        for body in self.graph.callees[call.node].values():
            if not self.placement.compiled.isdisjoint(body.nodes):
                frame.problems += self._run_body(call, body, unknown_arguments(body)).problems
        return stamped(call.node, call.inputs, list(default_outputs(call.node, RUN_TIME)), RUN_TIME)
