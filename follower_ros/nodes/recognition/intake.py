"""Encounters coming in, and the node's health."""

import time
from collections import deque

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile

from follower_ros import msg, srv
from follower_ros.errors import FollowerError, InvalidInput
from follower_ros.nodes import diagnostics
from follower_ros.nodes.calls import serve
from follower_ros.nodes.convert import from_encounter_message
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.keeper import Keeper
from follower_ros.recognition.outcomes import Outcome

_WINDOW_SECONDS = 60.0


class Intake:
    def __init__(self, node: Node, keeper: Keeper) -> None:
        self._log = node.get_logger()
        self._keeper = keeper
        self._recent: deque[tuple[float, float]] = deque(maxlen=4096)
        """When each encounter came, and how long it took."""
        self._refused = 0
        self._refusal, self._refused_at = "", -np.inf
        node.create_subscription(msg.Encounter, "encounters", self._on_topic, QoSProfile(depth=32))
        serve(node, srv.CommitEncounter, "commit_encounter", self._commit)
        diagnostics.Diagnostics(node, self._health)

    def _on_topic(self, message: msg.Encounter) -> None:
        if not message.final:  # finals come by the service, which acknowledges them
            try:
                self._observe(message)
            except FollowerError:
                return  # it is logged and counted, and there is nobody to reply to

    def _commit(
        self, request: srv.CommitEncounter.Request, response: srv.CommitEncounter.Response
    ) -> None:
        if not request.encounter.final:
            raise InvalidInput("Only a final encounter can be committed.")
        outcome = self._observe(request.encounter)
        response.result.message = "Committed." if outcome.recognitions else "Already committed."
        if outcome.recognitions:
            response.recognition = messages.recognition(outcome.recognitions[0])

    def _observe(self, message: msg.Encounter) -> Outcome:
        start = time.monotonic()
        try:
            outcome = self._keeper.recognizer.observe(from_encounter_message(message))
        except FollowerError as error:
            self._refused += 1
            if start - self._refused_at > _WINDOW_SECONDS or str(error) != self._refusal:
                self._log.error(str(error))
                self._refusal, self._refused_at = str(error), start
            raise
        self._keeper.announce(outcome)
        self._recent.append((start, time.monotonic() - start))
        return outcome

    def _health(self) -> diagnostics.Health:
        recognizer, now = self._keeper.recognizer, time.monotonic()
        durations = [took for at, took in self._recent if now - at < _WINDOW_SECONDS]
        level, message = diagnostics.OK, "Paused" if recognizer.settings.paused else "Learning"
        if now - self._refused_at < _WINDOW_SECONDS:
            level, message = diagnostics.ERROR, self._refusal
        elif recognizer.full:
            level, message = diagnostics.WARN, "The store is full; raise max_store_mb."
        values = {
            "objects": len(recognizer.memory.objects),
            "encounters": len(recognizer.memory.encounters),
            "answers": len(recognizer.memory.pairs),
            "open_questions": len(recognizer.memory.questions),
            "store_mb": self._keeper.store.database.used_bytes() / (1 << 20),
            "recognitions_per_second": len(durations) / _WINDOW_SECONDS,
            "latency_p95_ms": 1000 * float(np.percentile(durations or [0], 95)),
            "refused_encounters": self._refused,
        }
        return diagnostics.Health(level, message, values)
