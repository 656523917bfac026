"""`cbir-nav segment`: the likeliest class of every pixel."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import UNUSED_FOR_PIXELS, Inputs, Json, new_app, with_settings_except
from cbir_nav.cli.output import log, print_json, report_skipped
from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path
from cbir_nav.progress import track
from cbir_nav.segmentation.labelled import write_classes, write_labels
from cbir_nav.segmentation.model import likeliest, open_model
from cbir_nav.segmentation.overlay import draw
from cbir_nav.segmentation.scene import Scene
from cbir_nav.segmentation.settings import ModelSettings
from cbir_nav.sources.inputs import InputSettings, Skipped, is_recording, read_frames
from cbir_nav.sources.pictures.finding import find_pictures

app = new_app()


@app.command()
@with_settings_except(*UNUSED_FOR_PIXELS)
def segment(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="The folder for <stem>.png and classes.txt.")],
    settings: ModelSettings,
    input_settings: InputSettings,
    overlay: Annotated[
        bool, typer.Option("--overlay", help="Also draw the labels, as OUT/overlays/<stem>.jpg.")
    ] = False,
    json: Json = False,
) -> None:
    """Label every pixel: grey level n in OUT/<stem>.png is line n of OUT/classes.txt, from 0."""
    check_inputs(inputs, input_settings)
    model, stems, done = open_model(settings), _Stems(inputs, out), 0
    for frame in track(read_frames(inputs, input_settings), "Segmenting"):
        if isinstance(frame, Skipped):
            report_skipped(frame, {"image": frame.name, "labels": None} if json else None)
            continue
        scene = Scene(likeliest(model.probabilities(frame.bgr), frame.size), tuple(model.classes))
        stem = stems.claim(frame.name)
        write_labels(out / f"{stem}.png", scene.labels)
        if not done:
            write_classes(out / "classes.txt", scene.classes)
        if overlay:
            with atomic_path(out / "overlays" / f"{stem}.jpg") as scratch:
                Image.fromarray(draw(frame, scene)[..., ::-1]).save(scratch, "JPEG", quality=90)
        if json:
            print_json({"image": frame.name, "labels": str(out / f"{stem}.png"), "reason": None})
        done += 1
    log.info("Wrote the labels of %d picture%s to %s", done, "s" * (done != 1), out)


class _Stems:
    """Names for the outputs, such that none replaces another, or a picture that is being read."""

    def __init__(self, inputs: Sequence[Path], out: Path) -> None:
        self._taken: set[str] = set()
        still = [path for path in inputs if not is_recording(path)]
        pictures = find_pictures(still) if still else []
        originals = {path.resolve() for _, path in pictures}
        for name, _ in pictures:
            for target in out / Path(name).with_suffix(".png"), out / f"{name}.png":
                if target.resolve() in originals:
                    raise CbirNavError(f"labels would replace the input {target}: change --out")

    def claim(self, name: str) -> str:
        """`a.jpg` gives `a`; an `a.png` after it gives `a.png`."""
        stem = str(Path(name).with_suffix(""))
        if stem.casefold() in self._taken:
            stem = name
        while stem.casefold() in self._taken:
            stem += "~"
        self._taken.add(stem.casefold())
        return stem
