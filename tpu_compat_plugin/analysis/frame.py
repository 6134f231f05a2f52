"""What one evaluation of a body has found."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from tpu_compat_plugin.analysis.defaults import recorded_shape
from tpu_compat_plugin.analysis.ops.call import Result
from tpu_compat_plugin.analysis.problems import Problem
from tpu_compat_plugin.analysis.values import Known, Value
from tpu_compat_plugin.graph.model import Body, Node


class Frame:
    """One evaluation of a body."""

    __slots__ = ("body", "outputs", "problems")

    def __init__(self, body: Body) -> None:
        self.body = body
        self.outputs: dict[Node, Sequence[Value]] = {}
        self.problems: list[Problem] = []

    def value(self, node: Node, port: int) -> Value:
        outputs = self.outputs[node]
        if port < len(outputs):
            return outputs[port]
        return Value(recorded_shape(node, port)).made_by(node, ())


def stamped(node: Node, inputs: Sequence[Value], result: Result, known: Known) -> list[Value]:
    """An op's outputs as values. Those that it only passes on keep their maker."""
    values = []
    for port, output in enumerate(result if isinstance(result, list) else [result]):
        if not isinstance(output, Value):
            output = Value(recorded_shape(node, port) if output is None else output, known)
        elif output.shape is None and output.node and (shape := recorded_shape(node, port)) is not None:
            output = Value(shape, output.known, content=output.content)
        if output.node is None:
            output.node, output.inputs = node, inputs
        values.append(output)
    return values


def distinct(problems: Iterable[Problem]) -> list[Problem]:
    first: dict[Hashable, Problem] = {}
    for problem in problems:
        first.setdefault((problem.site, problem.certainty, problem.guard is None), problem)
    return list(first.values())
