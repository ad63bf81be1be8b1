import os
import subprocess
import sys

import pytest

from follower_ros.errors import Unavailable
from follower_ros.vision.models import hardware
from follower_ros.vision.models.agreement import MIN_COSINE, lowest_cosine
from follower_ros.vision.models.network import load_network
from support.backbones import DINOV2, RESNET, backbone, pictures, shallow_dinov2

if not hardware.has_openvino():
    pytest.skip("OpenVINO is not installed", allow_module_level=True)

from follower_ros.vision.models import compiling
from follower_ros.vision.models.open_vino import OpenVinoRuntime

# Python loads this into every process, the compiling one too. It notes and stops each attempt.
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
    assert "best_model" in (tmp_path / "watched").read_text()
    assert not (tmp_path / "attempts").exists()
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("name", [DINOV2, RESNET])
def test_every_output_agrees_with_eager_fp32(name):
    model = backbone(name)
    images = pictures(model.size)
    features = OpenVinoRuntime(model, "auto", 2).run(images)
    assert lowest_cosine(features, load_network(model).features(images)) >= MIN_COSINE


@pytest.mark.skipif("avx2" not in hardware.processor_flags(), reason="int8 needs AVX2")
def test_the_default_backbone_is_accurate_enough_to_leave_fp32():
    assert OpenVinoRuntime(backbone(), "auto", 2).precision != "fp32"


def test_a_precision_that_is_not_on_offer_is_refused_with_those_that_are():
    with pytest.raises(Unavailable, match="fp32 on this processor, not in int8"):
        OpenVinoRuntime(backbone(RESNET), "int8", 2)


def spoil(network, size):
    network.body.norm.weight.neg_()


def fail(network, size):
    raise RuntimeError("no such kernel")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("quantize", [spoil, fail])
def test_auto_passes_over_a_precision_that_is_wrong_or_fails(quantize, tmp_path, monkeypatch):
    model = backbone(shallow_dinov2(tmp_path / "two.safetensors"), 42)
    monkeypatch.setattr(compiling, "quantize_backbone", quantize)
    assert compiling.best_model(model, ["int8", "fp32"], 1).startswith(b"fp32\n")
