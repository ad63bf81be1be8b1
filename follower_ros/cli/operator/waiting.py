"""`follower wait` and `follower events`."""

import dataclasses
import functools
import json
from typing import Annotated

import typer

from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.text import maybe, place_of, seen_at, title, when
from follower_ros.cli.terminal import warn
from follower_ros.errors import TimedOut


@robot_command
def wait(
    robot: Robot,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="An object's name or id, or a class's name.")
    ],
    timeout: Annotated[
        float | None,
        typer.Option(help="Seconds after which to give up; 0 looks once. [default: no limit]"),
    ] = None,
    is_class: Annotated[
        bool, typer.Option("--class", help="NAME is a class's, even if an object has it too.")
    ] = False,
    min_confidence: Annotated[
        float, typer.Option(help="Below the robot's name_confidence, a maybe ends the wait too.")
    ] = 0.0,
) -> None:
    """Wait until a camera has an object in view. Exits with 1 if the time runs out."""
    wanted = ("", name) if is_class else (name, "")
    once = functools.cache(lambda remark: warn(f"{remark} Waiting for it."))
    try:
        seen = robot.client.wait_for(
            wanted[0],
            timeout,
            class_name=wanted[1],
            min_confidence=min_confidence,
            on_feedback=once,
        )
    except TimedOut as error:
        warn(str(error))
        raise typer.Exit(1) from error
    what = (
        f"maybe {maybe(seen)}"
        if min_confidence and seen.maybe
        else title(seen.name, seen.object_id)
    )
    robot.report(seen, f"{what}: {seen_at(seen, seen.place)}")


@robot_command
def events(
    robot: Robot,
    seconds: Annotated[
        float | None, typer.Option(help="End after this long. [default: at Ctrl-C]")
    ] = None,
) -> None:
    """Print a line each time that a named object appears, moves or is gone."""
    for event in robot.client.events(seconds):
        if robot.as_json:
            print(json.dumps(dataclasses.asdict(event)))
        else:
            at = f"; {place_of(event.object)}" * bool(event.object.place)
            robot.say(f"{when(event.stamp)} {event.object.name}: {event.kind}{at}")
