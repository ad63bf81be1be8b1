"""The `taught` protocol: teach half the objects once, show all else, and score the names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from follower_ros.core.identity import name_key
from follower_ros.errors import InvalidInput
from follower_ros.evaluation import metrics, orders
from follower_ros.evaluation.intervals import Estimate, Floats, estimates
from follower_ros.evaluation.parallel import run_all
from follower_ros.evaluation.study import Decision, Study
from follower_ros.evaluation.trial import Trial

WANTED_PRECISION = 0.9


class Run(NamedTuple):
    taught: list[Decision]
    shown: list[Decision]


def measure(study: Study, learning: bool = False) -> dict[str, Estimate]:
    return estimates([scores(study, one, learning) for one in runs(study, learning)])


def runs(study: Study, learning: bool = False) -> list[Run]:
    groups = orders.by_object(study.truths)
    if len(groups) < 2 or len(groups) == len(study.samples):
        raise InvalidInput("The taught protocol needs two objects or more, one of them seen twice.")
    return run_all(lambda number: run(study, number, learning), study.runs, "Teaching")


def run(study: Study, number: int, learning: bool = False) -> Run:
    """Unless `learning`, memory stays as teaching left it."""
    rng = orders.generator(study.seed, number)
    groups = orders.shuffled_groups(study.truths, rng)
    taught = [group[0] for group in groups[: len(groups) // 2]]
    rest = sorted(set(range(len(study.samples))) - set(taught))
    order = [rest[at] for at in orders.arrange(study.order, [study.truths[i] for i in rest], rng)]
    trial = Trial(replace(study, timed=False), number)
    for sample in taught:
        trial.teach(sample)
    shown = list(map(trial.show if learning else trial.probe, order))
    return Run(trial.decisions()[: len(taught)], shown)


def scores(study: Study, one: Run, learning: bool = False) -> dict[str, float]:
    """Recall counts the showings of taught objects; precision counts every name given."""
    names = {study.truths[decision.sample] for decision in one.taught}
    strangers = [d for d in one.shown if study.truths[d.sample] not in names]
    named = [decision for decision in one.shown if decision.name]
    right = sum(is_named_right(study, decision) for decision in named)
    own = {
        "precision": metrics.share(right, len(named)),
        "recall": metrics.share(right, len(one.shown) - len(strangers)),
        "strangers_named": metrics.mean(bool(decision.name) for decision in strangers),
    }
    if learning:
        return own | {"asked": metrics.mean(decision.asked for decision in one.shown)}
    (best,) = best_recalls(study, one, [WANTED_PRECISION])
    return {"recall_at_90_precision": best, **own}


def is_named_right(study: Study, decision: Decision) -> bool:
    return name_key(decision.name) == name_key(study.truths[decision.sample])


def best_recalls(study: Study, one: Run, precisions: Sequence[float]) -> list[float]:
    """With memory frozen, at the best threshold for each precision. NaN with nothing to recall."""
    truths = study.truths
    names = {truths[decision.sample] for decision in one.taught}
    positives = sum(truths[decision.sample] in names for decision in one.shown)
    guesses = [(d, truths[d.neighbour]) for d in one.shown if d.neighbour is not None]
    right = [truths[decision.sample] == guess for decision, guess in guesses]
    curve = metrics.precision_recall(_sureness([d for d, _ in guesses]), right, positives)
    return [metrics.recall_at(wanted, *curve) if positives else math.nan for wanted in precisions]


def _sureness(decisions: Sequence[Decision]) -> Floats:
    """Ranks by probability and then by nearness, which is all that the paper's method has."""
    keys = [(decision.probability, -decision.distance) for decision in decisions]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([ranks[key] for key in keys], float)
