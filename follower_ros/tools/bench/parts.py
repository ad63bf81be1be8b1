"""The benchmark's parts, and how much work each does."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from follower_ros.core.encounter import CLASS, Encounter
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.models.hardware import require_torch
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.sources.opening import open_playable
from follower_ros.tools.bench.classes import measure_classes
from follower_ros.tools.bench.growth import fill_apart, measure_growth
from follower_ros.tools.bench.stock import Stock, embedded_templates, read_pictures
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import Embedder


class Extent(NamedTuple):
    rounds: int
    templates: int
    sizes: tuple[int, ...]
    steps: int
    classes: int
    live_encounters: int
    live_seconds: float


FULL = Extent(20, 24, (1_000, 10_000, 100_000), 300, 200, 10_000, 48.0)
QUICK = Extent(2, 3, (100, 1_000), 30, 4, 100, 3.0)


class Parts:
    """Stores are made in `scratch`, which should be on a disk like the robot's."""

    def __init__(
        self,
        params: Path | None,
        extent: Extent,
        scratch: Path,
        say: Callable[[str], None],
        footage: Sequence[Path] = (),
    ) -> None:
        self._embedding = read_parameter_file(params, "embedding", EmbeddingSettings())
        self._recognition = read_parameter_file(params, "recognition", RecognitionSettings())
        self._extent, self._scratch, self._say = extent, scratch, say
        self._footage = [open_playable(path) for path in footage]
        # PyTorch reads this as it loads. Its threads then spin long enough for the gaps between
        # layers, but not so long that another busy program makes the baselines 20 times slower.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")

    def embed(self) -> dict[str, Any]:
        require_torch("Timing the baselines")
        from follower_ros.tools.bench.embedding import measure_embedding

        return measure_embedding(self._embedding, self._extent.rounds)

    def propose(self) -> dict[str, Any]:
        require_torch("Timing the baselines")
        from follower_ros.tools.bench.proposing import measure_proposing

        return measure_proposing(self._embedding, max(self._extent.rounds // 4, 1), self._footage)

    def growth(self) -> list[dict[str, Any]]:
        folder, stock, extent = self._scratch / "growth", Stock(self._templates), self._extent
        return measure_growth(
            folder, stock, self._recognition, extent.sizes, extent.steps, self._say
        )

    def classes(self) -> dict[str, float]:
        with threadpool_limits(1, "blas"):  # As in the nodes.
            return measure_classes(len(self._templates[0].blocks[CLASS]), self._extent.classes)

    def store_for(self, part: str) -> Path:
        folder = self._scratch / part
        fill_apart(folder, Stock(self._templates), self._extent.live_encounters)
        read_pictures(folder)
        return folder

    @cached_property
    def _templates(self) -> list[Encounter]:
        return embedded_templates(Embedder(self._embedding), self._extent.templates)
