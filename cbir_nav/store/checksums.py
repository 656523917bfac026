"""Records as bytes that end in a checksum, and dataclasses as such records."""

import dataclasses
import json
import zlib
from pathlib import Path
from typing import Any

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose


def with_checksum(data: bytes) -> bytes:
    """Append a checksum. SQLite has none, and one changed digit could move a whole map."""
    return data + zlib.crc32(data).to_bytes(4, "little")


def checked(stored: object) -> bytes:
    if not isinstance(stored, bytes) or with_checksum(stored[:-4]) != stored:
        raise ValueError("a record's checksum is wrong")
    return stored[:-4]


def pack(record: Any) -> bytes:
    """A dataclass or a dictionary as JSON with a checksum."""
    return with_checksum(json.dumps(record, default=_plain, separators=(",", ":")).encode())


def unpack(stored: object) -> Any:
    return json.loads(checked(stored))


def camera_from(fields: dict[str, Any]) -> Camera:
    return Camera(**{**fields, "distortion": tuple(fields["distortion"])})


def _plain(value: Any) -> Any:
    if isinstance(value, Pose):
        return [value.quaternion, value.translation]
    if isinstance(value, Path):
        return value.as_posix()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist()
