"""Proposals, followed from frame to frame.

Track ids are random, so none is given twice, by any camera or after any restart. Nothing but
their equality may enter a decision, or a replay would not repeat it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import OBJECT_LIKE, SECOND, Box
from follower_ros.core.identity import new_id
from follower_ros.vision.flow import Flow, carried
from follower_ros.vision.overlap import Corners, box_of, corners_of, iou, without_duplicates
from follower_ros.vision.proposals import Proposal, Step
from follower_ros.vision.regions import clipped, holds_centre

_FARTHEST = 1.0
"""How far a box's corners may move between two frames, in lengths of its diagonal."""
_LEAST_OVERLAP = 0.4
"""Of a proposal with the track that it confirms, as intersection over union."""
_LEAST_OVERLAP_OF_THINGS = 0.25
"""Where both are object-like. A followed box keeps its shape while its thing tilts, and falls
behind when the camera is slow."""
_LEAST_IN_FRAME = 0.4
_LONGEST_UNCONFIRMED = 3 * SECOND
_SMOOTHING = 0.5
_HARDLY_MOVED = 0.5


class Tracker(Protocol):
    def follow(
        self, step: Step, proposals: Sequence[Proposal] | None, patience: float
    ) -> list[Proposal]:
        """Those in the watched region, each with its track. One is lost after `patience` s."""


class BoxTracker:
    """For proposals in every frame. One without a track continues the nearest earlier box."""

    def __init__(self) -> None:
        self._boxes: dict[str, Box] = {}
        self._seen: dict[str, int] = {}
        self._ids: dict[str, str] = defaultdict(new_id)
        """Ours for the proposer's, which start again when a detector does."""

    def follow(
        self, step: Step, proposals: Sequence[Proposal] | None, patience: float
    ) -> list[Proposal]:
        proposals = proposals or ()
        # Some detectors put the class into the id, and then it names no track.
        uses = Counter(proposal.track for proposal in proposals)
        tracks = [p.track if uses[p.track] == 1 else "" for p in proposals]
        unnamed = [at for at, track in enumerate(tracks) if not track]
        earlier = [track for track in self._boxes if track not in tracks]
        pairs = _pairs([proposals[at].box for at in unnamed], [self._boxes[t] for t in earlier])
        for row, at in enumerate(unnamed):
            tracks[at] = earlier[pairs[row]] if row in pairs else new_id()

        self._boxes.update(zip(tracks, (proposal.box for proposal in proposals), strict=True))
        self._seen.update(dict.fromkeys(tracks, step.time))
        for track in [t for t, time in self._seen.items() if step.time - time > patience * SECOND]:
            del self._boxes[track], self._seen[track]
            self._ids.pop(track, None)
        return [
            proposal._replace(box=box, track=self._ids[track])
            for proposal, track in zip(proposals, tracks, strict=True)
            if holds_centre(step.region, proposal.box)
            and (box := clipped(proposal.box, *step.size))
        ]


@dataclass
class _Track:
    name: str
    box: Corners
    anchor: Corners
    """Its last confirmed box, moved with the scene. Whatever passes before it drags only `box`."""
    objectness: float
    confirmed_at: int
    followed_at: int
    confirmations: int = 1
    misses: int = 0
    """Keyframes in a row that did not confirm it."""

    def __post_init__(self) -> None:
        self._confirmed = self.box

    @property
    def is_missing(self) -> bool:
        """One miss is forgiven a box that has hardly moved. Another may have slid off its thing."""
        stayed = (
            iou(self.box[None], self._confirmed[None])[0, 0] >= _HARDLY_MOVED if self.misses else 1
        )
        return self.misses > 1 or not stayed

    def confirm(self, time: int, box: Corners, objectness: float) -> None:
        self.box = self.anchor = self._confirmed = box
        self.objectness += _SMOOTHING * (objectness - self.objectness)
        self.confirmed_at = self.followed_at = time
        self.confirmations, self.misses = self.confirmations + 1, 0


