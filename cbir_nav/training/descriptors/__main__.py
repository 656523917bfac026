"""Train the dense descriptor."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.networks.descriptors import MODEL
from cbir_nav.training.descriptors.export import export
from cbir_nav.training.descriptors.pairs import Pairs


def main(
    pictures: Annotated[list[Path], typer.Argument(help="Folders of any pictures")],
    webcams: Annotated[Path, typer.Option(help="Holds a folder for each fixed camera")],
    out: Path = MODEL,
    steps: int = 20_000,
    minutes: float | None = None,
) -> None:
    """A checkpoint is kept beside the webcams' folders, to go on from."""
    from cbir_nav.training.descriptors.fit import fit

    pairs = Pairs(pictures, sorted(path for path in webcams.iterdir() if path.is_dir()))
    export(fit(pairs, steps, webcams / "descriptors.checkpoint", minutes), out)


if __name__ == "__main__":
    logging.getLogger("cbir_nav").addHandler(logging.StreamHandler())
    logging.getLogger("cbir_nav").setLevel(logging.INFO)
    typer.run(main)
