"""A segmentation network in an ONNX file: ours, or another program's with a class mapping."""

import json
import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.runtime import Network
from cbir_nav.scenes.classes import CLASSES
from cbir_nav.segmentation.labelled import read_classes
from cbir_nav.segmentation.settings import ModelSettings
from cbir_nav.sources.pictures.resizing import resized

BUILT_IN = Path(__file__).with_name("data") / "street.onnx"
CLASSES_KEY, VERSION_KEY, VERSION = "cbir_nav.classes", "cbir_nav.version", 1
OTHER = "other"
"""In a class mapping: something in the way that has none of our names."""

_SIDE_STEP = 32
_WIDEST = 2  # A wider picture is a cropped one, and gets no more columns than this shape would.


class NetworkModel:
    """Class probabilities from a network."""

    def __init__(
        self,
        path: Path = BUILT_IN,
        *,
        pixels: int = ModelSettings.model_pixels,
        mapping: Path | None = None,
        own_names: Collection[str] = (),
    ) -> None:
        """`mapping` names each output channel: one of our classes, or of `own_names`."""
        self._network = Network(path)
        self._pixels = pixels
        self._ours = CLASSES_KEY in self._network.metadata
        self._input = next(iter(self._network.inputs.values()), [])
        if not self._ours and (len(self._network.inputs) != 1 or len(self._input) != 4):
            raise CbirNavError(
                f"{path} is not a segmentation network: it takes {self._network.inputs}, "
                "not one picture as (1, 3, height, width)"
            )
        names = self._mapped_names(mapping, own_names) if mapping else self._stored_names()
        self.classes = tuple(dict.fromkeys(names))
        self._merge = np.equal.outer(names, self.classes).astype(np.float32)
        self.probabilities(np.zeros((64, 64, 3), np.uint8))  # A wrong file fails now, not later.

    def probabilities(self, bgr: np.ndarray) -> np.ndarray:
        """(rows, columns, classes) float32, at a size of the network's choosing."""
        image = resized(bgr, self._input_size(*bgr.shape[1::-1]))
        scores = self._network.run(image if self._ours else _imagenet_tensor(image))[0]
        if scores.ndim != 4 or scores.shape[:2] != (1, len(self._merge)):
            raise CbirNavError(
                f"{self._network.path} gives {list(scores.shape)}, not scores as (1, "
                f"{len(self._merge)}, height, width) for the {len(self._merge)} classes named"
            )
        if not np.isfinite(scores).all():
            raise CbirNavError(f"{self._network.path} is damaged: its scores are not finite")
        shares = scores[0].astype(np.float32, copy=False)
        if shares.min() < 0 or np.abs(shares.sum(0) - 1).max() > 0.01:
            shares = np.exp(shares - shares.max(0))
            shares /= shares.sum(0)
        return np.tensordot(shares, self._merge, (0, 0))

    def _input_size(self, width: int, height: int) -> tuple[int, int]:
        if not self._ours and all(isinstance(side, int) for side in self._input[2:]):
            return self._input[3], self._input[2]
        longer = max(width, height)
        scale = math.sqrt(self._pixels / max(width * height, longer**2 / _WIDEST))
        steps = round(longer * scale / _SIDE_STEP)
        columns, rows = (max(round(steps * side / longer), 1) for side in (width, height))
        return columns * _SIDE_STEP, rows * _SIDE_STEP

    def _stored_names(self) -> list[str]:
        path, metadata = self._network.path, self._network.metadata
        if not self._ours:
            raise CbirNavError(
                f"{path} does not name its classes: give model_classes, a file with one line for "
                "each output channel"
            )
        if metadata.get(VERSION_KEY) != str(VERSION):
            raise CbirNavError(f"{path} was written by a newer cbir_nav: upgrade to open it")
        try:
            return [str(name) for name in json.loads(metadata[CLASSES_KEY])]
        except (ValueError, TypeError) as error:
            raise CbirNavError(f"{path} is damaged: its class names are unreadable") from error

    @staticmethod
    def _mapped_names(mapping: Path, own_names: Collection[str]) -> list[str]:
        names = read_classes(mapping)
        for name in names:
            if name not in (*CLASSES, OTHER, *own_names):
                raise CbirNavError(
                    f"{mapping} names the class {name!r}, which is not known: use "
                    f"{', '.join(CLASSES)} or {OTHER}, or give it a cost in class_costs"
                )
        return list(names)


def _imagenet_tensor(bgr: np.ndarray) -> np.ndarray:
    from cbir_nav.networks.graph import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB

    rgb = (bgr[..., ::-1] / 255 - IMAGENET_MEAN_RGB) / IMAGENET_STD_RGB
    return np.ascontiguousarray(rgb.transpose(2, 0, 1)[None], np.float32)
