"""The teacher: DINOv2-base under a small head, fitted to points and to the public sets.

It holds up on unfamiliar streets, but sees in coarse patches. An earlier network, the student,
lends it sharp borders and thin things, and has no say in what kind of ground anything is. A label
is taken where the teacher is sure, and is a choice of classes where it is sure of only that much.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from cbir_nav.errors import CbirNavError
from cbir_nav.progress import track
from cbir_nav.scenes.classes import CLASSES, OBSTACLE, PART_OF, UNLABELLED
from cbir_nav.segmentation.labelled import choices
from cbir_nav.segmentation.network import NetworkModel
from cbir_nav.segmentation.points import PointFolder
from cbir_nav.sources.images import shrink
from cbir_nav.training.segmentation.examples import likelihood_table
from cbir_nav.training.segmentation.patch_features import WIDTH, PatchFeatures
from cbir_nav.training.segmentation.public_sets import (
    ANY_CARRIAGEWAY,
    ANY_GROWTH,
    CROSSING_BOX,
    LINES,
    LONGEST_SIDE,
    NOT_GROUND,
    PAVED,
    Example,
    labelled_sets,
    unlabelled_views,
)

_LESSON_EVERY = {"camvid": 9, "facades": 1, "pedestrians": 3, "signals": 6}
_PATCHES_A_LESSON = 300
_STEPS, _BATCH = 1500, 256
_SURE = 0.7
_WRONG_LABEL = 0.03
"""How readily a set gives a pixel a label that does not allow its class."""
_STUDENT_DOUBT = 0.1

_LIKELIHOODS = likelihood_table(LINES, CLASSES)
_FLAT = np.isin(CLASSES, PAVED.split("|"))
_TERRAIN, _STAIRS = CLASSES.index("terrain"), CLASSES.index("stairs")

Features = Callable[[np.ndarray], np.ndarray]
"""From a BGR picture to (rows, columns, width)."""
Lessons = tuple[torch.Tensor, torch.Tensor]
"""Features (n, width), and how readily each class (n, classes) would get that patch's label."""


def taught_sets(
    data: Path, points: Sequence[PointFolder], student: Path, cache: Path
) -> Iterator[Example]:
    """The public sets with their gaps filled, then the pictures of `points`, model-labelled."""
    features = PatchFeatures(cache)
    head = fitted_head(point_lessons(points, features), set_lessons(labelled_sets(data), features))
    teacher = Teacher(features, head, NetworkModel(student))
    for example in labelled_sets(data):
        yield example if example.folder.startswith("camvid") else teacher.labelled(example)
    yield from map(teacher.labelled, unlabelled_views(data, points))


class Teacher:
    """It is a `SegmentationModel` too, so that it can be scored."""

    classes = CLASSES

    def __init__(
        self, features: PatchFeatures, head: torch.nn.Module, student: NetworkModel
    ) -> None:
        self._features, self._head, self._student = features, head, student

    def probabilities(self, bgr: np.ndarray) -> np.ndarray:
        """(rows, columns, classes) at the student's size."""
        with torch.no_grad():
            coarse = self._head(torch.from_numpy(self._features(bgr)).float()).softmax(2).numpy()
        named = np.equal.outer(self._student.classes, CLASSES).astype(np.float32)
        fine = self._student.probabilities(bgr) @ named
        colours = cv2.resize(bgr, fine.shape[1::-1], interpolation=cv2.INTER_AREA)
        guide = np.dstack([cv2.cvtColor(colours, cv2.COLOR_BGR2Lab) / np.float32(40), 1.5 * fine])
        flat = fine[..., _FLAT].sum(2) + fine[..., _TERRAIN]
        fine[..., _FLAT] = flat[..., None]
        for number in _TERRAIN, _STAIRS:  # The student may know these only as something else.
            fine[..., number] += flat + fine[..., CLASSES.index(PART_OF[CLASSES[number]])]
        both = _enlarged(coarse, guide) * np.sqrt(np.minimum(fine, 1) + _STUDENT_DOUBT)
        return both / both.sum(2, keepdims=True)

    def labelled(self, example: Example) -> Example:
        """Label what nobody did, and put right what a coarse polygon or a box runs over."""
        believed = cv2.resize(self.probabilities(example.image), None, fx=2, fy=2)
        stated = at_size(example.labels, believed)
        prior = np.ones((256, len(CLASSES)), np.float32)
        prior[: len(LINES)] = np.maximum(_LIKELIHOODS, _WRONG_LABEL)
        believed *= prior[stated]
        believed /= believed.sum(2, keepdims=True)
        doubted = np.einsum("...c,...c", believed, prior[stated] > _WRONG_LABEL) < 0.5
        is_open = doubted | np.isin(stated, (UNLABELLED, LINES.index(CROSSING_BOX)))
        labels = np.where(doubted, np.uint8(UNLABELLED), stated)
        for line in map(LINES.index, (NOT_GROUND, PAVED, ANY_CARRIAGEWAY, ANY_GROWTH)):
            labels[is_open & (believed @ _LIKELIHOODS[line] > _SURE)] = line
        sure = believed.max(2) > _SURE
        labels[sure] = believed.argmax(2)[sure]
        labels = at_size(labels, example.image)
        labels[example.labels == LINES.index("person")] = LINES.index("person")
        return replace(example, labels=labels)


