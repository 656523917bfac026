import subprocess
import sys

import pytest

import cbir_nav


def loaded_after(code):
    program = f"{code}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_each_public_name_is_what_it_says():
    promised = "Camera Frame Guide Localizer Pipeline Recognizer SceneSegmenter build_map"
    assert set(promised.split()) <= set(cbir_nav.__all__) <= set(dir(cbir_nav))
    assert [getattr(cbir_nav, name).__name__ for name in cbir_nav.__all__] == cbir_nav.__all__
    with pytest.raises(AttributeError, match="no attribute 'Localiser'"):
        _ = cbir_nav.Localiser


def test_a_program_loads_only_what_it_names():
    assert not loaded_after("import cbir_nav") & {"numpy", "cv2"}
    heavy = {"onnxruntime", "pycolmap", "rclpy", "cbir_nav.recognition.stage"}
    assert not loaded_after("from cbir_nav import Camera, Frame, Guide, Pipeline") & heavy
