"""The recognizer on its store: what comes in, what the operator corrects, and what is announced."""

import math
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import UInt64

from follower_ros import msg, srv
from follower_ros.core.encounter import SECOND
from follower_ros.errors import FollowerError, InvalidInput, StoreError
from follower_ros.nodes import diagnostics
from follower_ros.nodes.asking import Asker
from follower_ros.nodes.calls import DEEP, LATCHED, LATEST, every, serve
from follower_ros.nodes.convert import (
    from_encounter_message,
    from_free_space_message,
    from_sighting_message,
    from_time,
)
from follower_ros.nodes.parameters import declare
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.cameras import Cameras
from follower_ros.nodes.recognition.checking import Checking
from follower_ros.nodes.recognition.classes import Classes
from follower_ros.nodes.recognition.forgetting import Forgetting
from follower_ros.nodes.recognition.locating import Locating
from follower_ros.nodes.recognition.places import PlaceOutputs
from follower_ros.nodes.recognition.queries import Queries
from follower_ros.nodes.recognition.teaching import Teaching
from follower_ros.nodes.recognition.verification import Verification
from follower_ros.nodes.recognition.waiting import Waiting
from follower_ros.nodes.views import Views
from follower_ros.recognition import corrections, rejecting, retention
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.places.regions import Regions
from follower_ros.recognition.questions import Answer
from follower_ros.recognition.recent_encounters import RecentEncounters
from follower_ros.recognition.recognizer import PREFERENCES, Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.sightings import SAVE_SECONDS
from follower_ros.storage import inbox
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.storage.transfer import import_into

_MEGABYTE = 1 << 20
_DEFER_SECONDS = 3.0
_WINDOW_SECONDS = 60.0
_PRESENT = QoSProfile(depth=8, reliability=ReliabilityPolicy.BEST_EFFORT)


class RecognitionNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("recognition", **options)
        settings = declare(self, RecognitionSettings(), self._on_settings, self._check_regions)
        regions = self._checked_regions = Regions(settings.regions)
        self.store = MemoryStore(settings.store)
        self._verification = Verification(self, settings.device, self._reconsider)
        try:
            verifier = self._verification.verifier
            self.recognizer = Recognizer(settings, self.store, self._now, verifier=verifier)
        except BaseException:
            self.store.close()
            raise
        self.recognizer.regions = regions
        self._encounters, self._views = RecentEncounters(self.recognizer), Views()
        self._published: dict[str, Any] = {}
        self._sightings_due = 0.0
        self._named_seen: set[tuple[str, bool]] = set()
        self._recent: deque[tuple[float, float]] = deque(maxlen=4096)
        """When each encounter came, and how long it took."""
        self._refused = 0
        self._refusal, self._refused_at = "", -math.inf
        self._connect()
        resumed = self.recognizer.settings
        self.set_parameters_atomically(
            [Parameter(n, value=getattr(resumed, n)) for n in PREFERENCES]
        )
        self.announce(MemoryUpdate())
        memory = self.recognizer.memory
        self._warm_up()
        self.get_logger().info(
            f"Ready: {len(memory.objects)} objects and {len(memory.encounters)} encounters in "
            f"{self.store.database.path}, method {settings.method}."
            + " Learning is paused."
            * resumed.paused
        )

    def destroy_node(self) -> None:
        self._verification.close()
        with suppress(StoreError):
            self.recognizer.save_sightings()
        self.store.close()
        if self.context.ok():
            self._place_outputs.close()
        super().destroy_node()

    def announce(self, update: MemoryUpdate) -> msg.Result:
        """Publish what a call did, and return the result to reply with."""
        memory, paused = self.recognizer.memory, self.recognizer.settings.paused
        self._encounters.note(update.recognitions)
        for recognition in update.recognitions:
            self._recognitions.publish(messages.recognition(recognition))
        if self._is_news("learning_state", (paused, memory.tally.fresh_start)):
            state = msg.LearningState(paused=paused, fresh_start=memory.tally.fresh_start)
            self._learning_state.publish(state)
        if self._is_news("changes", memory.latest_change):
            self._changes.publish(UInt64(data=memory.latest_change))
        if self._is_news("questions", (memory.latest_change, dict(memory.questions))):
            self._ask()
        return msg.Result(message=update.message, operation_id=update.operation_id)

    def _ask(self) -> None:
        asked = self.recognizer.memory.questions.values()
        self._asker.update([messages.question(self.recognizer, question) for question in asked])

    def _on_suggestions(self, message: msg.Suggestions) -> None:
        self.recognizer.suggestions = dict(zip(message.object_ids, message.words, strict=False))
        self._ask()

    def _connect(self) -> None:
        self._recognitions = self.create_publisher(msg.Recognition, "recognitions", DEEP)
        self._events = self.create_publisher(msg.Event, "events", DEEP)
        self._changes = self.create_publisher(UInt64, "changes", LATEST)
        self._learning_state = self.create_publisher(msg.LearningState, "learning_state", LATEST)
        self._asker = Asker(self, self._commit_answer)
        self.create_subscription(msg.Encounter, "encounters", self._on_open, QoSProfile(depth=32))
        self.create_subscription(msg.InView, "in_view", self._on_in_view, _PRESENT)
        self.create_subscription(msg.Suggestions, "suggestions", self._on_suggestions, LATCHED)
        serve(self, srv.CommitEncounter, "commit_encounter", self._commit)
        serve(self, srv.Rename, "rename", self._rename)
        serve(self, srv.Merge, "merge", self._merge)
        serve(self, srv.Reassign, "reassign", self._reassign)
        serve(self, srv.Ignore, "ignore", self._ignore)
        serve(self, srv.Undo, "undo", self._undo)
        serve(self, srv.Pause, "pause", self._pause)
        serve(self, srv.SetEffort, "set_effort", self._set_effort)
        recognizer, recent = self.recognizer, self._encounters
        classes, cameras = Classes(self), Cameras(self, recognizer.memory)
        self._waiting = Waiting(self, recognizer, self._views, classes)
        Teaching(self, recognizer, cameras, classes, self.announce, self._verification)
        Checking(self, recognizer, recent, self._views, cameras, self.announce, self._verification)
        Locating(self, recognizer.memory, self._views, cameras)
        Forgetting(self, recognizer, recent, self.store, self.announce)
        Queries(self, recognizer, recent, classes, self.store, self._verification)
        self._place_outputs = PlaceOutputs(self, self.recognizer)
        diagnostics.Diagnostics(self, self._health)
        every(self, 0.5, self._maintain)
        every(
            self, inbox.POLL_SECONDS, lambda: inbox.answer(self.store.database.path, self._import)
        )

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds / SECOND)

    def _is_news(self, topic: str, state: object) -> bool:
        before, self._published[topic] = self._published.get(topic), state
        return before != state

    # What the cameras send.

    def _on_open(self, message: msg.Encounter) -> None:
        if not message.final:  # finals come by the service, which acknowledges them
            with suppress(FollowerError):  # it is logged and counted, and nobody awaits a reply
                self._observe(message)

    def _on_in_view(self, message: msg.InView) -> None:
        sightings = map(from_sighting_message, message.sightings)
        spaces = map(from_free_space_message, message.free_space)
        stamp = from_time(message.header.stamp)
        for event in self.recognizer.see(message.source, stamp, sightings, *spaces):
            self._events.publish(messages.event(self.recognizer, message.header, event))
        self._views.note(message)
        self._waiting.wake()
        named = {(one.object_id, bool(one.place.frame_id)) for one in message.sightings if one.name}
        if not named <= self._named_seen:
            # A first sighting or place is all that `find` has, so it is written at the next tick.
            self._named_seen |= named
            self._sightings_due = 0.0

    def _reconsider(self) -> None:
        with suppress(StoreError):  # the next encounter meets it too, and reports it
            self.announce(self.recognizer.reconsider())
        self._warm_up()

    def _warm_up(self) -> None:
        if self.recognizer.settings.method != "paper":
            with suppress(StoreError):  # whatever needs that picture meets it too, and reports it
                self._verification.warm_up(self.recognizer.memory)

    async def _commit(
        self, request: srv.CommitEncounter.Request, response: srv.CommitEncounter.Response
    ) -> None:
        if not request.encounter.final:
            raise InvalidInput("Only a final encounter can be committed.")
        with suppress(FollowerError):  # `_observe` meets it too, and counts it
            encounter = from_encounter_message(request.encounter)
            rehearse = partial(self.recognizer.rehearse, encounter)
            if not request.may_defer:
                await self._verification.settled(rehearse)
            elif not await self._verification.settles(rehearse, _DEFER_SECONDS):
                response.deferred = True
                return
        if 0 <= request.fresh_start < self.recognizer.memory.tally.fresh_start:
            response.result.message = "Dropped: it was seen before everything was forgotten."
            return
        update = self._observe(request.encounter, request.paused)
        response.result.message = "Committed." if update.recognitions else "Already committed."
        if update.recognitions:
            response.recognition = messages.recognition(update.recognitions[0])

    def _observe(self, message: msg.Encounter, paused: bool = False) -> MemoryUpdate:
        start = time.monotonic()
        try:
            seen = rejecting.held_to_rejection(self.recognizer, from_encounter_message(message))
            update = self.recognizer.observe(seen, seen_paused=paused)
        except FollowerError as error:
            self._refused += 1
            if start - self._refused_at > _WINDOW_SECONDS or str(error) != self._refusal:
                self.get_logger().error(str(error))
                self._refusal, self._refused_at = str(error), start
            raise
        self.announce(update)
        self._recent.append((start, time.monotonic() - start))
        return update

    # What the operator says.

    def _commit_answer(self, answer: msg.Answer) -> msg.Result:
        given = Answer(answer.question_id, answer.verdict.strip().lower(), tuple(answer.object_ids))
        return self.announce(self.recognizer.answer(given))

    def _rename(self, request: srv.Rename.Request, response: srv.Rename.Response) -> None:
        self._reply(response, corrections.rename(self.recognizer, request.target, request.name))

    def _merge(self, request: srv.Merge.Request, response: srv.Merge.Response) -> None:
        self._reply(response, corrections.merge(self.recognizer, request.object, request.into))

    def _reassign(self, request: srv.Reassign.Request, response: srv.Reassign.Response) -> None:
        update = corrections.reassign(self.recognizer, request.encounter_id, request.object)
        self._reply(response, update)

    def _ignore(self, request: srv.Ignore.Request, response: srv.Ignore.Response) -> None:
        update = corrections.ignore(self.recognizer, request.object, not request.restore)
        self._reply(response, update)

    def _undo(self, request: srv.Undo.Request, response: srv.Undo.Response) -> None:
        self._reply(response, corrections.undo(self.recognizer, request.operation_id))

    def _import(self, request: dict[str, Any]) -> object:
        recognizer = self.recognizer
        reply = import_into(recognizer.memory, self.store, **request)
        recognizer.places.follow_import()
        self.announce(MemoryUpdate(recognizer.association.judge_again()))
        return reply

    def _reply(self, response: Any, update: MemoryUpdate) -> None:
        response.result = self.announce(update)
        if hasattr(response, "object"):
            response.object = messages.object_info(self.recognizer, update.object_id)

    def _pause(self, request: srv.Pause.Request, response: srv.Pause.Response) -> None:
        said = "Learning is paused." if request.paused else "Learning goes on."
        response.result.message = said + self._prefer("paused", request.paused)

    def _set_effort(self, request: srv.SetEffort.Request, response: srv.SetEffort.Response) -> None:
        said = f"The effort is {request.effort:g}."
        response.result.message = said + self._prefer("effort", request.effort)

    def _prefer(self, name: str, value: bool | float) -> str:
        """Set a parameter. It holds even on a full disk, and then a warning is returned."""
        self.recognizer.settings.updated({name: value})  # raises a clearer error than ROS gives
        self.set_parameters([Parameter(name, value=value)])
        try:
            self.recognizer.save_preferences()
        except StoreError as error:
            return f" A restart would undo this for now. {error}"
        return ""

    def _check_regions(self, settings: RecognitionSettings) -> None:
        if settings.regions != self.recognizer.settings.regions:
            self._checked_regions = Regions(settings.regions)

    def _on_settings(self, settings: RecognitionSettings) -> None:
        if settings.regions != self.recognizer.settings.regions:
            self.recognizer.regions = self._checked_regions
        self.recognizer.settings = settings
        with suppress(StoreError):  # `_maintain` tries again, and reports it
            self.recognizer.save_preferences()
        self.announce(MemoryUpdate())

    # Upkeep.

    def _maintain(self) -> None:
        self._warm_up()
        try:
            self.announce(self.recognizer.expire())
            self._respect_disk_limit()
            self.recognizer.save_preferences()
            if time.monotonic() >= self._sightings_due:
                self._sightings_due = time.monotonic() + SAVE_SECONDS
                self.recognizer.save_sightings()
        except StoreError as error:
            self.get_logger().error(str(error), throttle_duration_sec=60)

    def _respect_disk_limit(self) -> None:
        recognizer = self.recognizer
        if self.store.database.used_bytes() <= recognizer.settings.max_store_mb * _MEGABYTE:
            recognizer.full = False
            return
        with recognizer.change() as update:
            recognizer.full = not retention.evict(recognizer.memory, recognizer.sightings)
        self.announce(update)
        warning = "The store is at max_store_mb: dropping the unnamed objects longest unseen."
        if recognizer.full:
            warning = "The store is at max_store_mb with nothing left to drop: learning rests."
        self.get_logger().warning(warning, throttle_duration_sec=600)

    def _health(self) -> diagnostics.Health:
        recognizer, now = self.recognizer, time.monotonic()
        durations = [took for at, took in self._recent if now - at < _WINDOW_SECONDS]
        level, message = diagnostics.OK, "Paused" if recognizer.settings.paused else "Learning"
        if now - self._refused_at < _WINDOW_SECONDS:
            level, message = diagnostics.ERROR, self._refusal
        elif problem := recognizer.verifier.problem:
            level, message = diagnostics.WARN, f"Names are not verified. {problem}"
        elif recognizer.full:
            level, message = diagnostics.WARN, "The store is full; raise max_store_mb."
        values = {
            "objects": len(recognizer.memory.objects),
            "encounters": len(recognizer.memory.encounters),
            "answers": len(recognizer.memory.pairs),
            "open_questions": len(recognizer.memory.questions),
            "store_mb": self.store.database.used_bytes() / _MEGABYTE,
            "recognitions_per_second": len(durations) / _WINDOW_SECONDS,
            "latency_p95_ms": 1000 * float(np.percentile(durations or [0], 95)),
            "refused_encounters": self._refused,
        }
        return diagnostics.Health(level, message, values)
