"""The action `wait_for`, which ends when a camera has an object in view."""

import math
import time
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.task import Future

from follower_ros import msg
from follower_ros.action import WaitFor
from follower_ros.core.identity import clean_name
from follower_ros.core.recent import Recent
from follower_ros.errors import FollowerError, InvalidInput, NotFound, TimedOut, Unavailable
from follower_ros.nodes.calls import every
from follower_ros.nodes.recognition.classes import Classes
from follower_ros.nodes.recognition.goals import serve_goals
from follower_ros.nodes.views import Views
from follower_ros.recognition.browsing import is_known
from follower_ros.recognition.recognizer import Recognizer

MAX_GOALS = 100
"""A program that is killed leaves its goal behind, so past this the oldest is given up."""

_TICK_SECONDS = 0.1
_LOOK_UP_SECONDS = 2.0


class Waiting:
    """It goes by what cameras see now, and never by recognitions, which also tell of the past."""

    def __init__(self, node: Node, recognizer: Recognizer, views: Views, classes: Classes) -> None:
        self._recognizer, self._memory = recognizer, recognizer.memory
        self._views, self._classes = views, classes
        self._goals: list[Any] = []
        self._wanted: dict[int, set[str]] = {}
        """The objects of each goal, by the id of its handle."""
        self._misses: Recent[str, str] = Recent(MAX_GOALS)
        self._misses_as_of: tuple[int, set[str]] = -1, set()
        self._news = Future()
        self._timer = every(node, _TICK_SECONDS, self._tick)
        serve_goals(node, WaitFor, "wait_for", self._execute)

    def _tick(self) -> None:
        self.wake()
        if not self._goals:
            self._timer.cancel()

    def wake(self) -> None:
        """Have the goals look at what is in view."""
        news, self._news = self._news, Future()
        news.set_result(None)

    async def _execute(self, handle: Any) -> WaitFor.Result:
        self._goals.append(handle)
        if self._timer.is_canceled():
            self._timer.reset()
        try:
            object_id, sighting = await self._wait(handle)
        finally:
            self._goals.remove(handle)
            self._want(handle, set())
        has = "has" if object_id == self._owner(sighting) else "may have"
        said = f"{sighting.source} {has} {self._memory.label(object_id)} in view."
        return WaitFor.Result(result=msg.Result(message=said), sighting=sighting)

    async def _wait(self, handle: Any) -> tuple[str, msg.Sighting]:
        goal = handle.request
        if bool(goal.object.strip()) == bool(goal.class_name.strip()):
            raise InvalidInput("Give either an object or a class_name.")
        if not goal.timeout >= 0:
            raise InvalidInput(f"The timeout must be 0 or more seconds, not {goal.timeout:g}.")
        if not 0 <= goal.min_confidence <= 1:
            raise InvalidInput(f"min_confidence must be from 0 to 1, not {goal.min_confidence:g}.")
        name = clean_name(goal.object.strip() or goal.class_name)
        deadline = time.monotonic() + (goal.timeout or math.inf)
        looked_up, due, remark = None, 0.0, ""
        while not handle.is_cancel_requested:
            # Names and classes change, so a goal ends only straight after it has looked them up.
            seen = {(i, s.name) for i, s in self._claims(goal.min_confidence)}
            if seen != looked_up or time.monotonic() >= due:
                looked_up, due = seen, time.monotonic() + _LOOK_UP_SECONDS
                try:
                    wanted, remark = await self._look_up(name, bool(goal.class_name.strip())), ""
                except NotFound as error:
                    wanted, remark = set(), str(error)
                self._want(handle, wanted)
                for object_id, sighting in self._claims(goal.min_confidence):
                    if object_id in wanted:
                        return object_id, sighting
                if remark:
                    handle.publish_feedback(WaitFor.Feedback(message=remark))
            if time.monotonic() >= deadline:
                raise TimedOut(f'"{name}" did not come into view in time. {remark}'.strip())
            if handle in self._goals[:-MAX_GOALS]:
                raise Unavailable(f"Given up, since {MAX_GOALS} later goals are waiting.")
            await self._news
        raise FollowerError("The wait was cancelled.")

    def _want(self, handle: Any, object_ids: set[str]) -> None:
        self._wanted = {
            k: own for k, own in {**self._wanted, id(handle): object_ids}.items() if own
        }
        self._recognizer.verifier.awaited = set().union(*self._wanted.values())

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

    def _claims(self, min_confidence: float) -> list[tuple[str, msg.Sighting]]:
        """The objects that are in view surely enough: the surest first, and the maybes last."""
        sightings = self._views.sightings()
        claims = [(self._owner(sighting), sighting) for sighting in sightings]
        usual = float(np.float32(self._recognizer.settings.name_confidence))  # as a goal has it
        if min_confidence > usual:
            return [claim for claim in claims if claim[1].confidence >= min_confidence]
        for sighting in sorted(sightings, key=lambda one: -one.maybe_confidence):
            record = self._memory.named(sighting.maybe)
            enough = 0 < min_confidence < usual and sighting.maybe_confidence >= min_confidence
            if enough and record and not record.ignored:
                claims.append((record.id, sighting))
        return claims

    def _owner(self, sighting: msg.Sighting) -> str:
        """Its object, unless that is a guess that the robot would not put a name to."""
        record = self._memory.objects.get(self._memory.resolve(sighting.object_id))
        if record is None or record.ignored:
            return ""
        unsure = record.name or sighting.status == msg.Recognition.ASKING
        return "" if unsure and not sighting.name else record.id
