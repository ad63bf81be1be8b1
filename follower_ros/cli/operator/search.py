"""`follower search`."""

from typing import Annotated

import typer

from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.text import last_seen, percent, place_of, shown_name, table
from follower_ros.core.identity import short


@robot_command
def search(
    robot: Robot,
    words: Annotated[list[str], typer.Argument(help="In English, up to 200 characters.")],
    limit: Annotated[int, typer.Option(min=1, max=100, help="List at most this many.")] = 10,
) -> None:
    """Find objects, named or not, by a description such as "red mug"."""
    found = robot.client.search(" ".join(words), limit=limit)
    rows = [
        (
            short(match.id),
            shown_name(match),
            percent(match.score),
            last_seen(match),
            place_of(match) if match.place else "-",
        )
        for match in found.objects
    ]
    listing = [table(("id", "name", "fit", "last seen", "place"), rows)] if rows else []
    robot.report(found, *listing, found.message)
