import os
import subprocess
import sys
from dataclasses import replace

import pytest

from follower_ros.errors import Unavailable
from follower_ros.models import hardware, int8
from follower_ros.models.agreement import MIN_COSINE, lowest_cosine
from follower_ros.models.open_vino import OpenVinoModel
from follower_ros.models.pytorch import eager
from support.backbones import DINOV2, RESNET, backbone, pictures, shallow_dinov2

needs_int8 = pytest.mark.skipif("avx2" not in hardware.processor_flags(), reason="int8 needs AVX2")

# Python loads this into every process. It notes and stops each attempt.
WATCHMAN = """
import os, sys
def hook(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        with open(os.environ["ATTEMPTS"], "a") as file:
            print(event, arguments, file=file)
        raise OSError("no network")
sys.addaudithook(hook)
with open(os.environ["WATCHED"], "a") as file:
    print(sys.orig_argv, file=file)
"""
START = """
import sys
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.settings import EmbedderSettings
Embedder(EmbedderSettings(backbone=sys.argv[1], input_size=98, runtime="openvino"))
print("torch" in sys.modules)
"""


def test_it_compiles_once_and_neither_loads_torch_nor_phones_home(tmp_path):
    weights, home = shallow_dinov2(tmp_path / "two.safetensors"), tmp_path / "home"
    (tmp_path / "sitecustomize.py").write_text(WATCHMAN)
    home.mkdir()
    environment = {
        **{name: value for name, value in os.environ.items() if name != "CI"},  # It mutes Intel's.
        "HOME": str(home),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "ATTEMPTS": str(tmp_path / "attempts"),
        "WATCHED": str(tmp_path / "watched"),
    }
    command = [sys.executable, "-c", START, weights]
    cold, warm = (
        subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)
    )
    assert (cold.stdout, warm.stdout) == ("False\n", "False\n"), cold.stderr
    assert "Compiling local dinov2" in cold.stderr
    assert warm.stderr == ""
    assert "Embedder" in (tmp_path / "watched").read_text()
    assert not (tmp_path / "attempts").exists()
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("name", [DINOV2, RESNET])
def test_every_output_agrees_with_eager_fp32(name):
    model = backbone(name)
    images = pictures(model.size)
    features = OpenVinoModel(model.network, "cpu", "auto", 2).run(images)
    assert lowest_cosine(features, eager(model.network)(images)) >= MIN_COSINE


@needs_int8
def test_the_default_backbone_is_accurate_enough_to_leave_fp32():
    assert OpenVinoModel(backbone().network, "cpu", "auto", 2).precision != "fp32"


def test_a_precision_that_is_not_on_offer_is_refused_with_those_that_are():
    with pytest.raises(Unavailable, match="fp32 on this processor, not in int8"):
        OpenVinoModel(backbone(RESNET).network, "cpu", "int8", 2)


def spoil(*layer, fit=int8.fit):
    return (fitted := fit(*layer))._replace(scale=-fitted.scale)


def fail(*_):
    raise RuntimeError("no such kernel")


@needs_int8
@pytest.mark.parametrize("fit", [spoil, fail])
def test_auto_passes_over_a_precision_that_is_wrong_or_fails(fit, tmp_path, monkeypatch):
    network = backbone(shallow_dinov2(tmp_path / "two.safetensors"), 42).network
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(int8, "fit", fit)
    assert (
        OpenVinoModel(replace(network, precisions=("int8",)), "cpu", "auto", 1).precision == "fp32"
    )
