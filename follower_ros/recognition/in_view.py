"""Naming the boxes of a frame by what recognition last said. The node and the evaluator run it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.sighting import Sighting
from follower_ros.recognition.outcomes import IGNORED

_KEPT = 1024


class Verdict(NamedTuple):
    """As much of a recognition as naming a box takes."""

    encounter_id: str
    final: bool
    status: str
    object_id: str
    name: str
    confidence: float
    maybe: str = ""
    maybe_confidence: float = 0.0


class InView:
    """For one camera. One thread may call `note` while another calls `named`."""

    def __init__(self) -> None:
        self._latest: dict[str, Verdict] = {}
        self._shown: set[str] = set()

    def note(self, verdict: Verdict) -> None:
        known = self._latest.get(verdict.encounter_id)
        # After a restart, recognition may count an open encounter's revisions from lower down.
        if known and known.final > verdict.final:
            return
        self._latest[verdict.encounter_id] = verdict
        if len(self._latest) > _KEPT:
            # Something that stands still keeps its encounter for as long as it is in view.
            del self._latest[next(i for i in self._latest if i not in self._shown)]
        # A rename is announced with one encounter of the object, which need not be in view.
        for shown in filter(None, map(self._latest.get, self._shown)):
            if shown.object_id == verdict.object_id and shown.name != verdict.name:
                self._latest[shown.encounter_id] = shown._replace(name=verdict.name)

    def is_news(self, verdict: Verdict) -> bool:
        """Whether it gives a thing in view a name, or takes one away. Ask before `note`."""
        known = self._latest.get(verdict.encounter_id)
        return verdict.encounter_id in self._shown and verdict.name != (known.name if known else "")

    def named(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        """One frame's sightings with their objects. Of two that claim one, the surer has it."""
        self._shown = {sighting.encounter_id for sighting in sightings}
        heard = self._latest.get
        verdicts = [heard(one.encounter_id) or heard(one.continues) for one in sightings]
        by_confidence = sorted(filter(None, verdicts), key=lambda verdict: verdict.confidence)
        surest = {verdict.object_id: verdict for verdict in by_confidence}
        return [
            _with(sighting, v) if v and (not v.object_id or surest[v.object_id] is v) else sighting
            for sighting, v in zip(sightings, verdicts, strict=True)
        ]


def worth_reporting(named: Sequence[Sighting]) -> list[Sighting]:
    """Not an empty scene, a doubtful stranger, nor what the operator said to ignore."""
    shown = (one for one in named if one.status != IGNORED)
    return [one for one in shown if one.object_id or one.maybe or not one.doubtful]


def _with(sighting: Sighting, verdict: Verdict) -> Sighting:
    return replace(
        sighting,
        object_id=verdict.object_id,
        name=verdict.name,
        status=verdict.status,
        confidence=verdict.confidence,
        maybe=verdict.maybe,
        maybe_confidence=verdict.maybe_confidence,
    )
