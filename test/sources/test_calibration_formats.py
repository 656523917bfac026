"""One lens, as each calibration program writes it."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.sources.calibration import camera_from_info, read_camera

LENS = Camera(640, 480, 461.5, 460.25, 322.0, 238.5, (-0.25, 0.07, 0.001, -0.002))
FISHEYE = replace(LENS, lens="fisheye")
KALIBR = """cam0:
  camera_model: pinhole
  distortion_coeffs: [-0.25, 0.07, 0.001, -0.002]
  distortion_model: radtan
  intrinsics: [461.5, 460.25, 322.0, 238.5]
  resolution: [640, 480]
  rostopic: /cam0/image_raw
"""
ORB = """%YAML:1.0
Camera.fx: 461.5
Camera.fy: 460.25
Camera.cx: 322.0
Camera.cy: 238.5
Camera.k1: -0.25
Camera.k2: 0.07
Camera.p1: 0.001
Camera.p2: -0.002
Viewer.PointSize:2
"""
SIZE = "Camera.width: 640\nCamera.height: 480\n"
ORB3 = ORB.replace("Camera.", "Camera1.") + SIZE
STELLA = 'Camera:\n  model: "perspective"\n  cols: 640\n  rows: 480\n'
STELLA += "".join(f"  {line[7:]}\n" for line in ORB.splitlines()[1:-1])
MESSAGE = """header:
  frame_id: camera
height: 480
width: 640
distortion_model: plumb_bob
D: [-0.25, 0.07, 0.001, -0.002, 0.0]
K: [461.5, 0.0, 322.0, 0.0, 460.25, 238.5, 0.0, 0.0, 1.0]
P: [400.0, 0.0, 320.0, 0.0, 0.0, 410.0, 240.0, 0.0, 0.0, 0.0, 1.0, 0.0]
binning_x: 0
binning_y: 0
roi:
  x_offset: 0
  width: 0
---
"""
ROS2 = MESSAGE.lower().replace(" [", "\n- ").replace(", ", "\n- ").replace("]", "")
FORMS = {
    "Kalibr": (KALIBR, LENS),
    "Kalibr, equidistant": (KALIBR.replace("radtan", "equidistant"), FISHEYE),
    "no-break spaces": (KALIBR.replace(" ", "\xa0"), LENS),
    "ORB-SLAM 2": (ORB + SIZE, LENS),
    "ORB-SLAM 3": (ORB3 + 'Camera.type: "PinHole"', LENS),
    "ORB-SLAM 3, fisheye": (
        ORB3.replace(".p1", ".k3").replace(".p2", ".k4") + 'Camera.type: "KannalaBrandt8"',
        FISHEYE,
    ),
    "stella_vslam": (STELLA, LENS),
    "stella_vslam, sphere": (
        "Camera:\n  model: equirectangular\n  cols: 640\n  rows: 320\n",
        Camera.panorama(640, 320),
    ),
    "rostopic echo": (MESSAGE * 2, LENS),
    "ros2 topic echo": (f"$ ros2 topic echo /camera_info\n{ROS2}header:\n  sta^C", LENS),
    "binned": (
        MESSAGE.replace("_x: 0\nbinning_y: 0", "_x: 2\nbinning_y: 2"),
        LENS.resized(320, 240),
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "camera.yaml").write_text(text, "utf-8")
        return read_camera(tmp_path / "camera.yaml", **options)

    return read


def numbers(camera):
    return camera.size, camera.lens, camera.matrix.tolist(), camera.coefficients.tolist()


@pytest.mark.parametrize("form", FORMS)
def test_each_file_gives_the_lens(form, read):
    assert numbers(read(FORMS[form][0])) == numbers(FORMS[form][1])


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize("lens", [LENS, FISHEYE])
def test_opencv_files_and_their_fisheye_flag(suffix, lens, tmp_path):
    storage = cv2.FileStorage(str(path := tmp_path / f"out.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.writeComment("flags: +fix_skew")
    storage.write("fisheye_model", int(lens is FISHEYE))
    storage.write("camera_matrix", lens.matrix)
    storage.write("distortion_coefficients", np.array([lens.distortion]).T)
    storage.release()
    assert read_camera(path) == lens


def test_one_of_several_cameras_is_chosen_by_topic_or_size(read):
    second = KALIBR.replace("cam0", "cam1").replace("461.5", "500")
    assert read(KALIBR + second, topic="/cam1/image_raw/compressed").fx == 500
    assert read(KALIBR + second.replace("640", "752"), size=(752, 480)).fx == 500
    pair = ORB3 + ORB[10:-19].replace("Camera.", "Camera2.").replace("461.5", "500")
    assert read(pair, topic="/stereo/right/image_raw").fx == 500
    with pytest.raises(CbirNavError, match="cam0 /cam0/image_raw, cam1 /cam1/image_raw"):
        read(KALIBR + second, topic="/image", size=(640, 480))


def test_a_file_with_no_size_serves_pictures_that_it_is_centred_on(read):
    assert numbers(read(ORB, size=(480, 640))) == numbers(LENS)
    with pytest.raises(CbirNavError, match="add image_width and image_height"):
        read(ORB, size=(1280, 960))


def test_rectified_pictures_take_the_projection_matrix(read):
    assert read(MESSAGE, rectified=True) == Camera(640, 480, 400, 410, 320, 240)
    assert read(KALIBR, rectified=True, topic="/cam0/image_raw") == LENS
    with pytest.raises(CbirNavError, match="has no projection_matrix"):
        read(KALIBR, rectified=True, topic="/cam0/image_rect")


@pytest.mark.parametrize("model", ["omni", "ds", "eucm"])
def test_a_model_that_is_not_supported_is_named(model, read):
    with pytest.raises(CbirNavError, match=f"'{model}' is not supported"):
        read(KALIBR.replace("pinhole", model).replace("[461.5", "[0.9, 461.5"))


def info(*further):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    lens = {"k": LENS.matrix.ravel(), "d": [*LENS.coefficients, *further], "p": [0] * 12}
    size = {"width": 640, "height": 480, "binning_x": 0, "binning_y": 0, "roi": roi}
    return SimpleNamespace(distortion_model="rational_polynomial", **lens, **size)


@pytest.mark.parametrize("further", [[0] * 6, [5e-4, 0, -5e-4, 0], [0, 0, 0, 0, -0.004, 0.004]])
def test_small_prism_and_tilt_terms_are_fitted(further):
    message, still = info(*further), np.zeros(3)
    rays = LENS.rays(LENS.near_corners)
    true = cv2.projectPoints(rays, still, still, LENS.matrix, np.array(message.d))[0][:, 0]
    assert np.abs(camera_from_info(message).project(rays) - true).max() < 0.5


def test_a_tilt_that_matters_is_refused():
    with pytest.raises(CbirNavError, match=r"tilt would be \d+\.\d px wrong"):
        camera_from_info(info(0, 0, 0, 0, 0.1, 0))
