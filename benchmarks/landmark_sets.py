"""Pixels to tag, with what is known of where they are, for `benchmarks.landmarks`."""

from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.common import DATA
from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import CAMERA, STREET_FRAME, Box, Pole, Street, film, make_walk
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.inputs import InputSettings, list_pictures
from cbir_nav.store.map import Map

# Model-labelled. Each door where it is nearest (8 to 14 m), and in the picture before that.
LUND_DOORS = [
    (("02.jpg", 154, 415), ("01.jpg", 339, 449)),
    (("02.jpg", 894, 313), ("01.jpg", 735, 403)),
    (("04.jpg", 218, 349), ("03.jpg", 314, 404)),
    (("04.jpg", 897, 356), ("03.jpg", 761, 401)),
    (("06.jpg", 17, 379), ("05.jpg", 251, 363)),
    (("06.jpg", 978, 299), ("05.jpg", 755, 342)),
    (("07.jpg", 749, 341), ("06.jpg", 691, 362)),
    (("12.jpg", 87, 465), ("11.jpg", 276, 395)),
    (("14.jpg", 772, 430), ("13.jpg", 698, 410)),
    (("15.jpg", 120, 494), ("14.jpg", 284, 468)),
    (("18.jpg", 962, 460), ("17.jpg", 770, 490)),
    (("15.jpg", 824, 443), ("14.jpg", 695, 440)),
    (("20.jpg", 901, 410), ("19.jpg", 769, 401)),
    (("21.jpg", 891, 364), ("20.jpg", 709, 426)),
    (("22.jpg", 767, 394), ("21.jpg", 641, 362)),
    (("28.jpg", 875, 472), ("27.jpg", 736, 467)),
]
# Model-labelled clouds and clear sky.
LUND_SKY = {
    "01.jpg": [(270, 102), (445, 274), (554, 340), (583, 229), (510, 117), (641, 87)],
    "02.jpg": [(273, 66), (441, 230), (550, 292), (587, 178), (507, 87)],
    "03.jpg": [(248, 91), (445, 264), (554, 324), (595, 212), (656, 108)],
    "04.jpg": [(259, 45), (463, 230), (577, 295), (616, 179), (507, 108)],
    "05.jpg": [(270, 44), (405, 223), (525, 289), (571, 173), (602, 262), (481, 102)],
    "06.jpg": [(244, 87), (416, 257), (539, 315), (579, 200), (623, 287)],
    "07.jpg": [(219, 64), (401, 248), (522, 312), (571, 195), (612, 286), (481, 123)],
    "08.jpg": [(259, 93), (437, 251), (568, 308), (612, 188), (674, 276)],
    "09.jpg": [(219, 87), (430, 265), (551, 324), (601, 206), (131, 153), (758, 73)],
    "10.jpg": [(200, 66), (451, 242), (569, 300), (626, 181), (682, 268)],
    "11.jpg": [(277, 35), (445, 201), (557, 263), (615, 137), (656, 229), (816, 50)],
    "12.jpg": [(259, 79), (456, 254), (584, 312), (642, 188), (769, 146)],
    "13.jpg": [(270, 90), (430, 270), (554, 327), (615, 206), (631, 293), (845, 58)],
    "14.jpg": [(215, 109), (426, 299), (555, 356), (620, 232), (630, 321)],
    "15.jpg": [(241, 137), (452, 312), (579, 366), (646, 244), (211, 200), (583, 79)],
    "16.jpg": [(230, 86), (412, 273), (543, 330), (612, 203), (186, 155)],
    "17.jpg": [(248, 146), (452, 329), (552, 383), (660, 258), (248, 214), (583, 102)],
    "18.jpg": [(635, 223), (259, 95), (434, 286), (536, 343), (638, 306), (507, 73)],
    "19.jpg": [(262, 79), (445, 273), (652, 200), (547, 324), (338, 108), (612, 64)],
    "20.jpg": [(230, 64), (441, 270), (645, 194), (339, 101), (215, 149)],
    "21.jpg": [(634, 138), (445, 217), (332, 41), (197, 90), (510, 87)],
    "22.jpg": [(630, 175), (387, 83), (485, 254), (186, 22), (507, 102)],
    "23.jpg": [(634, 201), (364, 107), (222, 281), (637, 296), (510, 79)],
    "24.jpg": [(689, 147), (84, 86), (241, 225), (864, 104), (434, 137)],
    "25.jpg": [(507, 165), (656, 134), (29, 222), (292, 73)],
    "26.jpg": [(492, 192), (648, 163), (215, 58)],
    "27.jpg": [(481, 207), (641, 184), (554, 79)],
    "28.jpg": [(412, 142), (514, 174), (619, 146), (507, 64)],
}
# The folder, its poses, every how many pictures are mapped, and how far off the reference's are.
SURVEYED = {
    "castle": (("castle/database", "castle/queries"), "{}-poses.csv", 2, 1),
    "street-drive": (("street-drive/first-pass",), "{}-poses.csv", 4, 2),
    "street-corners": (("street-corners/images",), "street-corners/poses.csv", 1, 1),
}
CLICK_PX = 2
"""Whatever is seen this near to a pixel counts as what was meant."""

_FLOW_PX = 1.5  # The error of a flow and of the surveyed poses together.
_PLAIN = MapSettings(looks=False)


@dataclass(frozen=True, eq=False)
class Case:
    """A pixel, and the places (n, 3) in the map that are right for it: none for the sky.

    `truth` is None where nothing is known.
    """

    picture: str
    pixel: tuple[float, float]
    truth: np.ndarray | None
    label: str = ""
    slack_m: float = 0.0
    """How far off the truth itself may be."""


