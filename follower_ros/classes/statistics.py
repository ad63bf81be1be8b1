"""The state of one class (the paper's s and U): the mean and covariance of its objects."""

import numpy as np

from follower_ros.classes import equations
from follower_ros.classes.equations import Floats


class Statistics:
    """Each object is one sample, which can be replaced or taken out again.

    The covariance is held only while samples outnumber dimensions. Until then the samples are
    smaller than it, and their inner products have the same nonzero eigenvalues. It is first built
    when it is asked for, so that a class that is read from a store gets it in one product.
    """

    def __init__(self) -> None:
        self.samples: dict[str, Floats] = {}
        self.mean: Floats = np.zeros(())
        self.covariance: Floats | None = None
        self._removals = 0

    def __len__(self) -> int:
        return len(self.samples)

    def put(self, object_id: str, vector: Floats) -> None:
        self.remove(object_id)
        count = len(self)
        if self.covariance is not None:
            self.covariance = equations.updated_covariance(
                self.covariance, self.mean, count, vector
            )
        self.mean = equations.updated_mean(self.mean, count, vector.astype(np.float64))
        self.samples[object_id] = vector

    def remove(self, object_id: str) -> None:
        """Eq. 34 and 35, solved for the state before the sample."""
        vector = self.samples.pop(object_id, None)
        if vector is None:
            return
        count = len(self)
        self._removals += 1
        # Subtracting leaves rounding errors, which years of sightings would pile up.
        if count < 2 or self._removals > 10 * count:
            self._recompute()
            return
        self.mean = ((count + 1) * self.mean - vector) / count
        if count <= len(vector):
            self.covariance = None
        elif self.covariance is not None:
            offset = vector - self.mean
            self.covariance -= np.outer(offset / (count + 1), offset)
            self.covariance *= count / (count - 1)

    def mean_without(self, object_id: str) -> Floats:
        """The mean of the others, so that no object holds itself in a class. A sole one does."""
        if object_id not in self.samples or len(self) == 1:
            return self.mean
        return (len(self) * self.mean - self.samples[object_id]) / (len(self) - 1)

    def variability(self) -> tuple[float, float, float]:
        """The paper's V by Eq. 12 and by Eq. 29, and the trace that both divide away."""
        if len(self) < 2:
            return 0.0, 0.0, 0.0
        if self.covariance is None and len(self) > len(self.mean) + 1:
            self.covariance = equations.covariance(self._rows())
        if self.covariance is None:
            rows = self._rows()
            diagonal, matrix = rows.var(axis=0, ddof=1), equations.inner_products(rows)
        else:
            diagonal, matrix = self.covariance.diagonal(), self.covariance
        return (
            equations.diagonal_entropy(diagonal),
            equations.eigenvalue_entropy(matrix),
            float(diagonal.sum()),
        )

    def _rows(self) -> Floats:
        return np.array(list(self.samples.values()), np.float64)

    def _recompute(self) -> None:
        self._removals, self.covariance, self.mean = 0, None, np.zeros(())
        if self.samples:
            self.mean = equations.class_mean(self._rows())
