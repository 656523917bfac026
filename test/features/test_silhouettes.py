import cv2
import numpy as np
import pytest
from drawn_shapes import draw
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from cbir_nav.errors import CbirNavError
from cbir_nav.features.alignment import POINTS, align
from cbir_nav.features.shape_descriptors import (
    DESCRIPTOR_SIZE,
    describe_figure,
    describe_for_naming,
    point_signals,
)
from cbir_nav.features.silhouettes import cropped, read_mask, to_figure, with_cracks_closed

ARROW = draw("arrow")


def gap(first, second):
    return np.linalg.norm(describe_figure(to_figure(first)) - describe_figure(to_figure(second)))


def tinted(ground, figure):
    return Image.fromarray(np.where(ARROW[..., None] > 127, figure, ground).astype(np.uint8))


def specked():
    mask = ARROW.copy()
    mask[3:5, 3:5] = mask[-9:-7, 20:22] = 255
    return Image.fromarray(mask)


FORMS = {
    "light on dark.png": Image.fromarray(ARROW),
    "dark on light.jpg": Image.fromarray(~ARROW),
    "one bit.png": Image.fromarray(ARROW > 127),
    "palette.gif": Image.fromarray(ARROW).convert("P"),
    "zero and one.png": Image.fromarray((ARROW > 127).astype(np.uint8)),
    "sixteen bits.png": Image.fromarray(ARROW.astype(np.uint16) * 257),
    "red on green of one lightness.png": tinted((0, 130, 0), (255, 0, 0)),
    "white on a clear ground.png": tinted((0, 0, 0, 0), (255, 255, 255, 255)),
    "black on a clear ground.png": tinted((0, 0, 0, 0), (0, 0, 0, 255)),
    "opaque with an alpha channel.png": Image.fromarray(~ARROW).convert("RGBA"),
    "cut to its box.png": Image.fromarray(cropped(ARROW)),
    "with dirt.png": specked(),
    "only its outline.png": Image.fromarray(cv2.dilate(cv2.Canny(ARROW, 99, 200), np.ones((2, 2)))),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_saving_a_figure_gives_that_figure(name, tmp_path):
    FORMS[name].save(tmp_path / name)
    assert gap(read_mask(tmp_path / name), ARROW) < 0.4 * gap(draw("bracket"), ARROW)


def test_a_blank_page_is_refused_by_name(tmp_path):
    paper = np.random.default_rng(0).integers(240, 250, (50, 50), np.uint8)
    Image.fromarray(paper).save(tmp_path / "page.png")
    with pytest.raises(CbirNavError, match=r"page\.png: the silhouette is empty"):
        read_mask(tmp_path / "page.png")
    with pytest.raises(CbirNavError, match="empty"):
        to_figure(np.zeros((9, 9), bool))


@given(st.floats(0, 360), st.integers(60, 900), st.booleans())
def test_the_descriptor_ignores_turn_size_and_mirroring(angle_deg, side, mirrored):
    view = draw("bracket", side=side, angle_deg=angle_deg)[:: -1 if mirrored else 1]
    assert gap(view, draw("bracket")) < 0.4 * gap(ARROW, draw("bracket"))


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)).filter(np.any))
def test_any_mask_at_all_has_a_finite_description(mask):
    figure = to_figure(mask)
    assert describe_figure(figure).shape == (DESCRIPTOR_SIZE,)
    assert np.isfinite(describe_for_naming(figure)).all()


def test_closing_cracks_shows_the_plate_that_was_slit():
    plate = draw("triangle", side=300)
    slit = cv2.line(plate.copy(), (0, 150), (190, 150), 0, 5)
    closed = [describe_figure(with_cracks_closed(to_figure(mask))) for mask in (plate, slit)]
    assert np.linalg.norm(closed[0] - closed[1]) < 0.3 * gap(plate, slit)


def test_a_pictograms_loose_head_is_part_of_its_outline():
    body = cv2.rectangle(np.zeros((120, 60), np.uint8), (15, 40), (45, 110), 255, -1)
    whole = cv2.circle(body.copy(), (30, 20), 12, 255, -1)
    heights = [np.ptp(to_figure(m).outline, axis=0) @ [-1, 1] for m in (body, whole)]
    assert heights[1] > heights[0] + 0.2


@given(st.integers(0, POINTS - 1), st.sampled_from([1, -1]))
def test_alignment_finds_any_start_and_direction(start, way):
    signals = point_signals(to_figure(draw("bracket")).outline)
    order = (start + way * np.arange(POINTS)) % POINTS
    costs, partners = align(signals, np.ascontiguousarray(signals[None][..., order]))
    assert costs[0] == 0
    assert order[partners[0]].tolist() == list(range(POINTS))


def test_alignment_follows_an_uneven_pace():
    signals = point_signals(to_figure(draw("bracket")).outline)
    even = np.arange(POINTS)
    order = (even + 3 * np.sin(2 * np.pi * even / POINTS)).round().astype(int) % POINTS
    partners = align(np.ascontiguousarray(signals[:, order]), signals[None])[1][0]
    assert np.mean(partners == order) > 0.7 > np.mean(even == order)
