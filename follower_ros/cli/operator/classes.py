"""`follower classes`: the class tree, and changes to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.tree import Tree

from follower_ros.cli.operator.robot import NewName, Operation, Robot, Target, robot_command
from follower_ros.cli.operator.teaching import Camera, jpegs_of
from follower_ros.cli.operator.text import literal
from follower_ros.cli.terminal import warn
from follower_ros.core.identity import match_id, name_key, short
from follower_ros.core.settings import expanded
from follower_ros.core.text import count
from follower_ros.errors import NotFound
from follower_ros.nodes.limits import MAX_IMAGES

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
def learn(
    robot: Robot,
    folder: Annotated[Path, typer.Argument(help="Photos, at any depth.")],
    names: Annotated[
        list[str], typer.Argument(metavar="CLASS...", help="A class that is split means its parts.")
    ],
    limit: Annotated[int, typer.Option(min=1, max=MAX_IMAGES, help="Photos for each class.")] = 32,
    camera: Camera = "",
) -> None:
    """Fetch examples of classes from a folder, by sub-folder or else by looks, and learn them."""
    from follower_ros.words.retrieval import retrieve

    def read(photo: Path) -> bytes:
        return jpegs_of([photo])[0]

    leaves = _leaves_of(names, robot.client.get_classes().classes)
    found = retrieve(expanded(folder).resolve(), leaves, limit, read, warn)
    if not any(found.values()):
        raise NotFound(f"No photo in {folder} shows {' or '.join(map(repr, leaves))}.")
    for name in (name for name, photos in found.items() if not photos):
        warn(f"No photo shows {name!r}.")
    images = {name: jpegs_of(photos) for name, photos in found.items() if photos}
    reply = robot.client.learn_classes(images, camera=camera)
    if reply.tested and not robot.as_json:
        robot.say(
            f"Accuracy on {count(reply.tested, 'object')} of the other classes:"
            f" {reply.accuracy_before:.3f} before, {reply.accuracy_after:.3f} after."
        )
    if reply.head_tuned and not robot.as_json:
        robot.say("The head was tuned too.")
    robot.report_change(reply, _UNDO)


@app.command()
@robot_command
def undo(robot: Robot, operation: Operation = "") -> None:
    """Take back a split, an assignment, a renaming, a deletion or examples."""
    robot.report_change(robot.client.undo_class(operation), _UNDO)


def _leaves_of(names: list[str], classes: Sequence["ClassInfo"]) -> list[str]:
    """`classes` has parents first. The leaf of the unclassified has no looks to fetch."""
    by_name, by_id = {name_key(c.name): c.id for c in classes}, {c.id: c for c in classes}
    wanted = {by_name.get(name_key(name)) or match_id(name, by_id, "class") for name in names}
    for info in classes:
        if info.parent_id in wanted and info.name != f"other {by_id[info.parent_id].name}":
            wanted.add(info.id)
    return [info.name for info in classes if info.leaf and info.id in wanted]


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
