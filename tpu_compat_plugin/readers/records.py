"""The framing of an event file: each record is a length, its checksum, a payload and its checksum."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import BinaryIO

from google_crc32c import value as crc32c

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.limits import MAX_PROTO_BYTES

_HEADER = struct.Struct("<QI")
HEADER_BYTES = _HEADER.size
FRAME_BYTES = HEADER_BYTES + 4
_MAX_REMEMBERED_HEADERS = 4096


def masked_checksum(data: bytes) -> int:
    checksum: int = crc32c(data)
    return ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    """The record that holds this payload."""
    length = len(payload).to_bytes(8, "little")
    return b"".join(part + masked_checksum(part).to_bytes(4, "little") for part in (length, payload))


def declared_length(header: bytes) -> int | None:
    """The length of the payload, or None if these bytes do not start a record."""
    if len(header) < HEADER_BYTES:
        return None
    length, checksum = _HEADER.unpack_from(header)
    return length if checksum == masked_checksum(header[:8]) else None


def read_records(file: BinaryIO, path: str, offset: int, size: int) -> Iterator[tuple[int, bytes, bool]]:
    """Yields the offset and payload of each whole record from `offset` on, and whether its checksum is right.

    Stops before a record that does not end within `size` bytes: it may still be being written.
    """
    file.seek(offset)
    read = file.read
    # Records come in few lengths, so this saves nearly half of the checksums.
    lengths: dict[bytes, int] = {}
    while offset + HEADER_BYTES <= size:
        header = read(HEADER_BYTES)
        length = lengths.get(header)
        if length is None:
            length = _checked_length(header, path, offset)
            if len(lengths) < _MAX_REMEMBERED_HEADERS:
                lengths[header] = length
        end = offset + length + FRAME_BYTES
        if end > size:
            return
        payload = read(length)
        yield offset, payload, masked_checksum(payload) == int.from_bytes(read(4), "little")
        offset = end


def _checked_length(header: bytes, path: str, offset: int) -> int:
    length = declared_length(header)
    if length is None and offset == 0:
        raise InputError(path, "is not an event file, or is damaged: its first record has a wrong checksum")
    if length is None:
        raise InputError(
            path,
            f"the length of the record at byte {offset:,} has a wrong checksum, so the rest cannot be read",
        )
    if length > MAX_PROTO_BYTES:
        raise InputError(
            path,
            f"the record at byte {offset:,} declares a length of {length:,} bytes, "
            f"which is past the limit of {MAX_PROTO_BYTES:,}",
        )
    return length
