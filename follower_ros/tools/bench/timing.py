"""Timing contenders side by side, and summing up times."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from follower_ros.core.progress import track

T = TypeVar("T")

MEGABYTE = 1e6

_CALLS_A_TURN = 3
_SETTLING_SECONDS = 0.03  # A library's threads spin for a while after its last call.


def timed(seconds: list[float], work: Callable[..., T], *arguments: object) -> T:
    """Do the work, and add the time that it took to `seconds`."""
    start = time.perf_counter()
    result = work(*arguments)
    seconds.append(time.perf_counter() - start)
    return result


def interleaved(
    contenders: Mapping[str, Callable[[T], object]], inputs: Sequence[T], rounds: int
) -> dict[str, dict[str, float]]:
    """Milliseconds a call. Taking turns spreads whatever else the machine does over all alike."""
    elapsed: dict[str, list[float]] = {name: [] for name in contenders}
    busy = dict.fromkeys(contenders, 0.0)
    for round_number in track(range(rounds), "Timing frames", rounds):
        for name, work in contenders.items():
            before = time.process_time()
            for call in range(_CALLS_A_TURN):
                given = inputs[(round_number * _CALLS_A_TURN + call) % len(inputs)]
                timed(elapsed[name], work, given)
            time.sleep(_SETTLING_SECONDS)
            busy[name] += time.process_time() - before
    return {
        name: {**spread(seconds), "cpu_ms": 1000 * busy[name] / len(seconds)}
        for name, seconds in elapsed.items()
    }


def spread(seconds: Sequence[float]) -> dict[str, float]:
    """Each figure is one of the times, so an infinite one (it never happened) counts as slowest."""
    ranks = {"median_ms": 50, "p95_ms": 95, "max_ms": 100}
    return {
        name: 1000 * float(np.percentile(seconds or [np.nan], rank, method="inverted_cdf"))
        for name, rank in ranks.items()
    }
