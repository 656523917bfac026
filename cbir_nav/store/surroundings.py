"""What a map knows of a place, for the stages that do not open the map themselves."""

import math
import unicodedata
from dataclasses import dataclass, field, replace

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose

LANDMARK_KINDS = ("entrance", "crossing_button", "signal", "stairs", "other")
LOOSE_M = 0.5
"""A walk that is tied to those beside it no better than this gives no fine correction."""


class NameInUseError(CbirNavError):
    """Storing under this name would destroy a landmark or a path, and that was not asked for."""


def checked_name(name: str, what: str) -> str:
    """The name of `what`, a "landmark" or a "path", as it is stored, from the way it was typed."""
    name = "".join(c for c in " ".join(name.split()) if unicodedata.category(c) != "Cc")
    if not name:
        raise CbirNavError(f"a {what} needs a name")
    return name


def name_key(name: str) -> str:
    """Equal for names that differ only in case or spacing, which speech cannot tell apart."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def checked_label(name: str, kind: str) -> tuple[str, str]:
    """A landmark's name and kind as they are stored, from the way that someone typed them."""
    name = checked_name(name, "landmark")
    known = "_".join(kind.lower().replace("-", " ").split())
    if known not in LANDMARK_KINDS:
        raise CbirNavError(f"a landmark's kind is one of {', '.join(LANDMARK_KINDS)}: {kind!r}")
    return name, known


@dataclass(frozen=True, eq=False)
class Landmark:
    """A named point in the map's frame."""

    name: str
    kind: str
    position: np.ndarray
    note: str = ""
    sigma_m: float = 0.0
    """Within the map. For a landmark from outside it includes the map's error on the Earth."""
    aligned: bool = True
    """Whether it was placed from the map's own pictures rather than by latitude and longitude."""

    def seen_with(self, tie_sigma_m: float) -> "Landmark":
        """As it is known from a walk that is tied to the others only that well."""
        if tie_sigma_m <= LOOSE_M:
            return self
        return replace(self, sigma_m=math.hypot(self.sigma_m, tie_sigma_m), aligned=False)


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A confirmed pose, with the landmarks and the map points (n, 3) near it."""

    map_from_camera: Pose
    sigma_m: float
    landmarks: tuple[Landmark, ...] = ()
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    walked: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """x, y, z and a radius (n, 4) of footway along the walked paths. A crossing's radius is 0."""
