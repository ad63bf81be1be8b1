"""Making sure of a name: `verify` and `reject`."""

import base64
import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from follower_ros.cli.operator.pictures import side_by_side
from follower_ros.cli.operator.robot import Robot, Target, robot_command
from follower_ros.cli.operator.teaching import PHOTOS_HELP, Camera, jpegs_of
from follower_ros.cli.operator.text import percent, seen_at
from follower_ros.core.identity import short
from follower_ros.errors import InvalidInput

Photos = Annotated[list[Path] | None, typer.Argument(help=PHOTOS_HELP)]


@robot_command
def verify(
    robot: Robot,
    target: Target,
    photos: Photos = None,
    seconds: Annotated[float, typer.Option(help="How long to look; 0 takes 2.")] = 0.0,
    camera: Camera = "",
) -> None:
    """Say whether photos, or a fresh, close look, show the object. Exits with 1 unless they do."""
    if photos and seconds:
        raise InvalidInput("Give either photos or --seconds.")
    images = jpegs_of(photos) if photos else []
    reply = robot.client.verify(target, images, seconds=seconds, camera=camera)
    lines = [reply.message]
    if seen := reply.sighting:
        line = f"{percent(reply.confidence)} likely; encounter {short(seen.encounter_id)}"
        lines.append(line if photos else f"{line}, {seen_at(seen, seen.place)}")
        if robot.terminal.is_terminal and not robot.as_json:
            robot.say(side_by_side(robot, [(seen.encounter_id, "")], 2))
    picture = base64.b64encode(reply.picture).decode()
    robot.report(dataclasses.asdict(reply) | {"picture": picture}, *lines)
    raise typer.Exit(0 if reply.verdict == "yes" else 1)


@robot_command
def reject(
    robot: Robot,
    target: Target,
    photos: Photos = None,
    encounter: Annotated[
        str, typer.Option(metavar="ID", help="What is not it, as `find` or `verify` gave it.")
    ] = "",
) -> None:
    """Say "that is not it" of photos, or of the object's latest sighting."""
    if photos and encounter:
        raise InvalidInput("Give either photos or --encounter.")
    images = jpegs_of(photos) if photos else []
    robot.report_change(robot.client.reject(target, images, encounter_id=encounter))
