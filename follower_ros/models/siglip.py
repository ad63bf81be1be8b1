"""SigLIP B/16 (Zhai et al. 2023): images and texts as unit vectors of one space."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from follower_ros.models import hub
from follower_ros.models.checkpoint import Checkpoint, open_checkpoint, pair
from follower_ros.models.drawings import CALIBRATION_TOKENS, drawings
from follower_ros.models.network import Floats, Forward, Network, Ops, Tensor
from follower_ros.models.transformer import (
    clip_layers,
    for_each,
    merge_heads,
    patch_projection,
    patchify,
    split_heads,
)

SIDE = 224
WIDTH = 768
GRID = 14
"""Patches along a side."""

_MIDDLE_LAYER = 9
_TOKENS = 64
_END = 1
"""The token that ends a text, and pads it: the model was trained to attend to the padding."""
_EPSILON = 1e-6


def token_embeddings(texts: Sequence[str]) -> Floats:
    """[texts, 64, WIDTH], which `TEXT_TOWER` takes. The table is 100 MB, so it stays on disk."""
    ids = np.full((len(texts), _TOKENS), _END)
    for row, text in zip(ids, texts, strict=True):
        own = _tokenizer().encode(text).ids[:-1][: _TOKENS - 1]
        row[: len(own)] = own
    with safe_open(hub.find_model(hub.SIGLIP) / hub.WEIGHTS, "numpy") as file:
        table = file.get_slice("text_model.embeddings.token_embedding.weight")
        rows = {i: table[i : i + 1][0] for i in map(int, np.unique(ids))}
    return np.array([[rows[i] for i in text] for text in ids], np.float32)


def _image_tower(ops: Ops) -> Forward:
    weights, tower = _weights(), "vision_model"
    project = patch_projection(ops, *pair(weights, f"{tower}.embeddings.patch_embedding"))
    positions = ops.constant(weights[f"{tower}.embeddings.position_embedding.weight"])
    gelu = functools.partial(ops.gelu, tanh=True)
    layers = clip_layers(ops, weights, tower, gelu, _EPSILON)
    norm = ops.layer_norm(*pair(weights, f"{tower}.post_layernorm"), _EPSILON)

    head = f"{tower}.head"
    weight, bias = (weights[f"{head}.attention.in_proj_{part}"] for part in ("weight", "bias"))
    query = ops.constant(weights[f"{head}.probe"] @ weight[:WIDTH].T + bias[:WIDTH])
    key, value = map(ops.linear, np.split(weight[WIDTH:], 2), np.split(bias[WIDTH:], 2))
    head_norm = ops.layer_norm(*pair(weights, f"{head}.layernorm"), _EPSILON)
    out_proj, fc1, fc2 = (
        ops.linear(*pair(weights, f"{head}.{name}"))
        for name in ("attention.out_proj", "mlp.fc1", "mlp.fc2")
    )

    def forward(images: Tensor) -> tuple[Tensor, ...]:
        pixels = ops.floats(images) * (1 / 127.5) - 1.0
        tokens = project(patchify(pixels, SIDE // GRID)) + positions
        for done, layer in enumerate(layers, 1):
            tokens = layer(tokens)
            if done == _MIDDLE_LAYER:
                middle = tokens
        tokens = norm(tokens)
        heads = map(split_heads, (for_each(tokens, query), key(tokens), value(tokens)))
        pooled = out_proj(merge_heads(ops.attention(*heads)))
        pooled = pooled + fc2(gelu(fc1(head_norm(pooled))))
        return ops.normalize(pooled[:, 0]), tokens, middle

    return forward


def _text_tower(ops: Ops) -> Forward:
    weights, tower = _weights(), "text_model"
    positions = ops.constant(weights[f"{tower}.embeddings.position_embedding.weight"])
    layers = clip_layers(ops, weights, tower, functools.partial(ops.gelu, tanh=True), _EPSILON)
    norm = ops.layer_norm(*pair(weights, f"{tower}.final_layer_norm"), _EPSILON)
    head = ops.linear(*pair(weights, f"{tower}.head"))

    def forward(embeddings: Tensor) -> tuple[Tensor, ...]:
        tokens = ops.floats(embeddings) + positions
        for layer in layers:
            tokens = layer(tokens)
        return (ops.normalize(head(norm(tokens[:, -1]))),)

    return forward


def _weights() -> Checkpoint:
    return open_checkpoint(hub.find_model(hub.SIGLIP) / hub.WEIGHTS)


@functools.cache
def _tokenizer() -> Any:
    tokenizer: Any = Tokenizer.from_file(str(hub.find_model(hub.SIGLIP) / "tokenizer.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since 1.0


IMAGE_TOWER = Network(
    f"{hub.SIGLIP.name}'s image tower",
    hub.SIGLIP.revision,
    _image_tower,
    ((np.uint8, (SIDE, SIDE, 3)),),
    probes=lambda: [drawings(SIDE, 2, seed=1)],
    calibration=lambda: [drawings(SIDE, math.ceil(CALIBRATION_TOKENS / GRID**2), seed=0)],
)
"""From RGB images to their unit vectors [batch, WIDTH], and to the patch features
[batch, GRID * GRID, WIDTH] of the last layer and of the ninth."""

TEXT_TOWER = Network(
    f"{hub.SIGLIP.name}'s text tower",
    hub.SIGLIP.revision,
    _text_tower,
    ((np.float32, (_TOKENS, WIDTH)),),
    probes=lambda: [token_embeddings(["a photo of a red mug."])],
    precisions=("int8", "fp16"),
)
"""From `token_embeddings` to unit vectors [batch, WIDTH]."""
