"""Serving and calling services on a single-threaded executor, without ever blocking it."""

import concurrent.futures
import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor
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
_REPEAT_SECONDS = 2.0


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


def raising(node: Node, callback: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """An async callback whose errors leave `spin`, as those of a plain callback do.

    From rclpy 7.1.9, one raised after an `await` is lost, and the node goes on half working.
    """
    errors: list[Exception] = []

    def raise_first() -> None:
        raise errors.pop(0)

    guard = node.create_guard_condition(raise_first, ReentrantCallbackGroup())

    async def guarded(*arguments: Any) -> Any:
        try:
            return await callback(*arguments)
        except Exception as error:
            errors.append(error)
            guard.trigger()
            raise

    return guarded


def check_result(reply: Any) -> Any:
    """The reply, or else the error in its result."""
    if reply.result.code:
        raise error_for(reply.result.code, reply.result.message)
    return reply


def absent(node: Node, finding: str) -> Unavailable:
    return Unavailable(
        f"{finding}. Is its node running, "
        f"in this namespace and in ROS domain {node.context.get_domain_id()}?"
    )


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
    """A service of another node. Every call of a service goes through this.

    Await `call` in a handler of `serve` or in a guard condition with a reentrant group. In the
    node's default callback group it would hold up that whole group. Code outside the executor's
    callbacks hands the call to a `Job`.
    """

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._node = node
        group = ReentrantCallbackGroup()
        self.client = node.create_client(kind, name, qos_profile=DEEP, callback_group=group)

    def is_served(self) -> bool:
        return bool(self.client.service_is_ready())

    def send(self, request: Any) -> Future:
        """A call with no deadline, for a reply that waits on a person. `drop` gives it up."""
        return self.client.call_async(request)

    def drop(self, call: Future) -> None:
        self.client.remove_pending_request(call)

    def close(self) -> None:
        self._node.destroy_client(self.client)

    async def call(
        self, request: Any, timeout: float, *, patience: float | None = None, repeat: bool = False
    ) -> Any:
        """The reply, or else its error. A server gets `patience` seconds to appear, if given.

        `repeat` is for a request that does no harm twice: a killed server looks ready for a while,
        and its successor gets nothing that was sent meanwhile.
        """
        node, start = self._node, time.monotonic()
        path = node.resolve_service_name(self.client.srv_name)
        appear_by = start + (timeout if patience is None else patience)
        if not await until(node, self.is_served, appear_by):
            raise absent(node, f"Nothing serves {path}")
        # A killed server leaves a call open for ever, so there is always a deadline.
        deadline, calls, replied = start + timeout, [], Future()
        try:
            while True:
                calls.append(self.send(request))
                calls[-1].add_done_callback(lambda call: replied.set_result(call.result()))
                again = time.monotonic() + _REPEAT_SECONDS * len(calls) if repeat else deadline
                if await until(node, replied.done, min(again, deadline), replied):
                    return check_result(replied.result())
                if time.monotonic() >= deadline:
                    doubt = "" if repeat else "; it may yet be carried out"
                    raise Unavailable(f"{path} did not reply in {timeout:g} s{doubt}.")
        finally:
            for call in calls:
                self.drop(call)


class Job:
    """Runs `work()` on an executor, for code that is not one of its callbacks. Any thread may."""

    def __init__(self, executor: Executor, work: Callable[[], Awaitable[Any]]) -> None:
        self.outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
        self._task = executor.create_task(self._run, work)

    def abandon(self) -> None:
        """Call it on the executor's thread, or once the executor has stopped."""
        self._task.cancel()

    async def _run(self, work: Callable[[], Awaitable[Any]]) -> None:
        try:
            self.outcome.set_result(await work())
        except Exception as error:  # It belongs to whoever waits for the outcome.
            self.outcome.set_exception(error)
