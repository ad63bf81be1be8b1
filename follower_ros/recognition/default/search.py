"""Search in two passes: a scan of sketches, then exact distances around the best of them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.default.cues import Floats, cue_sizes, prior_scale
from follower_ros.recognition.default.metric import Appearance, Metric
from follower_ros.recognition.default.prior_whitening import prior_whitening
from follower_ros.recognition.default.tuning import CueWeights, Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.table import VectorTable


class Index:
    """The first pass: a scan of short sketches of all stored encounters."""

    def __init__(self, tuning: Tuning, sketches: VectorTable) -> None:
        self._tuning = tuning
        self._table = sketches

    def nearest(self, encounter: Encounter, count: int, hidden: list[str]) -> list[str]:
        """About the `count` most like it, the closest first, leaving out the `hidden`."""
        table = self._table
        count = min(count, len(table.ids) - len(hidden))
        if count <= 0:
            return []
        remoteness = table.matrix @ -sketch(encounter, self._tuning)
        remoteness[[table.positions[i] for i in hidden]] = np.inf
        return _least(remoteness, table.ids, count)

    def nearest_among(self, encounter: Encounter, count: int, ids: list[str]) -> list[str]:
        if not ids:
            return []
        rows = self._table.matrix[[self._table.positions[i] for i in ids]]
        return _least(rows @ -sketch(encounter, self._tuning), ids, min(count, len(ids)))


def _least(remoteness: Floats, ids: Sequence[str], count: int) -> list[str]:
    found = np.argpartition(remoteness, count - 1)[:count].tolist()
    return [i for _, i in sorted((float(remoteness[at]), ids[at]) for at in found)]


def sketch(encounter: Encounter, tuning: Tuning) -> Floats:
    bins, signs = _folding(cue_sizes(encounter.blocks), tuning.cue_weights, tuning.sketch_width)
    cues = prior_whitening(encounter.fingerprint).vector(encounter.blocks)
    folded = np.bincount(bins, signs * cues, tuning.sketch_width)
    return np.asarray(folded / (np.sqrt(folded @ folded) + 1e-9), np.float32)


@cache
def _folding(
    sizes: tuple[int, ...], weights: CueWeights, width: int
) -> tuple[NDArray[np.int_], Floats]:
    """A count sketch, which nearly keeps angles. The legacy generator's stream never changes."""
    rng = np.random.RandomState(0)
    scale = prior_scale(sizes, weights)
    return rng.permutation(len(scale)) % width, scale * rng.choice([-1, 1], len(scale))


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The subject comes first. A group of encounters is a row with 1 for each that is in it."""

    ids: list[str]
    distances: Floats
    tuning: Tuning

    def objects(self, memory: Memory) -> tuple[list[str], Floats]:
        """Those that the encounters now belong to, and each as a group."""
        owners = [row.object_id if (row := memory.assignments.get(i)) else "" for i in self.ids]
        object_ids = list(dict.fromkeys(filter(None, owners)))
        groups = np.array([[owner == i for owner in owners] for i in object_ids], np.float32)
        return object_ids, groups.reshape(-1, len(owners))

    def to_groups(self, groups: Floats) -> Floats:
        """From each encounter to the others of each group; infinite where there are none.

        It is the mean distance, or that to the closest: an object's sides may be quite unlike.
        """
        others = groups.sum(axis=1) - groups.T
        mean = (self.distances @ groups.T) / np.maximum(others, 1)
        apart = self.distances + np.diag(np.full(len(self.ids), np.inf, np.float32))
        closest = np.stack([apart[:, group > 0].min(axis=1) for group in groups], axis=1)
        return np.where(others > 0, np.minimum(mean, closest + self.tuning.one_side), np.inf)

    def closest(self, group: Floats) -> str:
        """The group's encounter that is most like the subject."""
        return self.ids[int(np.argmin(np.where(group > 0, self.distances[0], np.inf)))]

    def typical(self, group: Floats) -> str:
        """The group's encounter that is most like the rest of it; of equals, the first."""
        remoteness = np.round(self.distances @ group, 5)
        return self.ids[int(np.argmin(np.where(group > 0, remoteness, np.inf)))]


def neighbourhood_of(
    subject: Encounter, nearest: Sequence[str], memory: Memory, metric: Metric
) -> Neighbourhood:
    """Takes, of each nearest object in turn, its closest encounters and some from all its life."""
    tuning = metric.tuning
    closest: dict[str, list[str]] = {}
    for encounter_id in nearest:
        closest.setdefault(memory.object_of(encounter_id), []).append(encounter_id)
    ids = [subject.id]
    for object_id, own in itertools.islice(closest.items(), tuning.nearby_objects):
        del own[tuning.closest_per_object :]
        others = [i for i in memory.members(object_id) if i not in own]
        typical = tuning.typical_per_object
        if len(others) > typical:
            others = [others[at * len(others) // typical] for at in range(typical)]
        ids += (i for i in (*own, *others) if i != subject.id)
        if len(ids) >= tuning.nearby_encounters:
            break
    points = [metric.point(Appearance(subject)), *map(metric.stored, ids[1:])]
    distances = metric.distances(points)
    np.fill_diagonal(distances, 0)
    return Neighbourhood(ids, distances, tuning)
