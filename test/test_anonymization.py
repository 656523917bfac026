"""People are blanked in every picture that is stored by default."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from sources.command import run

from cbir_nav.anonymization import GREY, anonymized, class_probabilities
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.replay.run import Replay
from cbir_nav.replay.settings import ReplaySettings
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import Person, Street, film
from cbir_nav.sources.images import decode_image
from cbir_nav.store.map import Map


@pytest.fixture(scope="module")
def walk(mapping_steps, tmp_path_factory):
    """Three pictures, each of a person some 5 m ahead."""
    steps = mapping_steps[:3]
    frames = film(Street(things=(Person(6, 0.5),)), steps)
    return save_walk(tmp_path_factory.mktemp("passer-by"), steps, frames)


@pytest.fixture(scope="module")
def shown(walk, mapping_walk, mapping_steps):
    """The share of the person's pixels that a copy of the first picture has not painted grey."""
    name = mapping_steps[0].name
    busy, empty = (decode_image((w.pictures / name).read_bytes()) for w in (walk, mapping_walk))
    rows, columns = np.nonzero(np.abs(busy.astype(int) - empty).max(2) > 40)

    def share(jpeg):
        image = decode_image(jpeg).astype(int)
        assert image.std() > 30, "the street itself is kept"
        scale = len(image) / len(busy)
        person = image[(rows * scale).astype(int), (columns * scale).astype(int)]
        return (np.abs(person - GREY).max(1) > 15).mean()

    return share


def thumbnail(path):
    with Map(path) as opened:
        return opened.thumbnail(1)


def test_a_map_is_blanked_by_default_or_afterwards(walk, shown, tmp_path):
    settings = MapSettings(looks=False)
    blanked, plain = tmp_path / "blanked.map", tmp_path / "plain.map"
    for path, chosen in (blanked, settings), (plain, replace(settings, anonymize=False)):
        build_map(walk.pictures, path, walk.settings, chosen, poses=walk.poses)
    assert shown(thumbnail(blanked)) < 0.1
    assert shown(before := thumbnail(plain)) > 0.7
    (tmp_path / "far/from/its/pictures").mkdir(parents=True)
    for path in shutil.copy(plain, tmp_path / "far/from/its/pictures"), plain:
        run("map", "anonymize", path)
        assert shown(thumbnail(path)) < 0.1
    assert before[-100:] not in plain.read_bytes()


def test_an_index_is_blanked_but_its_page_shows_the_originals(walk, shown, tmp_path):
    photos, out = shutil.copytree(walk.pictures, tmp_path / "photos"), tmp_path / "index"
    name, index = min(photos.iterdir()).name, ("index", photos, "--out", out, "--method", "rbrc")
    run(*index, "--no-anonymize")
    with Searcher(out) as searcher:
        assert shown(before := searcher.thumbnail(name)) > 0.7
    assert "3 described" in run(*index)
    assert "0 described" in run(*index)
    assert before[-100:] not in out.read_bytes()
    with Searcher(out) as searcher:
        assert shown(searcher.thumbnail(name)) < 0.1 < 0.7 < shown(searcher.preview(name))
        (photos / name).unlink()
        assert shown(searcher.preview(name)) < 0.1


def test_a_report_is_blanked_by_default(walk, shown, tmp_path):
    shares = [
        shown(Replay(Pipeline(), settings).run(walk.pictures, tmp_path).journal.samples[0].jpeg)
        for settings in (ReplaySettings(), ReplaySettings(anonymize=False))
    ]
    assert shares[0] < 0.1 < 0.7 < shares[1]


def test_a_panoramas_carrier_is_blanked():
    image = np.full((50, 100, 3), 220, np.uint8)
    mask = anonymized(image, class_probabilities(image), panorama=True) == GREY
    assert mask[34:].all()
    assert not mask[:20].any()
