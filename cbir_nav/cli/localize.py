"""`cbir-nav localize`: where each picture was taken, or why that is not known."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import (
    UNUSED_FOR_POSES,
    Inputs,
    Json,
    MapFile,
    new_app,
    with_settings_except,
)
from cbir_nav.cli.output import log, print_json
from cbir_nav.features.keypoints import working_side
from cbir_nav.geometry.pose import Pose, heading_deg
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.outputs import check_output
from cbir_nav.sources.ahead import read_ahead
from cbir_nav.sources.inputs import InputSettings, Skipped, is_recording, read_frames
from cbir_nav.sources.positions.poses import POSES_FILE, PoseRow, write_poses
from cbir_nav.store.surroundings import LOOSE_M

app = new_app()

_FIELDS = ("image", "status", "reason", "latitude", "longitude", "altitude", "qx", "qy", "qz", "qw")
_MORE_FIELDS = (
    "heading_deg",
    "sigma_m",
    "inliers",
    "earth_sigma_m",
    "radius_m",
    *"xyz",
    "fov_deg",
    "tie_sigma_m",
)


@app.command()
@with_settings_except(*UNUSED_FOR_POSES)
def localize(
    map_file: MapFile,
    inputs: Inputs,
    input_settings: InputSettings,
    settings: LocalizationSettings,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="Follow the pictures in order, as in a video.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write the poses, as CSV.")
    ] = None,
    json: Json = False,
) -> None:
    """Find where each picture was taken."""
    check_inputs(inputs, input_settings)
    if out:
        check_output(out, POSES_FILE, [input_settings.gps])
    rows, last_remark = [], ""
    with Localizer(map_file, settings) as localizer:
        sequence = sequence or all(map(is_recording, inputs))
        find = localizer.follow if sequence else localizer.locate
        for frame in read_ahead(
            read_frames(inputs, input_settings, grey=True, max_side=working_side)
        ):
            result = NoFix(frame.reason) if isinstance(frame, Skipped) else find(frame)
            lens = result.lens if isinstance(result, Fix) else None
            remark = (localizer.lens_remark if sequence else lens.remark) if lens else ""
            last_remark = remark or last_remark
            if json:
                print_json(_record(frame.name, result) | {"lens": remark or None})
            else:
                aside = f"; {remark}" if remark and not sequence else ""
                print(f"{frame.name}: {_phrase(result)}{aside}", flush=True)
            if isinstance(result, Fix) and not (result.is_carried or isinstance(frame, Skipped)):
                rows.append(PoseRow(frame.name, frame.stamp, result.geo or result.map_from_camera))
    if sequence and last_remark:
        log.warning("Note: %s.", last_remark)
    if out:
        write_poses(out, rows)


def _record(name: str, result: Fix | NoFix) -> dict[str, Any]:
    record: dict[str, Any] = dict.fromkeys(_FIELDS + _MORE_FIELDS)
    record |= {"elevation": None, "image": name, "status": result.status}
    if isinstance(result, NoFix):
        record |= {"reason": result.reason, "inliers": 0}
        if result.near:
            record |= {"latitude": result.near.latitude, "longitude": result.near.longitude}
        if result.position:
            record |= dict(zip("xyz", result.position, strict=True))
        return record | {"radius_m": result.radius_m}
    turn = Pose((result.geo or result.map_from_camera).rotation)
    record |= dict(zip("xyz", result.map_from_camera.translation, strict=True))
    record |= dict(zip(("qx", "qy", "qz", "qw"), turn.quaternion, strict=True))
    if result.geo:
        record |= result.geo.point._asdict() | {"elevation": result.geo.elevation}
        record |= {"heading_deg": heading_deg(turn), "earth_sigma_m": result.earth_sigma_m}
    if result.lens:
        record["fov_deg"] = result.lens.camera.fov_deg
    record["tie_sigma_m"] = result.tie_sigma_m
    return record | {"sigma_m": result.sigma_m, "inliers": result.inliers}


def _phrase(result: Fix | NoFix) -> str:
    if isinstance(result, NoFix):
        return f"{', '.join(filter(None, (result.status, result.whereabouts)))} ({result.reason})"
    if result.geo:
        point, heading = result.geo.point, heading_deg(Pose(result.geo.rotation))
        where = f"{point.latitude:.7f}, {point.longitude:.7f}, heading {heading:.0f}"
    else:
        where = "x {:.2f}, y {:.2f}, z {:.2f}".format(*result.map_from_camera.translation)
    error = f"±{result.sigma_m:.2f} m in the map"
    if result.tie_sigma_m > LOOSE_M:
        error += f", ±{result.tie_sigma_m:.1f} m against other walks"
    return f"{result.status} at {where}, {error}" + f" ({result.inliers} points)" * (
        not result.is_carried
    )
