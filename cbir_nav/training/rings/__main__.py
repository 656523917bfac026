"""Train the ring descriptor. A map can be used only with the weights that built it."""

from pathlib import Path

import numpy as np
import typer

from cbir_nav.features import rings
from cbir_nav.progress import track
from cbir_nav.store.arrays import save_arrays
from cbir_nav.training.rings.pairs import draw_pairs
from cbir_nav.training.rings.textures import draw_texture

_SCENES_A_TEXTURE = 20


def main(out: Path, scenes: int = 3000, steps: int = 3000) -> None:
    """Draw the scenes, and write the weights to OUT."""
    from cbir_nav.training.rings.fit import fit

    random = np.random.default_rng(0)
    textures = [draw_texture(random) for _ in range(1 + scenes // _SCENES_A_TEXTURE)]
    pairs = np.concatenate([draw_pairs(textures, random) for _ in track(range(scenes), "Drawing")])
    save_arrays(out, rings.KIND, rings.VERSION, fit(pairs, steps))


if __name__ == "__main__":
    typer.run(main)
