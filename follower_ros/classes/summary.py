"""All that classes need to know of an object."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ObjectSummary:
    """An object as it is now. A later summary with the same id replaces an earlier one."""

    id: str
    vector: NDArray[np.float32] | None = field(repr=False)
    """(D,): the mean class block of its encounters. None once merged, ignored or forgotten."""
    name: str = ""
    taught_class: str = ""
    """The class name that the operator gave when teaching, if any."""
    encounters: int = 0
    shown: str = ""
    """The encounter whose picture stands for the object."""
    number: int = 0
    """Rises with the order in which objects were first seen."""
    merged_into: str = ""
    scatter: float = 0.0
    """The variance of its encounters' class blocks, summed over dimensions. 0 with one."""
    lesson_number: int = 0
    """Of the lesson that gave `taught_class`. It rises with each, and falls when one is undone."""
    undone: bool = False
    """It is gone because the lesson or correction that made it was undone."""
    shape: NDArray[np.float32] | None = field(default=None, repr=False)
    """As `vector`, of the shape blocks. Also None if the embedder makes none."""
    shape_scatter: float = 0.0
    revivable: bool = False
    """A correction took its only encounter, and can still be undone."""
    pictured: tuple[str, ...] = ()
    """The few encounters whose pictures show it best, for search."""

    def fits(self, other: "ObjectSummary") -> bool:
        """Whether both its blocks are finite, and as long as the other's."""
        pairs = (self.vector, other.vector), (self.shape, other.shape)
        return all(
            own is not None
            and usual is not None
            and own.shape == usual.shape
            and np.isfinite(own).all()
            for own, usual in pairs
        )

    @property
    def is_ignored(self) -> bool:
        return self.vector is None and self.encounters > 0

    @property
    def is_gone(self) -> bool:
        """For good: it is not ignored or merged, and no undo can bring it back."""
        return self.vector is None and not (self.encounters or self.merged_into or self.revivable)
