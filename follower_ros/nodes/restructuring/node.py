"""The node's services, topics and timers."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from follower_ros import msg, srv
from follower_ros.classes.records import SplitRecord
from follower_ros.classes.restructurer import ClassUpdate, Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.undo import next_to_undo
from follower_ros.core.encounter import SECOND
from follower_ros.errors import FollowerError, InvalidInput, NotFound, StoreError, Unavailable
from follower_ros.nodes.asking import Asker
from follower_ros.nodes.calls import DEEP, every, serve, until
from follower_ros.nodes.diagnostics import ERROR, OK, WARN, Diagnostics, Health
from follower_ros.nodes.fast_dds import DISCOVERY_SECONDS
from follower_ros.nodes.parameters import declare
from follower_ros.nodes.restructuring import messages
from follower_ros.nodes.restructuring.classifications import Classifications
from follower_ros.nodes.restructuring.log import LogReader
from follower_ros.nodes.restructuring.naming import SplitNamer
from follower_ros.storage import inbox
from follower_ros.storage.class_store import ClassStore
from follower_ros.storage.class_transfer import merge_classes

_EVENTS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CHECK_SECONDS = 0.1  # One class each time, so that other nodes of the process get their turn.


class RestructuringNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("restructuring", **options)
        settings = declare(self, ClassSettings(), self._configure, self._check_head)
        self._store = ClassStore(settings.store)
        try:
            self._core = Restructurer(settings, self._store, self._now)
        except FollowerError:
            self._store.close()
            raise
        self._store_problem = ""
        self._events = self.create_publisher(msg.SplitEvent, "split_events", _EVENTS)
        self._variability = self.create_publisher(msg.Variability, "variability", DEEP)
        self._classifications = Classifications(self, self._core)
        self._asker = Asker(self, self._commit_answer)
        self._unannounced: list[SplitRecord] = []
        self._namer = SplitNamer(self, self._core, lambda: self._announce(ClassUpdate()))
        self._log = LogReader(self, self._core, self._announce)
        self._checks = every(self, _CHECK_SECONDS, self._check)
        every(self, 1.0, self._housekeeping)
        path = self._store.database.path
        every(self, inbox.POLL_SECONDS, lambda: inbox.answer(path, self._import))
        serve(self, srv.GetClasses, "get_classes", self._get_classes)
        serve(self, srv.SplitClass, "split_class", self._split)
        serve(self, srv.LearnClasses, "learn_classes", self._learn)
        core = self._core
        self._serve(srv.AssignClass, "assign_class", lambda r: core.assign(r.object, r.class_name))
        self._serve(srv.Rename, "rename_class", lambda r: core.rename(r.target, r.name))
        self._serve(srv.DeleteClass, "delete_class", lambda r: core.delete(r.class_name))
        self._serve(srv.Undo, "undo_class", lambda r: core.undo(r.operation_id))
        Diagnostics(self, self._health)
        self._announce(ClassUpdate())

    def destroy_node(self) -> None:
        self._store.close()
        super().destroy_node()

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds / SECOND)

    def _check_head(self, settings: ClassSettings) -> None:
        if settings.head != self._core.settings.head:
            self._core.compatible_head(settings.head)

    def _configure(self, settings: ClassSettings) -> None:
        self._core.configure(settings)
        self._announce(ClassUpdate())

    def _announce(self, update: ClassUpdate) -> None:
        core = self._core
        if update.afresh:  # The publisher keeps its last events, and they name classes.
            self._unannounced.clear()
            self.destroy_publisher(self._events)
            self._events = self.create_publisher(msg.SplitEvent, "split_events", _EVENTS)
        for class_id, point in update.measured:
            self._variability.publish(messages.to_variability(core, class_id, point))
        self._unannounced += update.events
        if self._unannounced and not self._namer.is_pending():
            self._publish_events()
        # A question has no pictures until the log is read.
        if core.restored or not core.splits.open():
            unnamed = {split.id for split in self._unannounced}
            ready = (split for split in core.splits.open() if split.id not in unnamed)
            self._asker.update([messages.to_question(core, split) for split in ready])
        self._classifications.refresh()
        if core.classifier.changed and self._checks.is_canceled():
            self._checks.reset()

    def _publish_events(self) -> None:
        core, steps, self._unannounced = self._core, self._unannounced, []
        for split in (step for step in steps if step.class_id in core.taxonomy.classes):
            now = self.get_clock().now().to_msg()
            event = messages.to_event(core, core.names.as_named_now(split), now)
            self._events.publish(event)
            name = event.variability.class_name
            self.get_logger().info(f'Split of "{name}" {split.state}. {split.reason}')

    def _result(self, update: ClassUpdate) -> msg.Result:
        self._announce(update)
        return msg.Result(message=update.message, operation_id=update.operation_id)

    def _check(self) -> None:
        if self._core.restored and self._core.classifier.changed and not self._store_problem:
            self._in_background(self._core.check)
        else:
            self._checks.cancel()

    def _housekeeping(self) -> None:
        if self._store_problem:
            self._store_problem = ""
            self._in_background(self._core.check)
        if self._core.due():
            self._in_background(self._core.expire)
        if self._core.resume_paused():
            self._checks.reset()
        if self._store.has_traces:
            try:
                self._store.scrub()
            except StoreError as error:
                self.get_logger().error(str(error), throttle_duration_sec=60)

    def _in_background(self, work: Callable[[], ClassUpdate]) -> None:
        """Nobody waits for a reply, so a full disk shows in the diagnostics and is tried again."""
        try:
            self._announce(work())
        except StoreError as error:
            self._store_problem = str(error)
            self.get_logger().error(str(error), throttle_duration_sec=60)

    def _import(self, classes: dict[str, Any]) -> None:
        merge_classes(self._core.taxonomy, **classes)
        self._log.start_over()

    def _commit_answer(self, answer: msg.Answer) -> msg.Result:
        given = answer.question_id, answer.verdict, answer.names, answer.shown
        return self._result(self._core.answer(*given))

    async def _catch_up(self) -> None:
        """What was taught a moment ago counts. Without recognition, what is known has to do."""
        await until(self, lambda: self._core.restored, time.monotonic() + DISCOVERY_SECONDS)
        with suppress(Unavailable, StoreError):
            await self._log.catch_up()

    async def _get_classes(
        self, request: srv.GetClasses.Request, response: srv.GetClasses.Response
    ) -> None:
        core = self._core
        if not self._log.problem and core.restored:
            await self._catch_up()
        response.classes = messages.to_classes(core)
        histories = (core.taxonomy.histories.get(c.id) for c in response.classes if c.leaf)
        response.variability = [
            messages.to_variability(core, history.id, point)
            for history in histories
            if history
            for point in (history.points if request.with_history else history.points[-1:])
        ]
        try:
            operation = next_to_undo(core.taxonomy)
            response.undo_id, response.undo_description = operation.id, operation.description
            response.undo_after = operation.after
        except NotFound as reason:
            response.undo_description = str(reason)
        leaves = len(core.taxonomy.leaves)
        objects = sum(len(c.object_ids) for c in response.classes)
        response.result.message = f"Leaf classes: {leaves}. Objects: {objects}."

    def _serve(self, kind: Any, name: str, change: Callable[[Any], ClassUpdate]) -> None:
        async def reply(request: Any, response: Any) -> None:
            await self._catch_up()
            response.result = self._result(change(request))

        serve(self, kind, name, reply)

    async def _split(
        self, request: srv.SplitClass.Request, response: srv.SplitClass.Response
    ) -> None:
        await self._catch_up()
        update = self._core.split(request.class_name, request.parts, request.apply, request.names)
        response.result = self._result(update)
        await self._namer.wait()
        split = self._core.names.as_named_now(update.events[-1])
        if applied := self._core.taxonomy.operations.get(split.id):
            response.result.message = applied.description
        response.split_id = split.id
        response.children = messages.to_children(self._core, split)

    async def _learn(
        self, request: srv.LearnClasses.Request, response: srv.LearnClasses.Response
    ) -> None:
        names, examples = request.class_names, request.examples
        if len(names) != len(examples):
            raise InvalidInput(f"{len(examples)} examples came with {len(names)} class names.")
        await self._catch_up()
        pairs = list(zip(names, map(messages.from_example, examples), strict=True))
        update, learnt = self._core.learn(pairs, " ".join({one.fingerprint for one in examples}))
        response.result = self._result(update)
        response.tested, response.head_tuned = learnt.tested, learnt.head_tuned
        response.accuracy_before, response.accuracy_after = learnt.before, learnt.after

    def _health(self) -> Health:
        core = self._core
        values = {
            "classes": len(core.taxonomy.leaves),
            "objects": len(core.classifier.objects),
            "open_questions": len(core.splits.open()),
            "classes_to_check": len(core.classifier.changed),
            "change": core.taxonomy.position.change,
        }
        if self._store_problem:
            return Health(ERROR, self._store_problem, values)
        if self._log.problem or not core.restored:
            return Health(WARN, self._log.problem or "Reading recognition's log.", values)
        return Health(OK, "Following recognition.", values)
