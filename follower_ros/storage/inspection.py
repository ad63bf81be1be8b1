"""What a store holds and whether it is sound. Both work beside a running robot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from follower_ros.core.settings import expanded
from follower_ros.errors import FollowerError
from follower_ros.recognition import validation
from follower_ros.recognition.memory import Memory
from follower_ros.storage.class_transfer import check_classes
from follower_ros.storage.memory_store import MemoryStore


def describe(folder: Path) -> dict[str, Any]:
    with MemoryStore(folder, readonly=True) as store:
        value = store.database.value
        counted = {
            "objects": "objects",
            "named_objects": "objects WHERE name != ''",
            "encounters": "encounters",
            "answers": "pairs",
            "open_questions": "questions",
        }
        return {
            "path": str(store.database.path),
            "format_version": value("PRAGMA user_version"),
            "fingerprint": value("SELECT fingerprint FROM encounters LIMIT 1") or "",
            **{name: value(f"SELECT count(*) FROM {rows}") for name, rows in counted.items()},
            "bytes": store.database.used_bytes(),
        }


def check(folder: Path) -> list[str]:
    """A sentence for each problem in the store's files. Raises if there is no store to check."""
    with MemoryStore(folder, readonly=True) as store:
        found = memory_problems(store)
    return found + (check_classes(folder) if expanded(folder).is_dir() else [])


def memory_problems(store: MemoryStore) -> list[str]:
    try:
        if pages := store.database.problems():
            return [f"{store.database.path}: {' '.join(line.split())}" for line in pages]
        memory = Memory(store)
        return [*validation.problems(memory), *_picture_problems(store, memory)]
    except FollowerError as error:
        return [str(error)]


def _picture_problems(store: MemoryStore, memory: Memory) -> Iterator[str]:
    expected = 0
    for encounter in memory.encounters.values():
        expected += len(encounter.views)
        try:
            store.with_pictures(encounter)
        except FollowerError as error:
            yield str(error)
    if store.database.value("SELECT count(*) FROM pictures") > expected:
        yield "There are pictures that belong to no encounter."
