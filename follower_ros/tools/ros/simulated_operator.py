"""The `simulated_operator` node: it answers the robot's questions from labels, as a person would.

It uses the services of the `operator` node, so the console can be watched meanwhile.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.core.identity import name_key
from follower_ros.core.settings import Settings, expanded, setting
from follower_ros.errors import FollowerError, InvalidInput, Unavailable
from follower_ros.nodes.calls import DEEP, LATCHED, Caller, every, raising
from follower_ros.nodes.convert import from_encounter_message, from_time
from follower_ros.nodes.parameters import declare
from follower_ros.nodes.runner import run
from follower_ros.sources.labels import Span, read_labels
from follower_ros.sources.opening import open_playable
from follower_ros.sources.recording import Extent
from follower_ros.tools.evaluation.simulated_operator import NOTHING, SimulatedOperator, judge_split
from follower_ros.tools.evaluation.truth import Labels

REPLY_SECONDS = 15.0
_POLL_SECONDS = 0.05


class Truths:
    """What the picture of each encounter shows, going by labels and stamps."""

    def __init__(self, node: Node) -> None:
        self.shown: dict[str, str] = {}
        """By encounter id, in the order of arrival: the label of its picture, or NOTHING."""
        self._categories: dict[str, str] = {}
        """By label."""
        self._labelled: list[tuple[Callable[[int], Labels], Extent]] = []
        self._log = node.get_logger()
        self._heard = node.create_subscription(
            msg.Encounter, "encounters", self._on_encounter, DEEP
        )

    @property
    def hears_a_camera(self) -> bool:
        return bool(self._heard.get_publisher_count())

    def add(self, spans: Sequence[Span], extent: Extent) -> None:
        """The labels of the frames within `extent`."""
        labels = Labels(spans)
        self._labelled.append((lambda _: labels, extent))
        self._categories |= {span.object: span.category for span in spans}

    def add_by_frame(self, spans_at: Callable[[int], Sequence[Span]], extent: Extent) -> None:
        """The same for footage whose labels are worked out for the frames that need them."""
        self._labelled.append((lambda stamp: Labels(spans_at(stamp)), extent))

    def end_labels(self) -> None:
        """What comes next is unlabelled."""
        self._labelled.clear()

    def label(self, encounter_id: str, name: str = "") -> str | None:
        """An encounter that was taught, or stored earlier, is what its object's `name` says."""
        if encounter_id in self.shown:
            return self.shown[encounter_id]
        labels = (label for label in self._categories if name_key(label) == name_key(name))
        return next(labels, name or None)

    def category(self, encounter_id: str) -> str | None:
        return self._categories.get(self.shown.get(encounter_id, NOTHING)) or None

    def _on_encounter(self, encounter: msg.Encounter) -> None:
        if not (self._labelled and encounter.final and encounter.views):
            return
        stamp = from_time(encounter.views[0].stamp)
        for labels, extent in reversed(self._labelled):
            if extent.first <= stamp <= extent.last:
                if span := labels(stamp).shown_by(from_encounter_message(encounter)):
                    self.shown[encounter.id] = span.object
                    self._categories |= {span.object: span.category} if span.object else {}
                return
        self._log.warning(
            "An encounter's stamp lies outside the labelled recording. Is it played with --clock?",
            throttle_duration_sec=60,
        )


