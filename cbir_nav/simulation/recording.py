"""Saving frames as users bring them: a folder of pictures with its side files, or a bag."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cbir_nav.geometry.pose import BODY_FROM_OPTICAL
from cbir_nav.messages import fields
from cbir_nav.messages.bag import new_bag
from cbir_nav.messages.fields import Header, Messages, to_nanoseconds
from cbir_nav.messages.sensors import fix_message, jpeg_message, odometry_message
from cbir_nav.outputs import Kind, writing_folder
from cbir_nav.simulation.street import Step
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import InputSettings
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.positions.poses import PoseRow, write_poses
from cbir_nav.sources.text.tables import write_table

_JPEG_QUALITY = 92
_GPS_HEADER = ("image", "time", "latitude", "longitude", "altitude", "accuracy_m")


@dataclass(frozen=True)
class SavedWalk:
    """Where `save_walk` put things."""

    folder: Path

    @property
    def pictures(self) -> Path:
        return self.folder / "pictures"

    @property
    def camera(self) -> Path:
        return self.folder / "camera.yaml"

    @property
    def gps(self) -> Path:
        return self.folder / "gps.csv"

    @property
    def poses(self) -> Path:
        return self.folder / "poses.csv"

    @property
    def settings(self) -> InputSettings:
        return InputSettings(camera=str(self.camera), gps=str(self.gps))


def save_walk(folder: Path, steps: list[Step], frames: Iterable[Frame]) -> SavedWalk:
    """JPEG pictures, and beside them the camera, the GPS and the true poses."""
    saved = SavedWalk(folder)
    names = [path.name for path in (saved.pictures, saved.camera, saved.gps, saved.poses)]
    with writing_folder(folder, names, Kind("rendered walk")) as scratch:
        new, camera = SavedWalk(scratch), None
        new.pictures.mkdir()
        for frame in frames:
            (new.pictures / frame.name).write_bytes(_jpeg(frame))
            camera = frame.camera
        if camera is not None:
            write_camera(new.camera, camera)
        fixes = ([step.name, step.stamp, *step.gps.point, step.gps.sigma_m] for step in steps)
        write_table(new.gps, _GPS_HEADER, fixes)
        save_truth(new.poses, steps)
    return saved


def save_truth(path: Path, steps: Iterable[Step]) -> None:
    write_poses(path, (PoseRow(step.name, step.stamp, step.geo) for step in steps))


def write_bag(folder: Path, frames: Iterable[Frame], *, compressed: bool = True) -> Path:
    """A new bag of stamped frames, on the topics that the nodes subscribe to."""
    with new_bag(folder) as bag:
        last_fix = None
        for frame in frames:
            messages = input_messages(frame, compressed=compressed)
            if frame.gps == last_fix:
                messages.pop("fix", None)
            last_fix = frame.gps
            for topic, message in messages.items():
                bag.write(topic, message, to_nanoseconds(frame.stamp or 0.0))
    return folder


def input_messages(frame: Frame, *, compressed: bool = True) -> Messages:
    """What the drivers would have published for a frame; the picture comes last."""
    header, messages = Header(to_nanoseconds(frame.stamp or 0.0)), {}
    seen = header.within(header.camera_frame)
    if frame.camera is not None:
        messages["camera_info"] = fields.camera_info(seen, frame.camera)
    if frame.gps is not None:
        fixed = Header(to_nanoseconds(frame.gps.stamp or frame.stamp or 0.0))
        messages["fix"] = fix_message(fixed.within("gps"), frame.gps)
    if frame.odom_from_camera is not None:
        base_from_camera = frame.mount.ground_from_camera if frame.mount else BODY_FROM_OPTICAL
        messages["odom"] = odometry_message(
            header, frame.odom_from_camera @ base_from_camera.inverse()
        )
    if compressed:
        messages["image/compressed"] = jpeg_message(seen, _jpeg(frame))
    else:
        messages["image"] = fields.image(seen, frame.image)
    return messages


def _jpeg(frame: Frame) -> bytes:
    return encode_jpeg(frame.image, _JPEG_QUALITY)
