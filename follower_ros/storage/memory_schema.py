"""The tables of recognition.db, and how the rows of memory are written in them."""

import dataclasses
import functools
import json
import sys
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from follower_ros.core.encounter import Blocks, Box, Encounter, View
from follower_ros.recognition.records import (
    Alias,
    Candidate,
    LogEntry,
    ObjectRecord,
    Operation,
    Pair,
    Placement,
    Question,
    Receipt,
    Row,
    Tally,
)

VERSIONS = (
    """
    CREATE TABLE store (id TEXT NOT NULL);
    INSERT INTO store VALUES (lower(hex(randomblob(16))));
    CREATE TABLE encounters (
        id TEXT PRIMARY KEY, source TEXT NOT NULL, fingerprint TEXT NOT NULL,
        first_stamp INTEGER NOT NULL, last_stamp INTEGER NOT NULL, frames INTEGER NOT NULL,
        revision INTEGER NOT NULL, frame_id TEXT NOT NULL, width INTEGER NOT NULL,
        height INTEGER NOT NULL, track TEXT NOT NULL,
        visible_with TEXT NOT NULL,  -- JSON: ids
        views TEXT NOT NULL,         -- JSON: [stamp, x, y, width, height] of each view
        layout TEXT NOT NULL,        -- JSON: {block: length} of the encounter, and of one view
        checksum INTEGER NOT NULL,   -- CRC-32 of features
        features BLOB NOT NULL       -- little-endian float16: the encounter's, then each view's
    );
    CREATE TABLE pictures (
        encounter_id TEXT NOT NULL, view INTEGER NOT NULL, checksum INTEGER NOT NULL,
        jpeg BLOB NOT NULL, PRIMARY KEY (encounter_id, view)
    );
    CREATE TABLE objects (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, name TEXT NOT NULL,
        taught_class TEXT NOT NULL, ignored INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE placements (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, object_id TEXT NOT NULL,
        decided_by TEXT NOT NULL, taught INTEGER NOT NULL, distance REAL,
        confidence REAL NOT NULL, revision INTEGER NOT NULL, stands_for INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE aliases (id TEXT PRIMARY KEY, target TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE pairs (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, first TEXT NOT NULL, second TEXT NOT NULL,
        same INTEGER NOT NULL, distance REAL NOT NULL, origin TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE questions (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, encounter_id TEXT NOT NULL,
        candidates TEXT NOT NULL,  -- JSON: [object, encounter, distance, probability] of each
        asked REAL NOT NULL, expires REAL NOT NULL
    );
    CREATE TABLE receipts (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, content TEXT NOT NULL,
        operation_id TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE log (id TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE operations (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, description TEXT NOT NULL,
        edits TEXT NOT NULL,  -- JSON: [before, after], each null or [table, {column: value}]
        undone INTEGER NOT NULL
    );
    CREATE TABLE tally (
        id TEXT PRIMARY KEY, number INTEGER NOT NULL, encounters INTEGER NOT NULL,
        questions INTEGER NOT NULL,
        asked_at TEXT NOT NULL  -- JSON: seconds
    ) WITHOUT ROWID;
    """,
)

TABLES: dict[type, str] = {
    Encounter: "encounters",
    ObjectRecord: "objects",
    Placement: "placements",
    Alias: "aliases",
    Pair: "pairs",
    Question: "questions",
    Receipt: "receipts",
    LogEntry: "log",
    Operation: "operations",
    Tally: "tally",
}
"""But for encounters, a table's columns are its record's fields, in the same order."""

_KINDS = {table: kind for kind, table in TABLES.items()}
_HALF = np.dtype("<f2")


def to_columns(row: Row) -> Sequence[object]:
    if isinstance(row, Encounter):
        return _encounter_columns(row)
    values = (getattr(row, field.name) for field in dataclasses.fields(row))
    return [_json(value) if isinstance(value, tuple) else _plain(value) for value in values]


