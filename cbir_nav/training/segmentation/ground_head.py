"""Fit the second opinion: `python -m cbir_nav.training.segmentation.ground_head`."""

import math
from pathlib import Path

import numpy as np
import torch
import typer

from cbir_nav.networks.dinov2 import Dinov2
from cbir_nav.progress import track
from cbir_nav.scenes.classes import CLASSES, UNLABELLED
from cbir_nav.segmentation.labelled import Labelled
from cbir_nav.segmentation.points import PointFolder, open_labelled
from cbir_nav.segmentation.second_opinion import HEAD_KIND, HEAD_VERSION, INPUT_SIZE, KINDS
from cbir_nav.store.arrays import save_arrays
from cbir_nav.training.segmentation.examples import likelihood_table
from cbir_nav.training.segmentation.teacher import (
    Features,
    Lessons,
    at_size,
    fitted_head,
    point_lessons,
)

_PICTURES_A_ROOT = 12
"""A folder gives this many pictures, times the root of its size."""


def fit_ground_head(folders: list[Path], out: Path) -> None:
    """From folders of points, and the labelled folders that `cbir-nav train prepare` writes."""
    network = Dinov2(INPUT_SIZE, int8=True)

    def features(bgr: np.ndarray) -> np.ndarray:
        return network.features(bgr)[1].astype(np.float16)

    opened = [open_labelled(path, training=True) for path in folders]
    points = [folder for folder in opened if isinstance(folder, PointFolder)]
    dense = [folder for folder in opened if folder not in points]
    lessons = [point_lessons(points, features)] if points else []
    lessons += [_patch_lessons(dense, features)] * 2 if dense else []
    hidden, hidden_bias, last, last_bias = fitted_head(*lessons).parameters()
    order = [CLASSES.index(name) for name in dict.fromkeys((*KINDS, *CLASSES))]
    layers = {"hidden": hidden, "hidden_bias": hidden_bias}
    layers |= {"out": last[order], "out_bias": last_bias[order]}
    arrays = {name: tensor.detach().half().numpy() for name, tensor in layers.items()}
    save_arrays(out, HEAD_KIND, HEAD_VERSION, arrays)


def _patch_lessons(folders: list[Labelled], features: Features) -> Lessons:
    found, labels = [], []
    for folder in folders:
        table = likelihood_table(folder.lines, CLASSES)
        count = min(round(_PICTURES_A_ROOT * math.sqrt(len(folder))), len(folder))
        for index in track(np.linspace(0, len(folder) - 1, count), "Looking at pictures"):
            image, lines = folder.read(round(index))
            patches = features(image)
            lines = at_size(lines, patches)
            found.append(patches[lines != UNLABELLED])
            labels.append(table[lines[lines != UNLABELLED]])
    return torch.from_numpy(np.vstack(found)), torch.from_numpy(np.vstack(labels))


if __name__ == "__main__":
    typer.run(fit_ground_head)
