"""From the odds that two looks are one object to the odds that a name would be right."""

import math

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import OBJECT_LIKE
from follower_ros.recognition.default.tuning import Tuning


def naming_odds(
    same: NDArray[np.float64],
    named: NDArray[np.bool_],
    objectness: float,
    objects: int,
    tuning: Tuning,
) -> NDArray[np.float64]:
    """Log odds for each of the nearest objects, which count against each other.

    A stranger is about as near to several objects of its kind, and a known one nearer to itself.
    """
    rivals = same + np.where(named, tuning.rival_odds, tuning.unnamed_rival_odds)
    runner_up = np.where(np.eye(len(same), dtype=bool), -np.inf, rivals).max(axis=1)
    faintness = math.log(min(max(objectness, tuning.faintest) / OBJECT_LIKE, 1))
    fewness = objects / (objects + 1) * tuning.few_objects / (tuning.few_objects + objects)
    return np.asarray(
        same
        + tuning.naming_odds
        - tuning.few_caution * fewness
        + tuning.faint_weight * faintness
        - tuning.rival_weight * np.logaddexp(0, runner_up)
    )
