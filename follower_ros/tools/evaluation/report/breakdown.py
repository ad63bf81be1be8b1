"""Right and wrong names by their confidence, and by the size of their box."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from follower_ros.tools.evaluation import metrics
from follower_ros.tools.evaluation.report import page

_CONFIDENCES = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95)
_SIDES = (0, 32, 64, 128, math.inf)


class Naming(NamedTuple):
    right: bool
    confidence: float
    side: float
    """Pixels, of a square as large as its box."""


def side_of(box: Sequence[float]) -> float:
    return math.sqrt(box[2] * box[3])


def section(
    given: Sequence[Naming], all_namings: Sequence[Naming], lowest: float, missed: Sequence[float]
) -> Markup:
    """`all_namings` reach down to the confidence `lowest`. `missed` are sides, where known."""
    if not all_namings:
        return Markup()
    total = sum(one.right for one in given) + len(missed)

    def counts(namings: Sequence[Naming], possible: int) -> list[page.Cell]:
        right = sum(one.right for one in namings)
        cells: list[page.Cell] = [right, len(namings) - right, metrics.share(right, len(namings))]
        return cells + [metrics.share(right, possible)] * bool(missed)

    def of_size(low: float, high: float) -> list[page.Cell]:
        own = [one for one in given if low <= one.side < high]
        possible = sum(one.right for one in own) + sum(low <= side < high for side in missed)
        return [f"{low} to {high}" if high < math.inf else f"{low} or more", *counts(own, possible)]

    header = ["Right", "Wrong", "Precision"] + ["Recall"] * bool(missed)
    by_confidence: list[list[page.Cell]] = [
        [Decimal(str(least)), *counts([n for n in all_namings if n.confidence >= least], total)]
        for least in _CONFIDENCES
        if least >= lowest
    ]
    return page.section(
        "By confidence and size",
        page.row(
            page.table(
                ["name_confidence", *header],
                by_confidence,
                "The names of this run that reach it. A run with that setting would also learn"
                " other things, and so may differ.",
            ),
            page.table(
                ["Box, in pixels", *header],
                [of_size(*pair) for pair in pairwise(_SIDES)],
                "By the side of a square of the box's area.",
            ),
        ),
    )
