"""Verification's model, run beside the node so that no callback waits for it."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import cv2
import numpy as np
from rclpy.node import Node

from follower_ros.nodes.calls import until
from follower_ros.nodes.limits import VERIFICATION_SECONDS
from follower_ros.recognition.verifier import Verifier
from follower_ros.words.encoder import Encoder

T = TypeVar("T")

_BLANK = np.zeros((8, 8, 3), np.uint8)


class Verification(ThreadPoolExecutor):
    """`on_done` is called on the node's thread whenever a picture has been described."""

    def __init__(self, node: Node, device: str, on_done: Callable[[], None]) -> None:
        super().__init__(1, "verification")
        self._node, self._encoder = node, Encoder(device, threads=2)
        self._warm = False
        self._done = node.create_guard_condition(on_done)
        self.verifier = Verifier(self._encoder.describe, self)

    def submit(self, work: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        future = super().submit(work, *arguments, **options)
        future.add_done_callback(lambda _: self._done.trigger())
        return future

    def warm_up(self) -> None:
        """Load the model, and the first time compile it, before a name waits for that."""
        if not self._warm:
            self._warm = True
            self.submit(self._encoder.describe, cv2.imencode(".jpg", _BLANK)[1].tobytes(), 0)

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
