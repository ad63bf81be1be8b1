"""The recall of the default method's first pass, which scans sketches in place of features.

./run exec python scripts/measure_search.py SET...

The stored encounters are the benchmark's: distorted copies of the sets' own, ten of each object.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.default.cues import Floats, cue_sizes, prior_scale, unit
from follower_ros.recognition.default.metric import Appearance
from follower_ros.recognition.default.search import Index, sketch
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.table import VectorTable
from follower_ros.sources.opening import open_input
from follower_ros.tools.bench.stock import PER_OBJECT, Stock
from follower_ros.tools.evaluation.samples import load_samples
from follower_ros.vision.settings import EmbedderSettings

_TUNING = Tuning()
_SIZES = (1_000, 10_000, 100_000)
_QUERIES, _NEAREST = 200, 20


def _unit(encounter: Encounter) -> Floats:
    scale = prior_scale(cue_sizes(encounter.blocks), _TUNING.cue_weights)
    return unit(Appearance(encounter).cues * scale)


def main(folders: Sequence[Path]) -> None:
    sets = [load_samples(open_input(folder), EmbedderSettings()) for folder in folders]
    stock = Stock([sample.encounter for samples in sets for sample in samples])
    sketches = VectorTable()
    index, ids, vectors = Index(_TUNING, sketches), [], []
    for size in _SIZES:
        for number in range(len(ids), size):
            encounter = stock.encounter(*divmod(number, PER_OBJECT))
            sketches.add(encounter.id, sketch(encounter, _TUNING))
            ids.append(encounter.id)
            vectors.append(_unit(encounter))
        things = np.random.default_rng(0).integers(size // PER_OBJECT, size=_QUERIES).tolist()
        queries = [stock.encounter(thing, PER_OBJECT) for thing in things]
        cosines = np.stack([_unit(query) for query in queries]) @ np.stack(vectors).T
        found = []
        for query, exact in zip(queries, np.argsort(-cosines)[:, :_NEAREST], strict=True):
            shortlist = index.nearest(query, _TUNING.shortlist, [])
            found.append([ids[at] in shortlist for at in exact])
        first, all_of_them = np.mean(found, axis=0)[0], np.mean(found)
        print(f"{size:,}: the nearest {first:.3f}, the {_NEAREST} nearest {all_of_them:.3f}")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
