"""Independent runs, spread over the cores. The results do not depend on how many there are."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from follower_ros.core.progress import track

T = TypeVar("T")
_MAX_WORKERS = 16
_job: Callable[[int], Any]


def run_all(job: Callable[[int], T], count: int, what: str) -> list[T]:
    """`[job(0), ..., job(count - 1)]`. Forked workers share the samples instead of copying them."""
    workers = min(count, _cores(), _MAX_WORKERS)
    # One thread a run also fixes the order of floating-point sums, so that results repeat.
    with threadpool_limits(1):
        if workers < 2:
            return list(track(map(job, range(count)), what, count))
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (job,))
        try:
            return list(track(pool.map(_run, range(count)), what, count))
        finally:
            pool.shutdown(cancel_futures=True)


def _cores() -> int:
    """Only Linux forks safely once numerical libraries are loaded."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _adopt(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    gc.freeze()  # The parent's garbage may own threads, which a forked process lacks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.


def _run(index: int) -> Any:
    return _job(index)
