"""Make the detector of movers: `label` each folder of pictures, and then `fit` it to them all."""

import logging
from pathlib import Path

import typer

from cbir_nav.networks.detr import Detr
from cbir_nav.networks.movers import MODEL
from cbir_nav.training.movers.examples import Examples
from cbir_nav.training.movers.labelling import pictures_in, write_set
from cbir_nav.training.movers.rendered import rendered_pictures

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.command()
def label(pictures: Path, out: Path, size: int = 384, yolo_names: Path | None = None) -> None:
    """Write a training set to OUT, a new folder, with DETR's boxes where PICTURES has none.

    --yolo-names is the YAML file that names the classes in a folder `labels` beside PICTURES.
    """
    write_set(pictures_in(pictures, yolo_names), out, Detr(size))


@app.command()
def render(out: Path) -> None:
    """Write a training set of rendered streets to OUT, a new folder."""
    write_set(rendered_pictures(), out, Detr(384))


@app.command()
def fit(sets: Path, out: Path = MODEL, steps: int = 30_000, minutes: float | None = None) -> None:
    """Train on every set in the folder SETS, where a checkpoint is kept to go on from."""
    from cbir_nav.training.movers.export import export
    from cbir_nav.training.movers.fit import fit as fitted

    examples = Examples(sets)
    export(fitted(examples, steps, sets / "movers.checkpoint", minutes), examples.held_out, out)


if __name__ == "__main__":
    logging.getLogger("cbir_nav").addHandler(logging.StreamHandler())
    logging.getLogger("cbir_nav").setLevel(logging.INFO)
    app()
