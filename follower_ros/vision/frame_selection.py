"""Which tracks of a frame are embedded. Times are nanoseconds."""

from collections.abc import Container, Sequence
from enum import IntEnum

from follower_ros.core.encounter import SECOND
from follower_ros.vision.proposals import Pace, Step
from follower_ros.vision.regions import crop_of, cut_out
from follower_ros.vision.thumbnails import Thumbnail, thumbnail_of
from follower_ros.vision.tracking import Tracked
from follower_ros.vision.tuning import SELECT


class Need(IntEnum):
    NONE = 0
    """A near-duplicate of the last embedded frame, or blurred."""
    ORDINARY = 1
    URGENT = 2
    """Something has just appeared."""


class Selector:
    """Whether one track shows anything that its last embedding did not."""

    def __init__(self) -> None:
        self.embedded_at = -SELECT.max_wait
        self.up_to_date = False
        """The latest frame was embedded, or is a near-duplicate of the one that was."""
        self._embedded: Thumbnail | None = None
        self._latest: Thumbnail | None = None
        self._usual_step = self._usual_sharpness = 0.0
        self._sharp_at = 0
        self._urgent = False
        self._embeddings, self._unlike = 0, 1.0

    def need(self, time: int, thumbnail: Thumbnail, min_change: float) -> Need:
        step = thumbnail.distance(self._latest) if self._latest else 0.0
        self._urgent |= step > SELECT.sudden_levels + SELECT.sudden_ratio * self._usual_step
        if thumbnail.sharpness >= SELECT.blurred * self._usual_sharpness:
            self._sharp_at = time
            self._usual_sharpness += SELECT.smoothing * (
                thumbnail.sharpness - self._usual_sharpness
            )
        elif time - self._sharp_at > SELECT.blur_patience:
            # It is the scene that has less detail, not the frame.
            self._sharp_at, self._usual_sharpness = time, thumbnail.sharpness
        self._usual_step += SELECT.smoothing * (step - self._usual_step)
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
        return (
            self._embeddings > 1
            and self._unlike < SELECT.rest_change
            and time - self.embedded_at < rest
        )

    def calm(self) -> None:
        """The sudden change has been seen to."""
        self._urgent = False

    def embedded(self, time: int) -> None:
        """The latest frame was embedded."""
        self._embeddings += 1
        self._embedded, self.embedded_at = self._latest, time
        self.up_to_date, self._urgent = True, False


class Budget:
    """Keeps the mean rate of embeddings, but lets an urgent one borrow from those to come."""

    def __init__(self) -> None:
        self._due = 0

    def allows(self, time: int, need: Need, rate: float, borrowed: int = 0) -> bool:
        # A tenth is forgiven, or jitter would halve the rate of a camera that runs at this one.
        credit = borrowed if borrowed and need is Need.URGENT else 0.1
        return need is not Need.NONE and time >= self._due - round(credit * SECOND / rate)

    def spend(self, time: int, count: int, rate: float) -> None:
        self._due = max(self._due, time) + round(count * SECOND / rate)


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
        self, step: Step, tracks: Sequence[Tracked], pace: Pace, min_change: float
    ) -> list[Tracked]:
        """The tracks to embed now. The likeliest go first, and the others gain as they wait."""
        needs: dict[Tracked, Need] = {}
        for track in (track for track in tracks if track.detected):
            thumbnail = thumbnail_of(cut_out(step.observation.image, crop_of(track, step.size)))
            selector = self._selectors.setdefault(track.track, Selector())
            needs[track] = selector.need(step.time, thumbnail, min_change)
            if selector.may_rest(step.time, pace.rest):
                del needs[track]

        def claim(track: Tracked) -> float:
            waited = min(step.time - self._selectors[track.track].embedded_at, SELECT.max_wait)
            return needs[track] * waited * track.score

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

    def embedded(self, time: int, tracks: Sequence[Tracked]) -> None:
        for track in tracks:
            self._selectors[track.track].embedded(time)
