import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.support.detectors import save_detector
from benchmarks.support.outing import PATIENT
from benchmarks.support.picture_forms import write_video
from cbir_nav.simulation.street import STREET_FRAME, film, make_walk
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark


@pytest.fixture(scope="module")
def site(street, street_map, tmp_path_factory):
    """A map with two places on a path, the view from x = 3, and the arguments to walk there."""
    folder = tmp_path_factory.mktemp("site")
    path = shutil.copy(street_map, folder)
    with edit_map(path) as (opened, writer):
        points = [(3, 0, 1.5), (0, 0, 1.5), (12, 0, 1.5), (28, 0, 1.5)]
        here, start, kiosk, bank = opened.frame.to_local(STREET_FRAME.to_geodetic(points))
        writer.set_landmark(Landmark("Bank <b>&</b>", "other", bank))
        writer.set_landmark(Landmark("Kiosk", "other", kiosk))
        writer.set_path(WalkPath("sidewalk", np.array([start, bank]), True))
    frame = next(film(street, make_walk(3, 4, pitch_deg=8, sway=0, seed=1)))
    arguments = [path, "--camera-height", 1.5, "--rate-hz", 4, "--threads", 1, *PATIENT]
    arguments += ["--detector", save_detector(folder / "detector.onnx"), "--no-signs"]
    return SimpleNamespace(map=path, frame=frame, here=here, arguments=arguments)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Three small pictures, each brighter than the last."""
    pictures = [np.full((48, 64, 3), level, np.uint8) for level in (40, 120, 200)]
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", pictures, rate=20)
