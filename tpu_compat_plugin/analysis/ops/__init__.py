"""Shape and value functions, by family of op. Importing a family registers it."""

from tpu_compat_plugin.analysis.ops import (  # noqa: F401
    arrays,
    data_dependent,
    elementwise,
    gathering,
    layout,
    linalg,
    making,
    metadata,
    neural,
    reductions,
    slicing,
    state,
)
from tpu_compat_plugin.analysis.ops.call import FUNCTIONS, WATCHED_OPS, Call

__all__ = ["FUNCTIONS", "WATCHED_OPS", "Call"]
