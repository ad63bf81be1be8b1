"""Means over runs, with 95% confidence intervals. A value that is NaN was not measured."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci95: float
    """Half the width of Student's interval for the mean. NaN with fewer than two runs."""
    runs: int

    def text(self, digits: int = 3) -> str:
        if math.isnan(self.mean):
            return "n/a"
        spread = "" if math.isnan(self.ci95) else f" ± {self.ci95:.{digits}f}"
        return f"{round(self.mean, digits) + 0.0:.{digits}f}{spread}"


@dataclass(frozen=True, eq=False)
class Curve:
    """An estimate at each of several points."""

    x: Floats
    mean: Floats
    ci95: Floats


def estimate(values: Iterable[float]) -> Estimate:
    mean, ci95, counts = _columns(np.array(list(values), float).reshape(-1, 1))
    return Estimate(float(mean[0]), float(ci95[0]), int(counts[0]))


def estimates(runs: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    """One estimate for each figure that every run reports."""
    return {name: estimate(run[name] for run in runs) for name in runs[0]}


def curve(x: ArrayLike, runs: ArrayLike) -> Curve:
    """`runs` has a row for each run and a column for each value of `x`."""
    mean, ci95, _ = _columns(np.asarray(runs, float))
    return Curve(np.asarray(x, float), mean, ci95)


def binned_curve(runs: ArrayLike, points: int = 40) -> Curve:
    """A value per step, averaged over neighbouring steps so that few runs give a readable line."""
    table = np.asarray(runs, float)
    bins = np.array_split(np.arange(table.shape[1]), min(points, table.shape[1]))
    means = [_columns(table[:, steps].T)[0] for steps in bins]
    return curve([steps.mean() + 1 for steps in bins], np.transpose(means))


def _columns(table: Floats) -> tuple[Floats, Floats, NDArray[np.int64]]:
    counts = np.sum(~np.isnan(table), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(table, axis=0) / counts
        variance = np.nansum((table - mean) ** 2, axis=0) / (counts - 1)
        ci95 = stdtrit(counts - 1, 0.975) * np.sqrt(variance / counts)
    return mean, ci95, counts
