import functools

import cv2
import numpy as np
import pytest

from cbir_nav.features.foliage import foliage_mask
from cbir_nav.features.quantizer import squared_distances
from cbir_nav.features.signature import building_keypoints, mirrored, signature_order
from cbir_nav.retrieval.methods import make_method, neighbours, rover
from cbir_nav.retrieval.settings import METHODS, SKETCH_SCORINGS, SearchSettings

ROWS = np.arange(12)


@pytest.fixture(scope="module")
def tables(scene):
    @functools.cache
    def of(name):
        method = make_method(name)
        return method.tabulate([method.describe(scene(n)) for n in ROWS], [f"b{n}" for n in ROWS])

    return of


def distances(name, tables, image, rows=ROWS, **settings):
    method = make_method(name, SearchSettings(**settings))
    return method.distances(tables, method.query(image), rows)


@pytest.mark.parametrize("name", METHODS)
def test_a_picture_finds_itself_among_any_rows(name, tables, scene):
    assert distances(name, tables(name), scene(5)).argmin() == 5
    assert distances(name, tables(name), scene(5), np.array([2, 5, 9])).argmin() == 1


@pytest.mark.parametrize("name", METHODS)
def test_marks_bring_the_liked_forward(name, tables, scene):
    method = make_method(name)
    marked = [method.query_from(method.describe(scene(n))) for n in (3, 7, 9)]
    order = method.refine(tables(name), marked[:2], marked[2:], ROWS).argsort().tolist()
    assert set(order[:2]) == {3, 7}
    assert order.index(9) >= 9


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(("shape", "value"), [((1, 1), 0), ((2, 300), 128), ((90, 60), 255)])
def test_a_blank_picture_alone_gives_a_number(name, shape, value):
    image, method = np.full((*shape, 3), value, np.uint8), make_method(name)
    alone = method.tabulate([method.describe(image)], [""])
    assert 0 <= distances(name, alone, image, ROWS[:1])[0] < np.inf
    assert method.identify(alone, method.query(image), ROWS[:1]) is None


def test_a_place_is_known_in_the_dark_from_one_side(tables, scene):
    dark = (cv2.cvtColor(scene(4), cv2.COLOR_BGR2GRAY) * 0.3).astype(np.uint8)[:, 30:]
    assert distances("place", tables("place"), cv2.merge([dark] * 3)).argmin() == 4


@pytest.mark.parametrize(("name", "tells"), [("vq", False), ("vq-xy", True), ("vq-regions", True)])
def test_only_position_tells_a_picture_from_its_mirror_image(name, tells):
    image, method = np.zeros((128, 128, 3), np.uint8), make_method(name)
    image[:, :64] = 255, 0, 0
    pair = method.tabulate([method.describe(x) for x in (image, cv2.flip(image, 1))], ["", ""])
    same, mirrored = distances(name, pair, image, ROWS[:2])
    assert (mirrored > same + 100) == tells


@pytest.mark.parametrize("name", ["vq", "vq-xy", "vq-regions", "rover"])
def test_a_shortlist_keeps_the_exact_best(name, scene):
    method = make_method(name)
    others = [method.describe(scene(n)) for n in range(8)] * 400
    many, rows = method.tabulate([*others, method.describe(scene(8))], []), np.arange(3201)
    query = np.roll(scene(8), 3, axis=1)
    low, exact = (distances(name, many, query, rows, accuracy=a) for a in ("low", "exact"))
    assert np.isfinite(exact).all()
    assert 10 <= np.isfinite(low).sum() < 3201
    assert (low.argmin(), low.min()) == (exact.argmin(), exact.min())


@pytest.mark.parametrize("keypoints", [None, 30])
def test_a_signature_is_enough_to_rank_buildings(keypoints, tables, scene):
    method = make_method("building", SearchSettings(keypoints=keypoints))
    query = method.query(scene(7)[8:, 8:])
    assert (len(query.keypoints) == 30) == bool(keypoints)
    assert method.distances(tables("building"), query, ROWS).argmin() == 7


def test_liked_pictures_choose_the_metrics_and_weights():
    examples = np.zeros((2, rover.PARTS, rover.COMPONENTS), np.float32)
    examples[1, 0, 0], examples[1, 1], examples[1, 3:] = 20, 2, 10
    expected = np.repeat([[320], [64]], rover.PARTS, axis=1)
    metrics, weights = rover.choose_metrics(examples, expected)
    assert metrics[:2].tolist() == [rover.CITY_BLOCK, rover.EUCLIDEAN]
    assert weights[2] > 10 * weights[3:].max()


@pytest.mark.parametrize("scoring", SKETCH_SCORINGS)
def test_every_scoring_finds_a_rough_copy(scoring, tables, scene):
    found = distances("sketch", tables("sketch"), cv2.medianBlur(scene(6), 5), scoring=scoring)
    assert found[6] == found.min() < np.median(found)


