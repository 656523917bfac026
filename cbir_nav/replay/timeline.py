"""Frames put in time, as a node would take them: a looping bag begins afresh."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.recognition.result import Detection, Recognition
from cbir_nav.segmentation.scene import Scene
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import Skipped
from cbir_nav.store.surroundings import Surroundings


@dataclass(eq=False)
class Moment:
    """A frame, to which each stage adds its result. A stage that did not run leaves None."""

    frame: Frame
    """Always with a stamp, which is made up if the input has none."""
    true_stamp: float | None
    time_s: float
    """Since the first frame. It never goes back."""
    restarted: bool
    location: Fix | NoFix | None = None
    surroundings: Surroundings | None = None
    solved_camera: Camera | None = None
    """The localizer's lens, which `frame` has from then on."""
    lens_remark: str = ""
    scene: Scene | None = None
    search: Future[tuple[list[Detection], float]] | None = None
    """The detector's findings and their cost in milliseconds, if it was started ahead."""
    recognition: Recognition | None = None
    costs_ms: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Why a stage refused the frame. Both of these go by the stage's name."""


@dataclass(frozen=True)
class Frozen(Skipped):
    """A repeat of one picture. No stage sees it, but time passes for the wearer."""

    time_s: float


def moments(
    items: Iterable[Frame | Skipped], period_s: float, frozen_after_s: float, *, recorded: bool
) -> Iterator[Moment | Skipped]:
    """Pictures not `recorded` keep their order, `period_s` apart where their own times fail."""
    watch = FreezeWatch(frozen_after_s)
    before: float | None = None
    time_s = 0.0
    for item in items:
        if isinstance(item, Skipped):
            yield item
            continue
        stamp = item.stamp
        if stamp is None or (before is not None and stamp <= before and not recorded):
            stamp = 0.0 if before is None else before + period_s
        restarted = before is not None and stamp < before
        if before is not None:
            time_s += period_s if restarted else stamp - before
        before = stamp
        try:
            repeated = watch.check(item, time_s)
        except CbirNavError as error:
            yield Frozen(item.name, str(error), time_s)
            continue
        if repeated:  # A result under the new stamp would pass the old picture off as the present.
            yield Frozen(item.name, "it repeats the picture before it", time_s)
        else:
            yield Moment(replace(item, stamp=stamp), item.stamp, time_s, restarted)
