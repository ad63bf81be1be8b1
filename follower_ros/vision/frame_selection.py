"""Which frames are worth embedding. Times are nanoseconds on the stream's clock."""

from enum import IntEnum

from follower_ros.core.encounter import SECOND
from follower_ros.vision.glances import Glance

_SUDDEN_RATIO = 2.0
_SUDDEN_LEVELS = 0.5
_BLURRED = 0.5
_BLUR_PATIENCE = SECOND // 2
_SMOOTHING = 0.25
_BORROWED_LOOKS = 2


class Need(IntEnum):
    NONE = 0
    """A near-duplicate of the last embedded frame, or blurred."""
    ORDINARY = 1
    URGENT = 2
    """Something has just appeared."""


class Selector:
    """Follows one region from frame to frame."""

    def __init__(self) -> None:
        self.embedded_at = -1
        self.up_to_date = False
        """The latest frame was embedded, or is a near-duplicate of the one that was."""
        self._embedded: Glance | None = None
        self._latest: Glance | None = None
        self._usual_step = self._usual_sharpness = 0.0
        self._sharp_at = 0
        self._urgent = False

    def need(self, time: int, glance: Glance, min_change: float) -> Need:
        step = glance.distance(self._latest) if self._latest else 0.0
        self._urgent |= step > _SUDDEN_LEVELS + _SUDDEN_RATIO * self._usual_step
        if glance.sharpness >= _BLURRED * self._usual_sharpness:
            self._sharp_at = time
            self._usual_sharpness += _SMOOTHING * (glance.sharpness - self._usual_sharpness)
        elif time - self._sharp_at > _BLUR_PATIENCE:
            # It is the scene that has less detail, not the frame.
            self._sharp_at, self._usual_sharpness = time, glance.sharpness
        self._usual_step += _SMOOTHING * (step - self._usual_step)
        self._latest = glance
        if self._embedded is None:
            return Need.URGENT
        self.up_to_date = glance.share_unlike(self._embedded) < min_change
        if self.up_to_date:
            self._urgent = False
            return Need.NONE
        if self._urgent:
            return Need.URGENT
        return Need.ORDINARY if self._sharp_at == time else Need.NONE

    def embedded(self, time: int) -> None:
        """The latest frame was embedded."""
        self._embedded, self.embedded_at = self._latest, time
        self.up_to_date, self._urgent = True, False


class Budget:
    """Keeps the mean rate of embeddings, but lets an urgent one borrow from those to come."""

    def __init__(self) -> None:
        self._due = 0

    def allows(self, time: int, need: Need, rate: float) -> bool:
        # A tenth is forgiven, or jitter would halve the rate of a camera that runs at this one.
        credit = _BORROWED_LOOKS if need is Need.URGENT else 0.1
        return need is not Need.NONE and time >= self._due - round(credit * SECOND / rate)

    def spend(self, time: int, looks: int, rate: float) -> None:
        self._due = max(self._due, time) + round(looks * SECOND / rate)
