"""The learnt distance: a cosine that discounts what does not tell objects apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.default.cues import (
    Floats,
    cosines_of,
    cue_vector,
    plain_cosines,
    prior_scale,
)
from follower_ros.recognition.default.reference import Sample
from follower_ros.recognition.memory import Memory


class _Discount(NamedTuple):
    """How far one kind of variation is discounted, against 1 for a direction never seen."""

    strength: float
    few: int
    """With this many examples it has half its strength."""

    def rows(self, differences: Floats, count: int) -> Floats:
        # Differences that are all but zero are noise, and must not be blown up.
        energy = max(float(np.vdot(differences, differences)), 1e-3 * count, 1e-9)
        strength = self.strength * count / (count + self.few)
        return differences * np.float32(np.sqrt(strength / energy))


_AMONG_VIEWS = _Discount(700, 20)
_WITHIN_OBJECTS = _Discount(100, 20)
_ACROSS_ANSWERS = _Discount(50, 20)
_AMONG_OBJECTS = _Discount(200, 30)
_VIEW_ROWS = 128
_RESEMBLES = (0.2, 0.7)
_TRUST = 1.5
_FEW_TO_TRUST = 10
_PLAIN_SHARE = 0.4
"""Of the cosine with nothing learnt, which steadies the distance while memory is small."""
_USUALLY_LEFT = 0.5
_STRANGENESS = 1 / 16
"""A look that little is discounted from is of a kind that memory hardly knows. Strangers of such
a kind still look alike, so its distances grow by this power of the share that is left."""


class Metric:
    """Whitens by I + X'X, where the rows of X are differences that say little about identity.

    They are those among an encounter's views, among an object's encounters, across "same"
    answers, and among objects: the last makes a trait count by how rare it is. X has fewer rows
    than columns, so the inverse is applied in its dual form, I - Z'Z.
    """

    def __init__(self, memory: Memory, sample: Sample, sizes: tuple[int, ...]) -> None:
        self.sample = sample
        self.sizes = sizes
        self._scale = prior_scale(sizes)
        self._centre = np.zeros_like(self._scale)
        self._discount = np.zeros((0, len(self._scale)), np.float32)
        if sample.objects:
            self._fit(memory)

    def distances(self, encounters: Sequence[Encounter]) -> Floats:
        """Between every two of them: 0 for the very same look, about 0.8 for unrelated things."""
        vectors = np.stack([cue_vector(encounter.blocks) for encounter in encounters])
        centred = vectors * self._scale - self._centre
        discounted = centred @ self._discount.T
        products = centred @ centred.T
        left = products - discounted @ discounted.T
        learnt, plain = cosines_of(left), plain_cosines(vectors, self.sizes)
        shares = np.maximum(left.diagonal(), 1e-9) / np.maximum(products.diagonal(), 1e-9)
        stretch = (shares / _USUALLY_LEFT) ** _STRANGENESS
        distances = np.maximum(1 - learnt + _PLAIN_SHARE * (learnt - plain), 0)
        return np.asarray(distances * stretch * stretch[:, None], np.float32)

    def _fit(self, memory: Memory) -> None:
        def vector(encounter_id: str) -> Floats:
            return cue_vector(memory.encounters[encounter_id].blocks)

        counts = np.array([len(members) for members in self.sample.objects])
        ids = [i for members in self.sample.objects for i in members]
        vectors = np.stack([vector(i) for i in ids])
        means = np.stack([own.mean(axis=0) for own in np.split(vectors, counts.cumsum()[:-1])])
        within, between = vectors - means.repeat(counts, axis=0), means - means.mean(axis=0)
        repeats, others = len(ids) - len(means), len(means) - 1
        self._scale = self._scale * _trust(within, between, min(repeats, others), self.sizes)
        scale = self._scale
        # As if there were one more object, at the origin: a lone object is not its own centre.
        self._centre = means.sum(axis=0) * scale / np.float32(len(means) + 1)

        # An object's encounters differ from their mean by a sum of zero, so one row each can carry
        # both that difference and a share of the object's.
        shares = _commonness(means * scale - self._centre) / np.sqrt(counts, dtype=np.float32)
        of_objects = _AMONG_OBJECTS.rows(between * scale, others) * shares[:, None]
        kinds = [of_objects.repeat(counts, axis=0) + _WITHIN_OBJECTS.rows(within * scale, repeats)]
        answers = [vector(first) - vector(second) for first, second in self.sample.same]
        for discount, found in ((_ACROSS_ANSWERS, answers), (_AMONG_VIEWS, _of_views(memory, ids))):
            if found:
                kinds.append(discount.rows(np.stack(found) * scale, len(found)))
        rows = np.vstack(kinds)
        gram = rows @ rows.T + np.eye(len(rows), dtype=np.float32)
        factor = cholesky(gram, lower=True, check_finite=False)
        self._discount = solve_triangular(factor, rows, lower=True, check_finite=False)


def _commonness(means: Floats) -> Floats:
    """From 0 to 1, how far another object resembles each. What sets a lone one apart must stay."""
    cosines = cosines_of(means @ means.T)
    np.fill_diagonal(cosines, 0)
    return np.asarray(np.interp(cosines.max(axis=1), _RESEMBLES, (0, 1)), np.float32)


def _of_views(memory: Memory, ids: list[str]) -> list[Floats]:
    """Each encounter's most typical view less its others, the least like it first."""
    views = [memory.encounters[i].views for i in ids]
    pairs = [(own[0], own[at]) for at in (1, 2, 3) for own in views if at < len(own)]
    return [cue_vector(a.blocks) - cue_vector(b.blocks) for a, b in pairs[:_VIEW_ROWS]]


def _trust(within: Floats, between: Floats, evidence: int, sizes: tuple[int, ...]) -> Floats:
    """A factor for each cue: above 1 if it varies less within objects than the other cues do."""
    starts = np.cumsum(sizes) - sizes
    inner, outer = (np.add.reduceat((x * x).mean(axis=0), starts) + 1e-6 for x in (within, between))
    steadiness = np.log(outer / inner)
    weights = _TRUST * evidence / (evidence + _FEW_TO_TRUST) * (steadiness - steadiness.mean())
    return np.repeat(np.exp(weights / 2), sizes).astype(np.float32)
