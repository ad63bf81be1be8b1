"""Detections, followed from frame to frame.

Track ids are random, so none is given twice, by any camera or after any restart. Nothing but
their equality may enter a decision, or a replay would not repeat it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.identity import new_id
from follower_ros.core.observation import Detection
from follower_ros.vision.flow import Floats, Grey, box_motion, carried, differ, flow_image
from follower_ros.vision.overlap import Corners, box_of, corners_of, inside, iou, without_duplicates
from follower_ros.vision.proposals import Step
from follower_ros.vision.regions import clipped, holds_centre
from follower_ros.vision.tuning import TRACK


@dataclass(frozen=True)
class Tracked(Detection):
    """A track as one frame shows it."""

    detected: bool = True
    """The detector gave its box for this very frame. A box that flow carried is not embedded."""
    confirmed: bool = True
    """False while it may be a single keyframe's mistake."""


class BoxTracker:
    """For detections in every frame. One without a track continues the nearest earlier box."""

    def __init__(self) -> None:
        self._boxes: dict[str, Box] = {}
        self._seen: dict[str, int] = {}
        self._ids: dict[str, str] = defaultdict(new_id)
        """Ours for the detector's, which start again when it does."""

    def update(self, step: Step, detections: Sequence[Detection], patience: float) -> list[Tracked]:
        """Those in the watched region. A track is lost after `patience` seconds."""
        # Some detectors put the class into the id, and then it names no track.
        uses = Counter(one.track for one in detections)
        tracks = [one.track if uses[one.track] == 1 else "" for one in detections]
        unnamed = [at for at, track in enumerate(tracks) if not track]
        earlier = [track for track in self._boxes if track not in tracks]
        pairs = _pairs([detections[at].box for at in unnamed], [self._boxes[t] for t in earlier])
        for row, at in enumerate(unnamed):
            tracks[at] = earlier[pairs[row]] if row in pairs else new_id()

        self._boxes.update(zip(tracks, (one.box for one in detections), strict=True))
        self._seen.update(dict.fromkeys(tracks, step.time))
        for track in [t for t, time in self._seen.items() if step.time - time > patience * SECOND]:
            del self._boxes[track], self._seen[track]
            self._ids.pop(track, None)
        return [
            Tracked(box, one.score, one.mask, self._ids[track], one.tight)
            for one, track in zip(detections, tracks, strict=True)
            if holds_centre(step.region, one.box) and (box := clipped(one.box, *step.size))
        ]


@dataclass
class _Track:
    detection: Detection
    """Its last one, with its id and its smoothed score."""
    box: Corners
    anchor: Corners
    """Its last detected box, moved with the scene. Whatever passes before it drags only `box`."""
    detected_at: int
    followed_at: int
    confirmed: bool = False
    misses: int = 0
    """Keyframes in a row that did not detect it."""

    @property
    def is_missing(self) -> bool:
        """One miss is forgiven a box that has hardly moved. Another may have slid off its thing."""
        if self.misses != 1:
            return self.misses > 1
        return bool(iou(self.box[None], corners_of([self.detection.box])) < TRACK.stationary_iou)


