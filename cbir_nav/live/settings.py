"""The settings of a walk itself. Each stage has its own."""

from dataclasses import dataclass

from cbir_nav.geometry.ground import MountSettings
from cbir_nav.pipeline.settings import FreezeSettings
from cbir_nav.settings import setting

WEBCAM = "/dev/video0"
USUAL_FOV_DEG = 70.0


@dataclass(frozen=True)
class WalkSettings(FreezeSettings, MountSettings):
    """Where pictures, fixes and requests come from, and what runs."""

    video: str | None = setting(
        None,
        "A webcam's device, an rtsp:// or http:// stream, or a video to play over and over; "
        f"{WEBCAM} unless stated",
    )
    rate_hz: float = setting(15.0, "The most pictures a second to take", unit="Hz", low=1, high=60)
    camera: str | None = setting(None, "Calibration YAML; a webcam is set to its size")
    fov_deg: float | None = setting(
        None,
        f"A rough lens: the view's angle across the longer side; {USUAL_FOV_DEG:g} unless stated",
        unit="degrees",
        low=10,
        high=150,
    )
    gps: str | None = setting(
        None, "gpsd, gpsd://HOST:PORT, or the serial device of a receiver that sends NMEA"
    )
    baud: int = setting(9600, "Speed of that serial device", low=1)
    buttons: str | None = setting(
        None, "Input devices to take keys from, as a pattern such as '/dev/input/by-id/*Keypad*kbd'"
    )
    record: str | None = setting(None, "A new folder for a bag of the pictures, fixes and tilt")
    ground: bool = setting(True, "Warn of kerbs, stairs and obstacles")
    objects: bool = setting(True, "Warn of people and vehicles, and read signals and text")

    @property
    def rough_fov_deg(self) -> float | None:
        """The lens to go by, unless there is a calibration."""
        return None if self.camera else self.fov_deg or USUAL_FOV_DEG
