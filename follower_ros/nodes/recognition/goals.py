"""Serving an action, as `calls.serve` serves a service."""

import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from follower_ros import msg
from follower_ros.errors import FollowerError
from follower_ros.nodes.calls import DEEP

_RESULT_SECONDS = 60


def serve_goals(node: Node, kind: Any, name: str, handler: Callable[[Any], Awaitable[Any]]) -> None:
    """`handler(goal_handle)` returns the result. What it raises aborts or cancels the goal."""

    async def execute(handle: Any) -> Any:
        try:
            result = await handler(handle)
        except FollowerError as error:
            failure = msg.Result(code=error.code, message=str(error))
        except Exception as error:  # rclpy would abort the goal with a result that reads as OK
            node.get_logger().error(f"{name} failed:\n{traceback.format_exc()}")
            message = f"{name} failed ({type(error).__name__}); see the node's log."
            failure = msg.Result(code=msg.Result.FAILED, message=message)
        else:
            handle.succeed()
            return result
        (handle.canceled if handle.is_cancel_requested else handle.abort)()
        return kind.Result(result=failure)

    ActionServer(
        node,
        kind,
        name,
        execute,
        callback_group=ReentrantCallbackGroup(),
        cancel_callback=lambda _: CancelResponse.ACCEPT,
        goal_service_qos_profile=DEEP,
        result_service_qos_profile=DEEP,
        cancel_service_qos_profile=DEEP,
        feedback_pub_qos_profile=DEEP,
        result_timeout=_RESULT_SECONDS,
    )
