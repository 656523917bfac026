"""Other programs' calibration files, put in the terms of ROS's camera_calibration."""

import re
import textwrap
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.text.documents import MAX_YAML_BYTES, read_document, read_text

Entry = dict[str, Any]
"""One camera under camera_calibration's keys, with the `rostopic` or `side` that it is for."""

# Without case or underscores: OpenCV's samples, then CameraInfo.
_KEYS = {
    "image_width": "imagewidth width",
    "image_height": "imageheight height",
    "camera_matrix": "cameramatrix mtx k",
    "distortion_coefficients": "distortioncoefficients distortioncoeffs distcoeffs "
    "distcoeff distortion dist d",
    "projection_matrix": "projectionmatrix p",
    "distortion_model": "distortionmodel",
    "focal_sigma": "focalsigma",
}
_SIZES = ("resolution", "cameraresolution", "imagesize")
_SLAM_MODELS = {"pinhole": "", "perspective": "", "rectified": "", "kannalabrandt8": "fisheye"}


def read_plain(path: Path) -> Any:
    """The values in YAML, JSON or XML, as OpenCV writes them or as they are pasted."""
    text = read_text(path, MAX_YAML_BYTES).replace("\xa0", " ")
    if text.lstrip().startswith("<"):
        return _read_xml(text, path)
    if text.startswith("%YAML"):  # OpenCV's dialect needs no space after a key.
        text = re.sub(r"(?m)^( *[\w.]+):(?=\S)", r"\1: ", "#" + text)
    text = textwrap.dedent(text)
    if echo := re.search(r"(?m)^(header|height):", text):  # One message, without the shell's lines.
        message = re.split(r"(?m)^(?:---|```|\^C|\S+@\S+[:$])", text[echo.start() :])[0]
        if re.search(r"(?m)^binning_x:", message):
            text = "\n" * text.count("\n", 0, echo.start()) + message
    # Tags and comments that only OpenCV knows, and Markdown's fences.
    return read_document(path, re.sub(r"(?m)!!opencv-[\w-]+|^ *//.*|^```.*", " ", text))


def entries_in(document: Any) -> dict[str, Entry]:
    """The cameras of a document, by name."""
    values = {_key(key): v for key, v in document.items()} if isinstance(document, dict) else {}
    for group in ("camera", "stereorectifier"):  # stella_vslam nests what ORB-SLAM joins by dots.
        if isinstance(values.get(group), dict):
            values |= {f"{group}.{_key(key)}": v for key, v in values[group].items()}
    chain = {k: v for k, v in values.items() if re.fullmatch(r"cam\d+", k) and isinstance(v, dict)}
    if chain:
        return {name: _entry({_key(k): v for k, v in cam.items()}) for name, cam in chain.items()}
    if values.keys() & {"camera.fx", "camera1.fx", "camera.cols"}:
        return _slam(values)
    if "m1" in values and "m2" in values:  # OpenCV's stereo_calib
        return {
            f"M{n}": _entry(values | {"k": values[f"m{n}"], "d": values.get(f"d{n}")}, side)
            for n, side in ((1, "left"), (2, "right"))
        }
    if "camera_matrix" not in (entry := _entry(values)) and "image_width" not in entry:
        raise CbirNavError(
            "not a calibration from ROS's camera_calibration, Kalibr, OpenCV, ORB-SLAM or "
            "stella_vslam, nor an echo of CameraInfo"
        )
    return {"camera": entry}


def _key(key: Any) -> str:
    return str(key).lower().replace("_", "")


