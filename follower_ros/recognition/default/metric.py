"""The learnt distance: a cosine that discounts what does not tell objects apart."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from follower_ros.core.encounter import CLASS, Encounter
from follower_ros.core.recent import Recent
from follower_ros.recognition.default.cues import Floats, cosines_of, prior_scale, unit
from follower_ros.recognition.default.prior_whitening import prior_whitening
from follower_ros.recognition.default.tuning import Tuning, Whitening
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Assignment, ObjectRecord, Pair, Row
from follower_ros.vision.rotations import rotated_blocks

_RANKS = 1 << 32
_CACHED = 512


class TrainingSet(NamedTuple):
    objects: tuple[tuple[str, ...], ...]
    """Some encounters of each of some objects."""
    same: tuple[tuple[str, str], ...]
    """The latest pairs of encounters that the operator called the same."""
    taught: frozenset[str] = frozenset()
    """Those among the objects' encounters that were lessons."""


class TrainingSampler:
    """Draws the bounded training set.

    It follows from memory alone, so a restart finds the same one, and it seldom changes, so the
    metric is seldom fitted again.
    """

    def __init__(self, memory: Memory, tuning: Tuning) -> None:
        self._memory, self._tuning = memory, tuning
        self._sample: TrainingSet | None = None
        self._epoch = 0
        self._last_rank = _RANKS

    def edited(self, before: Row | None, after: Row | None) -> None:
        match before, after:
            case Assignment(object_id=was), Assignment(object_id=now) if (was, before.taught) == (
                now,
                after.taught,
            ):
                return
        if self._matters(before) or self._matters(after):
            self._sample = None

    def sample(self) -> TrainingSet:
        """Of the rows up to the start of this epoch, so never of the encounter being decided."""
        epoch = _epoch_start(self._memory.tally.number, self._tuning.longest_epoch)
        if self._sample is None or epoch != self._epoch:
            self._epoch = epoch
            objects, assignments = self._objects(), self._memory.assignments
            taught = frozenset(i for own in objects for i in own if assignments[i].taught)
            self._sample = TrainingSet(objects, self._same(), taught)
        return self._sample

    def _matters(self, row: Row | None) -> bool:
        if isinstance(row, Pair):
            return row.same and row.number <= self._epoch
        if isinstance(row, Assignment) and row.number <= self._epoch:
            record = self._memory.objects.get(row.object_id)
            return record is None or _rank(record) <= self._last_rank
        return False

    def _objects(self) -> tuple[tuple[str, ...], ...]:
        memory, tuning = self._memory, self._tuning
        old = (record for record in memory.objects.values() if record.number <= self._epoch)
        objects, room = [], tuning.training_encounters
        records = heapq.nsmallest(tuning.training_encounters, old, key=_rank)
        self._last_rank = (
            _rank(records[-1]) if len(records) == tuning.training_encounters else _RANKS
        )
        for record in records:
            assignments = (memory.assignments[i] for i in memory.members(record.id))
            members = sorted((row for row in assignments if row.number <= self._epoch), key=_rank)
            if members:
                objects.append(tuple(row.id for row in members[: tuning.training_per_object]))
                room -= len(objects[-1])
            if room <= 0:
                self._last_rank = _rank(record)
                break
        return tuple(objects)

    def _same(self) -> tuple[tuple[str, str], ...]:
        pairs = (p for p in self._memory.pairs.values() if p.same and p.number <= self._epoch)
        latest = heapq.nlargest(self._tuning.training_answers, pairs, key=lambda pair: pair.number)
        return tuple((pair.first, pair.second) for pair in latest)


def _epoch_start(number: int, longest: int) -> int:
    """An epoch lasts about a tenth of the history before it."""
    length = min(1 << max(number.bit_length() - 4, 0), longest)
    return number - number % length


def _rank(row: ObjectRecord | Assignment) -> int:
    """Knuth's multiplicative hash: a shuffle that one row more or less hardly disturbs."""
    return row.number * 2654435761 % _RANKS


