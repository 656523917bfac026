import pytest

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame


@pytest.fixture(scope="session")
def seen(second_frames):
    """One frame within the street's map."""
    return second_frames[0]


@pytest.fixture(scope="session")
def truth(second_steps):
    return second_steps[0]


@pytest.fixture(scope="session")
def far_off(truth):
    """5 km from the map. A fix there is quoted by the localizer, which shows that it was read."""
    return GeoPoint(*LocalFrame(truth.geo.point).to_geo((0, 5020, 0))[:2], 30.0)
