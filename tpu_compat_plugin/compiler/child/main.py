"""Run as a script: says which compiler this Python has, then answers each pickled Request on a line."""

from __future__ import annotations

import dataclasses
import json
import os
import pickle
import sys
import types
from pathlib import Path
from typing import Any


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(message: Any) -> None:
        print(json.dumps(dataclasses.asdict(message)), file=replies, flush=True)

    # Putting the package's parent on sys.path would mix another Python's libraries into this one's.
    package = sys.modules["tpu_compat_plugin"] = types.ModuleType("tpu_compat_plugin")
    package.__path__ = [str(Path(__file__).parents[2])]
    from tpu_compat_plugin.compiler.child.lower import find_compiler, lower

    reply(find_compiler())
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    while requests.peek(1):
        reply(lower(pickle.load(requests)))


if __name__ == "__main__":
    main()
