"""Verification's model, run beside the node so that no callback waits for it."""

import heapq
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import cv2
import numpy as np
from rclpy.node import Node

from follower_ros.nodes.calls import until
from follower_ros.nodes.limits import VERIFICATION_SECONDS
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.name_evidence import MOST_VIEWS
from follower_ros.recognition.verifier import Verifier
from follower_ros.words.encoder import Encoder

T = TypeVar("T")

_BLANK = np.zeros((8, 8, 3), np.uint8)
_PREPARED = 24
_QUIET_SECONDS = 2.0
"""After a lesson, in which the next one of a catalogue may come."""


class Verification(ThreadPoolExecutor):
    """`on_done` is called on the node's thread whenever a picture has been described."""

    def __init__(self, node: Node, device: str, on_done: Callable[[], None]) -> None:
        super().__init__(1, "verification")
        self._node, self._encoder = node, Encoder(device, threads=2)
        self._taught_at = -math.inf
        self._as_of, self._prepared = -1, set[str]()
        self._unprepared: list[tuple[str, int]] = []
        """Encounters, each with the number of a view."""
        self._done = node.create_guard_condition(on_done)
        self.verifier = Verifier(self._encoder.describe, self)

    def submit(self, work: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        future = super().submit(work, *arguments, **options)
        future.add_done_callback(lambda _: self._done.trigger())
        return future

    def expect_lesson(self) -> None:
        """Load the model, and the first time compile it, while the lesson is being taken."""
        if self._taught_at < 0:
            self.submit(self._encoder.describe, cv2.imencode(".jpg", _BLANK)[1].tobytes(), 0)
        self._taught_at = time.monotonic()

    def warm_up(self, memory: Memory) -> None:
        """If the model is idle, describe one more picture of the latest objects' lessons.

        A first name then waits neither for the model to load nor for its lesson.
        """
        if not self.verifier.caught_up()() or time.monotonic() < self._taught_at + _QUIET_SECONDS:
            return
        if not self._unprepared and self._as_of != memory.latest_change:
            self._as_of = memory.latest_change
            named = heapq.nlargest(_PREPARED, memory.named_ids, lambda i: memory.objects[i].number)
            lessons = [memory.shown(object_id) for object_id in named]
            new = [i for i in lessons if i not in self._prepared]
            self._unprepared = [(i, at) for i in reversed(new) for at in range(MOST_VIEWS)]
            self._prepared = set(lessons)
        while self._unprepared:
            encounter_id, at = self._unprepared.pop()
            stored = encounter_id in memory.assignments
            for view in memory.with_pictures(encounter_id).views[at : at + 1] if stored else ():
                self.verifier.prepare(view.picture)
                return

    async def settled(self, judge: Callable[[], T], seconds: float = VERIFICATION_SECONDS) -> T:
        """The result of a call that changes nothing, once all that it wants verified is."""
        return (await self._attempts(judge, seconds))[0]

    async def settles(self, judge: Callable[[], object], seconds: float) -> bool:
        """Whether that happens in time."""
        return (await self._attempts(judge, seconds))[1]

    async def _attempts(self, judge: Callable[[], T], seconds: float) -> tuple[T, bool]:
        verifier, deadline = self.verifier, time.monotonic() + seconds
        while True:
            misses, result = verifier.misses, judge()
            if verifier.misses == misses or time.monotonic() >= deadline:
                return result, verifier.misses == misses
            await until(self._node, verifier.caught_up(), deadline)

    def close(self) -> None:
        self.verifier.forget()
        self._encoder.close()
        self.shutdown(cancel_futures=True)
