"""Making sure of a name: the action `verify`, and the service `reject`."""

import array
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.action import Verify
from follower_ros.core.encounter import Encounter
from follower_ros.errors import Conflict, FollowerError, InvalidInput, NotFound
from follower_ros.nodes.calls import Job, serve, until
from follower_ros.nodes.convert import to_sighting_message
from follower_ros.nodes.limits import LOOK_SECONDS, check_seconds
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.cameras import Cameras
from follower_ros.nodes.recognition.goals import serve_goals
from follower_ros.nodes.recognition.verification import Verification
from follower_ros.nodes.views import Views
from follower_ros.recognition import checking, rejecting
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.recent_encounters import RecentEncounters, as_probe
from follower_ros.recognition.recognizer import Recognizer

_CANCELLED = "The look was cancelled."


class Checking:
    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        recent: RecentEncounters,
        views: Views,
        cameras: Cameras,
        announce: Callable[[MemoryUpdate], msg.Result],
        verification: Verification,
    ) -> None:
        self._settled = verification.settled
        self._node, self._recognizer, self._memory = node, recognizer, recognizer.memory
        self._recent, self._views, self._cameras, self._announce = recent, views, cameras, announce
        self._looking = False
        serve_goals(node, Verify, "verify", self._verify)
        serve(node, srv.Reject, "reject", self._reject)

    async def _verify(self, handle: Any) -> Verify.Result:
        """A cancelled goal ends at once, and leaves the camera to finish its short capture."""
        ended = Job(self._node.executor, lambda: self._check(handle)).outcome
        await until(self._node, lambda: ended.done() or handle.is_cancel_requested, math.inf)
        if handle.is_cancel_requested:
            raise FollowerError(_CANCELLED)
        return ended.result()

    async def _check(self, handle: Any) -> Verify.Result:
        goal, recognizer, memory = handle.request, self._recognizer, self._memory
        check_seconds(goal.seconds)
        if goal.images and (goal.track or goal.seconds):
            raise InvalidInput("A track and seconds are for a camera's view, not for images.")
        object_id = memory.find(goal.object).id
        look: Encounter | None
        if goal.images:
            pictures = srv.EmbedImages.Request(images=goal.images)
            [look] = await self._cameras.embed(goal.camera.strip(), pictures)
        else:
            look = await self._look(handle, object_id)
        if shown := look:
            await self._settled(lambda: recognizer.compare(shown, memory.find(object_id).id))
        record, result = memory.find(object_id), Verify.Result()
        found = checking.NOTHING_IN_VIEW
        if look:
            self._recent.add(look, record.id)
            probability = recognizer.compare(look, record.id).probability
            name = recognizer.recognize(look).recognitions[0].name
            rival = name if name != record.name else ""
            found = checking.check(look, probability, recognizer.settings.name_confidence, rival)
            if rejecting.is_rejected(memory, self._recent, look.id, record.id):
                found = checking.REJECTED
            result.sighting = [to_sighting_message(checking.sighting(look, found, record))]
            result.picture.header, result.picture.format = result.sighting[0].header, "jpeg"
            result.picture.data = array.array("B", look.views[0].picture)
        result.verdict, result.reason = found.verdict, found.reason
        result.confidence = float(found.confidence)
        result.result.message = checking.wording(found, memory.label(record.id))
        return result

    async def _look(self, handle: Any, object_id: str) -> Encounter | None:
        """None if nothing is in view. Goals take turns, since a camera makes one capture."""
        goal = handle.request
        while self._looking:
            await until(self._node, lambda: not self._looking, math.inf)
        if handle.is_cancel_requested or not handle.is_active:
            raise FollowerError(_CANCELLED)
        self._looking, camera, track = True, goal.camera.strip(), goal.track
        try:
            if thing := await self._likeliest(object_id, camera, track):
                camera, track = thing.source, thing.track
            handle.publish_feedback(Verify.Feedback(message=f"{camera or 'A camera'} is looking."))
            with suppress(NotFound):
                return await self._cameras.watch(camera, goal.seconds or LOOK_SECONDS, track)
        except Conflict:  # The camera is busy, or has just lost the thing.
            if not track or any(thing.track == track for thing in self._views.sightings()):
                raise
        finally:
            self._looking = False
        return None

    async def _likeliest(self, object_id: str, camera: str, track: str) -> msg.Sighting | None:
        """What bears the name, or else has it as its maybe, or else looks most like it."""
        record = self._memory.find(object_id)
        source = self._cameras.full_name(camera) if camera else ""
        things = [t for t in self._views.sightings() if source in ("", t.source)]
        things = [t for t in things if track in ("", t.track)]
        others = [
            thing
            for thing in things
            if not rejecting.is_rejected(self._memory, self._recent, thing.encounter_id, record.id)
        ]
        for thing in others:
            if self._memory.resolve(thing.object_id) == record.id:
                return thing
        if maybes := [thing for thing in others if thing.maybe and thing.maybe == record.name]:
            return max(maybes, key=lambda thing: thing.maybe_confidence)
        alike = {}
        for thing in others:
            if seen := self._recent.get(thing.encounter_id):
                alike[seen.id] = self._recognizer.compare(as_probe(seen), record.id).probability
        return max(others or things, key=lambda t: alike.get(t.encounter_id, 0.0), default=None)

    async def _reject(self, request: srv.Reject.Request, response: srv.Reject.Response) -> None:
        recognizer, recent = self._recognizer, self._recent
        if request.images and request.encounter_id.strip():
            raise InvalidInput("Give either images or an encounter_id.")
        object_id, seen_as = self._memory.find(request.object).id, ""
        seen: Encounter | None
        if request.images:
            [seen] = await self._cameras.embed("", srv.EmbedImages.Request(images=request.images))
        else:
            seen_as = rejecting.sighted(recognizer, recent, object_id, request.encounter_id)
            seen = recent.get(seen_as) or await self._seen_anew(seen_as, object_id)
        object_id = self._memory.find(object_id).id  # It may have been merged meanwhile.
        if seen:
            recognized = recognizer.recognize(as_probe(seen))
            update = rejecting.reject(recognizer, recent, object_id, seen, recognized)
        else:
            update = rejecting.drop_sighting(recognizer, object_id, seen_as)
        response.result = self._announce(update)
        response.object = messages.object_info(recognizer, object_id)

    async def _seen_anew(self, encounter_id: str, object_id: str) -> Encounter | None:
        """A thing that has lain in view since before a restart, which lost its picture."""
        for thing in self._views.sightings():
            if thing.encounter_id == encounter_id:
                look = await self._cameras.watch(thing.source, LOOK_SECONDS, thing.track)
                look = replace(look, continues=encounter_id)
                self._recent.add(look, object_id)
                return look
        return None
