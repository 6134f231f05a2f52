"""Works out what to trace from what the user hands over: a function or a model, and its inputs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api

from tpu_compat_plugin.capture.layers import is_model


@dataclass(frozen=True)
class Step:
    # What the user handed over, and the function that stands for it.
    subject: Any
    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    autograph: bool = True
    dataset: Any = None
    # How many of the first arguments hold an element of the data.
    element_args: int = 0


def step_of(subject: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Step:
    """Raises TypeError if the inputs do not fit, which is a mistake in the call and no finding."""
    if is_model(subject):
        return _model_step(subject, args, kwargs)
    if not callable(subject):
        raise TypeError(f"check() takes a function or a Keras model, not a {type(subject).__name__}")
    function, autograph = subject, True
    if isinstance(subject, tf.types.experimental.PolymorphicFunction):
        function, autograph = subject.python_function, subject._autograph
        # Its signature, not the example, is what TensorFlow would trace it with.
        if subject.input_signature is not None and dataset_in(args) is None:
            args, kwargs = tuple(subject.input_signature), {}
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    signature = inspect.signature(function)
    if (dataset := dataset_in(args)) is None:
        signature.bind(*args, **kwargs)
        return Step(subject, name, function, args, kwargs, autograph)
    element = (dataset.element_spec,)
    try:
        signature.bind(*element, *args[1:], **kwargs)
    except TypeError:
        element = element[0] if isinstance(element[0], tuple) else element
        signature.bind(*element, *args[1:], **kwargs)
    return Step(subject, name, function, (*element, *args[1:]), kwargs, autograph, dataset, len(element))


def dataset_in(args: tuple[Any, ...]) -> Any:
    first = args[0] if args else None
    if isinstance(first, tf.distribute.DistributedDataset):
        first = getattr(first, "_original_dataset", None)
    return first if isinstance(first, tf.data.Dataset) else None


def _model_step(model: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Step:
    if not hasattr(model, "distribute_strategy"):
        raise TypeError("check() traces with TensorFlow, so it needs KERAS_BACKEND=tensorflow")
    is_trained = getattr(model, "optimizer", None) is not None
    dataset = dataset_in(args)
    is_stream = dataset is not None or (bool(args) and isinstance(args[0], tf.data.Iterator))
    if is_stream:
        data = (args[0] if dataset is None else dataset).element_spec
        args = data if type(data) is tuple else (data,)
        args = args if is_trained else args[:1]
    elif args:
        args = tf.nest.map_structure(_as_keras_input, args)
    elif not is_trained and getattr(model, "inputs", None):
        inputs = model.inputs[0] if len(model.inputs) == 1 and not hasattr(model, "input") else model.input
        args = (tf.nest.map_structure(lambda tensor: tf.TensorSpec(tensor.shape, tensor.dtype), inputs),)
    else:
        raise TypeError("check() needs the model's inputs: a dataset, or one batch as tensors or specs")

    # Keras 3 never applies AutoGraph to a model, and tf_keras always does.
    autograph = any(base.__module__.startswith("tf_keras.") for base in type(model).__mro__)
    if is_trained:
        _require_labels(model, args, kwargs)
    function = _training_step(model, len(args), autograph) if is_trained else _forward_pass(model)
    name = f"{model.name}/{function.__name__}"
    return Step(model, name, function, args, kwargs, autograph, dataset, len(args) if is_stream else 0)


def _as_keras_input(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        # As `fit` does.
        return tf.TensorSpec(value.shape, tf.float32 if value.dtype == np.float64 else tf.as_dtype(value.dtype))
    if value is None or tf.is_tensor(value) or isinstance(value, tf.TypeSpec):
        return value
    raise TypeError(
        f"check() takes tensors, arrays, specs or a dataset for a model, not a {type(value).__name__}. "
        "TpuCompatCallback takes whatever `fit` does."
    )


def _require_labels(model: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
    if kwargs or len(args) > 3:
        raise TypeError("a training step takes only x, y and sample_weight, in that order")
    is_built_in = all(
        method.__module__.startswith(("keras.", "tf_keras.")) for method in (model.train_step, model.compute_loss)
    )
    if len(args) == 1 and model.loss and is_built_in:
        raise TypeError(
            "the model is compiled, so its training step is traced, and that needs labels: "
            "check(model, x, y). For the forward pass alone, use check(lambda x: model(x), x)."
        )


def _forward_pass(model: Any) -> Callable[..., Any]:
    def forward_pass(x: Any, *rest: Any, **options: Any) -> Any:
        return model(x, *rest, **options)

    return forward_pass


def _training_step(model: Any, parts: int, autograph: bool) -> Callable[..., Any]:
    strategy = model.distribute_strategy
    run = converted(model.train_step) if autograph else model.train_step

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def train_step(x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        data = x if parts == 1 else (x, y, sample_weight)[:parts]
        # Entering the default strategy changes nothing, and makes every op slower to trace.
        if strategy is tf.distribute.get_strategy() and not tf.distribute.has_strategy():
            return run(data)
        with strategy.scope():
            return strategy.experimental_local_results(strategy.run(run, args=(data,)))

    return train_step  # type: ignore[no-any-return]


def converted(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function under AutoGraph, as `tf.function` would run it."""

    enabled = ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED)
    return api.convert(recursive=True, user_requested=True, conversion_ctx=enabled)(function)  # type: ignore[no-any-return]
