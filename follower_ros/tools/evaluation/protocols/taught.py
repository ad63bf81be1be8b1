"""The `taught` protocol: teach five objects in six once, show all else, and score the names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from follower_ros.core.identity import name_key
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation import metrics, orders
from follower_ros.tools.evaluation.intervals import Estimate, Floats, Series, curve, estimates
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.evaluation.report import charts, figures, mistakes, page
from follower_ros.tools.evaluation.study import Decision, Findings, Study
from follower_ros.tools.evaluation.trial import Trial

WANTED_PRECISION = 0.9
_TAUGHT_OF_SIX = 5


class Condition(NamedTuple):
    """How the objects are taught and shown. The defaults are the headline's."""

    title: str = "One sequence taught, sequences shown"
    objects: int | None = None
    """How many are taught, if not five in six."""
    one_photo: bool = False
    """A lesson is one frame of its sequence."""
    one_frame: bool = False
    """A showing is one frame of its sequence."""
    learning: bool = False
    """Memory goes on learning from what is shown, and does not stay as teaching left it."""
    answers: bool = False


HEADLINE = Condition()
CONDITIONS = {
    "frozen": HEADLINE,
    "one_photo": Condition("One photo taught", one_photo=True),
    "one_frame": Condition("Single frames shown", one_frame=True),
    "one_object": Condition("Only one object taught", objects=1),
    "five_objects": Condition("Only five objects taught", objects=5),
    "hundred_objects": Condition("A hundred objects taught", objects=100),
    "learning_alone": Condition("Goes on learning, and nobody answers", learning=True),
    "learning_with_answers": Condition(
        "Goes on learning, with answers", learning=True, answers=True
    ),
}


class Naming(NamedTuple):
    taught: list[Decision]
    shown: list[Decision]

    def decisions(self) -> list[Decision]:
        lessons = [d._replace(right=np.nan, columns={"phase": "taught"}) for d in self.taught]
        return lessons + [decision._replace(columns={"phase": "shown"}) for decision in self.shown]


def findings(study: Study) -> Findings:
    headline = runs(study)
    own = estimates([scores(study, one) for one in headline])
    objects = len(set(study.truths))
    results = {
        key: own if condition is HEADLINE else measure(study, condition)
        for key, condition in CONDITIONS.items()
        if (condition.objects or 0) <= objects
    }
    precisions = [step / 50 for step in range(1, 51)]
    recall = curve(precisions, [best_recalls(study, one, precisions) for one in headline])
    decisions = [one.decisions() for one in headline]
    sections = [
        mistakes.section(study, decisions),
        page.section("Taught names", _table(results), page.row(_chart(recall, own))),
    ]
    others = {
        f"{key}_{name}": results[key][name]
        for key in ("one_photo", "one_frame")
        for name in ("recall", "precision")
    }
    sentence = (
        f"With {len(headline[0].taught)} of {count(objects, 'object')} taught once and no answers, "
        f"the robot named {figures.percent(own['recall'].mean)} of their later showings, and gave "
        f"a wrong name to {figures.percent(own['misnamed'].mean)} of all that it was shown."
    )
    details = {**results, "recall_by_precision": recall}
    return Findings(own | others, decisions, details, sections, sentence=sentence)


def measure(study: Study, condition: Condition = HEADLINE) -> dict[str, Estimate]:
    return estimates([scores(study, one, condition.learning) for one in runs(study, condition)])


def runs(study: Study, condition: Condition = HEADLINE) -> list[Naming]:
    groups = orders.by_object(study.truths)
    if len(groups) < 2 or len(groups) == len(study.samples):
        raise InvalidInput("The taught protocol needs two objects or more, one of them seen twice.")
    return run_all(lambda number: run(study, number, condition), study.runs, condition.title)


