import pytest
from retrieval.scenes import paint, save_photos


@pytest.fixture(scope="session")
def scene():
    return paint


@pytest.fixture
def photos(tmp_path):
    return save_photos(tmp_path / "photos", 6)
