"""Means over runs, with 95% confidence intervals. A value that is NaN was not measured."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
_POINTS = (8, 60)
_FEWEST_STEPS = 2
_VALUES_OF_A_POINT = 150


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci95: float
    """Half the width of Student's interval for the mean. NaN with fewer than two runs."""
    runs: int

    def text(self, digits: int | None = None) -> str:
        """Unless told, shares get three decimals, and counts one or none."""
        if math.isnan(self.mean):
            return "n/a"
        if digits is None:
            digits = 3 if abs(self.mean) < 2 else 1 if self.mean % 1 or self.ci95 > 0 else 0
        spread = "" if math.isnan(self.ci95) else f" ± {self.ci95:.{digits}f}"
        return f"{round(self.mean, digits) + 0.0:.{digits}f}{spread}"


@dataclass(frozen=True, eq=False)
class Curve:
    """An estimate at each of several points."""

    x: Floats
    mean: Floats
    ci95: Floats
    runs: NDArray[np.int64]

    def at(self, index: int) -> Estimate:
        return Estimate(float(self.mean[index]), float(self.ci95[index]), int(self.runs[index]))


def estimate(values: Iterable[float]) -> Estimate:
    return curve([0], np.array(list(values), float).reshape(-1, 1)).at(0)


def estimates(runs: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    """One estimate for each figure that every run reports."""
    return {name: estimate(run[name] for run in runs) for name in runs[0]}


def curve(x: ArrayLike, runs: ArrayLike) -> Curve:
    """`runs` has a row for each run and a column for each value of `x`."""
    return Curve(np.asarray(x, float), *_columns(np.asarray(runs, float)))


def through(x: Iterable[float], points: Iterable[Estimate]) -> Curve:
    """A curve through estimates, by rising `x`."""
    rows = sorted((at, one.mean, one.ci95, one.runs) for at, one in zip(x, points, strict=True))
    return Curve(*map(np.array, zip(*rows, strict=True)))


def binned_curve(runs: Sequence[Sequence[float]]) -> Curve:
    """A value per step, averaged over neighbouring steps so that few runs give a readable line."""
    table = np.full((len(runs), max(map(len, runs))), np.nan)
    for row, run in zip(table, runs, strict=True):
        row[: len(run)] = run
    points = min(max(table.size // _VALUES_OF_A_POINT, _POINTS[0]), _POINTS[1])
    bins = np.array_split(
        np.arange(table.shape[1]), min(points, -(-table.shape[1] // _FEWEST_STEPS))
    )
    means = [_columns(table[:, steps].T)[0] for steps in bins]
    return curve([steps.mean() + 1 for steps in bins], np.transpose(means))


def _columns(table: Floats) -> tuple[Floats, Floats, NDArray[np.int64]]:
    counts = np.sum(~np.isnan(table), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(table, axis=0) / counts
        variance = np.nansum((table - mean) ** 2, axis=0) / (counts - 1)
        ci95 = stdtrit(counts - 1, 0.975) * np.sqrt(variance / counts)
    return mean, ci95, counts
