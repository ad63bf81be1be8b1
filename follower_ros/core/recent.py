"""The bounded mapping that keeps a node's memory flat however long it runs."""

from collections import OrderedDict
from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(OrderedDict[K, V]):
    """The `limit` entries that were set last, the oldest first. A look-up changes nothing."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > self._limit:
            self.popitem(last=False)

    def recall(self, key: K, make: Callable[[K], V]) -> V:
        """Use it as a cache. Unlike `lru_cache`, it lets one entry be taken out, and does not
        tie its owner into a cycle that only a rare full collection would free."""
        found = self[key] = self[key] if key in self else make(key)
        return found
