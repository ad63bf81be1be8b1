"""Backup, export and import. What fails or is interrupted leaves nothing behind."""

import json
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from follower_ros.core.encounter import Encounter
from follower_ros.core.privacy import private_folder
from follower_ros.core.settings import expanded
from follower_ros.core.transactions import Edit
from follower_ros.errors import Conflict, InvalidInput, StoreError
from follower_ros.recognition.adoption import adopt
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Row
from follower_ros.recognition.validation import check_embedder
from follower_ros.storage import class_store, memory_store
from follower_ros.storage.class_transfer import export_classes, import_classes
from follower_ros.storage.database import Database
from follower_ros.storage.inspection import memory_problems
from follower_ros.storage.memory_store import MemoryStore

_MAX_IMPORT_BYTES = 64 << 30


class Imported(NamedTuple):
    objects: int
    """How many the file holds."""
    new_objects: int
    new_encounters: int


def backup(folder: Path, destination: Path) -> None:
    """Copy a store, which may be in use, to a new folder that is then a store of its own."""
    folder = expanded(folder)
    with _appearing(destination) as copy:
        private_folder(copy)
        # Classes first: they follow recognition's log, and must not be ahead of it.
        if (folder / class_store.FILE_NAME).exists():
            path = folder / class_store.FILE_NAME
            with Database(path, class_store.VERSIONS, readonly=True) as classes:
                classes.copy_to(copy / class_store.FILE_NAME)
        with MemoryStore(folder, readonly=True) as store:
            store.database.copy_to(copy / memory_store.FILE_NAME)


def export(folder: Path, destination: Path) -> None:
    """Write one file: recognition.db less its passing state, with the classes in one more table."""
    classes = json.dumps(export_classes(folder))
    with MemoryStore(folder, readonly=True) as store, _appearing(destination) as file:
        store.database.copy_to(file)
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            for table in ("questions", "receipts", "operations"):
                connection.execute(f"DELETE FROM {table}")
            connection.execute("CREATE TABLE exported_classes (json TEXT NOT NULL)")
            connection.execute("INSERT INTO exported_classes VALUES (?)", (classes,))


def import_file(file: Path, folder: Path) -> Imported:
    """Merge an exported file into a store, which is made if there is none."""
    with _opened_export(expanded(file)) as source:
        other, classes = Memory(source), _classes_in(source)
        with MemoryStore(folder) as store:
            draft = _Draft(store)
            memory = Memory(draft)
            if other.fingerprint:
                check_embedder(memory.fingerprint, other.fingerprint, f"The robot of {file}")
            objects, encounters = len(memory.objects), len(memory.encounters)
            with memory.transaction():
                homes = adopt(memory, other)
            # Two files cannot commit as one, so both are written before either is committed.
            with store.committing(_with_pictures(draft.edits, source)):
                import_classes(folder, classes, homes)
    return Imported(len(homes), len(memory.objects) - objects, len(memory.encounters) - encounters)


class _Draft:
    """A journal that only collects."""

    def __init__(self, store: MemoryStore) -> None:
        self._store = store
        self.edits: list[Edit[Row]] = []

    def rows(self) -> Iterable[Row]:
        return self._store.rows()

    def commit(self, edits: Sequence[Edit[Row]]) -> None:
        self.edits += edits


def _with_pictures(edits: Iterable[Edit[Row]], source: MemoryStore) -> Iterator[Edit[Row]]:
    """One encounter at a time, since all the pictures may not fit in memory."""
    for before, after in edits:
        yield before, source.with_pictures(after) if isinstance(after, Encounter) else after


@contextmanager
def _opened_export(file: Path) -> Iterator[MemoryStore]:
    refusal = f"{file} is not a whole file from `follower memory export`"
    if not file.is_file():
        raise InvalidInput(f"There is no file {file}. Give one from `follower memory export`.")
    if file.stat().st_size > _MAX_IMPORT_BYTES:
        raise InvalidInput(f"{file} is over {_MAX_IMPORT_BYTES >> 30} GB, too large to import.")
    try:
        source = MemoryStore(file, readonly=True)
    except StoreError as error:
        raise InvalidInput(f"{refusal}: {error.__cause__ or error}") from error
    with source:
        if problems := memory_problems(source):
            raise InvalidInput(f"{refusal}: {problems[0]}")
        yield source


def _classes_in(source: MemoryStore) -> Any:
    try:
        return json.loads(source.database.value("SELECT json FROM exported_classes"))
    except (StoreError, TypeError, ValueError) as error:
        path = source.database.path
        raise InvalidInput(f"{path} was not made by `follower memory export`.") from error


@contextmanager
def _appearing(destination: Path) -> Iterator[Path]:
    """A path to write, which becomes `destination` once it is complete."""
    destination = expanded(destination)
    try:
        if destination.exists() and (destination.is_file() or any(destination.iterdir())):
            raise Conflict(f"{destination} exists. Choose another name, or remove it first.")
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".follower-") as scratch:
            yield Path(scratch) / "new"
            (Path(scratch) / "new").rename(destination)
        parent = os.open(destination.parent, os.O_RDONLY)
        os.fsync(parent)
        os.close(parent)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(f"Cannot write {destination}: {reason}.") from error
