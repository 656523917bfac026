"""A user's own ONNX detector, told apart by the shapes of its outputs."""

import re
from pathlib import Path

import numpy as np
import yaml
from scipy.special import expit, softmax

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import Boxes, clipped, from_centres, non_maximum_suppression, overlaps
from cbir_nav.networks.coco import COCO, COCO_IDS
from cbir_nav.networks.detr import input_size
from cbir_nav.networks.graph import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB
from cbir_nav.networks.runtime import Network
from cbir_nav.sources.pictures.resizing import resized
from cbir_nav.sources.text.documents import read_text

MAX_BOXES = 1000
MAX_INPUT_PX = 4096
_MAX_LABELS_BYTES = 1_000_000
_YOLO_PADDING = 114


class CustomDetector:
    """Takes (1, 3, height, width) RGB floats, and gives DETR's two outputs or YOLO's one."""

    def __init__(self, path: Path, labels: Path | None, size: int) -> None:
        self._network, self._size = Network(path), size
        self.labels = _read_labels(labels, self._network)
        shape, *others = self._network.inputs.values()
        if len(shape) != 4 or (isinstance(shape[1], int) and shape[1] != 3) or len(others) > 1:
            raise self._refusal(f"it takes {self._network.inputs}, not one (1, 3, H, W) picture")
        self._fixed = (shape[3], shape[2]) if all(isinstance(n, int) for n in shape[2:]) else None
        # Declared shapes may be all names, so look at real outputs.
        width, height = self._fixed or input_size(1, 1, size)
        if not 0 < min(width, height) <= max(width, height) <= MAX_INPUT_PX:
            raise self._refusal(f"it takes {width}x{height} pixels; the limit is {MAX_INPUT_PX}")
        shapes = [out.shape for out in self._run(np.zeros((height, width, 3), np.float32))]
        # Transformers puts the scores first, and RF-DETR the boxes.
        self._boxes_first = len(shapes) > 1 and shapes[0][-1:] == (4,) != shapes[1][-1:]
        self._style = self._style_of(shapes[1::-1] if self._boxes_first else shapes)

    def detect(self, image: np.ndarray, min_score: float = 0.5) -> Boxes:
        """What is in a BGR picture."""
        height, width = image.shape[:2]
        size = self._fixed or input_size(width, height, self._size)
        find = self._as_yolo if self._style.startswith("yolo") else self._as_detr
        corners, scores, classes = find(image, size)
        if np.isnan(scores).any():
            raise self._refusal("it gives scores that are not numbers")
        usable = np.isfinite(corners).all(1) & (classes >= 0) & (classes < len(self.labels))
        rows = np.flatnonzero(usable & (scores >= min_score))
        rows = rows[np.argsort(-scores[rows])[:MAX_BOXES]]
        corners, scores, classes = (
            clipped(corners[rows], (width, height)),
            scores[rows],
            classes[rows],
        )
        twins = (overlaps(corners, corners) > 0.6) & (classes[:, None] == classes)
        kept = non_maximum_suppression(twins, scores)
        return Boxes(corners[kept], scores[kept], [self.labels[index] for index in classes[kept]])

    def _style_of(self, shapes: list[tuple[int, ...]]) -> str:
        count = len(self.labels)
        if len(shapes) >= 2 and all(len(shape) == 3 for shape in shapes[:2]):
            styles = {count: "rt-detr", count + 1: "detr"}
            if self.labels == COCO:
                styles |= {91: "sigmoid detr", 92: "detr"}
            if shapes[1] == (*shapes[0][:2], 4) and shapes[0][2] in styles:
                return styles[shapes[0][2]]
        if len(shapes[0]) == 3:
            _, rows, columns = shapes[0]
            if rows == 4 + count:
                return "yolov8"
            if columns == 6 and rows <= MAX_BOXES:
                return "yolov10"
            if columns == 5 + count:
                return "yolov5"
        raise self._refusal(
            f"its outputs {shapes} are neither DETR's nor YOLO's for {count} classes "
            "(detector_labels names a file of its own classes)"
        )

    def _as_detr(self, image: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, ...]:
        rgb = resized(image, size)[..., ::-1] / np.float32(255)
        if self._style != "rt-detr" or self._boxes_first:
            rgb = (rgb - IMAGENET_MEAN_RGB) / IMAGENET_STD_RGB
        logits, boxes = (out[0] for out in self._run(rgb)[:2])
        if self._boxes_first:
            logits, boxes = boxes, logits
        shares = softmax(logits, 1)[:, :-1] if self._style == "detr" else expit(logits)
        if shares.shape[1] != len(self.labels):
            shares = shares[:, COCO_IDS]
        return from_centres(boxes) * np.tile(image.shape[1::-1], 2), shares.max(1), shares.argmax(1)

    def _as_yolo(self, image: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, ...]:
        whole = np.array(image.shape[1::-1])
        width, height = np.maximum(np.round(whole * min(size / whole)), 1).astype(int).tolist()
        x, y = (size[0] - width) // 2, (size[1] - height) // 2
        padded = np.full((size[1], size[0], 3), _YOLO_PADDING, np.uint8)
        padded[y : y + height, x : x + width] = resized(image, (width, height))
        rows = self._run(padded[..., ::-1] / np.float32(255))[0][0]
        if self._style == "yolov10":
            corners, scores, classes = rows[:, :4], rows[:, 4], rows[:, 5].astype(int)
        else:
            rows = rows.T if self._style == "yolov8" else rows
            shares = rows[:, 4:] if self._style == "yolov8" else rows[:, 5:] * rows[:, 4:5]
            corners, scores, classes = from_centres(rows[:, :4]), shares.max(1), shares.argmax(1)
        return (corners - (x, y, x, y)) * np.tile(whole / (width, height), 2), scores, classes

    def _run(self, rgb: np.ndarray) -> list[np.ndarray]:
        picture = np.ascontiguousarray(rgb.transpose(2, 0, 1)[None], np.float32)
        # Exports from Transformers also take a mask of the pixels that are not padding.
        masks = [
            np.ones([n if isinstance(n, int) else free for n, free in pairs], np.int64)
            for shape in list(self._network.inputs.values())[1:]
            for pairs in [zip(shape, (1, *rgb.shape[:2]), strict=False)]
        ]
        return self._network.run(picture, *masks)

    def _refusal(self, reason: str) -> CbirNavError:
        return CbirNavError(f"{self._network.path} is not a detector that can be used: {reason}")


def _read_labels(path: Path | None, network: Network) -> tuple[str, ...]:
    """From the user's file, or else from the model, where Ultralytics puts them, or else COCO's."""
    try:
        if path is not None:
            names = [
                line for line in read_text(path, _MAX_LABELS_BYTES).splitlines() if line.strip()
            ]
        elif "names" in network.metadata:
            names = [name for _, name in sorted(yaml.safe_load(network.metadata["names"]).items())]
        else:
            return COCO
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise CbirNavError(f"cannot read class names from {network.path}: {error}") from error
    if not names:
        raise CbirNavError(f"{path or network.path} names no classes")
    return tuple(re.sub(r"\s+", "_", str(name).strip().lower()) for name in names)
