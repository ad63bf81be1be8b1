"""The `stream` protocol: every encounter once, with the operator answering as it goes."""

from collections.abc import Sequence
from functools import partial

from follower_ros.evaluation import metrics, orders
from follower_ros.evaluation.intervals import Estimate, estimates
from follower_ros.evaluation.parallel import run_all
from follower_ros.evaluation.study import Decision, Study
from follower_ros.evaluation.trial import Trial


def measure(study: Study, what: str = "Runs") -> dict[str, Estimate]:
    return estimates(run_all(lambda number: scores(study, run(study, number)), study.runs, what))


def runs(study: Study) -> list[list[Decision]]:
    return run_all(partial(run, study), study.runs, "Runs")


def run(study: Study, number: int) -> list[Decision]:
    trial = Trial(study, number)
    for sample in orders.arrange(study.order, study.truths, orders.generator(study.seed, number)):
        trial.show(sample)
    return trial.decisions()


def scores(study: Study, decisions: Sequence[Decision]) -> dict[str, float]:
    """Of one run. Without labels there are only counts."""
    counts = {
        "asked": metrics.mean(decision.asked for decision in decisions),
        "questions": float(sum(decision.asked for decision in decisions)),
        "ids": float(len({decision.object_id for decision in decisions} - {""})),
    }
    if not study.labelled:
        return counts
    truths, ids = truths_and_ids(study, decisions)
    return {
        "ari": metrics.ari(truths, ids),
        "ami": metrics.ami(truths, ids),
        "ia": metrics.mean(decision.right for decision in decisions),
        **counts,
        "wrong_id_share": metrics.wrong_id_share(truths, ids),
        "duplicate_ids": metrics.duplicate_ids(truths, ids),
        "calibration_error": metrics.calibration_error(
            [decision.confidence for decision in decisions],
            [decision.right for decision in decisions],
        ),
    }


def truths_and_ids(study: Study, decisions: Sequence[Decision]) -> tuple[list[str], list[str]]:
    """An encounter that was given no object counts as an object of its own."""
    truths = [study.truths[decision.sample] for decision in decisions]
    return truths, [decision.object_id or str(decision.sample) for decision in decisions]
