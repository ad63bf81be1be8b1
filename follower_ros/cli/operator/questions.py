"""Answering the robot: `questions`, one key each, and `answer`, for scripts."""

import sys
import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from follower_ros.cli.operator.pictures import side_by_side
from follower_ros.cli.operator.robot import Robot, robot_command
from follower_ros.cli.operator.text import guess, literal, table, title
from follower_ros.core.identity import short
from follower_ros.core.text import count, plain
from follower_ros.errors import Conflict, InvalidInput, NotFound, Unavailable

if TYPE_CHECKING:
    from follower_ros.nodes.replies import Option, Question

# A key's verdict, and what the prompt calls it.
_CANT_TELL = {"c": ("cant_tell", "can't tell")}
_SPLIT_KEYS = {"y": ("accept", "accept"), "n": ("refuse", "keep as one"), **_CANT_TELL}
_OBJECT_KEYS = {"n": ("none", "no"), "x": ("not_an_object", "not an object"), **_CANT_TELL}
_PICTURES_A_ROW = 6
_ROWS_A_PART = 4
_POLL_SECONDS = 1.0


@robot_command
def questions(
    robot: Robot,
    only_list: Annotated[bool, typer.Option("--list", help="List them and ask nothing.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Stay for further questions.")] = False,
) -> None:
    """Answer the open questions with one key each. Without a terminal, list them."""
    if only_list or robot.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        _list(robot)
        return
    try:
        _converse(robot, wait)
    except (KeyboardInterrupt, EOFError, typer.Abort):
        robot.say("")


@robot_command
def answer(
    robot: Robot,
    question: Annotated[str, typer.Argument(help="Its id; `questions --list` shows them.")],
    verdict: Annotated[
        str, typer.Argument(help="same, none, not_an_object, cant_tell; accept, refuse.")
    ],
    choices: Annotated[
        list[str] | None,
        typer.Argument(help="With same: the options' names or ids. With accept: the new names."),
    ] = None,
) -> None:
    """Answer one question."""
    verdict = "_".join(verdict.lower().replace("'", "").replace("-", " ").split())
    if choices and verdict not in ("same", "accept"):
        raise InvalidInput("Only the verdicts same and accept are followed by names.")
    _send(robot, question, verdict, choices or [])


def _send(
    robot: Robot, question_id: str, verdict: str, choices: list[str], shown: Sequence[str] = ()
) -> None:
    if verdict in ("accept", "refuse"):
        robot.report_change(
            robot.client.answer(question_id, verdict, (), choices, shown), "classes undo"
        )
    else:
        robot.report_change(robot.client.answer(question_id, verdict, choices))


def _list(robot: Robot) -> None:
    found = robot.client.list_questions()
    rows = [(short(q.id), q.kind, q.text, ", ".join(map(_listed, q.options))) for q in found]
    listing = [table(("id", "kind", "question", "options"), rows)] if rows else []
    robot.report({"questions": found}, *listing, count(len(found), "open question"))


def _listed(option: "Option") -> str:
    name = option.name or f"{short(option.id)} {guess(option.suggestion)}".strip()
    return name + " (ignored)" * option.ignored


def _converse(robot: Robot, wait: bool) -> None:
    skipped: set[str] = set()
    while True:
        try:
            question = _next(robot, skipped, wait)
            if not question:
                robot.say("No other open questions." if skipped else "No open questions.")
            if not question or not _ask(robot, question, skipped):
                return
        except Unavailable as error:
            if not wait:
                raise
            robot.say(literal(str(error), "yellow"))


def _next(robot: Robot, skipped: Collection[str], wait: bool) -> "Question | None":
    def oldest() -> "Question | None":
        return next((q for q in robot.client.list_questions() if q.id not in skipped), None)

    if (question := oldest()) or not wait:
        return question
    with robot.terminal.status("Waiting for a question; Ctrl-C leaves"):
        while not question:
            time.sleep(_POLL_SECONDS)
            question = oldest()
    return question


def _ask(robot: Robot, question: "Question", skipped: set[str]) -> bool:
    """Put one question. False when the operator wants to leave."""
    robot.say("", literal(question.text, "bold"))
    options = question.options
    numbered = {str(number): option.id for number, option in enumerate(options, 1)}
    if question.kind == "split":
        _draw_split(robot, question)
        keys, numbered = _SPLIT_KEYS, {}
    else:
        _draw_objects(robot, question)
        same = {"y": ("same", "yes")} if len(options) == 1 else {"m": ("same", "more than one")}
        keys = same | _OBJECT_KEYS
    prompt = [f"[1-{len(numbered)}] that one"] * (len(numbered) > 1)
    prompt += [f"[{key}] {words}" for key, (_, words) in keys.items()]
    robot.say("  ".join([*prompt, "[s] skip", "[q] quit"]))

    while (key := typer.getchar().lower()) not in (*numbered, *keys, "s", "q"):
        pass
    try:
        if key == "s":
            skipped.add(question.id)
        elif key in numbered:
            _send(robot, question.id, "same", [numbered[key]])
        elif key == "m":
            _send(robot, question.id, "same", _several(numbered))
        elif key in keys:
            verdict = keys[key][0]
            names = _names(question) if verdict == "accept" else []
            _send(robot, question.id, verdict, names, [i for o in options for i in o.encounter_ids])
    except (Conflict, InvalidInput, NotFound) as error:
        robot.say(literal(str(error), "yellow"))
    return key != "q"


def _draw_objects(robot: Robot, question: "Question") -> None:
    subject = title(question.subject_name, question.subject_id, question.subject_suggestion)
    pictures = [(question.encounter_id, subject if question.kind == "merge" else "this")]
    for number, option in enumerate(question.options, 1):
        caption = f"{number}: {title(option.name, option.id, option.suggestion)}"
        caption += " (ignored)" * option.ignored
        pictures.append((next(iter(option.encounter_ids), ""), caption))
    robot.say(side_by_side(robot, pictures))


def _draw_split(robot: Robot, question: "Question") -> None:
    for option in question.options:
        ids, most = option.encounter_ids, _PICTURES_A_ROW * _ROWS_A_PART
        heading = f"{option.name}: {count(len(ids), 'object')}"
        if len(ids) > most:  # The least typical and the latest come last, and need a look most.
            ids = ids[:_PICTURES_A_ROW] + ids[_PICTURES_A_ROW - most :]
            heading += f", of which the console shows all. Here are {most}."
        robot.say(heading)
        for first in range(0, len(ids), _PICTURES_A_ROW):
            pictures = [(shown, "") for shown in ids[first : first + _PICTURES_A_ROW]]
            robot.say(side_by_side(robot, pictures, rows=_ROWS_A_PART))


def _several(numbered: dict[str, str]) -> list[str]:
    typed = [letter for letter in typer.prompt("Their numbers") if letter not in " ,;"]
    if not typed or not set(typed) <= numbered.keys():
        raise InvalidInput(f"Type numbers from 1 to {len(numbered)}, such as: 1 2")
    return [numbered[number] for number in typed]


def _names(question: "Question") -> list[str]:
    return [
        typer.prompt(f"Name for {plain(o.name)} (Enter keeps it)", o.name, show_default=False)
        for o in question.options
    ]
