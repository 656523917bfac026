"""`cbir-nav detect`: people, vehicles, signals, signs and text, with their distances."""

from typing import Annotated, Any

import typer

from cbir_nav.cli.guards import check_inputs, check_mount
from cbir_nav.cli.options import UNUSED_FOR_OBJECTS, Inputs, Json, new_app, with_settings_except
from cbir_nav.cli.output import log, print_json, report_skipped
from cbir_nav.geometry.ground import MountSettings
from cbir_nav.recognition.result import SeenObject
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.sources.ahead import read_ahead
from cbir_nav.sources.inputs import InputSettings, Skipped, is_recording, read_frames

app = new_app()


@app.command()
@with_settings_except(*UNUSED_FOR_OBJECTS, "detector_share")
def detect(
    inputs: Inputs,
    settings: RecognitionSettings,
    mount: MountSettings,
    input_settings: InputSettings,
    text: Annotated[bool, typer.Option("--text", help="Also read signs and shop fronts.")] = False,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="Track objects, as in a video or a bag.")
    ] = False,
    json: Json = False,
) -> None:
    """Find what is in each picture. Distances need a calibration and --camera-height."""
    check_inputs(inputs, input_settings)
    check_mount(mount)
    recognizer, unplaced = None, []
    for frame in read_ahead(read_frames(inputs, input_settings, mount=mount.mount)):
        if isinstance(frame, Skipped):
            report_skipped(frame, {"image": frame.name, "objects": None} if json else None)
            continue
        if recognizer is None:  # Only now, so that a bad input fails before any download.
            recognizer, sequence = Recognizer(settings), sequence or all(map(is_recording, inputs))
        if frame.mount and not frame.camera:
            unplaced.append(frame.name)
        recognition = recognizer.recognise(frame) if sequence else recognizer.detect(frame)
        objects = (recognizer.with_text(frame, recognition) if text else recognition).objects
        if json:
            print_json(
                {"image": frame.name, "objects": list(map(_record, objects)), "reason": None}
            )
        else:
            print(
                f"{frame.name}: {', '.join(map(_phrase, objects)) or 'nothing found'}", flush=True
            )
    if unplaced:
        log.warning(
            "No distances in %d picture(s), such as %s: the lens is unknown, so give --camera",
            len(unplaced),
            unplaced[0],
        )


def _record(item: SeenObject) -> dict[str, Any]:
    place = item.place
    return {
        "label": item.label,
        "score": round(item.score, 5),
        "box": [round(edge, 1) for edge in item.box],
        "distance_m": round(place.range_m, 2) if place else None,
        "text": item.text,
        "id": item.id,
        "distance_sigma_m": round(place.range_sigma_m, 2) if place else None,
        "bearing_deg": round(place.bearing_deg, 1) if place else None,
        "velocity": item.velocity,
        "time_to_collision_s": item.time_to_collision_s,
    }


def _phrase(item: SeenObject) -> str:
    words = f" {item.text!r}" if item.text else ""
    return item.label + words + (f" at {item.place.range_m:.1f} m" if item.place else "")
