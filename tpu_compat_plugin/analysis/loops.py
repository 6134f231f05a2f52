"""What enters and leaves a loop's body.

XLA compiles a body once, with the shapes that enter it, so one pass over the body is the whole analysis:
a variable that the body changes enters as a run-time value, and must leave with the same shape.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tpu_compat_plugin.analysis.defaults import recorded_shapes
from tpu_compat_plugin.analysis.ops import Call
from tpu_compat_plugin.analysis.problems import Certainty, Kind
from tpu_compat_plugin.analysis.sizes import basis_of, ceil_div, guess, is_dynamic, is_guess
from tpu_compat_plugin.analysis.values import BOUNDED, RUN_TIME, Array, Shape, Value
from tpu_compat_plugin.graph.attributes import RecordedShape
from tpu_compat_plugin.graph.model import Body, Edge, Node

_FORWARDING_OPS = frozenset({"Identity", "NextIteration", "Switch", "Merge"})


@dataclass
class Loop:
    node: Node
    body: Body
    # Each variable outside the loop, inside the body, and as the body returns it.
    initial: Sequence[Value]
    entering: Sequence[Value]
    leaving: Sequence[Value]
    predicate: Value | None

    def varies(self, index: int) -> bool:
        return self.entering[index] is not self.initial[index]

    def limits(self) -> list[tuple[int, Value]]:
        """The tests `variable < limit` that must all hold for the loop to go on."""
        positions = {id(value): index for index, value in enumerate(self.entering) if self.varies(index)}
        found, pending, seen = [], [self.predicate] if self.predicate else [], set()
        while pending:
            test = pending.pop()
            if id(test) in seen or test.node is None or len(test.inputs) != 2:
                continue
            seen.add(id(test))
            if test.node.op == "LogicalAnd":
                pending += test.inputs
            elif test.node.op == "Less" and id(test.inputs[0]) in positions:
                found.append((positions[id(test.inputs[0])], test.inputs[1]))
        return found

    def counter(self, index: int) -> tuple[int, int] | None:
        """The start and the step of a variable that counts up."""
        result, start = self.leaving[index], _fixed_integer(self.initial[index])
        if result.node is None or result.node.op not in ("Add", "AddV2") or start is None:
            return None
        others = [source for source in result.inputs if source is not self.entering[index]]
        step = _fixed_integer(others[0]) if len(others) == 1 else None
        return (start, step) if step and step > 0 else None

    def most_steps(self) -> tuple[int | None, bool]:
        """A bound on the number of iterations, and whether the loop always makes that many."""
        counts = []
        limits = self.limits()
        for index, limit in limits:
            counter, end = self.counter(index), _fixed_integer(limit)
            if counter and end is not None:
                counts.append(max(ceil_div(end - counter[0], counter[1]), 0))
        return min(counts, default=None), len(counts) == _count_tests(self.predicate)


def _count_tests(predicate: Value | None, depth: int = 0) -> int:
    if predicate and predicate.node and predicate.node.op == "LogicalAnd" and depth < 4:
        return sum(_count_tests(test, depth + 1) for test in predicate.inputs)
    return 1


def _fixed_integer(value: Value) -> int | None:
    item = value.items[0] if value.items and value.known < BOUNDED else None
    return item if isinstance(item, int) and not is_guess(item) else None


def is_invariant(body: Body, index: int) -> bool:
    edge = body.results[index]
    node = edge[0] if edge else None
    while node and node.op in _FORWARDING_OPS and node.inputs and (node.op != "Merge" or len(node.inputs) == 1):
        node = node.inputs[0]
    return node is body.arguments[index]


def entering_value(body: Body, index: int, initial: Value) -> Value:
    if is_invariant(body, index):
        return initial
    content = initial.content
    if isinstance(content, Array):
        # An earlier iteration may have written it.
        content = content._replace(written=True)
    value = Value(initial.shape, RUN_TIME, content=content)
    value.node, value.inputs = body.arguments[index], (initial,)
    return value


def final_value(loop: Loop, index: int) -> Value:
    entering, leaving = loop.entering[index], loop.leaving[index]
    if not loop.varies(index):
        return entering
    content = leaving.content if isinstance(leaving.content, Array) else entering.content
    shape = entering.shape
    if (
        shape is not None
        and leaving.shape is not None
        and shape != leaving.shape
        and not basis_of(*shape, *leaving.shape).symbols
    ):
        # The loop is refused. What follows it was written for a shape that is not known here.
        pairs = enumerate(zip(shape, leaving.shape, strict=False))
        changed = tuple(old if old == new else guess(loop.node, (index, axis)) for axis, (old, new) in pairs)
        shape = changed if len(shape) == len(leaving.shape) else None
    value = Value(shape, RUN_TIME, content=content)
    value.node, value.inputs = loop.node, (leaving,)
    return value


def carried_shape(value: Value) -> Shape:
    if isinstance(value.content, Array):
        array = value.content
        return None if array.element is None else (array.size, *array.element)
    return value.shape


def declared_shape(edge: Edge | None) -> RecordedShape:
    shapes = recorded_shapes(edge[0]) if edge else []
    return shapes[edge[1]] if edge and edge[1] < len(shapes) else None


def check_variables(call: Call, loop: Loop) -> None:
    if loop.body.unconnected:
        _check_half_built(call, loop)
        return
    for index, (entering, leaving) in enumerate(zip(loop.entering, loop.leaving, strict=True)):
        if entering is not leaving:
            _check_variable(call, loop, index)


def _check_variable(call: Call, loop: Loop, index: int) -> None:
    entering, leaving = loop.entering[index], loop.leaving[index]
    before, after = carried_shape(entering), carried_shape(leaving)
    if before is after or ((entering.content or leaving.content) and (before is None or after is None)):
        return
    # TensorFlow has checked what the loop declares, so that much holds even where the analysis cannot tell.
    declared = None if entering.content else declared_shape((loop.body.arguments[index], 0))
    report = partial(call.report, value=entering, other=leaving, index=index)
    if before is None or after is None:
        if declared is None or -1 in declared:
            report(Kind.UNDECIDED)
    elif len(before) != len(after):
        report(Kind.LOOP_SHAPE)
    else:
        undecided = False
        for axis, (old, new) in enumerate(zip(before, after, strict=True)):
            basis = basis_of(old, new)
            if basis.guessed and basis_of(old).symbols != basis_of(new).symbols:
                undecided |= declared is None or declared[axis : axis + 1] == (-1,)
            elif old != new and not _is_stated(loop.body.results[index], axis, old, new):
                certainty = Certainty.AT_THIS_SIZE if basis.symbols and not basis.guessed else Certainty.ALWAYS
                report(Kind.LOOP_SHAPE, certainty=certainty, symbols=basis.symbols)
                return
            elif not is_dynamic(old) and entering.content is None and not loop.node.in_gradient:
                call.misread(new, leaving, "carries the variable on at its first size, padding included")
        if undecided:
            report(Kind.UNDECIDED)


def _is_stated(result: Edge | None, axis: int, old: int, new: int) -> bool:
    """True if `set_shape` says that an open dimension has the size that the loop needs."""
    stated = declared_shape(result) or ()
    return not basis_of(old).symbols and bool(basis_of(new).symbols) and stated[axis : axis + 1] == (old,)


def _check_half_built(call: Call, loop: Loop) -> None:
    for index in loop.body.unconnected:
        before, after = (
            declared_shape((loop.body.arguments[index], 0)),
            declared_shape(loop.body.results[index]),
        )
        if loop.body.results[index] and not _keeps_invariant(before, after):
            call.report(Kind.LOOP_REFUSED, value=loop.entering[index], other=loop.leaving[index], index=index)
            return
    call.report(Kind.UNDECIDED, "was left half built by an error")


def _keeps_invariant(invariant: RecordedShape, shape: RecordedShape) -> bool:
    if invariant is None:
        return True
    if shape is None or len(shape) != len(invariant):
        return False
    return all(wanted in (-1, size) for wanted, size in zip(invariant, shape, strict=True))
