"""Prints the taught figures of docs/recognition.md, each with constants chosen without its set.

./run exec python scripts/leave_one_out.py SET...
"""

import itertools
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from follower_ros.recognition.default import DefaultMethod
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.sources.opening import open_input
from follower_ros.tools.evaluation.intervals import Estimate
from follower_ros.tools.evaluation.protocols import taught
from follower_ros.tools.evaluation.samples import load_samples
from follower_ros.tools.evaluation.study import Study
from follower_ros.vision.settings import EmbedderSettings

_GRID = [
    Tuning(naming_odds=odds + 2 * rival, rival_weight=rival)
    for odds, rival in itertools.product((1.0, 1.3, 1.6, 1.9, 2.2), (0.15, 0.35, 0.7))
]
_CHOOSING_RUNS, _REPORTED_RUNS = 3, 10
_CONDITIONS = ("frozen", "one_photo", "one_frame", "one_object", "five_objects", "learning_alone")


def _with(study: Study, tuning: Tuning, **changes: int) -> Study:
    return replace(study, build_method=partial(DefaultMethod, tuning=tuning), **changes)


def _worth(others: Sequence[Mapping[str, Estimate]]) -> tuple[float, float]:
    """The most recall, among the constants with which the median set has the wanted precision."""
    precision = statistics.median(scores["precision"].mean for scores in others)
    recall = statistics.mean(scores["recall"].mean for scores in others)
    return min(precision, taught.WANTED_PRECISION), recall


def _cell(scores: Mapping[str, Estimate]) -> str:
    return " / ".join(f"{scores[name].mean:.2f}" for name in ("recall", "precision", "misnamed"))


def main(folders: Sequence[Path]) -> None:
    studies = [Study(load_samples(open_input(one), EmbedderSettings())) for one in folders]
    tried = {
        tuning: [taught.measure(_with(s, tuning, runs=_CHOOSING_RUNS, seed=1)) for s in studies]
        for tuning in _GRID
    }
    for at, (folder, study) in enumerate(zip(folders, studies, strict=True)):
        chosen = max(_GRID, key=lambda tuning: _worth(tried[tuning][:at] + tried[tuning][at + 1 :]))
        print(
            f"{folder.name}: naming_odds {chosen.naming_odds:g}, rival_weight {chosen.rival_weight}"
        )
        for name in _CONDITIONS:
            condition = taught.CONDITIONS[name]
            scores = taught.measure(_with(study, chosen, runs=_REPORTED_RUNS), condition)
            print(f"  {condition.title}: {_cell(scores)}", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