class FlowTracker:
    """For detections in keyframes alone. Between them, optical flow carries each box along.

    When a keyframe's detections come late, the tracks are rewound to it, matched there, and
    carried through the frames since. So they end as they would have with no delay.
    """

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._grey: Grey | None = None
        self._scale = 1.0
        self._keyframes: dict[int, tuple[list[_Track], Grey | None]] = {}
        """The state at the one whose detections are awaited, by its time."""
        self._since: list[tuple[int, Grey]] = []

    def predict(self, step: Step) -> Floats:
        """Carry the boxes into this frame. Returns the scene's (3, 3) motion, in pixels."""
        grey, self._scale = flow_image(step.observation.image)
        if self._keyframes:
            self._since.append((step.time, grey))
            if len(self._since) > TRACK.max_replayed:
                del self._since[-2::-2]
        return self._move(step.time, grey)

    def expect(self, step: Step) -> None:
        """The frame that was predicted last is a keyframe."""
        self._keyframes, self._since = {step.time: (list(map(copy, self._tracks)), self._grey)}, []

    @property
    def boxes(self) -> list[Box]:
        """Of every track, missing or not."""
        return [box_of(track.box) for track in self._tracks]

    def update(self, step: Step, detections: Sequence[Detection], patience: float) -> list[Tracked]:
        """For the latest frame or the expected one. Returns what is `visible` in that frame."""
        since = self._since if step.time in self._keyframes else []
        self._tracks, self._grey = self._keyframes.get(step.time, (self._tracks, self._grey))
        self._keyframes, self._since = {}, []
        if step.spots:
            self._match_in_spots(step, detections)
        else:
            self._match(step.time, detections)
        visible = self.visible(step, patience)
        for time, grey in since:
            self._move(time, grey)
        return visible

    def visible(self, step: Step, patience: float) -> list[Tracked]:
        """Those in the watched region. A track that flow has lost for `patience` seconds ends."""
        self._tracks = [
            track
            for track in self._tracks
            if not track.misses or step.time - track.detected_at <= TRACK.lost_track_buffer
            if step.time - track.followed_at <= patience * SECOND
        ]
        return list(filter(None, (_shown(track, step) for track in self._tracks)))

    def _move(self, time: int, grey: Grey) -> Floats:
        tracks, before = self._tracks, self._grey
        if before is None or not differ(before, grey):
            # The older frame is kept, so that a slow drift adds up.
            self._grey = grey if before is None else before
            for track in tracks:
                track.followed_at = time
            return np.eye(3)
        motion = box_motion(before, grey, self._scale, _stacked([t.box for t in tracks]))
        anchors = carried(_stacked([track.anchor for track in tracks]), motion.scene)
        for at, track in enumerate(tracks):
            track.box, track.anchor = motion.boxes[at], anchors[at]
            track.followed_at = time if motion.followed[at] else track.followed_at
        self._grey, self._tracks = grey, [] if motion.cut else tracks
        return motion.scene

    def _match_in_spots(self, step: Step, detections: Sequence[Detection]) -> None:
        """Nothing outside them is found or missed, though the detector may box a neighbour."""
        unseen = [track for track in self._tracks if not _within(track.box, step.spots)]
        self._tracks = [track for track in self._tracks if _within(track.box, step.spots)]
        boxes = corners_of([one.box for one in detections])
        own = (iou(boxes, _stacked([track.box for track in unseen])) < TRACK.min_iou).all(axis=1)
        own &= np.array([_within(box, step.spots) for box in boxes], bool)
        self._match(step.time, list(compress(detections, own)))
        self._tracks += unseen

    def _match(self, time: int, detections: Sequence[Detection]) -> None:
        tracks, boxes = self._tracks, corners_of([one.box for one in detections])
        overlaps = np.maximum(
            iou(boxes, _stacked([track.box for track in tracks])),
            iou(boxes, _stacked([track.anchor for track in tracks])),
        )
        # As in ByteTrack (Zhang et al. 2022), confident boxes are matched first. Otherwise the
        # doubtful track of a hand and its cup may take the cup's box from the cup's own track.
        confident = np.outer(
            [not one.doubtful for one in detections], [not t.detection.doubtful for t in tracks]
        )
        pairs = _assigned(1 - overlaps * confident, 1 - TRACK.min_iou_confident)
        overlaps[list(pairs)] = overlaps[:, list(pairs.values())] = 0
        pairs |= _assigned(1 - overlaps, 1 - TRACK.min_iou)
        for track in tracks:
            track.misses += 1
        for row, (box, one) in enumerate(zip(boxes, detections, strict=True)):
            if row in pairs:
                last = tracks[pairs[row]].detection
                score = last.score + TRACK.score_smoothing * (one.score - last.score)
                smoothed = replace(one, score=score, track=last.track)
                tracks[pairs[row]] = _Track(smoothed, box, box, time, time, confirmed=True)
            else:
                tracks.append(_Track(replace(one, track=new_id()), box, box, time, time))
        # A track that has slid onto another's thing ends there.
        tracks.sort(key=lambda track: track.misses)
        distinct = without_duplicates(_stacked([track.box for track in tracks]))
        self._tracks = [t for at, t in enumerate(tracks) if not t.misses or at in distinct]


def _shown(track: _Track, step: Step) -> Tracked | None:
    """A missing track only waits for its thing to come back."""
    whole = box_of(track.box)
    box = clipped(whole, *step.size)
    if not box or track.is_missing or not holds_centre(step.region, box):
        return None
    if box.width * box.height < TRACK.min_in_frame * whole.width * whole.height:
        return None
    last, detected = track.detection, track.detected_at == step.time
    mask = last.mask if detected else None
    return Tracked(box, last.score, mask, last.track, detected=detected, confirmed=track.confirmed)


def _within(box: Corners, spots: Sequence[Box]) -> bool:
    return bool(inside(box[None], corners_of(spots)).max() >= TRACK.min_in_spot)


def _stacked(boxes: Sequence[Corners]) -> Corners:
    return np.reshape(boxes, (-1, 4))


def _assigned(costs: Floats, limit: float) -> dict[int, int]:
    """Hungarian assignment: a column for each row that has one under the limit."""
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
    return _assigned(distance / np.maximum(diagonal, 1), TRACK.max_step)
