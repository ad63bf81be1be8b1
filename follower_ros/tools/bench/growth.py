"""How recognition's time and memory grow with its store."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from follower_ros.core.subprocesses import call_in_subprocess
from follower_ros.recognition.questions import NONE, SAME, Answer
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import Question
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.tools.bench import stock as stocks
from follower_ros.tools.bench.timing import MEGABYTE, spread, timed

_STRANGERS = 0.2
_FIRST_STRANGER = 10**9


def measure_growth(
    folder: Path,
    stock: stocks.Stock,
    settings: RecognitionSettings,
    sizes: Sequence[int],
    steps: int,
    say: Callable[[str], None],
) -> list[dict[str, Any]]:
    """Each size is measured in a new process, so that its start and its memory are its own."""
    rows = []
    for size in sizes:
        say(f"Recognising with {size:,} encounters stored.")
        fill_apart(folder, stock, size)
        arguments = (folder, stock, settings, size, steps)
        rows.append(
            call_in_subprocess(f"time {size:,} encounters", f"{__name__}:work_day", *arguments)
        )
    return rows


def fill_apart(folder: Path, stock: stocks.Stock, size: int) -> None:
    call_in_subprocess(f"store {size:,} encounters", f"{stocks.__name__}:fill", folder, stock, size)


def work_day(
    folder: Path, stock: stocks.Stock, settings: RecognitionSettings, size: int, steps: int
) -> dict[str, Any]:
    """Open the store, then meet objects, known and new, and answer every question truthfully."""
    times: dict[str, list[float]] = {"open": [], "provisional": [], "final": [], "answer": []}

    def started() -> Recognizer:
        # A robot meets these encounters over hours, so its hourly limit would not stop a question.
        recognizer = Recognizer(replace(settings, max_questions_per_hour=0), store)
        recognizer.recognize(stock.encounter(0, 0))
        return recognizer

    threadpool_limits(1, "blas")  # As in the nodes.
    rng = random.Random(size)
    with MemoryStore(folder) as store:
        recognizer = timed(times["open"], started)
        for step in range(steps):
            thing = rng.randrange(size // stocks.PER_OBJECT)
            if rng.random() < _STRANGERS:
                thing = _FIRST_STRANGER + size + step
            encounter = stock.encounter(thing, size + step)
            timed(times["provisional"], recognizer.observe, replace(encounter, final=False))
            if question := timed(times["final"], recognizer.observe, encounter).question:
                timed(times["answer"], recognizer.answer, _truthful(question))
        return {
            "encounters": size,
            "open_s": times.pop("open")[0],
            **{name: spread(seconds) for name, seconds in times.items()},
            "memory_mb": psutil.Process().memory_info().rss / MEGABYTE,
            "store_mb": store.database.used_bytes() / MEGABYTE,
        }


def _truthful(question: Question) -> Answer:
    same = tuple(
        candidate.object_id
        for candidate in question.candidates
        if stocks.shows_same_thing(question.encounter_id, candidate.encounter_id)
    )
    return Answer(question.id, SAME if same else NONE, same)
