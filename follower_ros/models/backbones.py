"""The network that tells objects apart: a DINOv2 or a ResNet."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from follower_ros.errors import InvalidInput
from follower_ros.models.checkpoint import is_pickled, open_checkpoint
from follower_ros.models.dinov2 import PATCH, dinov2
from follower_ros.models.drawings import CALIBRATION_TOKENS, drawings
from follower_ros.models.network import Floats, Forward, Network, Ops
from follower_ros.models.resnet import resnet
from follower_ros.models.weights import UNNAMED, Weights, find_weights

Family = Literal["dinov2", "resnet"]

_DEFAULT_SIZE = {"dinov2": 154, "resnet": 224}
_STRIDE = {"dinov2": PATCH, "resnet": 32}
_SMALLEST_GRID = 3  # A border, and something inside it.
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Features(NamedTuple):
    """A backbone's output for one image. A model returns the same with a leading batch axis."""

    whole: Floats
    """[channels]: DINOv2's class token, or a ResNet's pooled features. Not normalised."""
    patches: Floats
    """[rows, columns, channels]: the last layer."""
    middle: Floats
    """The same patches three quarters of the way through, where texture counts for more."""
    attention: Floats
    """[rows, columns], none negative: how much each patch gives to `whole`, on any scale."""


@dataclass(frozen=True)
class Backbone:
    weights: Weights
    family: Family
    size: int
    """The side of its square input, in pixels."""

    @property
    def network(self) -> Network:
        """From RGB images, uint8 [batch, size, size, 3], to the fields of `Features`."""
        size, is_transformer = self.size, self.family == "dinov2"
        count = math.ceil(CALIBRATION_TOKENS / (size // PATCH) ** 2)
        return Network(
            self.weights.name,
            f"{self.weights.digest} {size}",
            self._build,
            ((np.uint8, (size, size, 3)),),
            probes=lambda: [drawings(size, 4, seed=1)],
            calibration=lambda: [drawings(size, count, seed=0)],
            precisions=("int8",) * is_transformer + ("bf16", "fp16"),
        )

    def _build(self, ops: Ops) -> Forward:
        try:
            weights = open_checkpoint(self.weights.path)
            is_transformer = self.family == "dinov2"
            body = dinov2(ops, weights, self.size) if is_transformer else resnet(ops, weights)
        except (LookupError, ValueError) as error:
            raise _not_a_backbone(self.weights) from error
        mean, gain = ops.constant(255 * IMAGENET_MEAN), ops.constant(1 / 255 / IMAGENET_DEVIATION)
        return lambda images: body((ops.floats(images) - mean) * gain)


def find_backbone(name: str, input_size: int = 0) -> Backbone:
    """What the parameters backbone and input_size mean. It may download, but loads nothing."""
    weights = find_weights(name)
    family, trained_size = _layout(weights)
    if weights.name == UNNAMED:
        weights = replace(weights, name=f"{UNNAMED} {family}")
    size = input_size or trained_size or _DEFAULT_SIZE[family]
    smallest = _SMALLEST_GRID * _STRIDE[family]
    if size < smallest:
        raise InvalidInput(f"Parameter input_size must be at least {smallest}, not {size}.")
    if family == "dinov2" and size % PATCH:
        raise InvalidInput(
            f"Parameter input_size must be a multiple of {PATCH} for DINOv2,"
            f" such as {size - size % PATCH}, not {size}."
        )
    return Backbone(weights, family, size)


def _not_a_backbone(weights: Weights) -> InvalidInput:
    return InvalidInput(
        f"{weights.path} is damaged, or holds neither a DINOv2 (small, base or large) as Hugging"
        " Face's model.safetensors nor a ResNet in torchvision's layout."
    )


def _layout(weights: Weights) -> tuple[Family, int]:
    """With the input size that `train-ncm` noted in the file, or else 0."""
    if is_pickled(weights.path):
        return "resnet", 0
    try:
        with safe_open(weights.path, "numpy") as file:
            names, size = set(file.keys()), int((file.metadata() or {}).get("input_size", 0))
    except (SafetensorError, ValueError) as error:
        raise _not_a_backbone(weights) from error
    if "encoder.layer.0.layer_scale1.lambda1" in names:
        return "dinov2", size
    if "layer4.0.conv1.weight" in names:
        return "resnet", size
    raise _not_a_backbone(weights)
