"""The shape of a piece of advice."""

from __future__ import annotations

from typing import NamedTuple

from tpu_compat_plugin.targets.replacement import Replacement, fix_text


class Advice(NamedTuple):
    # The ops that it is written for, separated by spaces; for a family, a regular expression.
    ops: str
    # Python functions and Keras layers that make these ops.
    apis: tuple[str, ...]
    # Backticks mark code.
    text: str
    replacement: Replacement | None = None

    @property
    def fix(self) -> str:
        return fix_text(self.text, self.replacement)

    @property
    def fix_code(self) -> str | None:
        return self.replacement.code if self.replacement else None
