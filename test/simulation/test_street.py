import cv2
import numpy as np
import pytest

from cbir_nav.geometry.camera import Camera
from cbir_nav.simulation.street import (
    CAMERA,
    CROSSWALK_X,
    KERB_HEIGHT_M,
    KERB_Y,
    STREET_FRAME,
    Box,
    Paint,
    Person,
    Pole,
    Shadow,
    Stairs,
    Street,
    camera_pose,
    film,
    ground_height,
    make_walk,
    surface_at,
)

LENSES = {
    "pinhole": CAMERA,
    "distorted": Camera(501, 333, 400, 390, 260, 150, (-0.2, 0.05, 0.001, -0.002)),
    "fisheye": Camera(480, 480, 160, 160, 239.5, 239.5, (-0.01, 0.002), "fisheye"),
    "panorama": Camera.panorama(1024, 512),
}
WALKER = Person(8, 1, velocity=(0, -1))


@pytest.fixture(scope="module")
def furnished():
    things = [Box(6, -1), Pole(5, 1.5), Paint(5, 0), Shadow(7, 0), WALKER]
    return Street(3, [*things, Stairs(11), Stairs(-5, rise_m=-0.17, steps=3)])


def surface(view, pose):
    """The point of the street that each pixel shows."""
    pixels = np.stack(np.meshgrid(*map(np.arange, view.camera.size)), -1)
    return pose.apply(view.camera.rays(pixels) * view.range_m[..., None])


