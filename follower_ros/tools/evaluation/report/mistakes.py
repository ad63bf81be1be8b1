"""The worst mistakes, as pictures side by side."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from follower_ros.tools.evaluation.report import page
from follower_ros.tools.evaluation.study import Decision, Study

_SHOWN = 8


class _Mistake(NamedTuple):
    decision: Decision
    other: int
    """The sample that it was taken for, or should have been."""


def section(study: Study, runs: Sequence[Sequence[Decision]]) -> Markup:
    """Each object or pair of objects once, at its most confident mistake in any run."""
    mistakes = [mistake for run in runs for mistake in _mistakes(study, run)]
    confused = _worst(study, [m for m in mistakes if m.decision.known], lambda d: -d.distance)
    missed = _worst(study, [m for m in mistakes if not m.decision.known], lambda d: d.distance)
    blocks = []
    # A recording's report has begun with those of the robot's own run.
    heading = "Encounters that were misjudged" if study.of_recording else "Worst mistakes"
    if confused:
        blocks += [
            page.paragraph("Taken for another object: what was shown, and what it was matched to."),
            page.gallery(_card(study, mistake) for mistake in confused),
        ]
    if missed:
        blocks += [
            page.paragraph("Not recognised: what was shown, and the same object earlier."),
            page.gallery(_card(study, mistake) for mistake in missed),
        ]
    return page.section(heading, *blocks or [page.paragraph("There are none to show.")])


def _mistakes(study: Study, run: Iterable[Decision]) -> Iterator[_Mistake]:
    first: dict[str, int] = {}
    for decision in run:
        earlier = first.setdefault(study.truths[decision.sample], decision.sample)
        other = decision.neighbour if decision.known else earlier if decision.seen else None
        if decision.right == 0 and other is not None and other != decision.sample:
            yield _Mistake(decision, other)


def _worst(
    study: Study, mistakes: list[_Mistake], badness: Callable[[Decision], float]
) -> list[_Mistake]:
    def rank(mistake: _Mistake) -> list[float]:
        values = (round(mistake.decision.confidence, 2), badness(mistake.decision))
        return [0.0 if math.isnan(value) else -value for value in values]

    worst: dict[frozenset[str], _Mistake] = {}
    for mistake in sorted(mistakes, key=rank):
        objects = (study.truths[mistake.decision.sample], study.truths[mistake.other])
        worst.setdefault(frozenset(objects), mistake)
    return list(worst.values())[:_SHOWN]


def _card(study: Study, mistake: _Mistake) -> Markup:
    decision = mistake.decision
    samples = (study.samples[decision.sample], study.samples[mistake.other])
    pictures = [
        (
            s.encounter.views[0].picture,
            s.source if s.truth in s.source else f"{s.truth}, {s.source}",
        )
        for s in samples
    ]
    facts = {"confidence": decision.confidence, "nearest distance": decision.distance}
    caption = ", ".join(f"{name} {v:.2f}" for name, v in facts.items() if not math.isnan(v))
    return page.card(pictures, caption.capitalize())
