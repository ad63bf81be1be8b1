"""The `stream` protocol: every encounter once, with the operator answering as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from follower_ros.evaluation import metrics, orders
from follower_ros.evaluation.intervals import Estimate, estimates
from follower_ros.evaluation.parallel import run_all
from follower_ros.evaluation.study import Decision, Study
from follower_ros.evaluation.trial import Trial

EFFORTS = {"default": (0.05, 0.1, 0.2, 0.4, 1.0), "paper": (0.1, 0.35, 0.6, 0.85, 1.0)}
ERROR_RATE = 0.1


@dataclass(frozen=True)
class Variant:
    """The study's first runs again, with one thing changed."""

    method: str
    effort: float
    operator: str
    """truthful, wrong or absent."""
    scores: dict[str, Estimate]


def other_efforts(study: Study) -> list[Variant]:
    """Also with the paper's method, and with no hourly limit, which would hide the effect."""
    studies = [
        study.with_settings(method=other, effort=effort, max_questions_per_hour=0)
        for other in sorted({study.settings.method, "paper"})
        for effort in EFFORTS[other]
    ]
    return _variants(studies, "Other efforts")


def other_operators(study: Study) -> list[Variant]:
    studies = [study, replace(study, error_rate=ERROR_RATE), replace(study, operator=False)]
    return _variants(studies, "Other operators")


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
    """Of the labelled encounters. One that was given no object counts as an object of its own."""
    labelled = [decision for decision in decisions if study.truths[decision.sample]]
    truths = [study.truths[decision.sample] for decision in labelled]
    return truths, [decision.object_id or str(decision.sample) for decision in labelled]


def _variants(studies: Sequence[Study], what: str) -> list[Variant]:
    """A quarter of the runs each, or these would cost ten times what the study does."""
    count = min(studies[0].runs, max(3, studies[0].runs // 4))

    def job(index: int) -> dict[str, float]:
        study = studies[index // count]
        return scores(study, run(study, index % count))

    scored = run_all(job, len(studies) * count, what)
    return [
        Variant(
            study.settings.method,
            study.settings.effort,
            "absent" if not study.operator else "wrong" if study.error_rate else "truthful",
            estimates(scored[at * count : (at + 1) * count]),
        )
        for at, study in enumerate(studies)
    ]
