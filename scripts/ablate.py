"""Prints the ablation table of docs/recognition.md: the default method with one part taken out.

./run exec python scripts/ablate.py SET...
"""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from follower_ros.evaluation.intervals import estimates
from follower_ros.evaluation.protocols import stream, taught
from follower_ros.evaluation.samples import load_samples
from follower_ros.evaluation.study import Study
from follower_ros.recognition.default import cues, index, metric
from follower_ros.sources.opening import open_input
from follower_ros.vision.recipe import COLOUR, SHAPE, TEXTURE, TINT
from follower_ros.vision.settings import EmbedderSettings

_STREAM_RUNS, _TAUGHT_RUNS = 10, 20
_FIGURES = ("ari", "ia", "recall_at_90_precision")
_NOTHING = metric._Discount(0, 1)


def _without(*names: str) -> dict[str, Any]:
    return {"cues.PRIOR_WEIGHTS": cues.PRIOR_WEIGHTS | dict.fromkeys(names, 0)}


_ROWS: dict[str, dict[str, Any]] = {
    "All of it": {},
    "No shape": _without(SHAPE),
    "No texture": _without(TEXTURE),
    "No colour or tint": _without(COLOUR, TINT),
    "No discount of what varies among views": {"metric._AMONG_VIEWS": _NOTHING},
    "No discount of what objects share": {"metric._AMONG_OBJECTS": _NOTHING},
    "Nothing learnt from an object's encounters or answers": {
        "metric._WITHIN_OBJECTS": _NOTHING,
        "metric._ACROSS_ANSWERS": _NOTHING,
        "metric._TRUST": 0,
    },
    "No wariness of unfamiliar kinds": {"metric._STRANGENESS": 0},
    "No repairs": {"method.plan_repairs": lambda *_: []},
    "Questions only about the present encounter": {"asking._PAST": 0},
}


def _cell(study: Study) -> str:
    streamed = [stream.scores(study, run) for run in stream.runs(replace(study, runs=_STREAM_RUNS))]
    scores = estimates(streamed) | taught.measure(study)
    return " / ".join(f"{scores[name].mean:.2f}" for name in _FIGURES)


def main(folders: Sequence[Path]) -> None:
    sets = (load_samples(open_input(folder), EmbedderSettings()) for folder in folders)
    studies = [Study(samples, runs=_TAUGHT_RUNS) for samples in sets]
    for title, changes in _ROWS.items():
        with ExitStack() as stack:
            for name, value in changes.items():
                stack.enter_context(patch(f"follower_ros.recognition.default.{name}", value))
            cues.prior_scale.cache_clear()
            index._folding.cache_clear()
            print(f"| {title} | {' | '.join(map(_cell, studies))} |", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
