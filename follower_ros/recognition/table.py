"""Vectors by id, in one matrix, so that a search is one product."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class VectorTable:
    def __init__(self) -> None:
        self.ids: list[str] = []
        self.positions: dict[str, int] = {}
        self._buffer: NDArray[np.float32] = np.empty((0, 0), np.float32)

    @property
    def matrix(self) -> NDArray[np.float32]:
        """One row for each of `ids`."""
        return self._buffer[: len(self.ids)]

    def __getitem__(self, key: str) -> NDArray[np.float32]:
        return self._buffer[self.positions[key]]

    def add(self, key: str, vector: NDArray[Any]) -> None:
        count = len(self.ids)
        if count == 0:
            self._buffer = np.empty((64, len(vector)), np.float32)
        elif count == len(self._buffer):
            grown = np.empty((2 * count, len(vector)), np.float32)
            grown[:count] = self._buffer
            self._buffer = grown
        self._buffer[count] = vector
        self.positions[key] = count
        self.ids.append(key)

    def remove(self, key: str) -> None:
        """Fill the gap with the last row. An unknown key is no error."""
        position = self.positions.pop(key, None)
        if position is None:
            return
        last = self.ids.pop()
        if last != key:
            self._buffer[position] = self._buffer[len(self.ids)]
            self.ids[position] = last
            self.positions[last] = position
