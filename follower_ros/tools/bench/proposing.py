"""One keyframe, from decoded image to proposals: ours beside OWL-ViT as published."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import torch

from follower_ros.core.encounter import Image
from follower_ros.core.observation import Observation
from follower_ros.errors import Unavailable
from follower_ros.models.box_model import BoxModel
from follower_ros.models.network import Arrays
from follower_ros.models.owl_vit import owl_vit
from follower_ros.models.pytorch import eager
from follower_ros.models.runtime import choose
from follower_ros.models.tiles import GRID, TILE, Tiles, tiles_of
from follower_ros.sources.recording import Recording
from follower_ros.tools.bench import baselines
from follower_ros.tools.bench.timing import interleaved, timed
from follower_ros.tools.synthetic.table import Table, pinhole, viewpoint
from follower_ros.tools.synthetic.things import cast
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.crops import embed_found
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.proposals import Found, Step
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.stream import Stream

_THINGS = 10
_CROPS = 30


def measure_proposing(
    settings: EmbeddingSettings, rounds: int, footage: Sequence[Recording]
) -> dict[str, Any]:
    """The baselines take the published square of 768 px, and only we turn boxes into proposals."""
    device = choose(settings).device
    ours = SceneProposer(BoxModel(PHRASES, settings))
    network = owl_vit(PHRASES)
    tables = (Table.laid(cast(_THINGS), seed) for seed in range(3))
    frames = [table.picture(viewpoint(distance=1.0), pinhole()).image for table in tables]

    plain = eager(network, device)
    contenders: dict[str, Callable[[Image], object]] = {
        "ours": ours.find,
        "eager": lambda frame: plain(*_square(frame)),
        "eager_not_square": lambda frame: plain(*_batch(tiles_of(frame))),
    }
    skipped = {}
    try:
        run = baselines.in_onnx_runtime(network, _square(frames[0]), settings.threads, True)
        contenders["onnx_runtime_int8"] = lambda frame: run(*_square(frame))
    except Unavailable as error:
        skipped["onnx_runtime_int8"] = str(error)
    torch.set_num_threads(settings.threads)
    if device == "cuda":
        contenders[f"ours_with_{_CROPS}_crops"] = _with_crops(ours, Embedder(settings))
    for work in contenders.values():
        work(frames[0])  # The first call allocates, and picks kernels.
    times = interleaved(contenders, frames, rounds)
    speedups = {
        name: own["median_ms"] / times["ours"]["median_ms"]
        for name, own in times.items()
        if not name.startswith("ours")
    }
    return {
        "model": ours.description,
        "device": device,
        "times": times,
        "speedups": speedups,
        "skipped": skipped,
        "footage": {
            str(one.path): _over(one, settings, contenders.get("onnx_runtime_int8"))
            for one in footage
        },
    }


class _Beside(SceneProposer):
    """It gives the baseline each whole keyframe too. Spots count against us alone."""

    def __init__(self, model: BoxModel, baseline: Callable[[Image], object] | None) -> None:
        super().__init__(model)
        self._baseline = baseline
        self.ours: list[float] = []
        self.theirs: list[float] = []

    def detect(self, step: Step) -> Found:
        if self._baseline and not step.spots:
            timed(self.theirs, self._baseline, step.observation.image)
        return timed(self.ours, super().detect, step)


def _over(
    recording: Recording, settings: EmbeddingSettings, baseline: Callable[[Image], object] | None
) -> dict[str, float]:
    proposer = _Beside(BoxModel(PHRASES, settings), baseline)
    stream = Stream(Embedder(settings), proposer, settings, "bench")
    for frame in recording.frames():
        stream.push(frame)
    return {
        "keyframes": stream.keyframes,
        "ours_s": sum(proposer.ours),
        "onnx_runtime_int8_s": sum(proposer.theirs) or float("nan"),
    }


def _square(frame: Image) -> Arrays:
    side = GRID * TILE
    return _batch(tiles_of(cv2.resize(frame, (side, side), interpolation=cv2.INTER_CUBIC)))


def _batch(tiles: Tiles) -> Arrays:
    return tiles.pixels[None], tiles.patch_indices[None]


def _with_crops(proposer: SceneProposer, embedder: Embedder) -> Callable[[Image], object]:
    def work(frame: Image) -> object:
        seen, found = Observation.of(0, frame), proposer.find(frame)
        return embed_found(embedder, seen, Found([found[at % len(found)] for at in range(_CROPS)]))

    return work
