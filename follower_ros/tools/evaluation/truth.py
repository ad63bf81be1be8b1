"""What labelled spans say of an encounter. Only the simulated operator and the metrics ask."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from follower_ros.core.encounter import Box, Encounter
from follower_ros.sources.recording import Span
from follower_ros.tools.evaluation.simulated_operator import NOTHING
from follower_ros.vision.overlap import box_iou

OUTSIDE = Span(0, 0, NOTHING)
SAME_BOX = 0.5
"""The intersection over union from which two boxes are taken to hold the same thing."""


class Labels:
    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._starts = np.array([span.start for span in spans], np.int64)
        self._ends = np.array([span.end for span in spans], np.int64)

    def during(self, start: int, end: int) -> list[Span]:
        """The spans that hold some stamp from `start` up to, but without, `end`."""
        meet = (self._starts < end) & (self._ends > start)
        return [self._spans[at] for at in np.flatnonzero(meet).tolist()]

    def shown_by(self, encounter: Encounter) -> Span | None:
        """The span that its picture shows, or `OUTSIDE`. None if the labels cannot tell.

        A span without an outline means the only thing in view, or the one in the middle.
        """
        view = encounter.views[0]
        spans = self.during(view.stamp, view.stamp + 1)
        if not spans:
            return OUTSIDE
        overlaps = [box_iou(span.outline, view.box) if span.outline else 0.0 for span in spans]
        if max(overlaps) >= SAME_BOX:
            return spans[int(np.argmax(overlaps))]
        held_up = not encounter.visible_with or _covers_middle(view.box, encounter.frame_size)
        return spans[0] if len(spans) == 1 and not spans[0].outline and held_up else None

    def alone(self) -> list[Span]:
        """Those that have the view to themselves for at least half their time, cut to that."""
        found = []
        for span in (span for span in self._spans if not span.outline):
            free, gaps = span.start, []
            for other in self.during(span.start, span.end):
                if other is not span:
                    gaps.append((free, other.start))
                    free = max(free, other.end)
            start, end = max([*gaps, (free, span.end)], key=lambda gap: gap[1] - gap[0])
            if 2 * (end - start) >= span.end - span.start:
                found.append(replace(span, start=start, end=end))
        return sorted(found, key=lambda span: span.start)


def _covers_middle(box: Box, size: tuple[int, int]) -> bool:
    return box.x <= size[0] / 2 <= box.x + box.width and box.y <= size[1] / 2 <= box.y + box.height
