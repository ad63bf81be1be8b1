"""SAM 2.1-tiny (Ravi et al. 2024) on single images, prompted with boxes.

It runs at half its published input size, for a fifth of the work.
"""

import functools
from collections.abc import Callable

import numpy as np

from follower_ros.models import hub
from follower_ros.models.checkpoint import Checkpoint, open_checkpoint, pair
from follower_ros.models.drawings import drawings
from follower_ros.models.network import Floats, Forward, Layer, Network, Ops, Tensor
from follower_ros.models.transformer import for_each, merge_heads, resampled

SIDE = 512
GRID = SIDE // 16
MASK_SIDE = SIDE // 4

_WIDTH = 256
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_HIERA_HEAD_WIDTH = 96
_WINDOWS = (8, 8, 4, 4, 14, 0, 14, 0, 14, 0, 14, 7)
"""The side of each block's attention windows. 0 is global attention."""
_STAGE_ENDS = (0, 2, 9, 11)
_DECODER_HEADS = 8

_Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def box_prompts(corners: Floats) -> Floats:
    """[boxes, 3, 256], from [boxes, 4] corners in shares of the image. The third is padding."""
    kinds, padding, _ = _prompt_tables()
    points = _fourier(corners.reshape(-1, 2, 2) + 0.5 / SIDE) + kinds[2:]
    return np.concatenate([points, np.broadcast_to(padding, points[:, :1].shape)], axis=1)


