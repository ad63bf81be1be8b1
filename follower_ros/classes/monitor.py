"""A look at a class: its variability, its trigger, and the record of both over time."""

import numpy as np

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.ledger import Ledger
from follower_ros.classes.records import History, Variability
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.statistics import Statistics
from follower_ros.classes.triggers import Assessment, assess

_KEPT_POINTS = 64


def measure(
    ledger: Ledger, classifier: Classifier, class_id: str, settings: ClassSettings, now: float
) -> tuple[Variability, Assessment]:
    """The paper's V and T. Inside a transaction, since the class's history gains the point."""
    statistics = classifier.statistics.get(class_id, Statistics())
    diagonal, eigenvalue, spread = statistics.variability()
    found = assess(classifier.samples(class_id), eigenvalue, settings)
    point = Variability(
        now, len(statistics), diagonal, eigenvalue, spread, found.score, found.threshold
    )
    points = ledger.histories.get(class_id, History(class_id, ())).points
    if not points or not np.allclose(points[-1][1:], point[1:]):
        ledger.put(History(class_id, _extended(points, point)))
    return point, found


def _extended(points: tuple[Variability, ...], point: Variability) -> tuple[Variability, ...]:
    """While the count stands still, the last point moves. Old ones thin out, but not the first."""
    if len(points) > 1 and points[-1].objects == points[-2].objects == point.objects:
        points = points[:-1]
    if len(points) >= _KEPT_POINTS:
        points = points[: _KEPT_POINTS // 2 : 2] + points[_KEPT_POINTS // 2 :]
    return (*points, point)
