"""A steady time made from a camera's stamps, whatever they do, live and in recordings alike.

Sound stamps pass unchanged. Others are read as coming from another clock, whose offset is
remembered, so that stamps which swing between two clocks are mended from the first swing on.
"""

import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from follower_ros.core.encounter import SECOND

JITTER = SECOND // 4
"""Stamps that differ from the expected by less than this are of the same clock."""

_NOMINAL_PERIOD = SECOND // 30
_SHORTEST_PERIOD = SECOND // 500
_INSTANT = SECOND // 1_000_000
_ANOTHER_CLOCK = 600 * SECOND
"""No pause, loop or lost stretch is so long that it could pass unnoticed by the frames' arrival."""
_CLOCKS_KEPT = 4
_MEMORY = 0.9
_REAL_TIME = (0.75, 1.33)
_FEWEST_STEPS = 4.0


class Playhead(NamedTuple):
    """How far a camera has come. It goes into ids, so that frames played again get new ones."""

    camera: str = "/follower/embedding"
    lap: int = 0
    """It rises whenever the stamps go back."""
    stamp: int = -1
    """The latest one."""


class _Pace(NamedTuple):
    """Fading sums over the latest sound steps."""

    stamps: float = 0.0
    arrivals: float = 0.0
    steps: float = 0.0

    @property
    def real_time(self) -> bool:
        """Frames come as fast as they were taken, so that their arrival can judge their stamps."""
        low, high = _REAL_TIME
        return self.steps >= _FEWEST_STEPS and low < self.stamps / max(self.arrivals, 1) < high

    def after(self, step: int, lapse: int) -> "_Pace":
        return _Pace(
            *(_MEMORY * old + new for old, new in zip(self, (step, lapse, 1), strict=True))
        )


class _Clock(NamedTuple):
    offset: int = 0
    """From stamps to the steady time."""
    others: tuple[int, ...] = ()
    """The offsets of the clocks before this one."""
    usual: int = _NOMINAL_PERIOD
    arrived: int | None = None
    least_delay: float = float("inf")
    """From steady time to arrival. No frame can come much sooner."""
    pace: _Pace = _Pace()


class Moment(NamedTuple):
    playhead: Playhead
    time: int = 0
    """The stamp, if stamps are sound. It only ever rises, until the frames are declared over."""
    period: int = 0
    """Since the frame before; 0 when this frame does not continue that one."""
    fault: str = ""
    """What was wrong with this frame's stamp, to follow the words "the stamps"."""
    clock: _Clock = _Clock()


def stamp_of(message: Any) -> int:
    """Of a message with a header, from rclpy or from a bag."""
    return int(message.header.stamp.sec) * SECOND + int(message.header.stamp.nanosec)


def moment_after(
    last: Moment, stamp: int, gap: float, ended: bool, arrived: int | None = None
) -> Moment:
    """The moment of the next frame. `ended` says that the frames before were declared over.

    `arrived` is when it came or was recorded, by any steady clock; None if that says nothing.
    """
    if ended:
        head = last.playhead
        head = Playhead(head.camera, head.lap + (stamp <= head.stamp), stamp)
        return Moment(head, stamp, 0, _fault_of_sign(stamp), _Clock(arrived=arrived))
    clock, head, longest = last.clock, last.playhead, round(gap * SECOND)
    lapse = None if arrived is None or clock.arrived is None else max(arrived - clock.arrived, 0)
    if stamp in (0, head.stamp):
        step = lapse if lapse and lapse >= _SHORTEST_PERIOD else clock.usual
        fault = "stand still" if stamp else _fault_of_sign(0)
    else:
        step, fault = _step(last, stamp, lapse, longest)
        if not fault and step <= longest:
            pace = clock.pace if lapse is None or lapse > longest else clock.pace.after(step, lapse)
            clock = clock._replace(usual=step, pace=pace)
    time = last.time + max(step, _INSTANT)
    if stamp or not head.stamp:
        head = Playhead(head.camera, head.lap + (stamp < head.stamp), stamp)
        clock = _set(clock, last.time + step - stamp, remember=fault.startswith("jump"))
    delay = clock.least_delay if arrived is None else min(clock.least_delay, arrived - time)
    period = 0 if step > longest else step if step > 0 else clock.usual
    clock = clock._replace(arrived=arrived, least_delay=delay)
    return Moment(head, time, period, fault or _fault_of_sign(stamp), clock)


def first_moment(frames: Sequence[tuple[int, int]], gap: float) -> Moment:
    """How a recording begins, given the stamps and times of recording of its first frames.

    The time is set so that most of them keep their stamps, even if the very first is wrong.
    """
    stamp, arrived = frames[0]
    ratios = [(b[0] - a[0]) / max(b[1] - a[1], 1) for a, b in pairwise(frames)]
    pace = _Pace()
    if len(ratios) >= _FEWEST_STEPS:
        period = statistics.median(b[1] - a[1] for a, b in pairwise(frames))
        steps = 1 / (1 - _MEMORY)
        pace = _Pace(steps * period * statistics.median(ratios), steps * period, steps)

    def beginning(time: int) -> Moment:
        fault = _fault_of_sign(stamp) or (_jump(time - stamp) if time != stamp else "")
        clock = _Clock(time - stamp, arrived=arrived, least_delay=arrived - time, pace=pace)
        return Moment(Playhead(stamp=stamp), time, 0, fault, clock)

    moment, offsets = beginning(stamp), Counter([0] if stamp > 0 else [])
    for later, recorded in frames[1:]:
        moment = moment_after(moment, later, gap, False, recorded)
        offsets.update([moment.time - later] if later > 0 else [])
    time = stamp - offsets.most_common(1)[0][0] if offsets else -1
    return beginning(time if time >= 0 else max(arrived, 0))


def _step(last: Moment, stamp: int, lapse: int | None, longest: int) -> tuple[int, str]:
    """How much time has passed, and what is wrong with the stamp if it says otherwise."""
    clock = last.clock
    paced = lapse is not None and clock.pace.real_time
    expected = lapse if paced and lapse else clock.usual
    step = stamp + clock.offset - last.time
    fault = _jump(step - expected)
    if not clock.offset and 0 < step <= expected + JITTER:
        return step, ""
    for offset in (0, clock.offset, *clock.others):
        if abs((fitting := stamp + offset - last.time) - expected) <= JITTER:
            if offset == clock.offset or abs(offset - clock.offset) <= JITTER:
                return fitting, "" if stamp > last.playhead.stamp else "are out of order"
            return fitting, fault
    if -JITTER <= step <= 0:
        return step, "are out of order"
    if step < 0:
        looped = not paced and longest < -step < _ANOTHER_CLOCK
        return longest + clock.usual if looped else max(expected, lapse or 0), fault
    if lapse is not None and clock.arrived is not None:
        early = clock.least_delay - (clock.arrived + lapse - last.time - step)
        if paced and min(early, step - lapse) > JITTER:
            return expected, fault
    if step > _ANOTHER_CLOCK and step > 2 * (lapse or 0):
        return max(expected, lapse or 0), fault
    return step, ""


def _set(clock: _Clock, offset: int, remember: bool) -> _Clock:
    if remember and offset != clock.offset:
        others = (clock.offset, *(other for other in clock.others if other != offset))
        clock = clock._replace(others=others[:_CLOCKS_KEPT])
    return clock._replace(offset=offset)


def _jump(by: int) -> str:
    return f"jump {'ahead' if by > 0 else 'back'} by {abs(by) / SECOND:,.1f} s"


def _fault_of_sign(stamp: int) -> str:
    return "" if stamp > 0 else "are negative" if stamp else "are zero"
