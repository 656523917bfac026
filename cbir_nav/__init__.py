"""Camera localization against geo-tagged pictures, walkable ground and obstacles.

Each name here is imported when it is first used, so a program pays only for the stages it runs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbir_nav.errors import CbirNavError as CbirNavError
    from cbir_nav.geometry.camera import Camera as Camera
    from cbir_nav.geometry.ground import Mount as Mount
    from cbir_nav.guidance.guide import Guide as Guide
    from cbir_nav.health import Fault as Fault
    from cbir_nav.health import Health as Health
    from cbir_nav.localization.localizer import Localizer as Localizer
    from cbir_nav.localization.result import Fix as Fix
    from cbir_nav.localization.result import NoFix as NoFix
    from cbir_nav.mapping.build import build_map as build_map
    from cbir_nav.networks.boxes import Boxes as Boxes
    from cbir_nav.pipeline.moment import Moment as Moment
    from cbir_nav.pipeline.pipeline import Pipeline as Pipeline
    from cbir_nav.recognition.detection import Detector as Detector
    from cbir_nav.recognition.stage import Recognizer as Recognizer
    from cbir_nav.segmentation.model import SegmentationModel as SegmentationModel
    from cbir_nav.segmentation.stage import SceneSegmenter as SceneSegmenter
    from cbir_nav.sources.frame import Frame as Frame
    from cbir_nav.sources.inputs import read_frames as read_frames

__version__ = "0.1.0"

_MODULES = {
    "Boxes": "networks.boxes",
    "Camera": "geometry.camera",
    "CbirNavError": "errors",
    "Detector": "recognition.detection",
    "Fault": "health",
    "Fix": "localization.result",
    "Frame": "sources.frame",
    "Guide": "guidance.guide",
    "Health": "health",
    "Localizer": "localization.localizer",
    "Moment": "pipeline.moment",
    "Mount": "geometry.ground",
    "NoFix": "localization.result",
    "Pipeline": "pipeline.pipeline",
    "Recognizer": "recognition.stage",
    "SceneSegmenter": "segmentation.stage",
    "SegmentationModel": "segmentation.model",
    "build_map": "mapping.build",
    "read_frames": "sources.inputs",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
