"""The `paper` protocol: the open-world experiments of FOLLOWER, section 4.3.

A run sets a tenth of the objects aside for the unsupervised phase and holds out one sequence of
each other object. It trains on the rest, in random and in developmental order.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation import metrics, orders
from follower_ros.tools.evaluation.intervals import (
    Estimate,
    Series,
    binned_curve,
    curve,
    estimates,
    through,
)
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.evaluation.protocols.stream import truths_and_ids
from follower_ros.tools.evaluation.quick_trial import QuickTrial, distances_of
from follower_ros.tools.evaluation.report import charts, figures, mistakes, page
from follower_ros.tools.evaluation.report.charts import BLUE, GREEN, RED, Line
from follower_ros.tools.evaluation.study import Decision, Findings, Study
from follower_ros.tools.evaluation.trial import Trial

ORDERS = ("random", "devel")
FOLLOWER, FULLOWER = "follower", "fullower"
_ANSWERED_SHARES = (0.8, 0.65, 0.5, 0.35, 0.2, 0.1)
"""Of the training encounters: the rows of Table 1, whose range is the paper's."""
_ALPHAS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.9, 0.94, 0.97, 1.0)
_PILOT_RUNS = 20
_CHECKPOINTS = 20

_Start = Callable[[Study], Trial | QuickTrial]
_LEARNERS = {FOLLOWER: ("FOLLOWER", BLUE), FULLOWER: ("FULLOWER", RED)}


@dataclass(frozen=True)
class Learning:
    """One learner in one order. Held-out accuracies are shares of all held-out sequences."""

    scores: dict[str, Estimate]
    curves: dict[str, Series]


@dataclass(frozen=True)
class Level:
    """A row of Table 1, for one order of training."""

    training_order: str
    wanted_share: float
    effort: float
    scores: dict[str, Estimate]
    """Of training, and of the unsupervised phase in each order, such as `devel_ari`."""


@dataclass(frozen=True)
class Replication:
    trainings: dict[str, dict[str, Learning]]
    """By order and then by learner."""
    unsupervised: list[Level]
    decisions: list[list[Decision]]
    """Of FOLLOWER, trained and tested in the study's order."""


class Partition(NamedTuple):
    training: dict[str, list[int]]
    """The same samples in each order."""
    held_out: list[int]
    unsupervised: dict[str, list[int]]


class _Trained(NamedTuple):
    scores: dict[str, float]
    steps: dict[str, list[float]]
    checkpoints: dict[str, list[float]]


class _Run(NamedTuple):
    trained: dict[tuple[str, str], _Trained]
    levels: dict[tuple[str, float], dict[str, float]]
    decisions: list[Decision]


def findings(study: Study) -> Findings:
    results = measure(study)
    own = results.trainings[study.order]
    scores = {name: own[FOLLOWER].scores[name] for name in ("ia", "ari", "asked", "held_out_seen")}
    scores |= {f"fullower_{name}": own[FULLOWER].scores[name] for name in ("ia", "ari")}
    sections = [
        mistakes.section(study, results.decisions[:20]),
        *(_supervised(order, results.trainings[order]) for order in ORDERS),
        _cost_of_order(results),
        page.section("Unsupervised phase", *(_table(results, order) for order in ORDERS)),
    ]
    details = {"supervised": results.trainings, "unsupervised": results.unsupervised}
    return Findings(scores, results.decisions, details, sections)


def measure(study: Study) -> Replication:
    if sum(len(group) > 1 for group in orders.by_object(study.truths)) < 4:
        raise InvalidInput("The paper protocol needs four objects or more that are seen twice.")
    study = replace(study, timed=False)
    start = _starter(study)
    efforts = _matched_efforts(study, start)
    runs = run_all(lambda number: _run(study, number, start, efforts), study.runs, "Runs")
    trainings = {
        order: {
            learner: _averaged([run.trained[order, learner] for run in runs])
            for learner in (FOLLOWER, FULLOWER)
        }
        for order in ORDERS
    }
    levels = [
        Level(*level, effort, estimates([run.levels[level] for run in runs]))
        for level, effort in efforts.items()
    ]
    return Replication(trainings, levels, [run.decisions for run in runs])


