"""`follower demo`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from follower_ros.cli.operator.text import literal
from follower_ros.cli.parameters import Params
from follower_ros.cli.play import Topic
from follower_ros.cli.terminal import warn
from follower_ros.errors import InvalidInput

_SYNTHETIC = (
    "The footage is synthetic: rendered mugs and balls before a moving depth camera. The ROS 2 "
    "nodes, the DDS traffic and the networks' weights are real."
)


def demo(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[INPUT]", help="Your own video, bag, webcam or image folder."),
    ] = None,
    headless: Annotated[
        bool,
        typer.Option("--headless", help="Let a simulated operator answer, print the score, exit."),
    ] = False,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="INPUT's labels, for a score.")
    ] = None,
    topic: Topic = "",
    params: Params = None,
) -> None:
    """Watch real nodes learn objects, from synthetic footage or your own. Nothing is kept."""
    if path is None and (labels or topic):
        raise InvalidInput("--labels and --topic describe an INPUT, and none is given.")
    terminal = Console(highlight=False)

    def say(text: str, style: str = "") -> None:
        if text.startswith("\n"):
            terminal.print()
        terminal.print(literal(text.lstrip("\n"), style), soft_wrap=True)

    with suppress(KeyboardInterrupt):
        from follower_ros.sources.labels import read_labels
        from follower_ros.sources.opening import open_playable
        from follower_ros.tools.ros.demo import run_demo

        recording = open_playable(path, topic) if path else None
        if recording and recording.live and headless:
            raise InvalidInput("A webcam never ends, so --headless has no score to print.")
        spans = recording.spans if recording else []
        if recording and labels:
            spans = read_labels(labels, [recording], warn)
        if recording is None:
            say(_SYNTHETIC)
        elif headless and not spans:
            say("Without --labels nobody answers the robot's questions, and there is no score.")
        try:
            run_demo(recording, spans, headless, params, say)
        finally:
            for warning in recording.warnings if recording else ():
                warn(warning)
