"""The tables and the refused attributes, against the real front ends."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf

from tpu_compat_plugin.targets import tf_versions
from tpu_compat_plugin.targets.refusals import REFUSALS


def assert_sweep_agrees(python, target):
    command = [python, "-m", "tools.tables.sweep", f"--target={target}", "--sample=400"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stdout, done.stderr[-2000:]
    result = json.loads(done.stdout)
    assert result["differences"] == []
    assert 0 < result["refused"]["dtypes"] < result["calls"]["dtypes"]
    # So each refusal that is written down was seen to be one.
    written = {f"{op}.{r.attribute}" for r in REFUSALS if target in r.targets for op in r.ops.split()}
    assert set(result["refused_attributes"]) == written


def test_the_tpu_front_end_agrees(tpu_python):
    assert_sweep_agrees(tpu_python, "tpu")


def test_xla_cpu_agrees():
    if tf.__version__.rpartition(".")[0] not in tf_versions("xla-cpu"):
        pytest.skip(f"there is no table for TensorFlow {tf.__version__}")
    assert_sweep_agrees(sys.executable, "xla-cpu")
