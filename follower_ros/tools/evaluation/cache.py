"""Embedded encounters on disk, found by the content of their files and by what embedded them."""

import functools
import hashlib
import io
import json
import os
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import follower_ros
from follower_ros.core.codec import EncodedEncounter, decode_encounter, encode_encounter, to_json
from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.files import reading
from follower_ros.core.privacy import private_file, private_folder
from follower_ros.core.settings import cache_folder
from follower_ros.vision.embedder import Embedder, fingerprint
from follower_ros.vision.settings import EmbedderSettings

Warn = Callable[[str], None]

MAX_BYTES = 2_000_000_000
"""Past this, the entries that were longest unused go."""
_TRIMMED_TO = 0.8
_BLOCK = 4096
_SETTLED = 2 * SECOND
"""A file changed more recently than this could change again without its times showing it."""
_PACKAGES = ("core", "sources", "models", "vision")
_MODULES = ("cache.py", "class_blocks.py", "perception.py", "samples.py", "drift/tiles.py")
"""With those packages, all the code that features depend on."""


class Entry(NamedTuple):
    encounters: Sequence[Encounter] = ()
    warnings: Sequence[str] = ()
    """What reading the frames had to say, so that a run from the cache says it too."""
    facts: Any = None
    """Anything else that reading them showed, as plain JSON."""


class Parts:
    """An entry in parts, of which one at a time is in memory. It can be read again and again.

    It holds its file open, so another run that trims the cache takes nothing from it.
    """

    def __init__(self, archive: zipfile.ZipFile, file: IO[bytes]) -> None:
        self._archive, self._file = archive, file

    def __iter__(self) -> Iterator[Entry]:
        for number in range(len(self._archive.namelist()) // 2):
            index = json.loads(self._archive.read(f"{number}.json"))
            data = io.BytesIO(self._archive.read(f"{number}.data"))
            yield Entry(**index | {"encounters": [_unpacked(e, data) for e in index["encounters"]]})

    def __del__(self) -> None:
        self._file.close()


class Cache:
    """An entry that is missing or damaged is a miss. A full cache costs a warning, not the run."""

    def __init__(self, settings: EmbedderSettings, warn: Warn) -> None:
        self._folder = cache_folder("embeddings")
        self._settings, self._warn = settings, warn
        self._used: int | None = None
        self.fingerprint = fingerprint(settings)

    @functools.cached_property
    def embedder(self) -> Embedder:
        """Loaded only when something is not in the cache."""
        return Embedder(self._settings)

    def key(self, files: Sequence[Path], *what: object) -> str:
        """Names the files' content, the embedder, the code, and `what` else decides the entry."""
        arithmetic = (self._settings.device, self._settings.runtime, self._settings.precision)
        content = self._digest(files) if files else ""
        return _hash([content, self.fingerprint, arithmetic, code_digest(), *what])

    def entry(self, key: str, make: Callable[[], Entry]) -> Entry:
        """Made if need be. It is always read back, so a first run and a later one are the same."""
        (entry,) = self.get(key) or self.put(key, [make()])
        for warning in entry.warnings:
            self._warn(warning)
        return entry

    def get(self, key: str) -> Parts | None:
        path = self._folder / f"{key}.zip"
        try:
            file = path.open("rb")
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        with suppress(OSError, ValueError, zipfile.BadZipFile, zlib.error):
            if not (archive := zipfile.ZipFile(file)).testzip():
                return Parts(archive, file)
        file.close()
        return None

    def put(self, key: str, parts: Iterable[Entry]) -> Parts:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (Parts closes it.)
        try:
            with zipfile.ZipFile(file, "w") as archive:
                for number, part in enumerate(parts):
                    data = io.BytesIO()
                    encounters = [_packed(encounter, data) for encounter in part.encounters]
                    index = to_json(part._replace(encounters=encounters)._asdict())
                    archive.writestr(f"{number}.json", index, zipfile.ZIP_DEFLATED)
                    archive.writestr(f"{number}.data", data.getbuffer())
        except BaseException:
            file.close()
            raise
        self._write(f"{key}.zip", file)
        return Parts(zipfile.ZipFile(file), file)

    def _digest(self, files: Sequence[Path]) -> str:
        """Of the content. Like git, it reads a file again only when its size or times changed."""
        with reading(files[0]):
            stats = [file.stat() for file in files]
            marks = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
            note = self._folder / f"{_hash(marks)}.digest"
            with suppress(OSError):
                if known := note.read_bytes().hex():
                    return known
            digest = _hash(map(_file_digest, files))
        if all(time.time_ns() - stat.st_ctime_ns > _SETTLED for stat in stats):
            self._write(note.name, io.BytesIO(bytes.fromhex(digest)))
        return digest

    def _write(self, name: str, data: IO[bytes]) -> None:
        if (size := data.seek(0, os.SEEK_END)) > _TRIMMED_TO * MAX_BYTES:
            return
        data.seek(0)
        unfinished = self._folder / f"{name}.{os.getpid()}.part"
        try:
            private_folder(self._folder)
            self._make_room(size + _BLOCK)
            with private_file(unfinished).open("wb") as copy:
                shutil.copyfileobj(data, copy)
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


@functools.cache
def code_digest() -> str:
    """So that an upgrade or an edit never meets old features."""
    root = Path(follower_ros.__file__).parent
    files = [path for package in _PACKAGES for path in sorted((root / package).rglob("*"))]
    files += [Path(__file__).parent / module for module in _MODULES]
    return _hash(_file_digest(f) for f in files if f.is_file() and "__pycache__" not in f.parts)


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
