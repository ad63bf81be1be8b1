"""The one thread that decodes and tracks, and the way back from it to the executor."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent import futures
from typing import Any, NamedTuple, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

T = TypeVar("T")

QUEUE_FRAMES = 5
_STOP_SECONDS = 10.0


class _Job(NamedTuple):
    work: Callable[[], object]
    dropped: Callable[[], None] | None = None
    """Only a frame has this: other jobs are never dropped."""
    number: int = 0
    """A frame's place among all that were offered."""


class Worker:
    """Runs jobs in the order given. `idle` runs after each `patience()` seconds without one."""

    def __init__(self, node: Node, idle: Callable[[], None], patience: Callable[[], float]) -> None:
        self._idle, self._patience = idle, patience
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._stopping = False
        self._offered = self._begun = 0
        self._handed_back: deque[Callable[[], object]] = deque()
        self._guard = node.create_guard_condition(self._take_back, ReentrantCallbackGroup())
        self._thread = threading.Thread(target=self._work, name="embedding", daemon=True)
        self._thread.start()

    def offer(self, work: Callable[[], object], dropped: Callable[[], None]) -> None:
        """Queue a frame. When the queue is full, the one that leaves the shortest gap gives way.

        One long gap would pass for a pause of the camera. All tracks would begin anew, and that
        work would cause the next gap.
        """
        with self._changed:
            self._offered += 1
            frames = [job for job in self._jobs if job.dropped]
            if len(frames) >= QUEUE_FRAMES:
                numbers = [self._begun, *(frame.number for frame in frames), self._offered]
                spare = frames[min(range(len(frames)), key=lambda i: numbers[i + 2] - numbers[i])]
                self._jobs.remove(spare)
                if spare.dropped:
                    spare.dropped()
            self._jobs.append(_Job(work, dropped, self._offered))
            self._changed.notify()

    def submit(self, work: Callable[[], object]) -> None:
        with self._changed:
            self._jobs.append(_Job(work))
            self._changed.notify()

    async def run(self, work: Callable[[], T]) -> T:
        """The result of a job, or its error, without holding up the executor."""
        outcome: futures.Future[T] = futures.Future()

        def job() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:  # It belongs to the caller, which raises it below.
                outcome.set_exception(error)

        self.submit(job)
        await self.wait_for(outcome)
        return outcome.result()

    async def wait_for(self, outcome: futures.Future[Any]) -> None:
        """Until another thread has finished it."""
        done = Future()
        outcome.add_done_callback(lambda _: self.hand_back(lambda: done.set_result(None)))
        await done

    def hand_back(self, call: Callable[[], object]) -> None:
        """From a job: have the executor's thread make a call."""
        self._handed_back.append(call)
        self._guard.trigger()

    def stop(self) -> None:
        """Finish all jobs but the frames, and make the calls that they hand back."""
        with self._changed:
            self._jobs = deque(job for job in self._jobs if not job.dropped)
            self._stopping = True
            self._changed.notify()
        self._thread.join(_STOP_SECONDS)
        self._take_back()

    def _take_back(self) -> None:
        while self._handed_back:
            self._handed_back.popleft()()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._stopping, self._patience())
                if self._stopping and not self._jobs:
                    return
                work, _, number = self._jobs.popleft() if self._jobs else _Job(self._idle)
                self._begun = number or self._begun
            try:
                work()
            except Exception as error:  # A node whose worker has died must not look alive.
                failed = Future()
                failed.set_exception(error)
                self.hand_back(failed.result)
            del work, _  # They may hold a frame or the model, and the next wait may be long.
