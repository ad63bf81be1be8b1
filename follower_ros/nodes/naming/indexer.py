"""The naming node's background thread: it follows recognition's log, and reads the pictures."""

import threading
import time
import traceback
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from rclpy.node import Node

from follower_ros import srv
from follower_ros.errors import FollowerError, InvalidInput, NotFound, StoreError, Unavailable
from follower_ros.nodes.change_log import POLL_SECONDS, LogId, LogUpdate, read_log
from follower_ros.nodes.connection import Connection
from follower_ros.storage.word_store import WordStore
from follower_ros.words.encoder import BACKGROUND, FINGERPRINT, Encoder, unit
from follower_ros.words.index import Pictures, WordIndex
from follower_ros.words.matching import Matcher
from follower_ros.words.settings import NamingSettings
from follower_ros.words.vocabulary import Vocabulary

_CALL_SECONDS = 5.0
_RETRY_SECONDS = 1.0
_MODEL_RETRY_SECONDS = (5.0, 600.0)  # at first, and at most
_SCRUB_SECONDS = 5.0


class Indexer:
    """It fetches the weights at its start, and loads them when there is a picture to read."""

    def __init__(self, node: Node, settings: NamingSettings) -> None:
        self.index = WordIndex()
        self.matcher: Matcher | None = None
        self.named: frozenset[str] = frozenset()
        """The objects that have a name, and so need no suggestion."""
        self.problem = ""
        """Why the last step failed, if it did."""
        self.model_problem = ""
        """Why there is no model, if it could not be had."""
        self._log = node.get_logger()
        self._vocabulary = Vocabulary(settings.vocabulary)
        self._shipped = Vocabulary() if settings.vocabulary else self._vocabulary
        self._folder = settings.store
        self._store: WordStore | None = None
        self._encoder = Encoder(settings.device, BACKGROUND)
        self._connection = Connection(node.get_namespace(), node.context)
        self._position = LogId(), 0
        self._following = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._model_due = self._scrub_due = 0.0
        self._model_pause = _MODEL_RETRY_SECONDS[0]
        self._cleared, self._unscrubbed = -1, False
        self._thread = threading.Thread(target=self._run, name="naming", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._encoder.close()
        self._connection.close()
        self._thread.join()
        if self._store:
            self._store.close()

    def wake(self) -> None:
        self._wake.set()

    def call(self, service: str, kind: Any, **fields: object) -> Any:
        """Look something up in recognition."""
        return self._connection.call(service, kind, kind.Request(**fields), _CALL_SECONDS, True)

    def wait(self, deadline: float, objects: Collection[str] | None = None) -> int:
        """Wait for the model, and for the pictures of these objects or of all so far.

        Returns how many are still unread.
        """
        self._follow_log()
        backlog = set(self.index.backlog(objects))
        self.wake()
        while not self._closing:
            left = self.index.waiting(backlog)
            if self.model_problem and (left or not self.matcher):
                self._model_due = 0.0  # The network may be back.
                self.wake()
                raise Unavailable(f"Naming has no model. {self.model_problem}")
            if (self.matcher and not left) or time.monotonic() >= deadline:
                return left
            time.sleep(0.05)
        raise Unavailable("The naming node is shutting down.")

    def _run(self) -> None:
        while not self._closing:
            self._wake.clear()
            try:
                pause, self.problem = self._step(), ""
            except FollowerError as error:
                pause, self.problem = _RETRY_SECONDS, str(error)
            except Exception as error:  # the robot's other nodes may share this process
                if not self._closing:
                    self._log.error(traceback.format_exc(), once=True)
                pause, self.problem = POLL_SECONDS, f"{type(error).__name__}; see the log."
            self._wake.wait(pause)

    def _step(self) -> float:
        """Do the most urgent thing, and return how long to rest."""
        self._follow_log()
        store = self._store = self._store or WordStore(self._folder, FINGERPRINT)
        try:
            self._drop_unused(store)
        except StoreError:  # To open it again mends a file that was damaged meanwhile.
            self._store = None
            store.close()
            raise
        backlog = self.index.backlog()
        if (backlog or not self.matcher) and time.monotonic() >= self._model_due:
            self._read(backlog, store)
            return 0.0
        return _RETRY_SECONDS if self._unscrubbed else POLL_SECONDS

    def _follow_log(self) -> None:
        async def read() -> LogUpdate:
            caller = self._connection.caller("get_changes", srv.GetChanges)
            return await read_log(caller, *self._position, _CALL_SECONDS)

        with self._following:
            log, changes, whole, latest, _ = self._connection.run(read)
            shown = {c.object_id: tuple(c.pictured) if c.vector else () for c in changes}
            unchanged = frozenset() if whole else self.named - shown.keys()
            self.named = unchanged | {c.object_id for c in changes if c.name and c.vector}
            self.index.follow(shown, whole)
            self._position = log, latest

    def _drop_unused(self, store: WordStore) -> None:
        """Clear the file of what was forgotten."""
        if (version := self.index.version) != self._cleared:
            if unused := store.vectors.keys() - self.index.pictures():
                store.remove(unused)
                self._unscrubbed = True
            self._cleared = version
        if self._unscrubbed and time.monotonic() >= self._scrub_due:
            self._scrub_due = time.monotonic() + _SCRUB_SECONDS
            self._unscrubbed = not store.database.scrub(rewrite=True)

    def _read(self, backlog: list[Pictures], store: WordStore) -> None:
        """Take in the pictures that were read before, or else read the newest object's."""
        vectors = store.vectors
        wanted = [own for own in backlog if all(i in vectors for i in own)] or backlog[-1:]
        jpegs = {i: self._picture(i) for own in wanted for i in own if i not in vectors}
        try:
            matcher = self.matcher = self.matcher or self._prepare()
            for encounter_id, jpeg in jpegs.items():
                with suppress(InvalidInput):
                    store.add(encounter_id, self._encoder.picture(jpeg))
        except Unavailable as error:
            self._lack_model(str(error))
            return
        self.model_problem, self._model_pause = "", _MODEL_RETRY_SECONDS[0]
        for own in wanted:
            read = np.array([vectors[i] for i in own if i in vectors], np.float32)
            mean = unit(read.sum(axis=0)).astype(np.float16) if len(read) else None
            self.index.note(own, None if mean is None else matcher.read(mean))

    def _picture(self, encounter_id: str) -> bytes:
        try:
            reply = self.call("get_picture", srv.GetPicture, encounter_id=encounter_id)
        except (NotFound, StoreError):  # A damaged one must not hold up those behind it.
            return b""
        return bytes(reply.picture.data)

    def _prepare(self) -> Matcher:
        self._encoder.fetch()
        words, shipped = (v.vectors(self._encoder.texts) for v in (self._vocabulary, self._shipped))
        self._encoder.release()
        return Matcher(self._vocabulary, words, shipped)

    def _lack_model(self, problem: str) -> None:
        if not self.model_problem and not self._closing:
            self._log.warning(f"There is no search, and no suggested name. {problem}")
        self.model_problem = problem
        self._model_due = time.monotonic() + self._model_pause
        self._model_pause = min(2 * self._model_pause, _MODEL_RETRY_SECONDS[1])
