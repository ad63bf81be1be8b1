import functools
import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from follower_ros.words.encoder import Encoder

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.pop("ROS_STATIC_PEERS", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public evaluation data, which is no part of the project."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FOLLOWER_TEST_DATA", beside))
    if not folder.is_dir():
        pytest.skip(f"no evaluation data at {folder}; FOLLOWER_TEST_DATA names another place")
    return folder


@pytest.fixture(scope="session")
def describe():
    """What a `Verifier` needs: the real SigLIP, run once for each picture."""
    with closing(Encoder(threads=2)) as encoder:
        yield functools.cache(encoder.describe)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=5, help="how often test/faults kills a node")
    parser.addoption("--soak-minutes", type=float, default=0, help="how long test/faults soaks")
    parser.addoption("--scenes", action="store_true", help="test/faults runs on scenes with depth")
