"""The descriptors that verification compares: made from pictures when first wanted, and cached."""

import logging
import time
from collections.abc import Callable, Collection
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial

from follower_ros.core.recent import Recent
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.vision.matching import Descriptor

Describe = Callable[[bytes, int], Descriptor]
"""Of a JPEG after that many quarter turns."""

_CACHED = 384
"""Descriptors. One takes 220 kB."""
_MOST_WAITING = 96
_RETRY_SECONDS = 60.0


class Pending(Exception):
    """A descriptor is being made. Ask again when the verifier has caught up."""


class Verifier:
    """With an executor it never waits for the model. Use it from one thread."""

    def __init__(self, describe: Describe | None, executor: Executor | None = None) -> None:
        self.problem = ""
        """Why the model failed, if it did the last time."""
        self.misses = 0
        """How often it has raised `Pending`."""
        self.awaited: Collection[str] = ()
        """The objects that somebody waits for. What their names need is described first."""
        self._unbegun: dict[tuple[bytes, int], tuple[str, Future[Descriptor]]] = {}
        self._describe, self._executor = describe, executor
        self._made: Recent[tuple[bytes, int], Descriptor | None] = Recent(_CACHED)
        self._waiting: dict[tuple[bytes, int], Future[Descriptor]] = {}
        self._retry_at = 0.0

    def caught_up(self) -> Callable[[], bool]:
        """Tells whether all that has been asked for so far is made."""
        waiting = list(self._waiting.values())
        return lambda: all(future.done() for future in waiting)

    def prepare(self, picture: bytes) -> None:
        """Begin on a picture that will be wanted."""
        with suppress(Pending):
            self.descriptors((picture, 0))

    def descriptors(self, *wanted: tuple[bytes, int], of: str = "") -> list[Descriptor | None]:
        """For each picture and its turns, `of` that object. None with no picture, or no model."""
        for key in [key for key, future in self._waiting.items() if future.done()]:
            self._keep(key, self._waiting.pop(key).result)
        usable = self._describe and time.monotonic() >= self._retry_at
        missing = [key for key in wanted if key[0] and key not in self._made] if usable else []
        for key in missing:
            assert self._describe
            if self._executor is None:
                self._keep(key, partial(self._describe, *key))
            elif key not in self._waiting and len(self._waiting) < _MOST_WAITING:
                self._waiting[key] = Future()
                self._unbegun[key] = of, self._waiting[key]
                self._executor.submit(self._describe_next, self._describe)
        if missing and self._executor:
            self.misses += 1
            raise Pending
        return [self._made.recall(k, lambda _: None) if k in self._made else None for k in wanted]

    def forget(self) -> None:
        for future in self._waiting.values():
            future.cancel()
        self._waiting.clear()
        self._unbegun.clear()
        self._made.clear()

    def _describe_next(self, describe: Describe) -> None:
        """On the executor's one thread."""
        unbegun = self._unbegun.copy()
        if not unbegun:
            return
        key = min(unbegun, key=lambda one: unbegun[one][0] not in self.awaited)
        _, future = self._unbegun.pop(key, unbegun[key])
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(describe(*key))
            except Exception as error:  # It is raised where the result is asked for.
                future.set_exception(error)

    def _keep(self, key: tuple[bytes, int], make: Callable[[], Descriptor]) -> None:
        try:
            self._made[key], self.problem = make(), ""
        except InvalidInput:
            self._made[key] = None
        except Unavailable as error:
            if not self.problem:
                message = "Names cannot be verified, and so are fewer. %s"
                logging.getLogger(__name__).warning(message, error)
            self.problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
