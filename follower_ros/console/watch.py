"""What the robot has published lately. The node writes it and the web server reads it."""

import threading
import time
from collections.abc import Callable
from typing import Any

from follower_ros.core.identity import new_id

Record = dict[str, Any]

_KEPT = 64  # recognitions, nodes and cameras, each
_WATCHED_SECONDS = 3.0
_FRESH_FRAME_SECONDS = 3.0


class Watch:
    """The latest of everything that the page shows without asking a service. Thread-safe."""

    def __init__(self, namespace: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._namespace = namespace
        self._clock = clock
        self._lock = threading.Lock()
        self._run = new_id()  # tells a page that the counters below started again
        self._counts = {"objects": 0, "classes": 0}
        self._questions: list[Record] = []
        self._recognitions: dict[str, tuple[float, Record]] = {}
        self._health: dict[str, tuple[float, Record]] = {}
        self._frames: dict[str, tuple[float, bytes]] = {}
        self._last_watched = -_WATCHED_SECONDS

    def changed(self, what: str) -> None:
        """Note that "objects" or "classes" should be fetched again."""
        with self._lock:
            self._counts[what] += 1

    def set_questions(self, questions: list[Record]) -> None:
        with self._lock:
            self._questions = questions

    def add_recognition(self, recognition: Record) -> None:
        with self._lock:
            key = recognition["encounter_id"]
            _, before = self._recognitions.get(key, (0.0, None))
            if before is not None and before["final"]:
                # An answer or a correction: it is not a new sight of the object.
                if recognition["final"] and recognition["revision"] >= before["revision"]:
                    self._recognitions[key] = (self._recognitions[key][0], recognition)
            else:
                self._put(self._recognitions, key, recognition)

    def add_health(self, status: Record) -> None:
        with self._lock:
            self._put(self._health, status["name"], status)

    def add_frame(self, frame_id: str, jpeg: bytes) -> None:
        with self._lock:
            self._put(self._frames, frame_id, jpeg)

    @property
    def watched(self) -> bool:
        """Whether a page shows the live view, which costs the camera's node time to make."""
        return self._clock() - self._last_watched < _WATCHED_SECONDS

    def frame(self, frame_id: str | None, after: float) -> tuple[float, bytes] | None:
        """The arrival time and JPEG of a camera's (or any) fresh frame, if newer than `after`."""
        with self._lock:
            now = self._last_watched = self._clock()
            frames = [frame for key, frame in self._frames.items() if frame_id in (None, key)]
        if after > now:  # the page outlived a reboot of this machine
            after = 0.0
        if frames and frames[-1][0] > max(after, now - _FRESH_FRAME_SECONDS):
            return frames[-1]
        return None

    def state(self) -> Record:
        with self._lock:
            return {
                "run": self._run,
                "namespace": self._namespace,
                "counts": dict(self._counts),
                "questions": self._questions,
                "recognitions": self._newest_first(self._recognitions),
                "health": self._newest_first(self._health),
            }

    def _put(self, entries: dict[str, tuple[float, Any]], key: str, value: Any) -> None:
        entries.pop(key, None)
        entries[key] = (self._clock(), value)
        if len(entries) > _KEPT:
            del entries[next(iter(entries))]

    def _newest_first(self, entries: dict[str, tuple[float, Record]]) -> list[Record]:
        now = self._clock()
        return [{**record, "age": now - since} for since, record in reversed(entries.values())]
