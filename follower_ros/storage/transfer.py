"""Backup, export and import. What fails or is interrupted leaves nothing behind."""

import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from follower_ros.core.privacy import private_folder
from follower_ros.core.settings import expanded
from follower_ros.core.transactions import Edit
from follower_ros.errors import Conflict, InvalidInput, StoreError
from follower_ros.recognition.importing import bring_places, merge_in
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Row
from follower_ros.recognition.undo import mark_irreversible
from follower_ros.recognition.validation import check_embedder
from follower_ros.storage import class_store, inbox, memory_store
from follower_ros.storage.class_transfer import export_classes, import_classes
from follower_ros.storage.database import Database, is_in_use
from follower_ros.storage.inspection import memory_problems
from follower_ros.storage.memory_store import MemoryStore

_MAX_IMPORT_BYTES = 64 << 30
_PASSING = (
    "questions",
    "receipts",
    "operations",
    "sightings",
    "preferences",
    "tombstones",
)


class Imported(NamedTuple):
    objects: int
    """How many of the file's objects the store now has."""
    new_objects: int
    new_encounters: int
    left_out: int
    """Objects that the store had forgotten, undone or dropped."""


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


def export(
    folder: Path, destination: Path, objects: Sequence[str] = (), *, named_only: bool = False
) -> int:
    """Write one file: recognition.db less its passing state, with the classes in one more table.

    `objects`, by name or id, limits it to those. Returns how many it holds.
    """
    with MemoryStore(folder, readonly=True) as store:
        chosen = _chosen(store, objects, named_only)
        fresh_start = store.database.value("SELECT fresh_start FROM tally") or 0
        classes = export_classes(folder, store.id, fresh_start)
        with _appearing(destination) as file:
            store.database.copy_to(file)
            with closing(sqlite3.connect(file)) as connection:
                with connection:
                    for table in _PASSING:
                        connection.execute(f"DELETE FROM {table}")
                    connection.execute("DELETE FROM search_vectors")
                    if chosen is not None:
                        _keep_only(connection, chosen)
                        classes = _classes_of(classes, chosen)
                    connection.execute("CREATE TABLE exported_classes (json TEXT NOT NULL)")
                    connection.execute(
                        "INSERT INTO exported_classes VALUES (?)", (json.dumps(classes),)
                    )
                connection.execute("VACUUM")  # free pages still hold what was deleted
                return int(connection.execute("SELECT count(*) FROM objects").fetchone()[0])


def _chosen(store: MemoryStore, objects: Sequence[str], named_only: bool) -> set[str] | None:
    """The ids and former ids of the objects to export, or None for all."""
    if not (objects or named_only):
        return None
    memory = Memory(store)
    records = map(memory.find, objects) if objects else memory.objects.values()
    ids = {record.id for record in records if record.name or not named_only}
    return ids.union(*map(memory.former_ids, ids))


def _keep_only(connection: sqlite3.Connection, object_ids: set[str]) -> None:
    connection.execute("CREATE TEMPORARY TABLE chosen (id TEXT PRIMARY KEY)")
    connection.executemany("INSERT INTO chosen VALUES (?)", ((i,) for i in object_ids))
    connection.execute(
        "DELETE FROM places WHERE coalesce((SELECT object_id FROM placements"
        " WHERE placements.id = places.id), object_id) NOT IN (SELECT id FROM chosen)"
    )
    for table, column, kept in (
        ("objects", "id", "chosen"),
        ("aliases", "id", "chosen"),
        ("log", "id", "chosen"),
        ("placements", "object_id", "chosen"),
        ("encounters", "id", "placements"),
        ("pictures", "encounter_id", "placements"),
        ("pairs", "first", "placements"),
        ("pairs", "second", "placements"),
    ):
        connection.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT id FROM {kept})")


def _classes_of(exported: dict[str, Any], object_ids: set[str]) -> dict[str, Any]:
    """Only those objects' classes, and the classes above them."""
    members = [member for member in exported["members"] if member["id"] in object_ids]
    wanted = {member["class"] for member in members} | {member["pinned"] for member in members}
    for entry in reversed(exported["classes"]):
        if entry["name"] in wanted:
            wanted.add(entry["parent"])
    classes = [entry for entry in exported["classes"] if entry["name"] in wanted]
    return exported | {"classes": classes, "members": members}


def import_file(
    file: Path, folder: Path, *, restore: bool = False, same_map: bool = False
) -> Imported:
    """Merge an exported file into a store, which is made if there is none.

    Where a node holds the store, it is asked to do that.
    """
    file, folder = expanded(file).absolute(), expanded(folder)
    objects_file, classes_file = folder / memory_store.FILE_NAME, folder / class_store.FILE_NAME

    def add_classes(classes: dict[str, Any]) -> None:
        if is_in_use(classes_file):
            inbox.ask(classes_file, classes)
        else:
            import_classes(folder, **classes)

    if is_in_use(objects_file):
        request = {"file": str(file), "restore": restore, "same_map": same_map}
        imported, classes = inbox.ask(objects_file, request)
        add_classes(classes)
        return Imported(*imported)
    with _opened_export(file) as source, MemoryStore(folder) as store:
        draft = _Draft(store)
        imported, classes = _merge(source, Memory(draft), store.id, restore, same_map)
        # Two files cannot commit as one, so both are written before either is committed.
        with store.copying_from(source), store.committing(draft.edits):
            add_classes(classes)
    return imported


def import_into(
    memory: Memory, store: MemoryStore, file: str, restore: bool, same_map: bool
) -> tuple[Imported, dict[str, Any]]:
    """A running node's part of `import_file`. The rest is the arguments of `merge_classes`."""
    with _opened_export(Path(file)) as source, store.copying_from(source):
        return _merge(source, memory, store.id, restore, same_map)


def _merge(
    source: MemoryStore, memory: Memory, store_id: str, restore: bool, same_map: bool
) -> tuple[Imported, dict[str, Any]]:
    other, classes = Memory(source), _classes_in(source)
    if other.fingerprint:
        check_embedder(
            memory.fingerprint, other.fingerprint, f"The robot of {source.database.path}"
        )
    objects, encounters = set(memory.objects), len(memory.encounters)
    with memory.transaction():
        homes, left_out = merge_in(memory, other, restore)
        if same_map:
            bring_places(memory, other, homes)
        if memory.edits:
            mark_irreversible(memory)
    new = sorted(memory.objects.keys() - objects)
    return Imported(len(homes), len(new), len(memory.encounters) - encounters, left_out), {
        "data": classes,
        "object_ids": homes,
        "store_id": store_id,
        "fresh_start": memory.tally.fresh_start,
        "new": new,
    }


class _Draft:
    """A journal that only collects."""

    def __init__(self, store: MemoryStore) -> None:
        self.rows, self.records, self.encounters = store.rows, store.records, store.encounters
        self.edits: list[Edit[Row]] = []

    def commit(self, edits: Sequence[Edit[Row]]) -> None:
        self.edits += edits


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
