"""`cbir-nav evaluate`: how well a segmentation model labels a labelled folder."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import Json, new_app, with_settings
from cbir_nav.cli.output import print_json
from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.scenes.classes import CARRIAGEWAY, UNKNOWN, ground_costs
from cbir_nav.segmentation.model import open_model
from cbir_nav.segmentation.points import open_labelled
from cbir_nav.segmentation.settings import ModelSettings

app = new_app()


@app.command()
@with_settings
def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(help="A folder with images/, and points.csv or labels/ and classes.txt."),
    ],
    settings: ModelSettings,
    split: Annotated[
        str | None, typer.Option(help="The rows of points.csv to score; else test and val, or all.")
    ] = None,
    json: Json = False,
) -> None:
    """Score a segmentation model on a labelled folder."""
    labelled, model = open_labelled(folder, split=split), open_model(settings)
    costs = ground_costs(model.classes, settings.class_costs)
    ground = {name for name, cost in zip(model.classes, costs, strict=True) if cost != UNKNOWN}
    confusion = score(model, labelled, ground)
    ious = {name: confusion.iou(name) for name in confusion.present}
    walked = {name: confusion.share({name}, {"sidewalk"}) for name in ious}
    totals = {
        "mean_iou": confusion.mean_iou,
        "pixel_accuracy": confusion.accuracy,
        "ground_found": confusion.share(ground, ground),
        "other_called_ground": confusion.share(set(ious) - ground, ground),
        "road_called_sidewalk": confusion.share({"road"}, {"sidewalk"}),
        "sidewalk_called_road": confusion.share({"sidewalk"}, CARRIAGEWAY),
    }
    if json:
        print_json({"pictures": len(labelled), **totals, "iou": ious, "called_sidewalk": walked})
        return
    print(f"{'class':<22}{'IoU':>6}{'called ground':>15}{'called sidewalk':>17}")
    for name, iou in ious.items():
        grounded = confusion.share({name}, ground)
        print(f"{name:<22}{iou:>6.3f}{grounded:>15.3f}{walked[name]:>17.3f}")
    print()
    for name, value in totals.items():
        print(f"{name.replace('_', ' ').replace('iou', 'IoU'):<22}{value:>6.3f}")
