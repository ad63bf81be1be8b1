"""The learnt similarity: a cosine that discounts what does not tell objects apart."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from follower_ros.recognition.default.cues import (
    Floats,
    cosines_of,
    cue_vector,
    plain_cosines,
    prior_scale,
)
from follower_ros.recognition.default.reference import Sample
from follower_ros.recognition.memory import Memory
from follower_ros.vision.encounter import Encounter

_VIEW_ROWS = 128
_VIEWS = 700.0
_ENCOUNTERS = 100.0
_ANSWERS = 50.0
_OBJECTS = 200.0
_MANY = 30
"""How strongly each kind of variation is discounted, against 1 for a direction never seen."""
_FEW = 20
_RESEMBLES = (0.2, 0.7)
_FEW_OBJECTS = 1.0
_CUE_POWER = 1.5
_CUE_FEW = 10
_PLAIN_SHARE = 0.4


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
        learnt = cosines_of(centred @ centred.T - discounted @ discounted.T)
        plain = plain_cosines(vectors, self.sizes)
        return np.maximum(1 - learnt + _PLAIN_SHARE * (learnt - plain), 0)

    def _fit(self, memory: Memory) -> None:
        def vector(encounter_id: str) -> Floats:
            return cue_vector(memory.encounters[encounter_id].blocks)

        counts = np.array([len(members) for members in self.sample.objects])
        ids = [i for members in self.sample.objects for i in members]
        vectors = np.stack([vector(i) for i in ids])
        means = np.add.reduceat(vectors, counts.cumsum() - counts) / counts[:, None].astype("f4")
        within = vectors - means.repeat(counts, axis=0)
        # Without generic objects to go by, the centre is trusted as far as there are objects.
        centre = means.sum(axis=0) / np.float32(len(means) + _FEW_OBJECTS)
        between = means - means.mean(axis=0)
        repeats = len(ids) - len(means)
        answers = np.array([vector(a) - vector(b) for a, b in self.sample.same], np.float32)
        views = _view_differences(memory, ids)
        if repeats and len(means) > 1:
            self._scale = self._scale * _cue_trust(within, between, repeats, self.sizes)
        self._centre = centre * self._scale

        def scaled(rows: Floats, strength: float, count: int, few: int = _FEW) -> Floats:
            rows = rows.reshape(-1, len(centre)) * self._scale
            energy = max(float(np.vdot(rows, rows)), 1e-3 * count, 1e-9)
            return rows * np.float32(np.sqrt(strength * count / (count + few) / energy))

        # An object's rows sum to a multiple of its mean, so one row carries both kinds.
        shares = (_commonness((means - centre) * self._scale) / np.sqrt(counts, dtype=np.float32))[
            :, None
        ]
        of_objects = (scaled(between, _OBJECTS, len(means) - 1, _MANY) * shares).repeat(
            counts, axis=0
        )
        rows = np.vstack(
            [
                of_objects + scaled(within, _ENCOUNTERS, repeats),
                scaled(answers, _ANSWERS, len(answers)),
                scaled(views, _VIEWS, len(views)),
            ]
        )
        gram = rows @ rows.T + np.eye(len(rows), dtype=np.float32)
        factor = cholesky(gram, lower=True, check_finite=False)
        self._discount = solve_triangular(factor, rows, lower=True, check_finite=False)


def _commonness(means: Floats) -> Floats:
    """From 0 to 1, how far another object resembles each. What sets a lone one apart must stay."""
    cosines = cosines_of(means @ means.T)
    np.fill_diagonal(cosines, 0)
    return np.asarray(np.interp(cosines.max(axis=1), _RESEMBLES, (0, 1)), np.float32)


def _view_differences(memory: Memory, ids: list[str]) -> Floats:
    """Each encounter's most typical view against its others, the least like it first."""
    views = [memory.encounters[i].views for i in ids]
    pairs = [(own[0], own[at]) for at in (1, 2, 3) for own in views if at < len(own)][:_VIEW_ROWS]
    return np.array([cue_vector(a.blocks) - cue_vector(b.blocks) for a, b in pairs], np.float32)


def _cue_trust(within: Floats, between: Floats, repeats: int, sizes: tuple[int, ...]) -> Floats:
    """A factor for each cue: above 1 if it varies less within objects than the other cues do."""
    starts = np.cumsum(sizes) - sizes
    inner, outer = (np.add.reduceat((x * x).mean(axis=0), starts) + 1e-6 for x in (within, between))
    steadiness = np.log(outer / inner)
    evidence = min(repeats, len(between) - 1)
    trust = _CUE_POWER * evidence / (evidence + _CUE_FEW) * (steadiness - steadiness.mean())
    return np.repeat(np.exp(trust / 2), sizes).astype(np.float32)