def _encoder(ops: Ops) -> Forward:
    weights, trunk = _weights(), "vision_encoder.backbone"
    stem = ops.conv(*pair(weights, f"{trunk}.patch_embed.projection"), stride=4)
    coarse, tile = (
        weights[f"{trunk}.pos_embed{end}"][0].transpose(1, 2, 0) for end in ("", "_window")
    )
    table = resampled(coarse.reshape(-1, coarse.shape[2]), MASK_SIDE).reshape(
        MASK_SIDE, MASK_SIDE, -1
    )
    positions = ops.constant(table + np.tile(tile, (MASK_SIDE // len(tile),) * 2 + (1,)))
    blocks = [
        _hiera_block(ops, weights, f"{trunk}.blocks.{i}", side) for i, side in enumerate(_WINDOWS)
    ]
    gain, offset = ops.constant(1 / 255 / _STD), ops.constant(_MEAN / _STD)

    def lateral(level: int, then: str = "") -> Layer:
        """The neck's 1 x 1 convolution, with the decoder's that follows it folded in."""
        weight, bias = pair(weights, f"vision_encoder.neck.convs.{3 - level}")
        weight = weight[..., 0, 0]
        if then:
            second, second_bias = pair(weights, f"mask_decoder.{then}")
            weight, bias = second[..., 0, 0] @ weight, second[..., 0, 0] @ bias + second_bias
        return ops.linear(weight, bias)

    laterals = lateral(0, "conv_s0"), lateral(1, "conv_s1"), lateral(2), lateral(3)
    unprompted = weights["no_memory_embedding"][0] + weights["prompt_encoder.no_mask_embed.weight"]
    no_memory_or_mask = ops.constant(unprompted)

    def forward(images: Tensor) -> tuple[Tensor, ...]:
        pixels = (ops.floats(images) * gain - offset).permute(0, 3, 1, 2)
        maps = stem(pixels).permute(0, 2, 3, 1) + positions
        stages: list[Tensor] = []
        for number, block in enumerate(blocks):
            maps = block(maps)
            if number in _STAGE_ENDS:
                stages.append(laterals[len(stages)](maps))
        fine, middle, coarse, top = stages
        fused = _in_squares(coarse, 2) + _in_squares(top, 1)
        return fused.flatten(1, 4) + no_memory_or_mask, middle, fine

    return forward


def _hiera_block(ops: Ops, weights: Checkpoint, name: str, window: int) -> Layer:
    """On maps [batch, side, side, width]. A stage's first halves the side and doubles the width."""
    norm1, norm2 = (ops.layer_norm(*pair(weights, f"{name}.layer_norm{i}"), 1e-6) for i in (1, 2))
    qkv, out_proj, fc1, fc2 = (
        ops.linear(*pair(weights, f"{name}.{part}"))
        for part in ("attn.qkv", "attn.proj", "mlp.proj_in", "mlp.proj_out")
    )
    pools = f"{name}.proj.weight" in set(weights)
    shortcut = ops.linear(*pair(weights, f"{name}.proj")) if pools else None
    padding = ops.constant(weights[f"{name}.attn.qkv.bias"])
    width, stride = weights[f"{name}.attn.proj.bias"].size, 2 if pools else 1

    def padded(maps: Tensor, extra: int) -> Tensor:
        """With the projection of the zeros that the published model pads with."""
        if extra:
            maps = ops.concat([maps, maps[:, :extra] * 0.0 + padding], 1)
            maps = ops.concat([maps, maps[:, :, :extra] * 0.0 + padding], 2)
        return maps

    def windows(maps: Tensor, side: int) -> Tensor:
        tokens = _in_squares(maps, side).transpose(2, 3).flatten(3, 4).flatten(0, 2)
        return tokens.unflatten(2, (-1, _HIERA_HEAD_WIDTH)).transpose(1, 2)

    def block(maps: Tensor) -> Tensor:
        normed, side = norm1(maps), window or maps.shape[1]
        joined = padded(qkv(normed), -maps.shape[1] % side)
        query, key, value = (joined[:, :, :, i * width : (i + 1) * width] for i in range(3))
        if shortcut:
            maps, query = (_in_squares(one, 2).amax((2, 4)) for one in (shortcut(normed), query))
        across, kept = joined.shape[1] // side, maps.shape[1]
        heads = ops.attention(
            windows(query, side // stride), windows(key, side), windows(value, side)
        )
        tokens = merge_heads(heads).unflatten(0, (-1, across)).unflatten(0, (-1, across))
        attended = (
            tokens.unflatten(3, (-1, side // stride)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
        )
        maps = maps + out_proj(attended[:, :kept, :kept])
        return maps + fc2(ops.gelu(fc1(norm2(maps))))

    return block


def _in_squares(maps: Tensor, side: int) -> Tensor:
    """[batch, height, width, channels] to [batch, rows, side, columns, side, channels]."""
    return maps.unflatten(2, (-1, side)).unflatten(1, (-1, side))


def _decoder(ops: Ops) -> Forward:
    weights, own = _weights(), "mask_decoder"
    learnt = [
        weights[f"{own}.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")
    ]
    output_tokens = ops.constant(np.concatenate(learnt)[None])
    middles = (np.arange(GRID, dtype=np.float32) + 0.5) / GRID
    positions = ops.constant(_fourier(np.stack(np.meshgrid(middles, middles), -1).reshape(-1, 2)))

    def linear(name: str) -> Layer:
        return ops.linear(*pair(weights, f"{own}.{name}"))

    def norm(name: str, epsilon: float = 1e-5) -> Layer:
        return ops.layer_norm(*pair(weights, f"{own}.{name}"), epsilon)

    def attention(name: str) -> _Attention:
        *projections, out_proj = (linear(f"{name}.{part}_proj") for part in "qkvo")

        def attend(*inputs: Tensor) -> Tensor:
            projected = (project(one) for project, one in zip(projections, inputs, strict=True))
            heads = (one.unflatten(2, (_DECODER_HEADS, -1)).transpose(1, 2) for one in projected)
            return out_proj(merge_heads(ops.attention(*heads)))

        return attend

    def mlp(name: str) -> Layer:
        first, second, last = (
            linear(f"{name}.{part}") for part in ("proj_in", "layers.0", "proj_out")
        )
        return lambda token: last(second(first(token).relu()).relu())

    def upscale(name: str) -> Layer:
        """A 2 x 2 transposed convolution with a stride of 2."""
        kernel, bias = pair(weights, f"{own}.{name}")
        project = ops.linear(
            kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)), np.tile(bias, 4)
        )

        def layer(maps: Tensor) -> Tensor:
            rows = project(maps).unflatten(3, (2, -1)).transpose(2, 3).flatten(1, 2)
            return rows.unflatten(3, (2, -1)).flatten(2, 3)

        return layer

    def two_way(number: int) -> Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]:
        name = f"transformer.layers.{number}"
        kinds = ("self_attn", "cross_attn_token_to_image", "cross_attn_image_to_token")
        among, to_image, to_tokens = (attention(f"{name}.{kind}") for kind in kinds)
        norms = [norm(f"{name}.layer_norm{i}") for i in (1, 2, 3, 4)]
        fc1, fc2 = linear(f"{name}.mlp.proj_in"), linear(f"{name}.mlp.proj_out")

        def layer(tokens: Tensor, prompts: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
            if number:
                tokens = norms[0](tokens + among(tokens + prompts, tokens + prompts, tokens))
            else:
                tokens = norms[0](among(tokens, tokens, tokens))
            tokens = norms[1](tokens + to_image(tokens + prompts, image + positions, image))
            tokens = norms[2](tokens + fc2(fc1(tokens).relu()))
            return tokens, norms[3](image + to_tokens(image + positions, tokens + prompts, tokens))

        return layer

    layers = two_way(0), two_way(1)
    last = attention("transformer.final_attn_token_to_image")
    last_norm, map_norm = (
        norm("transformer.layer_norm_final_attn"),
        norm("upscale_layer_norm", 1e-6),
    )
    first_upscale, second_upscale = upscale("upscale_conv1"), upscale("upscale_conv2")
    hypernetworks = [mlp(f"output_hypernetworks_mlps.{i}") for i in range(4)]
    iou_head = mlp("iou_prediction_head")

    def forward(*inputs: Tensor) -> tuple[Tensor, ...]:
        image, middle, fine, boxes = map(ops.floats, inputs)
        tokens = prompts = ops.concat([for_each(boxes, output_tokens), boxes], 1)
        for layer in layers:
            tokens, image = layer(tokens, prompts, image)
        tokens = last_norm(tokens + last(tokens + prompts, image + positions, image))
        maps = ops.gelu(map_norm(first_upscale(image.unflatten(1, (-1, GRID))) + middle))
        maps = ops.gelu(second_upscale(maps) + fine).flatten(1, 2)
        kernels = [network(tokens[:, 2 + i : 3 + i]) for i, network in enumerate(hypernetworks)]
        masks = ops.concat(kernels, 1) @ maps.transpose(1, 2)
        return masks.unflatten(2, (-1, MASK_SIDE)), iou_head(tokens[:, 1]).sigmoid()

    return forward


def _fourier(points: Floats) -> Floats:
    """The positional encoding [..., 256] of points [..., 2], x and y from 0 to 1."""
    angles = 2 * np.pi * (2 * points - 1) @ _prompt_tables()[2]
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1).astype(np.float32)


@functools.cache
def _prompt_tables() -> list[Floats]:
    names = (
        "point_embed.weight",
        "not_a_point_embed.weight",
        "shared_embedding.positional_embedding",
    )
    return [_weights()[f"prompt_encoder.{name}"] for name in names]


def _weights() -> Checkpoint:
    return open_checkpoint(hub.find_model(hub.SAM) / hub.WEIGHTS)


_FEATURES = ((GRID * GRID, _WIDTH), (2 * GRID, 2 * GRID, 64), (MASK_SIDE, MASK_SIDE, 32))


def _decoder_probes() -> list[Floats]:
    random = np.random.default_rng(0)
    features = [random.normal(0, 0.3, (1, *shape)).astype(np.float32) for shape in _FEATURES]
    return [*features, box_prompts(np.array([[0.2, 0.3, 0.6, 0.8]], np.float32))]


ENCODER = Network(
    f"{hub.SAM.name}'s image encoder",
    hub.SAM.revision,
    _encoder,
    ((np.uint8, (SIDE, SIDE, 3)),),
    probes=lambda: [drawings(SIDE, 1, seed=1)],
    precisions=("bf16", "fp16"),
)
"""From RGB images to feature maps at a sixteenth, an eighth and a quarter of their size."""

DECODER = Network(
    f"{hub.SAM.name}'s mask decoder",
    hub.SAM.revision,
    _decoder,
    tuple((np.float32, shape) for shape in (*_FEATURES, (3, _WIDTH))),
    probes=_decoder_probes,
    precisions=(),
)
"""From those maps and `box_prompts` to the logits of four masks [batch, 4, MASK_SIDE, MASK_SIDE],
and the IoU that it expects of each. The first is its answer to a prompt that is not ambiguous."""
