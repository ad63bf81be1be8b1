"""`follower classes`: the class tree, and changes to it."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.tree import Tree

from follower_ros.cli.operator.robot import NewName, Operation, Robot, Target, robot_command
from follower_ros.cli.operator.text import literal
from follower_ros.core.identity import short
from follower_ros.core.text import count

if TYPE_CHECKING:
    from follower_ros.nodes.replies import ClassInfo, Variability

app = typer.Typer(add_completion=False)

_UNDO = "classes undo"
Class = Annotated[str, typer.Argument(metavar="CLASS", help="A class's name or id.")]


@app.callback(invoke_without_command=True)
@robot_command
def classes(robot: Robot, context: typer.Context) -> None:
    """Show the class tree, or change it."""
    if context.invoked_subcommand:
        # Or `classes --namespace /other undo` would change the default robot.
        context.default_map = {context.invoked_subcommand: context.params}
    else:
        _show_tree(robot)


@app.command()
@robot_command
def tree(robot: Robot) -> None:
    """Show the class tree, with how near each leaf is to a split."""
    _show_tree(robot)


@app.command()
@robot_command
def assign(robot: Robot, target: Target, class_name: Class) -> None:
    """Put an object in a class, which is made if it is new."""
    robot.report_change(robot.client.assign_class(target, class_name), _UNDO)


@app.command()
@robot_command
def rename(robot: Robot, class_name: Class, name: NewName) -> None:
    """Give a class another name."""
    robot.report_change(robot.client.rename_class(class_name, name), _UNDO)


@app.command()
@robot_command
def delete(robot: Robot, class_name: Class) -> None:
    """Delete a class that holds no object."""
    robot.report_change(robot.client.delete_class(class_name), _UNDO)


@app.command()
@robot_command
def split(
    robot: Robot,
    class_name: Class,
    names: Annotated[list[str] | None, typer.Argument(help="A name for each part.")] = None,
    parts: Annotated[int, typer.Option(min=0, help="How many; 0 lets the robot choose.")] = 0,
    apply: Annotated[
        bool, typer.Option("--apply", help="Split at once, without a question.")
    ] = False,
) -> None:
    """Look for sub-groups in a class now, and ask about them."""
    names = names or []
    reply = robot.client.split_class(
        class_name, parts=parts or len(names), apply=apply, names=names
    )
    if not robot.as_json:
        robot.say(*(_describe(child, None) for child in reply.children))
    robot.report_change(reply, _UNDO)


@app.command()
@robot_command
def undo(robot: Robot, operation: Operation = "") -> None:
    """Take back a split, an assignment, a renaming or a deletion."""
    robot.report_change(robot.client.undo_class(operation), _UNDO)


def _show_tree(robot: Robot) -> None:
    reply = robot.client.get_classes()
    latest = {variability.class_id: variability for variability in reply.variability}
    branches = {"": Tree("", hide_root=True)}
    for info in reply.classes:
        label = literal(_describe(info, latest.get(info.id)))
        branches[info.id] = branches[info.parent_id].add(label)
    robot.report(reply, branches[""] if reply.classes else "No classes yet.")


def _describe(info: "ClassInfo", variability: "Variability | None") -> str:
    facts = [short(info.id)]
    if info.leaf:
        facts.append(count(len(info.object_ids), "object"))
    if variability and variability.score is not None and variability.threshold is not None:
        facts.append(f"split score {variability.score:.3g} of {variability.threshold:.3g}")
    return f"{info.name}  ({', '.join(facts)})"
