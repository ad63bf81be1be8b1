"""What a backbone is and what it gives, known without loading it."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from follower_ros.errors import InvalidInput
from follower_ros.vision.models.weights import UNNAMED, Weights, find_weights
from follower_ros.vision.settings import EmbedderSettings

Family = Literal["dinov2", "resnet"]

PATCH = 14
"""The side of a DINOv2 patch, in pixels."""

_DEFAULT_SIZE = {"dinov2": 154, "resnet": 224}
_STRIDE = {"dinov2": PATCH, "resnet": 32}
_SMALLEST_GRID = 3  # A border, and something inside it.


class Features(NamedTuple):
    """A backbone's output for one image. A runtime returns the same with a leading batch axis."""

    whole: NDArray[np.float32]
    """DINOv2's class token, or a ResNet's pooled features. Not normalised."""
    patches: NDArray[np.float32]
    """Rows x columns x channels: the last layer, place by place."""
    middle: NDArray[np.float32]
    """The same places three quarters of the way through, where texture counts for more."""
    attention: NDArray[np.float32]
    """Rows x columns, none negative: how much each place gives to `whole`, on any scale."""


@dataclass(frozen=True)
class Backbone:
    weights: Weights
    family: Family
    size: int
    """The side of its square input, in pixels."""


def find_backbone(settings: EmbedderSettings) -> Backbone:
    weights = find_weights(settings.backbone)
    family = _family(weights)
    if weights.name == UNNAMED:
        weights = replace(weights, name=f"{UNNAMED} {family}")
    size = settings.input_size or _DEFAULT_SIZE[family]
    smallest = _SMALLEST_GRID * _STRIDE[family]
    if size < smallest:
        raise InvalidInput(f"Parameter input_size must be at least {smallest}, not {size}.")
    if family == "dinov2" and size % PATCH:
        raise InvalidInput(
            f"Parameter input_size must be a multiple of {PATCH} for DINOv2,"
            f" such as {size - size % PATCH}, not {size}."
        )
    return Backbone(weights, family, size)


def not_a_backbone(weights: Weights) -> InvalidInput:
    return InvalidInput(
        f"{weights.path} is damaged, or holds neither a DINOv2 (small, base or large) as Hugging"
        " Face's model.safetensors nor a ResNet in torchvision's layout."
    )


def _family(weights: Weights) -> Family:
    if weights.path.suffix != ".safetensors":
        return "resnet"
    try:
        with safe_open(weights.path, "numpy") as file:
            names = set(file.keys())
    except SafetensorError as error:
        raise not_a_backbone(weights) from error
    if "encoder.layer.0.layer_scale1.lambda1" in names:
        return "dinov2"
    if "layer4.0.conv1.weight" in names:
        return "resnet"
    raise not_a_backbone(weights)
