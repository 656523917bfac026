"""Reading a user's file within limits: as bytes, as text, or as YAML or JSON."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from cbir_nav.errors import CbirNavError

MAX_TEXT_BYTES = 256_000_000
MAX_JSON_BYTES = 64_000_000
MAX_YAML_BYTES = 1_000_000
MAX_YAML_VALUES = 200_000
MAX_DEPTH = 32


@contextmanager
def open_file(path: Path, limit: int) -> Iterator[BinaryIO]:
    """A regular file, if it has no more than `limit` bytes. A pipe or a device might never end."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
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


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file, with or without a byte order mark."""
    return to_text(read_bytes(path, limit), path)


def to_text(data: bytes, path: Path) -> str:
    """The text of bytes that were read from `path`."""
    if not data:
        raise CbirNavError(f"{path} is empty")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CbirNavError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from error


def read_document(path: Path) -> Any:
    """The plain values in a .json or .geojson file, or in a YAML file of any other name."""
    is_json = path.suffix.lower() in (".json", ".geojson")
    text = read_text(path, MAX_JSON_BYTES if is_json else MAX_YAML_BYTES)
    try:
        return _parse_json(text) if is_json else _parse_yaml(text)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise CbirNavError(f"{path}{line}: not valid YAML: {error.problem}") from error
    except json.JSONDecodeError as error:
        raise CbirNavError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise CbirNavError(f"{path}: {' '.join(str(error).split())}") from error


_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


def _parse_json(text: str) -> Any:
    try:
        document = json.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        groups = (item.values() if isinstance(item, dict) else item for item in _nested(level))
        level = [item for group in groups for item in group]
    if level:
        raise ValueError(_TOO_DEEP)
    return document


def _nested(items: list[Any]) -> list[Any]:
    return [item for item in items if isinstance(item, (dict, list))]


class _Loader(yaml.SafeLoader):
    """Counts values as if aliases were written out, and refuses a key that is given twice."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, before = self.check_event(yaml.AliasEvent), self._values
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        node = super().compose_node(parent, index)
        self._depth -= 1
        # An alias of no known size lies inside what it names, and so has no end.
        self._values += self._sizes.get(id(node), MAX_YAML_VALUES) if is_alias else 1
        if self._values > MAX_YAML_VALUES:
            raise ValueError(f"more than the limit of {MAX_YAML_VALUES} values")
        self._sizes[id(node)] = self._values - before
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node


_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_yaml_map)  # type: ignore[type-var]


def _parse_yaml(text: str) -> Any:
    # OpenCV begins its files with a directive that is not YAML.
    return yaml.load(text.removeprefix("%YAML:1.0"), _Loader)
