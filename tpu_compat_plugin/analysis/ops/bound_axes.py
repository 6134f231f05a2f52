"""Axes along which a kernel works with the upper bound of a dynamic size, and so takes padding for data."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tpu_compat_plugin.analysis.ops.call import Call
from tpu_compat_plugin.analysis.ops.neural import spatial
from tpu_compat_plugin.analysis.problems import Kind
from tpu_compat_plugin.analysis.sizes import first_dynamic
from tpu_compat_plugin.analysis.values import Dims

# Picks those of the first input's sizes that are at stake.
_Sizes = Callable[[Call, Dims], Iterable[int]]


def _rolled(call: Call, dims: Dims) -> Iterable[int]:
    return [dims[axis] for axis in call.inputs[2].integers()]


def _mirrored(call: Call, dims: Dims) -> Iterable[int]:
    paddings = call.inputs[1].integers()
    return [size for axis, size in enumerate(dims) if any(paddings[2 * axis : 2 * axis + 2])]


def _averaged_at_the_edge(call: Call, dims: Dims) -> Iterable[int]:
    windows = zip(spatial(call, dims), spatial(call, call.attrs["ksize"]), strict=True)
    return [size for size, width in windows if width > 1 and call.attrs["padding"] == "SAME"]


BOUND_AXES: dict[str, tuple[_Sizes, str]] = {
    "Roll": (_rolled, "rolls padding into the result"),
    # A vector is shuffled by sorting, which does heed its size.
    "RandomShuffle": (lambda _, dims: dims[:1] if len(dims) > 1 else (), "shuffles padding into the result"),
    "Unique": (lambda _, dims: dims, "counts the padding among the values"),
    "Where": (lambda _, dims: dims[1:], "computes positions from the upper bound"),
    "MirrorPad": (_mirrored, "mirrors the axis together with its padding"),
    "AdjustContrastv2": (lambda _, dims: dims[-3:-1], "takes the mean over the upper bound"),
    **dict.fromkeys(("AvgPool", "AvgPool3D"), (_averaged_at_the_edge, "counts padding in its last averages")),
    **dict.fromkeys(
        ("ResizeBilinear", "ResizeNearestNeighbor"), (lambda _, dims: dims[1:3], "resizes the padding with the image")
    ),
    "MatrixDiagPartV3": (lambda _, dims: dims[-2:], "follows the diagonal into the padding"),
}


def check_bound_axes(call: Call) -> None:
    sizes, detail = BOUND_AXES[call.node.op]
    x = call.inputs[0]
    call.refuse_dynamic(first_dynamic([*sizes(call, x.dims)]), x, detail, Kind.PADDING_READ)
