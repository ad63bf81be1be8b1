"""The odds that an encounter shows a named object, from its views and the object's alone.

Nothing that the robot has learnt of other things enters, so a name does not depend on what was
shown first. scripts/fit_name_evidence.py fits the weights.
"""

import math
import weakref
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from follower_ros.core.encounter import SHAPE, Encounter, View
from follower_ros.core.recent import Recent
from follower_ros.recognition.default.cues import cue_sizes
from follower_ros.recognition.default.metric import Appearance, Metric, Point, TrainingSet
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Evidence
from follower_ros.recognition.records import OPERATOR, TEACHING
from follower_ros.recognition.verifier import Pending, Verifier
from follower_ros.recognition.view_quality import faintness, shortcoming, smallness
from follower_ros.vision.matching import Descriptor, Match, match


class Rough(NamedTuple):
    """What is known of an encounter and a reference without verification."""

    bias: float
    log_distance: float
    """Under the prior whitening alone."""
    faintness: float


ROUGH = Rough(bias=-4.89, log_distance=-2.18, faintness=-0.88)
"""The weights where verification cannot run, and for choosing what to verify."""
VERIFIED = (
    Rough(bias=0.9, log_distance=-1.34, faintness=-1.52),
    Match(
        similarity=6.74,
        weakest=7.9,
        middle_weakest=12.91,
        surroundings=-19.55,
        plainness=-32.73,
        middle_plainness=20.64,
        coherence=5.92,
        inliers=0.13,
        inlier_share=5.49,
    ),
)
"""The cues are correlated, so one weight's sign says little by itself."""

AT_STAKE = -3.4
"""The rough log odds from which a name is verified. Raising it saves time, and loses maybes."""
_MOST_VERIFIED = 3
MOST_VIEWS = 4
_POOR_VIEW = -0.5
"""The most log odds that a small, blurred or cut-off view gives: a maybe, and no more."""
_KNOWN_TO_BE_ABOUT = 2.5
"""Log odds for a counter-example: a stranger that has been met is likely to be met again."""
_UNTIL_VERIFIED = 30.0
"""The log odds of a counter-example that has not been compared yet."""


class Reference(NamedTuple):
    """A stored encounter, as it compares with the one being judged."""

    distance: float
    turns: int
    id: str


