"""What to tell someone whose input holds no TensorFlow op graph."""

from __future__ import annotations

from tpu_compat_plugin.errors import Found, NoGraphError

_CAPTURE = '`tpu_compat.check(train_step, *inputs, logdir="logs")`'
_CALLBACK = '`tpu_compat.TpuCompatCallback("logs")`'
_IMPORT = "after `import tpu_compat_plugin as tpu_compat`"

_CAUSES: dict[Found, str] = {
    "nothing": (
        f"holds no graph. To log one, {_IMPORT}, call {_CAPTURE}, or add {_CALLBACK} to the callbacks of `model.fit`."
    ),
    "keras": (
        "holds only Keras's description of layers, which has no ops to check. "
        f"To log the op graph, {_IMPORT}, add {_CALLBACK} to the callbacks of `model.fit`."
    ),
    "pytorch": (
        "holds a PyTorch graph, and only TensorFlow graphs can be checked. "
        "PyTorch reaches TPUs through PyTorch/XLA, whose metrics report lists the ops that it cannot lower."
    ),
    "onnx": (
        "holds an ONNX graph, and only TensorFlow graphs can be checked. "
        "Check the TensorFlow model that it came from, or convert it to a SavedModel."
    ),
    "empty-trace": (
        "holds a trace with no `tf.function` in it. `tf.summary.trace_on` misses a function that has "
        f"`jit_compile=True`, that raises, or that an earlier trace recorded. "
        f"Instead, {_IMPORT}, call {_CAPTURE}."
    ),
}


def no_graph(path: str, found: Found) -> NoGraphError:
    return NoGraphError(path, _CAUSES[found], found)
