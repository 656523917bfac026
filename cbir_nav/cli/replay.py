"""`cbir-nav replay`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.guards import check_inputs, check_mount
from cbir_nav.cli.options import new_app, with_settings_except
from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.pipeline.settings import PipelineSettings
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.replay.run import REPORT, Replay
from cbir_nav.replay.settings import ReplaySettings
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.sources.inputs import InputSettings
from cbir_nav.threads import as_batch, share_cores

app = new_app()


@app.command()
@with_settings_except("detector_share")
def replay(
    recording: Annotated[
        Path, typer.Argument(metavar="BAG", help="A bag, a video or a folder of pictures.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for report.html, poses.csv and the bag.")],
    settings: ReplaySettings,
    inputs: InputSettings,
    wiring: PipelineSettings,
    localization: LocalizationSettings,
    segmentation: SegmentationSettings,
    recognition: RecognitionSettings,
    sound: SoundSettings,
    map_path: Annotated[
        Path | None, typer.Option("--map", help="The map; without one, obstacles only.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="True poses, to measure the error by.")] = None,
) -> None:
    """Run every stage over a recording, as the nodes would, and write a report."""
    check_inputs([recording], inputs)
    check_mount(settings)
    if settings.destination and not (map_path and settings.guidance):
        raise CbirNavError("--destination needs --map, and cannot go with --no-guidance")
    with as_batch(), Localizer(map_path, localization) if map_path else nullcontext() as localizer:
        parallel = share_cores()
        recognizer = Recognizer(recognition) if settings.objects else None
        segmenter = SceneSegmenter(segmentation) if settings.ground else None
        guide = Guide(sound) if settings.guidance else None
        pipeline = Pipeline(localizer, segmenter, recognizer, guide, wiring)
        replaying = Replay(pipeline, settings, inputs, sound, parallel)
        summary = replaying.run(recording, out, truth=truth)
    print(*summary.lines(), f"Report: {out / REPORT}", sep="\n")
