import importlib.util
import sys

import pytest
import torch

from follower_ros.errors import FollowerError, Unavailable
from follower_ros.models import hardware, pytorch, runtime
from follower_ros.models.intel import openvino
from follower_ros.models.settings import RuntimeSettings
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.settings import EmbedderSettings


@pytest.fixture
def machine(monkeypatch):
    def having(parts):
        monkeypatch.delenv("FOLLOWER_RUN", raising=False)
        monkeypatch.setattr(hardware, "has_torch", lambda: "torch" in parts)
        monkeypatch.setattr(hardware, "has_nvidia_driver", lambda: "gpu" in parts)
        if parts == "gpu torch":
            monkeypatch.setattr(hardware, "why_no_cuda", lambda: "")

    return having


@pytest.mark.parametrize(
    ("parts", "values", "expected"),
    [
        ("gpu torch", {}, ("cuda", "torch")),
        ("gpu torch", {"device": "cpu"}, ("cpu", "openvino")),
        ("gpu torch", {"runtime": "openvino"}, ("cpu", "openvino")),
        ("gpu torch", {"device": "intel_gpu"}, ("intel_gpu", "openvino")),
        ("torch", {}, ("cpu", "openvino")),
        ("torch", {"runtime": "torch"}, ("cpu", "torch")),
        ("", {}, ("cpu", "openvino")),
    ],
)
def test_auto_takes_the_fastest_that_the_machine_has(machine, parts, values, expected):
    machine(parts)
    assert runtime.choose(RuntimeSettings(**values)) == expected


def test_a_gpu_without_pytorch_gives_way_to_the_cpu_and_says_once_how_to_get_it(machine, caplog):
    machine("gpu")
    runtime._say_once.cache_clear()
    assert {runtime.choose(RuntimeSettings()) for _ in range(3)} == {("cpu", "openvino")}
    assert caplog.text.count("pip install torch") == 1


@pytest.mark.parametrize(
    ("parts", "values", "cause"),
    [
        ("", {"device": "cuda"}, "device is cuda, but this machine has no NVIDIA driver"),
        ("gpu", {"device": "cuda"}, "device is cuda, but PyTorch is not installed"),
        ("", {"runtime": "torch"}, "needs PyTorch.*pip install torch"),
        ("gpu torch", {"runtime": "openvino", "device": "cuda"}, "does not run on cuda"),
        ("torch", {"runtime": "torch", "device": "intel_gpu"}, "does not run on intel_gpu"),
        ("torch", {"runtime": "torch", "precision": "int8"}, "Only OpenVINO runs int8"),
    ],
)
def test_what_the_machine_cannot_do_is_refused_and_never_replaced(machine, parts, values, cause):
    machine(parts)
    with pytest.raises(FollowerError, match=cause):
        Embedder(EmbedderSettings(**values))


@pytest.mark.skipif("GPU" in openvino.Core().available_devices, reason="there is an Intel GPU")
def test_a_missing_intel_gpu_is_refused_with_the_driver_to_install():
    with pytest.raises(Unavailable, match="intel-opencl-icd"):
        Embedder(EmbedderSettings(device="intel_gpu"))


def test_under_run_what_needs_pytorch_has_it_installed(tmp_path, monkeypatch):
    installer = tmp_path / "run"
    installer.write_text(f'#!/bin/sh\n[ "$*" = "install torch" ] && touch {tmp_path}/extra.py\n')
    installer.chmod(0o700)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "stderr", sys.__stderr__)
    monkeypatch.setattr(hardware, "has_torch", lambda: bool(importlib.util.find_spec("extra")))
    monkeypatch.setenv("FOLLOWER_RUN", str(installer))
    hardware.require_torch("Training")
    assert hardware.has_torch()


@pytest.mark.parametrize("fault", ["none", "fails", "disagrees", "pools wrongly"])
def test_a_gpu_that_fails_its_check_gives_way_to_the_cpu_in_one_line(
    machine, monkeypatch, caplog, fault
):
    class StandIn(pytorch.TorchModel):
        """It computes on the CPU what a GPU with that fault would."""

        def __init__(self, network, _, precision, threads):
            super().__init__(network, "cpu", "fp32", threads)

        def run_on_device(self, *inputs):
            if fault == "fails":
                raise RuntimeError("CUDA error: no kernel image\nand more")
            outputs = super().run_on_device(*inputs)
            return [part.flip(-1) for part in outputs] if fault == "disagrees" else outputs

    machine("gpu torch")
    runtime._say_once.cache_clear()
    monkeypatch.setattr(pytorch, "TorchModel", StandIn)
    if fault == "pools wrongly":
        monkeypatch.setattr(torch, "tanh", torch.zeros_like)
    embedder = Embedder(EmbedderSettings())
    assert ("OpenVINO on the CPU" in embedder.description) == (fault != "none")
    lines = [line for line in caplog.messages if "GPU" in line]
    assert len(lines) == (fault != "none") and "\n" not in "".join(lines)
