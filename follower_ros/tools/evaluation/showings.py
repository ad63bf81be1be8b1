"""Labelled spans against what the robot did by itself: its cuts, and what it made of each span."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.identity import name_key
from follower_ros.sources.recording import Span
from follower_ros.tools.evaluation import metrics
from follower_ros.tools.evaluation.study import Decision, Study
from follower_ros.tools.evaluation.truth import OUTSIDE, Labels

OUTCOMES = FOUND, MISSED, MISNAMED, UNDECIDED = "found", "missed", "misnamed", "undecided"

_MINUTE, _HOUR = 60 * SECOND, 3600 * SECOND
_SHORTEST = 10 * SECOND
"""Of footage from which an hourly rate is worked out."""
_SLACK = SECOND // 4
"""Nobody labels the moment at which an object leaves more exactly than this."""


class Names:
    """The names that were in view in each frame, and which of them no span bears out."""

    def __init__(self, frames: Iterable[tuple[int, set[str]]], spans: Sequence[Span]) -> None:
        shared = functools.cache(lambda names: names)  # Most frames have the names of the last.
        rows = [(stamp, shared(frozenset(map(name_key, names)))) for stamp, names in frames]
        self._stamps = np.array([stamp for stamp, _ in rows], np.int64)
        self._shown = [names for _, names in rows]
        self._wrong = list(self._shown)
        for span in spans:
            # A name stays until the next look has been recognised.
            for at in self._between(span.start - _SLACK, span.end + 2 * _SLACK):
                self._wrong[at] = shared(self._wrong[at] - {name_key(span.object)})

    @property
    def precision(self) -> float:
        return 1 - metrics.share(sum(map(len, self._wrong)), sum(map(len, self._shown)))

    def outcome(self, span: Span) -> str:
        """Of an object that has a name. It is misnamed if a wrong one stood longer than its own."""
        frames, name = self._between(span.start, span.end), name_key(span.object)
        own = sum(name in self._shown[at] for at in frames)
        wrong = sum(bool(self._wrong[at]) and name not in self._shown[at] for at in frames)
        return MISNAMED if wrong > own else FOUND if own else MISSED

    def is_wrong(self, name: str, start: int, end: int) -> bool:
        """Whether no span bears it out for most of the time that it stood between those stamps."""
        frames, key = self._between(start, end + 1), name_key(name)
        shown, wrong = (sum(key in own[at] for at in frames) for own in (self._shown, self._wrong))
        return 2 * wrong > shown

    def _between(self, start: int, end: int) -> range:
        return range(*np.searchsorted(self._stamps, (start, end)).tolist())


def outcomes(
    study: Study,
    decisions: Sequence[Decision],
    spans: Sequence[Span],
    names: Names,
    known: set[str],
) -> tuple[dict[str, Counter[str]], list[Decision]]:
    """For each object, how often each outcome was met, and a wrong decision for each misnamed span
    of an object with no name. `known` holds the keys of the names taught.

    An object with no name is found when it gets an id, and misnamed when that is another's.
    """
    labels = Labels(spans)
    labelled = [d for d in decisions if study.truths[d.sample] and d.object_id]
    owners = metrics.owners(
        [study.truths[d.sample] for d in labelled], [d.object_id for d in labelled]
    )
    verdicts: dict[Span, Counter[str]] = {span: Counter() for span in spans}
    errors: dict[Span, Decision] = {}
    for decision in (decision for decision in decisions if decision.object_id):
        encounter = study.samples[decision.sample].encounter
        if (span := labels.shown_by(encounter)) is None:
            for each in labels.during(encounter.views[0].stamp, encounter.views[0].stamp + 1):
                verdicts[each][UNDECIDED] += not each.outline
        elif span is not OUTSIDE:
            wrong = decision.name or owners[decision.object_id] != span.object
            verdicts[span][MISNAMED if wrong else FOUND] += 1
            errors |= {span: decision} if wrong and name_key(span.object) not in known else {}
    found: dict[str, Counter[str]] = {span.object: Counter() for span in spans}
    for span, own in verdicts.items():
        if name_key(span.object) in known:
            outcome = names.outcome(span)
        elif own[FOUND] or own[MISNAMED]:
            outcome = MISNAMED if own[MISNAMED] > own[FOUND] else FOUND
        else:
            outcome = UNDECIDED if own[UNDECIDED] else MISSED
        found[span.object][outcome] += 1
        if outcome != MISNAMED:
            errors.pop(span, None)
    return found, list(errors.values())


def cutting_scores(encounters: Sequence[Encounter], spans: Sequence[Span]) -> dict[str, float]:
    """An encounter belongs to the span that its picture shows."""
    labels = Labels(spans)
    homes = [labels.shown_by(encounter) for encounter in encounters]
    inside = [home for home in homes if home and home is not OUTSIDE]
    return {
        "spans_found": metrics.share(len(set(inside)), len(spans)),
        "encounters_per_span": metrics.share(len(inside), len(set(inside))),
        "mixed_encounters": metrics.mean(_mixed(encounters, Labels(labels.alone()))),
        "encounters_outside": metrics.mean(home is OUTSIDE for home in homes),
    }


def junk_scores(study: Study, decisions: Sequence[Decision], duration: int) -> dict[str, float]:
    """What came of the `duration` nanoseconds outside every span."""
    inside = [sample.truth or sample.undecided for sample in study.samples]
    outside = [decision for decision in decisions if not inside[decision.sample]]
    real = {decision.object_id for decision in decisions if inside[decision.sample]}
    earlier = {row.id for row in study.stored} | {d.object_id for d in decisions if d.name}
    objects = len({decision.object_id for decision in outside} - real - earlier - {""})
    return {
        "unlabelled_minutes": duration / _MINUTE,
        "junk_objects": objects,
        "junk_objects_per_hour": per_hour(objects, duration),
        "junk_questions": sum(decision.asked for decision in outside),
    }


def per_hour(number: int, duration: int) -> float:
    return number * _HOUR / duration if duration >= _SHORTEST else math.nan


def _mixed(encounters: Sequence[Encounter], alone: Labels) -> Iterator[bool]:
    """Whether each reaches across two objects that were shown one after the other."""
    for one in encounters:
        yield len({span.object for span in alone.during(one.start + _SLACK, one.end - _SLACK)}) > 1
