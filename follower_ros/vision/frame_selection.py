"""Which frames are decoded, and which tracks in them are embedded. Times are nanoseconds."""

from collections import deque
from collections.abc import Container, Sequence
from enum import IntEnum

from follower_ros.core.encounter import SECOND
from follower_ros.sources.timeline import Moment
from follower_ros.vision.proposals import Pace, Proposal, Step
from follower_ros.vision.regions import cut_out
from follower_ros.vision.thumbnails import SAME_VIEW, Thumbnail, thumbnail_of

_SAMPLE_RATE = 17.0
"""Frames decoded per second at most: every other one of a 30 Hz camera."""
_LONGEST_WAIT = 10 * SECOND
"""What a track that was never embedded counts as having waited."""
_SUDDEN_RATIO = 2.0
_SUDDEN_LEVELS = 0.5
_BLURRED = 0.5
_BLUR_PATIENCE = SECOND // 2
_SMOOTHING = 0.25
_MUCH = 0.7
_SWING, _SETTLING = 1.12, 6 * SECOND // 10
"""An exposure has settled when it has changed by less than this factor for this long."""
_KNOCK = 9 * SECOND // 10
"""For this long, a frame is blurred by comparison with a sharp one."""
_LONGEST_UNSETTLED = 3 * SECOND


class Need(IntEnum):
    NONE = 0
    """A near-duplicate of the last embedded frame, or blurred."""
    ORDINARY = 1
    URGENT = 2
    """Something has just appeared."""


class Selector:
    """Whether one track shows anything that its last embedding did not."""

    def __init__(self) -> None:
        self.embedded_at = -_LONGEST_WAIT
        self.up_to_date = False
        """The latest frame was embedded, or is a near-duplicate of the one that was."""
        self._embedded: Thumbnail | None = None
        self._latest: Thumbnail | None = None
        self._usual_step = self._usual_sharpness = 0.0
        self._sharp_at = 0
        self._urgent = False
        self._looks, self._unlike = 0, 1.0

    def need(self, time: int, thumbnail: Thumbnail, min_change: float) -> Need:
        step = thumbnail.distance(self._latest) if self._latest else 0.0
        self._urgent |= step > _SUDDEN_LEVELS + _SUDDEN_RATIO * self._usual_step
        if thumbnail.sharpness >= _BLURRED * self._usual_sharpness:
            self._sharp_at = time
            self._usual_sharpness += _SMOOTHING * (thumbnail.sharpness - self._usual_sharpness)
        elif time - self._sharp_at > _BLUR_PATIENCE:
            # It is the scene that has less detail, not the frame.
            self._sharp_at, self._usual_sharpness = time, thumbnail.sharpness
        self._usual_step += _SMOOTHING * (step - self._usual_step)
        self._latest = thumbnail
        if self._embedded is None:
            return Need.URGENT
        self._unlike = thumbnail.share_unlike(self._embedded)
        self.up_to_date = self._unlike < min_change
        if self.up_to_date:
            self._urgent = False
            return Need.NONE
        if self._urgent:
            return Need.URGENT
        return Need.ORDINARY if self._sharp_at == time else Need.NONE

    def may_rest(self, time: int, rest: int) -> bool:
        return self._looks > 1 and self._unlike < _MUCH and time - self.embedded_at < rest

    def embedded(self, time: int) -> None:
        """The latest frame was embedded."""
        self._looks += 1
        self._embedded, self.embedded_at = self._latest, time
        self.up_to_date, self._urgent = True, False


class Settling:
    """Holds frames back while the exposure swings or a knock blurs them, but not for ever."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Thumbnail]] = deque()
        self._settled_at = 0

    def admits(self, time: int, now: Thumbnail) -> bool:
        while self._recent and time - self._recent[0][0] > _KNOCK:
            self._recent.popleft()
        if not any(self._is_worse(now, before, time - then) for then, before in self._recent):
            self._settled_at = time
        self._recent.append((time, now))
        return not 0 < time - self._settled_at <= _LONGEST_UNSETTLED

    @staticmethod
    def _is_worse(now: Thumbnail, before: Thumbnail, age: int) -> bool:
        gain = now.brightness / before.brightness
        if max(gain, 1 / gain) > _SWING:
            worse = age <= _SETTLING
        else:
            worse = now.sharpness < _BLURRED * before.sharpness
        return worse and now.correlation(before) >= SAME_VIEW


class Budget:
    """Keeps the mean rate of embeddings, but lets an urgent one borrow from those to come."""

    def __init__(self) -> None:
        self._due = 0

    def allows(self, time: int, need: Need, rate: float, borrowed: int = 0) -> bool:
        # A tenth is forgiven, or jitter would halve the rate of a camera that runs at this one.
        credit = borrowed if borrowed and need is Need.URGENT else 0.1
        return need is not Need.NONE and time >= self._due - round(credit * SECOND / rate)

    def spend(self, time: int, looks: int, rate: float) -> None:
        self._due = max(self._due, time) + round(looks * SECOND / rate)


class Sampler:
    """Spares a fast camera's frames from being decoded."""

    def __init__(self) -> None:
        self._last = 0

    def is_due(self, now: Moment, max_rate: float) -> bool:
        waited = (now.time - self._last) / SECOND
        return not now.period or waited * max(_SAMPLE_RATE, 1.1 * max_rate) >= 1

    def sampled(self, now: Moment) -> None:
        self._last = now.time


class Scheduler:
    """Shares the budget of embeddings among the tracks."""

    def __init__(self) -> None:
        self._budget = Budget()
        self._selectors: dict[str, Selector] = {}

    def keep(self, tracks: Container[str]) -> None:
        """Forget every other track."""
        self._selectors = {t: selector for t, selector in self._selectors.items() if t in tracks}

    def up_to_date(self, track: str) -> bool:
        return track in self._selectors and self._selectors[track].up_to_date

    def choose(
        self, step: Step, tracks: Sequence[Proposal], pace: Pace, min_change: float
    ) -> list[Proposal]:
        """The tracks to embed now. The likeliest go first, and the others gain as they wait."""
        needs: dict[Proposal, Need] = {}
        for track in (track for track in tracks if track.confirmed):
            thumbnail = thumbnail_of(cut_out(step.observation.image, track.crop(step.size)))
            selector = self._selectors.setdefault(track.track, Selector())
            needs[track] = selector.need(step.time, thumbnail, min_change)
            if selector.may_rest(step.time, pace.rest):
                del needs[track]

        def claim(track: Proposal) -> float:
            waited = min(step.time - self._selectors[track.track].embedded_at, _LONGEST_WAIT)
            return needs[track] * waited * (track.objectness or 1.0)

        allowed = [
            t
            for t, need in needs.items()
            if self._budget.allows(step.time, need, pace.rate, pace.borrowed)
        ]
        ranked = sorted(allowed, key=claim, reverse=True)
        surplus = [track for track in ranked if track.doubtful][pace.doubtful :]
        chosen = [track for track in ranked if track not in surplus][: pace.batch]
        if chosen:
            self._budget.spend(step.time, len(chosen), pace.rate)
        return chosen

    def embedded(self, time: int, tracks: Sequence[Proposal]) -> None:
        for track in tracks:
            self._selectors[track.track].embedded(time)
