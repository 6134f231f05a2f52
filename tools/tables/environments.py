"""The TensorFlow releases that the tables cover, each in a virtual environment of its own."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

TPU_RELEASES = ("2.20.0", "2.19.1", "2.18.0", "2.17.1", "2.16.2")
RELEASES = ("2.22.1", "2.21.0", *TPU_RELEASES)
# Such as "tpu2.20" and "tf2.22".
ENVIRONMENTS = {
    f"{prefix}{release.rpartition('.')[0]}": release
    for prefix, releases in (("tpu", TPU_RELEASES), ("tf", RELEASES))
    for release in releases
}


def python_of(directory: Path) -> Path:
    """The interpreter of the environment in `directory`, which is made if it is not there."""
    python = directory / "bin" / "python"
    unfinished = directory / "unfinished"
    if python.exists() and not unfinished.exists():
        return python
    directory.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)

    def pip(*arguments: str) -> None:
        subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)

    release = ENVIRONMENTS[directory.name]
    if directory.name.startswith("tpu"):
        # This gets the wheel's dependencies but for libtpu, which lowering does not need.
        pip("install", f"tensorflow-cpu=={release}")
        pip("uninstall", "--yes", "tensorflow-cpu")
        pip("install", "--no-deps", f"tensorflow-tpu=={release}")
    else:
        pip("install", f"tensorflow=={release}")
    unfinished.unlink()
    return python
