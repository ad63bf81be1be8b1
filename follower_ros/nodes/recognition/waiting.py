"""The action `wait_for`, which ends when a camera has an object in view."""

import math
import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from follower_ros import msg
from follower_ros.action import WaitFor
from follower_ros.core.identity import clean_name
from follower_ros.core.recent import Recent
from follower_ros.errors import FollowerError, InvalidInput, NotFound, TimedOut, Unavailable
from follower_ros.nodes.calls import DEEP, every
from follower_ros.nodes.recognition.classes import Classes
from follower_ros.nodes.views import Views
from follower_ros.recognition.browsing import is_known
from follower_ros.recognition.memory import Memory

MAX_GOALS = 100
"""A program that is killed leaves its goal behind, so past this the oldest is given up."""

_TICK_SECONDS = 0.1
_LOOK_UP_SECONDS = 2.0
_RESULT_SECONDS = 60


class Waiting:
    """It goes by what cameras see now, and never by recognitions, which also tell of the past."""

    def __init__(self, node: Node, memory: Memory, classes: Classes) -> None:
        self._memory, self._classes = memory, classes
        self._views = Views()
        self._goals: list[Any] = []
        self._misses: Recent[str, str] = Recent(MAX_GOALS)
        self._misses_as_of: tuple[int, set[str]] = -1, set()
        self._news = Future()
        self._timer = every(node, _TICK_SECONDS, self._tick)
        self._server = ActionServer(
            node,
            WaitFor,
            "wait_for",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            goal_service_qos_profile=DEEP,
            result_service_qos_profile=DEEP,
            cancel_service_qos_profile=DEEP,
            feedback_pub_qos_profile=DEEP,
            result_timeout=_RESULT_SECONDS,
        )

    def see(self, view: msg.InView) -> None:
        self._views.note(view)
        self._wake()

    def _tick(self) -> None:
        self._wake()
        if not self._goals:
            self._timer.cancel()

    def _wake(self) -> None:
        news, self._news = self._news, Future()
        news.set_result(None)

    async def _execute(self, handle: Any) -> WaitFor.Result:
        self._goals.append(handle)
        if self._timer.is_canceled():
            self._timer.reset()
        try:
            sighting = await self._wait(handle)
        except FollowerError as error:
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
            return WaitFor.Result(result=msg.Result(code=error.code, message=str(error)))
        finally:
            self._goals.remove(handle)
        handle.succeed()
        said = f"{sighting.source} has {self._memory.label(self._owner(sighting))} in view."
        return WaitFor.Result(result=msg.Result(message=said), sighting=sighting)

    async def _wait(self, handle: Any) -> msg.Sighting:
        goal = handle.request
        if bool(goal.object.strip()) == bool(goal.class_name.strip()):
            raise InvalidInput("Give either an object or a class_name.")
        if not goal.timeout >= 0:
            raise InvalidInput(f"The timeout must be 0 or more seconds, not {goal.timeout:g}.")
        name = clean_name(goal.object.strip() or goal.class_name)
        deadline = time.monotonic() + (goal.timeout or math.inf)
        looked_up, due, remark = None, 0.0, ""
        while not handle.is_cancel_requested:
            # Names and classes change, so a goal ends only straight after it has looked them up.
            seen = {(self._owner(s), s.name) for s in self._views.sightings()}
            if seen != looked_up or time.monotonic() >= due:
                looked_up, due = seen, time.monotonic() + _LOOK_UP_SECONDS
                try:
                    wanted, remark = await self._look_up(name, bool(goal.class_name.strip())), ""
                except NotFound as error:
                    wanted, remark = set(), str(error)
                for sighting in self._views.sightings():
                    if self._owner(sighting) in wanted:
                        return sighting
                if remark:
                    handle.publish_feedback(WaitFor.Feedback(message=remark))
            if time.monotonic() >= deadline:
                raise TimedOut(f'"{name}" did not come into view in time. {remark}'.strip())
            if handle in self._goals[:-MAX_GOALS]:
                raise Unavailable(f"Given up, since {MAX_GOALS} later goals are waiting.")
            await self._news
        raise FollowerError("The wait was cancelled.")

    async def _look_up(self, name: str, is_class: bool) -> set[str]:
        """The ids of the objects that it stands for. An object's name comes before a class's."""
        if not is_class and is_known(self._memory, name):
            return {self._memory.find(name).id}
        if found := await self._classes.members(name):
            return set(found[1])
        if is_class:
            raise NotFound(f"There is no class {name!r}.")
        return {self._find(name)}

    def _find(self, name: str) -> str:
        """A miss is compared with every name for its hint, so that is kept until they change."""
        memory = self._memory
        if self._misses_as_of[0] != memory.latest_change:
            names = {memory.objects[i].name for i in memory.named_ids}
            if names != self._misses_as_of[1]:
                self._misses.clear()
            self._misses_as_of = memory.latest_change, names
        if name in self._misses:
            raise NotFound(self._misses[name])
        try:
            return memory.find(name).id
        except NotFound as error:
            self._misses[name] = str(error)
            raise

    def _owner(self, sighting: msg.Sighting) -> str:
        """Its object, unless that is a guess that the robot would not put a name to."""
        record = self._memory.objects.get(self._memory.resolve(sighting.object_id))
        if record is None or record.ignored:
            return ""
        unsure = record.name or sighting.status == msg.Recognition.ASKING
        return "" if unsure and not sighting.name else record.id
