"""Small CSV tables, as spreadsheets save them."""

import csv
import io
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from follower_ros.core.identity import clean_name, name_key
from follower_ros.errors import InvalidInput

MAX_TABLE_BYTES = 20_000_000
_DELIMITERS = ",;\t|"
_MOST_LISTED = 5
_BEFORE = "(?:temporal|segment|clip|event|time)"
_AFTER = r"(?:(?:time)?stamp|time|(?<=[\W_])(?:name|id|in|hh|mm|ss?|ms|m?secs?|(?:milli)?seconds))"
"""Words around a column's own in its title."""


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    titles: dict[str, str]
    """Each column's title as it was written, or nothing when there is no header."""
    rows: list[Row]

    def error(self, row: Row, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.path}, row {row.number}: {problem}")

    def names(self, column: str) -> dict[str, str]:
        """The first spelling of each name by its key, so that "Red mug" and "red mug" are one."""
        spellings: dict[str, str] = {}
        for row in self.rows:
            if row[column]:
                try:
                    spellings.setdefault(name_key(row[column]), clean_name(row[column]))
                except InvalidInput as error:
                    raise self.error(row, str(error)) from error
        return spellings

    def categories(self) -> dict[str, str]:
        """Categories by the key of the object's name. One row of an object is enough to give it."""
        spellings = self.names("category")
        categories: dict[str, str] = {}
        for row in self.rows:
            if row["object"] and row["category"]:
                category = spellings[name_key(row["category"])]
                earlier = categories.setdefault(name_key(row["object"]), category)
                if earlier != category:
                    problem = f"{row['object']!r} is a {category!r} here, but a {earlier!r} above."
                    raise self.error(row, problem)
        return categories


def read_table(
    path: Path,
    required: tuple[str, ...],
    optional: tuple[str, ...] = (),
    synonyms: Mapping[str, str] | None = None,
) -> Table:
    """The rows below the header that names the required columns, or all rows if none does.

    A title among `synonyms` stands for its column where the header lacks that column.
    """
    text = _read_text(path)
    try:
        parsed = {delimiter: _split(text, delimiter) for delimiter in _DELIMITERS}
    except csv.Error as error:
        raise InvalidInput(f"{path} is not a CSV file: {error}.") from error
    for delimiter, lines in parsed.items():
        for index, (number, cells) in enumerate(lines):
            columns = [_column(cell, required + optional) for cell in cells]
            for synonym, column in (synonyms or {}).items():
                found = [at for at, cell in enumerate(cells) if _column(cell, (synonym,))]
                if found and column not in columns:
                    columns[found[0]] = column
            if set(required) <= set(columns):
                if twice := [name for name in required + optional if columns.count(name) > 1]:
                    raise InvalidInput(f"{path}, row {number}: two columns are called {twice[0]}.")
                below = [line for line in lines[index + 1 :] if line[1] != cells]
                titles = dict(zip(columns, cells, strict=True))
                return _table(path, delimiter, titles, columns, below)
    # Commas come last here, since they also occur inside numbers and names.
    for delimiter, lines in reversed(parsed.items()):
        if lines and len(lines[0][1]) >= len(required) and not set(required) & _words(lines[0][1]):
            return _table(path, delimiter, {}, list(required + optional), lines)
    raise InvalidInput(f"{path} has no header row with the columns {', '.join(required)}.")


def listed(items: Iterable[object]) -> str:
    """A few of the items, for a one-line message."""
    texts = list(dict.fromkeys(map(str, items)))
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more


def loose_key(name: str) -> tuple[str, ...]:
    """The same for "cracker box", "cracker_box" and "CrackerBox", but not for 1_12 and 11_2."""
    return tuple(re.findall(rf"[0-9]+|[^\s{re.escape(string.punctuation)}]", name_key(name)))


def respelled(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Each name as the known one that it means, or as it is if that is none or not clear.

    Files and annotation tools put other marks between the words of a name than people do.
    """
    spellings = {name: name for name in names}
    given, wanted = defaultdict(set), defaultdict(set)
    for name in spellings:
        given[loose_key(name)].add(name_key(name))
    for name in known:
        wanted[loose_key(name)].add(name)
    for name in spellings:
        if (key := loose_key(name)) and len(given[key]) == len(wanted[key]) == 1:
            (spellings[name],) = wanted[key]
    return spellings


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InvalidInput(f"{path} is over {MAX_TABLE_BYTES // 10**6} MB; is it a table?")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InvalidInput(f'{path} is not UTF-8 text; save it as "CSV UTF-8".') from error


def _split(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = ((number, [_visible(cell) for cell in cells]) for number, cells in enumerate(reader, 1))
    return [(number, cells) for number, cells in lines if any(cells)]


def _visible(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip().strip("\u200b\ufeff\x1a").strip()


def _words(cells: list[str]) -> set[str]:
    return {name_key(cell) for cell in cells}


def _column(title: str, known: tuple[str, ...]) -> str:
    """The column meant by a title such as "Start time (s)" or "object_name"; empty if unknown."""
    match = re.fullmatch(
        rf"\W*(?:{_BEFORE}[\W_]+)*?([a-z]+?)([\W_]*{_AFTER})*\W*", name_key(title)[:80]
    )
    return match[1] if match and match[1] in known else ""


def _table(
    path: Path,
    delimiter: str,
    titles: dict[str, str],
    columns: list[str],
    lines: list[tuple[int, list[str]]],
) -> Table:
    table = Table(path, delimiter, titles, [])
    for number, cells in lines:
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        row = Row(number, dict(zip(columns, cells, strict=False)))
        if titles and any(cells[len(columns) :]):
            problem = (
                f"more cells than the header has; put quotes around one that holds {delimiter!r}."
            )
            raise table.error(row, problem)
        if any("\n" in text for column, text in row.cells.items() if column):
            raise table.error(row, "a cell runs over several lines; is a closing quote missing?")
        table.rows.append(row)
    return table
