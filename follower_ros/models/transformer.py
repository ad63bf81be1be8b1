"""The parts that the transformers share."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from follower_ros.models.checkpoint import Checkpoint, pair
from follower_ros.models.network import Floats, Layer, Ops, Tensor

HEAD_WIDTH = 64

Pair = tuple[Floats, Floats]
"""A weight and its bias."""


class EncoderLayer:
    """Self-attention and an MLP, each after a layer norm, on tokens [batch, tokens, width]."""

    def __init__(
        self,
        ops: Ops,
        norms: Sequence[Pair],
        projections: Sequence[Pair],
        mlp: Sequence[Pair],
        activation: Layer,
        epsilon: float,
    ) -> None:
        """`projections` are those of the query, key, value and output."""
        self._ops, self._activation = ops, activation
        self._norm1, self._norm2 = (ops.layer_norm(*norm, epsilon) for norm in norms)
        weight, bias = map(np.concatenate, zip(*projections[:3], strict=True))
        self._qkv = ops.linear(weight, bias, quantize=True)
        self._out_proj, self._fc1, self._fc2 = (
            ops.linear(*one, quantize=True) for one in (projections[3], *mlp)
        )
        self._heads = weight.shape[1] // HEAD_WIDTH

    def __call__(self, tokens: Tensor, causal: bool = False) -> Tensor:
        return self.with_heads(tokens, causal)[0]

    def with_heads(self, tokens: Tensor, causal: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """The next tokens, and the queries and keys [batch, heads, tokens, HEAD_WIDTH]."""
        joined, heads = split_heads(self._qkv(self._norm1(tokens))), self._heads
        query, key, value = (joined[:, i * heads : (i + 1) * heads] for i in range(3))
        attended = self._ops.attention(query, key, value, causal)
        tokens = tokens + self._out_proj(merge_heads(attended))
        return tokens + self._fc2(self._activation(self._fc1(self._norm2(tokens)))), query, key


def clip_layers(
    ops: Ops, weights: Checkpoint, tower: str, activation: Layer, epsilon: float
) -> list[EncoderLayer]:
    """The encoder of a tower whose weights are named as CLIP's."""

    def layer(name: str) -> EncoderLayer:
        return EncoderLayer(
            ops,
            [pair(weights, f"{name}.layer_norm{i}") for i in (1, 2)],
            [pair(weights, f"{name}.self_attn.{part}_proj") for part in ("q", "k", "v", "out")],
            [pair(weights, f"{name}.mlp.fc{i}") for i in (1, 2)],
            activation,
            epsilon,
        )

    depth = sum(name.startswith(tower) and name.endswith("layer_norm1.weight") for name in weights)
    return [layer(f"{tower}.encoder.layers.{i}") for i in range(depth)]


def split_heads(tokens: Tensor) -> Tensor:
    """[batch, tokens, width] to [batch, heads, tokens, HEAD_WIDTH]."""
    return tokens.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)


def merge_heads(heads: Tensor) -> Tensor:
    return heads.transpose(1, 2).flatten(2)


def patchify(pixels: Tensor, side: int) -> Tensor:
    """Images [batch, height, width, 3] to [batch, patches, side * side * 3], row by row."""
    grid = pixels.flatten(2).unflatten(2, (-1, side * 3)).unflatten(1, (-1, side))
    return grid.transpose(2, 3).flatten(3).flatten(1, 2)


def patch_projection(ops: Ops, kernel: Floats, bias: Floats) -> Layer:
    """A convolution [width, 3, side, side] as a linear layer on `patchify`'s rows."""
    return ops.linear(kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1), bias)


def for_each(tokens: Tensor, token: Tensor) -> Tensor:
    """One token [1, 1, width], repeated for each member of the batch of `tokens`."""
    return tokens[:, :1] * 0.0 + token


def resampled(positions: Floats, grid: int) -> Floats:
    """Position embeddings [side * side, width] to [1, grid * grid, width], bicubically."""
    side = math.isqrt(len(positions))
    taps = cv2.resize(np.eye(side, dtype=np.float32), (side, grid), interpolation=cv2.INTER_CUBIC)
    square = np.einsum(
        "ai,bj,ijc->abc", taps, taps, positions.reshape(side, side, -1), optimize=True
    )
    return np.asarray(square.reshape(1, grid * grid, -1))
