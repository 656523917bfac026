import pytest


@pytest.fixture
def network():
    """A private ROS network: see `network.py`."""
    from ros.network import private_network

    with private_network() as private:
        yield private
