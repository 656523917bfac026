import pytest

from benchmarks.support.detectors import save_detector
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.simulation.street import CAMERA, camera_pose


@pytest.fixture(scope="session")
def scenery(street):
    """An empty street, from 1.5 m up."""
    return street.render(CAMERA, camera_pose(2)).image


@pytest.fixture(scope="session")
def _default():
    return Recognizer()


@pytest.fixture
def recognizer(_default):
    """With DETR, as users get it."""
    _default.reset()
    return _default


@pytest.fixture(scope="session")
def block_detector(tmp_path_factory):
    """The path of a quick detector that calls a magenta block a person."""
    return save_detector(tmp_path_factory.mktemp("detector") / "block.onnx")


@pytest.fixture
def quick(block_detector):
    return Recognizer(RecognitionSettings(detector=block_detector))
