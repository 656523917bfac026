"""The settings of a walk itself. Each stage has its own."""

from dataclasses import dataclass

from cbir_nav.geometry.ground import MountSettings
from cbir_nav.pipeline.settings import FreezeSettings
from cbir_nav.settings import setting

WEBCAM = "/dev/video0"
USUAL_FOV_DEG = 70.0
LOOPBACK, PORT = "127.0.0.1", 8443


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
    phone: bool = setting(
        False, "Serve a page that makes a phone the camera, GPS, earphones and remote control"
    )
    host: str = setting(LOOPBACK, "Where to listen for the phone; 0.0.0.0 is every network")
    port: int = setting(PORT, "On which port; 0 takes any free one", low=0, high=65535)
    link_timeout_s: float = setting(
        0.7, "The phone says that the link is lost after a silence this long", unit="s", low=0.3
    )
    ground: bool = setting(True, "Warn of kerbs, stairs and obstacles")
    objects: bool = setting(True, "Warn of people and vehicles, and read signals and text")

    @property
    def rough_fov_deg(self) -> float | None:
        """The lens to go by, unless there is a calibration."""
        return None if self.camera else self.fov_deg or USUAL_FOV_DEG
