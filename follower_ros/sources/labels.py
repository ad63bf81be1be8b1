"""Labels: which object a recording shows when."""

import bisect
import csv
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.identity import name_key
from follower_ros.errors import InvalidInput
from follower_ros.sources.recording import Recording, Span
from follower_ros.sources.tables import Row, Table, listed, read_table

_COLUMNS = ("start", "end", "object")
_SYNONYMS = {
    **dict.fromkeys(("begin", "onset", "from", "in", "tmin", "xmin"), "start"),
    **dict.fromkeys(("stop", "offset", "to", "out", "finish", "tmax", "xmax"), "end"),
    **dict.fromkeys(("name", "label", "annotation", "text", "tag", "behavior"), "object"),
    "class": "category",
}
"""What ELAN, Praat, BORIS, LosslessCut and people call the columns."""
_IN_MILLISECONDS = re.compile(r"(?<![.a-z])(ms|msecs?|milliseconds)\W*$")
_AS_A_CLOCK = re.compile(r"\d+:\d+:00( ?[ap]m)?")
_OUTLINE = re.compile(r"(\d{1,6})[x×](\d{1,6})\+(\d{1,6})\+(\d{1,6})")
"""WIDTHxHEIGHT+X+Y, which no spreadsheet takes for a number or a date."""
_MILLISECOND = SECOND // 1000
_SLACK = SECOND
"""People round the last span's end up, which is not worth a warning."""
_TIME = re.compile(r"\+?((?:\d{1,4}:){0,2})(\d{1,20}(?:\.\d*)?|\.\d+)(e[+-]?\d{1,2})?")


@dataclass(frozen=True)
class _Clock:
    """One way to read the numbers in a labels file."""

    origin: int
    unit: int

    def stamp(self, time: Decimal) -> int:
        return self.origin + round(time * self.unit)


def read_labels(
    path: Path, recordings: Sequence[Recording], warn: Callable[[str], None]
) -> list[Span]:
    """The labelled spans by their starts. Seconds count from the first recording's start.

    Spans overlap where several objects are in view.
    """
    table = read_table(path, _COLUMNS, ("category", "outline"), _SYNONYMS)
    times = _read_times(table, warn)
    clock = _choose_clock(table, [(start, end) for _, start, end in times], recordings, warn)
    names, categories = table.names("object"), table.categories()
    spans = []
    for row, start, end in times:
        key = name_key(row["object"])
        what = (names[key], categories.get(key, ""), row.number, _outline(table, row))
        spans.append(Span(clock.stamp(start), clock.stamp(end), *what))
    spans.sort(key=lambda span: span.start)
    return _joined(_inside(path, spans, recordings, warn))


def span_at(spans: Sequence[Span], stamp: int) -> Span | None:
    """The span that holds the stamp, among spans in the order of time that do not overlap."""
    index = bisect.bisect_right(spans, stamp, key=lambda span: span.start) - 1
    return spans[index] if index >= 0 and stamp < spans[index].end else None


def write_template(
    path: Path, encounters: Iterable[tuple[int, int]], first: int, outlines: Iterable[Box] = ()
) -> None:
    """Labels to fill in: a numbered row for each encounter's first and last stamp.

    Where things share the view, `outlines` tell their rows apart.
    """
    boxes = iter(outlines)
    spans = [Span(start, last + 1, "", outline=next(boxes, None)) for start, last in encounters]
    write_labels(path, spans, first)


