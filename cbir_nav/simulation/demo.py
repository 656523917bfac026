"""The whole job on the rendered street: map it on one day, and find the way along it on another."""

from pathlib import Path

import numpy as np

from cbir_nav.guidance.guide import Guide
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.outputs import RESULTS_KIND, writing_folder
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.progress import track
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.replay.run import RESULTS, Replay
from cbir_nav.replay.settings import ReplaySettings
from cbir_nav.replay.summary import Summary
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.recording import save_truth, save_walk, write_bag
from cbir_nav.simulation.street import CAMERA, Box, Person, Step, Street, film, make_walk
from cbir_nav.threads import share_cores

MAP, FIRST_WALK, SECOND_WALK, TRUTH = "street.map", "first-walk", "second-walk", "truth.csv"
GPS_SIGMA_M = 3.0

_HEIGHT_M, _PITCH_DEG = 1.5, 6.0
_ENTRANCE, _ENTRANCE_NEAR_X = "Flower shop", 24.0
_PASSERS_BY = (
    Person(18.5, 1.2, velocity=(-1.2, 0)),
    Box(16.5, -1.6, (0.55, 0.55, 0.95), colour=(58, 92, 48)),
)


def run_demo(out: Path, *, surveyed: bool) -> Summary:
    """Leave the walks, the map and the replay's results in `out`.

    The map is built from the first walk's GPS alone, or from its true poses if `surveyed`.
    """
    with writing_folder(
        out, (FIRST_WALK, MAP, SECOND_WALK, TRUTH, *RESULTS), RESULTS_KIND
    ) as folder:
        _map_the_street(folder, surveyed)
        _walk_again(folder)
        return _replay(folder)


def _map_the_street(folder: Path, surveyed: bool) -> None:
    """Someone takes a photo at every other step, while the street is empty."""
    street = Street()
    steps = make_walk(0, 40, step_m=1.25, speed_m_s=0.3, gps_sigma_m=GPS_SIGMA_M, seed=0)
    frames = film(street, track(steps, "Photographing the street"))
    walk = save_walk(folder / FIRST_WALK, steps, frames)
    poses = walk.poses if surveyed else None
    settings = MapSettings(mask_movers=False, paths=False)
    build_map([walk.pictures], folder / MAP, walk.settings, settings, poses=poses)
    _tag_entrance(folder / MAP, street.entrance(_ENTRANCE_NEAR_X), steps)
    mark_walked(folder / MAP, "First walk")


def _tag_entrance(map_path: Path, door: np.ndarray, steps: list[Step]) -> None:
    """As a user would, by pointing at the door in the last picture that shows it well."""
    pixels = np.array([CAMERA.project(s.street_from_camera.inverse().apply(door)) for s in steps])
    last = np.flatnonzero(CAMERA.contains(pixels, margin=40))[-1]
    tag_landmark(map_path, steps[last].name, tuple(pixels[last]), _ENTRANCE, "entrance")


def _walk_again(folder: Path) -> None:
    """On a duller day, along another line, past a person and a bin, with a new error in the GPS."""
    steps = make_walk(
        (9, 0.2),
        (24.5, -0.7),
        height_m=_HEIGHT_M,
        pitch_deg=_PITCH_DEG,
        gps_sigma_m=GPS_SIGMA_M,
        seed=1,
    )
    frames = film(Street(things=_PASSERS_BY), track(steps, "Recording a second walk"), light=0.85)
    write_bag(folder / SECOND_WALK, frames)
    save_truth(folder / TRUTH, steps)


def _replay(folder: Path) -> Summary:
    parallel = share_cores()
    with Localizer(folder / MAP) as localizer:
        pipeline = Pipeline(localizer, SceneSegmenter(), Recognizer(), Guide())
        settings = ReplaySettings(_HEIGHT_M, _PITCH_DEG, destination=_ENTRANCE)
        replay = Replay(pipeline, settings, parallel=parallel)
        return replay.run(folder / SECOND_WALK, folder, truth=folder / TRUTH)
