"""What a wearer is told of the ground: on real walks, and on shaken walks in a rendered street."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.segmentation_street import FRONT_X
from benchmarks.segmentation_tilt import recording
from benchmarks.support.shaken import ShakenRig, shaken_walk
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.surface import Surface
from cbir_nav.guidance.footing import footing
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.scenes.scene import Scene
from cbir_nav.segmentation.model import open_model
from cbir_nav.segmentation.settings import ModelSettings, SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import KERB_Y, Paint, Pole, Shadow, Stairs, Street
from cbir_nav.sources.inputs import read_frames

DOWN = {"drop", "stairs_down", "stairs"}
STEPS = DOWN | {"kerb", "kerb_beside", "stairs_up"}
OXFORD_STAIRS, OXFORD_TOP_STEP = range(241, 258), 249
"""Frames, model-labelled: from 5 m before the flight to its foot, and the first that is on it."""
POLE_PASSED = 35

RIGS = {
    "worn, 10 Hz": ShakenRig(Camera.pinhole(480, 360, 345.0), Mount(1.5, 18)),
    "phone, twice the bounce, lens 10% off": ShakenRig(
        Camera.pinhole(512, 288, 450.0), Mount(1.4, 14), speed_m_s=1, bounce=2, true_focal=1.1
    ),
    "wide, 2.5 Hz": ShakenRig(Camera.pinhole(480, 360, 240.0), Mount(1.6, 3), rate_hz=2.5),
}
IN_THE_WAY = {  # Each with what it should be called.
    "Kerb down": (Stairs(FRONT_X, rise_m=-0.12, steps=1), {"kerb"}),
    "Kerb up": (Stairs(FRONT_X, rise_m=0.12, steps=1), {"kerb"}),
    "Stairs down": (Stairs(FRONT_X, rise_m=-0.17), DOWN),
    "Pole": (Pole(FRONT_X + 0.1, 0, 0.2, colour=(80, 100, 120)), {"obstacle"}),
}


@dataclass(frozen=True)
class Told:
    """Of one frame: the subjects that guidance has to offer, and those that it begins to say."""

    scene: Scene
    offered: set
    spoken: list


def listen(model, frames, localizer=None, **settings):
    guide, told = Guide(), []
    segmenter = SceneSegmenter(SegmentationSettings(**settings), model)
    pipeline = Pipeline(localizer, segmenter, guide=guide)
    for moment in map(pipeline.step, frames):
        notices = guide.situation.notices(moment.time_s, GuidanceSettings.warning_range_m, False)
        spoken = [advice.utterance.subject for advice in moment.advices if advice.utterance]
        told.append(Told(moment.scene, {notice.subject for notice in notices}, spoken))
    return told


def phrases_of(told, subjects):
    return sum(subject in subjects for each in told for subject in each.spoken)


def frames_with(told, subjects):
    return sum(bool(each.offered & subjects) for each in told)


def real_walks(model):
    rows, results = [], {}
    for name in "walks/oxford", "walks/robot", "walks/pole.mp4":
        frames = recording(name)
        results[name] = told = listen(model, frames)
        minutes = (frames[-1].stamp - frames[0].stamp) / 60
        level = [t for k, t in enumerate(told) if "oxford" not in name or k not in OXFORD_STAIRS]
        false = phrases_of(level, STEPS)
        rows.append(
            [
                f"`{name}`",
                f"{60 * minutes:.0f}",
                f"{false} ({false / minutes:.1f})",
                f"{frames_with(level, STEPS)} of {len(level)}",
                frames_with(told, {"off_sidewalk"}),
                phrases_of(told, {"obstacle"}),
                f"{np.mean([each.scene.shape_checked for each in told]):.0%}",
            ]
        )
    print_table(
        "Real walks, as guidance tells them",
        [
            "Walk",
            "Seconds",
            "False steps spoken (a minute)",
            "Frames with one",
            "Frames off the sidewalk",
            "Obstacles spoken",
            "Some ground checked",
        ],
        rows,
    )
    stairs = [k for k in OXFORD_STAIRS if DOWN & set(results["walks/oxford"][k].spoken)]
    pole = results["walks/pole.mp4"][:POLE_PASSED]
    print(
        f"\nThe pole is an obstacle in {frames_with(pole, {'obstacle'})} of the {len(pole)} frames "
        "before it is passed. Oxford's stairs down, which the walker "
        f"reaches in frame {OXFORD_TOP_STEP}, are "
        + (f"announced in frame {stairs[0]}" if stairs else "**not announced**")
        + ". Every other kerb, drop or flight that is spoken of counts as false, though Oxford's "
        "lawns have kerbs. No walk leaves the footway. The places are model-labelled."
    )


def lund(model):
    frames = list(read_frames([DATA / "lund"], mount=Mount(1.4)))
    runs = {"None": listen(model, frames)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "lund.map"
        build_map([DATA / "lund"], path, settings=MapSettings(camera_height=1.4))
        mark_walked(path, "Street")
        with Localizer(path) as localizer:
            runs["Built and marked as walked"] = listen(model, frames, localizer)
    guide, rows, ahead = Guide(), [], np.column_stack([np.arange(4, 6, 0.5), np.zeros(4)])
    for name, told in runs.items():
        notices = [footing(each.scene, guide.situation.body, guide.phrases, None) for each in told]
        subjects = [notice.subject for notice in notices if notice]
        usable = sum(Surface.FOOTWAY in each.scene.surfaces.at(ahead) for each in told)
        rows.append([name, subjects.count("off_sidewalk"), subjects.count("road"), usable])
    print_table(
        f"{len(frames)} real photos of `lund`, a shared street",
        ["Map", "“Off the sidewalk”", "“Road in front of you”", "Footway 4 to 6 m ahead"],
        rows,
    )
    print(
        "\nPhotos are counted, also where the state is too brief to be spoken. The map is of the "
        "same photos, and the camera's height, 1.4 m, is a guess. The walk passes two junctions."
    )


def first_named(told, ranges_m, names):
    """The true range from which the thing has its right name, and what else it is called."""
    named = [range_m for range_m, t in zip(ranges_m, told, strict=True) if t.offered & names]
    if not named:
        return "**only as an obstacle**" if frames_with(told, {"obstacle"}) else "**missed**"
    wrong = {subject for each in told for subject in each.spoken} & STEPS - names
    also = "".join(f", **and {subject.replace('_', ' ')}**" for subject in sorted(wrong))
    return f"{named[0]:.1f} m{also}"


def towards_the_road(model, rig, seed):
    """When the street's own kerb is named: as usual, and with no step measured."""
    steps, frames = shaken_walk(Street(seed), rig, (8, KERB_Y - 3.6), (10.9, KERB_Y - 0.7), seed)
    ranges_m = [2**0.5 * (KERB_Y - step.street_from_camera.translation[1]) for step in steps]
    runs = (listen(model, frames, use_motion=use_motion) for use_motion in (True, False))
    return [first_named(told, ranges_m, {"kerb"}) for told in runs]


