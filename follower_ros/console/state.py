"""What the robot has published lately. The node writes it and the web server reads it.

Of recognitions and sightings it keeps ids and no names. The page looks names up, so it shows
none that was since changed, and none is left here when its object is forgotten. A maybe
is a name, but lasts only until the camera's next frame, and is looked up too.
"""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from follower_ros.core.identity import new_id

Record = dict[str, Any]

_KEPT = 64  # recognitions, nodes and cameras, each
_FRESH_SECONDS = 3.0
_RECOGNITION_FIELDS = (
    *("encounter_id", "revision", "status", "object_id"),
    *("distance", "confidence", "decided_by"),
)


class Frame(NamedTuple):
    arrived: float
    jpeg: bytes
    sightings: list[Record]


class LiveState:
    """The latest of everything that the page shows without asking a service. Thread-safe."""

    def __init__(self, namespace: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._namespace = namespace
        self._clock = clock
        self._started = clock()
        self._lock = threading.Lock()
        self._run = new_id()  # tells a page that the counters below started again
        self._counts = {"objects": 0, "classes": 0, "erasures": 0}
        self._questions: list[Record] = []
        self._recognitions: dict[str, tuple[float, Record]] = {}
        self._health: dict[str, tuple[float, Record]] = {}
        self._frames: dict[str, tuple[float, bytes]] = {}
        self._sightings: dict[str, tuple[float, list[Record]]] = {}
        self._viewed: dict[str, tuple[float, None]] = {}

    def changed(self, what: str) -> None:
        """Note that "objects" or "classes" should be fetched again."""
        with self._lock:
            self._counts[what] += 1

    def set_questions(self, questions: list[Record]) -> None:
        with self._lock:
            self._questions = questions

    def add_recognition(self, recognition: Record) -> None:
        if not recognition["final"]:
            return
        key = recognition["encounter_id"]
        kept = {name: recognition[name] for name in _RECOGNITION_FIELDS}
        with self._lock:
            since, before = self._recognitions.get(key, (0.0, None))
            if not kept["object_id"] and kept["decided_by"] == "operator":
                self._erase(before["object_id"] if before else "")
            elif before is not None:
                if kept["revision"] >= before["revision"]:
                    self._recognitions[key] = (since, kept)
            elif kept["object_id"] and not recognition["revised"]:
                self._put(self._recognitions, key, kept)

    def add_health(self, status: Record) -> None:
        with self._lock:
            self._put(self._health, status["name"], status)

    def add_frame(self, camera: str, jpeg: bytes) -> None:
        with self._lock:
            self._put(self._frames, camera, jpeg)

    def set_sightings(self, camera: str, sightings: list[Record]) -> None:
        with self._lock:
            self._put(self._sightings, camera, sightings)

    def viewed_cameras(self) -> set[str]:
        """The reporting nodes whose live view a page shows, which costs them time to make."""
        with self._lock:
            self._drop_stale()
            return self._viewed.keys() & self._health.keys()

    def frame(self, camera: str, after: float) -> Frame | None:
        """A camera's fresh frame with what it has in view, if that arrived after `after`."""
        with self._lock:
            self._put(self._viewed, camera, None)
            self._drop_stale()
            arrived, jpeg = self._frames.get(camera, (0.0, b""))
            # A time in the future comes from a page that outlived a reboot of this machine.
            if not jpeg or arrived <= after <= self._clock():
                return None
            return Frame(arrived, jpeg, self._sightings.get(camera, (0.0, []))[1])

    def snapshot(self) -> Record:
        with self._lock:
            return {
                "run": self._run,
                "uptime": self._clock() - self._started,
                "namespace": self._namespace,
                "counts": dict(self._counts),
                "questions": self._questions,
                "recognitions": self._newest_first(self._recognitions),
                "health": self._newest_first(self._health),
            }

    def _erase(self, object_id: str) -> None:
        self._counts["erasures"] += 1
        self._recognitions = {
            key: entry
            for key, entry in self._recognitions.items()
            if entry[1]["object_id"] != object_id
        }

    def _drop_stale(self) -> None:
        oldest = self._clock() - _FRESH_SECONDS
        entries: dict[str, Any]
        for entries in (self._frames, self._sightings, self._viewed):
            for key in [key for key, (since, _) in entries.items() if since < oldest]:
                del entries[key]

    def _put(self, entries: dict[str, tuple[float, Any]], key: str, value: Any) -> None:
        entries.pop(key, None)
        entries[key] = (self._clock(), value)
        if len(entries) > _KEPT:
            del entries[next(iter(entries))]

    def _newest_first(self, entries: dict[str, tuple[float, Record]]) -> list[Record]:
        now = self._clock()
        return [{**record, "age": now - since} for since, record in reversed(entries.values())]
