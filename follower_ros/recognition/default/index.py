"""The first pass of a search: a scan of short sketches of all stored encounters."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.default.cues import Floats, cue_sizes, cue_vector, prior_scale
from follower_ros.recognition.table import VectorTable

_WIDTH = 192


class Index:
    def __init__(self) -> None:
        self._table = VectorTable()

    def add(self, encounter: Encounter) -> None:
        self._table.add(encounter.id, _sketch(encounter))

    def remove(self, encounter_id: str) -> None:
        self._table.remove(encounter_id)

    def nearest(self, encounter: Encounter, count: int, hidden: list[str]) -> list[str]:
        """About the `count` most like it, the closest first, leaving out the `hidden`."""
        table = self._table
        count = min(count, len(table.ids) - len(hidden))
        if count <= 0:
            return []
        remoteness = table.matrix @ -_sketch(encounter)
        remoteness[[table.positions[i] for i in hidden]] = np.inf
        found = np.argpartition(remoteness, count - 1)[:count]
        ids = [table.ids[at] for at in found.tolist()]
        return [i for _, i in sorted(zip(remoteness[found].tolist(), ids, strict=True))]


def _sketch(encounter: Encounter) -> Floats:
    bins, signs = _folding(cue_sizes(encounter.blocks))
    folded = np.bincount(bins, signs * cue_vector(encounter.blocks), _WIDTH)
    return np.asarray(folded / (np.sqrt(folded @ folded) + 1e-9), np.float32)


@cache
def _folding(sizes: tuple[int, ...]) -> tuple[NDArray[np.int_], Floats]:
    """A count sketch, which nearly keeps angles. The legacy generator's stream never changes."""
    rng = np.random.RandomState(0)
    scale = prior_scale(sizes)
    return rng.permutation(len(scale)) % _WIDTH, scale * rng.choice([-1, 1], len(scale))
