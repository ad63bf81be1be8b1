"""Proposals, followed from frame to frame."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from follower_ros.core.encounter import SECOND, Box
from follower_ros.vision.proposals import Proposal, Step
from follower_ros.vision.regions import clipped, holds_centre

_FARTHEST = 1.0
"""How far a box's corners may move between two frames, in lengths of its diagonal."""


class BoxTracker:
    """For proposals in every frame. One without a track continues the nearest earlier box."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self._boxes: dict[str, Box] = {}
        self._seen: dict[str, int] = {}
        self._numbers = numbers or itertools.count(1)

    def emptied(self) -> "BoxTracker":
        return BoxTracker(self._numbers)

    def follow(
        self, step: Step, proposals: Sequence[Proposal] | None, patience: float
    ) -> list[Proposal]:
        """Those in the watched region, each with its track. One is lost after `patience` s."""
        proposals = proposals or ()
        # Some detectors put the class into the id, and then it names no track.
        uses = Counter(proposal.track for proposal in proposals)
        tracks = [p.track if uses[p.track] == 1 else "" for p in proposals]
        unnamed = [at for at, track in enumerate(tracks) if not track]
        earlier = [track for track in self._boxes if track not in tracks]
        pairs = _pairs([proposals[at].box for at in unnamed], [self._boxes[t] for t in earlier])
        for row, at in enumerate(unnamed):
            tracks[at] = earlier[pairs[row]] if row in pairs else f"box-{next(self._numbers)}"

        self._boxes.update(zip(tracks, (proposal.box for proposal in proposals), strict=True))
        self._seen.update(dict.fromkeys(tracks, step.time))
        for track in [t for t, time in self._seen.items() if step.time - time > patience * SECOND]:
            del self._boxes[track], self._seen[track]
        return [
            proposal._replace(box=box, track=track)
            for proposal, track in zip(proposals, tracks, strict=True)
            if holds_centre(step.region, proposal.box)
            and (box := clipped(proposal.box, *step.size))
        ]


def _pairs(boxes: Sequence[Box], earlier: Sequence[Box]) -> dict[int, int]:
    if not boxes or not earlier:
        return {}
    # Imported here because it takes half a second, and most cameras have no detector.
    from scipy.optimize import linear_sum_assignment

    now, before = np.array(boxes, float)[:, None], np.array(earlier, float)[None]
    moved = now[..., :2] - before[..., :2]
    grown = now[..., 2:] - before[..., 2:]
    diagonal = np.minimum(*(np.linalg.norm(b[..., 2:], axis=-1) for b in (now, before)))
    distance = (np.linalg.norm(moved, axis=-1) + np.linalg.norm(moved + grown, axis=-1)) / 2
    cost = np.minimum(distance / np.maximum(diagonal, 1), _FARTHEST)
    rows, columns = linear_sum_assignment(cost**2)
    return {int(r): int(c) for r, c in zip(rows, columns, strict=True) if cost[r, c] < _FARTHEST}
