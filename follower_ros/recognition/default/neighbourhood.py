"""The few objects around one encounter, with the distances among their encounters."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.metric import Metric
from follower_ros.recognition.memory import Memory

SHORTLIST = 80
"""Encounters that the first pass of a search hands on."""

_OBJECTS = 12
_ENCOUNTERS = 44
_CLOSEST = 4
_TYPICAL = 5
_ONE_SIDE = 0.12
"""What one close encounter must make up for, to count in place of its object's mean distance."""


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The subject comes first. A group of encounters is a row with 1 for each that is in it."""

    ids: list[str]
    distances: Floats

    def objects(self, memory: Memory) -> tuple[list[str], Floats]:
        """Those that the encounters now belong to, and each as a group."""
        owners = [row.object_id if (row := memory.placements.get(i)) else "" for i in self.ids]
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
        return np.where(others > 0, np.minimum(mean, closest + _ONE_SIDE), np.inf)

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
    closest: dict[str, list[str]] = {}
    for encounter_id in nearest:
        closest.setdefault(memory.object_of(encounter_id), []).append(encounter_id)
    ids = [subject.id]
    for object_id, own in itertools.islice(closest.items(), _OBJECTS):
        del own[_CLOSEST:]
        others = [i for i in memory.members(object_id) if i not in own]
        if len(others) > _TYPICAL:
            others = [others[at * len(others) // _TYPICAL] for at in range(_TYPICAL)]
        ids += (i for i in (*own, *others) if i != subject.id)
        if len(ids) >= _ENCOUNTERS:
            break
    distances = metric.distances([subject, *(memory.encounters[i] for i in ids[1:])])
    np.fill_diagonal(distances, 0)
    return Neighbourhood(ids, distances)
