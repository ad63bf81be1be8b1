"""The questions that wait for a person. Their owners keep the record; this only mirrors it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from follower_ros.core.identity import match_id
from follower_ros.core.recent import Recent
from follower_ros.errors import Conflict, FollowerError, NotFound, Unavailable

MAX_QUESTIONS = 500
MAX_OWNERS = 20
ABSENT_SECONDS = 20.0
"""How long a question outlasts its owner, which asks again when it is back."""

UNLISTED_SECONDS = 3.0
"""A question and its owner's list travel apart, and either may arrive first."""

Reply = Callable[[Any], None]
"""Ends a call of `ask_operator` with an answer, or with the `FollowerError` why there is none."""


@dataclass
class _Waiting:
    question: Any
    reply: Reply
    owner_seen: float
    last_listed: float


class PendingQuestions:
    """Each question has one waiting call, and each call is replied to exactly once."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._waiting: dict[str, _Waiting] = {}
        self._lists: Recent[str, frozenset[str]] = Recent(MAX_OWNERS)

    def ask(self, question: Any, reply: Reply) -> None:
        if question.id in self._waiting:
            self.close(question.id, Conflict("A later call asks the same question."))
        elif len(self._waiting) >= MAX_QUESTIONS:
            raise Unavailable(f"{MAX_QUESTIONS} questions are open already.")
        now = self._clock()
        self._waiting[question.id] = _Waiting(question, reply, now, now)

    def close(self, question_id: str, result: Any | FollowerError) -> None:
        if waiting := self._waiting.pop(question_id, None):
            waiting.reply(result)

    def note_open(self, owner: str, ids: Iterable[str]) -> None:
        """Take an owner's word for which of its questions are open."""
        self._lists[owner] = frozenset(ids)

    def sweep(self, is_running: Callable[[str], bool]) -> None:
        """End the calls of questions that were withdrawn, or whose owner is gone."""
        now = self._clock()
        for question_id, waiting in list(self._waiting.items()):
            if self._is_open(waiting.question):
                waiting.last_listed = now
            if is_running(waiting.question.owner):
                waiting.owner_seen = now
            if now - waiting.last_listed > UNLISTED_SECONDS:
                self.close(question_id, Conflict("The question is no longer open."))
            elif now - waiting.owner_seen > ABSENT_SECONDS:
                self.close(question_id, Unavailable("The question's owner is not running."))

    def questions(self) -> list[Any]:
        """The open questions, the oldest first."""
        found = (waiting.question for waiting in self._waiting.values())
        return sorted(
            filter(self._is_open, found), key=lambda q: (q.asked.sec, q.asked.nanosec, q.id)
        )

    def full_id(self, text: str) -> str:
        """The id of the waiting question that `text` is short for, or else `text` itself."""
        try:
            return text if text in self._waiting else match_id(text, self._waiting, "question")
        except NotFound:
            return text

    def owners(self) -> set[str]:
        return {*self._lists, *(waiting.question.owner for waiting in self._waiting.values())}

    def owners_of(self, question_id: str) -> list[str]:
        """Who may own a question. Only an owner knows those that are closed already."""
        if question_id in self._waiting:
            return [self._waiting[question_id].question.owner]
        return list(reversed(self._lists))

    def _is_open(self, question: Any) -> bool:
        return question.owner not in self._lists or question.id in self._lists[question.owner]
