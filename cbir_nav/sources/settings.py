"""What a user may say about the inputs, beyond what they say themselves."""

from dataclasses import dataclass
from pathlib import Path

from cbir_nav.settings import Settings, setting
from cbir_nav.sources.names import is_video_file


@dataclass(frozen=True)
class InputSettings(Settings):
    """How to read pictures, a video or a bag."""

    camera: str | None = setting(
        None, "Calibration YAML, as camera_calibration saves it; without it, EXIF or CameraInfo"
    )
    fov_deg: float | None = setting(
        None,
        "A rough lens, in place of a calibration: the view's angle across the longer side",
        unit="degrees",
        low=10,
        high=150,
    )
    gps: str | None = setting(
        None, "GPS file: a table, GPX, KML, NMEA or SRT; without it, the input's own positions"
    )
    clock_offset_s: float | None = setting(
        None,
        "Added to the camera's clock to match the GPS file's: -7200 for a camera on UTC+2",
        unit="s",
        low=-1e10,
        high=1e10,
    )
    video_start: str | None = setting(
        None, "When a video's first frame was taken: 2024-05-17T09:30:00Z, or Unix seconds"
    )
    frame_interval_s: float | None = setting(
        None,
        "The real time between the frames of a time-lapse video",
        unit="s",
        low=1e-4,
        high=3600,
    )
    projection: str = setting(
        "auto",
        "Whether pictures and videos are 360-degree panoramas",
        choices=("auto", "perspective", "equirectangular"),
    )
    image_topic: str | None = setting(None, "A bag's camera, if it has several")
    info_topic: str | None = setting(None, "A bag's CameraInfo topic, if it is not found by name")
    gps_topic: str | None = setting(None, "A bag's GPS topic, if it has several")
    odom_topic: str | None = setting(None, "A bag's Odometry topic, if it has several")
    imu_topic: str | None = setting(None, "A bag's Imu topic, to follow the tilt; /imu if unstated")
    base_frame: str | None = setting(None, "The robot's frame in a bag's TF; base_link if unstated")
    depth_topic: str | None = setting(
        None, "A bag's depth topic, registered to the camera; /depth if unstated"
    )

    @property
    def gps_log(self) -> str | None:
        """`gps`, unless that is a video or its subtitles, which go by the video's own time."""
        path = Path(self.gps or "")
        return None if is_video_file(path) or path.suffix.lower() == ".srt" else self.gps
