"""Serving and calling services on a single-threaded executor, without ever blocking it."""

import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from rclpy.timer import Timer

from follower_ros.errors import FollowerError, Unavailable, error_for
from follower_ros.msg import Result

DEEP = QoSProfile(depth=100)
"""With the default depth of 10, calls are silently lost when many are outstanding."""

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For subscribers, which may hear from several nodes. A publisher keeps only its LATEST."""

LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_POLL_SECONDS = 0.05


def every(node: Node, seconds: float, callback: Callable[[], object]) -> Timer:
    """A timer that runs in real time, also while simulated time stands still."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


async def until(
    node: Node, holds: Callable[[], bool], deadline: float, cue: Future | None = None
) -> bool:
    """Whether it came to hold by that monotonic time. It is checked at once when `cue` ends."""
    if holds():
        return True
    ended = Future()

    def check(*_: object) -> None:
        if not ended.done() and (holds() or time.monotonic() >= deadline):
            ended.set_result(None)

    clock = Clock(clock_type=ClockType.STEADY_TIME)
    timer = node.create_timer(_POLL_SECONDS, check, ReentrantCallbackGroup(), clock)
    if cue is not None:
        cue.add_done_callback(check)
    try:
        await ended
    finally:
        node.destroy_timer(timer)
    return holds()


def check_result(reply: Any) -> Any:
    """The reply, or else the error in its result."""
    if reply.result.code:
        raise error_for(reply.result.code, reply.result.message)
    return reply


def serve(
    node: Node, kind: Any, name: str, handler: Callable[[Any, Any], Awaitable[None] | None]
) -> Any:
    """Serve `handler(request, response)`. What it raises becomes the response's result."""

    async def reply(request: Any, response: Any) -> Any:
        try:
            pending = handler(request, response)
            if inspect.isawaitable(pending):
                await pending
        except FollowerError as error:
            return kind.Response(result=Result(code=error.code, message=str(error)))
        except Exception as error:  # one bad request must not take a robot's node down
            node.get_logger().error(f"{name} failed:\n{traceback.format_exc()}")
            message = f"{name} failed ({type(error).__name__}); see the node's log."
            return kind.Response(result=Result(code=Result.FAILED, message=message))
        return response

    group = ReentrantCallbackGroup()  # so that a reply that waits holds up no other request
    return node.create_service(kind, name, reply, qos_profile=DEEP, callback_group=group)


class Caller:
    """A service of another node.

    Await `call` in a handler of `serve` or in a guard condition with a reentrant group. In the
    node's default callback group it would hold up that whole group, and a task of the executor's
    `create_task` warns that it was never awaited if the node ends before it begins.
    """

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._node = node
        group = ReentrantCallbackGroup()
        self.client = node.create_client(kind, name, qos_profile=DEEP, callback_group=group)

    async def call(self, request: Any, timeout: float, *, patience: float | None = None) -> Any:
        """The reply, or else its error. A server gets `patience` seconds to appear, if given."""
        start = time.monotonic()
        path = self._node.resolve_service_name(self.client.srv_name)
        appear_by = start + (timeout if patience is None else patience)
        if not await until(self._node, self.client.service_is_ready, appear_by):
            raise Unavailable(f"Nothing serves {path}. Is its node running?")
        future = self.client.call_async(request)
        # A killed server leaves the future open for ever, so there is always a deadline.
        if not await until(self._node, future.done, start + timeout, future):
            self.client.remove_pending_request(future)
            raise Unavailable(f"{path} did not reply in {timeout:g} s.")
        return check_result(future.result())