def _entry(values: dict[str, Any], side: str = "") -> Entry:
    if "imagewidth" in values:  # Then a plain width and height are the chessboard's.
        values = {key: value for key, value in values.items() if key not in ("width", "height")}
    entry = {
        ours: values[name]
        for ours, names in _KEYS.items()
        for name in reversed(names.split())
        if name in values
    }
    for size in (values[name] for name in _SIZES if isinstance(values.get(name), list)):
        entry |= dict(zip(("image_width", "image_height"), size, strict=False))
    if isinstance(kalibr := values.get("intrinsics"), list) and len(kalibr) == 4:
        entry["camera_matrix"] = _matrix(*kalibr)
    flags = (str(values.get(name)).lower() for name in ("fisheyemodel", "fisheye", "isfisheye"))
    models = (str(values.get(name)).lower() for name in ("model", "lens", "type", "cameratype"))
    if {"1", "true"} & set(flags) or {"fisheye", "equidistant"} & set(models):
        entry["distortion_model"] = "fisheye"
    if "binningx" in values:
        roi = values["roi"] if isinstance(values.get("roi"), dict) else {}
        entry["binning"] = [values["binningx"], values.get("binningy", 0)]
        entry["roi"] = [roi.get(name, 0) for name in ("x_offset", "y_offset", "width", "height")]
    model = values.get("cameramodel") or ("omni" if "xi" in values else "pinhole")
    return entry | {"camera_model": str(model), "rostopic": values.get("rostopic"), "side": side}


def _slam(values: dict[str, Any]) -> dict[str, Entry]:
    """ORB-SLAM 2 and 3, and stella_vslam."""
    model = str(values.get("camera.type") or values.get("camera.model") or "").lower()
    model = _SLAM_MODELS.get(model, model)
    sizes = {"width": ("width", "cols"), "height": ("height", "rows")}
    size = {s: values[f"camera.{n}"] for s in sizes for n in sizes[s] if f"camera.{n}" in values}
    is_known = model in ("", "fisheye", "equirectangular")
    common = size | {"distortionmodel": model, "cameramodel": "" if is_known else model}

    def lens(name: str) -> dict[str, Any]:
        terms = "k1 k2 k3 k4" if model == "fisheye" else "k1 k2 p1 p2 k3 k4 k5 k6"
        numbers = (values.get(f"{name}.{term}") for term in ("fx", "fy", "cx", "cy"))
        distortion = [values.get(f"{name}.{term}", 0) for term in terms.split()]
        distortion = distortion if any(distortion[5:]) else distortion[:5]
        matrix = {} if model == "equirectangular" else {"k": _matrix(*numbers)}
        return common | matrix | {"d": distortion}

    def unrectified(side: str) -> dict[str, Any]:
        """Where a stereo pair is given, `Camera` is the lens after rectification."""
        k, d = (values.get(f"{side}.{x}") or values.get(f"stereorectifier.{x}{side}") for x in "kd")
        fx, _, cx, _, fy, cy, *_ = lens("camera").get("k", [None] * 9)
        raw_model = str(values.get("stereorectifier.model", ""))
        rest = {"p": [fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0], "k": k, "d": d}
        return common | rest | {"distortionmodel": _SLAM_MODELS.get(raw_model, raw_model)}

    if values.keys() & {"left.k", "stereorectifier.kleft"}:
        return {side: _entry(unrectified(side), side) for side in ("left", "right")}
    left = lens("camera1" if "camera1.fx" in values else "camera")
    if "camera2.fx" not in values:
        return {"camera": _entry(left)}
    return {"Camera1": _entry(left, "left"), "Camera2": _entry(lens("camera2"), "right")}


def _matrix(*numbers: Any) -> list[Any]:
    fx, fy, cx, cy = numbers
    return [fx, 0, cx, 0, fy, cy, 0, 0, 1]


def _read_xml(text: str, path: Path) -> dict[str, Any]:
    from defusedxml import ElementTree

    def value(element: Element) -> Any:
        words = element.findtext("data", element.text or "").split()
        return words[0].strip('"') if len(words) == 1 else words

    try:
        return {element.tag: value(element) for element in ElementTree.fromstring(text.strip())}
    except (ParseError, ValueError) as error:
        raise CbirNavError(f"{path} is not valid XML: {error}") from error