class QuestionFeed:
    """Hands over each question once it is listed, and again if `handle` raises `Unavailable`."""

    def __init__(self, node: Node, handle: Callable[[msg.Question], Awaitable[None]]) -> None:
        self._handle = handle
        self._open: dict[str, set[str]] = {}
        self._handled: set[str] = set()
        self._lister = Caller(node, srv.ListQuestions, "list_questions")
        # An owner announces a question a moment before the operator node has it, hence a timer.
        group, clock = MutuallyExclusiveCallbackGroup(), Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_POLL_SECONDS, raising(node, self._poll), group, clock)
        node.create_subscription(msg.OpenQuestions, "open_questions", self._on_open, LATCHED)

    @property
    def idle(self) -> bool:
        """Every open question has been handled."""
        return all(ids <= self._handled for ids in self._open.values())

    def _on_open(self, message: msg.OpenQuestions) -> None:
        self._open[message.owner] = set(message.ids)
        self._timer.reset()

    async def _poll(self) -> None:
        if self.idle:
            self._timer.cancel()
            return
        with suppress(Unavailable):
            listed = await self._lister.call(srv.ListQuestions.Request(), REPLY_SECONDS)
            for question in listed.questions:
                if question.id not in self._handled:
                    await self._handle(question)
                    self._handled.add(question.id)


class Answerer:
    """Its answers go by nothing but the pictures that a question shows."""

    def __init__(self, node: Node, truths: Truths, operator: SimulatedOperator) -> None:
        self._truths, self._operator = truths, operator
        self._caller = Caller(node, srv.AnswerQuestion, "answer")

    async def answer(self, question: msg.Question) -> str:
        """Answer, and return what the robot says to that."""
        judge = self._split if question.kind == msg.Question.SPLIT else self._identity
        request = srv.AnswerQuestion.Request(answer=judge(question))
        try:
            return str((await self._caller.call(request, REPLY_SECONDS)).result.message)
        except Unavailable:
            raise
        except FollowerError as error:
            return f"The answer was not taken: {error}"

    def _identity(self, question: msg.Question) -> msg.Answer:
        label = self._truths.label
        options = [label(option.encounter_ids[0], option.name) for option in question.options]
        subject = label(question.encounter_id, question.subject_name)
        verdict, chosen = self._operator.reply(subject, options)
        ids = [question.options[at].id for at in chosen]
        return msg.Answer(question_id=question.id, verdict=verdict, object_ids=ids)

    def _split(self, question: msg.Question) -> msg.Answer:
        category = self._truths.category
        verdict, names = judge_split(
            [list(map(category, o.encounter_ids)) for o in question.options]
        )
        return msg.Answer(question_id=question.id, verdict=verdict, names=list(names))


@dataclass(frozen=True)
class SimulatedOperatorSettings(Settings):
    input: str = setting("", "The recording that is played. Labels count from its first frame.")
    topic: str = setting("", "Its image topic, if it is a bag with several.")
    labels: str = setting("", "The labels file. A sequence set needs none.")
    error_rate: float = setting(0.0, "The share of answers that are wrong.", limits=(0, 1))
    seed: int = setting(0, "Decides which answers are wrong.", limits=(0, 2**31))


class SimulatedOperatorNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("simulated_operator", **options)
        settings = declare(self, SimulatedOperatorSettings())
        if not settings.input:
            raise InvalidInput("Set the parameter input to the recording that is played.")
        log = self.get_logger()
        recording = open_playable(settings.input, settings.topic)
        spans = recording.spans
        if settings.labels:
            spans = read_labels(expanded(settings.labels), [recording], log.warning)
        if not spans:
            raise InvalidInput("Set the parameter labels to the recording's labels file.")
        truths = Truths(self)
        truths.add(spans, recording.extent)
        operator = SimulatedOperator(settings.error_rate, (settings.seed, 0, 1))
        self._answerer = Answerer(self, truths, operator)
        QuestionFeed(self, self._answer)

        def announce() -> None:
            """Discovery can take seconds, and an encounter that it misses has no label for good."""
            if truths.hears_a_camera:
                waiting.cancel()
                log.info(f"Ready to answer from {len(spans)} labelled spans.")

        waiting = every(self, _POLL_SECONDS, announce)

    async def _answer(self, question: msg.Question) -> None:
        self.get_logger().info(f"{question.text} {await self._answerer.answer(question)}")


def main() -> int:
    return run(SimulatedOperatorNode)
