"""A node for a program that reads from top to bottom: its callbacks run while the program waits."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from follower_ros.nodes import fast_dds, runner
from follower_ros.nodes.calls import Caller, Job

_POLL_SECONDS = 0.05


class Spinner:
    """After Ctrl-C, the next wait raises KeyboardInterrupt."""

    def __init__(self, node: Node, interrupted: threading.Event) -> None:
        self.node = node
        self._interrupted = interrupted
        self._jobs: list[Job] = []
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def wait(self, condition: Callable[[], object], seconds: float = math.inf) -> bool:
        """Whether the condition came true in time."""
        deadline = time.monotonic() + seconds
        timeout = 0.0
        while True:
            self._executor.spin_once(timeout)
            if self._interrupted.is_set():
                raise KeyboardInterrupt
            if condition():
                return True
            timeout = min(deadline - time.monotonic(), _POLL_SECONDS)
            if timeout <= 0:
                return False

    def sleep(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def start(self, caller: Caller, request: Any, seconds: float) -> Future[Any]:
        """Begin a call, which goes on whenever the program waits."""
        job = Job(self._executor, lambda: caller.call(request, seconds))
        self._jobs = [*(other for other in self._jobs if not other.outcome.done()), job]
        return job.outcome

    def call(self, caller: Caller, request: Any, seconds: float) -> Any:
        """The reply, or else its error."""
        outcome = self.start(caller, request, seconds)
        self.wait(outcome.done)
        return outcome.result()

    def close(self) -> None:
        for job in self._jobs:
            job.abandon()


@contextmanager
def spinning(name: str, ros_args: Sequence[str] = ()) -> Iterator[Spinner]:
    """The process's one node. Signals stay caught afterwards, so that none spoils a clean-up."""
    interrupted = threading.Event()
    # An exception thrown into rclpy while it converts a message can abort the process.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    with ExitStack() as cleanup:
        fast_dds.see_whole_graph()
        runner.initialise([name, *ros_args])
        cleanup.callback(rclpy.try_shutdown)
        node = Node(name, namespace=runner.NAMESPACE)
        cleanup.callback(node.destroy_node)
        yield cleanup.enter_context(closing(Spinner(node, interrupted)))
