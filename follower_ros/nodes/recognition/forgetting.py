"""The service `forget`, which also clears the store's files and the cameras' outboxes."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from follower_ros import msg, srv
from follower_ros.errors import FollowerError, InvalidInput, StoreError
from follower_ros.nodes.calls import every, serve
from follower_ros.nodes.convert import from_encounter_message
from follower_ros.recognition import corrections
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.recent_encounters import RecentEncounters
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.storage import outbox
from follower_ros.storage.class_transfer import erase_classes
from follower_ros.storage.memory_store import MemoryStore

_LIKELY = 0.5  # less than a name needs: a picture too many is erased rather than one too few
_SCRUB_BEFORE_REPLY_BYTES = 256 << 20  # a scrub stops recognition, for about a second at this size
_SCRUB_RETRY_SECONDS = 10.0  # on a full disk, each try stops recognition for a moment


class Forgetting:
    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        recent: RecentEncounters,
        store: MemoryStore,
        announce: Callable[[MemoryUpdate], msg.Result],
    ) -> None:
        self._log, self._announce = node.get_logger(), announce
        self._recognizer, self._recent, self._store = recognizer, recent, store
        self._scrub_due = 0.0
        serve(node, srv.Forget, "forget", self._forget)
        every(node, 0.5, self._scrub_if_due)

    def _forget(self, request: srv.Forget.Request, response: srv.Forget.Response) -> None:
        if request.all == bool(request.object.strip()):
            raise InvalidInput("Give either an object or all.")
        recognizer = self._recognizer
        target = None if request.all else recognizer.memory.find(request.object).id
        # Only while the object is still known can a waiting encounter be seen to show it.
        waiting = self._waiting_of(target) if target and request.confirm else {}
        response.result = self._announce(corrections.forget(recognizer, target, request.confirm))
        self._recent.forget(request.all)
        for path in outbox.files_in(self._store.database.path.parent):
            recognizer.never_learn(waiting.get(path, {}).values())
            with suppress(StoreError):  # a running camera holds it, and clears it by itself
                outbox.erase(path, waiting.get(path, {}) if target else None)
        if request.all:
            with suppress(StoreError):  # likewise a running restructuring node
                folder, tally = self._store.database.path.parent, recognizer.memory.tally
                erase_classes(folder, self._store.id, tally.fresh_start)
        self._scrub_due = time.monotonic() + _SCRUB_RETRY_SECONDS
        if self._store.database.used_bytes() > _SCRUB_BEFORE_REPLY_BYTES:
            response.result.message += " The store is large; its files are cleared of it shortly."
        elif not self._scrub():
            response.result.message += (
                " The store's files are busy, and are cleared of it once they are free."
            )

    def _waiting_of(self, object_id: str) -> dict[Path, dict[int, str]]:
        """In each outbox, the numbers and ids of the encounters that are most like the object."""
        found: dict[Path, dict[int, str]] = {}
        for path in outbox.files_in(self._store.database.path.parent):
            with suppress(StoreError):
                for number, data in outbox.waiting_in(path):
                    if encounter_id := self._id_if_showing(data, object_id):
                        found.setdefault(path, {})[number] = encounter_id
        return found

    def _id_if_showing(self, data: bytes, object_id: str) -> str:
        try:
            encounter = from_encounter_message(deserialize_message(data, msg.Encounter))
            judgement = self._recognizer.recognize(encounter).judgement
        except (FollowerError, RuntimeError):
            return ""  # it can never be learnt either
        best = judgement.candidates[0] if judgement and judgement.candidates else None
        likely = judgement and best and (judgement.match or best.probability >= _LIKELY)
        stored_as = self._recognizer.memory.objects_of([encounter.id])
        shows = object_id in stored_as or (likely and best and best.object_id == object_id)
        return encounter.id if shows else ""

    def _scrub_if_due(self) -> None:
        if self._recognizer.memory.tally.has_traces and time.monotonic() >= self._scrub_due:
            self._scrub()

    def _scrub(self) -> bool:
        """If this fails it is tried until it works, after a restart too."""
        memory = self._recognizer.memory
        try:
            if self._store.scrub():
                with memory.transaction():
                    memory.put(replace(memory.tally, has_traces=False))
        except StoreError as error:
            self._log.error(str(error), throttle_duration_sec=60)
        self._scrub_due = time.monotonic() + _SCRUB_RETRY_SECONDS
        return not memory.tally.has_traces
