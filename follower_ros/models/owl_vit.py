"""OWL-ViT (Minderer et al. 2022), from Hugging Face's checkpoint.

It takes any set of tiles of its 24 x 24 grid, and not only a whole square: a 4:3 frame then costs
three quarters, and keeps its proportions.
"""

import functools
import json
import math
from collections.abc import Sequence

import numpy as np

from follower_ros.models import hub
from follower_ros.models.checkpoint import Checkpoint, open_checkpoint, pair
from follower_ros.models.drawings import CALIBRATION_TOKENS, drawings
from follower_ros.models.network import Arrays, Floats, Forward, Network, Ops, Tensor
from follower_ros.models.tiles import GRID, TILE, tiles_of
from follower_ros.models.transformer import clip_layers, for_each, patch_projection

_EPSILON = 1e-5
_MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)[:, None, None]
_DEVIATION = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)[:, None, None]
_PROBE_GRID = 8


def owl_vit(phrases: Sequence[str]) -> Network:
    """From tiles and their patch indices, as `Tiles` has them, to the fields of `Predictions`."""
    count = math.ceil(CALIBRATION_TOKENS / GRID**2)
    return Network(
        hub.OWL_VIT.name,
        "\n".join([hub.OWL_VIT.revision, *phrases]),
        lambda ops: _detector(ops, _weights(), _text_queries(tuple(phrases))),
        ((np.uint8, (-1, TILE * TILE * 3)), (np.int64, (-1,))),
        probes=lambda: _drawn_tiles(_PROBE_GRID, 2, seed=1),
        calibration=lambda: _drawn_tiles(GRID, count, seed=0),
        precisions=("int8", "fp16"),  # bf16 would round a box's edges to three pixels.
    )


def _detector(ops: Ops, weights: Checkpoint, queries: Floats) -> Forward:
    tower = "owlvit.vision_model"
    kernel = weights[f"{tower}.embeddings.patch_embedding.weight"] / (255 * _DEVIATION)
    project = patch_projection(ops, kernel, -(kernel * 255 * _MEAN).sum(axis=(1, 2, 3)))
    table = weights[f"{tower}.embeddings.position_embedding.weight"]
    class_token = ops.constant(weights[f"{tower}.embeddings.class_embedding"] + table[None, :1])
    positions, box_priors = ops.embedding(table[1:]), ops.embedding(_box_priors())
    layers = clip_layers(ops, weights, tower, _quick_gelu, _EPSILON)
    pre_norm, post_norm, merged_norm = (
        ops.layer_norm(*pair(weights, name), _EPSILON)
        for name in (f"{tower}.pre_layernorm", f"{tower}.post_layernorm", "layer_norm")
    )
    box0, box1, box2 = (ops.linear(*pair(weights, f"box_head.dense{i}")) for i in range(3))
    class_embedding, logit_shift, logit_scale = (
        ops.linear(*pair(weights, f"class_head.{name}"))
        for name in ("dense0", "logit_shift", "logit_scale")
    )
    cosines = ops.linear(queries, np.zeros(len(queries), np.float32))

    def forward(tiles: Tensor, patch_indices: Tensor) -> tuple[Tensor, ...]:
        patches = project(ops.floats(tiles)) + positions(patch_indices)
        tokens = pre_norm(ops.concat([for_each(patches, class_token), patches], 1))
        for layer in layers:
            tokens = layer(tokens)
        tokens = post_norm(tokens)
        features = merged_norm(tokens[:, 1:] * tokens[:, :1])
        offsets = box2(ops.gelu(box1(ops.gelu(box0(features)))))
        logits = cosines(ops.normalize(class_embedding(features))) + logit_shift(features)
        boxes = (offsets + box_priors(patch_indices)).sigmoid()
        return boxes, logits * (ops.elu(logit_scale(features)) + 1.0)

    return forward


@functools.cache
def _text_queries(phrases: tuple[str, ...]) -> Floats:
    """Unit vectors [phrases, 512] from the text tower. Each word must be one token, as most are."""
    from follower_ros.models.open_vino import run_once

    vocabulary = json.loads((hub.find_model(hub.OWL_VIT) / "vocab.json").read_bytes())
    start, end = vocabulary["<|startoftext|>"], vocabulary["<|endoftext|>"]
    texts = [[start, *(vocabulary[f"{word}</w>"] for word in p.split()), end] for p in phrases]
    lengths = np.array([len(text) for text in texts])
    ids = np.array([text + [0] * (lengths.max() - len(text)) for text in texts])
    weights, tower = _weights(), "owlvit.text_model"
    tokens = weights[f"{tower}.embeddings.token_embedding.weight"][ids]
    tokens += weights[f"{tower}.embeddings.position_embedding.weight"][: ids.shape[1]]

    def build(ops: Ops) -> Forward:
        layers = clip_layers(ops, weights, tower, _quick_gelu, _EPSILON)
        norm = ops.layer_norm(*pair(weights, f"{tower}.final_layer_norm"), _EPSILON)
        matrix = weights["owlvit.text_projection.weight"]
        project = ops.linear(matrix, np.zeros(len(matrix), np.float32))

        def forward(tokens: Tensor) -> tuple[Tensor, ...]:
            for layer in layers:
                tokens = layer(tokens, causal=True)
            return (ops.normalize(project(norm(tokens))),)

        return forward

    (vectors,) = run_once(build, tokens)
    return np.asarray(vectors[np.arange(len(texts)), lengths - 1])


def _weights() -> Checkpoint:
    return open_checkpoint(hub.find_model(hub.OWL_VIT) / hub.WEIGHTS)


def _quick_gelu(values: Tensor) -> Tensor:
    return values * (values * 1.702).sigmoid()


def _box_priors() -> Floats:
    """[GRID * GRID, 4]: a box is predicted as an offset from one tile's size, at its far corner."""
    x, y = np.meshgrid(*[np.arange(1, GRID + 1) / GRID] * 2)
    shares = np.stack(np.broadcast_arrays(x, y, 1 / GRID, 1 / GRID), axis=2).reshape(-1, 4)
    return np.asarray(np.log(shares + 1e-4) - np.log1p(1e-4 - shares), np.float32)


def _drawn_tiles(grid: int, count: int, seed: int) -> Arrays:
    tiles = [tiles_of(drawing, grid)[:2] for drawing in drawings(grid * TILE, count, seed)]
    return [np.stack(part) for part in zip(*tiles, strict=True)]
