"""The bounded sample of memory that the metric is fitted on.

It follows from memory alone, so a restart finds the same one, and it seldom changes, so the
metric is seldom fitted again.
"""

import heapq
from typing import NamedTuple

from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import ObjectRecord, Pair, Placement, Row

_ENCOUNTERS = 288
_PER_OBJECT = 5
_ANSWERS = 32
_LONGEST_EPOCH = 1024
_RANKS = 1 << 32


class Sample(NamedTuple):
    objects: tuple[tuple[str, ...], ...]
    """Some encounters of each of some objects."""
    same: tuple[tuple[str, str], ...]
    """The latest pairs of encounters that the operator called the same."""


class Reference:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._sample: Sample | None = None
        self._epoch = 0
        self._last_rank = _RANKS

    def edited(self, before: Row | None, after: Row | None) -> None:
        match before, after:
            case Placement(object_id=was), Placement(object_id=now) if was == now:
                return
        if self._matters(before) or self._matters(after):
            self._sample = None

    def sample(self) -> Sample:
        """Of the rows up to the start of this epoch, so never of the encounter being decided."""
        epoch = _epoch_start(self._memory.tally.number)
        if self._sample is None or epoch != self._epoch:
            self._epoch = epoch
            self._sample = Sample(self._objects(), self._same())
        return self._sample

    def _matters(self, row: Row | None) -> bool:
        if isinstance(row, Pair):
            return row.same and row.number <= self._epoch
        if isinstance(row, Placement) and row.number <= self._epoch:
            record = self._memory.objects.get(row.object_id)
            return record is None or _rank(record) <= self._last_rank
        return False

    def _objects(self) -> tuple[tuple[str, ...], ...]:
        memory = self._memory
        old = (record for record in memory.objects.values() if record.number <= self._epoch)
        objects, room = [], _ENCOUNTERS
        records = heapq.nsmallest(_ENCOUNTERS, old, key=_rank)
        self._last_rank = _rank(records[-1]) if len(records) == _ENCOUNTERS else _RANKS
        for record in records:
            placements = (memory.placements[i] for i in memory.members(record.id))
            members = sorted((row for row in placements if row.number <= self._epoch), key=_rank)
            if members:
                objects.append(tuple(row.id for row in members[:_PER_OBJECT]))
                room -= len(objects[-1])
            if room <= 0:
                self._last_rank = _rank(record)
                break
        return tuple(objects)

    def _same(self) -> tuple[tuple[str, str], ...]:
        pairs = (p for p in self._memory.pairs.values() if p.same and p.number <= self._epoch)
        latest = heapq.nlargest(_ANSWERS, pairs, key=lambda pair: pair.number)
        return tuple((pair.first, pair.second) for pair in latest)


def _epoch_start(number: int) -> int:
    """An epoch lasts about a tenth of the history before it."""
    length = min(1 << max(number.bit_length() - 4, 0), _LONGEST_EPOCH)
    return number - number % length


def _rank(row: ObjectRecord | Placement) -> int:
    """Knuth's multiplicative hash: a shuffle that one row more or less hardly disturbs."""
    return row.number * 2654435761 % _RANKS
