"""The demo: a player and a narrator beside `follower up`."""

import itertools
import math
import os
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray

from follower_ros import msg, srv
from follower_ros.core.observation import Observation
from follower_ros.nodes.calls import DEEP, Caller, every
from follower_ros.nodes.client import Client
from follower_ros.nodes.convert import to_region
from follower_ros.nodes.spinner import Spinner, spinning
from follower_ros.sources.labels import Span
from follower_ros.sources.recording import Recording
from follower_ros.tools.evaluation.simulated_operator import SimulatedOperator
from follower_ros.tools.ros.demo import fetch, story
from follower_ros.tools.ros.demo.narrator import Narrator, Say
from follower_ros.tools.ros.demo.robot import scratch_robot
from follower_ros.tools.ros.domain import command_prefix
from follower_ros.tools.ros.player import Pace, Player
from follower_ros.tools.ros.simulated_operator import (
    REPLY_SECONDS,
    Answerer,
    QuestionFeed,
    Truths,
)
from follower_ros.tools.synthetic.things import Thing
from follower_ros.tools.synthetic.tour import Tour

_FRAMES_BEFORE_TEACHING = 5
_SETTLING_SECONDS = 2.0
"""Restructuring reads recognition's changes before it proposes a split."""


def run_demo(
    recording: Recording | None,
    spans: Sequence[Span],
    headless: bool,
    params: Path | None,
    say: Say,
) -> None:
    """Without a recording it shows synthetic footage. Unless headless it runs until Ctrl-C."""
    with ExitStack() as cleanup:
        robot = cleanup.enter_context(scratch_robot(not headless, params))
        spinner = cleanup.enter_context(spinning("demo"))
        cleanup.callback(robot.stop)  # Before our node goes, or it would warn of a lost camera.
        every(spinner.node, 0.5, robot.check)
        simulated = headless and (recording is None or bool(spans))
        demo = _Demo(spinner, headless, simulated, say)
        if recording is None:
            demo.show_story()
        else:
            demo.show_recording(recording, spans)


class _Demo:
    def __init__(self, spinner: Spinner, headless: bool, simulated: bool, say: Say) -> None:
        node = spinner.node
        self._spinner, self._headless, self._say = spinner, headless, say
        self._console = ""
        self._truths = Truths(node)
        self._narrator = Narrator(node, self._truths, say)
        self._answerer = Answerer(node, self._truths, SimulatedOperator()) if simulated else None
        self._feed = QuestionFeed(node, self._on_question)
        self._teach = Caller(node, srv.Teach, "teach")
        self._find = Caller(node, srv.Find, "find")
        self._classes = Caller(node, srv.GetClasses, "get_classes")
        pace = Pace(lock_step=True, wait_for_answers=simulated)
        self._player = Player(spinner, pace, lambda _: None)
        say("Starting the nodes on a scratch store. The first start downloads the models.", "dim")
        self._player.wait_for_nodes()
        if not headless:
            self._console = self._open_console()

    def show_story(self) -> None:
        self._say(
            "\nThe robot knows nothing. Two of four things are pointed at, and named:", "bold"
        )
        self._give_lessons()
        self._player.finish()
        self._hurry_if(self._headless)
        self._say("\nNow they stand among strangers, and somebody keeps moving them:", "bold")
        for number in self._rounds(story.TAUGHT):
            tour = story.round_of_visits(number, self._player.next_stamp())
            self._truths.add_by_frame(partial(story.labels, tour), tour.extent)
            self._player.play(tour.frames())

    def show_recording(self, recording: Recording, spans: Sequence[Span]) -> None:
        self._say(f"\nPlaying {recording}:", "bold")
        self._hurry_if(self._headless or recording.live)
        if spans:
            self._truths.add(spans, recording.extent)
        for _ in self._rounds():
            # Labels go by the recording's own stamps.
            self._player.play(recording.frames() if spans else self._player.frames_of(recording))

    def _rounds(self, sought: Sequence[Thing] = ()) -> Iterator[int]:
        """The first round ends with the score. After it only a headless demo stops."""
        yield 0
        self._player.finish()
        self._spinner.sleep(_SETTLING_SECONDS)
        self._spinner.wait(lambda: self._feed.idle, REPLY_SECONDS)
        tree = self._spinner.call(self._classes, srv.GetClasses.Request(), REPLY_SECONDS)
        self._narrator.tell_score(tree.classes)
        if sought:
            self._say("\nWhere things are, as `follower find` says:", "bold")
        for thing in sought:
            found = self._spinner.call(
                self._find, srv.Find.Request(object=thing.name), REPLY_SECONDS
            )
            self._say(f"  {found.result.message}")
        if sought:
            self._fetch()
        if not self._headless:
            self._say("\nIt plays on, so that you can answer and teach. Ctrl-C ends it.", "bold")
            yield from itertools.count(1)

    def _fetch(self) -> None:
        self._say("\nA program fetches the mug: find, approach, verify, locate.", "bold")
        self._narrator.quiet = True
        self._truths.end_labels()
        with Client(timeout=REPLY_SECONDS, context=self._spinner.node.context) as robot:
            found = fetch.on_errand(self._player, robot, lambda text: self._say(f"  {text}"))
        self._say(f"  {found.message if found else 'It was not found.'}", "bold")
        self._player.finish()
        self._narrator.quiet = False

    def _hurry_if(self, hurry: bool) -> None:
        if hurry:
            self._player.pace = replace(self._player.pace, rate=math.inf)

    def _give_lessons(self) -> None:
        """Through the camera, as a tap on the console's live view does."""
        self._spinner.wait(self._teach.client.service_is_ready)
        tour = story.lesson(self._player.next_stamp())
        self._truths.add_by_frame(partial(story.labels, tour), tour.extent)
        self._player.play(self._while_teaching(tour))

    def _while_teaching(self, tour: Tour) -> Iterator[Observation]:
        frames = tour.frames()
        yield from itertools.islice(frames, _FRAMES_BEFORE_TEACHING)
        for thing, frame in zip(story.TAUGHT, frames, strict=False):
            box = to_region(story.box_of(thing, tour, frame.stamp))
            request = srv.Teach.Request(name=thing.name, seconds=story.LESSON_SECONDS, box=box)
            call = self._spinner.start(self._teach, request, math.inf)
            yield frame
            while not call.done() and (following := next(frames, None)):
                yield following
            self._spinner.wait(call.done)
            call.result()

    async def _on_question(self, question: msg.Question) -> None:
        self._narrator.tell_question(question)
        if self._answerer:
            await self._answerer.answer(question)
        elif self._console:
            self._say(f"          Answer at {self._console}", "dim")

    def _open_console(self) -> str:
        addresses: list[str] = []

        def on_report(report: DiagnosticArray) -> None:
            addresses.extend(v.value for s in report.status for v in s.values if v.key == "console")

        node = self._spinner.node
        subscription = node.create_subscription(DiagnosticArray, "/diagnostics", on_report, DEEP)
        self._spinner.wait(lambda: addresses)
        node.destroy_subscription(subscription)
        self._say(f"\nWatch, and answer the robot's questions, at {addresses[0]}", "bold")
        self._say(f"Or from another terminal: {command_prefix()} ./run questions", "dim")
        # With no display, Python would start a text browser in this terminal.
        if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
            webbrowser.open(addresses[0])
        return addresses[0]
