"""Decides which problems hold for a graph whose input dimensions are open."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from tpu_compat_plugin.analysis.interpreter import Interpreter
from tpu_compat_plugin.analysis.problems import Certainty, Kind, Problem
from tpu_compat_plugin.analysis.sizes import TRIAL_SIZES


def run_trials(make_interpreter: Callable[[int], Interpreter]) -> tuple[Interpreter, list[Problem]]:
    """Returns the interpreter of the small trial, and problems that hold always or at some sizes."""
    first = make_interpreter(TRIAL_SIZES[0])
    trials = [first.run()]
    if first.bodies.saw_size_guard or any(problem.certainty is Certainty.AT_THIS_SIZE for problem in trials[0]):
        trials.append(make_interpreter(TRIAL_SIZES[1]).run())
    settled: dict[object, Problem] = {}
    for problem in _settle(trials):
        earlier = settled.setdefault(problem.site, problem)
        if _weight(problem) > _weight(earlier):
            settled[problem.site] = problem
    return first, list(settled.values())


def _weight(problem: Problem) -> tuple[bool, bool]:
    return problem.certainty is Certainty.ALWAYS, problem.guard is None


def _settle(trials: list[list[Problem]]) -> Iterator[Problem]:
    in_every_trial = set.intersection(*({problem.site for problem in problems} for problems in trials))
    # An op that demands a particular size shows that the program is not run at the trial sizes.
    pinned = {
        symbol
        for problem in trials[0]
        if problem.certainty is Certainty.UNLESS_SIZES_FIT and not problem.guard and not problem.node.in_gradient
        for symbol in problem.symbols
    }
    for trial, problems in enumerate(trials):
        for problem in problems:
            # A branch that tests a size shows that the program meets sizes on both sides of the test.
            expected = problem.guard is not None and not problem.guard.symbols.isdisjoint(problem.symbols)
            if problem.certainty is Certainty.ALWAYS:
                if trial == 0:
                    yield problem
            elif expected and trial == 0:
                yield replace(problem, certainty=Certainty.ALWAYS)
            elif problem.certainty is Certainty.AT_THIS_SIZE and pinned.isdisjoint(problem.symbols):
                if problem.site in in_every_trial:
                    yield replace(problem, certainty=Certainty.ALWAYS)
                elif expected or problem.kind is Kind.LOOP_SHAPE:
                    yield replace(problem, certainty=Certainty.AT_SOME_SIZES)