class Appearance:
    """An encounter under the prior whitening."""

    def __init__(self, encounter: Encounter) -> None:
        self._encounter, self._first = encounter, prior_whitening(encounter.fingerprint)
        self.cues = self._first.vector(encounter.blocks)
        self.context = unit(encounter.blocks[CLASS].astype(np.float32))
        """The whole picture, room and all."""

    @cached_property
    def views(self) -> list[Floats]:
        return [self._first.vector(view.blocks) for view in self._encounter.views]

    @cached_property
    def turned(self) -> list["Appearance"]:
        own = self._encounter
        return [Appearance(replace(own, blocks=blocks)) for blocks in rotated_blocks(own.blocks)]

    def spread(self, scale: Floats) -> float:
        """From 0 to 1, how unlike its views are."""
        mean = np.mean(self.views, axis=0) * scale
        return 1 - float(mean @ mean)


class Point(NamedTuple):
    """An encounter under a fitted metric. Each vector has length 1."""

    learnt: Floats
    plain: Floats
    context: Floats
    spread: float
    turned: tuple["Point", ...]


class Metric:
    """Whitens by I + X'X, where the rows of X are differences that say little about identity.

    They are those among an encounter's views, among an object's encounters, across "same"
    answers, and among objects: the last makes a trait count by how rare it is. X has fewer rows
    than columns, so the inverse is applied in its dual form, I - Z'Z.
    """

    def __init__(
        self,
        appearance_of: Callable[[str], Appearance],
        training: TrainingSet,
        sizes: tuple[int, ...],
        tuning: Tuning,
    ) -> None:
        self.tuning = tuning
        self.training = training
        self.sizes = sizes
        self._scale = self._first_scale = prior_scale(sizes, tuning.cue_weights)
        self._plain_scale = prior_scale(sizes, tuning.plain_weights)
        self._centre = np.zeros_like(self._scale)
        self._discount = np.zeros((0, len(self._scale)), np.float32)
        self._appearance_of = appearance_of
        self._points: Recent[str, Point] = Recent(_CACHED)
        if training.objects:
            self._fit(appearance_of)

    def stored(self, encounter_id: str) -> Point:
        return self._points.recall(encounter_id, lambda i: self.point(self._appearance_of(i)))

    def forget(self, encounter_id: str) -> None:
        self._points.pop(encounter_id, None)

    def point(self, appearance: Appearance) -> Point:
        """One at a time, since rounding in a batch would depend on what else is in it."""
        centred = appearance.cues * self._scale - self._centre
        discounted = self._discount @ centred
        left = max(float(centred @ centred) - float(discounted @ discounted), 1e-9)
        learnt = np.concatenate([centred, discounted]) * np.float32(left**-0.5)
        plain, spread = appearance.cues * self._plain_scale, appearance.spread(self._first_scale)
        turned = tuple(map(self.point, appearance.turned))
        return Point(learnt, plain, appearance.context, spread, turned)

    def distances(self, points: Sequence[Point]) -> Floats:
        """Between every two of them: 0 for the very same look, about 0.8 for unrelated things."""
        count, owners = len(points), [at for at, own in enumerate(points) for _ in own.turned]
        found = self._to_the_first([*points, *(one for own in points for one in own.turned)], count)
        distances = found[:count]
        np.minimum.at(distances, owners, found[count:] + np.float32(self.tuning.turn_cost))
        return np.asarray(np.minimum(distances, distances.T))

    def best_turn(self, query: Point, reference: Point) -> tuple[float, int]:
        """Their distance, and the quarter turns, clockwise, that best align the query."""
        upright, *back = self._to_the_first([query, reference, *reference.turned], 1)[1:, 0]
        on = self._to_the_first([reference, *query.turned], 1)[1:, 0]
        turned = [*zip(back, (3, 2, 1), strict=False), *zip(on, (1, 2, 3), strict=False)]
        cost = self.tuning.turn_cost
        return min([(float(upright), 0), *((float(d) + cost, turns) for d, turns in turned)])

    def _to_the_first(self, points: Sequence[Point], count: int) -> Floats:
        tuning = self.tuning
        both, plain, context, spread = (
            np.array([p[k] for p in points], np.float32) for k in range(4)
        )
        centred, discounted = np.split(both, [len(self._scale)], axis=1)
        learnt = 1 - centred @ centred[:count].T + discounted @ discounted[:count].T
        distances = (
            tuning.learnt_share * learnt
            + tuning.plain_share * (1 - plain @ plain[:count].T)
            - tuning.context_share * (1 - context @ context[:count].T)
        )
        spreads = np.maximum.outer(spread, spread[:count]).clip(*tuning.spreads)
        return np.asarray(distances.clip(0) * np.exp(-tuning.spread_gain * spreads), np.float32)

    def _fit(self, appearance_of: Callable[[str], Appearance]) -> None:
        def vector(encounter_id: str) -> Floats:
            return appearance_of(encounter_id).cues

        tuning = self.tuning
        counts = np.array([len(members) for members in self.training.objects])
        ids = [i for members in self.training.objects for i in members]
        vectors = np.stack([vector(i) for i in ids])
        means = np.stack([own.mean(axis=0) for own in np.split(vectors, counts.cumsum()[:-1])])
        within, between = vectors - means.repeat(counts, axis=0), means - means.mean(axis=0)
        repeats, others = len(ids) - len(means), len(means) - 1
        self._scale = self._scale * _trust(
            within, between, min(repeats, others), self.sizes, tuning
        )
        scale = self._scale
        # As if there were one more object, at the origin: a lone object is not its own centre.
        self._centre = means.sum(axis=0) * scale / np.float32(len(means) + 1)

        # An object's encounters differ from their mean by a sum of zero, so one row each can carry
        # both that difference and a share of the object's.
        taught = [not self.training.taught.isdisjoint(own) for own in self.training.objects]
        gains = np.where(taught, tuning.taught_gain, 1) / counts
        shares = _commonness(means * scale - self._centre, tuning) * np.sqrt(
            gains, dtype=np.float32
        )
        of_objects = _rows(tuning.among_objects, between * scale, others) * shares[:, None]
        kinds = [
            of_objects.repeat(counts, axis=0)
            + _rows(tuning.within_objects, within * scale, repeats)
        ]
        answers = [vector(first) - vector(second) for first, second in self.training.same]
        views = _of_views(list(map(appearance_of, ids)), tuning.training_views)
        for whitening, found in ((tuning.across_answers, answers), (tuning.among_views, views)):
            if found:
                kinds.append(_rows(whitening, np.stack(found) * scale, len(found)))
        rows = np.vstack(kinds)
        gram = rows @ rows.T + np.eye(len(rows), dtype=np.float32)
        factor = cholesky(gram, lower=True, check_finite=False)
        self._discount = solve_triangular(factor, rows, lower=True, check_finite=False)