def partition(study: Study, number: int) -> Partition:
    rng = orders.generator(study.seed, number)
    groups = sorted(orders.shuffled_groups(study.truths, rng), key=lambda group: len(group) < 2)
    aside = max(2, round(len(groups) / 10))

    def arranged(samples: list[int]) -> dict[str, list[int]]:
        truths = [study.truths[sample] for sample in samples]
        return {o: [samples[at] for at in orders.arrange(o, truths, rng)] for o in ORDERS}

    return Partition(
        arranged([sample for group in groups[aside:] for sample in group[1:] or group]),
        [group[0] for group in groups[aside:] if len(group) > 1],
        arranged([sample for group in groups[:aside] for sample in group]),
    )


def _starter(study: Study) -> _Start:
    if study.settings.method != "paper":
        return lambda varied: Trial(varied, 0)
    distances = distances_of(study)
    return lambda varied: QuickTrial(varied, distances)


def _matched_efforts(study: Study, start: _Start) -> dict[tuple[str, float], float]:
    """For each order, the effort that has the operator answer about each share of encounters."""
    if study.settings.method != "paper":
        return {(order, share): share for order in ORDERS for share in _ANSWERED_SHARES}

    def pilot(number: int) -> list[list[float]]:
        training = partition(study, number).training
        return [[asked(alpha, training[order]) for alpha in _ALPHAS] for order in ORDERS]

    def asked(alpha: float, samples: list[int]) -> float:
        trial = start(study.with_settings(effort=alpha, asking="unsure"))
        return metrics.mean(trial.show(sample).asked for sample in samples)

    # Alpha is no budget, so what it costs has to be tried.
    tried = run_all(pilot, min(study.runs, _PILOT_RUNS), "Matching alphas")
    costs = np.maximum.accumulate(np.mean(tried, axis=0), axis=1)
    # Even at alpha 1 the band spans only the first ten answers, so not every share can be had.
    wanted = (min(_ANSWERED_SHARES), max(_ANSWERED_SHARES))
    reach = np.clip(wanted, costs[:, 0].max(), costs[:, -1].min())
    return {
        (order, share): round(float(np.interp(share, cost, _ALPHAS)), 3)
        for order, cost in zip(ORDERS, costs, strict=True)
        for share in np.interp(_ANSWERED_SHARES, wanted, reach).round(3).tolist()
    }


def _run(study: Study, number: int, start: _Start, efforts: dict[tuple[str, float], float]) -> _Run:
    parts = partition(study, number)
    trained, levels, decisions = {}, {}, []
    for order, (learner, asking) in itertools.product(
        ORDERS, ((FOLLOWER, "unsure"), (FULLOWER, "always"))
    ):
        trial = start(study.with_settings(asking=asking))
        trained[order, learner] = _train(study, trial, parts.training[order], parts.held_out)
        if (order, learner) == (study.order, FOLLOWER):
            decisions = _phases(trial, parts.held_out, parts.unsupervised[order])
    for (order, share), effort in efforts.items():
        trial = start(study.with_settings(effort=effort, asking="unsure"))
        shown = [trial.show(sample) for sample in parts.training[order]]
        levels[order, share] = _training_scores(shown) | _unsupervised_scores(study, trial, parts)
    return _Run(trained, levels, decisions)


def _train(
    study: Study, trial: Trial | QuickTrial, samples: list[int], held_out: list[int]
) -> _Trained:
    checkpoints: dict[str, list[float]] = {"step": [], "held_out_seen": [], "held_out_unseen": []}
    shown: list[Decision] = []
    for part in np.array_split(samples, _CHECKPOINTS):
        shown += map(trial.show, part.tolist())
        probes = [trial.probe(sample) for sample in held_out]
        checkpoints["step"].append(len(shown))
        checkpoints["held_out_seen"].append(metrics.mean(d.right * d.known for d in probes))
        checkpoints["held_out_unseen"].append(metrics.mean(d.right * (not d.known) for d in probes))
    steps = {
        "asked": [float(decision.asked) for decision in shown],
        "new": [float(not decision.seen) for decision in shown],
        "ia": [decision.right for decision in shown],
    }
    final = {
        "ari": metrics.ari(*truths_and_ids(study, trial.decisions())),
        "held_out_seen": checkpoints["held_out_seen"][-1],
    }
    return _Trained(_training_scores(shown) | final, steps, checkpoints)


def _training_scores(shown: Sequence[Decision]) -> dict[str, float]:
    answers = sum(decision.asked for decision in shown)
    ia = metrics.mean(decision.right for decision in shown)
    return {"answers": float(answers), "asked": answers / len(shown), "ia": ia}


