"""What lets the recipe be written once, for NumPy's arrays and for PyTorch's on any device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = Any


class Library(NamedTuple):
    xp: Any
    """numpy or torch. They agree in the functions that the recipe calls."""
    constant: Callable[[NDArray[Any]], Array]
    """Puts an array where the others are."""
    sort: Callable[[Array], Array]
    """Along the last axis."""
    numpy: Callable[[Array], NDArray[Any]]


NUMPY = Library(np, np.asarray, np.sort, np.asarray)
