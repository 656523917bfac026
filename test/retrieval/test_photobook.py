import cv2
import numpy as np
import pytest
from drawn_shapes import CORNERS, draw, picture

from cbir_nav.retrieval.methods import diffusion, make_method
from cbir_nav.retrieval.methods.shape import vibration_modes


def searcher(name, images):
    method = make_method(name)
    tables = method.tabulate([method.describe(image) for image in images], [])

    def search(image, rows=None):
        return method.distances(tables, method.query(image), np.array(rows or range(len(images))))

    return search


@pytest.mark.parametrize("name", ["rbrc", "shape"])
@pytest.mark.parametrize("each", [3, 14], ids=["few", "enough to re-rank"])
def test_silhouettes_are_found_turned_mirrored_and_in_negative(name, each):
    kinds = np.repeat(list(CORNERS), each)
    images = [picture(kind, seed, angle_deg=40 * seed) for seed, kind in enumerate(kinds)]
    search = searcher(name, images)
    for kind in CORNERS:
        query = cv2.merge([draw(kind, 99, side=300, angle_deg=77)[::-1]] * 3)
        assert set(kinds[search(query).argsort()[:each]]) == {kind}
    assert search(images[4]).argmin() == 4
    assert search(images[4], [1, 4, 9]).argmin() == 1


def test_diffusion_follows_a_chain_past_a_nearer_stranger():
    line = np.arange(40.0)
    points = np.concatenate([line, line + 14j])
    distances = np.abs(points[:, None] - points)
    np.fill_diagonal(distances, np.inf)
    support = diffusion.diffuse(diffusion.link(np.tile(np.arange(80), (80, 1)), distances), [10])
    assert distances[10, 50] < distances[10, 26]
    assert support[26] > 3 * support[50]


def test_moving_a_body_costs_no_strain_and_stretching_it_does():
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    nodes = 1.3 * np.cos(turns) + 0.6j * np.sin(turns)
    stiffnesses, modes = vibration_modes(nodes)

    def energy(moves):
        return (moves.view(float) @ modes) ** 2 @ stiffnesses

    assert energy(0.1j * nodes + 2 - 1j) == pytest.approx(0, abs=1e-9)
    assert energy(0.2 * nodes) == pytest.approx(4 * energy(0.1 * nodes))
    assert energy(0.1 * nodes) > 1e-4


def test_appearance_ignores_exposure_and_a_small_shift():
    coarse = np.random.default_rng(0).integers(0, 256, (30, 10, 10, 3), np.uint8)
    images = [cv2.resize(image, (100, 100)) for image in coarse]
    search = searcher("appearance", [image[:96, :96] for image in images])
    distances = np.array([search(image[4:, 4:] // 3 + 20) for image in images])
    assert distances.argmin(axis=1).tolist() == list(range(30))
    assert distances.diagonal().max() < 0.1 * np.median(distances)


def test_a_texture_is_found_by_another_part_of_it_turned():
    noise = np.random.default_rng(0).normal(size=(256, 256))
    waves = np.cos(np.arange(256) * 0.9)
    blurs = (cv2.GaussianBlur(noise, (0, 0), x, sigmaY=y) for x, y in ((1, 1), (3, 3), (0.7, 4)))
    fields = [*blurs, waves + 0.2 * noise, waves + waves[:, None] + 0.2 * noise]
    textures = [cv2.merge([(128 + 25 * f / f.std()).astype(np.uint8)] * 3) for f in fields]
    search = searcher("texture", [texture[:96, :96] for texture in textures])
    turn = cv2.getRotationMatrix2D((170, 170), 50, 1)
    turned = (cv2.warpAffine(t, turn, (256, 256), flags=cv2.INTER_CUBIC) for t in textures)
    assert [search(t[125:215, 125:215]).argmin() for t in turned] == list(range(5))


def test_faces_are_recognised(data):
    people = sorted((data / "faces").iterdir())
    known, asked = (
        [cv2.imread(str(person / f"{n}.pgm")) for person in people for n in range(start, 11, 2)]
        for start in (1, 2)
    )
    search = searcher("appearance", known)
    assert np.mean([search(face).argmin() // 5 == i // 5 for i, face in enumerate(asked)]) >= 0.94
