"""Turns attribute protos into plain values."""

from __future__ import annotations

from typing import Any

# None is an unknown rank; -1 is an unknown dimension.
RecordedShape = tuple[int, ...] | None


def decode_shape(shape: Any) -> RecordedShape:
    return None if shape.unknown_rank else tuple([dimension.size for dimension in shape.dim])


def _decode_one(kind: str, value: Any) -> Any:
    if kind == "s":
        return value.decode(errors="replace")
    if kind == "shape":
        return decode_shape(value)
    return value.name if kind == "func" else value


def decode_attribute(attribute: Any) -> Any:
    """Text is str, a dtype its enum number, a function its name, a list a tuple. Tensors stay protos."""
    kind = attribute.WhichOneof("value")
    if kind is None:
        return None
    value = getattr(attribute, kind)
    if kind != "list":
        return _decode_one(kind, value)
    return tuple([_decode_one(field.name, item) for field, items in value.ListFields() for item in items])
