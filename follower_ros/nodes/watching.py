"""The client's side of topics and actions. It runs on the connection's executor."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from follower_ros import msg
from follower_ros.action import Verify, WaitFor
from follower_ros.errors import Unavailable
from follower_ros.nodes.calls import DEEP, LATCHED, absent, check_result, until
from follower_ros.nodes.views import Views

_GOAL_SECONDS = 5.0
_LATE_SECONDS = 4.0
_SHORTEST_GOAL = 0.001
_OTHER_CAMERAS_SECONDS = 1.0


class Watcher:
    """It listens only from its first use, since most programs never ask."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._views = Views()
        self._subscription: Any = None
        self._actions: dict[str, Any] = {}

    async def in_view(self, patience: float) -> list[msg.Sighting]:
        node, views = self._node, self._views
        if first := self._subscription is None:
            self._subscription = node.create_subscription(
                msg.InView, "in_view", views.note, LATCHED
            )
        cameras = self._subscription.get_publisher_count
        if not await until(node, lambda: bool(views and cameras()), time.monotonic() + patience):
            raise absent(node, f"Nothing publishes {self._subscription.topic_name}")
        if first:
            deadline = time.monotonic() + _OTHER_CAMERAS_SECONDS
            await until(node, lambda: len(views) >= node.count_publishers("in_view"), deadline)
        return views.sightings()

    async def wait_for(
        self, goal: WaitFor.Goal, seconds: float, patience: float, remark: Callable[[str], object]
    ) -> msg.Sighting:
        """One short goal follows another, so a restart of either side leaves nothing hanging."""
        action = await self._served(WaitFor, "wait_for", patience)
        answered = time.monotonic()
        deadline = answered + seconds
        while True:
            left = deadline - time.monotonic()
            goal.timeout = min(max(left, _SHORTEST_GOAL), _GOAL_SECONDS)
            if reply := await self._try(action, goal, goal.timeout + _LATE_SECONDS, remark):
                if reply.result.code != msg.Result.TIMED_OUT or left <= _GOAL_SECONDS:
                    return check_result(reply).sighting
                answered = time.monotonic()
            elif time.monotonic() > min(deadline, answered + _GOAL_SECONDS + 2 * patience):
                path = self._node.resolve_topic_name("wait_for")
                raise Unavailable(f"{path} has stopped replying.")
            else:
                await self._served(WaitFor, "wait_for", patience)

    async def listen(self, heard: deque[msg.Event], patience: float) -> Any:
        """A subscription that adds to `heard`, once the robot's events reach it."""
        node = self._node
        # rclpy inspects a callback's signature, which a deque's method lacks.
        subscription = node.create_subscription(
            msg.Event, "events", lambda event: heard.append(event), DEEP
        )
        if not await until(node, subscription.get_publisher_count, time.monotonic() + patience):
            node.destroy_subscription(subscription)
            raise absent(node, f"Nothing publishes {node.resolve_topic_name('events')}")
        return subscription

    async def next_event(self, heard: deque[msg.Event], deadline: float) -> msg.Event | None:
        return heard.popleft() if await until(self._node, lambda: bool(heard), deadline) else None

    async def stop_listening(self, subscription: Any) -> None:
        self._node.destroy_subscription(subscription)

    async def verify(self, goal: Verify.Goal, work: float, patience: float) -> Verify.Result:
        action = await self._served(Verify, "verify", patience)
        if reply := await self._try(action, goal, work + patience, bool, accepted_in=patience):
            return check_result(reply)
        path = self._node.resolve_topic_name("verify")
        raise Unavailable(f"{path} did not reply in {work + patience:g} s.")

    async def _served(self, kind: Any, name: str, patience: float) -> Any:
        """The action's client, once there is a server."""
        node = self._node
        if name not in self._actions:
            self._actions[name] = ActionClient(
                node,
                kind,
                name,
                goal_service_qos_profile=DEEP,
                result_service_qos_profile=DEEP,
                feedback_sub_qos_profile=DEEP,
            )
        if not await until(node, self._actions[name].server_is_ready, time.monotonic() + patience):
            raise absent(node, f"Nothing serves {node.resolve_topic_name(name)}")
        return self._actions[name]

    async def _try(
        self,
        action: Any,
        goal: Any,
        seconds: float,
        remark: Callable[[str], object],
        accepted_in: float = _LATE_SECONDS,
    ) -> Any:
        """The goal's result, or None if the server lost it."""
        sent = action.send_goal_async(goal, lambda heard: remark(heard.feedback.message))
        if not (handle := await self._reply(sent, accepted_in)):
            return None
        ended = await self._reply(handle.get_result_async(), seconds)
        return ended.result if ended and ended.status != GoalStatus.STATUS_UNKNOWN else None

    async def _reply(self, call: Future, seconds: float) -> Any:
        await until(self._node, call.done, time.monotonic() + seconds, call)
        return call.result()
