"""From a folder of strips to scores.csv, summary.json and report.html."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from follower_ros.classes.deepncm import BATCH, accuracy, train_head
from follower_ros.classes.settings import ClassSettings
from follower_ros.core.encounter import CLASS, SHAPE
from follower_ros.tools.evaluation import outputs
from follower_ros.tools.evaluation.cache import Cache
from follower_ros.tools.evaluation.drift import results
from follower_ros.tools.evaluation.drift.experiment import Scenario, scenarios
from follower_ros.tools.evaluation.drift.tiles import (
    SuperClass,
    embed_strips,
    find_strips,
    read_strips,
)
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.vision.settings import EmbedderSettings

if TYPE_CHECKING:
    from follower_ros.tools.training.network import Training

_HEAD_EPOCHS, _HEAD_DIMENSIONS = 200, 128
_TRAINED_SIDE = 64
"""A ResNet's stem takes that to 16 cells. CIFAR's own 32 pixels would leave its last stage one."""


def evaluate_drift(
    folder: Path,
    out: Path,
    embedder: EmbedderSettings,
    settings: ClassSettings,
    seed: int,
    training: "Training | None",
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> dict[str, Any]:
    """Write the three files, and return the summary."""
    strips = find_strips(folder)
    outputs.prepare(out)
    cache, settings = Cache(embedder, warn), replace(settings, trigger="default")
    shape, frozen = (embed_strips(strips, cache, seed, name) for name in (SHAPE, CLASS))
    old, names = _old(frozen)
    steps = -(-_HEAD_EPOCHS * len(old) // BATCH)
    head = train_head(old, names, cache.fingerprint, _HEAD_DIMENSIONS, steps, seed)
    data = {
        results.SHAPE: shape,
        results.FROZEN: frozen,
        results.DEEPNCM: [one.projected(head.project) for one in frozen],
    }
    checkpoint = out / "network.checkpoint"
    if training:
        from follower_ros.tools.training.network import train_network

        pictures = read_strips(strips, _TRAINED_SIDE, seed)
        network = train_network(*_old(pictures), training, checkpoint, say)
        data[results.TRAINED] = [one.projected(network.features) for one in pictures]
    spaces = {space: _run(classes, settings, space) for space, classes in data.items()}
    summary = {
        "input": folder.resolve().name,
        "embedder": cache.fingerprint,
        "classes": len(frozen),
        "seed": seed,
        "training": training and asdict(training),
        "split_threshold": settings.split_threshold,
        **results.figures(spaces),
        "classification_accuracy": {space: _accuracy(classes) for space, classes in data.items()},
    }
    rows = (
        (results.trigger_name(measure, space), one.name, one.drift, one.score(measure))
        for space, found in spaces.items()
        for measure in results.measures_of(space)
        for one in found
    )
    outputs.write_csv(out / "scores.csv", ("trigger", "class", "drift", "score"), rows)
    outputs.write_json(out / "summary.json", summary)
    outputs.write_text(out / "report.html", results.report(summary, spaces))
    outputs.remove(checkpoint)
    return summary


def _old(classes: Sequence[SuperClass]) -> tuple[Any, list[str]]:
    return np.concatenate([one.old for one in classes]), [c.name for c in classes for _ in c.old]


def _run(classes: Sequence[SuperClass], settings: ClassSettings, space: str) -> list[Scenario]:
    pairs = run_all(lambda at: scenarios(classes[at], settings), len(classes), f"Classes, {space}")
    return [scenario for pair in pairs for scenario in pair]


def _accuracy(classes: Sequence[SuperClass]) -> float:
    """Of the nearest class mean, on the constant scenario's samples."""
    return accuracy(
        *_old(classes),
        np.concatenate([one.constant for one in classes]),
        [one.name for one in classes for _ in one.constant],
    )
