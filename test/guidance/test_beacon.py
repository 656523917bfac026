import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.support.walker import Walker
from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.beacon import Beacon
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.messages.bag import filled
from cbir_nav.messages.fields import Header
from cbir_nav.messages.reports import Report, packed, unpacked
from cbir_nav.pipeline.ground import SegmentationPart
from cbir_nav.pipeline.guidance import GuidancePart
from cbir_nav.pipeline.moment import Moment
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.store.surroundings import Landmark

FRAME = LocalFrame(GeoPoint(55.7, 13.2))
BANK = Landmark("Bank", "other", np.array([0.0, 150, 1]))
ROUGHLY = "Roughly, by GPS, in a straight line: "
PHRASES = Phrases(GuidanceSettings())


def stand(walker, x, y, seconds=3, heading_deg=None, fixed_at=None):
    """With no pose. Each fix takes the way that it does between nodes."""
    heard, image = [], np.zeros((2, 2), np.uint8)
    for _ in range(2 * seconds):
        fix = GpsFix(FRAME.to_geo((x, y, 0)), 4.0, fixed_at or walker.now)
        moment = Moment(Frame(image, stamp=walker.now, gps=fix))
        report = unpacked(filled(packed(SegmentationPart(None).report(moment, Header(0)))), Report)
        GuidancePart(walker.guide).hear(report, walker.now)
        if heading_deg is not None:
            walker.guide.situation.beacon.see_compass(heading_deg, walker.now)
        heard += walker.wait(0.5, dead=["pose"])
    return heard


def bound_for_the_bank(origin=FRAME.datum, earth_sigma_m=3.0):
    walker = Walker([BANK])
    walker.guide.use_area(Area([BANK], [], earth_sigma_m, origin))
    walker.guide.take_me_to("Bank", walker.now)
    walker.wait(6)
    return walker


def test_it_takes_over_from_a_lost_pose_and_gives_no_direction_from_nearby():
    walker = bound_for_the_bank()
    assert stand(walker, 0, 0, 9) == ["Position lost"]
    assert stand(walker, 0, 0) == [f"{ROUGHLY}Bank, north, 150 metres"]
    assert walker.advices[-1].cue is None
    assert stand(walker, 0, 20, heading_deg=90) == []
    assert walker.advices[-1].cue == pytest.approx([0, 1], abs=0.01)
    assert stand(walker, 0, 60, 6, heading_deg=90) == [f"{ROUGHLY}Bank, 9 o'clock, 90 metres"]
    assert stand(walker, 0, 140, 6, heading_deg=90) == ["Bank is somewhere within 20 metres"]
    assert walker.advices[-1].cue is None
    walker.at = 0, 149, 90
    assert any(text.startswith("Arrived") for text in walker.wait(4))


def test_walking_away_and_losing_gps_are_both_told():
    walker = bound_for_the_bank()
    stand(walker, 0, 0, 14)
    assert stand(walker, 0, -30, 6) == []
    assert stand(walker, 0, -60, 6) == [f"{ROUGHLY}Bank, north, 210 metres"]
    assert walker.wait(8, dead=["pose"]) == ["GPS lost. No direction"]


def test_an_old_fix_or_a_map_off_the_earth_gives_none():
    assert stand(bound_for_the_bank(), 0, 0, 14, fixed_at=1.0) == ["Position lost"]
    assert stand(bound_for_the_bank(None, math.inf), 0, 0, 14) == ["Position lost"]


def test_with_no_map_it_leads_back_to_the_first_fix():
    walker = Walker()
    stand(walker, 10, 10, 1)
    stand(walker, 80, 80, 1)
    assert walker.guide.take_me_back(walker.now) == f"{ROUGHLY}Start, south-west, 100 metres"


@given(st.floats(0, 360), st.floats(-500, 500), st.floats(-500, 100))
def test_whoever_follows_the_cue_heads_for_the_goal(heading_deg, x, y):
    beacon = Beacon(PHRASES)
    beacon.see_fix(GpsFix(FRAME.to_geo((x, y, 0)), 4.0), 0)
    beacon.see_compass(heading_deg, 0)
    ahead, left = beacon.lead(BANK, FRAME.datum, 3.0, 0)[1]
    course = math.radians(heading_deg) - math.atan2(left, ahead)
    reached = (x, y) + math.hypot(x, 150 - y) * np.array([math.sin(course), math.cos(course)])
    assert reached == pytest.approx((0, 150), abs=0.1)


def test_where_am_i_falls_back_on_gps():
    walker = bound_for_the_bank()
    stand(walker, 0, 100)
    assert walker.guide.where_am_i(walker.now) == f"{ROUGHLY}Bank, north, 50 metres"
    walker.wait(6, dead=["pose"])
    assert walker.guide.where_am_i(walker.now) == "Position not known"