def point_lessons(folders: Iterable[PointFolder], features: Features) -> Lessons:
    """The feature at each point, between those of the patches around it."""
    found, labels = [], []
    for points in folders:
        table = _point_likelihoods(points)
        for index in track(range(len(points)), "Looking at points"):
            image, pixels, numbers = points.points(index)
            patches = torch.from_numpy(features(shrink(image, LONGEST_SIDE))).float()
            at = torch.from_numpy(2 * (pixels + 0.5) / image.shape[1::-1] - 1).float()
            sampled = functional.grid_sample(
                patches.permute(2, 0, 1)[None], at[None, None], "bilinear", "border", False
            )
            found.append(sampled[0, :, 0].T)
            labels.append(table[numbers])
    return torch.vstack(found), torch.from_numpy(np.vstack(labels))


def _point_likelihoods(points: PointFolder) -> np.ndarray:
    lines = [NOT_GROUND if line == OBSTACLE else line for line in points.lines]
    for line in lines:
        if not set(choices(line)) <= set(CLASSES):
            raise CbirNavError(f"{points.path} has the label {line!r}, which is no built-in class")
    return likelihood_table(lines, CLASSES)


def set_lessons(examples: Iterable[Example], features: PatchFeatures) -> Lessons:
    """Some patches of some pictures, with rare labels drawn more often."""
    random, counts, found, labels = np.random.default_rng(0), Counter[str](), [], []
    for example in track(examples, "Looking at labelled sets"):
        counts[example.folder] += 1
        every = _LESSON_EVERY.get(example.folder)
        if not every or (counts[example.folder] - 1) % every:
            continue
        patches = features(example.image)
        lines = at_size(example.labels, patches).ravel()
        known = np.flatnonzero(lines != UNLABELLED)
        waits = random.exponential(np.bincount(lines)[lines[known]] ** 0.5)
        chosen = known[np.argsort(waits)[:_PATCHES_A_LESSON]]
        found.append(patches.reshape(-1, WIDTH)[chosen])
        labels.append(_LIKELIHOODS[lines[chosen]])
    return torch.from_numpy(np.vstack(found)), torch.from_numpy(np.vstack(labels))


def fitted_head(*lessons: Lessons) -> torch.nn.Module:
    """Features to logits. Each group of lessons counts the same, however few it holds."""
    torch.manual_seed(0)
    layers = torch.nn.Dropout(0.3), torch.nn.Linear(lessons[0][0].shape[1], 192), torch.nn.ReLU()
    head = torch.nn.Sequential(*layers, torch.nn.Linear(192, len(CLASSES)))
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        for features, likelihoods in lessons:
            batch = torch.randint(len(features), (_BATCH,))
            allowed = (head(features[batch].float()).softmax(1) * likelihoods[batch]).sum(1)
            (-torch.log(allowed + 1e-3).mean()).backward()
        optimizer.step()
        schedule.step()
    return head.eval()


def at_size(labels: np.ndarray, like: np.ndarray) -> np.ndarray:
    return cv2.resize(labels, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _enlarged(coarse: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Joint bilateral upsampling: a cell of `guide` takes after the near patches most like it."""
    planes = torch.from_numpy(guide).permute(2, 0, 1)
    typical = functional.adaptive_avg_pool2d(planes, coarse.shape[:2]).permute(1, 2, 0).numpy()
    rows, columns = (
        (np.arange(fine, dtype=np.float32) + 0.5) * patches / fine - 0.5
        for fine, patches in zip(guide.shape[:2], coarse.shape[:2], strict=True)
    )
    total = np.zeros((*guide.shape[:2], coarse.shape[2]), np.float32)
    for down, across in product((-1, 0, 1), repeat=2):
        row = np.clip(np.rint(rows) + down, 0, coarse.shape[0] - 1)
        column = np.clip(np.rint(columns) + across, 0, coarse.shape[1] - 1)
        at = np.ix_(row.astype(int), column.astype(int))
        unlike = guide - typical[at]
        far = np.add.outer((rows - row) ** 2, (columns - column) ** 2)
        weight = np.exp(-far - np.minimum(np.einsum("...c,...c", unlike, unlike), 4))
        total += weight[..., None] * coarse[at]
    return total / total.sum(2, keepdims=True)
