"""The undo history of a set of tables. How an operation is reverted is up to their owner."""

from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, Protocol, TypeVar

from follower_ros.core.identity import match_id
from follower_ros.core.transactions import Edit, Tables

KEPT_OPERATIONS = 200


class Operation(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def undone(self) -> bool: ...


Op = TypeVar("Op", bound=Operation)


def net_edits(tables: Tables[Any], kinds: type | UnionType) -> list[Edit[Any]]:
    """Each row of those types that the open transaction has changed, at its start and now."""
    net: dict[tuple[type, str], Edit[Any]] = {}
    for before, after in tables.edits:
        row: Any = before or after
        key = type(row), row.id
        if isinstance(row, kinds):
            net[key] = net.get(key, (before,))[0], after
    return [(before, after) for before, after in net.values() if before != after]


def push(tables: Tables[Any], history: Mapping[str, Op], operation: Op) -> None:
    """Inside a transaction, add an operation to `history`, one of the tables, and drop old ones."""
    tables.put(operation)
    for old in sorted(history.values(), key=lambda one: one.number)[:-KEPT_OPERATIONS]:
        tables.remove(old)


def undoable(history: Mapping[str, Op], after: int = 0) -> list[Op]:
    """The operations with a number above `after` that are not undone, the latest first."""
    found = (one for one in history.values() if one.number > after and not one.undone)
    return sorted(found, key=lambda one: -one.number)


def select(history: Mapping[str, Op], text: str, what: str, default: Callable[[], Op]) -> Op:
    """The operation with that id or short id, or for an empty one the default."""
    return history[match_id(text, history, what)] if text.strip() else default()
