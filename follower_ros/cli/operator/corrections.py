"""Putting the robot right: `rename`, `merge`, `reassign`, `ignore`, `forget` and `undo`."""

import sys
from typing import Annotated

import typer

from follower_ros.cli.operator.robot import NewName, Operation, Robot, Target, robot_command
from follower_ros.core.text import plain
from follower_ros.errors import InvalidInput, NeedsConfirmation


@robot_command
def rename(robot: Robot, target: Target, name: NewName) -> None:
    """Give an object a name, or another one."""
    robot.report_change(robot.client.rename(target, name))


@robot_command
def merge(
    robot: Robot,
    target: Target,
    into: Annotated[str, typer.Argument(help="The name or id of the object that stays.")],
) -> None:
    """Say that two objects are one."""
    robot.report_change(robot.client.merge(target, into))


@robot_command
def reassign(
    robot: Robot,
    encounter: Annotated[str, typer.Argument(help="An encounter's id; `show` lists them.")],
    target: Annotated[
        str, typer.Argument(metavar="[OBJECT]", help="A name or id; by default a new object.")
    ] = "",
) -> None:
    """Move an encounter to the object that it really shows."""
    robot.report_change(robot.client.reassign(encounter, target))


@robot_command
def ignore(
    robot: Robot,
    target: Target,
    restore: Annotated[bool, typer.Option("--restore", help="Stop ignoring it.")] = False,
) -> None:
    """Stop reporting and asking about an object ("that is the table")."""
    robot.report_change(robot.client.ignore(target, restore=restore))


@robot_command
def forget(
    robot: Robot,
    target: Annotated[str, typer.Argument(metavar="[OBJECT]", help="A name or id.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="Forget every object.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Erase an object's pictures, features and answers. This cannot be undone."""
    if bool(target) == everything:
        raise InvalidInput("Give either one object to forget, or --all.")
    # By id, so that what is erased is what was confirmed even if the name moves meanwhile.
    object_id = robot.client.get_object(target).object.id if target else ""
    try:
        outcome = robot.client.forget(object_id, all=everything, confirm=yes)
    except NeedsConfirmation as warning:
        if not sys.stdin.isatty():
            raise NeedsConfirmation(f"{warning} Add --yes to confirm.") from warning
        if not typer.confirm(f"{plain(str(warning))}\nErase?", err=True):
            raise NeedsConfirmation("Nothing was erased.") from warning
        outcome = robot.client.forget(object_id, all=everything, confirm=True)
    robot.report_change(outcome)


@robot_command
def clear_places(
    robot: Robot,
    target: Annotated[str, typer.Argument(metavar="[OBJECT]", help="A name or id.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="As after a change of map.")] = False,
) -> None:
    """Erase where an object is, and nothing else. It gets a new place when it is next seen."""
    if bool(target) == everything:
        raise InvalidInput("Give either one object whose place to clear, or --all.")
    robot.report_change(robot.client.clear_places(target))


@robot_command
def undo(robot: Robot, operation: Operation = "") -> None:
    """Take back a teaching, an answer or a correction."""
    robot.report_change(robot.client.undo(operation))
