"""What is known of each object's pictures, and which pictures wait to be read. Thread-safe."""

import threading
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from follower_ros.words.encoder import Vectors
from follower_ros.words.matching import PictureEmbedding, match_scores

_CHUNK = 4096

Pictures = tuple[str, ...]
"""The encounters that stand for one object. They are read as one, by their mean vector."""


class WordIndex:
    """Keyed by pictures, so a merge or an undo costs nothing while those stay."""

    def __init__(self) -> None:
        self.version = 0
        """Rises when `suggestions` may have changed."""
        self._lock = threading.Lock()
        self._shown: dict[str, Pictures] = {}
        self._readings: dict[Pictures, PictureEmbedding | None] = {}
        self._backlog: dict[Pictures, None] = {}

    def __len__(self) -> int:
        return len(self._shown)

    def follow(self, shown: Mapping[str, Pictures], whole: bool = False) -> None:
        """Take what now stands for each object. Nothing means that it is gone."""
        with self._lock:
            before = {i: self._shown.get(i, ()) for i in (self._shown if whole else shown)}
            after = dict.fromkeys(before, ()) | dict(shown)
            if after == before:
                return
            self.version += 1
            for object_id, pictures in after.items():
                if pictures:
                    self._shown[object_id] = pictures
                else:
                    self._shown.pop(object_id, None)
            for pictures in {*before.values()} - {*after.values()}:
                self._readings.pop(pictures, None)
                self._backlog.pop(pictures, None)
            self._backlog |= {i: None for i in after.values() if i and i not in self._readings}

    def note(self, pictures: Pictures, reading: PictureEmbedding | None) -> None:
        """`None` is for pictures that cannot be read."""
        with self._lock:
            if pictures in self._backlog:
                del self._backlog[pictures]
                self._readings[pictures] = reading
                self.version += 1

    def backlog(self, among: Iterable[str] | None = None) -> list[Pictures]:
        """The pictures that wait, of all objects or of some. The newest is last."""
        with self._lock:
            if among is None:
                return list(self._backlog)
            return [e for i in among if (e := self._shown.get(i, ())) in self._backlog]

    def waiting(self, pictures: Collection[Pictures]) -> int:
        with self._lock:
            return len(self._backlog.keys() & pictures)

    def pictures(self) -> set[str]:
        with self._lock:
            return {i for pictures in self._shown.values() for i in pictures}

    def readings(self) -> dict[str, PictureEmbedding]:
        """By object id."""
        with self._lock:
            return {i: r for i, e in self._shown.items() if (r := self._readings.get(e))}

    def suggestions(self) -> dict[str, str]:
        return {i: reading.word for i, reading in self.readings().items() if reading.word}

    def search(self, query: Vectors, limit: int) -> list[tuple[str, float]]:
        """The objects that fit, the best first, with their scores."""
        known = self.readings()
        ids, readings = list(known), list(known.values())
        if not ids:
            return []
        starts = range(0, len(ids), _CHUNK)
        scores = np.concatenate([match_scores(query, readings[i : i + _CHUNK]) for i in starts])
        best = np.argsort(-scores, kind="stable")[:limit]
        return [(ids[i], float(scores[i])) for i in best if scores[i] > 0]
