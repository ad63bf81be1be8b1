"""A steady time made from a camera's stamps, whatever they do."""

from typing import NamedTuple

from follower_ros.core.encounter import SECOND

_NOMINAL_PERIOD = SECOND // 30
_JITTER = SECOND // 4


class Place(NamedTuple):
    """How far a camera has come. It goes into ids, so that frames played again get new ones."""

    camera: str = "/follower/embedding"
    lap: int = 0
    """How often the stamps have gone back."""
    stamp: int = -1
    """The latest stamp of this lap."""


class Moment(NamedTuple):
    place: Place
    time: int = 0
    """The stamp, except that it also runs while stamps are zero or stand still."""
    period: int = 0
    """Since the frame before; 0 when this frame does not continue that one."""


def moment_after(last: Moment, stamp: int, gap: float, ended: bool) -> Moment:
    """The moment of the next frame. `ended` says that the frames before were declared over."""
    place = last.place
    step = stamp - place.stamp
    if ended or not -_JITTER <= step <= gap * SECOND or (stamp == 0) != (place.stamp == 0):
        return Moment(Place(place.camera, place.lap + (step <= 0), stamp), stamp)
    if step <= 0:
        return Moment(place, last.time + _NOMINAL_PERIOD, _NOMINAL_PERIOD)
    return Moment(place._replace(stamp=stamp), max(stamp, last.time), step)
