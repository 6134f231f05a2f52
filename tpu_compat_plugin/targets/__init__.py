"""What each device can run, from tables that `python -m tools.tables` generates."""

from tpu_compat_plugin.targets.dtypes import dtype_name, dtype_number
from tpu_compat_plugin.targets.signatures import Argument, OpSignature, op_names, op_signature
from tpu_compat_plugin.targets.target import (
    TARGET_NAMES,
    InputNeed,
    Kernel,
    Target,
    load_target,
    tf_versions,
)

__all__ = [
    "TARGET_NAMES",
    "Argument",
    "InputNeed",
    "Kernel",
    "OpSignature",
    "Target",
    "dtype_name",
    "dtype_number",
    "load_target",
    "op_names",
    "op_signature",
    "tf_versions",
]
