"""Trained models as one versioned file of named arrays: NumPy's `.npz`, with no pickle."""

import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.outputs import Kind, writing

MAX_UNPACKED_BYTES = 2 << 30

_DAMAGE = (zipfile.BadZipFile, zlib.error, TokenError, EOFError, ValueError, RuntimeError)


class _Arrays(dict[str, np.ndarray]):
    """Arrays by name, of which a missing one is reported as damage to the file."""

    path: Path

    def __missing__(self, name: str) -> np.ndarray:
        raise CbirNavError(f"{self.path} is damaged: it has lost its {name}")


def model_kind(kind: str) -> Kind:
    """The output that `save_arrays` writes for that `kind`, in any version."""

    def is_marked(path: Path) -> bool:
        with suppress(KeyError, *_DAMAGE), zipfile.ZipFile(path) as file:
            return str(np.lib.format.read_array(file.open("_kind.npy"))) == kind
        return False

    return Kind(kind, is_marked, editable=False)


def save_arrays(path: Path, kind: str, version: int, arrays: Mapping[str, np.ndarray]) -> None:
    """Write `arrays` atomically, marked with what they are (such as "shape model")."""
    marked = {"_kind": np.array(kind), "_version": np.array(version), **arrays}
    with (
        writing(path, model_kind(kind)) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as file,
    ):
        for name, array in marked.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def load_arrays(path: Path, kind: str, version: int) -> dict[str, np.ndarray]:
    """Read what `save_arrays` wrote, refusing another kind of file or a newer version."""
    arrays = _Arrays()
    arrays.path = path
    try:
        with zipfile.ZipFile(path) as file:
            if sum(member.file_size for member in file.infolist()) > MAX_UNPACKED_BYTES:
                raise CbirNavError(f"{path} unpacks to more than the 2 GiB that a model may have")
            if file.testzip() is not None:
                raise zipfile.BadZipFile("a checksum is wrong")
            for name in file.namelist():
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(file.open(name))
    except OSError as error:
        raise CbirNavError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise CbirNavError(f"{path} is damaged, or is not a {kind}: {error}") from error
    found = str(arrays.pop("_kind", "file of another program"))
    if found != kind:
        raise CbirNavError(f"{path} is a {found}, not a {kind}")
    if int(arrays["_version"]) > version:
        raise CbirNavError(f"{path} was written by a newer cbir_nav: upgrade to open it")
    del arrays["_version"]
    return arrays
