"""The recognizer on its store: announces what changes, asks the questions, and keeps house."""

import math
import time

from rclpy.node import Node
from std_msgs.msg import UInt64

from follower_ros import msg
from follower_ros.core.encounter import SECOND
from follower_ros.errors import StoreError
from follower_ros.nodes.asking import Asker
from follower_ros.nodes.calls import DEEP, LATEST, every
from follower_ros.nodes.parameters import declare
from follower_ros.nodes.recognition import messages
from follower_ros.recognition import retention
from follower_ros.recognition.outcomes import Outcome
from follower_ros.recognition.questions import Answer
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.storage.memory_store import MemoryStore

_MEGABYTE = 1 << 20
_SCRUB_RETRY_SECONDS = 10.0  # on a full disk, each try stops recognition for a moment


class Keeper:
    def __init__(self, node: Node) -> None:
        self._node = node
        settings = declare(node, RecognitionSettings(), self._on_settings)
        self.store = MemoryStore(settings.store)
        try:
            self.recognizer = Recognizer(settings, self.store, self.now)
        except BaseException:
            self.store.close()
            raise
        self._scrub_due = math.inf
        self._announced = -1
        self._recognitions = node.create_publisher(msg.Recognition, "recognitions", DEEP)
        self._changes = node.create_publisher(UInt64, "changes", LATEST)
        self._asker = Asker(node, self._commit_answer)
        self.announce(Outcome())
        every(node, 0.5, self._keep_house)

    def now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / SECOND)

    def announce(self, outcome: Outcome) -> msg.Result:
        """Publish what a call did, and return the result to reply with."""
        memory = self.recognizer.memory
        for recognition in outcome.recognitions:
            self._recognitions.publish(messages.recognition(recognition))
        if memory.tally.number != self._announced:
            self._announced = memory.tally.number
            self._changes.publish(UInt64(data=memory.latest_change))
            self._asker.update([messages.question(memory, q) for q in memory.questions.values()])
        return msg.Result(message=outcome.message, operation_id=outcome.operation_id)

    def scrub(self) -> bool:
        """Clear the files of what was forgotten; if that fails now, it is tried until it works."""
        try:
            done = self.store.scrub()
        except StoreError as error:
            self._node.get_logger().error(str(error), throttle_duration_sec=60)
            done = False
        self._scrub_due = math.inf if done else time.monotonic() + _SCRUB_RETRY_SECONDS
        return done

    def _on_settings(self, settings: RecognitionSettings) -> None:
        self.recognizer.settings = settings

    def _commit_answer(self, answer: msg.Answer) -> msg.Result:
        given = Answer(answer.question_id, answer.verdict.strip().lower(), tuple(answer.object_ids))
        return self.announce(self.recognizer.answer(given))

    def _keep_house(self) -> None:
        try:
            self.announce(self.recognizer.expire())
            self._respect_disk_limit()
        except StoreError as error:
            self._node.get_logger().error(str(error), throttle_duration_sec=60)
        if time.monotonic() >= self._scrub_due:
            self.scrub()

    def _respect_disk_limit(self) -> None:
        recognizer = self.recognizer
        if self.store.database.used_bytes() <= recognizer.settings.max_store_mb * _MEGABYTE:
            recognizer.full = False
            return
        with recognizer.change() as outcome:
            recognizer.full = not retention.shed(recognizer.memory)
        self.announce(outcome)
        warning = "The store is at max_store_mb: dropping the unnamed objects longest unseen."
        if recognizer.full:
            warning = "The store is at max_store_mb and holds only named objects: learning rests."
        self._node.get_logger().warning(warning, throttle_duration_sec=600)
