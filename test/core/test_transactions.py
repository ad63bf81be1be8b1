from dataclasses import dataclass

import pytest

from follower_ros.core.transactions import Tables
from follower_ros.errors import StoreError


@dataclass(frozen=True)
class Note:
    id: str
    number: int = 0


class Disk:
    def __init__(self, *rows):
        self.stored, self.full = {row.id: row for row in rows}, False

    def rows(self):
        return self.stored.values()

    def commit(self, edits):
        if self.full:
            raise StoreError("The disk is full.")
        for before, after in edits:
            if after:
                self.stored[after.id] = after
            else:
                del self.stored[before.id]


class Notes(Tables):
    def __init__(self, disk):
        self.notes, self.total = {}, 0
        super().__init__({Note: self.notes}, disk)

    def _on_edit(self, before, after):
        self.total += (after.number if after else 0) - (before.number if before else 0)

    def _before_commit(self):
        self.put(Note("last", self.next_number()))


def edit(notes):
    with notes.transaction():
        notes.put(Note("c", notes.next_number()))
        notes.put(Note("a", 5))
        notes.remove(Note("b"))


def test_edits_reach_the_journal_with_what_follows_from_them():
    disk = Disk(Note("a", 1), Note("b", 7))
    notes = Notes(disk)
    edit(notes)
    assert (
        disk.stored
        == notes.notes
        == {"a": Note("a", 5), "c": Note("c", 8), "last": Note("last", 9)}
    )
    assert notes.total == Notes(disk).total == 22


def test_a_failed_commit_leaves_rows_indexes_and_numbers_as_they_were():
    disk = Disk(Note("a", 1), Note("b", 7))
    notes, disk.full = Notes(disk), True
    with pytest.raises(StoreError):
        edit(notes)
    assert (notes.notes, notes.total, notes.next_number()) == (disk.stored, 8, 8)
