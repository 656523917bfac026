"""What a user can set of recognition."""

from dataclasses import dataclass

from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class RecognitionSettings(Settings):
    min_score: float = setting(0.7, "Least score of an object that is reported", low=0, high=1)
    detector: str | None = setting(
        None, "Your own ONNX detector, with DETR- or YOLO-style output, in place of DETR"
    )
    detector_labels: str | None = setting(
        None, "Text file of that detector's class names, one a line, if they are not COCO's"
    )
    detector_size: int = setting(
        288, "Short side of the picture that the detector is given", unit="px", low=128, high=800
    )
    detector_int8: bool = setting(True, "Run DETR in 8 bits: faster on a CPU, slower on a GPU")
    notice_within_s: float = setting(
        0.5,
        "How soon a new object is to be reported, which sets how often the detector runs",
        unit="s",
        low=0,
        high=1.5,
    )
    detector_share: float = setting(
        0.6, "Greatest share of the time for which a node's detector runs", low=0.1, high=1
    )
    all_classes: bool = setting(False, "Also report COCO's other classes, such as cups and books")
    signs: bool = setting(True, "Read pedestrian signals and road signs")
    shape_model: str | None = setting(
        None, "Model from `cbir-nav shapes train`, to name the silhouettes that colour cuts out"
    )
    body_radius_m: float = setting(
        0.4, "Half the width that the user needs to pass", unit="m", low=0.05, high=3
    )