@pytest.mark.parametrize("lens", LENSES)
def test_range_and_labels_agree_with_the_layout(furnished, lens):
    pose = camera_pose(2, 0.3, yaw_deg=10, pitch_deg=8, roll_deg=3)
    view = furnished.render(LENSES[lens], pose)
    points = surface(view, pose)
    x, y, z = points[view.mask("sidewalk")].T
    assert np.mean(np.abs(z - ground_height(x, y)) < 1e-3) > 0.9998  # But for a kerb's very edge.
    assert np.abs(points[view.mask("road", "crosswalk"), 2] + KERB_HEIGHT_M).max() < 1e-3
    assert points[view.mask("road"), 1].min() > KERB_Y
    assert np.abs(points[view.mask("box")] - (6, -1, 0.25))[:, 0].min() < 0.251
    assert (np.isnan(view.range_m) == view.mask("sky")).all()
    ground = cv2.medianBlur(view.mask("sidewalk", "road").astype(np.uint8), 5) > 0
    assert not (ground & view.mask("sky"))[len(ground) * 3 // 5 :].any(), "cracks between faces"


@pytest.mark.parametrize("lens", LENSES)
def test_texture_moves_as_geometry_says_to_a_fraction_of_a_pixel(furnished, lens):
    camera = LENSES[lens]
    poses = camera_pose(20, yaw_deg=60), camera_pose(20.07, 0.03, yaw_deg=60.4)
    first, second = (furnished.render(camera, pose) for pose in poses)
    greys = [cv2.cvtColor(view.image, cv2.COLOR_BGR2GRAY) for view in (first, second)]
    corners = cv2.goodFeaturesToTrack(greys[0], 300, 0.02, 5)
    followed = cv2.calcOpticalFlowPyrLK(*greys, corners, None, winSize=(11, 11))[0][:, 0]
    columns, rows = corners[:, 0].astype(int).T
    expected = camera.project(poses[1].inverse().apply(surface(first, poses[0])[rows, columns]))
    assert np.nanmedian(np.linalg.norm(followed - expected, axis=1)) < 0.1


def test_an_edge_is_drawn_where_it_projects():
    street = Street(
        3, [Box(4, 0, (0.1, 9, 9), (0, 0, 0)), Box(3, -2, (0.01, 4, 9), (200, 200, 200))]
    )
    for aside in np.linspace(0, 0.006, 5):
        pose = camera_pose(0, aside)
        rows = street.render(CAMERA, pose).image[100:300, 310:330, 1].mean(0)
        drawn = 329.5 - (rows / rows[-7:-5].mean())[:15].sum() - 5
        true = CAMERA.project(pose.inverse().apply((2.995, 0, 1.5)))[0]
        assert drawn == pytest.approx(true, abs=0.2)


def test_stairs_have_their_heights_and_marks_have_none(furnished):
    for x, levels in (9, 0.17 * np.arange(7)), (-5.8, -0.17 * np.arange(4)):
        pose = camera_pose(x, height_m=2.5, pitch_deg=45)
        view = furnished.render(CAMERA, pose)
        heights = surface(view, pose)[:, 320, 2][view.mask("stairs")[:, 320]]
        assert all(np.isclose(heights, level, atol=1e-3).any() for level in levels[1:4])
    pose = camera_pose(2, pitch_deg=20)
    view = furnished.render(CAMERA, pose, time_s=-9)
    paint, shadow, bare = (
        tuple(CAMERA.project(pose.inverse().apply((x, 0, 0))).astype(int)[::-1]) for x in (5, 7, 4)
    )
    assert all(view.mask("sidewalk")[pixel] for pixel in (paint, shadow, bare))
    assert view.image[paint][2] > 3 * int(view.image[paint][0])
    assert view.image[shadow].mean() < 0.7 * view.image[bare].mean()


def test_a_person_walks_on_the_ground_at_full_height(furnished):
    pose = camera_pose(3)
    for time_s in 0, 0.6, 1.3:
        view = furnished.render(CAMERA, pose, time_s)
        body = surface(view, pose)[view.mask("person")]
        assert np.median(body[:, :2], 0) == pytest.approx(WALKER.position(time_s)[:2], abs=0.1)
        assert (body[:, 2].min(), body[:, 2].max()) == pytest.approx((0, 1.75), abs=0.04)


def test_the_entrance_and_the_crosswalk_are_where_they_are_said_to_be(furnished):
    door = furnished.entrance(20)
    view = furnished.render(CAMERA, camera_pose(door[0], 1, door[2], yaw_deg=-90))
    assert view.mask("door")[240, 320]
    assert view.depth[240, 320] == pytest.approx(1 - door[1], abs=1e-3)
    facing = camera_pose(np.mean(CROSSWALK_X), 1, yaw_deg=90, pitch_deg=20)
    assert furnished.render(CAMERA, facing).mask("crosswalk")[240, 320]


@pytest.mark.parametrize("x", [28, 124, -68])
def test_ramps_lead_gently_down_to_each_crosswalk_as_drawn(furnished, x):
    across = ground_height(x, np.arange(-1, 11, 0.01))
    along = ground_height(np.arange(x - 5, x + 5, 0.01), KERB_Y - 0.01)
    for heights in across, along:
        assert np.abs(np.diff(heights)).max() <= 0.01 / 12
        assert np.ptp(heights) == pytest.approx(KERB_HEIGHT_M, abs=1e-3)
    for y, yaw_deg in (5, -90), (5, 90):
        pose = camera_pose(x, y, 2.0, yaw_deg, pitch_deg=35)
        view = furnished.render(CAMERA, pose)
        for name in "sidewalk", "road", "crosswalk":
            xs, ys, zs = surface(view, pose)[view.mask(name)].T
            assert np.mean(surface_at(xs, ys) == name) > 0.999
            assert np.mean(np.abs(zs - ground_height(xs, ys)) < 1e-3) > 0.999


def test_a_view_depends_on_the_seed_and_not_on_what_was_seen_before(furnished):
    pose = camera_pose(5000, yaw_deg=-90)
    image = furnished.render(CAMERA, pose).image
    assert np.array_equal(Street(3).render(CAMERA, pose).image, image)
    assert cv2.absdiff(Street(4).render(CAMERA, pose).image, image).mean() > 10


def test_gps_is_poor_and_slow_to_change_and_odometry_drifts():
    steps = make_walk(0, 1400, step_m=1.4)
    truth = np.array([step.street_from_camera.translation for step in steps])
    errors = (STREET_FRAME.to_local([step.gps.point for step in steps]) - truth)[:, :2]
    assert errors.std() == pytest.approx(3, rel=0.3)
    assert np.diff(errors, axis=0).std() < 1.1
    drift = [np.linalg.norm(steps[k].odom_from_camera.translation - truth[k]) for k in (5, 500)]
    assert drift[0] < 0.5 < drift[1]


def test_frames_carry_the_truth_that_was_asked_for(furnished):
    steps = make_walk(0, 0.3, pitch_deg=10, sway=0)
    frames = list(film(furnished, steps, depth=True))
    assert np.diff([frame.stamp for frame in frames]) == pytest.approx([0.1, 0.1], abs=1e-6)
    ahead = frames[0].mount.ground_points(CAMERA, (320, 470))[0]
    assert frames[0].depth[470, 320] == pytest.approx(
        ahead * np.cos(np.radians(10)) + 1.5 * np.sin(np.radians(10)), abs=1e-3
    )
