"""Teachers that fill the gaps in the public sets: DINOv2 for what is where, DETR for people.

DINOv2 holds up on unfamiliar streets but sees in coarse patches; the first network, the student,
draws sharp borders. A label is taken where the two together are sure, and is a choice of classes
where they are sure of only that much.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from cbir_nav.networks.detr import Detr
from cbir_nav.networks.dinov2 import WIDTH, Dinov2
from cbir_nav.progress import track
from cbir_nav.segmentation.classes import CLASSES, GROUND_COSTS, UNLABELLED
from cbir_nav.segmentation.network import NetworkModel
from cbir_nav.training.segmentation.examples import likelihood_table
from cbir_nav.training.segmentation.loss import partial_label_loss
from cbir_nav.training.segmentation.public_sets import (
    ANY_CARRIAGEWAY,
    CROSSING_BOX,
    FACADE_LINES,
    LINES,
    NOT_GROUND,
    PAVED,
    Example,
    labelled_sets,
    unlabelled_views,
)

_DINO_SIZE = (364, 266)
_LESSON_EVERY = {"camvid": 6, "facades": 4, "pedestrians": 3, "signals": 8}
_SURE = 0.8
_MOVERS = ("person", "bicycle", "motorcycle", "dog")
_IS_GROUND = np.isin(CLASSES, list(GROUND_COSTS))
_ROAD, _SIDEWALK, _CROSSWALK, _PERSON = map(
    CLASSES.index, ("road", "sidewalk", "crosswalk", "person")
)


def taught_sets(data: Path, student_path: Path) -> Iterator[Example]:
    """The labelled sets with their gaps filled, then the unlabelled views, model-labelled."""
    student, detector = NetworkModel(student_path), Detr(size=320)
    teacher = _Teacher(data, student)
    for example in labelled_sets(data):
        if example.folder == "facades":
            example = _without_people(example, detector, student)
        elif example.folder in ("pedestrians", "signals"):
            example = _filled(example, teacher.probabilities(example.image))
        yield example
    for example in unlabelled_views(data):
        probabilities = teacher.probabilities(example.image)
        if example.folder == "footpaths":
            probabilities[..., _SIDEWALK] += probabilities[..., [_ROAD, _CROSSWALK]].sum(2)
            probabilities[..., [_ROAD, _CROSSWALK]] = 0
        yield _filled(example, probabilities)


class _Teacher:
    def __init__(self, data: Path, student: NetworkModel) -> None:
        self._dino, self._student = Dinov2(_DINO_SIZE, int8=True), student
        lessons = [
            self._lesson(example)
            for index, example in enumerate(track(labelled_sets(data), "Teaching DINOv2"))
            if example.folder in _LESSON_EVERY and index % _LESSON_EVERY[example.folder] == 0
        ]
        features, shares = (torch.from_numpy(np.vstack(p)) for p in zip(*lessons, strict=True))
        self._head = _trained_head(features, shares)

    def probabilities(self, image: np.ndarray) -> np.ndarray:
        """(rows, columns, classes) at the picture's size, weighted towards DINOv2."""
        with torch.no_grad():
            coarse = self._head(torch.from_numpy(self._dino.features(image)[1])).softmax(2).numpy()
        fine = self._student.probabilities(image)
        coarse = cv2.GaussianBlur(coarse, (3, 3), 0.6)  # Lone patches are often wrong.
        both = (cv2.resize(coarse, fine.shape[1::-1]) + 0.003) * np.sqrt(fine + 0.01)
        return cv2.resize(both / both.sum(2, keepdims=True), image.shape[1::-1])

    def _lesson(self, example: Example) -> tuple[np.ndarray, np.ndarray]:
        patches = self._dino.features(example.image)[1]
        shares = np.zeros((*patches.shape[:2], len(LINES)), np.float32)
        for line in np.setdiff1d(example.labels, UNLABELLED):
            mask = np.float32(example.labels == line)
            shares[..., line] = cv2.resize(mask, shares.shape[1::-1], interpolation=cv2.INTER_AREA)
        return patches.reshape(-1, WIDTH), shares.reshape(-1, len(LINES))


def _trained_head(features: torch.Tensor, shares: torch.Tensor) -> torch.nn.Module:
    torch.manual_seed(0)
    layers = torch.nn.Dropout(0.2), torch.nn.Linear(WIDTH, 128), torch.nn.GELU()
    head = torch.nn.Sequential(*layers, torch.nn.Linear(128, len(CLASSES)))
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=800)
    likelihoods = torch.from_numpy(likelihood_table(LINES, CLASSES))
    for _ in range(schedule.total_steps):
        batch = torch.randint(len(features), (1024,))
        loss = partial_label_loss(head(features[batch])[..., None], shares[batch], likelihoods)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return head.eval()


def _filled(example: Example, probabilities: np.ndarray) -> Example:
    """Label what nobody did, and take out of a crossing's box what is not the crossing."""
    ground = probabilities[..., _IS_GROUND].sum(2)
    taught = np.full(example.labels.shape, UNLABELLED, np.uint8)
    taught[ground < 1 - _SURE] = LINES.index(NOT_GROUND)
    taught[probabilities[..., [_ROAD, _SIDEWALK]].sum(2) > _SURE] = LINES.index(PAVED)
    sure = probabilities.max(2) > _SURE
    taught[sure] = probabilities.argmax(2)[sure]
    # The teachers learnt from sets that call a street's crossings road.
    taught[taught == _ROAD] = LINES.index(ANY_CARRIAGEWAY)
    if example.folder in ("pedestrians", "signals"):
        taught = _without_own_classes(taught, example.labels)
    in_box = example.labels == LINES.index(CROSSING_BOX)
    open_to_teaching = (example.labels == UNLABELLED) | (in_box & (sure | (ground < 1 - _SURE)))
    return replace(example, labels=np.where(open_to_teaching, taught, example.labels))


def _without_own_classes(taught: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """A set that labels only people, or only signals, has taught both to see them all over."""
    table = np.arange(256, dtype=np.uint8)
    table[[_PERSON, CLASSES.index("sign")]], table[_CROSSWALK] = LINES.index(NOT_GROUND), UNLABELLED
    return np.where(stated == UNLABELLED, table[taught], taught)


def _without_people(example: Example, detector: Detr, student: NetworkModel) -> Example:
    """Unpaint the people, poles and crossings that the facades' polygons run over."""
    labels = example.labels.copy()
    seen = cv2.resize(student.probabilities(example.image), labels.shape[::-1])
    found = detector.detect(example.image, 0.5)
    for corners, name in zip(found.corners, found.labels, strict=True):
        if name in _MOVERS:
            x1, y1, x2, y2 = np.maximum(corners + np.array([-1, -1, 2, 2]), 0).astype(int)
            is_person = (name == "person") & (seen[y1:y2, x1:x2, _PERSON] > 0.5)
            labels[y1:y2, x1:x2] = np.where(is_person, _PERSON, UNLABELLED)
    on_road = labels == LINES.index(FACADE_LINES["road"])
    on_ground = on_road | (labels == LINES.index(FACADE_LINES["sidewalk"]))
    labels[on_ground & (seen[..., CLASSES.index("pole")] > 0.3)] = UNLABELLED
    labels[on_road & (seen[..., _CROSSWALK] > 0.3)] = LINES.index(ANY_CARRIAGEWAY)
    return replace(example, labels=labels)
