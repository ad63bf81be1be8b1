"""How the robot learns: `pause`, `resume`, `effort` and `status`."""

from typing import Annotated

import typer

from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.text import table


@robot_command
def pause(robot: Robot) -> None:
    """Pause learning. The robot still recognises, but stores and asks nothing by itself."""
    robot.report_change(robot.client.pause())


@robot_command
def resume(robot: Robot) -> None:
    """Resume learning."""
    robot.report_change(robot.client.pause(False))


@robot_command
def effort(
    robot: Robot,
    value: Annotated[float, typer.Argument(help="Most questions per encounter, from 0 to 1.")],
) -> None:
    """Change how much the robot may ask."""
    robot.report_change(robot.client.set_effort(value))


@robot_command
def status(robot: Robot) -> None:
    """Show how much the robot knows, and how it is set to learn."""
    now = robot.client.status()
    facts = [
        ("learning", "paused" if now.paused else "on"),
        ("method", now.method),
        ("effort", f"{now.effort:g}"),
        ("objects", now.objects),
        ("encounters kept", now.encounters),
        ("answers", now.answers),
        ("open questions", now.open_questions),
        ("store", f"{now.store_bytes / 2**20:.1f} MB"),
        ("embedder", now.fingerprint or "-"),
        ("next undo", now.undo_description),
    ]
    robot.report(now, table((), facts))