@pytest.mark.parametrize(("angle", "scale", "shift"), [(40, 1, 0), (0, 1.9, 0), (0, 1, 90)])
def test_a_sketch_may_be_turned_scaled_or_shifted(angle, scale, shift, tables, scene):
    warp = cv2.getRotationMatrix2D((100, 75), angle, scale)
    warp[0, 2] += shift
    moved = cv2.warpAffine(scene(2), warp, (200, 150))
    assert distances("sketch", tables("sketch"), moved).argmin() == 2


def test_a_line_drawing_finds_the_filled_shape():
    def polygon(sides, radius):
        return [cv2.ellipse2Poly((100, 100), (radius, radius), 0, 0, 360, 360 // sides)]

    paper, method = np.full((200, 200, 3), 255, np.uint8), make_method("sketch")
    photos = [cv2.fillPoly(paper.copy(), polygon(sides, 90), (0, 90, 200)) for sides in (3, 4, 6)]
    shapes = method.tabulate([method.describe(photo) for photo in photos], [])
    drawing = cv2.polylines(paper.copy(), polygon(4, 50), True, (0, 0, 0), 2)
    assert method.query(drawing).scoring == "edges"
    assert distances("sketch", shapes, drawing, ROWS[:3]).argmin() == 1


@pytest.mark.parametrize("rows", [ROWS, ROWS[3:4]])
def test_a_building_is_named_and_a_stranger_is_not(rows, tables, scene):
    method = make_method("building")
    nearer = cv2.resize(scene(3)[10:, 20:], None, fx=1.3, fy=1.2)
    assert method.identify(tables("building"), method.query(nearer), rows) == 3
    for stranger in range(50, 55):
        assert method.identify(tables("building"), method.query(scene(stranger)), rows) is None


def test_cells_find_what_the_whole_scan_finds(monkeypatch):
    monkeypatch.setattr(neighbours, "_WHOLE_SCAN", 0)
    descriptors = np.random.default_rng(0).integers(0, 90, (9000, 128), np.uint8)
    cells = neighbours.sort_into_cells(descriptors, np.arange(9000, dtype=np.int32))
    owners, lengths = neighbours.nearest_descriptors(
        cells, descriptors[:20], np.ones(9000, bool), 2, 1
    )
    assert len(cells["centres"]) > 1
    assert owners[:, 0].tolist() == list(range(20))
    assert not lengths[:, 0].any()


def test_a_signature_draws_on_clusters_in_proportion():
    kinds = np.repeat([0, 1, 2], [1, 10, 20])
    descriptors = np.repeat(np.eye(8, dtype=np.uint8)[kinds] * 128, 16, axis=1)
    assert np.bincount(kinds[signature_order(descriptors)[:6]]).tolist() == [0, 2, 4]


def test_mirrored_descriptors_are_those_of_the_mirrored_picture(scene):
    grey = cv2.cvtColor(scene(1), cv2.COLOR_BGR2GRAY)
    seen, flipped = (building_keypoints(x)[1] for x in (grey, cv2.flip(grey, 1)))
    plain, mirror = (
        np.median(squared_distances(x.astype("f"), flipped.astype("f")).min(axis=1))
        for x in (seen, mirrored(seen))
    )
    assert mirror < plain / 5


def test_foliage_is_masked_and_windows_are_not():
    y, x = np.indices((200, 400))
    image = np.where((y % 30 < 15) & (x % 30 < 15), 40, 200).astype(np.uint8)
    assert not foliage_mask(image).any()
    image[:, 200:] = np.random.default_rng(0).integers(0, 256, (200, 200))
    assert foliage_mask(image)[:, 220:].mean() > 0.8


def test_a_filter_never_decides_which_building_is_named(tables, scene):
    method = make_method("building")
    mostly_three = np.hstack([scene(3)[:, :150], scene(5)[:, 150:]])
    for rows, named in ((ROWS, 3), (ROWS[3:4], 3), (ROWS[5:6], None), (ROWS[4:], None)):
        query = method.query(mostly_three)
        method.distances(tables("building"), query, rows)
        assert method.identify(tables("building"), query, rows) == named


def test_a_painting_finds_duller_photographs_of_its_subject():
    def picture(ground, subject, x=100):
        return cv2.circle(np.full((150, 200, 3), ground, np.uint8), (x, 75), 45, subject, -1)

    rng, method = np.random.default_rng(0), make_method("sketch")
    lawn, flower = picture((50, 165, 60), (50, 170, 70)), picture((15, 35, 20), (50, 170, 190), 125)
    photos = [(x + rng.integers(0, 30, x.shape)).astype(np.uint8) for x in (lawn, flower)]
    known = method.tabulate([method.describe(photo) for photo in photos], [])
    painted = picture((48, 160, 48), (48, 224, 240), 75)
    as_jpeg = cv2.imdecode(cv2.imencode(".jpg", painted)[1], cv2.IMREAD_COLOR)
    scorings = [method.query(image).scoring for image in (painted, as_jpeg, *photos)]
    assert scorings == ["painting", "painting", "layout", "layout"]
    assert distances("sketch", known, painted, ROWS[:2]).argmin() == 1
