"""Reading a user's file within limits: as bytes, as text, or as YAML or JSON."""

import json
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from cbir_nav.errors import CbirNavError

MAX_TEXT_BYTES, MAX_JSON_BYTES, MAX_YAML_BYTES = 256_000_000, 64_000_000, 1_000_000
MAX_YAML_VALUES, MAX_DEPTH = 200_000, 32


@contextmanager
def open_file(path: Path, limit: int) -> Iterator[BinaryIO]:
    """A regular file, if it has no more than `limit` bytes. A pipe or a device might never end."""
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise CbirNavError(f"cannot read {path}: it is not a file")
        if status.st_size > limit:
            raise CbirNavError(f"{path} is larger than the limit of {limit / 1e6:g} MB")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise CbirNavError(f"cannot read {path}: {error.strerror or error}") from error


def read_bytes(path: Path, limit: int) -> bytes:
    with open_file(path, limit) as file:
        return file.read()


def read_text(path: Path, limit: int = MAX_TEXT_BYTES, data: bytes | None = None) -> str:
    """A UTF-8 file, with or without a byte order mark. `data` is its bytes, if already read."""
    if not (data := data or read_bytes(path, limit)):
        raise CbirNavError(f"{path} is empty")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CbirNavError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from error


def read_document(path: Path, text: str = "") -> Any:
    """The plain values of a .json or .geojson file, or else of YAML. `text` stands in for it."""
    is_json = path.suffix.lower() in (".json", ".geojson")
    text = text or read_text(path, MAX_JSON_BYTES if is_json else MAX_YAML_BYTES)
    try:
        if is_json:
            return _within_limits(json.loads(text), MAX_JSON_BYTES)
        root = _within_limits(yaml.compose(text, yaml.SafeLoader), MAX_YAML_VALUES)
        return root and yaml.constructor.SafeConstructor().construct_document(root)
    except RecursionError:
        also = "" if is_json else f" or the limit of {MAX_YAML_VALUES} values"
        raise CbirNavError(f"{path} is over the limit of {MAX_DEPTH} levels{also}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise CbirNavError(f"{path}{line}: not valid YAML: {error.problem}") from error
    except json.JSONDecodeError as error:
        raise CbirNavError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise CbirNavError(f"{path}: {' '.join(str(error).split())}") from error


def _within_limits(root: Any, values: int) -> Any:
    """Walk a tree of JSON values or YAML nodes by levels, which counts aliases as written out."""
    level = [root]
    for _ in range(MAX_DEPTH):
        level = list(islice(chain.from_iterable(map(_children, level)), values))
        values -= len(level)
    if level or not values:
        raise RecursionError
    return root


def _children(item: Any) -> Iterable[Any]:
    if isinstance(item, yaml.MappingNode):
        keys: dict[str, yaml.Node] = {}
        for key, _ in item.value:  # PyYAML would keep the last of the two, and say nothing.
            if isinstance(key.value, str) and keys.setdefault(key.value, key) is not key:
                raise yaml.MarkedYAMLError("", None, f"{key.value} is given twice", key.start_mark)
        return chain.from_iterable(item.value)
    item = item.value if isinstance(item, yaml.SequenceNode) else item
    return item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
