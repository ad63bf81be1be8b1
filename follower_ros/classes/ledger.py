"""The rows of classes in memory, changed in transactions that a journal makes durable."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from follower_ros.classes.records import ClassRecord, History, Member, Operation, Place, Row, Split


class Edit(NamedTuple):
    """One row added (no `before`), replaced, or removed (no `after`)."""

    before: Row | None
    after: Row | None


class Journal(Protocol):
    def rows(self) -> Iterable[Row]: ...

    def commit(self, edits: Sequence[Edit]) -> None:
        """Write all the edits, or raise StoreError and write none."""


class Ledger:
    """Without a journal nothing is persisted."""

    def __init__(self, journal: Journal | None = None) -> None:
        self.classes: dict[str, ClassRecord] = {}
        self.members: dict[str, Member] = {}
        self.histories: dict[str, History] = {}
        self.splits: dict[str, Split] = {}
        self.operations: dict[str, Operation] = {}
        self._places: dict[str, Place] = {}
        self._tables: dict[type, dict[str, Any]] = {
            ClassRecord: self.classes,
            Member: self.members,
            History: self.histories,
            Split: self.splits,
            Operation: self.operations,
            Place: self._places,
        }
        self.edits: list[Edit] = []
        """Those of the transaction under way."""
        self.on_member: Callable[[str], None] = lambda _: None
        """Hears of each object whose row changed, also when a transaction is taken back."""
        self._journal = journal
        self._number = 0
        for row in journal.rows() if journal else ():
            self._apply(None, row)
            self._number = max(self._number, getattr(row, "number", 0))

    @property
    def place(self) -> Place:
        return self._places.get(Place.id, Place())

    def next_number(self) -> int:
        self._number += 1
        return self._number

    def put(self, row: Row) -> None:
        before = self._tables[type(row)].get(row.id)
        if before != row:
            self.edits.append(Edit(before, row))
            self._apply(before, row)

    def remove(self, row: Row) -> None:
        self.edits.append(Edit(row, None))
        self._apply(row, None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the edits inside are kept, or none."""
        try:
            yield
            if self._journal and self.edits:
                self._journal.commit(self.edits)
        except BaseException:
            for before, after in reversed(self.edits):
                self._apply(after, before)
            raise
        finally:
            self.edits = []

    def _apply(self, before: Row | None, after: Row | None) -> None:
        row = after or before
        assert row is not None
        if after:
            self._tables[type(row)][row.id] = row
        else:
            del self._tables[type(row)][row.id]
        if isinstance(row, Member):
            self.on_member(row.id)
