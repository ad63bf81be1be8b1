import pytest

from follower_ros.errors import FollowerError
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.models import hardware
from follower_ros.vision.models.choice import choose
from follower_ros.vision.settings import EmbedderSettings


@pytest.fixture
def machine(monkeypatch):
    def having(parts):
        monkeypatch.setattr(hardware, "has_openvino", lambda: "openvino" in parts)
        monkeypatch.setattr(hardware, "has_nvidia_driver", lambda: False)
        if "gpu" in parts:
            monkeypatch.setattr(hardware, "why_no_cuda", lambda: "")

    return having


@pytest.mark.parametrize(
    ("parts", "values", "expected"),
    [
        ("gpu openvino", {}, ("cuda", "torch")),
        ("gpu openvino", {"device": "cpu"}, ("cpu", "openvino")),
        ("gpu openvino", {"runtime": "openvino"}, ("cpu", "openvino")),
        ("openvino", {}, ("cpu", "openvino")),
        ("openvino", {"runtime": "torch"}, ("cpu", "torch")),
        ("", {}, ("cpu", "torch")),
    ],
)
def test_auto_takes_the_fastest_that_the_machine_has(machine, parts, values, expected):
    machine(parts)
    assert choose(EmbedderSettings(**values)) == expected


@pytest.mark.parametrize(
    ("parts", "values", "cause"),
    [
        ("openvino", {"device": "cuda"}, "device is cuda, but this machine has no NVIDIA driver"),
        ("", {"runtime": "openvino"}, "OpenVINO is not installed"),
        ("gpu openvino", {"runtime": "openvino", "device": "cuda"}, "does not run on cuda"),
        ("", {"precision": "int8"}, "Only OpenVINO runs int8"),
    ],
)
def test_what_the_machine_cannot_do_is_refused_and_never_replaced(machine, parts, values, cause):
    machine(parts)
    with pytest.raises(FollowerError, match=cause):
        Embedder(EmbedderSettings(**values))
