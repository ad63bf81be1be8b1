"""Which frames of a scene the detector runs on. Times are nanoseconds."""

from collections import deque
from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np

from follower_ros.core.encounter import SECOND, Box, Image
from follower_ros.vision.flow import Floats, carried, grid
from follower_ros.vision.frame_selection import Budget, Need, Selector
from follower_ros.vision.overlap import Corners, box_of, corners_of, iou
from follower_ros.vision.proposals import Found, Step
from follower_ros.vision.regions import clipped, cut_out
from follower_ros.vision.thumbnails import Thumbnail, shrunk, thumbnail_of
from follower_ros.vision.tracking import Tracked
from follower_ros.vision.tuning import KEYFRAME, SELECT

_NOVELTY_SIDE = 160
_TOUCHES = 0.2


class Action(Enum):
    TRACK = auto()
    DETECT = auto()
    SPOT = auto()
    """Something has just come or gone, and the detector looks there alone."""
    REUSE = auto()
    """Nothing has changed since the last keyframe, so its detections hold for this frame."""


class KeyframeSelector:
    """For one unbroken run of frames, and one watched region."""

    def __init__(self, region: Box) -> None:
        self.region = region
        self._selector, self._budget = Selector(), Budget()
        self._novelty, self._settling = _Novelty(region), Settling()
        self._capturing, self._detected_at = False, -np.inf
        self._unconfirmed = self._people = False
        self._spot_budget = Budget()
        self.spots: list[Box] = []
        """Of the frame that was just chosen: where the detector should look, if not everywhere."""

    def note(self, tracks: Sequence[Tracked], found: Found) -> None:
        """What the latest keyframe left."""
        self._people = found.people
        least = KEYFRAME.large_share * self.region.width * self.region.height
        new = (one for one in tracks if not (one.confirmed or one.doubtful))
        self._unconfirmed = any(one.box.width * one.box.height >= least for one in new)

    def decide(
        self,
        step: Step,
        scene: Floats,
        boxes: Sequence[Box],
        rate: float,
        min_change: float,
        busy: bool,
    ) -> Action:
        """`scene` is the (3, 3) motion since the frame before, `boxes` are the tracks', and `rate`
        is keyframes a second.

        While the models are `busy` a keyframe is put off, so they always get the newest frame.
        """
        if step.capturing and not self._capturing:  # However short, a capture gets detections.
            self._budget, self._detected_at = Budget(), -np.inf
        self._capturing, selector = step.capturing, self._selector
        rate *= 2 if step.capturing else 1
        image = cut_out(step.observation.image, step.region)
        thumbnail = thumbnail_of(image)
        self._novelty.move(scene)
        if not self._settling.admits(step.time, thumbnail) and not step.capturing:
            return Action.TRACK
        need = selector.need(step.time, thumbnail, min_change / KEYFRAME.change_divisor)
        if not selector.up_to_date:
            self._novelty.compare(step.time, image)
        if busy:
            return Action.TRACK
        if rate < SELECT.sample_rate and self._looks_at_spots(step, boxes, rate):
            selector.calm()
            return Action.SPOT
        if (outrun := self._is_outrun(step, need, rate)) or self._is_due(step, need, rate):
            self.spots = []
            selector.embedded(step.time)
            self._novelty.reset()
            self._budget = Budget() if outrun else self._budget
            self._budget.spend(step.time, 1, rate)
            self._detected_at = step.time
            return Action.DETECT
        if selector.up_to_date and step.time - self._detected_at >= round(SECOND / rate / 2):
            self._detected_at = step.time
            return Action.REUSE
        return Action.TRACK

    def _looks_at_spots(self, step: Step, boxes: Sequence[Box], rate: float) -> bool:
        """Not among people: what is worn, and where a face ends, shows only on a whole person."""
        spots = list(
            filter(None, (clipped(s, *step.size) for s in self._novelty.take_spots(boxes)))
        )
        area = sum(spot.width * spot.height for spot in spots)
        small = 0 < area <= KEYFRAME.max_spot_share * self.region.width * self.region.height
        ready = np.isfinite(self._detected_at) and not (self._people or step.capturing)
        if not (small and ready and self._spot_budget.allows(step.time, Need.URGENT, rate, 1)):
            return False
        self._spot_budget.spend(step.time, 1, rate)
        self.spots = spots
        return True

    def _is_outrun(self, step: Step, need: Need, rate: float) -> bool:
        """In a quick pan, a thing would cross the picture before two keyframes had seen it."""
        waited = step.time - self._selector.embedded_at >= KEYFRAME.pan_period * SECOND / rate
        enough = KEYFRAME.pan_entered / (KEYFRAME.pan_haste if self._unconfirmed else 1)
        return waited and need is not Need.NONE and self._novelty.entered >= enough

    def _is_due(self, step: Step, need: Need, rate: float) -> bool:
        period, urgent = SECOND / rate, need is Need.URGENT
        periods = KEYFRAME.sliding_periods if rate < SELECT.sample_rate else 0
        overdue = step.time - self._selector.embedded_at >= periods * period
        # A sudden change may have its keyframe early, but never right after another.
        allowed = self._budget.allows(step.time + urgent * round(period / 2), need, rate)
        return allowed and (urgent or overdue or step.capturing or self._novelty.is_news)


