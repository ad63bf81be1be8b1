"""Weights and pictures for the tests of backbones and runtimes."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from follower_ros.models import hardware
from follower_ros.models.backbones import find_backbone
from follower_ros.models.weights import find_weights
from follower_ros.tools.synthetic import footage
from follower_ros.vision import recipe

DINOV2, RESNET = "facebook/dinov2-small", "timm/resnet18.a1_in1k"


def backbone(name=DINOV2, size=0):
    return find_backbone(name, size)


def pictures(size, count=3):
    views = (footage.view(thing, seed) for seed, thing in enumerate(footage.cast(count)))
    return np.stack([recipe.prepare(view, size) for view in views])


def shallow_dinov2(path, change=None):
    """A weights file with the first two layers of the real one, which compiles in seconds."""
    state = load_file(find_weights(DINOV2).path)
    kept = {
        name: value
        for name, value in state.items()
        if not name.startswith("encoder.layer.") or int(name.split(".")[2]) < 2
    }
    if change:
        change(kept)
    save_file(kept, path)
    return str(path)


needs_gpu = pytest.mark.skipif(bool(hardware.why_no_cuda()), reason="there is no CUDA device")
