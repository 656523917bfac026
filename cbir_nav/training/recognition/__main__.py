"""Make the files that recognition ships, from the folder of public data sets."""

import logging
from pathlib import Path

import typer

from cbir_nav.networks import detr
from cbir_nav.recognition.signs import MODELS
from cbir_nav.training.recognition.photographs import for_training, scenery
from cbir_nav.training.recognition.ranges import measure_ranges

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.command()
def signs(data: Path, out: Path = MODELS, steps: int = 5500) -> None:
    """Train the spotter and the reader of signs and signals."""
    from cbir_nav.training.recognition.fit import Trainer

    sets = "signals/close", "signals/street", "signs"
    photographs = [photograph for name in sets for photograph in for_training(data / name)]
    trainer = Trainer(photographs, scenery(data))
    trainer.fit_spotter(steps * 2 // 3, out)
    trainer.fit_reader(steps, out)


@app.command()
def ranges(data: Path, out: Path = detr.RANGES) -> None:
    """Measure the ranges of DETR's backbone, for its 8-bit form."""
    photographs = for_training(data / "pedestrians")[::8] + scenery(data)[::64]
    measure_ranges([photograph.path for photograph in photographs], out)


if __name__ == "__main__":
    logging.getLogger("cbir_nav").addHandler(logging.StreamHandler())
    logging.getLogger("cbir_nav").setLevel(logging.INFO)
    app()
