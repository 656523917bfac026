"""What every segmentation model offers, how one is opened, and labels from its probabilities."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numba
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.segmentation.classes import parse_costs
from cbir_nav.segmentation.network import BUILT_IN, NetworkModel
from cbir_nav.segmentation.settings import ModelSettings


class Model(Protocol):
    @property
    def classes(self) -> Sequence[str]: ...

    def probabilities(self, bgr: np.ndarray) -> np.ndarray:
        """(rows, columns, classes) float32 over the whole picture, at any size."""


def open_model(settings: ModelSettings) -> Model:
    """The built-in network, or the network or texture model that the settings name."""
    path = Path(settings.model).expanduser() if settings.model else BUILT_IN
    mapping = Path(settings.model_classes).expanduser() if settings.model_classes else None
    if not zipfile.is_zipfile(path):
        own_names = parse_costs(settings.class_costs)
        return NetworkModel(
            path, pixels=settings.model_pixels, mapping=mapping, own_names=own_names
        )
    if mapping:
        raise CbirNavError(f"model_classes is for an ONNX network, which {path} is not")
    from cbir_nav.segmentation.texture_model import TextureModel

    return TextureModel.load(path)


def likeliest(probabilities: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The likeliest class of each pixel, after bilinear resizing to `size` (width, height)."""
    rows, columns = (
        np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
        for new, old in zip(size[::-1], probabilities.shape[:2], strict=True)
    )
    winners = probabilities.argmax(2).astype(np.uint8)
    return _interpolated_winners(np.ascontiguousarray(probabilities), winners, rows, columns)


@numba.njit(cache=True, nogil=True)
def _interpolated_winners(
    probabilities: np.ndarray, winners: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """A class that wins at all four corners wins between them, so only borders cost anything."""
    labels = np.empty((len(rows), len(columns)), np.uint8)
    lefts = columns.astype(np.uint32)
    rights = np.minimum(lefts + 1, winners.shape[1] - 1).astype(np.uint32)
    for row, y in enumerate(rows):
        top, bottom = int(y), min(int(y) + 1, len(winners) - 1)
        above, below, out = winners[top], winners[bottom], labels[row]
        for column in range(len(columns)):
            left, right = lefts[column], rights[column]
            corners = above[left], above[right], below[left], below[right]
            out[column] = corners[0]
            if corners[0] == corners[1] == corners[2] == corners[3]:
                continue
            across, down, best = columns[column] - left, y - top, -1.0
            for label in corners:
                upper = probabilities[top, left, label] * (1 - across)
                upper += probabilities[top, right, label] * across
                lower = probabilities[bottom, left, label] * (1 - across)
                lower += probabilities[bottom, right, label] * across
                if upper + (lower - upper) * down > best:
                    best, out[column] = upper + (lower - upper) * down, label
    return labels
