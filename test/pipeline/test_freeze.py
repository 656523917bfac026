import pytest
from sources.picture_forms import card

from cbir_nav.errors import CbirNavError
from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.sources.frame import Frame


def test_one_picture_for_a_second_is_a_frozen_camera_until_a_pixel_changes():
    watch, changed = FreezeWatch(1.0), card()
    changed[7, 7] += 1
    assert [watch.check(Frame(card()), n / 10) for n in range(10)] == [False] + [True] * 9
    with pytest.raises(CbirNavError, match="frozen"):
        watch.check(Frame(card()), 1.0)
    assert not watch.check(Frame(changed), 1.1)


def test_a_simulator_may_repeat_itself():
    watch = FreezeWatch(0)
    assert not any(watch.check(Frame(card()), n) for n in range(10))
