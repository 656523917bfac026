"""What a wearer can set."""

from dataclasses import dataclass

from cbir_nav.settings import Settings, setting

VERBOSITIES = ("brief", "normal", "full")


@dataclass(frozen=True)
class GuidanceSettings(Settings):
    """What is said, and when."""

    units: str = setting("metres", "How distances are given", choices=("metres", "feet", "steps"))
    step_m: float = setting(0.7, "The length of the wearer's step", unit="m", low=0.2, high=1.5)
    verbosity: str = setting(
        "normal",
        "Brief is warnings, signals and the route; normal adds landmarks; "
        "full adds the objects beside the way, and the landmarks' notes",
        choices=VERBOSITIES,
    )
    phrases: str | None = setting(None, "A translated copy of the file of phrases")
    words_per_minute: int = setting(220, "Speed of speech", low=80, high=450)
    head_mounted: bool = setting(
        True, "Give bearings from the direction of travel, not from where the camera looks"
    )
    warning_range_m: float = setting(
        4.0, "What is in the way is a hazard from this near", unit="m", low=2, high=12
    )
    range_tone: bool = setting(
        True, "A tone quickens as a hazard nears. Without it, each is named again at 1.5 m"
    )
    watch_ground: bool = setting(True, "Say so if the segmentation node never starts")
    watch_objects: bool = setting(True, "Say so if the recognition node never starts")
    lost_after_s: float = setting(
        0.75, "An input that is silent for this long is announced as lost", unit="s", low=0.2
    )

    @property
    def has_tick(self) -> bool:
        """Whether a sound tells the wearer that all is well, which spares words."""
        return True


@dataclass(frozen=True)
class SoundSettings(GuidanceSettings):
    """How it is heard."""

    speech: str = setting("espeak", "The synthesizer", choices=("espeak", "piper", "none"))
    voice: str | None = setting(
        None,
        "For espeak, a voice other than the phrases' language; for Piper, a voice's .onnx file",
    )
    tone: bool = setting(True, "Point the way to the destination with a stereo tone")
    heartbeat_s: float = setting(
        5.0, "Time between the soft ticks that mean all is working; 0 is none", unit="s", low=0
    )

    @property
    def has_tick(self) -> bool:
        return self.heartbeat_s > 0
