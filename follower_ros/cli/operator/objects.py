"""Looking at what the robot knows: `find`, `objects` and `show`."""

import itertools
from typing import TYPE_CHECKING, Annotated

import typer

from follower_ros.cli.operator.pictures import side_by_side
from follower_ros.cli.operator.robot import Robot, Target, robot_command
from follower_ros.cli.operator.text import (
    last_seen,
    lying,
    percent,
    place_of,
    seen_at,
    shown_name,
    table,
    title,
    when,
    where,
)
from follower_ros.core.identity import short
from follower_ros.core.text import count, duration

if TYPE_CHECKING:
    from follower_ros.nodes.replies import Candidate, ObjectInfo, Stay

_PAGE = 1000
_PICTURES = 4

Region = Annotated[str, typer.Option("--region", "--in", help="Only what lies in this region.")]
Near = Annotated[
    tuple[float, float, float] | None,
    typer.Option(metavar="X Y RADIUS", help="Only what lies that near a point, in metres."),
]


@robot_command
def find(
    robot: Robot,
    target: Annotated[str, typer.Argument(metavar="OBJECT", help="A name or id, or a class.")],
    region: Region = "",
    near: Near = None,
) -> None:
    """Say where an object or each of a class is, and when and by which camera it was last seen."""
    found = robot.client.find(target, region=region, near=near or ())
    lines = map(_whereabouts, found.members or [found])
    usual = (f"  usually {_stay(one)}" for one in found.usual_places)
    robot.report(found, *lines, *usual, *map(_candidate, found.candidates))
    if found.candidates and robot.terminal.is_terminal and not robot.as_json:
        shown = [(one.encounter_id, short(one.encounter_id)) for one in found.candidates]
        robot.say(side_by_side(robot, shown, 2))


@robot_command
def objects(
    robot: Robot,
    query: Annotated[str, typer.Argument(help="Part of a name, or an id as it is shown.")] = "",
    named: Annotated[bool, typer.Option("--named", help="Leave out unnamed objects.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="List at most this many; 0 lists all.")] = 0,
    region: Region = "",
    near: Near = None,
) -> None:
    """List the known objects, the most recently seen first."""
    by_id: dict[str, ObjectInfo] = {}  # an object seen between two pages shifts the others
    for offset in itertools.count(0, _PAGE):
        size = min(_PAGE, limit - offset) if limit else _PAGE
        page = robot.client.list_objects(
            query, named_only=named, offset=offset, limit=size, region=region, near=near or ()
        )
        by_id.update((found.id, found) for found in page.objects)
        if offset + size >= min(page.total, limit or page.total):
            break
    listed = list(by_id.values())
    total = f"{len(listed)} of " * (len(listed) < page.total) + count(page.total, "object")
    if listed and not robot.as_json:
        rows = ((short(o.id), shown_name(o), o.times_seen, last_seen(o)) for o in listed)
        robot.say(table(("id", "name", "seen", "last seen"), rows))
    robot.report({"objects": listed, "total": page.total}, total)


@robot_command
def show(robot: Robot, target: Target) -> None:
    """Show an object, its pictures, and who gave it each of its encounters."""
    detail = robot.client.get_object(target)
    found, encounters = detail.object, detail.encounters
    if robot.terminal.is_terminal and not robot.as_json:
        robot.say(side_by_side(robot, [(e.id, short(e.id)) for e in encounters[:_PICTURES]], 2))
    facts = [
        ("id", found.id),
        ("name", shown_name(found)),
        ("seen", count(found.times_seen, "time")),
        ("last seen", last_seen(found) + f", {where(found.last_seen)}" * bool(found.sighting)),
    ]
    facts += [("place", place_of(found))] * bool(found.place)
    if goal := found.approach:
        facts.append(("approach", f"({goal.x:.2f}, {goal.y:.2f}) m, yaw {goal.yaw:.2f} rad"))
    facts += [("has lain", _stay(one)) for one in detail.places[::-1]]
    rows = (
        (
            short(e.id),
            when(e.stamp),
            e.source,
            "teaching" if e.taught else e.decided_by,
            percent(e.confidence),
        )
        for e in encounters
    )
    headings = ("encounter", "time", "camera", "decided by", "confidence")
    robot.report(detail, table((), facts), "", table(headings, rows))


def _stay(stay: "Stay") -> str:
    return (
        f"{lying(stay.place, stay.region)}, from {when(stay.first_seen)} to {when(stay.last_seen)}"
    )


def _candidate(thing: "Candidate") -> str:
    ago = "earlier" if thing.seconds_ago is None else f"{duration(thing.seconds_ago)} ago"
    what = f"maybe encounter {short(thing.encounter_id)} ({percent(thing.score)})"
    ago = "in view now" if thing.in_view else ago
    return f"  {what}: {ago}, {seen_at(thing.sighting, thing.place)}"


def _whereabouts(found: "ObjectInfo") -> str:
    line = f"{title(found.name, found.id)}: {last_seen(found)}"
    if found.sighting:
        line += f", {found.last_seen.source}, {where(found.last_seen)}"
    return line + f"; {place_of(found)}" * bool(found.place)