class _Novelty:
    """How much of a region is new since `reset`: come into view, or changed in itself."""

    def __init__(self, region: Box) -> None:
        self._scale = scale = min(_NOVELTY_SIDE / max(*region[2:], 1), 1)
        self._to_small = np.diag([scale, scale, 1]) @ [
            [1, 0, -region.x],
            [0, 1, -region.y],
            [0, 0, 1],
        ]
        self._size = scale * np.array(region[2:])
        self._last: Image | None = None
        self._since_last = np.eye(3)
        self._patches: Corners = np.zeros((0, 4))
        """That have changed all at once, in the small image's pixels."""
        self._patched_at = -np.inf
        self.reset()

    def reset(self) -> None:
        self._changed, self._since_reset = 0.0, np.eye(3)
        self._patches = self._patches[:0]

    def take_spots(self, tracks: Sequence[Box]) -> list[Box]:
        """Round each patch, a box of the frame that also holds the tracks which it touches."""
        patches, self._patches = self._patches, self._patches[:0]
        boxes, spots = corners_of(tracks), []
        border = KEYFRAME.spot_border * self._size.max() / self._scale * np.array([-1, -1, 1, 1])
        for patch in carried(patches, np.linalg.inv(self._to_small)):
            parts = np.vstack([patch, boxes[iou(patch[None], boxes)[0] > _TOUCHES]])
            spots.append(box_of(np.r_[parts[:, :2].min(axis=0), parts[:, 2:].max(axis=0)] + border))
        return spots

    @property
    def entered(self) -> float:
        corners = grid(2, 0) * self._size
        moved = corners @ self._since_reset[:2, :2].T + self._since_reset[:2, 2]
        return float(np.abs((moved - corners) / self._size).max())

    @property
    def is_news(self) -> bool:
        return self._changed >= KEYFRAME.min_changed or self.entered >= KEYFRAME.min_entered

    def move(self, scene: Floats) -> None:
        small = self._to_small @ scene @ np.linalg.inv(self._to_small)
        self._since_last, self._since_reset = small @ self._since_last, small @ self._since_reset
        self._patches = carried(self._patches, small)

    def compare(self, time: int, image: Image) -> None:
        """Add the share of it that differs from the last one, after the camera's motion."""
        now = np.asarray(cv2.blur(shrunk(image, self._scale), (3, 3)), np.uint8)
        if self._last is not None:
            size, keep = now.shape[1::-1], cv2.BORDER_TRANSPARENT
            old = cv2.warpAffine(
                self._last, self._since_last[:2], size, now.copy(), borderMode=keep
            )
            differs = cv2.absdiff(old, now).reshape(-1, 3) > KEYFRAME.changed_levels
            changed = (differs[:, 0] | differs[:, 1] | differs[:, 2]).reshape(now.shape[:2])
            self._changed += float(changed.mean())
            self._note_patches(time, changed.astype(np.uint8))
        self._last, self._since_last = now, np.eye(3)

    def _note_patches(self, time: int, changed: Image) -> None:
        solid = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((KEYFRAME.spot_side,) * 2))
        if solid.any():
            if time - self._patched_at > KEYFRAME.spot_quiet:
                joined = cv2.dilate(solid, np.ones((2 * KEYFRAME.spot_side + 1,) * 2))
                self._patches = corners_of(
                    cv2.connectedComponentsWithStats(joined)[2][1:, :4].tolist()
                )
            self._patched_at = time


class Settling:
    """Holds frames back while the exposure swings or a knock blurs them, but not for ever."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Thumbnail]] = deque()
        self._settled_at = 0

    def admits(self, time: int, now: Thumbnail) -> bool:
        while self._recent and time - self._recent[0][0] > KEYFRAME.blur_window:
            self._recent.popleft()
        if not any(self._is_worse(now, before, time - then) for then, before in self._recent):
            self._settled_at = time
        self._recent.append((time, now))
        return not 0 < time - self._settled_at <= KEYFRAME.max_unsettled

    @staticmethod
    def _is_worse(now: Thumbnail, before: Thumbnail, age: int) -> bool:
        gain = now.brightness / before.brightness
        if max(gain, 1 / gain) > KEYFRAME.max_exposure_gain:
            worse = age <= KEYFRAME.exposure_window
        else:
            worse = now.sharpness < SELECT.blurred * before.sharpness
        return worse and now.correlation(before) >= SELECT.same_view