def shaken(model, first_seed=300):
    rows = []
    for number, (name, rig) in enumerate(RIGS.items()):
        seed = first_seed + 10 * number
        level = Street(seed, [Paint(8, 0), Shadow(13, 0)])
        told = listen(model, shaken_walk(level, rig, (2, 0), (17, 0), seed)[1])
        checked = np.mean([each.scene.shape_checked for each in told])
        row = [name, f"{frames_with(told, STEPS)} of {len(told)}", f"{checked:.0%}"]
        for offset, (thing, names) in enumerate(IN_THE_WAY.values(), 1):
            ends = (FRONT_X - 5, 0), (FRONT_X - 1, 0)
            steps, frames = shaken_walk(Street(seed + offset, [thing]), rig, *ends, seed + offset)
            ranges_m = [FRONT_X - step.street_from_camera.translation[0] for step in steps]
            row.append(first_named(listen(model, frames), ranges_m, names))
        rows.append(row + towards_the_road(model, rig, seed + 9))
    print_table(
        "Rendered walks with a bounce and a rolling shutter: the range from which a thing is named",
        [
            "Camera",
            "Level: frames with a false step",
            "Level: some ground checked",
            *IN_THE_WAY,
            "Road, at 45°",
            "By its looks alone",
        ],
        rows,
    )
    print(
        "\nThe camera swings by 2° and 3 cm with each stride, and is read out over 30 ms. "
        "Kerbs and stairs are paved like the path, but for the road's. Guidance speaks from 4 m "
        "by its own measure. Each cell is one walk."
    )


def main():
    model = open_model(ModelSettings())
    real_walks(model)
    lund(model)
    shaken(model)
