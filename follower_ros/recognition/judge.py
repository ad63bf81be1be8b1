"""From an encounter to a decision: candidates, summed log odds, and the one gate for names."""

import logging
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import (
    OPTIONS,
    THRESHOLDS,
    Decision,
    Evidence,
    Judgement,
    Method,
)
from follower_ros.recognition.name_evidence import AT_STAKE, NameEvidence
from follower_ros.recognition.places.evidence import PlaceEvidence
from follower_ros.recognition.records import Candidate
from follower_ros.recognition.verifier import Verifier

_LOG = logging.getLogger(__name__)
_TINY = 1e-9
_UNLIKE = Evidence(math.log(_TINY))


class Followed(NamedTuple):
    """What a thing was taken for before, on the same unbroken track."""

    object_id: str
    confidence: float
    apart: Collection[str] = ()
    """The objects that the operator said, or a shared frame showed, that the track is not."""


class Judge:
    """It changes nothing. The paper's method has thresholds of its own, in place of the gate."""

    def __init__(
        self, memory: Memory, method: Method, places: PlaceEvidence, verifier: Verifier
    ) -> None:
        self._memory, self._method, self._places = memory, method, places
        self.verifier = verifier
        self._names = NameEvidence(memory, verifier)

    def passes(self, confidence: float) -> bool:
        """The gate. Every name that the robot gives, by whatever evidence, has passed it."""
        return confidence >= self._method.settings.name_confidence

    def judge(
        self, encounter: Encounter, excluded: Collection[str], followed: Followed | None = None
    ) -> Judgement:
        """Compare an encounter that is not in memory with all objects but the excluded."""
        found, evidence = self._weigh(encounter, excluded, followed)
        if followed and self._holds(followed, evidence):
            self._add_track(followed, evidence)
        _LOG.debug("Encounter %s: %s", encounter.id, evidence)
        return self._decide(encounter, found, evidence)

    def may_name(self, encounter: Encounter, object_ids: Collection[str]) -> bool:
        """False if looks alone cannot give it one of their names. Far quicker than `judge`."""
        if self._has_own_thresholds:
            return True
        named = self._names.shortlist(encounter, self._method.nearest_named(encounter, ()))
        rough = (self._names.weigh(encounter, i, False) for i in named if i in object_ids)
        return any(one and one.appearance >= AT_STAKE for one in rough)

    def by_appearance(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        """What a lesson resembles. It is quick, and gives no name."""
        found = self._method.candidates(encounter, excluded)[:OPTIONS]
        return Judgement(tuple(found), *self._method.decide(encounter, next(iter(found), None)))

    def compare(
        self, encounter: Encounter, object_id: str, without: Collection[str] = ()
    ) -> Candidate:
        """With one object, less some of its encounters. A named one has its odds for the gate."""
        if not self._is_gated(object_id):
            return self._method.compare(encounter, object_id)
        found, evidence = self._weigh(encounter, (), None, object_id, without)
        return found[object_id]._replace(probability=evidence[object_id].probability)

    def is_sure(self, object_id: str, evidence: Evidence) -> bool:
        """By looks alone."""
        if self._is_gated(object_id):
            return self.passes(evidence._replace(place=0.0, track=0.0).probability)
        return self._has_own_thresholds or evidence.appearance > THRESHOLDS.sure_odds

    def joining_confidence(self, lesson: Encounter, object_id: str) -> float:
        """That an unnamed object is the lesson's thing, less the caution. It is for the gate."""
        if self._has_own_thresholds:
            return 1.0
        evidence = self._names.weigh(lesson, object_id, verify=True) or _UNLIKE
        return evidence._replace(rivals=-THRESHOLDS.joining_caution).probability

    @property
    def _has_own_thresholds(self) -> bool:
        return self._method.settings.method == "paper"

    def _is_gated(self, object_id: str) -> bool:
        return bool(self._memory.objects[object_id].name) and not self._has_own_thresholds

    # Evidence.

    def _weigh(
        self,
        encounter: Encounter,
        excluded: Collection[str],
        followed: Followed | None,
        wanted: str = "",
        without: Collection[str] = (),
    ) -> tuple[dict[str, Candidate], dict[str, Evidence]]:
        """The candidates, and all the evidence on each but its track's."""
        method = self._method
        named = self._names.shortlist(encounter, method.nearest_named(encounter, excluded))
        residents = self._places.residents(encounter, excluded)
        found = {c.object_id: c for c in method.candidates(encounter, excluded)}
        for object_id in (*named, *residents, followed.object_id if followed else wanted):
            if object_id and object_id not in found:
                found[object_id] = method.compare(encounter, object_id)
        at_stake = {*named, *residents, wanted}
        if followed and named[:1] == [followed.object_id] and self.passes(followed.confidence):
            at_stake = set()  # It was verified on this track, and no other name fits better.
        places = self._places.log_odds(encounter, found, residents)
        evidence = {
            i: self._looks(encounter, one, i in at_stake, without)._replace(place=places.get(i, 0))
            for i, one in found.items()
        }
        for object_id in evidence.keys() - {*named, *at_stake}:  # Too many names are nearer.
            if self._is_gated(object_id) and (own := evidence[object_id]).appearance > AT_STAKE:
                evidence[object_id] = own._replace(appearance=AT_STAKE)
        self._add_rivals(encounter, evidence, at_stake)
        return found, evidence

    def _looks(
        self, encounter: Encounter, candidate: Candidate, verify: bool, without: Collection[str]
    ) -> Evidence:
        object_id = candidate.object_id
        if not self._is_gated(object_id):
            return Evidence(float(logit(np.clip(candidate.probability, _TINY, 1 - _TINY))))
        if verify and (verified := self._names.weigh(encounter, object_id, True, without)):
            return verified
        rough = self._names.weigh(encounter, object_id, False, without) or _UNLIKE
        most = float(logit(self._method.settings.name_confidence)) - THRESHOLDS.unverified_margin
        return Evidence(min(rough.appearance, most))

    def _add_rivals(
        self, encounter: Encounter, evidence: dict[str, Evidence], at_stake: Collection[str]
    ) -> None:
        """Names share one probability with each other, with counter-examples and with "unknown"."""
        odds = {i: sum(own) for i, own in evidence.items() if self._is_gated(i)}
        serious = {i: own for i, own in odds.items() if i in at_stake and own > AT_STAKE}
        for object_id, own in odds.items():
            rivals = [0.0, *(other for i, other in serious.items() if i != object_id)]
            if expit(own) >= THRESHOLDS.maybe:
                rivals += self._names.counter_evidence(encounter, object_id)
            evidence[object_id] = evidence[object_id]._replace(rivals=-np.logaddexp.reduce(rivals))

    def _holds(self, followed: Followed, evidence: Mapping[str, Evidence]) -> bool:
        """A track may have slid onto another object, or only now show what the thing is."""
        own, objects = evidence[followed.object_id], self._memory.objects
        if own.place == -math.inf:  # Its twin lies here.
            return False
        anonymous = not (objects[followed.object_id].name or objects[followed.object_id].ignored)
        for object_id, other in evidence.items():
            if object_id == followed.object_id or object_id in followed.apart:
                continue
            if self._is_gated(object_id):
                sure = self.passes(other.probability)
            else:
                sure = other.appearance > max(own.appearance, 0) and self.is_sure(object_id, other)
            gains_a_name = anonymous and objects[object_id].name
            if sure and (gains_a_name or not self._is_plausible(followed.object_id, own)):
                return False
        return True

    def _is_plausible(self, object_id: str, evidence: Evidence) -> bool:
        if self._is_gated(object_id):
            return evidence.probability >= THRESHOLDS.maybe
        return evidence.appearance > 0

    def _add_track(self, followed: Followed, evidence: dict[str, Evidence]) -> None:
        """It is at least as sure as before, whatever side it now shows, and is nothing else."""
        before = float(logit(np.clip(followed.confidence, 0.5, 1 - _TINY)))
        for object_id, own in evidence.items():
            if object_id == followed.object_id:
                evidence[object_id] = own._replace(track=max(before - sum(own), _TINY))
            elif object_id in followed.apart or not self._is_gated(object_id):
                evidence[object_id] = own._replace(track=-math.inf)

    # The decision.

    def _decide(
        self, encounter: Encounter, found: Mapping[str, Candidate], evidence: Mapping[str, Evidence]
    ) -> Judgement:
        def weighed(one: Candidate) -> Candidate:
            own = evidence[one.object_id]
            unchanged = not (any(own[1:]) or self._is_gated(one.object_id))
            return one if unchanged else one._replace(probability=own.probability)

        objects = self._memory.objects
        nearest = sorted(map(weighed, found.values()), key=lambda one: one.distance)
        likeliest = sorted(nearest, key=lambda one: -one.probability)
        named = next((one for one in likeliest if objects[one.object_id].name), None)
        best = next((one for one in likeliest if not self._is_gated(one.object_id)), None)
        doubt = named.probability if named and self._is_gated(named.object_id) else 0.0
        if named and doubt and self.passes(doubt):
            best, decision, confidence = named, Decision.KNOWN, doubt
        elif best and self._is_settled(evidence[best.object_id]):
            decision, confidence = Decision.KNOWN, best.probability
        else:
            decision, confidence = self._method.decide(encounter, best)
            if decision is Decision.EMPTY and doubt >= THRESHOLDS.worth_a_look:
                decision = Decision.NEW
            if decision is Decision.NEW:
                confidence = min(confidence, 1 - doubt)
        if best and decision is Decision.KNOWN:
            nearest.sort(key=lambda one: one is not best)
        shown = 1 if self._has_own_thresholds else OPTIONS
        return Judgement(tuple(nearest[:shown]), decision, confidence, named, evidence)

    def _is_settled(self, evidence: Evidence) -> bool:
        """Its track or its place says which object it is, even in a doubtful box."""
        return evidence.track > 0 or self._places.vouches_for(evidence)
