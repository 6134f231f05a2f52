"""Find every reason why a TensorFlow graph will fail under XLA or on a TPU.

`check`, `capture` and `TpuCompatCallback` load TensorFlow on first use. Nothing else here does.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tpu_compat_plugin.capture.api import capture, check
    from tpu_compat_plugin.capture.callback import TpuCompatCallback

__all__ = ["TpuCompatCallback", "capture", "check"]

_HOMES = {"TpuCompatCallback": "callback", "capture": "api", "check": "api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    try:
        return getattr(import_module(f"{__name__}.capture.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if error.name != "tensorflow":
            raise
        raise ImportError(
            f"tpu_compat_plugin.{name} traces live code, which needs TensorFlow 2.18 or later. "
            "`tpu-compat check` reads logged graphs without it."
        ) from error


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
