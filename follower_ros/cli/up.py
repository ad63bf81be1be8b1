"""`follower up`."""

from pathlib import Path
from typing import Annotated

import typer

from follower_ros.errors import InvalidInput


def up(
    context: typer.Context,
    store: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to keep what is learnt [default: ~/.ros/follower]"),
    ] = None,
) -> None:
    """Run all the nodes in one process.

    ROS arguments follow --ros-args, such as: --ros-args -r image:=/camera/image_raw -p effort:=0.1
    """
    if context.args and context.args[0] != "--ros-args":
        raise InvalidInput(f"Unknown argument {context.args[0]}. ROS arguments follow --ros-args.")
    from follower_ros.nodes.composition import run_together

    raise typer.Exit(run_together(context.args, store))
