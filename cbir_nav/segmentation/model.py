"""What every segmentation model offers, how one is opened, and labels from its probabilities."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.jit import compiled
from cbir_nav.scenes.classes import parse_costs
from cbir_nav.segmentation.network import BUILT_IN, NetworkModel
from cbir_nav.segmentation.second_opinion import AdvisedModel, shared_adviser
from cbir_nav.segmentation.settings import ModelSettings


class SegmentationModel(Protocol):
    """What `SceneSegmenter` needs of a model. Any object with these two members will do."""

    @property
    def classes(self) -> Sequence[str]:
        """At most 255 names. `sidewalk`, `road`, `crosswalk` and those given a cost are ground."""

    def probabilities(self, bgr: np.ndarray) -> np.ndarray:
        """From 0 to 1, as (rows, columns, classes) over the whole picture, at any size.

        `bgr` is (height, width, 3) uint8.
        """


def probabilities_of(model: SegmentationModel, bgr: np.ndarray) -> np.ndarray:
    """The model's answer as float32. Raises if it is not what the protocol asks for."""
    found, count = np.ascontiguousarray(model.probabilities(bgr), np.float32), len(model.classes)
    if found.ndim != 3 or found.shape[2] != count or not found.size:
        raise CbirNavError(
            f"the segmentation model must give (rows, columns, {count}), not {found.shape}"
        )
    if not (found.min() >= -0.01 and found.max() <= 1.01):
        raise CbirNavError("the segmentation model must give probabilities from 0 to 1, not logits")
    totals = found @ np.ones(count, np.float32)  # Masks that overlap must not both be believed.
    return found / np.maximum(totals, 1)[..., None] if totals.max() > 1.05 else found


def open_model(settings: ModelSettings) -> SegmentationModel:
    """The built-in network, or the network or texture model that the settings name."""
    path = Path(settings.model).expanduser() if settings.model else BUILT_IN
    mapping = Path(settings.model_classes).expanduser() if settings.model_classes else None
    if not zipfile.is_zipfile(path):
        own_names = parse_costs(settings.class_costs)
        network = NetworkModel(
            path, pixels=settings.model_pixels, mapping=mapping, own_names=own_names
        )
        advised = settings.second_opinion and not (settings.model or mapping)
        adviser = shared_adviser() if advised else None
        return AdvisedModel(network, adviser) if adviser else network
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
    starts = np.searchsorted(columns, np.arange(winners.shape[1] + 1)).astype(np.uint32)
    probabilities = np.ascontiguousarray(probabilities)
    return _interpolated_winners(probabilities, winners, rows, columns, starts)


@compiled(ahead="(f4[:, :, ::1], u1[:, ::1], f8[::1], f8[::1], u4[::1])")
def _interpolated_winners(
    probabilities: np.ndarray,
    winners: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """A class that wins at all four corners wins between them, so only borders cost anything.

    `starts` is the first of the `columns` that lies past each column of `winners`.
    """
    labels = np.empty((len(rows), len(columns)), np.uint8)
    for row, y in enumerate(rows):
        top, bottom = int(y), min(int(y) + 1, len(winners) - 1)
        above, below, out, down = winners[top], winners[bottom], labels[row], y - top
        for left in range(len(above)):
            right, span = min(left + 1, len(above) - 1), range(starts[left], starts[left + 1])
            corners = above[left], above[right], below[left], below[right]
            if corners[0] == corners[1] == corners[2] == corners[3]:
                for column in span:
                    out[column] = corners[0]
                continue
            for column in span:
                across, best = columns[column] - left, -1.0
                for label in corners:
                    upper = probabilities[top, left, label] * (1 - across)
                    upper += probabilities[top, right, label] * across
                    lower = probabilities[bottom, left, label] * (1 - across)
                    lower += probabilities[bottom, right, label] * across
                    if upper + (lower - upper) * down > best:
                        best, out[column] = upper + (lower - upper) * down, label
    return labels
