"""Showing the robot something: `teach`, `recognize` and `capture`."""

import enum
import io
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from follower_ros.cli.operator import boxes
from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.text import maybe, percent, table, title
from follower_ros.cli.terminal import warn
from follower_ros.core.identity import clean_name
from follower_ros.core.settings import expanded
from follower_ros.errors import FollowerError, InvalidInput
from follower_ros.nodes.limits import MAX_IMAGES, check_images

if TYPE_CHECKING:
    from follower_ros.core.encounter import Image

_SENT_SIDE = 1024
_JPEG_QUALITY = 92
PHOTOS_HELP = f"Up to {MAX_IMAGES} photos of one thing, or a folder of them."

Camera = Annotated[str, typer.Option(metavar="NODE", help="One of several embedding nodes.")]


class Action(str, enum.Enum):
    start = "start"
    stop = "stop"
    flush = "flush"


@robot_command
def teach(
    robot: Robot,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Up to 100 characters, any script.")
    ] = None,
    photos: Annotated[list[Path] | None, typer.Argument(help=PHOTOS_HELP)] = None,
    class_name: Annotated[str, typer.Option("--class", help="The object's class.")] = "",
    seconds: Annotated[
        float, typer.Option(help="How long to watch; 0 takes the robot's teach_seconds.")
    ] = 0.0,
    camera: Camera = "",
    box: Annotated[
        str, typer.Option(metavar="X,Y,W,H", help="Which of several things, in pixels.")
    ] = "",
    catalogue: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="Teach every FOLDER/NAME/ of photos."),
    ] = None,
) -> None:
    """Name what the camera sees now, or what photos show. A known name gains views."""
    if catalogue:
        if name is not None or seconds or box:
            raise InvalidInput("--from takes no name, photos, --seconds or --box.")
        _teach_catalogue(robot, catalogue, class_name, camera)
        return
    if name is None:
        raise InvalidInput("Give a name, or a catalogue with --from.")
    clean_name(name)
    if photos and seconds:
        raise InvalidInput("Give either photos or --seconds.")
    region = boxes.parse_box(box) if box else None
    images = jpegs_of(photos) if photos else []
    if region and photos:
        region = boxes.as_sent(region, _photo_files(photos), images[0])
    doing = "Learning from the photos" if images else "Watching; turn the object slowly"
    with Console(stderr=True).status(doing):
        taught = robot.client.teach(
            name, images, class_name=class_name, seconds=seconds, camera=camera, box=region
        )
    robot.report_change(taught)


def _teach_catalogue(robot: Robot, folder: Path, class_name: str, camera: str) -> None:
    """An entry that fails holds up no other, and makes the exit status 1."""
    from follower_ros.sources.catalogue import Failure, read_catalogue

    catalogue, taught = read_catalogue(folder), []
    failures = list(catalogue.failures)
    for warning in catalogue.warnings:
        warn(warning)
    for number, lesson in enumerate(catalogue.lessons, 1):
        try:
            check_images(len(lesson.paths))
            images = [_jpeg(photo) for _, photo in lesson.photos(warn)]
            own = lesson.class_name or class_name
            taught.append(robot.client.teach(lesson.name, images, class_name=own, camera=camera))
        except InvalidInput as error:
            failures.append(Failure(lesson.name, str(error)))
        except FollowerError as error:
            if not taught:
                raise
            # The robot has stopped, or its disk is full, so the rest would fail too.
            failures += [Failure(one.name, str(error)) for one in catalogue.lessons[number - 1 :]]
            break
        else:
            if not robot.as_json:
                robot.say(f"[{number}/{len(catalogue.lessons)}] {taught[-1].message}")
    robot.report(
        {"taught": taught, "failed": [failure._asdict() for failure in failures]},
        *(f"Not taught: {entry}. {reason}" for entry, reason in failures),
        f"Taught {len(taught)} of {len(taught) + len(failures)}.",
    )
    raise typer.Exit(1 if failures else 0)


@robot_command
def recognize(
    robot: Robot,
    photos: Annotated[list[Path], typer.Argument(help=PHOTOS_HELP)],
    everything: Annotated[
        bool, typer.Option("--all", help="List every thing in one photo, with its box.")
    ] = False,
) -> None:
    """Say what photos of one thing show, or all that one photo holds. Nothing is changed."""
    if everything:
        _list_things(robot, photos)
        return
    images = jpegs_of(photos)
    reply = robot.client.recognize(images)
    lines = [reply.message]
    if reply.recognition.maybe:
        lines.append(f"Maybe: {maybe(reply.recognition)}")
    if reply.closest:
        closest = (
            f"{title(o.name, o.id)} ({percent(score)}{f', {kind}' if kind else ''})"
            for o, score, kind in zip(reply.closest, reply.scores, reply.class_names, strict=True)
        )
        lines.append("Closest: " + ", ".join(closest))
    robot.report(reply, *lines)


def _list_things(robot: Robot, photos: Sequence[Path]) -> None:
    file, *others = _photo_files(photos)
    if others:
        raise InvalidInput(f"--all takes one photo, not {1 + len(others)}.")
    [image] = jpegs_of([file])
    scene = robot.client.recognize_all(image)
    scene = replace(scene, things=[boxes.as_saved(thing, file) for thing in scene.things])
    rows = [
        (
            title(thing.name, thing.object_id) if thing.object_id else "something new",
            percent(thing.confidence),
            ",".join(map(str, astuple(thing.box))),
            maybe(thing),
        )
        for thing in scene.things
    ]
    headings = ("object", "sure", "box", "maybe")
    robot.report(scene, scene.message, *[table(headings, rows)] * bool(rows))


@robot_command
def capture(
    robot: Robot,
    action: Annotated[Action, typer.Argument(case_sensitive=False)],
    camera: Camera = "",
) -> None:
    """Start or stop an encounter by hand. Automatic cutting rests in between.

    `flush` closes the automatic encounters, and waits until recognition has them.
    """
    reply = robot.client.capture(action.value, camera=camera)
    robot.report(reply, reply.message)


def jpegs_of(paths: Sequence[Path]) -> list[bytes]:
    """Photos, and those in folders, upright and small enough to send. All of them or an error."""
    # It takes a third of a second to import, which teaching from the camera need not wait for.
    from follower_ros.sources.photos import read_photo

    files = _photo_files(paths)
    check_images(len(files))
    return [_jpeg(read_photo(file)) for file in files]


def _jpeg(photo: "Image") -> bytes:
    import PIL.Image

    picture, jpeg = PIL.Image.fromarray(photo), io.BytesIO()
    picture.thumbnail((_SENT_SIDE, _SENT_SIDE))
    picture.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return jpeg.getvalue()


def _photo_files(paths: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(file for path in paths for file in _files(expanded(path))))


def _files(path: Path) -> list[Path]:
    from follower_ros.sources.folders import photos_in

    try:
        found = photos_in(path) if path.is_dir() else [path]
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    if not found:
        raise InvalidInput(f"There are no photos in {path}; folders inside it are not read.")
    return found
