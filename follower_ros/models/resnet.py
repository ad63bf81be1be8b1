"""A ResNet (He et al. 2016) of any depth, from weights in torchvision's layout."""

import numpy as np

from follower_ros.models.checkpoint import Checkpoint, pair
from follower_ros.models.network import Forward, Layer, Ops, Tensor

_EPSILON = 1e-5


def resnet(ops: Ops, weights: Checkpoint) -> Forward:
    """From normalised pixels [batch, height, width, 3] to the fields of `Features`."""
    names = set(weights)

    def conv(name: str, norm: str, stride: int = 1) -> Layer:
        """With the batch norm that follows it folded in."""
        gain, bias = pair(weights, norm)
        gain = gain / np.sqrt(weights[f"{norm}.running_var"] + _EPSILON)
        kernel = weights[f"{name}.weight"] * gain[:, None, None, None]
        return ops.conv(kernel, bias - weights[f"{norm}.running_mean"] * gain, stride)

    def block(name: str, stride: int) -> Layer:
        strides = (1, stride, 1) if f"{name}.conv3.weight" in names else (stride, 1)
        *inner, last = (
            conv(f"{name}.conv{i}", f"{name}.bn{i}", s) for i, s in enumerate(strides, 1)
        )
        projects = f"{name}.downsample.0.weight" in names
        shortcut = (
            conv(f"{name}.downsample.0", f"{name}.downsample.1", stride) if projects else None
        )

        def forward(maps: Tensor) -> Tensor:
            residual = maps
            for layer in inner:
                residual = layer(residual).relu()
            return (last(residual) + (shortcut(maps) if shortcut else maps)).relu()

        return forward

    def stage(number: int) -> list[Layer]:
        depth = sum(n.startswith(f"layer{number}.") and n.endswith(".conv1.weight") for n in names)
        strides = [2 if number > 1 else 1] + [1] * (depth - 1)
        return [block(f"layer{number}.{i}", stride) for i, stride in enumerate(strides)]

    stem, stages = conv("conv1", "bn1", 2), [stage(number) for number in (1, 2, 3, 4)]

    def forward(pixels: Tensor) -> tuple[Tensor, ...]:
        maps = ops.max_pool(stem(pixels.permute(0, 3, 1, 2)).relu())
        for blocks in stages:
            before = maps
            for layer in blocks:
                maps = layer(maps)
        patches, middle = (part.permute(0, 2, 3, 1) for part in (maps, ops.average_pool(before)))
        return patches.mean((1, 2)), patches, middle, patches.mean(3)

    return forward
