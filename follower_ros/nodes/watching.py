"""The client's side of `in_view` and `wait_for`. It runs on the connection's executor."""

import time
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from follower_ros import msg
from follower_ros.action import WaitFor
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
        self._action: Any = None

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
        node = self._node
        self._action = self._action or ActionClient(
            node,
            WaitFor,
            "wait_for",
            goal_service_qos_profile=DEEP,
            result_service_qos_profile=DEEP,
            feedback_sub_qos_profile=DEEP,
        )
        await self._await_server(patience)
        answered = time.monotonic()
        deadline = answered + seconds
        while True:
            left = deadline - time.monotonic()
            goal.timeout = min(max(left, _SHORTEST_GOAL), _GOAL_SECONDS)
            if reply := await self._try(goal, remark):
                if reply.result.code != msg.Result.TIMED_OUT or left <= _GOAL_SECONDS:
                    return check_result(reply).sighting
                answered = time.monotonic()
            elif time.monotonic() > min(deadline, answered + _GOAL_SECONDS + 2 * patience):
                path = node.resolve_topic_name("wait_for")
                raise Unavailable(f"{path} has stopped replying.")
            else:
                await self._await_server(patience)

    async def _await_server(self, patience: float) -> None:
        node = self._node
        if not await until(node, self._action.server_is_ready, time.monotonic() + patience):
            raise absent(node, f"Nothing serves {node.resolve_topic_name('wait_for')}")

    async def _try(self, goal: WaitFor.Goal, remark: Callable[[str], object]) -> Any:
        """The goal's result, or None if the server lost it."""
        sent = self._action.send_goal_async(goal, lambda heard: remark(heard.feedback.message))
        if not (handle := await self._reply(sent, _LATE_SECONDS)):
            return None
        ended = await self._reply(handle.get_result_async(), goal.timeout + _LATE_SECONDS)
        return ended.result if ended and ended.status != GoalStatus.STATUS_UNKNOWN else None

    async def _reply(self, call: Future, seconds: float) -> Any:
        await until(self._node, call.done, time.monotonic() + seconds, call)
        return call.result()
