"""The training loop. It checkpoints and resumes."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cbir_nav.errors import CbirNavError
from cbir_nav.progress import track
from cbir_nav.store.arrays import load_arrays, save_arrays
from cbir_nav.threads import thread_count
from cbir_nav.training.segmentation.architecture import BACKBONE, OUTPUT_STRIDE
from cbir_nav.training.segmentation.examples import Examples
from cbir_nav.training.segmentation.loss import partial_label_loss
from cbir_nav.training.segmentation.optimizer import Optimizer
from cbir_nav.training.segmentation.start import Start
from cbir_nav.training.segmentation.torch_layers import QUICK_TYPE, TorchLayers

_KIND, _VERSION = "training checkpoint", 1
_CHECKPOINT_EVERY = 250
_WARM_UP_STEPS, _STATISTICS_STEPS = 50, 150
_SLOWING_SHARE = 0.7
_BATCHES, _CROPS, _CROP_SIZE = 2, 4, (384, 288)
"""A step's batches run side by side, which keeps two cores far busier than one batch does."""
_COARSE_WEIGHT = 0.4

_log = logging.getLogger("cbir_nav")


def fit(
    examples: Examples,
    steps: int,
    checkpoint: Path,
    minutes: float | None = None,
    start: Start | None = None,
) -> dict[str, np.ndarray]:
    """The weights after `steps` steps in all, going on from `checkpoint` if it exists.

    They begin as those of `start`, or else of a backbone that has seen only ImageNet.
    If `minutes` would run out first, the schedule follows the clock and ends with them.
    """
    workers = min(_BATCHES, thread_count())
    torch.set_num_threads(thread_count() // workers)
    torch.manual_seed(0)
    weights, done = _resume(checkpoint, examples.classes, start)
    layers = TorchLayers(weights, len(examples.classes))
    optimizer = Optimizer(layers.weights)
    losses, began = list[float](), time.monotonic()
    with ThreadPoolExecutor(workers) as threads:
        for step in track(range(done, steps), "Training"):
            time_used = (time.monotonic() - began) / (60 * minutes) if minutes else 0.0
            progress = min(max(step, done + time_used * (steps - done)) / steps, 1)
            layers.learns_statistics = start is None and step < _STATISTICS_STEPS
            each = map if layers.learns_statistics else threads.map
            randoms = np.random.default_rng(step).spawn(_BATCHES)
            losses += each(partial(_add_gradients, layers, examples), randoms)
            pace = min((step - done + 1) / _WARM_UP_STEPS, 1, (1 - progress) / _SLOWING_SHARE)
            optimizer.step(pace, threads)
            if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == steps or progress == 1:
                _log.info("Step %d of %d: loss %.3f", step + 1, steps, np.mean(losses))
                losses.clear()
                notes = {"step": np.array(step + 1), "classes": np.array(examples.classes)}
                save_arrays(checkpoint, _KIND, _VERSION, layers.arrays() | notes)
            if progress == 1:
                break
    return layers.arrays()


def _add_gradients(layers: TorchLayers, examples: Examples, random: np.random.Generator) -> float:
    """Of one batch's loss. Coarse scores from within the network count too, to hasten it."""
    images, cells = examples.batch(_CROPS, _CROP_SIZE, random)
    with torch.autocast("cpu", torch.bfloat16, torch.bfloat16 == QUICK_TYPE):
        fine, coarse = layers.scores(images)
    shares, likelihoods = torch.from_numpy(cells), torch.from_numpy(examples.likelihoods)
    side = _CROP_SIZE[0] // OUTPUT_STRIDE // coarse.shape[3]
    pooled = shares.view(-1, side, coarse.shape[3], side, shares.shape[1]).mean((1, 3))
    coarse_loss = partial_label_loss(coarse, pooled.flatten(0, 1), likelihoods)
    loss = partial_label_loss(fine, shares, likelihoods) + _COARSE_WEIGHT * coarse_loss
    loss.backward()
    return loss.item()


def _resume(
    checkpoint: Path, classes: tuple[str, ...], start: Start | None
) -> tuple[dict[str, np.ndarray], int]:
    if not checkpoint.exists():
        return start.weights(classes) if start else BACKBONE.weights(), 0
    arrays = load_arrays(checkpoint, _KIND, _VERSION)
    if tuple(arrays["classes"]) != classes:
        raise CbirNavError(f"{checkpoint} was trained on other classes: move it away to start anew")
    _log.info("Going on from step %d of %s", arrays["step"], checkpoint)
    return arrays, int(arrays["step"])
