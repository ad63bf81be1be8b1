"""Means over runs, with 95% confidence intervals. A value that is NaN was not measured."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
_FEW_RUNS = 5
"""With fewer, Student's interval is many times as wide as the results, so their range is shown."""
_POINTS = (8, 60)
_FEWEST_STEPS = 2
_VALUES_OF_A_POINT = 150


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci95: float
    """Half the width of Student's interval for the mean. NaN with fewer than two runs."""
    runs: int
    least: float = math.nan
    most: float = math.nan

    def text(self, digits: int | None = None) -> str:
        """Unless told, shares get three decimals, and counts one or none."""
        if math.isnan(self.mean):
            return "n/a"
        if digits is None:
            digits = 3 if abs(self.mean) < 2 else 1 if self.mean % 1 or self.ci95 > 0 else 0
        spread = "" if math.isnan(self.ci95) else f" ± {self.ci95:.{digits}f}"
        if self.runs < _FEW_RUNS:
            differ = self.most > self.least
            spread = f" ({self.least:.{digits}f} to {self.most:.{digits}f})" if differ else ""
        return f"{round(self.mean, digits) + 0.0:.{digits}f}{spread}"


@dataclass(frozen=True, eq=False)
class Series:
    """An estimate at each of several points."""

    x: Floats
    mean: Floats
    ci95: Floats
    runs: NDArray[np.int64]
    least: Floats
    most: Floats

    def at(self, index: int) -> Estimate:
        columns = (self.mean, self.ci95, self.runs, self.least, self.most)
        return Estimate(*(column[index].item() for column in columns))

    @property
    def band(self) -> tuple[Floats, Floats]:
        """The interval, or the range where the runs are few."""
        few = self.runs < _FEW_RUNS
        low, high = self.mean - self.ci95, self.mean + self.ci95
        return np.where(few, self.least, low), np.where(few, self.most, high)


def spread_of(runs: int) -> str:
    """What stands beside a mean of so many runs, in words."""
    return "their range" if runs < _FEW_RUNS else "95% confidence intervals"


def estimate(values: Iterable[float]) -> Estimate:
    return curve([0], np.array(list(values), float).reshape(-1, 1)).at(0)


def estimates(runs: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    """One estimate for each figure that every run reports."""
    return {name: estimate(run[name] for run in runs) for name in runs[0]}


def curve(x: ArrayLike, runs: ArrayLike) -> Series:
    """`x` is (points,) and `runs` (runs, points)."""
    return Series(np.asarray(x, float), *_columns(np.asarray(runs, float)))


def through(x: Iterable[float], points: Iterable[Estimate]) -> Series:
    """A curve through estimates, by rising `x`."""
    rows = sorted((at, *astuple(one)) for at, one in zip(x, points, strict=True))
    return Series(*map(np.array, zip(*rows, strict=True)))


def binned_curve(runs: Sequence[Sequence[float]]) -> Series:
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


def _columns(table: Floats) -> tuple[Floats, Floats, NDArray[np.int64], Floats, Floats]:
    counts = np.sum(~np.isnan(table), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(table, axis=0) / counts
        variance = np.nansum((table - mean) ** 2, axis=0) / (counts - 1)
        ci95 = stdtrit(counts - 1, 0.975) * np.sqrt(variance / counts)
    least, most = (f.reduce(table, axis=0, initial=np.nan) for f in (np.fmin, np.fmax))
    return mean, ci95, counts, least, most
