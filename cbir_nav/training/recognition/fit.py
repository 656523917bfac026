"""Training the spotter and the reader, each in turn with the mistakes that it makes on scenery."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from cbir_nav.networks.boxes import from_centres, overlaps, shares_inside, sizes
from cbir_nav.progress import track
from cbir_nav.recognition import signs
from cbir_nav.recognition.labels import SIGNAL_WALK, SIGNALS
from cbir_nav.sources.images import read_image
from cbir_nav.training.recognition.drawn import drawn
from cbir_nav.training.recognition.examples import Example, cut_out, part_of, views
from cbir_nav.training.recognition.networks import ReaderNetwork, SpotterNetwork
from cbir_nav.training.recognition.photographs import Photograph

_SOUGHT = signs.CLASSES[2:]
_DRAWN = dict(zip(signs.CLASSES, (1600, 3000, 2000, 1200, 200, 400, 400), strict=True))
_READER_BATCH = dict(
    zip(signs.CLASSES, ((0, 6), (4, 10), (6, 6), (5, 4), (2, 1), (2, 1), (2, 1)), strict=True)
)
"""How many photographed and how many drawn examples of each class are in a batch."""
_READER_SIDE = signs.CROP / signs.CROP_MARGIN

_log = logging.getLogger("cbir_nav")


class Trainer:
    """Whatever is not in a box, in the photographs or the scenery, is taken to be nothing."""

    def __init__(self, photographs: Sequence[Photograph], scenery: Sequence[Photograph]) -> None:
        torch.manual_seed(0)
        self._rng = rng = np.random.default_rng(0)
        self._searched = [
            (photo, read_image(photo.path)) for photo in track([*photographs, *scenery], "Reading")
        ]
        real = [example for pair in self._searched for example in _examples_in(*pair)]
        self._real = {name: [e for e in real if e.label == name] for name in signs.CLASSES}
        self._plain = self._nothings(self._anywhere, 1)
        self._drawn = {
            name: [drawn(rng, name, e.patch) for e in self._pick(self._plain, count)]
            for name, count in track(_DRAWN.items(), "Drawing")
        }
        # Seen close, any green lamp fills the crop as no whole signal does.
        lights = self._pick(self._real["other_light"], 600) + self._drawn["other_light"][:900]
        self._parts = [part_of(rng, light, 0.12, 0.5) for light in lights]
        self._parts += [
            part_of(rng, e, 0.06, 0.16) for e in self._pick(self._real[SIGNAL_WALK], 400)
        ]
        self._spotted: list[Example] = []
        self._misread: list[Example] = []

    def fit_spotter(self, steps: int, out: Path) -> None:
        network = SpotterNetwork()
        for done in _descend(network, self._spotter_loss, steps, (0.25, 0.6, 1), "spotter"):
            network.save(out / signs.SPOTTER)
            spotter = signs.Spotter(out)
            self._spotted += self._nothings(
                lambda image, spotter=spotter: spotter.propose(image, 10),  # type: ignore[misc]
                1 if done == 1 else 3,
            )

    def fit_reader(self, steps: int, out: Path) -> None:
        network = ReaderNetwork()
        for done in _descend(network, self._reader_loss, steps, (0.2, 0.45, 0.75, 1), "reader"):
            network.save(out / signs.READER)
            if done < 1:
                reader = signs.SignReader(out)
                self._misread += self._nothings(reader.candidates, 2)
                # A negative is full of white shapes on dark ground, which scenery otherwise lacks.
                self._misread += self._nothings(reader.candidates, 3, negative=True)
                _log.info("%d mistakes on scenery so far", len(self._misread))

    def _spotter_loss(self, network: torch.nn.Module) -> torch.Tensor:
        sought = [
            example
            for name in _SOUGHT
            for pool in (self._real, self._drawn)
            for example in self._pick(pool[name], 8 if name in SIGNALS else 3)
        ]
        others = self._pick(self._plain, 25) + self._pick(self._spotted or self._plain, 53)
        crops, boxes = views(self._rng, sought + others, signs.WINDOW, signs.SPOTTED_SIDE, 0.21)
        out, count = network(torch.from_numpy(crops)), len(sought)
        there = (torch.arange(len(out)) < count).float()
        place = np.column_stack(
            [boxes[:, :2] * signs.SPOTTED_SIDE / signs.WINDOW, boxes[:, 2:].max(1)]
        )
        off = functional.l1_loss(out[:count, 1:], torch.from_numpy(place[:count]))
        return functional.binary_cross_entropy_with_logits(out[:, 0], there) + 2 * off

    def _reader_loss(self, network: torch.nn.Module) -> torch.Tensor:
        batch = self._pick(self._spotted or self._plain, 9) + self._pick(
            self._misread or self._plain, 13
        )
        batch += self._pick(self._parts, 7)
        for name, (real, made) in _READER_BATCH.items():
            batch += self._pick(self._real[name], real) + self._pick(self._drawn[name], made)
        crops, boxes = views(self._rng, batch, signs.CROP, _READER_SIDE, 0.24)
        crops[:22:4] = crops[:22:4, :, :, [0, 2, 1]]  # Scenery has more red lights than green.
        classes = torch.tensor([signs.CLASSES.index(example.label) for example in batch])
        out, things = network(torch.from_numpy(crops)), classes > 0
        off = functional.l1_loss(out[things, -4:], torch.from_numpy(boxes)[things])
        return functional.cross_entropy(out[:, :-4], classes) + 2 * off

    def _nothings(
        self, propose: Callable[[np.ndarray], np.ndarray], step: int, *, negative: bool = False
    ) -> list[Example]:
        """The proposals that are clear of every true box, in one of each `step` pictures."""
        found = []
        for photo, pixels in self._searched[self._rng.integers(step) :: step]:
            image = ~pixels if negative else pixels
            boxes = propose(image)
            lights = np.isin(photo.labels, "traffic_light")
            outside = lights | (shares_inside(boxes, photo.boxes) < 0.3)
            clear = outside & (overlaps(boxes, photo.boxes) < np.where(lights, 0.3, 0.12))
            found += [cut_out(image, "nothing", box) for box in boxes[clear.all(1)]]
        return found

    def _anywhere(self, image: np.ndarray) -> np.ndarray:
        middles = self._rng.uniform(0.1, 0.9, (3, 2)) * image.shape[1::-1]
        sides = np.exp(self._rng.uniform(np.log(20), np.log(min(image.shape[:2]) / 2), (3, 1)))
        return from_centres(np.hstack([middles, sides, sides]))

    def _pick(self, examples: Sequence[Example], count: int) -> list[Example]:
        rows = self._rng.integers(len(examples), size=count) if examples else ()
        return [examples[row] for row in rows]


def _examples_in(photo: Photograph, image: np.ndarray) -> Iterator[Example]:
    for label, box in zip(photo.labels, photo.boxes, strict=True):
        if sizes(box).max() >= (signs.MIN_WALK_SIDE if label == SIGNAL_WALK else 14):
            example = cut_out(image, "other_light" if label == "traffic_light" else label, box)
            yield example
            if example.label == "other_light":  # Few are green, so swap red and green.
                swapped = np.ascontiguousarray(example.patch[..., [0, 2, 1]])
                yield Example(example.label, swapped, example.size)


def _descend(
    network: torch.nn.Module,
    loss_of: Callable[[torch.nn.Module], torch.Tensor],
    steps: int,
    pauses: Sequence[float],
    name: str,
) -> Iterator[float]:
    """Train, and pause when each of these shares of the steps is done."""
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, steps, pct_start=0.1)
    stops = {round(share * steps): share for share in pauses}
    mean = 0.0
    for step in track(range(1, steps + 1), f"Training the {name}"):
        loss = loss_of(network)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        mean += (loss.item() - mean) / min(step, 100)
        if step in stops:
            _log.info("Step %d: loss %.3f", step, mean)
            yield stops[step]
