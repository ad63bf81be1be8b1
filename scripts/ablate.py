"""Prints the ablation table of docs/recognition.md: the default method with one part taken out.

./run exec python scripts/ablate.py SET...
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from follower_ros.recognition.default import DefaultMethod
from follower_ros.recognition.default.tuning import Tuning, Whitening
from follower_ros.sources.opening import open_input
from follower_ros.tools.evaluation.intervals import estimates
from follower_ros.tools.evaluation.protocols import stream, taught
from follower_ros.tools.evaluation.samples import load_samples
from follower_ros.tools.evaluation.study import Study
from follower_ros.vision.settings import EmbedderSettings

_STREAM_RUNS, _TAUGHT_RUNS = 4, 8
_FIGURES = ("ari", "recall_at_90_precision")
_FULL = Tuning()
_NOTHING = Whitening(0, 1)

_ROWS = {
    "All of it": _FULL,
    "No discount of what varies among views": Tuning(among_views=_NOTHING),
    "No discount of what objects share": Tuning(among_objects=_NOTHING),
    "No allowance for the room": Tuning(context_share=0),
    "No repairs": Tuning(most_repairs=0),
}


def _cell(study: Study) -> str:
    streamed = [stream.scores(study, run) for run in stream.runs(replace(study, runs=_STREAM_RUNS))]
    scores = estimates(streamed) | taught.measure(study)
    return " / ".join(f"{scores[name].mean:.2f}" for name in _FIGURES)


def main(folders: Sequence[Path]) -> None:
    sets = (load_samples(open_input(folder), EmbedderSettings()) for folder in folders)
    studies = [Study(samples, runs=_TAUGHT_RUNS) for samples in sets]
    for title, tuning in _ROWS.items():
        method = partial(DefaultMethod, tuning=tuning)
        cells = [_cell(replace(study, build_method=method)) for study in studies]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
