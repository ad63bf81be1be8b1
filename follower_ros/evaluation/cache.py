"""Embedded encounters on disk, found by the content of their files and by what embedded them."""

import hashlib
import io
import json
import os
import time
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from follower_ros.core.codec import EncodedEncounter, decode_encounter, encode_encounter, to_json
from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.privacy import private_file, private_folder
from follower_ros.core.settings import cache_folder
from follower_ros.errors import InvalidInput

Warn = Callable[[str], None]

FORMAT = 3
MAX_BYTES = 2_000_000_000
"""Past this, the entries that were longest unused go."""
_TRIMMED_TO = 0.8
_BLOCK = 4096
_SETTLED = 2 * SECOND
"""A file changed more recently than this could change again without its times showing it."""


class Entry(NamedTuple):
    encounters: list[Encounter]
    warnings: list[str]
    """What reading the frames had to say, so that a run from the cache says it too."""
    facts: Any = None
    """Anything else that reading them showed, as plain JSON."""


class Cache:
    """An entry that is missing or damaged is a miss. A full disk costs a warning, not the run."""

    def __init__(self, warn: Warn) -> None:
        self._folder = cache_folder("embeddings")
        self._warn = warn
        self._used: int | None = None

    def key(self, files: Sequence[Path], *settings: object) -> str:
        """Names the content of the files together with all else that decides the encounters."""
        return _hash([FORMAT, self._digest(files) if files else "", *settings])

    def get(self, key: str) -> Entry | None:
        path = self._folder / f"{key}.zip"
        try:
            with zipfile.ZipFile(path) as archive:
                index, data = json.loads(archive.read("index")), io.BytesIO(archive.read("data"))
        except (OSError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        with suppress(OSError):
            os.utime(path)
        return Entry(**index | {"encounters": [_unpacked(e, data) for e in index["encounters"]]})

    def put(self, key: str, entry: Entry) -> Entry:
        """Returns it as `get` would, so that a first run and a later one work on the same."""
        data, file = io.BytesIO(), io.BytesIO()
        encounters = [_packed(encounter, data) for encounter in entry.encounters]
        index = to_json(entry._replace(encounters=encounters)._asdict())
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("index", index, zipfile.ZIP_DEFLATED)
            archive.writestr("data", data.getbuffer())
        self._write(f"{key}.zip", file.getbuffer())
        return entry._replace(facts=json.loads(index)["facts"])

    def _digest(self, files: Sequence[Path]) -> str:
        """Of the content. Like git, it reads a file again only when its size or times changed."""
        try:
            stats = [file.stat() for file in files]
            marks = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
            note = self._folder / f"{_hash(marks)}.digest"
            with suppress(OSError):
                if known := note.read_bytes().hex():
                    return known
            digest = _hash(map(_file_digest, files))
        except OSError as error:
            raise InvalidInput(f"Cannot read {error.filename}: {error.strerror}.") from error
        if all(time.time_ns() - stat.st_ctime_ns > _SETTLED for stat in stats):
            self._write(note.name, bytes.fromhex(digest))
        return digest

    def _write(self, name: str, data: bytes | memoryview) -> None:
        if len(data) > _TRIMMED_TO * MAX_BYTES:
            return
        unfinished = self._folder / f"{name}.{os.getpid()}.part"
        try:
            private_folder(self._folder)
            self._make_room(len(data) + _BLOCK)
            private_file(unfinished).write_bytes(data)
            unfinished.replace(self._folder / name)
        except OSError as error:
            self._warn(f"Embeddings cannot be cached in {self._folder}: {error.strerror}.")

    def _make_room(self, size: int) -> None:
        """The folder is listed once, and then only when this run's own writes have filled it."""
        if self._used is None or self._used + size > MAX_BYTES:
            files = []
            for path in self._folder.iterdir():
                with suppress(FileNotFoundError):  # Another run may be making room too.
                    status = path.stat()
                    files.append((status.st_mtime_ns, status.st_size + _BLOCK, path))
            self._used = sum(taken for _, taken, _ in files)
            allowed = MAX_BYTES if self._used + size <= MAX_BYTES else _TRIMMED_TO * MAX_BYTES
            for _, taken, path in sorted(files):
                if self._used + size <= allowed:
                    break
                path.unlink(missing_ok=True)
                self._used -= taken
        self._used += size


def _hash(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:32]


def _file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _packed(encounter: Encounter, data: io.BytesIO) -> Any:
    """The encoded encounter and its pictures, with all bytes replaced by their length in `data`."""
    encoded = encode_encounter(encounter)
    fields = encoded._asdict() | {"features": data.write(encoded.features)}
    return fields, [data.write(view.picture) for view in encounter.views]


def _unpacked(packed: Any, data: io.BytesIO) -> Encounter:
    fields, pictures = packed
    encoded = EncodedEncounter(**fields | {"features": data.read(fields["features"])})
    return decode_encounter(encoded, [data.read(size) for size in pictures])
