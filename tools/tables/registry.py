"""Reads the registries of the TensorFlow that is installed beside this interpreter."""

from __future__ import annotations

import ctypes
import inspect
import re
from functools import cache
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import node_def_pb2, op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import kernels, test_ops
from tensorflow.python.util import _pywrap_kernel_registry, tf_decorator, tf_export

# Allowed dtypes by type attribute.
KernelRow = dict[str, list[int]]

_REGISTRY = "_ZN10tensorflow13XlaOpRegistry"
_STRING_ARGUMENT = "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
_ARGUMENT_FIELDS = ("name", "type_attr", "number_attr", "type_list_attr", "is_ref")


class _String(ctypes.Structure):
    """libstdc++'s std::string."""

    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("buffer", ctypes.c_char * 16))


class _SetNode(ctypes.Structure):
    _fields_ = (("next", ctypes.c_void_p), ("value", _String))


class _StringSet(ctypes.Structure):
    """The start of libstdc++'s std::unordered_set<std::string>, whose nodes form one linked list."""

    _fields_ = (("buckets", ctypes.c_void_p), ("bucket_count", ctypes.c_size_t), ("first", ctypes.c_void_p))


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(tf.__file__).with_name("libtensorflow_cc.so.2")))


def _ask_xla_registry(method: str, op: str, result_type: Any) -> Any:
    function = getattr(_library(), f"{_REGISTRY}{len(method)}{method}{_STRING_ARGUMENT}")
    function.restype = result_type
    return function(ctypes.byref(_String(op.encode(), len(op))))


def listed_constant_inputs(op: str) -> list[str]:
    """The inputs that the op's XLA kernel declares to be compile-time constants. KernelDef lacks them."""
    address = _ask_xla_registry("CompileTimeConstantInputArgNames", op, ctypes.c_void_p)
    names = []
    address = address and _StringSet.from_address(address).first
    while address:
        node = _SetNode.from_address(address)
        names.append(node.value.data.decode())
        address = node.next
    return sorted(names)


def is_metadata_op(op: str) -> bool:
    return bool(_ask_xla_registry("IsMetadataOp", op, ctypes.c_bool))


@cache
def op_defs() -> dict[str, Any]:
    serialized = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    # Importing TensorFlow also registers its own tests' ops, under names that a custom op might well have.
    for_tests = {name for name, value in vars(test_ops).items() if inspect.isfunction(value)}
    return {op.name: op for op in op_def_pb2.OpList.FromString(serialized).op if op.name not in for_tests}


@cache
def _all_kernels() -> Any:
    getattr(_library(), f"{_REGISTRY}26RegisterCompilationKernelsEv")()
    return kernels.get_all_registered_kernels().kernel


def _is_placeholder(op: str, device: str, row: KernelRow) -> bool:
    """oneDNN registers `NoOp` for some ops and dtypes, so that they get placed before it rewrites them."""
    if device != "CPU" or not op_defs()[op].output_arg or not all(row.values()):
        return False
    node = node_def_pb2.NodeDef(op=op, device="/device:CPU:0")
    for attribute, dtypes in row.items():
        node.attr[attribute].type = dtypes[0]
    return bool(_pywrap_kernel_registry.TryFindKernelClass(node.SerializeToString()) == b"NoOp")


def registered_kernels(device: str) -> dict[str, list[KernelRow]]:
    # Kernels for DEFAULT serve every real device, but no compilation device.
    devices = {device} if device.startswith("XLA") else {device, "DEFAULT"}
    found: dict[str, list[KernelRow]] = {}
    for kernel in _all_kernels():
        # A labelled kernel, such as oneDNN's, is chosen only by a node that asks for it by `_kernel`.
        if kernel.device_type in devices and not kernel.label and kernel.op in op_defs():
            typed = {attr.name for attr in op_defs()[kernel.op].attr if "type" in attr.type}
            row = {c.name: sorted(c.allowed_values.list.type) for c in kernel.constraint if c.name in typed}
            if not _is_placeholder(kernel.op, kernel.device_type, row):
                found.setdefault(kernel.op, []).append(row)
    return found


def dtypes() -> dict[str, int]:
    return {tf.as_dtype(number).name: number for number in types_pb2.DataType.values() if number}


def _key(name: str) -> str:
    """The same for `CropAndResize` and `crop_and_resize`."""
    return name.replace("_", "").lower()


def _unversioned(name: str) -> str:
    return re.sub(r"v\d$", "", _key(name))


@cache
def _public_functions() -> dict[str, set[str]]:
    """By op key, the TF2 functions that are its generated wrapper, or that call it and share its name."""
    found: dict[str, set[str]] = {}
    for symbol in tf_export._NAME_TO_SYMBOL_MAPPING.values():
        function = tf_decorator.unwrap(symbol)[1]
        name = next(iter(getattr(function, "_tf_api_names", ())), "")
        if inspect.isfunction(function) and name and not re.search("raw_ops|experimental|__internal__", name):
            for called in [function.__name__] if ".gen_" in function.__module__ else function.__code__.co_names:
                if _unversioned(called) == _unversioned(function.__name__):
                    found.setdefault(_key(called), set()).add(f"tf.{name}")
    return found


def _argument(argument: Any) -> dict[str, Any]:
    fields = {field: getattr(argument, field) for field in _ARGUMENT_FIELDS} | {"dtype": argument.type}
    return {field: value for field, value in fields.items() if value}


def signature(op: Any) -> dict[str, Any]:
    """The fields of `OpSignature`, less the empty ones. Defaults are serialized AttrValues."""
    fields = {
        "inputs": [_argument(argument) for argument in op.input_arg],
        "outputs": [_argument(argument) for argument in op.output_arg],
        "defaults": {
            attr.name: attr.default_value.SerializeToString().hex()
            for attr in op.attr
            if attr.HasField("default_value") and "tensor" not in attr.type
        },
        "stateful": op.is_stateful,
        "api_names": sorted(_public_functions().get(_key(op.name), ())),
    }
    return {field: value for field, value in fields.items() if value}
