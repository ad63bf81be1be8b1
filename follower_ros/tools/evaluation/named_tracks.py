"""Each name that the robot put on a thing in a recording, and a person's verdict on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from follower_ros.core.encounter import SECOND
from follower_ros.core.identity import name_key, near_names
from follower_ros.errors import InvalidInput
from follower_ros.sources.scenes import Frame
from follower_ros.sources.tables import Row, Table, listed, read_table, respelled
from follower_ros.tools.evaluation import outputs
from follower_ros.tools.evaluation.cache import Warn
from follower_ros.tools.evaluation.study import PublishedBox

FILE = "names.csv"
_VERDICTS = dict.fromkeys(("right", "correct", "yes", "y", "true", "ok", "1", "✓", "✔"), True)
_VERDICTS |= dict.fromkeys(("wrong", "incorrect", "no", "n", "false", "0", "✗", "✘"), False)


@dataclass
class NamedTrack:
    """One thing under one name, for as long as it was followed."""

    first_frame: int
    last_frame: int
    start: int
    end: int
    frame: int
    """The one that shows it best: the surest, and of those the largest."""
    stamp: int
    shown: PublishedBox
    right: bool | None = None
    """None while nobody has said."""

    @property
    def name(self) -> str:
        return self.shown.name

    def extend(self, frame: int, stamp: int, box: PublishedBox) -> None:
        self.last_frame, self.end = frame, stamp
        if _rank(box) > _rank(self.shown):
            self.frame, self.stamp, self.shown = frame, stamp, box


def _rank(one: PublishedBox) -> tuple[float, int]:
    return round(one.confidence, 2), one.box.width * one.box.height


def write_template(folder: Path, tracks: Sequence[NamedTrack], first_stamp: int) -> str:
    """The file's name. Somebody's verdicts are never written over."""

    def is_blank(path: Path) -> bool:
        return all(line.endswith(b",") for line in path.read_bytes().splitlines()[1:])

    def row(number: int, one: NamedTrack) -> list[object]:
        x, y, width, height = one.shown.box
        seen = one.frame, x + width // 2, y + height // 2, (one.stamp - first_stamp) / SECOND
        return [number, one.name, *seen, one.shown.confidence, ""]

    path = outputs.free_path(folder / FILE, is_blank)
    header = ("number", "name", "frame", "x", "y", "seconds", "confidence", "verdict")
    outputs.write_csv(path, header, (row(*one) for one in enumerate(tracks, 1)))
    return path.name


def absent_names(absent: Sequence[str], known: Sequence[str]) -> set[str]:
    """As the robot spells them."""
    spelled = {name_key(name): name for name in known}
    names = [spelled.get(name_key(name), name) for name in respelled(absent, known).values()]
    for name in set(names) - set(known):
        near = "".join(f' Did you mean "{one}"?' for one in near_names(name, known, 1))
        raise InvalidInput(f'--absent names "{name}", which was not taught.{near}')
    return set(names)


def judged(
    tracks: Sequence[NamedTrack],
    boxes: Mapping[Frame, Sequence[PublishedBox]],
    verdicts: Path | None,
    absent: set[str],
    warn: Warn,
) -> list[NamedTrack]:
    """A verdict holds for the track that has its name at its frame and point."""
    found = [replace(one, right=False if one.name in absent else None) for one in tracks]
    if verdicts is None:
        return found
    by_name: dict[str, list[NamedTrack]] = {}
    for one in found:
        # A name that a spreadsheet would take for a formula was written with an apostrophe.
        by_name.setdefault(name_key(one.name).lstrip("'"), []).append(one)
    table, unused = read_table(verdicts, ("name", "frame", "x", "y", "verdict")), []
    for row, right, (frame, x, y) in _rows(table):
        own = by_name.get(name_key(row["name"]).lstrip("'"), [])
        track = next((one for one in own if one.first_frame <= frame <= one.last_frame), None)
        there = [b.box for b in boxes.get(frame, ()) if track and b.named and b.name == track.name]
        if not (track and any(0 <= x - b.x <= b.width and 0 <= y - b.y <= b.height for b in there)):
            unused.append(row.number)
        elif track.right not in (None, right):
            raise table.error(row, f'--absent or an earlier row says otherwise of "{track.name}".')
        else:
            track.right = right
    if unused:
        warn(f"{verdicts}: this run gave no such name as in row {listed(unused)}.")
    return found


def _rows(table: Table) -> Iterator[tuple[Row, bool, list[int]]]:
    for row in (row for row in table.rows if row["verdict"]):
        if (right := _VERDICTS.get(name_key(row["verdict"]))) is None:
            raise table.error(row, f"the verdict is right or wrong, not {row['verdict']!r}.")
        try:
            numbers = [round(float(row[c].replace(",", "."))) for c in ("frame", "x", "y")]
        except (ValueError, OverflowError) as error:
            raise table.error(row, "frame, x and y must stay as they were written.") from error
        yield row, right, numbers
