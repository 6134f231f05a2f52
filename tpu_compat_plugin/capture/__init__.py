"""Traces live code into a graph with source lines. Its modules import TensorFlow."""

import sys
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    """Importing this package binds `tpu_compat_plugin.capture`, which users call, to the package itself."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return sys.modules["tpu_compat_plugin"].__getattr__("capture")(*args, **kwargs)


sys.modules[__name__].__class__ = _CallablePackage
