"""DINOv2's forward pass (Oquab et al. 2023) at one input size, from Hugging Face's checkpoints.

It is written out, rather than taken from transformers, so that everything constant is computed
once: the position embeddings are resampled, the three attention projections joined and the layer
scales folded in. What is left traces and records as a CUDA graph with no branch in it.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from follower_ros.vision.models.backbones import PATCH
from follower_ros.vision.models.layers import State, layer_norm, linear, pair

_HEAD_WIDTH = 64
_NORM_EPSILON = 1e-6


class Dinov2(nn.Module):
    def __init__(self, state: State, size: int) -> None:
        super().__init__()
        if "embeddings.register_tokens" in state:
            raise KeyError("register tokens")
        self.grid = size // PATCH
        kernel, bias = pair(state, "embeddings.patch_embeddings.projection")
        self.project = linear(kernel.permute(0, 2, 3, 1).flatten(1), bias)
        positions = state["embeddings.position_embeddings"]
        self.class_token = nn.Parameter(state["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(_resampled(positions[:, 1:], self.grid))
        depth = sum(name.endswith("norm1.weight") for name in state)
        self.layers = nn.ModuleList(_Layer(state, f"encoder.layer.{i}") for i in range(depth))
        self.norm = layer_norm(state, "layernorm", _NORM_EPSILON)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """Normalised pixels, batch x height x width x 3, to the fields of `Features`."""
        tiles = pixels.reshape(-1, self.grid, PATCH, self.grid, PATCH * 3).transpose(2, 3)
        patches = self.project(tiles.flatten(3).flatten(1, 2)) + self.positions
        tokens = torch.cat([self.class_token.expand(patches.shape[0], -1, -1), patches], dim=1)
        for done, layer in enumerate(self.layers, 1):
            tokens, query, key = layer(tokens)
            if done == 3 * len(self.layers) // 4:
                middle = self.norm(tokens)
        tokens = self.norm(tokens)
        scores = (query[:, :, :1] / math.sqrt(_HEAD_WIDTH)) @ key.transpose(2, 3)
        attention = scores[:, :, 0].softmax(dim=2).mean(dim=1)
        places = (part[:, 1:] for part in (tokens, middle, attention))
        return tokens[:, 0], *(part.unflatten(1, (self.grid, self.grid)) for part in places)


class _Layer(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        parts = [pair(state, f"{name}.attention.attention.{p}") for p in ("query", "key", "value")]
        weights, biases = zip(*parts, strict=True)
        self.attention_norm = layer_norm(state, f"{name}.norm1", _NORM_EPSILON)
        self.query_key_value = linear(torch.cat(weights), torch.cat(biases))
        self.mix = _scaled(state, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        self.feed_norm = layer_norm(state, f"{name}.norm2", _NORM_EPSILON)
        self.widen = linear(*pair(state, f"{name}.mlp.fc1"))
        self.narrow = _scaled(state, f"{name}.mlp.fc2", f"{name}.layer_scale2")
        self.heads = self.mix.in_features // _HEAD_WIDTH

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The next tokens; and the queries and keys, batch x heads x tokens x width."""
        joined = self.query_key_value(self.attention_norm(tokens))
        split = joined.unflatten(2, (3 * self.heads, _HEAD_WIDTH)).transpose(1, 2)
        query, key, value = split.chunk(3, dim=1)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        fed = self.narrow(functional.gelu(self.widen(self.feed_norm(tokens))))
        return tokens + fed, query, key


def _resampled(positions: Tensor, grid: int) -> Tensor:
    side = math.isqrt(positions.shape[1])
    square = positions.unflatten(1, (side, side)).permute(0, 3, 1, 2)
    resized = functional.interpolate(square, (grid, grid), mode="bicubic", align_corners=False)
    return resized.flatten(2).transpose(1, 2).contiguous()


def _scaled(state: State, name: str, scale_name: str) -> nn.Linear:
    weight, bias = pair(state, name)
    scale = state[f"{scale_name}.lambda1"]
    return linear(weight * scale[:, None], bias * scale)