def _rows(whitening: Whitening, differences: Floats, count: int) -> Floats:
    # Differences that are all but zero are noise, and must not be blown up.
    energy = max(float(np.vdot(differences, differences)), 1e-3 * count, 1e-9)
    strength = whitening.strength * count / (count + whitening.few)
    return differences * np.float32(np.sqrt(strength / energy))


def _commonness(means: Floats, tuning: Tuning) -> Floats:
    """From 0 to 1, how far another object resembles each. What sets a lone one apart must stay."""
    cosines = cosines_of(means @ means.T)
    np.fill_diagonal(cosines, 0)
    return np.asarray(np.interp(cosines.max(axis=1), tuning.resemblance, (0, 1)), np.float32)


def _of_views(appearances: list[Appearance], most: int) -> list[Floats]:
    """Each encounter's most typical view less its others, the least like it first."""
    views = [appearance.views for appearance in appearances[:most]]
    pairs = [(own[0], own[at]) for at in (1, 2, 3) for own in views if at < len(own)]
    return [typical - other for typical, other in pairs[:most]]


def _trust(
    within: Floats, between: Floats, evidence: int, sizes: tuple[int, ...], tuning: Tuning
) -> Floats:
    """A factor for each cue: above 1 if it varies less within objects than the other cues do."""
    starts = np.cumsum(sizes) - sizes
    inner, outer = (np.add.reduceat((x * x).mean(axis=0), starts) + 1e-6 for x in (within, between))
    steadiness = np.log(outer / inner)
    trust = tuning.cue_trust * evidence / (evidence + tuning.few_to_trust)
    weights = trust * (steadiness - steadiness.mean())
    return np.repeat(np.exp(weights / 2), sizes).astype(np.float32)
