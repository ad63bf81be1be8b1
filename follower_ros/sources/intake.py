"""The first stage of a stream: which frames count, and when each was taken."""

from dataclasses import replace

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.levels import BLANK, is_blank
from follower_ros.sources.one_camera import OneCamera
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.timeline import Moment, Playhead, moment_after

_DOUBTED = 3 * SECOND
"""For this long after stamps have jumped, the steady time is reported in their place."""
_WARNED = 5 * SECOND


class Intake:
    """`moment` changes nothing, so that a frame which then proves corrupt leaves no trace."""

    def __init__(self, settings: SourceSettings, playhead: Playhead) -> None:
        self.now = Moment(playhead)
        self.camera = OneCamera(settings.camera_frame)
        self.blank = False
        """Of the frame that was decoded last."""
        self._ended = True
        self._followed: str | None = None
        self._fault, self._fault_time = "", 0
        self._doubted = False

    @property
    def warning(self) -> str:
        """Why the frames cannot be trusted to show what the operator means."""
        return self.camera.warning or (BLANK if self.blank else "")

    @property
    def stamp_warning(self) -> str:
        if not self._fault or self.now.time - self._fault_time > _WARNED:
            return ""
        return f"The camera's stamps {self._fault}; a steady time is used in their place."

    @property
    def switched(self) -> bool:
        """Whether the frame that was just admitted is of another camera than the one before."""
        return self._followed not in (None, self.camera.followed)

    def moment(self, frame: Observation, gap: float) -> Moment:
        ended = self._ended or self.switched
        return moment_after(self.now, frame.stamp, gap, ended, frame.arrived)

    def accept(self, frame: Observation, now: Moment, decoded: bool) -> Observation:
        """The frame, with a stamp that may be reported."""
        if self._ended or self.switched:
            self._fault, self._doubted = "", False
        if now.fault:
            self._fault, self._fault_time = now.fault, now.time
            # A recording that starts again has sound stamps.
            self._doubted = now.fault.startswith("jump") and bool(now.period)
        self.blank = is_blank(frame.image) if decoded else self.blank
        self.now, self._ended, self._followed = now, False, self.camera.followed
        if self._doubted and now.time - self._fault_time < _DOUBTED:
            return replace(frame.decoded() if decoded else frame, stamp=now.time)
        return frame

    def end(self) -> None:
        self._ended = True
