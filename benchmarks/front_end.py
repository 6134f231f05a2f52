"""Prints the seconds that the TPU front end spends lowering a graph. Needs tensorflow-tpu."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any
from unittest import mock

from tensorflow.python.eager.context import Context

from tpu_compat_plugin.compiler.child.lower import find_compiler, lower
from tpu_compat_plugin.compiler.protocol import Request


def main() -> None:
    if not find_compiler().is_tpu:
        sys.exit("This Python has no tensorflow-tpu.")
    get_compiler_ir = Context.get_compiler_ir

    # Only the compiler is timed: not importing TensorFlow, nor loading the graph.
    def timed(*arguments: Any) -> None:
        started = time.perf_counter()
        get_compiler_ir(*arguments)
        print(time.perf_counter() - started)

    with mock.patch.object(Context, "get_compiler_ir", timed):
        answer = lower(Request(Path(sys.argv[1]).read_bytes(), outputs=("Identity",)))
    if answer.outcome != "compiles":
        sys.exit(f"The step was not lowered: {answer.summary}")


if __name__ == "__main__":
    main()
