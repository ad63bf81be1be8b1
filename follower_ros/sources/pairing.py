"""A recorded detector's boxes, paired with their frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Detection, Observation
from follower_ros.errors import InvalidInput
from follower_ros.sources.detectors import DetectionReader
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.timeline import stamp_of


class Pairing:
    """Gives a recording's frames their boxes. As in the node, one that gets none is left out."""

    def __init__(self, settings: SourceSettings) -> None:
        self._queue, self._slop = settings.detector_queue, settings.detector_slop * SECOND
        self._boxes: deque[tuple[int, list[Detection]]] = deque(maxlen=settings.detector_queue)
        self._reader = DetectionReader(settings)
        self._messages = self._pairs = 0

    @property
    def problem(self) -> str:
        if 2 * self._pairs >= self._messages:
            return self._reader.problem
        return (
            f"Only {self._pairs} of {self._messages} detection messages have a frame's stamp. A"
            " detector must copy each image's header; or else raise detector_slop."
        )

    def add(self, message: Any) -> None:
        self._messages += 1
        self._boxes.append((stamp_of(message), self._reader.read(message).followed))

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
