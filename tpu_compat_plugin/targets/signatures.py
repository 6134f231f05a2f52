"""Op definitions: the union over all TensorFlow versions in the tables, the newest winning."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from tpu_compat_plugin.targets.storage import DATA, read_rows


class Argument(NamedTuple):
    name: str
    # 0 if the dtype comes from an attribute.
    dtype: int = 0
    type_attr: str = ""
    number_attr: str = ""
    type_list_attr: str = ""
    is_ref: bool = False


class OpSignature(NamedTuple):
    name: str
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    # Plain values, as `graph.attributes.decode_attribute` gives them. Tensor defaults are left out.
    defaults: Mapping[str, Any]
    stateful: bool
    # Public functions that do nothing but make this op, such as "tf.linalg.det".
    api_names: tuple[str, ...]


@cache
def _rows() -> dict[str, str]:
    return read_rows(DATA / "ops.tsv")


def op_names() -> Collection[str]:
    return _rows().keys()


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


# Bounded, because a graph may hold any number of unknown op names.
@lru_cache(maxsize=8192)
def op_signature(op: str) -> OpSignature | None:
    row = _rows().get(op)
    if row is None:
        return None
    fields = json.loads(row)
    return OpSignature(
        name=op,
        inputs=tuple(Argument(**argument) for argument in fields.get("inputs", ())),
        outputs=tuple(Argument(**argument) for argument in fields.get("outputs", ())),
        defaults={name: _frozen(value) for name, value in fields.get("defaults", {}).items()},
        stateful=fields.get("stateful", False),
        api_names=tuple(fields.get("api_names", ())),
    )
