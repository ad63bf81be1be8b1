"""`follower wait`."""

import functools
from typing import Annotated

import typer

from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.text import title, where
from follower_ros.cli.terminal import warn
from follower_ros.core.text import coordinates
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
) -> None:
    """Wait until a camera has an object in view. Exits with 1 if the time runs out."""
    wanted = ("", name) if is_class else (name, "")
    once = functools.cache(lambda remark: warn(f"{remark} Waiting for it."))
    try:
        seen = robot.client.wait_for(wanted[0], timeout, class_name=wanted[1], on_feedback=once)
    except TimedOut as error:
        warn(str(error))
        raise typer.Exit(1) from error
    line = f"{title(seen.name, seen.object_id)}: {seen.source}, {where(seen)}"
    if place := seen.place:
        line += f"; at {coordinates(place.frame_id, place.x, place.y, place.z)}"
    robot.report(seen, line)
