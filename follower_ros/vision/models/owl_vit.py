"""OWL-ViT's forward pass (Minderer et al. 2022), from Hugging Face's checkpoint.

It is written out so that it takes any set of tiles of its 24 x 24 grid, and not only a whole
square: a 4:3 frame then costs three quarters, and keeps its proportions.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from follower_ros.vision.models import hub
from follower_ros.vision.models.layers import State, layer_norm, linear, pair
from follower_ros.vision.models.tiles import GRID

_HEAD_WIDTH = 64
_NORM_EPSILON = 1e-5
_MEAN = (0.48145466, 0.4578275, 0.40821073)
_DEVIATION = (0.26862954, 0.26130258, 0.27577711)


class OwlVit(nn.Module):
    """For each tile: a box, and how well what is in it fits each of the phrases."""

    def __init__(self, folder: Path, phrases: Sequence[str]) -> None:
        super().__init__()
        state = load_file(folder / hub.WEIGHTS)
        tower = "owlvit.vision_model"
        kernel = state[f"{tower}.embeddings.patch_embedding.weight"].permute(0, 2, 3, 1)
        kernel = kernel / (255 * torch.tensor(_DEVIATION))
        self.project = linear(
            kernel.flatten(1), -(kernel * 255 * torch.tensor(_MEAN)).sum((1, 2, 3))
        )
        positions = state[f"{tower}.embeddings.position_embedding.weight"]
        self.class_token = nn.Parameter(
            state[f"{tower}.embeddings.class_embedding"] + positions[:1]
        )
        self.positions = nn.Parameter(positions[1:])
        self.first_norm = layer_norm(state, f"{tower}.pre_layernorm", _NORM_EPSILON)
        self.layers = _layers(state, tower)
        self.last_norm = layer_norm(state, f"{tower}.post_layernorm", _NORM_EPSILON)
        self.merged_norm = layer_norm(state, "layer_norm", _NORM_EPSILON)
        self.box_head = nn.ModuleList(linear(*pair(state, f"box_head.dense{i}")) for i in range(3))
        self.describe, self.shift, self.gain = (
            linear(*pair(state, f"class_head.{name}"))
            for name in ("dense0", "logit_shift", "logit_scale")
        )
        self.box_priors = nn.Parameter(_box_priors())
        self.phrases = nn.Parameter(_embedded(phrases, state, folder))
        self.eval().requires_grad_(False)

    def encode(self, tiles: Tensor, places: Tensor) -> Tensor:
        """The image tower, on a batch of pictures with the same places."""
        tokens = self.project(tiles.to(self.positions.dtype)) + self.positions[places]
        first = self.class_token.expand(tokens.shape[0], -1, -1)
        tokens = self.first_norm(torch.cat([first, tokens], dim=1))
        for layer in self.layers:
            tokens = layer(tokens)
        return self.last_norm(tokens)

    def forward(self, tiles: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """`tiles` are uint8 rows and `places` their numbers on the grid.

        A box is its centre, width and height as shares of the grid. The fits are logits.
        """
        tokens = self.encode(tiles[None], places)[0]
        features = self.merged_norm(tokens[1:] * tokens[:1])

        first, second, last = self.box_head
        offsets = last(functional.gelu(second(functional.gelu(first(features)))))
        cosines = functional.normalize(self.describe(features), dim=1) @ self.phrases.T
        fits = (cosines + self.shift(features)) * (functional.elu(self.gain(features)) + 1)
        return (offsets + self.box_priors[places]).sigmoid().float(), fits.float()


class _Layer(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        parts = [pair(state, f"{name}.self_attn.{part}_proj") for part in "qkv"]
        weights, biases = zip(*parts, strict=True)
        self.attention_norm = layer_norm(state, f"{name}.layer_norm1", _NORM_EPSILON)
        self.query_key_value = linear(torch.cat(weights), torch.cat(biases))
        self.mix = linear(*pair(state, f"{name}.self_attn.out_proj"))
        self.feed_norm = layer_norm(state, f"{name}.layer_norm2", _NORM_EPSILON)
        self.widen = linear(*pair(state, f"{name}.mlp.fc1"))
        self.narrow = linear(*pair(state, f"{name}.mlp.fc2"))
        self.heads = self.mix.in_features // _HEAD_WIDTH

    def forward(self, tokens: Tensor, causal: bool = False) -> Tensor:
        joined = self.query_key_value(self.attention_norm(tokens))
        split = joined.unflatten(2, (3 * self.heads, _HEAD_WIDTH)).transpose(1, 2)
        attended = functional.scaled_dot_product_attention(*split.chunk(3, dim=1), is_causal=causal)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        wide = self.widen(self.feed_norm(tokens))
        return tokens + self.narrow(wide * torch.sigmoid(1.702 * wide))


def _layers(state: State, tower: str) -> nn.ModuleList:
    depth = sum(name.startswith(tower) and name.endswith("layer_norm1.weight") for name in state)
    return nn.ModuleList(_Layer(state, f"{tower}.encoder.layers.{i}") for i in range(depth))


def _box_priors() -> Tensor:
    """Each tile's box is predicted as an offset from one tile's size, at its far corner."""
    along = torch.arange(1, GRID + 1) / GRID
    y, x = torch.meshgrid(along, along, indexing="ij")
    side = torch.full_like(x, 1 / GRID)
    shares = torch.stack([x, y, side, side], dim=2).flatten(0, 1)
    return (shares + 1e-4).log() - (1e-4 - shares).log1p()


@torch.no_grad()
def _embedded(phrases: Sequence[str], state: State, folder: Path) -> Tensor:
    """Unit vectors from the text tower. Each word must be one token, as common words are."""
    vocabulary = json.loads((folder / "vocab.json").read_bytes())
    start, end = vocabulary["<|startoftext|>"], vocabulary["<|endoftext|>"]
    texts = [[start, *(vocabulary[f"{word}</w>"] for word in p.split()), end] for p in phrases]
    ids = nn.utils.rnn.pad_sequence([torch.tensor(text) for text in texts], batch_first=True)
    tower = "owlvit.text_model"
    tokens = state[f"{tower}.embeddings.token_embedding.weight"][ids]
    tokens = tokens + state[f"{tower}.embeddings.position_embedding.weight"][: ids.shape[1]]
    for layer in _layers(state, tower):
        tokens = layer(tokens, causal=True)
    last = tokens[range(len(texts)), [len(text) - 1 for text in texts]]
    normed = layer_norm(state, f"{tower}.final_layer_norm", _NORM_EPSILON)(last)
    return functional.normalize(normed @ state["owlvit.text_projection.weight"].T, dim=1)
