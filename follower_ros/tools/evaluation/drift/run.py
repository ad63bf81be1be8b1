"""From a folder of strips to scores.csv, summary.json and report.html."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from follower_ros.classes.settings import ClassSettings
from follower_ros.core.encounter import CLASS, SHAPE
from follower_ros.tools.evaluation import outputs
from follower_ros.tools.evaluation.cache import Cache
from follower_ros.tools.evaluation.drift import results
from follower_ros.tools.evaluation.drift.experiment import MEASURES, Scenario, scenarios
from follower_ros.tools.evaluation.drift.tiles import SuperClass, embed_strips, find_strips
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.training.head import BATCH, Training, accuracy, train_head
from follower_ros.vision.settings import EmbedderSettings

_EPOCHS = 200  # As in the paper.


def evaluate_drift(
    folder: Path,
    out: Path,
    embedder: EmbedderSettings,
    settings: ClassSettings,
    seed: int,
    warn: Callable[[str], None],
) -> dict[str, Any]:
    """Write the three files, and return the summary."""
    strips = find_strips(folder)
    outputs.prepare(out)
    cache, settings = Cache(embedder, warn), replace(settings, trigger="default")
    # As on a robot: classes go by shape, and a head by the class block.
    frozen, whole = (embed_strips(strips, cache, seed, name) for name in (SHAPE, CLASS))
    old = np.concatenate([one.old for one in whole])
    names = [one.name for one in frozen for _ in one.old]
    how = Training(steps=-(-_EPOCHS * len(old) // BATCH), device=embedder.device, seed=seed)
    head = train_head(old, names, cache.fingerprint, how)
    data = {
        results.FROZEN: frozen,
        results.DEEPNCM: [one.projected(head.project) for one in whole],
    }
    spaces = {space: _run(classes, settings, space) for space, classes in data.items()}
    summary = {
        "input": folder.resolve().name,
        "embedder": cache.fingerprint,
        "classes": len(frozen),
        "seed": seed,
        "split_threshold": settings.split_threshold,
        **results.figures(spaces),
        "classification_accuracy": {space: _accuracy(classes) for space, classes in data.items()},
    }
    rows = (
        (results.trigger_name(measure, space), one.name, one.drift, one.score(measure))
        for space, found in spaces.items()
        for measure in MEASURES
        for one in found
    )
    outputs.write_csv(out / "scores.csv", ("trigger", "class", "drift", "score"), rows)
    outputs.write_json(out / "summary.json", summary)
    outputs.write_text(out / "report.html", results.report(summary, spaces))
    return summary


def _run(classes: Sequence[SuperClass], settings: ClassSettings, space: str) -> list[Scenario]:
    pairs = run_all(lambda at: scenarios(classes[at], settings), len(classes), f"Classes, {space}")
    return [scenario for pair in pairs for scenario in pair]


def _accuracy(classes: Sequence[SuperClass]) -> float:
    """Of the nearest class mean, on the constant scenario's samples."""
    return accuracy(
        np.concatenate([one.old for one in classes]),
        [one.name for one in classes for _ in one.old],
        np.concatenate([one.constant for one in classes]),
        [one.name for one in classes for _ in one.constant],
    )
