"""Names of DataType numbers, as Python code spells them."""

from __future__ import annotations

from functools import cache

from tpu_compat_plugin.targets.storage import DATA, read_rows


@cache
def _numbers() -> dict[str, int]:
    return {name: int(number) for name, number in read_rows(DATA / "dtypes.tsv").items()}


@cache
def _names() -> dict[int, str]:
    return {number: name for name, number in _numbers().items()}


def dtype_name(dtype: int) -> str:
    return _names().get(dtype) or f"dtype {dtype}"


def dtype_number(name: str) -> int:
    """The inverse of `dtype_name`; raises KeyError for an unknown name."""
    return _numbers()[name]
