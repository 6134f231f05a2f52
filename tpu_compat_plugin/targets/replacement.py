"""Code that a compiler refuses, beside code that it accepts. The tests run both."""

from __future__ import annotations

from typing import NamedTuple


class Replacement(NamedTuple):
    """`before` and `after` are statements, with `tf` in scope. The last of each assigns the result."""

    before: str
    after: str
    # The names that both read, with test values, as keyword arguments: "x=floats(2, 3), n=ints(4, below=3)".
    inputs: str
    # A sentence on how the results differ; None if they are the same.
    changes: str | None = None
    # True if it is the gradient with respect to the first input that is refused.
    gradient: bool = False

    @property
    def code(self) -> str:
        before = "".join(f"#   {line}\n" for line in self.before.splitlines())
        return f"# Instead of\n{before}{self.after}"


def fix_text(fix: str, replacement: Replacement | None) -> str:
    """The fix, and what it changes."""
    return f"{fix} {replacement.changes}" if replacement and replacement.changes else fix
