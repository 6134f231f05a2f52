"""Times whole commands, start-up included, and prints figures beside their goals."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.inputs import ROOT

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def check(path: Path) -> Command:
    return [Path(sys.executable).with_name("tpu-compat"), "check", path]


def floor(path: Path) -> Command:
    return [sys.executable, "-m", "benchmarks.floor", path]


def _run(command: Command) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    # `check` exits with 1 for its findings, and so does Python for an exception.
    if process.returncode not in (0, 1) or "Traceback" in output:
        raise RuntimeError(f"{command} exited with {process.returncode}:\n{output[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def side_by_side(rounds: int, *commands: Command) -> list[Cost]:
    """The median cost of each. They take turns, so that a change in the machine's load reaches all."""
    costs = zip(*([_run(command) for command in commands] for _ in range(rounds)), strict=True)
    return [
        Cost(
            statistics.median(cost.seconds for cost in each),
            statistics.median(cost.megabytes for cost in each),
        )
        for each in costs
    ]


def at_most(name: str, value: float, goal: float, unit: str = "x") -> None:
    _print_figure(name, value, unit, f"at most {goal:g}{unit}", value <= goal)


def at_least(name: str, value: float, goal: float, unit: str = "x") -> None:
    _print_figure(name, value, unit, f"at least {goal:g}{unit}", value >= goal)


def _print_figure(name: str, value: float, unit: str, goal: str, met: bool) -> None:
    print(f"    {name}: {value:.2f}{unit} ({goal}: {'met' if met else 'MISSED'})", flush=True)
