"""`cbir-nav shapes`: teach silhouettes from a folder, and name new ones."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import UNUSED_FOR_PIXELS, Inputs, Json, new_app, with_settings_except
from cbir_nav.cli.output import log, print_json, report_skipped
from cbir_nav.errors import CbirNavError
from cbir_nav.features.silhouettes import BLANK, MAX_SIDE_PX, read_mask, to_mask
from cbir_nav.outputs import check_output
from cbir_nav.recognition.shapes.model import KIND, ShapeModel
from cbir_nav.recognition.shapes.teaching import read_classes, train_shape_model
from cbir_nav.sources.images import UnreadablePictureError
from cbir_nav.sources.inputs import InputSettings, Skipped, is_recording, read_frames
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.store.arrays import model_kind

app = new_app()

_Silhouettes = Iterator[tuple[str, np.ndarray] | Skipped]


@app.command()
def train(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="One sub-folder of silhouettes a class.")
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
) -> None:
    """Learn classes from two or more silhouettes each: dark on light, light on dark or cut out."""
    check_output(out, model_kind(KIND))
    model = train_shape_model(read_classes(folder))
    model.save(out)
    log.info("Wrote %s, which knows %s", out, ", ".join(model.classes))


@app.command()
@with_settings_except(*UNUSED_FOR_PIXELS)
def classify(
    model: Annotated[Path, typer.Argument(help="A file from `cbir-nav shapes train`.")],
    inputs: Inputs,
    input_settings: InputSettings,
    json: Json = False,
) -> None:
    """Name the silhouette in each picture, or say "unknown"."""
    check_inputs(inputs, input_settings)
    shapes, named, first_skipped = ShapeModel.load(model), 0, None
    for item in _silhouettes(inputs, input_settings):
        if isinstance(item, Skipped):
            first_skipped = first_skipped or item
            report_skipped(item, {"image": item.name, "label": None} if json else None)
            continue
        name, naming = item[0], shapes.name(item[1])
        named += 1
        if json:
            found = {**vars(naming), "score": round(naming.score, 3)}
            print_json({"image": name, **found, "reason": None})
        else:
            print(f"{name}: {naming.label}", flush=True)
    if first_skipped and not named:
        raise CbirNavError(f"nothing to name ({first_skipped.name}: {first_skipped.reason})")


def _silhouettes(inputs: list[Path], settings: InputSettings) -> _Silhouettes:
    """Pictures are read apart from frames, which have lost a cut-out's transparency."""
    for are_recordings, group in itertools.groupby(inputs, is_recording):
        paths = list(group)
        yield from _from_recordings(paths, settings) if are_recordings else _from_pictures(paths)


def _from_pictures(inputs: list[Path]) -> _Silhouettes:
    for name, path in find_pictures(inputs):
        try:
            yield name, read_mask(path)
        except UnreadablePictureError as error:
            yield Skipped(name, error.reason)
        except CbirNavError as error:
            yield Skipped(name, str(error))


def _from_recordings(inputs: list[Path], settings: InputSettings) -> _Silhouettes:
    for frame in read_frames(inputs, settings, max_side=MAX_SIDE_PX):
        if isinstance(frame, Skipped):
            yield frame
        else:
            mask = to_mask(frame.image)
            yield (frame.name, mask) if mask.any() else Skipped(frame.name, BLANK)
