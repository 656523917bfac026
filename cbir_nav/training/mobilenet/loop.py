"""The training loop. It checkpoints and resumes."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cbir_nav.errors import CbirNavError
from cbir_nav.progress import track
from cbir_nav.store.arrays import load_arrays, save_arrays
from cbir_nav.threads import thread_count
from cbir_nav.training.mobilenet.backbone import BACKBONE
from cbir_nav.training.mobilenet.optimizer import Optimizer
from cbir_nav.training.mobilenet.torch_layers import TorchLayers

Weights = dict[str, np.ndarray]

_KIND, _VERSION = "training checkpoint", 1
_CHECKPOINT_EVERY = 250
_WARM_UP_STEPS, _STATISTICS_STEPS = 50, 150
_SLOWING_SHARE = 0.7
_BATCHES = 2
"""A step's batches run side by side, which keeps two cores far busier than one batch does."""

_log = logging.getLogger("cbir_nav")


@dataclass(frozen=True)
class Task:
    """What a network is to learn."""

    classes: tuple[str, ...]
    loss: Callable[[TorchLayers, np.random.Generator], torch.Tensor]
    """Draws a batch, and runs the network on it."""
    backbone_rate: float


def train(
    task: Task,
    steps: int,
    checkpoint: Path,
    minutes: float | None = None,
    start: Weights | None = None,
) -> Weights:
    """The weights after `steps` steps in all, going on from `checkpoint` if it exists.

    They begin as those of `start`, or else of a backbone that has seen only ImageNet.
    If `minutes` would run out first, the schedule follows the clock and ends with them.
    """
    workers = min(_BATCHES, thread_count())
    torch.set_num_threads(thread_count() // workers)
    torch.manual_seed(0)
    weights, done = _resume(checkpoint, task.classes, start)
    layers = TorchLayers(weights)
    task.loss(layers, np.random.default_rng(0))  # Layers come into being as they are first used.
    optimizer = Optimizer(layers.weights, task.backbone_rate)
    losses, began = list[float](), time.monotonic()
    with ThreadPoolExecutor(workers) as threads:
        for step in track(range(done, steps), "Training"):
            time_used = (time.monotonic() - began) / (60 * minutes) if minutes else 0.0
            progress = min(max(step, done + time_used * (steps - done)) / steps, 1)
            layers.learns_statistics = start is None and step < _STATISTICS_STEPS
            each = map if layers.learns_statistics else threads.map
            randoms = np.random.default_rng(step).spawn(_BATCHES)
            losses += each(partial(_add_gradients, layers, task), randoms)
            pace = min((step - done + 1) / _WARM_UP_STEPS, 1, (1 - progress) / _SLOWING_SHARE)
            optimizer.step(pace, threads)
            if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == steps or progress == 1:
                _log.info("Step %d of %d: loss %.3f", step + 1, steps, np.mean(losses))
                losses.clear()
                notes = {"step": np.array(step + 1), "classes": np.array(task.classes)}
                save_arrays(checkpoint, _KIND, _VERSION, layers.arrays() | notes)
            if progress == 1:
                break
    return layers.arrays()


def _add_gradients(layers: TorchLayers, task: Task, random: np.random.Generator) -> float:
    loss = task.loss(layers, random)
    loss.backward()
    return loss.item()


def _resume(
    checkpoint: Path, classes: tuple[str, ...], start: Weights | None
) -> tuple[Weights, int]:
    if not checkpoint.exists():
        return start or BACKBONE.weights(), 0
    arrays = load_arrays(checkpoint, _KIND, _VERSION)
    if tuple(arrays["classes"]) != classes:
        raise CbirNavError(f"{checkpoint} was trained on other classes: move it away to start anew")
    _log.info("Going on from step %d of %s", arrays["step"], checkpoint)
    return arrays, int(arrays["step"])
