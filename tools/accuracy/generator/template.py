"""Reads the tables in templates/.

A table has groups, each headed `[name]`, of lines such as

    a ... -> a//2 ... if a%2==0 :: tf.split($x, 2)[<<0|1>>]

Left of `::` are the shapes of the operand and the result, and a condition. A lower-case letter is a
dimension, an upper-case one is a dimension whose size the source can spell, and `...` is any others.
In a result, `~a` is a new dimension of at most `a`. On the right, `<<|>>` is a random choice and `$`
marks an operand; operands.py lists those.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from tools.accuracy.generator.program import Dim, Program, Shape

REST = "..."


@functools.cache
def table(name: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    text = (Path(__file__).parent / "templates" / f"{name}.txt").read_text(encoding="utf-8")
    for line in text.splitlines():
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            lines = groups[heading[1]] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    return groups


def choose(program: Program, text: str) -> str:
    """Make each choice, the innermost first."""
    innermost = re.compile(r"<<((?:(?!<<|>>).)*)>>")
    while innermost.search(text):
        text = innermost.sub(lambda choice: program.pick(*choice[1].split("|")), text)
    return text


def evaluate(expression: str, dims: dict[str, Dim]) -> int:
    return int(eval(expression, {"min": min}, {name: dim.size for name, dim in dims.items()}))


@dataclass(frozen=True)
class Template:
    operand: tuple[str, ...]
    result: tuple[str, ...]
    condition: str
    code: str

    @classmethod
    def parse(cls, line: str) -> Template:
        shapes, code = line.split(" :: ")
        shapes, _, condition = shapes.partition(" if ")
        operand, result = shapes.split("->")
        return cls(tuple(operand.split()), tuple(result.split()), condition or "True", code)

    def rank_for(self, rank: int) -> int:
        """The rank nearest to this one that the operand can have."""
        return max(rank, len(self.operand) - 1) if REST in self.operand else len(self.operand)

    def axes(self, rank: int) -> dict[str, int]:
        split = self.operand.index(REST) if REST in self.operand else rank
        return {
            letter: index if index < split else index + rank - len(self.operand)
            for index, letter in enumerate(self.operand)
            if letter != REST
        }

    def dims(self, shape: Shape) -> dict[str, Dim]:
        return {letter: shape[axis] for letter, axis in self.axes(len(shape)).items()}

    def fits(self, shape: Shape) -> bool:
        dims = self.dims(shape)
        spelt = all(not dim.symbol for letter, dim in dims.items() if letter.isupper())
        return spelt and bool(evaluate(self.condition, dims))

    def result_shape(self, program: Program, shape: Shape, dims: dict[str, Dim]) -> Shape:
        named = self.axes(len(shape)).values()
        result: list[Dim] = []
        for term in self.result:
            if term == REST:
                result += [dim for axis, dim in enumerate(shape) if axis not in named]
            elif term in dims:
                result.append(dims[term])
            else:
                size = evaluate(term.lstrip("~"), dims)
                unknown = term[0] == "~" or any(
                    dims[name].symbol for name in re.findall(r"\b\w\b", term) if name in dims
                )
                result.append(program.unknown(size) if unknown else Dim(size))
        return tuple(result)
