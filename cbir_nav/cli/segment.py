"""`cbir-nav segment`: the likeliest class of every pixel."""

import io
import tempfile
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import UNUSED_FOR_PIXELS, Inputs, Json, new_app, with_settings_except
from cbir_nav.cli.output import log, print_json, report_skipped
from cbir_nav.errors import CbirNavError
from cbir_nav.outputs import Kind, check_output, protect_inputs, writing
from cbir_nav.progress import track
from cbir_nav.scenes.scene import Scene
from cbir_nav.segmentation.labelled import read_labels, write_classes, write_labels
from cbir_nav.segmentation.model import SegmentationModel, likeliest, open_model
from cbir_nav.segmentation.overlay import draw
from cbir_nav.segmentation.settings import ModelSettings
from cbir_nav.sources.ahead import read_ahead
from cbir_nav.sources.frame import Frame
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
    model, done = open_model(settings), 0
    folder, stems = _LabelFolder(out, tuple(model.classes), overlay), _Stems()
    folder.check(inputs)
    # Of a large photo, decoding, labelling and writing each take about as long: they overlap.
    for item in track(read_ahead(_labelled(inputs, input_settings, model)), "Segmenting"):
        if isinstance(item, Skipped):
            report_skipped(item, {"image": item.name, "labels": None} if json else None)
            continue
        frame, scene = item
        labels = folder.write(stems.claim(frame.name), frame, scene)
        if not done:
            folder.write_classes()
        if json:
            print_json({"image": frame.name, "labels": str(labels), "reason": None})
        done += 1
    log.info("Wrote the labels of %d picture%s to %s", done, "s" * (done != 1), out)


def _labelled(
    inputs: Sequence[Path], settings: InputSettings, model: SegmentationModel
) -> Generator[tuple[Frame, Scene] | Skipped, None, None]:
    for frame in read_ahead(read_frames(inputs, settings)):
        if isinstance(frame, Skipped):
            yield frame
        else:
            labels = likeliest(model.probabilities(frame.bgr), frame.size)
            yield frame, Scene(labels, tuple(model.classes))


class _LabelFolder:
    """The command's outputs: labels, the list of classes, and overlays if they are wanted."""

    def __init__(self, out: Path, classes: tuple[str, ...], overlay: bool) -> None:
        self._out, self._classes, self._overlay = out, classes, overlay
        self._list = out / "classes.txt"
        self._list_kind = Kind("list of classes", self._lists_our_classes)
        self._labels_kind = Kind("label picture", self._are_our_labels)
        self._overlay_kind = Kind("overlay", self._is_our_overlay)

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse before the first file is written, as far as the names are known by then."""
        still, stems = [path for path in inputs if not is_recording(path)], _Stems()
        pictures = find_pictures(still) if still else []
        targets = {self._list: self._list_kind}
        for stem in (stems.claim(name) for name, _ in pictures):
            targets[self._out / f"{stem}.png"] = self._labels_kind
            if self._overlay:
                targets[self._out / "overlays" / f"{stem}.jpg"] = self._overlay_kind
        protect_inputs(targets, (path for _, path in pictures))
        for path, kind in targets.items():
            check_output(path, kind)

    def write(self, stem: str, frame: Frame, scene: Scene) -> Path:
        """Write one frame's files, and give the path of its labels."""
        with writing(labels := self._out / f"{stem}.png", self._labels_kind) as scratch:
            write_labels(scratch, scene.labels)
        if self._overlay:
            with writing(self._out / "overlays" / f"{stem}.jpg", self._overlay_kind) as scratch:
                _save_overlay(draw(frame, scene), scratch)
        return labels

    def write_classes(self) -> None:
        with writing(self._list, self._list_kind) as scratch:
            write_classes(scratch, self._classes)

    def _lists_our_classes(self, path: Path) -> bool:
        return path.read_bytes() == "".join(f"{name}\n" for name in self._classes).encode()

    def _are_our_labels(self, path: Path) -> bool:
        """Labels that were drawn or corrected in another program are encoded otherwise."""
        with suppress(CbirNavError), tempfile.TemporaryDirectory() as folder:
            write_labels(again := Path(folder, "again.png"), read_labels(path))
            return self._lists_our_classes(self._list) and again.read_bytes() == path.read_bytes()
        return False

    def _is_our_overlay(self, path: Path) -> bool:
        """It has our labels beside it, and the header that we would give it."""
        labels = self._out / path.relative_to(self._out / "overlays").with_suffix(".png")
        if not self._are_our_labels(labels):
            return False
        _save_overlay(np.zeros((*read_labels(labels).shape, 3), np.uint8), blank := io.BytesIO())
        return path.read_bytes().startswith(blank.getvalue().partition(b"\xff\xda")[0])


def _save_overlay(bgr: np.ndarray, file: Path | io.BytesIO) -> None:
    Image.fromarray(bgr[..., ::-1]).save(file, "JPEG", quality=90)


class _Stems:
    """Names for the outputs, such that none replaces another."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, name: str) -> str:
        """`a.jpg` gives `a`; an `a.png` after it gives `a.png`."""
        stem = str(Path(name).with_suffix(""))
        if stem.casefold() in self._taken:
            stem = name
        while stem.casefold() in self._taken:
            stem += "~"
        self._taken.add(stem.casefold())
        return stem
