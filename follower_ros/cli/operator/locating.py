"""`follower locate`."""

from pathlib import Path
from typing import Annotated

import typer

from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.teaching import Camera
from follower_ros.cli.operator.text import seen_at
from follower_ros.core.files import writing
from follower_ros.core.text import count
from follower_ros.errors import Unavailable

_PCD_HEADER = (
    "VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {0}\nHEIGHT 1\n"
    "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {0}\nDATA binary\n"
)


@robot_command
def locate(
    robot: Robot,
    target: Annotated[str, typer.Argument(metavar="OBJECT", help="An object's name or id.")] = "",
    track: Annotated[str, typer.Option(help="A thing in view, in place of OBJECT.")] = "",
    camera: Camera = "",
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write its mask, as a PNG.")
    ] = None,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write its points, as a PCD.")
    ] = None,
) -> None:
    """Outline a thing that is in view, and give its points, its box and what lies on it."""
    found = robot.client.locate(target, track=track, camera=camera)
    if mask:
        import PIL.Image

        with writing(mask):
            PIL.Image.fromarray(found.mask).convert("L").save(mask, "PNG")
    if points:
        if not found.box:
            raise Unavailable(f"{found.message} {points} was not written.")
        with writing(points):
            points.write_bytes(
                _PCD_HEADER.format(len(found.points)).encode() + found.points.tobytes()
            )
    extent = f"{count(int(found.mask.sum()), 'pixel')} and {count(len(found.points), 'point')}"
    robot.report(found.summary(), found.message, f"{extent}; {seen_at(found.sighting, None)}")
