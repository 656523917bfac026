import numpy as np
import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.phrases import ENGLISH, Phrases
from cbir_nav.guidance.settings import GuidanceSettings


def translated(folder, old, new):
    text = ENGLISH.read_text().replace(old, new).replace("\n", "\r\n")
    (folder / "de.yaml").write_bytes(text.encode("utf-8-sig"))
    return Phrases(GuidanceSettings(phrases=str(folder / "de.yaml")))


def test_a_translation_saved_on_windows(tmp_path):
    phrases = translated(tmp_path, "Kerb ahead, {distance}", "In {distance} Bordstein, Vorsicht ü")
    assert phrases.say("kerb", distance="2 m") == "In 2 m Bordstein, Vorsicht ü"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Kerb ahead, {distance}", "Bordstein {Abstand}", "kerb must have the same placeholders"),
        ('  ready: "Ready"\n', "", "lacks these phrases of .*: ready"),
        ('  ready: "Ready"\n', "  ready: yes\n", "ready is empty, or needs quotation marks"),
        ("north, north-east,", "Nord", "eight directions"),
        ("names:", "namen:", "no section 'names'"),
    ],
)
def test_a_faulty_translation_is_refused_at_the_start(tmp_path, old, new, words):
    with pytest.raises(CbirNavError, match=words):
        translated(tmp_path, old, new)


def test_the_clock_face():
    phrases, points = Phrases(GuidanceSettings()), [(1, 0), (0, -1), (-1, 0), (0, 1), (1, 0.6)]
    assert [phrases.clock(np.array(p)).split()[0] for p in points] == ["12", "3", "6", "9", "11"]
