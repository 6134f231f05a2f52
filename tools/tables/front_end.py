"""Asks a real XLA front end about calls, in a forked process, since the compiler can abort."""

from __future__ import annotations

import itertools
import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import tensorflow as tf
from tensorflow.python.eager import context

from tools.tables.calls import Call, Program

ABORTED = "the compiler aborted, or ran out of time"
# Neither of these is a verdict on the op.
NEEDS_DEVICE = "does not support resource arguments"
UNBUILDABLE = "the call cannot be built"

_PLATFORMS = {"tpu": "TPU", "xla-cpu": "CPU", "xla-gpu": "GPU"}
_CPU_SECONDS_A_CALL = 5
_serial = itertools.count()


def _lower(call: Call, platform: str) -> str | None:
    name = f"probe{next(_serial)}"
    runtime = context.context()
    try:
        program = Program(call, name)
        runtime.add_function_def(program.function)
        variables = [tf.Variable(tf.zeros(shape, dtype)) for shape, dtype in program.variables]
    except (TypeError, ValueError, tf.errors.OpError) as error:
        return f"{UNBUILDABLE}: {error}"
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_A_CALL)
    try:
        runtime.get_compiler_ir(None, platform, name, program.specs, [v.handle for v in variables], "hlo")
    except (ValueError, RuntimeError) as error:
        return " ".join(str(error).removeprefix("Failed getting HLO text: '").split())
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        runtime.remove_function(name)
    return None


def is_verdict(error: str | None) -> bool:
    return error is None or not (NEEDS_DEVICE in error or error.startswith(UNBUILDABLE))


class FrontEnd:
    """The caller must not start TensorFlow's runtime itself: its threads would not survive the fork."""

    def __init__(self, target: str) -> None:
        self._platform = _PLATFORMS[target]
        # The first look for devices waits seconds for a TPU. It starts no thread, so forks can share it.
        tf.config.list_physical_devices()
        self._start()

    def _start(self) -> None:
        self._worker = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))

    def refusal(self, call: Call) -> str | None:
        """The compiler's error, or None if it lowers the call."""
        try:
            return self._worker.submit(_lower, call, self._platform).result()
        except BrokenProcessPool:
            self._start()
            return ABORTED

    def close(self) -> None:
        self._worker.shutdown()