class NameEvidence:
    def __init__(self, memory: Memory, verifier: Verifier) -> None:
        self._memory, self._verifier = memory, verifier
        self._points: Recent[int, tuple[weakref.ref[Any], Point]] = Recent(256)
        self._references: Recent[tuple[int, int], tuple[object, Reference]] = Recent(256)
        self._matches: Recent[tuple[int, int], tuple[object, Match]] = Recent(64)

    def shortlist(self, encounter: Encounter, object_ids: Sequence[str]) -> list[str]:
        """The nearest few, the nearest first."""
        if len(object_ids) < 2:
            return list(object_ids)
        members = self._memory.members
        return sorted(object_ids, key=lambda i: self._nearest(encounter, members(i)))[
            :_MOST_VERIFIED
        ]

    def weigh(
        self, encounter: Encounter, object_id: str, verify: bool, without: Collection[str] = ()
    ) -> Evidence | None:
        """None if its verification is wanted and not yet done, or if no encounter is left.

        An encounter that the robot itself gave to the object vouches only as far as it was sure.
        """
        assignments = self._memory.assignments
        members = [i for i in self._memory.members(object_id) if i not in without]
        told = [i for i in members if assignments[i].decided_by == OPERATOR] or members[:1]
        if not told:
            return None
        lesson, nearest = self._nearest(encounter, told), self._nearest(encounter, members)
        found = [self._against(encounter, lesson, MOST_VIEWS, verify)]
        if nearest != lesson:
            own = self._against(encounter, nearest, 1, verify)
            found.append(
                own and _at_most(own, logit(max(assignments[nearest.id].confidence, 1e-9)))
            )
        if not all(found):
            return None
        best = max(filter(None, found), key=sum)
        poor = best.looks > _POOR_VIEW and shortcoming(encounter)
        return _at_most(best, _POOR_VIEW) if poor else best

    def counter_evidence(self, encounter: Encounter, object_id: str) -> list[float]:
        """The log odds of the likeliest of the strangers that the operator said it is not."""
        memory = self._memory
        strangers = [
            pair.other(member)
            for member in memory.members(object_id)
            for pair in memory.pairs_of(member)
            if not pair.same and pair.origin != TEACHING
            if not memory.objects[memory.object_of(pair.other(member))].name
        ]
        if not strangers:
            return []
        found = self._against(encounter, self._nearest(encounter, strangers), MOST_VIEWS, True)
        return [found.looks + _KNOWN_TO_BE_ABOUT if found else _UNTIL_VERIFIED]

    def cues(
        self, encounter: Encounter, reference: Reference, views: int, verify: bool
    ) -> tuple[Rough, Match | None]:
        """Raises `Pending`. There is no match unless a name is at stake, and a model is at hand."""
        stored = self._memory.encounters[reference.id]
        view, distance = self._best_view(encounter, stored), reference.distance
        rough = Rough(1.0, math.log(distance + 0.02), faintness(encounter))
        if not verify or np.dot(rough, ROUGH) < AT_STAKE:
            return rough, None
        pictures = [(v.picture, 0) for v in self._memory.with_pictures(stored.id).views[:views]]
        query, *references = self._verifier.descriptors(
            (view.picture, reference.turns), *pictures, of=self._memory.object_of(stored.id)
        )
        matches = [self._match(query, other) for other in references if query and other]
        if not matches:
            return rough, None
        # The view that fits best is compared, but keypoints count in whichever has most.
        return rough, max(matches, key=lambda one: one.similarity)._replace(
            inliers=max(one.inliers for one in matches),
            inlier_share=max(one.inlier_share for one in matches),
        )

    def reference(self, encounter: Encounter, stored_id: str) -> Reference:
        points = self._point(encounter), self._point(self._memory.encounters[stored_id])
        metric = _metric(cue_sizes(encounter.blocks))
        _, found = self._references.recall(
            (id(points[0]), id(points[1])),
            lambda _: (points, Reference(*metric.best_turn(*points), "")),
        )
        return found._replace(id=stored_id)

    def _nearest(self, encounter: Encounter, stored_ids: Sequence[str]) -> Reference:
        return min(self.reference(encounter, i) for i in stored_ids)

    def _against(
        self, encounter: Encounter, reference: Reference, views: int, verify: bool
    ) -> Evidence | None:
        try:
            rough, close = self.cues(encounter, reference, views, verify)
        except Pending:
            return None
        appearance = float(np.dot(rough, ROUGH))
        if close is None:
            return Evidence(appearance)
        verified = np.dot(rough, VERIFIED[0]) + np.dot(close, VERIFIED[1])
        return Evidence(appearance, float(verified) - appearance)

    def _best_view(self, encounter: Encounter, stored: Encounter) -> View:
        """Large, and like the reference. Only a better one is verified again."""
        pictured = [view for view in encounter.views if view.picture] or [*encounter.views[:1]]
        shape = stored.blocks[SHAPE].astype(np.float32)
        return max(
            pictured, key=lambda v: round(float(v.blocks[SHAPE] @ shape) - 0.2 * smallness(v), 1)
        )

    def _point(self, encounter: Encounter) -> Point:
        """An entry's key is the id of features that may be freed, so it holds a weak reference."""
        shape = encounter.blocks[SHAPE]
        held, point = self._points.get(id(shape), (None, None))
        if not (held and point and held() is shape):
            point = _metric(cue_sizes(encounter.blocks)).point(Appearance(encounter))
        self._points[id(shape)] = weakref.ref(shape), point
        return point

    def _match(self, query: Descriptor, other: Descriptor) -> Match:
        """An entry holds what its key is the ids of, so that no id is used again meanwhile."""
        key = id(query), id(other)
        return self._matches.recall(key, lambda _: ((query, other), match(query, other)))[1]


def _at_most(evidence: Evidence, log_odds: float) -> Evidence:
    return evidence._replace(appearance=evidence.appearance - max(evidence.looks - log_odds, 0))


@cache
def _metric(sizes: tuple[int, ...]) -> Metric:
    """With nothing learnt."""
    nothing: dict[str, Appearance] = {}
    return Metric(nothing.__getitem__, TrainingSet((), ()), sizes, Tuning())
