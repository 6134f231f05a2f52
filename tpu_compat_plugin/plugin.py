"""The entry point that TensorBoard loads.

An error while this module is imported would stop all of TensorBoard, while one inside `load` is logged and
only costs this tab. So everything else is imported there.
"""

from __future__ import annotations

from typing import Any

from tensorboard.plugins import base_plugin


class TpuCompatLoader(base_plugin.TBLoader):  # type: ignore[misc]
    def load(self, context: Any) -> Any:
        from tpu_compat_plugin.server.routes import TpuCompatPlugin

        return TpuCompatPlugin(context)