def run(study: Study, number: int, condition: Condition = HEADLINE) -> Naming:
    rng = orders.generator(study.seed, number)
    groups = orders.shuffled_groups(study.truths, rng)
    objects = condition.objects or len(groups) * _TAUGHT_OF_SIX // 6
    taught = [group[0] for group in groups[:objects]]
    rest = sorted(set(range(len(study.samples))) - set(taught))
    order = [rest[at] for at in orders.arrange(study.order, [study.truths[i] for i in rest], rng)]
    samples = list(study.samples)
    for at in taught * condition.one_photo + rest * condition.one_frame:
        frames = samples[at].frames or (samples[at].encounter,)
        samples[at] = replace(samples[at], encounter=frames[rng.integers(len(frames))])
    trial = Trial(replace(study, samples=samples, timed=False, operator=condition.answers), number)
    for sample in taught:
        trial.teach(sample)
    shown = list(map(trial.show if condition.learning else trial.probe, order))
    return Naming(trial.decisions()[: len(taught)], shown)


def scores(study: Study, one: Naming, learning: bool = False) -> dict[str, float]:
    """Recall counts the showings of taught objects; precision counts every name given."""
    names = {study.truths[decision.sample] for decision in one.taught}
    strangers = [d for d in one.shown if study.truths[d.sample] not in names]
    named = [decision for decision in one.shown if decision.name]
    right = sum(name_key(d.name) == name_key(study.truths[d.sample]) for d in named)
    own = {
        "recall": metrics.share(right, len(one.shown) - len(strangers)),
        "precision": metrics.share(right, len(named)),
        "misnamed": metrics.share(len(named) - right, len(one.shown)),
        "strangers_named": metrics.mean(bool(decision.name) for decision in strangers),
    }
    if learning:
        return own | {"asked": metrics.mean(decision.asked for decision in one.shown)}
    (best,) = best_recalls(study, one, [WANTED_PRECISION])
    return own | {"recall_at_90_precision": best}


def best_recalls(study: Study, one: Naming, precisions: Sequence[float]) -> list[float]:
    """With memory frozen, at the best threshold for each precision. NaN with nothing to recall."""
    truths = study.truths
    names = {truths[decision.sample] for decision in one.taught}
    positives = sum(truths[decision.sample] in names for decision in one.shown)
    guesses = [(d, truths[d.neighbour]) for d in one.shown if d.neighbour is not None]
    right = [truths[decision.sample] == guess for decision, guess in guesses]
    points = metrics.precision_recall(_confidence_ranks([d for d, _ in guesses]), right, positives)
    return [metrics.recall_at(wanted, *points) if positives else math.nan for wanted in precisions]


def _confidence_ranks(decisions: Sequence[Decision]) -> Floats:
    """Ranks by probability and then by nearness, which is all that the paper's method has."""
    keys = [(decision.probability, -decision.distance) for decision in decisions]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([ranks[key] for key in keys], float)


def _chart(recall: Series, own: Mapping[str, Estimate]) -> Markup:
    def draw(axes: Axes) -> None:
        charts.plot(axes, charts.Line("Best threshold in hindsight", recall, charts.BLUE))
        axes.axvline(WANTED_PRECISION, color=charts.GREY, ls=":", lw=1)
        x, y = own["precision"], own["recall"]
        axes.plot(x.mean, y.mean, "o", color=charts.RED, label="Own threshold")
        axes.set(xlim=charts.UNIT, ylim=charts.UNIT)

    caption = "Five objects in six were taught with one sequence each; all others were shown."
    return charts.chart(draw, "Precision of the names", "Recall", caption)


def _table(results: Mapping[str, Mapping[str, Estimate]]) -> Markup:
    names = ("recall", "precision", "misnamed", "strangers_named")
    return page.table(
        ["", *map(figures.title, names)],
        ([CONDITIONS[key].title, *(one[name] for name in names)] for key, one in results.items()),
        "The name under which each showing was first published, at the robot's own threshold. "
        "Each row changes one thing in the first.",
    )
