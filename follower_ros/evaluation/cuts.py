"""How well the automatic cutting matches labelled spans, and what becomes of the time between."""

import bisect
import math
from collections.abc import Sequence

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.evaluation import metrics
from follower_ros.evaluation.study import Decision, Study
from follower_ros.sources.labels import Span, span_at

_MINUTE, _HOUR = 60 * SECOND, 3600 * SECOND
_SHORTEST = 10 * SECOND
"""Of footage from which an hourly rate is worked out."""
_SLACK = SECOND // 4
"""Nobody labels the moment at which an object leaves more exactly than this."""


def cutting_scores(encounters: Sequence[Encounter], spans: Sequence[Span]) -> dict[str, float]:
    """An encounter belongs to the span in which its picture was taken."""
    homes = [span_at(spans, encounter.views[0].stamp) for encounter in encounters]
    found = set(homes) - {None}
    return {
        "spans_found": metrics.share(len(found), len(spans)),
        "encounters_per_span": metrics.share(sum(map(bool, homes)), len(found)),
        "mixed_encounters": metrics.mean(len(_objects(one, spans)) > 1 for one in encounters),
        "encounters_outside": metrics.mean(home is None for home in homes),
    }


def junk_scores(study: Study, decisions: Sequence[Decision], duration: int) -> dict[str, float]:
    """What came of the `duration` nanoseconds outside every span."""
    outside = [decision for decision in decisions if not study.truths[decision.sample]]
    real = {decision.object_id for decision in decisions if study.truths[decision.sample]}
    earlier = {row.id for row in study.stored}
    objects = len({decision.object_id for decision in outside} - real - earlier - {""})
    return {
        "unlabelled_minutes": duration / _MINUTE,
        "junk_objects": objects,
        "junk_objects_per_hour": objects * _HOUR / duration if duration >= _SHORTEST else math.nan,
        "junk_questions": sum(decision.asked for decision in outside),
    }


def _objects(encounter: Encounter, spans: Sequence[Span]) -> set[str]:
    first = bisect.bisect_right(spans, encounter.start + _SLACK, key=lambda span: span.end)
    last = bisect.bisect_right(spans, encounter.end - _SLACK, key=lambda span: span.start)
    return {span.object for span in spans[first:last]}