def from_columns(kind: type, columns: Sequence[Any]) -> Row:
    """Raises ValueError, TypeError or LookupError for what this module cannot have written."""
    if kind is Encounter:
        return _encounter(*columns)
    readers = _readers(kind)
    row: Row = kind(*(read(v) if read else v for read, v in zip(readers, columns, strict=True)))
    return row


@functools.cache
def _readers(kind: type) -> list[Any]:
    nested = {
        "candidates": lambda text: tuple(Candidate(*values) for values in json.loads(text)),
        "asked_at": lambda text: tuple(json.loads(text)),
        "edits": lambda text: tuple(tuple(map(_edited, edit)) for edit in json.loads(text)),
    }
    return [bool if f.type is bool else nested.get(f.name) for f in dataclasses.fields(kind)]


def _edited(tagged: Any) -> Any:
    return _KINDS[tagged[0]](**tagged[1]) if tagged else None


def _plain(value: Any) -> Any:
    """SQLite would store a NumPy number as a blob."""
    return value.item() if isinstance(value, np.generic) else value


def _json(value: object) -> str:
    def unknown(item: Any) -> Any:
        return [TABLES[type(item)], vars(item)] if type(item) in TABLES else item.item()

    return json.dumps(value, default=unknown, separators=(",", ":"))


def _encounter_columns(row: Encounter) -> Sequence[object]:
    own, of_view = sorted(row.blocks), sorted(row.views[0].blocks)
    parts = [row.blocks[name] for name in own]
    parts += [view.blocks[name] for view in row.views for name in of_view]
    features = np.concatenate(parts).astype(_HALF).tobytes()
    layout = [
        {n: len(row.blocks[n]) for n in own},
        {n: len(row.views[0].blocks[n]) for n in of_view},
    ]
    values = (
        *(row.id, row.source, row.fingerprint, row.start, row.end, row.frames, row.revision),
        *(row.frame_id, *row.frame_size, row.track, _json(row.visible_with)),
        *(_json([[view.stamp, *view.box] for view in row.views]), _json(layout)),
        *(zlib.crc32(features), features),
    )
    return list(map(_plain, values))


def _encounter(
    id: str,
    source: str,
    fingerprint: str,
    start: int,
    end: int,
    frames: int,
    revision: int,
    frame_id: str,
    width: int,
    height: int,
    track: str,
    visible_with: str,
    views: str,
    layout: str,
    checksum: int,
    features: bytes,
) -> Encounter:
    if zlib.crc32(features) != checksum:
        raise ValueError(f"the features of encounter {id} fail their checksum")
    own, of_view = _slices(layout)
    places = json.loads(views)
    values = np.frombuffer(features, _HALF)
    own_length = max(part.stop for part in own.values())
    view_values = (
        values[own_length:].reshape(len(places), -1) if of_view else [values] * len(places)
    )
    return Encounter(
        id=id,
        source=sys.intern(source),
        fingerprint=sys.intern(fingerprint),
        start=start,
        end=end,
        blocks=_cut(values, own),
        views=tuple(
            View(stamp, Box(*box), b"", _cut(part, of_view))
            for (stamp, *box), part in zip(places, view_values, strict=True)
        ),
        frames=frames,
        revision=revision,
        frame_id=sys.intern(frame_id),
        frame_size=(width, height),
        track=track,
        visible_with=tuple(json.loads(visible_with)),
    )


def _cut(values: Any, slices: dict[str, slice]) -> Blocks:
    return {name: values[part] for name, part in slices.items()}


@functools.lru_cache
def _slices(layout: str) -> list[dict[str, slice]]:
    def of(lengths: dict[str, int]) -> dict[str, slice]:
        ends = np.cumsum(list(lengths.values()), dtype=int).tolist()
        return {
            name: slice(end - lengths[name], end) for name, end in zip(lengths, ends, strict=True)
        }

    return [of(lengths) for lengths in json.loads(layout)]
