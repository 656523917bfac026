"""`cbir-nav calibrate`: a camera's lens, measured and written as ROS's YAML."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.calibration.board import write_board
from cbir_nav.calibration.board_fit import lens_from_board
from cbir_nav.calibration.motion import lens_from_motion
from cbir_nav.calibration.walk import lens_from_walk
from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import UNUSED_FOR_POSES, new_app, with_settings_except
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.outputs import check_output
from cbir_nav.sources.calibration import CALIBRATION, write_camera
from cbir_nav.sources.inputs import InputSettings

app = new_app()

_WORST_FOCAL_SIGMA = 0.02


@app.command()
@with_settings_except(*UNUSED_FOR_POSES, "odom_topic")
def calibrate(
    input_settings: InputSettings,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT...", help="Pictures, folders, a video or a bag."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The calibration to write.")] = None,
    map_path: Annotated[
        Path | None, typer.Option("--map", help="The map that INPUT walks in, if there is one.")
    ] = None,
    board: Annotated[
        Path | None,
        typer.Option("--write-board", help="Only write the board, to print or show on a screen."),
    ] = None,
) -> None:
    """Measure a lens from pictures of the board, a walk in a map, or a walk with turns."""
    if board:
        if inputs or out or map_path:
            raise CbirNavError("--write-board goes alone: take pictures of the board first")
        write_board(board)
        print(f"Wrote {board}. Print it, or show it on a flat screen, without stretching it.")
        return
    if not (inputs and out):
        raise CbirNavError("give INPUT and --out, or else --write-board")
    check_inputs(inputs, input_settings)
    check_output(out, CALIBRATION, [input_settings.camera])
    camera = _measure(inputs, input_settings, map_path)
    write_camera(out, camera)
    print(
        f"Wrote {out}, for {camera.width}x{camera.height} pictures: a view of "
        f"{camera.fov_deg:.1f}°, and a focal length of {camera.focal:.1f} ± "
        f"{camera.focal * camera.focal_error:.1f} pixels ({camera.focal_error:.1%})."
    )


def _measure(inputs: list[Path], settings: InputSettings, map_path: Path | None) -> Camera:
    """The lens from whichever source the input is, with its `focal_sigma`."""
    camera = (
        lens_from_walk(map_path, inputs, settings)
        if map_path
        else lens_from_board(inputs, settings)
    )
    if camera is None:
        return lens_from_motion(inputs, settings)
    if not camera.focal_error <= _WORST_FOCAL_SIGMA:
        raise CbirNavError(
            f"the input determines the focal length only to {camera.focal_error:.1%}, and a "
            f"calibration needs {_WORST_FOCAL_SIGMA:.0%}: give more pictures, from more directions"
        )
    return camera
