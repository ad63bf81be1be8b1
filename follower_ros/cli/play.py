"""`follower play`."""

import math
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from follower_ros.cli.terminal import warn
from follower_ros.core.text import count, plain
from follower_ros.errors import InvalidInput

Topic = Annotated[
    str, typer.Option(help="The topics to read, with commas between, if a bag has several.")
]

_SLOWEST = 0.001


def play(
    context: typer.Context,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="A bag, video, webcam (/dev/video0), image folder or sequence set.",
        ),
    ],
    topic: Topic = "",
    rate: Annotated[
        float | None,
        typer.Option(help="Times as fast as recorded [default: 1; in lock step, no limit]"),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    clock: Annotated[
        bool, typer.Option("--clock", help="Publish the recording's time on /clock.")
    ] = False,
    lock_step: Annotated[
        bool, typer.Option("--lock-step", help="Lose no frame: wait for the embedding node.")
    ] = False,
    wait_for_answers: Annotated[
        bool,
        typer.Option("--wait-for-answers", help="Go in lock step, and stop at each question."),
    ] = False,
) -> None:
    """Publish a recording or a webcam on the image topic, once something subscribes.

    A bag's depth, camera_info and transforms are published too.

    ROS arguments follow --ros-args, such as: --ros-args -r image:=/camera/image_raw -r __ns:=/arm
    """
    if context.args and context.args[0] != "--ros-args":
        raise InvalidInput(f"Unknown argument {context.args[0]}. Play one INPUT; see --help.")
    if rate is not None and not rate >= _SLOWEST:
        raise InvalidInput(f"--rate must be at least {_SLOWEST}, not {rate:g}.")
    from follower_ros.nodes.spinner import spinning
    from follower_ros.sources.opening import open_playable
    from follower_ros.tools.ros.player import Pace, Player

    lock_step = lock_step or wait_for_answers
    with suppress(KeyboardInterrupt):
        recording = open_playable(path, topic)
        rate = math.inf if recording.live else rate or (math.inf if lock_step else 1.0)
        with spinning("player", context.args) as spinner:
            player = Player(spinner, Pace(rate, clock, lock_step, wait_for_answers), say)
            player.wait_for_nodes()
            say(f"Playing {recording} on {player.topic}.")
            try:
                player.play(player.frames_of(recording))
                while loop:
                    player.play(player.frames_of(recording))
                player.finish()
            finally:
                for warning in recording.warnings:
                    warn(warning)
            say(f"Played {count(player.frames, 'frame')}.")


def say(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)