def _unsupervised_scores(
    study: Study, trial: Trial | QuickTrial, parts: Partition
) -> dict[str, float]:
    scores = {}
    for order, samples in parts.unsupervised.items():
        decisions = _unsupervised(trial, samples)
        truths, ids = truths_and_ids(study, decisions)
        scores[f"{order}_aia"] = metrics.mean(decision.right for decision in decisions)
        scores[f"{order}_ari"] = metrics.ari(truths, ids)
        scores[f"{order}_ami"] = metrics.ami(truths, ids)
    return scores


def _unsupervised(trial: Trial | QuickTrial, samples: list[int]) -> list[Decision]:
    alone = trial.alone()
    for sample in samples:
        alone.show(sample)
    return alone.decisions()


def _phases(trial: Trial | QuickTrial, held_out: list[int], rest: list[int]) -> list[Decision]:
    phases = {
        "training": trial.decisions(),
        "held_out": [trial.probe(sample) for sample in held_out],
        "unsupervised": _unsupervised(trial, rest),
    }
    return [d._replace(columns={"phase": phase}) for phase, part in phases.items() for d in part]


def _averaged(runs: Sequence[_Trained]) -> Learning:
    curves = {name: binned_curve([run.steps[name] for run in runs]) for name in runs[0].steps}
    x = np.mean([run.checkpoints["step"] for run in runs], axis=0)
    for name in ("held_out_seen", "held_out_unseen"):
        curves[name] = curve(x, [run.checkpoints[name] for run in runs])
    return Learning(estimates([run.scores for run in runs]), curves)


def _supervised(order: str, trainings: Mapping[str, Learning]) -> Markup:
    def lines(name: str, suffix: str = "", style: str = "-") -> list[Line]:
        return [
            Line(label + suffix, trainings[learner].curves[name], colour, style)
            for learner, (label, colour) in _LEARNERS.items()
        ]

    new = Line("New objects", trainings[FOLLOWER].curves["new"], GREEN, "--")
    held_out = lines("held_out_seen", ", seen") + lines("held_out_unseen", ", unseen", "--")
    names = ("asked", "ia", "ari", "held_out_seen")
    return page.section(
        f"Supervised phase, {orders.NAMES[order]} order",
        page.row(
            charts.line_chart(
                [*lines("asked"), new],
                "Encounters",
                "Share of encounters",
                "The query rate, beside the share of encounters that show a new object.",
            ),
            charts.line_chart(
                lines("ia"),
                "Encounters",
                "Instantaneous accuracy",
                "How often the unaided decision was right (Eq. 4).",
            ),
            charts.line_chart(
                held_out,
                "Encounters",
                "Share of held-out sequences",
                "Held-out sequences rightly recognised (seen), and rightly called new (unseen).",
            ),
        ),
        page.table(
            ["", *map(figures.title, names)],
            (
                [_LEARNERS[key][0], *(one.scores[n] for n in names)]
                for key, one in trainings.items()
            ),
        ),
    )


def _cost_of_order(results: Replication) -> Markup:
    def chart(name: str, y_label: str, caption: str) -> Markup:
        lines = []
        for order, colour, style in zip(ORDERS, (RED, BLUE), ("s--", "o-"), strict=True):
            own = [level.scores for level in results.unsupervised if level.training_order == order]
            curve = through((s["asked"].mean for s in own), (s[name] for s in own))
            lines.append(Line(f"{orders.NAMES[order].capitalize()} training", curve, colour, style))
        return charts.line_chart(lines, "Questions per training encounter", y_label, caption)

    return page.section(
        "Does developmental order save questions?",
        page.row(
            chart("ia", "Instantaneous accuracy", "In training. Each order sets another task."),
            chart("devel_aia", "Unsupervised AIA", "Afterwards, on new objects in devel order."),
            chart("devel_ari", "Unsupervised ARI", "The ids of those new objects."),
        ),
    )


def _table(results: Replication, test_order: str) -> Markup:
    header = []
    for order in ORDERS:
        header += [f"{orders.NAMES[order].capitalize()}: answers", "AIA", "ARI", "AMI"]
    names = ("answers", *(f"{test_order}_{name}" for name in ("aia", "ari", "ami")))
    rows = [
        [one.scores[n] for one in results.unsupervised if one.wanted_share == share for n in names]
        for share in dict.fromkeys(level.wanted_share for level in results.unsupervised)
    ]
    caption = (
        f"New objects shown in {orders.NAMES[test_order]} order with no operator, after "
        "training in each order with about as many answers."
    )
    return page.table(header, rows, caption)
