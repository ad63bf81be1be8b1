"""The files that an evaluation leaves in its folder."""

import csv
import dataclasses
import json
import math
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from follower_ros.core.files import writing
from follower_ros.sources.scenes import Frame
from follower_ros.tools.evaluation.study import Decision, Located, PublishedBox, Study

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_COLUMNS = (
    *("run", "step", "source", "truth", "category", "asked", "object_id"),
    *("name", "unaided", "right", "neighbour", "distance", "confidence"),
)


def prepare(folder: Path) -> None:
    """Find out before the long work that its results can be written."""
    with writing(f"to the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write_text(path: Path, text: str) -> None:
    with writing(path):
        path.write_bytes(text.encode("utf-8", "backslashreplace"))


def remove(*paths: Path) -> None:
    """What an earlier run left, and this one does not replace, would pass for this one's."""
    for path in paths:
        with suppress(OSError):
            path.unlink()


def free_path(wanted: Path, is_blank: Callable[[Path], bool]) -> Path:
    """That path, or a numbered one beside it if somebody has filled in the file."""
    path, number = wanted, 1
    with writing(wanted):
        while path.is_dir() or (path.exists() and not is_blank(path)):
            number += 1
            path = wanted.with_stem(f"{wanted.stem}_{number}")
    return path


def write_json(path: Path, value: object) -> None:
    """Dataclasses become objects, and a number that was not measured becomes null."""
    write_text(path, json.dumps(_plain(value), indent=2, ensure_ascii=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    with (
        writing(path),
        path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows)


def write_detections(path: Path, boxes: Mapping[Frame, Sequence[PublishedBox]]) -> None:
    rows = (
        (frame, *one.box, one.object_id, one.name, one.confidence, one.named)
        for frame, shown in boxes.items()
        for one in shown
    )
    header = ("frame", "x", "y", "width", "height", "object_id", "name", "confidence", "named")
    write_csv(path, header, rows)


def write_places(path: Path, objects: Sequence[Located]) -> None:
    rows = ((one.object_id, one.name, one.place.frame_id, *one.place.position) for one in objects)
    write_csv(path, ("object_id", "name", "frame_id", "x", "y", "z"), rows)


def write_decisions(path: Path, study: Study, runs: Sequence[Sequence[Decision]]) -> None:
    more = list({name: None for run in runs for one in run for name in one.columns or ()})

    def row(run: int, step: int, one: Decision) -> list[object]:
        sample = study.samples[one.sample]
        neighbour = "" if one.neighbour is None else study.samples[one.neighbour].source
        return [
            *(run, step, sample.source, sample.truth, sample.category, one.asked, one.object_id),
            *(one.name, "known" if one.known else "new", one.right, neighbour),
            *(one.distance, one.confidence, *((one.columns or {}).get(name) for name in more)),
        ]

    rows = (row(n, step, one) for n, run in enumerate(runs) for step, one in enumerate(run))
    write_csv(path, [*_COLUMNS, *more], rows)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    return int(value) if isinstance(value, bool | np.bool_) else value


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return str(value) if isinstance(value, Path) else value
