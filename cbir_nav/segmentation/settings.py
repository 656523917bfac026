"""The settings of the segmentation stage."""

from dataclasses import dataclass

from cbir_nav.scenes.classes import parse_costs
from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which model labels the pixels, and what its classes mean."""

    model: str | None = setting(
        None, "An ONNX network or a trained texture model; without one, the built-in network"
    )
    model_classes: str | None = setting(
        None, "For another program's ONNX network: a file with our class for each of its outputs"
    )
    model_pixels: int = setting(
        170_000, "Pictures are resized to about this area", unit="pixels", low=4096, high=4_200_000
    )
    second_opinion: bool = setting(
        True, "Ask DINOv2 what kind of ground it is, where the built-in network is in doubt"
    )
    class_costs: str = setting(
        "",
        "Costs from 0 to 100, as in 'crosswalk=50, gravel=10'. Unless stated, sidewalk is 0 and "
        "all else 100. A class that costs under 100 is taken for ground",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_costs(self.class_costs)


@dataclass(frozen=True)
class SegmentationSettings(ModelSettings):
    """How labels become free ground, obstacles and hazards."""

    min_confidence: float = setting(
        0.7, "Ground that is less likely than this is unknown, not free", low=0.5, high=1
    )
    unchecked_cost: int = setting(
        10,
        "Least cost of free ground whose shape neither motion nor depth has checked",
        low=0,
        high=99,
    )
    max_range_m: float = setting(12.0, "How far scans and costs reach", unit="m", low=1, high=50)
    cell_m: float = setting(0.1, "Side of a cell of the cost grid", unit="m", low=0.02, high=1)
    min_step_m: float = setting(
        0.06, "A rise or drop of the ground from this size is an obstacle", unit="m", low=0.02
    )
    clearance_m: float = setting(
        2.1, "What hangs lower than this is in the way", unit="m", low=0.1, high=10
    )
    use_motion: bool = setting(True, "Find what does not move as the ground plane does")
    use_map: bool = setting(True, "Given a pose, let the map's walls and stairs block the ground")
