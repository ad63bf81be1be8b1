"""One frame, from decoded image to all its features: ours beside the baselines."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from follower_ros.core.encounter import Image
from follower_ros.errors import Unavailable
from follower_ros.models.agreement import cosine
from follower_ros.models.backbones import find_backbone
from follower_ros.models.pytorch import eager
from follower_ros.models.runtime import choose
from follower_ros.tools.bench import baselines
from follower_ros.tools.bench.timing import interleaved
from follower_ros.tools.synthetic import footage
from follower_ros.vision.embedder import MAX_BATCH, Embedder, Run, embed_on_host, embed_with
from follower_ros.vision.recipe import CropEmbedding
from follower_ros.vision.settings import EmbedderSettings

_Embed = Callable[[Sequence[Image]], list[CropEmbedding]]


def measure_embedding(settings: EmbedderSettings, rounds: int) -> dict[str, Any]:
    """Every contender gets the same VGA frames, device and threads, and keeps nothing between."""
    device, backbone = (
        choose(settings).device,
        find_backbone(settings.backbone, settings.input_size),
    )
    ours = Embedder(settings)

    def with_recipe(run: Run) -> _Embed:
        return partial(embed_with, partial(embed_on_host, run, backbone.size), settings.closer_look)

    same_model: dict[str, _Embed] = {
        "ours": ours.embed,
        "eager": with_recipe(eager(backbone.network, device)),
    }
    skipped = {}
    try:
        example = [np.zeros((1, backbone.size, backbone.size, 3), np.uint8)]
        run = baselines.in_onnx_runtime(backbone.network, example, settings.threads, int8=False)
        same_model["onnx_runtime"] = with_recipe(run)
    except Unavailable as error:
        skipped["onnx_runtime"] = str(error)

    things = footage.cast(min(rounds, MAX_BATCH))
    frames = [footage.view(thing, seed, footage.VGA) for seed, thing in enumerate(things)]
    contenders: dict[str, Callable[[Image], object]] = {
        name: partial(_one, embed) for name, embed in same_model.items()
    }
    contenders["paper"] = baselines.paper_pipeline(device, settings.threads)
    if device == "cuda":
        contenders[f"ours_batch_of_{MAX_BATCH}"] = lambda frame: ours.embed([frame] * MAX_BATCH)
    for work in contenders.values():
        work(frames[0])  # The first call allocates, and picks kernels.

    times = interleaved(contenders, frames, rounds)
    references = [_one(same_model["eager"], frame) for frame in frames]
    for name, embed in same_model.items():
        times[name]["lowest_cosine"] = min(
            cosine(block, reference.blocks[key])
            for frame, reference in zip(frames, references, strict=True)
            for key, block in _one(embed, frame).blocks.items()
        )
    return {
        "model": ours.description,
        "device": device,
        "times": times,
        "speedups": {
            name: times[name]["median_ms"] / times["ours"]["median_ms"]
            for name in ("paper", "eager", "onnx_runtime")
            if name in times
        },
        "skipped": skipped,
    }


def _one(embed: _Embed, frame: Image) -> CropEmbedding:
    return embed([frame])[0]
