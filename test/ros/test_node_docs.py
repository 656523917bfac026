"""docs/nodes.md has tables made from the code. To renew them: python test/ros/test_node_docs.py"""

import re
from pathlib import Path

from cbir_nav.guidance.speaker import SpeakerSettings
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.messages import (
    detections,
    guidance,
    localization,
    navigation,
    recognition,
    segmentation,
)
from cbir_nav.messages.reports import report_topic
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.pipeline.settings import (
    CameraNodeSettings,
    GroundNodeSettings,
    LocalizationNodeSettings,
    LockStepSettings,
    NavigationNodeSettings,
)
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.segmentation.settings import SegmentationSettings

PAGE = Path(__file__).parents[2] / "docs" / "nodes.md"


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "".join(f"| {' | '.join(cell.replace('|', '/') for cell in line)} |\n" for line in lines)


def topics(outputs):
    rows = [
        [
            f"`{name}`",
            topic.type.replace("/msg", "") + ", latched" * topic.latched,
            topic.description,
        ]
        for name, topic in outputs.items()
    ]
    return table(["Publishes", "Type", "Content"], rows)


def parameters(*groups, besides=()):
    def default(value):
        text = str(value).lower() if isinstance(value, bool) else value
        return "" if value in (None, "") else f"`{text}`"

    fields = [field for group in groups for field in group.describe() if field not in besides]
    rows = [[f"`{field.name}`", default(field.default), field.help] for field in fields]
    return table(["Parameter", "Default", "Meaning"], rows)


def renewed(page):
    shared = CameraNodeSettings.describe()
    tables = {
        "camera": [parameters(CameraNodeSettings)],
        "localization": [
            topics(localization.TOPICS | report_topic("localization")),
            parameters(LocalizationNodeSettings, LocalizationSettings),
        ],
        "segmentation": [
            topics(segmentation.TOPICS | report_topic("segmentation")),
            parameters(SegmentationSettings, GroundNodeSettings, besides=shared),
        ],
        "recognition": [
            topics(recognition.TOPICS | detections.TOPICS | report_topic("recognition")),
            parameters(RecognitionSettings, GroundNodeSettings, besides=shared),
        ],
        "navigation": [
            topics(navigation.TOPICS | navigation.FILTER_TOPICS),
            parameters(NavigationSettings, NavigationNodeSettings),
        ],
        "guidance": [topics(guidance.TOPICS), parameters(SpeakerSettings, LockStepSettings)],
    }
    for name, parts in tables.items():
        block = f"<!-- {name} -->\n\n" + "\n".join(parts) + "\n<!-- end -->"
        pattern = f"<!-- {name} -->.*?<!-- end -->"
        page, count = re.subn(pattern, lambda _, block=block: block, page, flags=re.S)
        assert count == 1, name
    return page


def test_the_tables_are_current():
    page = PAGE.read_text(encoding="utf-8")
    assert page == renewed(page), __doc__


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
