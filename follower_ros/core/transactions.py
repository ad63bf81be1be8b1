"""Tables of immutable rows in memory, changed in transactions that a journal makes durable."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar


class Keyed(Protocol):
    @property
    def id(self) -> str: ...


R = TypeVar("R", bound=Keyed)

Edit = tuple[R | None, R | None]
"""A row before and after: added (None before), replaced, or removed (None after)."""


class Journal(Protocol[R]):
    """Where tables are persisted."""

    def rows(self) -> Iterable[R]:
        """Everything that is stored."""

    def commit(self, edits: Sequence[Edit[R]]) -> None:
        """Make all of the edits durable, or none and raise StoreError."""


class Tables(Generic[R]):
    """Read the tables directly; change them only with `put` and `remove` in a `transaction`.

    `tables` gives the dict that holds each type of row, by id. They are filled from the journal
    at once, so a subclass makes its indexes first. Without a journal nothing is persisted.
    """

    def __init__(
        self, tables: Mapping[type, MutableMapping[str, Any]], journal: Journal[R] | None
    ) -> None:
        self.edits: list[Edit[R]] = []
        """What the open transaction has done so far."""
        self._tables, self._journal = tables, journal
        self._number = 0
        for row in self._stored_rows(journal) if journal else ():
            self._apply(self.current(row), row)
            self._number = max(self._number, getattr(row, "number", 0))

    def current(self, row: R) -> Any:
        """The row that now has this one's type and id, or None."""
        return self._tables[type(row)].get(row.id)

    def next_number(self) -> int:
        """Higher than the `number` of any row."""
        self._number += 1
        return self._number

    def put(self, row: R) -> None:
        self._edit(self.current(row), row)

    def remove(self, row: R) -> None:
        self._edit(self._tables[type(row)][row.id], None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All edits inside reach the journal together. If anything fails, all is as before."""
        self.edits, number = [], self._number
        try:
            yield
            if self.edits:
                self._before_commit()
                if self._journal:
                    self._journal.commit(self.edits)
        except BaseException:
            for before, after in reversed(self.edits):
                self._apply(after, before)
            self._number = number
            raise
        else:
            if self.edits:
                self._after_commit()
        finally:
            self.edits = []

    def _stored_rows(self, journal: Journal[R]) -> Iterable[R]:
        """What to load. A subclass leaves out a table that reads its own rows on demand."""
        return journal.rows()

    def _on_edit(self, before: R | None, after: R | None) -> None:
        """For indexes. Called after a table changed, also while loading and rolling back."""

    def _before_commit(self) -> None:
        """For rows that follow from the transaction's edits, and are committed with them."""

    def _after_commit(self) -> None:
        """Called once the edits are durable, while `edits` still holds them."""

    def _edit(self, before: R | None, after: R | None) -> None:
        self.edits.append((before, after))
        self._apply(before, after)

    def _apply(self, before: R | None, after: R | None) -> None:
        if after is not None:
            self._tables[type(after)][after.id] = after
        elif before is not None:
            del self._tables[type(before)][before.id]
        self._on_edit(before, after)
