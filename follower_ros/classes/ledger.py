"""The tables of classes in memory."""

from collections.abc import Callable

from follower_ros.classes.records import (
    ClassRecord,
    History,
    LogPosition,
    Member,
    Operation,
    Row,
    SplitRecord,
)
from follower_ros.core.transactions import Journal, Tables


class Ledger(Tables[Row]):
    def __init__(self, journal: Journal[Row] | None = None) -> None:
        self.classes: dict[str, ClassRecord] = {}
        self.members: dict[str, Member] = {}
        self.histories: dict[str, History] = {}
        self.splits: dict[str, SplitRecord] = {}
        self.operations: dict[str, Operation] = {}
        self._positions: dict[str, LogPosition] = {}
        self.on_member: Callable[[str], None] = lambda _: None
        """Hears of each object whose row changed, also when a transaction is taken back."""
        super().__init__(
            {
                ClassRecord: self.classes,
                Member: self.members,
                History: self.histories,
                SplitRecord: self.splits,
                Operation: self.operations,
                LogPosition: self._positions,
            },
            journal,
        )

    @property
    def position(self) -> LogPosition:
        return self._positions.get(LogPosition.id, LogPosition())

    def put(self, row: Row) -> None:
        if self.current(row) != row:
            super().put(row)

    def _on_edit(self, before: Row | None, after: Row | None) -> None:
        if isinstance(row := after or before, Member):
            self.on_member(row.id)
