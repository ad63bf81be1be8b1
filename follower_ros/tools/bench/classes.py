"""The time and memory that classes take, on made-up objects."""

import statistics
import tracemalloc
from collections.abc import Callable

import numpy as np

from follower_ros.classes.records import Member
from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.identity import derived_id
from follower_ros.tools.bench.timing import timed

_REPEATS = 20


def measure_classes(dimensions: int, classes: int = 200) -> dict[str, float]:
    """The worst case: every class has just enough objects to hold its full covariance.

    `update_ms` is Eq. 34-35 for one object, `change_ms` all that a changed object costs (taking
    it out, classifying it and putting it in), and `check_ms` both entropies and the trigger.
    """
    tracemalloc.start()
    try:
        core = _filled(dimensions, classes, dimensions + 2)
        memory = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    class_id, state = next(iter(core.classifier.statistics.items()))
    rng = np.random.default_rng(1)
    vectors = (state.mean + rng.standard_normal((2 * _REPEATS, dimensions))).astype(np.float32)
    again = core.classifier.members(class_id)[0]

    def check(_: int) -> None:
        core.classifier.changed = {class_id: None}
        core.check()

    return {
        "classes": classes,
        "objects": len(core.classifier.objects),
        "memory_mb": memory / 1e6,
        "change_ms": _median_ms(lambda i: core.follow([(i, ObjectSummary(again, vectors[-i]))])),
        "check_ms": _median_ms(check),
        "update_ms": _median_ms(lambda i: state.put(str(i), vectors[i])),
    }


def _filled(dimensions: int, classes: int, size: int) -> Restructurer:
    core, rng = Restructurer(ClassSettings(splits="never")), np.random.default_rng(0)
    summaries: list[ObjectSummary] = []
    with core.taxonomy.transaction():
        for index in range(classes):
            record = core.taxonomy.add(f"class {index}")
            centre = rng.standard_normal(dimensions, np.float32)
            for vector in centre + rng.standard_normal((size, dimensions), np.float32):
                number = len(summaries)
                summaries.append(ObjectSummary(derived_id(number), vector, number=number))
                core.taxonomy.put(Member(summaries[-1].id, record.id))
    core.classifier.rebuild(summaries, None)
    for state in core.classifier.statistics.values():
        state.variability()  # This builds its covariance.
    return core


def _median_ms(work: Callable[[int], object]) -> float:
    seconds: list[float] = []
    for index in range(_REPEATS):
        timed(seconds, work, index)
    return 1000 * statistics.median(seconds)