def write_labels(path: Path, spans: Sequence[Span], first: int) -> None:
    """Write spans in seconds from the stamp `first`, widened to whole milliseconds."""
    starts = [(span.start - first) // _MILLISECOND for span in spans]
    outlined = any(span.outline for span in spans)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow((*_COLUMNS, "category", "encounter", *["outline"] * outlined))
        for number, (span, start) in enumerate(zip(spans, starts, strict=True), 1):
            end = -((first - span.end) // _MILLISECOND)
            if not outlined and number < len(starts) and start < starts[number]:
                end = min(end, starts[number])
            times = (f"{start / 1000:.3f}", f"{end / 1000:.3f}")
            outline = "{2}x{3}+{0}+{1}".format(*span.outline) if span.outline else ""
            writer.writerow((*times, span.object, span.category, number, *[outline] * outlined))


def _outline(table: Table, row: Row) -> Box | None:
    if not (table.titles and row["outline"]):
        return None
    if not (match := _OUTLINE.fullmatch("".join(row["outline"].lower().split()))):
        problem = f"the outline {row['outline'][:40]!r} is not WIDTHxHEIGHT+X+Y, in pixels."
        raise table.error(row, problem)
    width, height, x, y = map(int, match.groups())
    return Box(x, y, width, height)


def _joined(spans: list[Span]) -> list[Span]:
    """An object is in view only once at a time, so those of its spans that overlap are one."""
    joined: list[Span] = []
    latest: dict[tuple[str, Box | None], int] = {}
    for span in spans:
        at = latest.get((span.object, span.outline))
        if at is not None and span.start < joined[at].end:
            joined[at] = replace(joined[at], end=max(joined[at].end, span.end))
        else:
            latest[span.object, span.outline] = len(joined)
            joined.append(span)
    return joined


def _read_times(table: Table, warn: Callable[[str], None]) -> list[tuple[Row, Decimal, Decimal]]:
    rows = [row for row in table.rows if row["object"]]
    if not rows:
        raise InvalidInput(f"{table.path} names no object; fill in its object column.")
    if unnamed := [row.number for row in table.rows if not row["object"]]:
        warn(f"{table.path}: left out, with no object: row {listed(unnamed)}.")
    _refuse_clock_times(table, rows)
    mark = _decimal_mark(table, rows)
    times = []
    for row in rows:
        start, end = (_time(table, row, column, mark) for column in ("start", "end"))
        if end <= start:
            raise table.error(row, f"the end {row['end']} is not after the start {row['start']}.")
        times.append((row, start, end))
    return times


def _refuse_clock_times(table: Table, rows: list[Row]) -> None:
    """A spreadsheet saves a typed 1:02 as 1:02:00, so its times all end in whole minutes."""
    cells = [(row, row[column]) for row in rows for column in ("start", "end")]
    long = [(row, cell) for row, cell in cells if cell.count(":") == 2 and cell.strip("0:")]
    if long and all(_AS_A_CLOCK.fullmatch(name_key(cell)) for _, cell in long):
        row, cell = long[0]
        problem = (
            f"{cell[:40]} may be a spreadsheet's reading of minutes and seconds. Write the times"
            " in seconds, or add .0 if it is hours, minutes and seconds."
        )
        raise table.error(row, problem)


def _decimal_mark(table: Table, rows: list[Row]) -> str:
    """The file's decimal mark. A number such as 1,234 cannot tell, so the others must."""
    cells = [(row, row[column]) for row in rows for column in ("start", "end")]
    for _, cell in cells:
        last = re.search(r"([.,])\d+\D*$", cell)
        if last and not re.fullmatch(rf"[1-9]\d{{0,2}}(\{last[1]}\d{{3}})+", cell):
            return last[1]
    with_comma = [(row, cell) for row, cell in cells if cell.count(",") == 1]
    if with_comma and table.delimiter != ";":
        row, cell = with_comma[0]
        raise table.error(row, f"{cell} can be read two ways; write a decimal point or none.")
    return "," if with_comma else "."


def _time(table: Table, row: Row, column: str, mark: str) -> Decimal:
    text = re.sub(r"\s*(s|secs?|seconds?)$", "", name_key(row[column]))
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    grouping = "[,' \u2019]" if mark == "." else "[.' \u2019]"
    if re.fullmatch(rf"[1-9]\d{{0,2}}({grouping}\d{{3}})+(\{mark}\d*)?", text):
        text = re.sub(grouping, "", text)
    match = _TIME.fullmatch(text.replace(",", "."))
    if not match or re.search(r":0*([6-9]\d|[1-9]\d\d)", text):
        hint = "" if table.titles else f" A header must have the columns {', '.join(_COLUMNS)}."
        problem = f"the {column} {row[column][:40]!r} is not a time such as 75.5 or 1:15.5.{hint}"
        raise table.error(row, problem)
    seconds = Decimal(match[2] + (match[3] or ""))
    if seconds.as_tuple().exponent not in range(-100, 3):
        problem = f"{row[column]} has lost its last digits; format the column as text."
        raise table.error(row, problem)
    larger_units = enumerate(reversed(match[1].split(":")[:-1]), 1)
    if not match[1] and _IN_MILLISECONDS.search(name_key(table.titles.get(column, ""))):
        seconds /= 1000
    return sign * (seconds + sum(int(count) * 60**power for power, count in larger_units))


def _choose_clock(
    table: Table,
    times: list[tuple[Decimal, Decimal]],
    recordings: Sequence[Recording],
    warn: Callable[[str], None],
) -> _Clock:
    """Seconds from the first frame, or stamps in seconds or nanoseconds: what fits most spans."""

    def fitting(clock: _Clock) -> int:
        return sum(_meets(clock.stamp(start), clock.stamp(end), recordings) for start, end in times)

    first = recordings[0].extent.first
    relative, absolute = _Clock(first, SECOND), _Clock(0, SECOND)
    if "stamp" in name_key(table.titles.get("start", "")):
        return max(absolute, _Clock(0, 1), key=fitting)
    clock = max(relative, absolute, _Clock(0, 1), key=fitting)
    if clock is relative and first > _MILLISECOND and fitting(absolute) == len(times):
        warn(
            f"{table.path}: took the times as seconds from the first frame, which is stamped "
            f"{first / SECOND:.3f}. If they are stamps, call the columns start_stamp and end_stamp."
        )
    return clock


def _meets(start: int, end: int, recordings: Sequence[Recording]) -> bool:
    return any(one.extent.overlaps(start, end) for one in recordings)


def _inside(
    path: Path, spans: list[Span], recordings: Sequence[Recording], warn: Callable[[str], None]
) -> list[Span]:
    first = min(one.extent.first for one in recordings)
    last = max(one.extent.last for one in recordings)
    where = f"the recording ({(last - first) / SECOND:.1f} s from stamp {first / SECOND:.1f})"
    inside = [span for span in spans if _meets(span.start, span.end, recordings)]
    if outside := sorted({span.row for span in spans} - {span.row for span in inside}):
        problem = f"{path}: the span lies outside {where} in row {listed(outside)}."
        # Labels that were right for the whole recording stay usable with what is left of it.
        # A span before the first frame is of stamps that jumped back, and have been mended.
        excused = any(one.damaged for one in recordings) or all(
            span.end <= first for span in spans if span.row in outside
        )
        if not inside or not excused:
            raise InvalidInput(problem)
        warn(problem)
    if partly := [
        one.row for one in inside if one.start < first - _SLACK or one.end > last + _SLACK
    ]:
        warn(f"{path}: the span lies partly outside {where} in row {listed(partly)}.")
    return inside
