"""`cbir-nav walk`."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.guards import check_lens
from cbir_nav.cli.options import new_app, with_settings_except
from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.speaker import SpeakerSettings
from cbir_nav.live.outing import Outing
from cbir_nav.live.settings import LOOPBACK, PORT, USUAL_FOV_DEG, WalkSettings
from cbir_nav.live.stages import Stages
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.threads import share_cores

app = new_app()


@app.command()
@with_settings_except("watch_ground", "watch_objects")
def walk(
    settings: WalkSettings,
    sound: SpeakerSettings,
    localization: LocalizationSettings,
    segmentation: SegmentationSettings,
    recognition: RecognitionSettings,
    map_path: Annotated[
        Path | None, typer.Argument(metavar="[MAP]", help="The map; without one, warnings only.")
    ] = None,
) -> None:
    """Guide a wearer by speech and tones, from a live camera."""
    if settings.camera_height is None:
        raise CbirNavError("give --camera-height: no warning can be placed without it")
    if not (settings.ground or settings.objects):
        raise CbirNavError("--no-ground cannot go with --no-objects: nothing would give warnings")
    if not settings.phone and (settings.host, settings.port) != (LOOPBACK, PORT):
        raise CbirNavError("--host and --port need --phone")
    if settings.phone and sound.player != SpeakerSettings.player:
        raise CbirNavError("--phone plays the sound itself, so cannot go with --player")
    check_lens(settings.camera, settings.fov_deg)
    share_cores()
    with Localizer(map_path, localization) if map_path else nullcontext() as localizer:
        if not (settings.camera or settings.fov_deg):
            logging.getLogger("cbir_nav").warning(
                "Assuming a view of %g degrees. Ranges are as wrong as that is, until a map shows "
                "the lens: see --fov-deg and --camera",
                USUAL_FOV_DEG,
            )
        Outing(Stages(settings, localizer, segmentation, recognition), settings, sound).run()