class FlowTracker:
    """For proposals in keyframes alone. Between them, optical flow carries each box along."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._flow = Flow()

    def follow(
        self, step: Step, proposals: Sequence[Proposal] | None, patience: float
    ) -> list[Proposal]:
        if step.sampled:
            self._move(step)
        if proposals is not None:
            self._confirm(step.time, proposals)
        self._tracks = [
            track
            for track in self._tracks
            if not track.misses or step.time - track.confirmed_at <= _LONGEST_UNCONFIRMED
            if step.time - track.followed_at <= patience * SECOND
        ]
        shown = (_shown(track, step) for track in self._tracks)
        return [proposal for proposal in shown if proposal]

    def _move(self, step: Step) -> None:
        tracks = self._tracks
        motion = self._flow.advance(step.observation.image, _stacked([t.box for t in tracks]))
        if motion is None:
            for track in tracks:
                track.followed_at = step.time
        elif motion.scene is None and not motion.followed.any():
            self._tracks = []
        else:
            anchors = _stacked([track.anchor for track in tracks])
            anchors = anchors if motion.scene is None else carried(anchors, motion.scene)
            for track, box, anchor, followed in zip(
                tracks, motion.boxes, anchors, motion.followed, strict=True
            ):
                track.box, track.anchor = box, anchor
                track.followed_at = step.time if followed else track.followed_at

    def _confirm(self, time: int, proposals: Sequence[Proposal]) -> None:
        tracks, boxes = self._tracks, corners_of([proposal.box for proposal in proposals])
        overlaps = np.maximum(
            iou(boxes, _stacked([track.box for track in tracks])),
            iou(boxes, _stacked([track.anchor for track in tracks])),
        )
        # As in ByteTrack (Zhang et al. 2022), confident boxes are matched first. Otherwise the
        # doubtful track of a hand and its cup may take the cup's box from the cup's own track.
        things = np.outer(
            [not proposal.doubtful for proposal in proposals],
            [track.objectness >= OBJECT_LIKE for track in tracks],
        )
        pairs = _assigned(1 - overlaps * things, 1 - _LEAST_OVERLAP_OF_THINGS)
        overlaps[list(pairs)] = overlaps[:, list(pairs.values())] = 0
        pairs |= _assigned(1 - overlaps, 1 - _LEAST_OVERLAP)
        for track in tracks:
            track.misses += 1
        for row, (box, proposal) in enumerate(zip(boxes, proposals, strict=True)):
            objectness = proposal.objectness or 0.0
            if row in pairs:
                tracks[pairs[row]].confirm(time, box, objectness)
            else:
                tracks.append(_Track(new_id(), box, box, objectness, time, time))
        # A track that has slid onto another's thing ends there.
        tracks.sort(key=lambda track: track.misses)
        distinct = without_duplicates(_stacked([track.box for track in tracks]))
        self._tracks = [t for at, t in enumerate(tracks) if not t.misses or at in distinct]


def _shown(track: _Track, step: Step) -> Proposal | None:
    """A missing track only waits for its thing to come back."""
    whole = box_of(track.box)
    box = clipped(whole, *step.size)
    if not box or track.is_missing or not holds_centre(step.region, box):
        return None
    if box.width * box.height < _LEAST_IN_FRAME * whole.width * whole.height:
        return None
    confirmed, steady = track.confirmed_at == step.time, track.confirmations > 1
    return Proposal(box, track.objectness, track.name, confirmed, steady)


def _stacked(boxes: Sequence[Corners]) -> Corners:
    return np.reshape(boxes, (-1, 4))


def _assigned(costs: NDArray[np.float64], limit: float) -> dict[int, int]:
    """A column for each row that has one under the limit, at the least cost in all."""
    if not costs.size:
        return {}
    # Imported here because it takes half a second, and the centre's one box does without.
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.minimum(costs, limit) ** 2)
    return {int(r): int(c) for r, c in zip(rows, columns, strict=True) if costs[r, c] < limit}


def _pairs(boxes: Sequence[Box], earlier: Sequence[Box]) -> dict[int, int]:
    if not boxes or not earlier:
        return {}
    now, before = np.array(boxes, float)[:, None], np.array(earlier, float)[None]
    moved = now[..., :2] - before[..., :2]
    grown = now[..., 2:] - before[..., 2:]
    diagonal = np.minimum(*(np.linalg.norm(b[..., 2:], axis=-1) for b in (now, before)))
    distance = (np.linalg.norm(moved, axis=-1) + np.linalg.norm(moved + grown, axis=-1)) / 2
    return _assigned(distance / np.maximum(diagonal, 1), _FARTHEST)
