"""What a simulated robot meets: where it starts, what stands and walks there, and what fails."""

from typing import Annotated, Literal

import msgspec

from cbir_nav.errors import CbirNavError
from cbir_nav.simulation.street import Box

CameraFault = Literal["", "dead", "dark", "elsewhere"]
"""Under "elsewhere" the pictures show the true ground and walls, but match no map of the street."""

_Coordinate = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]
_AT_MOST_100 = msgspec.Meta(max_length=100)


class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Walker(_Strict, frozen=True):
    """Stands at x, y until the robot is within `cue_m`, walks for `walks_s`, and is gone.

    Walkers give way to nothing.
    """

    x: _Coordinate
    y: _Coordinate
    velocity: tuple[_Coordinate, _Coordinate] = (0.0, 0.0)
    cue_m: float = 15.0
    walks_s: float = 15.0
    look: int = 0


class Outage(_Strict, frozen=True):
    """The camera fails for `lasts_s`, once the robot has driven `after_m`."""

    fault: CameraFault
    after_m: float = 0.0
    lasts_s: float = 10.0


class Scenario(_Strict, frozen=True):
    name: str = ""
    start: tuple[_Coordinate, _Coordinate, _Coordinate] | None = None
    """The x, y and yaw in degrees that the robot is carried to. With none, it stays."""
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    """Of the odometry's drift and the GPS's error."""
    boxes: Annotated[tuple[Box, ...], _AT_MOST_100] = ()
    walkers: Annotated[tuple[Walker, ...], _AT_MOST_100] = ()
    outages: Annotated[tuple[Outage, ...], _AT_MOST_100] = ()


def read_scenario(text: str) -> Scenario:
    """From JSON."""
    try:
        return msgspec.json.decode(text, type=Scenario)
    except msgspec.DecodeError as error:
        raise CbirNavError(f"not a scenario: {error}") from error


def read_fault(text: str) -> CameraFault:
    try:
        return msgspec.convert(text, CameraFault)  # type: ignore[no-any-return]
    except msgspec.ValidationError as error:
        raise CbirNavError(f"a fault is dead, dark, elsewhere or empty, not {text!r}") from error
