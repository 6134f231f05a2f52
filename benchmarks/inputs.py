"""Makes each benchmark input once, and keeps it in .cache/benchmarks.

`python -m benchmarks.inputs NAME...` makes some ahead of time, and prints their paths.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache" / "benchmarks"
SWEEP_RUNS = 500
SWEEP_GRAPHS = 50


def prepared(name: str) -> Path:
    """Made in a child process: a child's peak memory starts from its parent's, so this one must stay small.

    The names are `GRAPH.pb` for a function of traced.py, `chain-N.pb` and `wide-N.pb`, `GRAPH.logs` for a
    logdir with that graph, `long-MEGABYTES.logs` and `sweep.logs`.
    """
    if not (CACHE / name).exists():
        print(f"(making {name})", file=sys.stderr)
        quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "NO_GCE_CHECK": "true"}
        command = [sys.executable, "-m", "benchmarks.inputs", name]
        subprocess.run(command, cwd=ROOT, env=quiet, stdout=subprocess.DEVNULL, check=True)
    return CACHE / name


def _graph(kind: str, size: str) -> bytes:
    from benchmarks import synthetic

    if size:
        return {"chain": synthetic.chain, "wide": synthetic.wide}[kind](int(size))
    from benchmarks import traced

    return bytes(getattr(traced, kind)())


def _make(name: str) -> None:
    from benchmarks import synthetic

    stem, _, suffix = name.partition(".")
    kind, _, size = stem.partition("-")
    draft = CACHE / f"{name}.draft"
    shutil.rmtree(draft, ignore_errors=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    if suffix == "pb":
        draft.write_bytes(_graph(kind, size))
    elif kind == "long":
        synthetic.write_long_run(draft, prepared("small_cnn.pb").read_bytes(), int(size) * 10**6)
    elif kind == "sweep":
        synthetic.write_sweep(draft, prepared("small_cnn.pb").read_bytes(), SWEEP_RUNS, SWEEP_GRAPHS)
    else:
        synthetic.write_run(draft, prepared(f"{stem}.pb").read_bytes())
    draft.rename(CACHE / name)


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        if not (CACHE / wanted).exists():
            _make(wanted)
        print(CACHE / wanted)