def lund_map(path, focal_px):
    """Built from its GPS, with a centred pinhole lens of that focal length; None: EXIF's lens."""
    camera = path.with_suffix(".yaml")
    if focal_px:
        write_camera(camera, Camera.pinhole(1024, 768, focal_px))
    build_map([DATA / "lund"], path, InputSettings(camera=focal_px and str(camera)), _PLAIN)
    return path


def rendered_cases(folder, seed, count):
    """A map of a street with posts and bins, `count` random pixels, and more on doors and posts.

    The seed also picks the distance between pictures (1 to 4 m) and the way that they look.
    """
    rng = np.random.default_rng(seed)
    things = [Pole(x, 1.7, colour=(70, 70, 60)) for x in rng.uniform(5, 45, 4)]
    things += [Box(x, -1.5, (0.6, 0.6, 1.1), (58, 92, 48)) for x in rng.uniform(5, 45, 2)]
    street = Street(seed, things)
    step_m, yaw_deg = (1.25, 2.5, 4.0)[seed % 3], (0, -20)[seed % 2]
    steps = make_walk(0, 40, step_m=step_m, yaw_deg=yaw_deg, seed=seed)
    walk, path = save_walk(folder / "walk", steps, film(street, steps)), folder / "street.map"
    build_map([walk.pictures], path, walk.settings, _PLAIN, poses=walk.poses)
    cases = []
    with Map(path) as opened:
        views = {s.name: (s, street.render(CAMERA, s.street_from_camera)) for s in steps}
        names = [picture.name for picture in opened.pictures()]
        for kind in [None] * count + ["door", "pole"] * (count // 3):
            wanted = np.zeros(1, bool)
            while not wanted.any():
                step, view = views[rng.choice(names)]
                wanted = view.mask(kind) & (view.range_m < 15) if kind else view.labels >= 0
            row, column = rng.choice(np.argwhere(wanted))
            pixels = _around((column, row), CAMERA)
            if kind:
                pixels = pixels[wanted[pixels[:, 1], pixels[:, 0]]]
            seen = CAMERA.rays(pixels) * view.range_m[pixels[:, 1], pixels[:, 0], None]
            seen = step.street_from_camera.apply(seen[np.isfinite(seen[:, 0])])
            truth = opened.frame.to_local(STREET_FRAME.to_geodetic(seen))
            cases.append(
                Case(step.name, (column, row), truth, kind or ("" if len(truth) else "sky"))
            )
    return path, cases


def surveyed_cases(folder, name, seed, count):
    """A map from surveyed poses, random pixels, and more of those that dense flow can place."""
    folders, poses, every, apart = SURVEYED[name]
    camera = InputSettings(camera=str(DATA / name / "camera.yaml"))
    pictures = [
        picture
        for part in folders
        for picture in list_pictures([DATA / part], camera, poses=DATA / poses.format(part))[0]
    ]
    pictures.sort(key=lambda picture: picture.name)
    path, mapped = folder / f"{name}.map", [picture.path for picture in pictures[::every]]
    build_map(mapped, path, camera, _PLAIN, poses=DATA / poses.format(folders[0]))
    rng, cases = np.random.default_rng(seed), []
    with Map(path) as opened:
        names = {picture.name for picture in opened.pictures()}
        inner = [k for k in range(apart, len(pictures) - apart) if pictures[k].name in names]
        for k in rng.choice(inner, count // 20):
            source, *others = (pictures[k + offset] for offset in (0, -apart, apart))
            pixels = rng.integers(0, source.camera.size, (1000, 2))
            flows = (_by_flow(opened.frame, source, other, pixels) for other in others)
            (first, first_px), (second, second_px) = flows
            slack_m = first * _FLOW_PX / np.maximum(first_px, second_px)
            rays = source.camera.rays(pixels) * (first + second)[:, None] / 2
            places = opened.frame.to_local_pose(source.pose).apply(rays)
            cases += [Case(source.name, tuple(pixel), None) for pixel in pixels[-5:]]
            for n in np.flatnonzero(abs(first - second) < 0.04 * first)[:15]:
                truth = places[n, None], "reference", slack_m[n]
                cases.append(Case(source.name, tuple(pixels[n]), *truth))
    return path, cases


def _around(pixel, camera):
    offsets = np.mgrid[-CLICK_PX : CLICK_PX + 1, -CLICK_PX : CLICK_PX + 1].reshape(2, -1).T
    return np.clip(offsets + pixel, 0, np.subtract(camera.size, 1))


def _by_flow(frame, source, other, pixels):
    """The pixels' ranges by OpenCV's DIS flow, and their parallax in pixels.

    A range is NaN unless the flow keeps to its epipolar line, and the flow back returns.
    """
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    first, second = (picture.load(grey=True).image for picture in (source, other))
    moved = pixels + flow.calc(first, second, None)[pixels[:, 1], pixels[:, 0]]
    back = cv2.remap(flow.calc(second, first, None), moved[None].astype("f4"), None, 1)[0]
    source_from_other = frame.to_local_pose(source.pose).inverse() @ frame.to_local_pose(other.pose)
    rays = source.camera.rays(pixels)
    other_rays = other.camera.rays(moved) @ source_from_other.rotation.T
    across, baseline = np.cross(rays, other_rays), source_from_other.translation
    ranges = (np.cross(baseline, other_rays) * across).sum(1) / (across**2).sum(1)
    again = other.camera.project(source_from_other.inverse().apply(ranges[:, None] * rays))
    sure = (np.hypot(*(moved + back - pixels).T) < 1) & (np.hypot(*(again - moved).T) < 1.5)
    parallax_px = np.linalg.norm(across, axis=1) * source.camera.focal
    return np.where(sure & (ranges > 0) & (parallax_px > 15), ranges, np.nan), parallax_px
