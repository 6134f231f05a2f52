"""Checks a model's training step as `fit` begins."""

from __future__ import annotations

import logging
import sys
import traceback
from typing import Any

import tensorflow as tf

from tpu_compat_plugin.capture.api import Logdir, check
from tpu_compat_plugin.capture.result import CheckResult
from tpu_compat_plugin.targets import load_target


class TpuCompatCallback(tf.keras.callbacks.Callback):  # type: ignore[misc]
    """Reports what a TPU would refuse in the training step, and keeps the report in `report`.

    It takes the arguments of `check`, and prints the report unless `verbose` is false. It runs no step,
    and a failure of its own is logged and does not stop training.
    """

    def __init__(
        self,
        logdir: Logdir = None,
        *,
        target: str = "tpu",
        tf_version: str | None = None,
        tag: str | None = None,
        verbose: bool = True,
    ) -> None:
        super().__init__()
        # A mistyped target is better refused now than logged later.
        load_target(target, tf_version)
        self.report: CheckResult | None = None
        self._options: dict[str, Any] = {
            "logdir": logdir,
            "target": target,
            "tf_version": tf_version,
            "tag": tag,
        }
        self._verbose = verbose

    def on_train_begin(self, logs: object = None) -> None:
        self.report = None
        try:
            self.report = check(self.model, _dataset_of_fit(), **self._options)
            if self._verbose:
                self.report.show()
        except Exception:
            logging.getLogger(__name__).exception("TpuCompatCallback could not check the model; training goes on")

    # tf_keras asks every callback these, and a Keras 3 base class would not answer.
    def _implements_train_batch_hooks(self) -> bool:
        return False

    _implements_test_batch_hooks = _implements_predict_batch_hooks = _implements_train_batch_hooks
    _supports_tf_logs = True


def _dataset_of_fit() -> Any:
    """Keras tells a callback nothing of the data, but `fit` has made a dataset of it by now."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "fit":
            if "epoch_iterator" in frame.f_locals:
                return frame.f_locals["epoch_iterator"]._distributed_dataset
            if "data_handler" in frame.f_locals:
                return frame.f_locals["data_handler"]._dataset
    raise RuntimeError("the callback works within `fit` on TensorFlow; elsewhere, call check(model, dataset)")
