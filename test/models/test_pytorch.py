import gc
import weakref

import numpy as np
import pytest
import torch

from follower_ros.errors import Unavailable
from follower_ros.models import hardware
from follower_ros.models.agreement import MIN_COSINE, lowest_cosine
from follower_ros.models.pytorch import TorchModel, TorchOps, eager
from support.backbones import DINOV2, RESNET, backbone, needs_gpu, pictures, shallow_dinov2

DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture(scope="module")
def shallow(tmp_path_factory):
    return backbone(shallow_dinov2(tmp_path_factory.mktemp("weights") / "two.safetensors"), 42)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_agrees_with_fp32(device, precision):
    """A processor without these types rounds to them all the same, only slowly."""
    model, images = backbone(DINOV2, 70), pictures(70, 2)
    features = TorchModel(model.network, device, precision, 2).run(images)
    assert MIN_COSINE <= lowest_cosine(features, eager(model.network)(images)) < 1


@pytest.mark.parametrize("device", DEVICES)
def test_batches_of_any_size_agree_and_earlier_results_stay_as_they_were(device):
    model, images = backbone(RESNET, 96), pictures(96, 5)
    runtime, reference = TorchModel(model.network, device, "auto", 2), eager(model.network)
    batches = [images[:3], images[2:], images[4:], images]
    for batch, features in zip(batches, list(map(runtime.run, batches)), strict=True):
        assert lowest_cosine(features, reference(batch)) >= MIN_COSINE


def test_auto_takes_half_precision_only_where_it_agrees(shallow, tmp_path, monkeypatch):
    def drown_the_signal(state):
        state["embeddings.position_embeddings"] = state["embeddings.position_embeddings"] + 300

    fragile = backbone(shallow_dinov2(tmp_path / "fragile.safetensors", drown_the_signal), 42)
    monkeypatch.setattr(hardware, "has_bf16", lambda: True)
    assert TorchModel(shallow.network, "cpu", "auto", 1).precision == "bf16"
    assert TorchModel(fragile.network, "cpu", "auto", 1).precision == "fp32"


@pytest.mark.parametrize("device", DEVICES)
def test_out_of_memory_loses_the_batch_and_not_the_runtime(shallow, device, monkeypatch):
    runtime, images = TorchModel(shallow.network, device, "fp32", 1), pictures(42, 2)
    with monkeypatch.context() as patch:
        patch.setattr(TorchOps, "floats", lambda *_: torch.empty(1 << 50, device=device))
        with pytest.raises(Unavailable, match=r"no memory left on .* for a batch of 2"):
            runtime.run(images)
    assert np.isfinite(runtime.run(images)[0]).all()


def test_a_jetsons_words_for_no_memory_lose_only_the_batch(shallow, monkeypatch):
    def fail(*_):
        raise RuntimeError('NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp"')

    runtime = TorchModel(shallow.network, "cpu", "fp32", 1)
    monkeypatch.setattr(TorchOps, "floats", fail)
    with pytest.raises(Unavailable, match="no memory left"):
        runtime.run(pictures(42, 1))


def test_another_error_is_not_taken_for_lack_of_memory(shallow):
    with pytest.raises(RuntimeError, match=r"size|shape"):
        TorchModel(shallow.network, "cpu", "fp32", 1).run(pictures(50, 1))


def test_a_dropped_runtime_frees_its_network_before_it_returns_the_gpu(shallow, monkeypatch):
    runtime = TorchModel(shallow.network, "cpu", "fp32", 1)
    runtime.run(pictures(42, 1))
    gc.collect()
    network, alive = weakref.ref(runtime._forward), []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: alive.append(bool(network())))
    del runtime
    assert alive == [False]
