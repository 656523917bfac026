"""DINOv2's opinion of what kind of ground is in view, for when the network is in doubt.

The network is quick and sharp, but judges ground by its texture. DINOv2 is slow and coarse, but
knows a pavement by where it lies. So it has a say only in the kind of ground: what is ground at
all, and where one kind ends, remain the network's.
"""

import functools
import logging
import math
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.estimator import CameraMotion
from cbir_nav.networks.dinov2 import Dinov2
from cbir_nav.segmentation.network import BUILT_IN, NetworkModel
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.pictures.resizing import halved
from cbir_nav.store.arrays import load_arrays

KINDS = "sidewalk", "road", "crosswalk", "terrain"
HEAD, HEAD_KIND, HEAD_VERSION = BUILT_IN.with_name("ground_kinds.npz"), "ground head", 1
INPUT_SIZE = 252, 182

_AMPLE_SIZE = 756, 540
"""Averaging a photo's areas from its full size would take as long as the network does."""
_SURE, _DOUBTFUL_SHARE = 0.9, 0.04
_WEIGHT, _FLOOR = 0.8, 0.02
_CAUTION = 0.2
"""Of the odds of sidewalk: to take road for it is far worse than the other way round."""
_NEIGHBOURHOOD, _LEAST_EVIDENCE = 0.8, 0.02
"""In patches; and as a share of them."""
_ASK_EVERY_S = 0.7


class Adviser:
    """DINOv2-small under a head of two layers."""

    def __init__(self, head: Path = HEAD) -> None:
        self._network = Dinov2(INPUT_SIZE, int8=True)
        arrays = load_arrays(head, HEAD_KIND, HEAD_VERSION)
        self._head = {name: array.astype(np.float32) for name, array in arrays.items()}

    def opinion(self, bgr: np.ndarray) -> np.ndarray:
        """For each patch, the probabilities of `KINDS`. They add up to that of being ground."""
        head, bgr = self._head, halved(bgr, _AMPLE_SIZE)
        hidden = self._network.features(bgr)[1] @ head["hidden"].T + head["hidden_bias"]
        scores = np.maximum(hidden, 0) @ head["out"].T + head["out_bias"]
        odds = np.exp(scores - scores.max(2, keepdims=True))
        odds[..., KINDS.index("sidewalk")] *= _CAUTION
        return odds[..., : len(KINDS)] / odds.sum(2, keepdims=True)


@functools.cache
def shared_adviser() -> Adviser | None:
    """None where DINOv2 cannot be had: the network works without it."""
    try:
        return Adviser()
    except CbirNavError as error:
        logging.getLogger("cbir_nav").warning("The ground gets no second opinion: %s", error)
        return None


class AdvisedModel:
    """The built-in network with that second opinion: a `SegmentationModel` for single pictures."""

    def __init__(self, network: NetworkModel, adviser: Adviser) -> None:
        self.network, self.adviser, self.classes = network, adviser, network.classes
        self._kinds = [self.classes.index(name) for name in KINDS]

    def probabilities(self, bgr: np.ndarray) -> np.ndarray:
        found = self.network.probabilities(bgr)
        return self.weighed(found, self.adviser.opinion(bgr)) if self.doubts(found) else found

    def doubts(self, probabilities: np.ndarray) -> bool:
        """Whether the network is unsure of more ground than lies along the borders of kinds."""
        own = probabilities[::2, ::2, self._kinds].transpose(2, 0, 1)
        ground = own.sum(0)
        unsure = (own.max(0) < _SURE * ground)[ground > 0.5]
        return bool(unsure.sum() > _DOUBTFUL_SHARE * unsure.size)

    def weighed(self, probabilities: np.ndarray, opinion: np.ndarray) -> np.ndarray:
        """Both opinions in one. Where `opinion` is all zeros, the network's stands.

        Each neighbourhood gives a table of what the adviser calls what the network calls each
        kind. Translating by it moves no border, though the adviser's patches are large.
        """
        own, size = probabilities[..., self._kinds], probabilities.shape[1::-1]
        count, patches = len(KINDS), opinion.shape[1::-1]
        pure = cv2.resize(own, patches, interpolation=cv2.INTER_AREA) ** 2
        pairs = (pure[..., None] * opinion[..., None, :]).reshape(*opinion.shape[:2], -1)
        table = cv2.GaussianBlur(pairs, (0, 0), _NEIGHBOURHOOD).reshape(-1, count, count)
        table += _LEAST_EVIDENCE * np.eye(count, dtype=np.float32)
        table /= table.sum(2, keepdims=True)
        table = cv2.resize(table.reshape(pairs.shape), size).reshape(*own.shape, count)
        ground = own.sum(2, keepdims=True)
        own /= ground + 1e-6
        said = np.einsum("...i,...ij->...j", own, table)
        both = np.exp((1 - _WEIGHT) * np.log(own + _FLOOR) + _WEIGHT * np.log(said + _FLOOR))
        both = np.maximum(both - _FLOOR, 1e-9)
        result = probabilities.copy()
        result[..., self._kinds] = both * (ground / both.sum(2, keepdims=True))
        return np.where(ground > 0.5, result, probabilities)


class CarriedOpinion:
    """For a stream: the adviser is asked now and then, and its answer moves with the ground."""

    def __init__(self, model: AdvisedModel) -> None:
        self._model = model
        self.forget()

    def forget(self) -> None:
        """For a frame that is left out, since its motion would be missing."""
        self._asked: tuple[np.ndarray, CameraMotion] | None = None
        self._asked_from_ground, self._age_s = Pose(), math.inf

    def weighed(
        self, probabilities: np.ndarray, frame: Frame, motion: CameraMotion | None
    ) -> np.ndarray:
        """The network's `probabilities` of the next frame, with the second opinion."""
        self._age_s += motion.elapsed_s if motion and not motion.is_first else math.inf
        if not (motion and motion.step.measured):  # It could be laid on the wrong ground.
            self._asked = None
        if self._asked and motion and frame.camera and self._age_s < _ASK_EVERY_S:
            self._asked_from_ground @= motion.step.last_from_ground
            opinion = self._carried(*self._asked, frame.camera, motion)
        elif self._model.doubts(probabilities):
            opinion = self._model.adviser.opinion(frame.bgr)
            self._asked = (opinion, motion) if motion else None
            self._asked_from_ground, self._age_s = Pose(), 0.0
        else:
            return probabilities
        return self._model.weighed(probabilities, opinion)

    def _carried(
        self, opinion: np.ndarray, then: CameraMotion, camera: Camera, now: CameraMotion
    ) -> np.ndarray:
        """Zeros for ground that was not in view then."""
        patch = np.divide(camera.size, opinion.shape[1::-1])
        centres = (np.indices(opinion.shape[:2])[::-1].transpose(1, 2, 0) + 0.5) * patch - 0.5
        ground = np.pad(now.tilt.mount.ground_points(camera, centres), ((0, 0), (0, 0), (0, 1)))
        pixels = then.tilt.mount.pixels(camera, self._asked_from_ground.apply(ground))
        where = np.nan_to_num((pixels + 0.5) / patch - 0.5, nan=-9).clip(-9, 99).astype(np.float32)
        return cv2.remap(opinion, where, None, cv2.INTER_LINEAR)
