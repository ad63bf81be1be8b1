"""DINOv2 (Oquab et al. 2023) at one input size, from Hugging Face's checkpoints."""

from follower_ros.models.checkpoint import Checkpoint, pair
from follower_ros.models.network import Forward, Ops, Tensor
from follower_ros.models.transformer import (
    HEAD_WIDTH,
    EncoderLayer,
    Pair,
    for_each,
    patch_projection,
    patchify,
    resampled,
)

PATCH = 14
"""The side of a patch, in pixels."""

_EPSILON = 1e-6


def dinov2(ops: Ops, weights: Checkpoint, size: int) -> Forward:
    """From normalised pixels [batch, size, size, 3] to the fields of `Features`."""
    if "embeddings.register_tokens" in set(weights):
        raise ValueError("register tokens")
    grid = size // PATCH
    project = patch_projection(ops, *pair(weights, "embeddings.patch_embeddings.projection"))
    table = weights["embeddings.position_embeddings"]
    class_token = ops.constant(weights["embeddings.cls_token"] + table[:, :1])
    positions = ops.constant(resampled(table[0, 1:], grid))
    depth = sum(name.endswith("norm1.weight") for name in weights)
    layers = [_layer(ops, weights, f"encoder.layer.{i}") for i in range(depth)]
    norm = ops.layer_norm(*pair(weights, "layernorm"), _EPSILON)

    def forward(pixels: Tensor) -> tuple[Tensor, ...]:
        patches = project(patchify(pixels, PATCH)) + positions
        tokens = ops.concat([for_each(patches, class_token), patches], 1)
        for done, layer in enumerate(layers, 1):
            tokens, query, key = layer.with_heads(tokens)
            if done == 3 * depth // 4:
                middle = norm(tokens)
        tokens = norm(tokens)
        scores = (query[:, :, :1] * HEAD_WIDTH**-0.5) @ key.transpose(2, 3)
        attention = scores[:, :, 0].softmax(2).mean(1)
        maps = (part[:, 1:].unflatten(1, (grid, grid)) for part in (tokens, middle, attention))
        return tokens[:, 0], *maps

    return forward


def _layer(ops: Ops, weights: Checkpoint, name: str) -> EncoderLayer:
    def scaled(part: str, number: int) -> Pair:
        """With the layer scale that follows it folded in."""
        weight, bias = pair(weights, f"{name}.{part}")
        scale = weights[f"{name}.layer_scale{number}.lambda1"]
        return weight * scale[:, None], bias * scale

    inputs = [pair(weights, f"{name}.attention.attention.{p}") for p in ("query", "key", "value")]
    return EncoderLayer(
        ops,
        [pair(weights, f"{name}.norm{i}") for i in (1, 2)],
        [*inputs, scaled("attention.output.dense", 1)],
        [pair(weights, f"{name}.mlp.fc1"), scaled("mlp.fc2", 2)],
        ops.gelu,
        _EPSILON,
    )
