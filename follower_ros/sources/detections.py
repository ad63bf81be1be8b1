"""The boxes of a vision_msgs/Detection2DArray, live or recorded."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.errors import InvalidInput
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.timeline import stamp_of

MAX_DETECTIONS = 64
_FAR = 1e6


class Pairing:
    """Gives a recording's frames their boxes. As in the node, one that gets none is left out."""

    def __init__(self, settings: SourceSettings) -> None:
        self._queue, self._slop = settings.detector_queue, settings.detector_slop * SECOND
        self._boxes: deque[tuple[int, list[Detection]]] = deque(maxlen=settings.detector_queue)
        self._messages = self._pairs = 0

    @property
    def problem(self) -> str:
        if 2 * self._pairs >= self._messages:
            return ""
        return (
            f"Only {self._pairs} of {self._messages} detection messages have a frame's stamp. A"
            " detector must copy each image's header; or else raise detector_slop."
        )

    def add(self, message: Any) -> None:
        self._messages += 1
        self._boxes.append((stamp_of(message), detections_of(message)))

    def paired(self, frames: Iterable[Observation]) -> Iterator[Observation]:
        """`add` is called while `frames` is being read."""
        held: deque[Observation] = deque(maxlen=self._queue)
        for frame in frames:
            yield from self._ready(held, frame.stamp)
            held.append(frame)
        yield from self._ready(held, None)
        if not self._pairs and self.problem:
            raise InvalidInput(self.problem)

    def _ready(self, held: deque[Observation], coming: int | None) -> Iterator[Observation]:
        """Boxes go to the nearest frame, so those nearer to the one that is coming wait for it."""
        for entry in list(self._boxes):
            if not held:
                return
            stamp, boxes = entry
            apart = [abs(frame.stamp - stamp) for frame in held]
            if min(apart) > self._slop or (coming is not None and abs(coming - stamp) < min(apart)):
                continue
            for _ in range(apart.index(min(apart))):
                held.popleft()
            self._boxes.remove(entry)
            self._pairs += 1
            yield replace(held.popleft(), detections=boxes)


def detections_of(message: Any) -> list[Detection]:
    """Older versions of the message have no id."""
    return [
        Detection(_upright(one.bbox), getattr(one, "id", ""))
        for one in message.detections[:MAX_DETECTIONS]
    ]


def _upright(box: Any) -> Box:
    """The upright box around a rotated one. One that makes no sense becomes empty."""
    centre, theta = getattr(box.center, "position", box.center), box.center.theta
    if not all(abs(value) < _FAR for value in (centre.x, centre.y, box.size_x, box.size_y, theta)):
        return Box(0, 0, 0, 0)
    cos, sin = abs(math.cos(theta)), abs(math.sin(theta))
    width, height = box.size_x * cos + box.size_y * sin, box.size_x * sin + box.size_y * cos
    left, top = centre.x - width / 2, centre.y - height / 2
    return Box(round(left), round(top), round(width), round(height))
