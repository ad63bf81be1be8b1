"""The `strangers` protocol: teach one object of each category, and show photos of them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from follower_ros.core.identity import name_key
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation import metrics, orders
from follower_ros.tools.evaluation.intervals import estimates
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.evaluation.protocols import taught
from follower_ros.tools.evaluation.report import figures, mistakes
from follower_ros.tools.evaluation.study import Decision, Findings, Study
from follower_ros.tools.evaluation.trial import Trial


def findings(study: Study) -> Findings:
    if all(len(objects) == 1 for objects in _categories(study)):
        raise InvalidInput("The strangers protocol needs two objects or more of one category.")
    runs = run_all(lambda number: run(study, number), study.runs, "Runs")
    means = estimates([scores(study, one) for one in runs])
    sentence = (
        f"With {count(len(runs[0].taught), 'object')} taught, one of each category, the robot gave "
        f"a name to {figures.percent(means['strangers_named'].mean)} of the photos of strangers, "
        f"and the right name to {figures.percent(means['recall'].mean)} of the taught objects'."
    )
    decisions = [one.decisions() for one in runs]
    warnings = []
    if not all(sample.category for sample in study.samples):
        warnings.append("The objects that have no category in objects.csv count as one category.")
    sections = [mistakes.section(study, decisions)]
    return Findings(means, decisions, {}, sections, warnings, sentence)


def run(study: Study, number: int) -> taught.Naming:
    """Each photo is judged as by the service `recognize`, which leaves no trace in memory."""
    lessons = _lessons(study, number)
    samples = [
        sample if at in lessons else replace(sample, encounter=sample.frames[0])
        for at, sample in enumerate(study.samples)
    ]
    trial = Trial(replace(study, samples=samples, timed=False, operator=False), number)
    for sample in lessons:
        trial.teach(sample)
    shown = [trial.probe(at) for at in range(len(samples)) if at not in lessons]
    return taught.Naming(trial.decisions(), shown)


def scores(study: Study, one: taught.Naming) -> dict[str, float]:
    """Shares of the photos shown, at the robot's own threshold."""
    kinds = {name_key(study.truths[d.sample]): study.samples[d.sample].category for d in one.taught}
    own = [d for d in one.shown if name_key(study.truths[d.sample]) in kinds]
    strangers = [d for d in one.shown if name_key(study.truths[d.sample]) not in kinds]

    def is_right(photo: Decision, name: str) -> bool:
        return name_key(name) == name_key(study.truths[photo.sample])

    def is_of_other_kind(photo: Decision, name: str) -> bool:
        return bool(name) and kinds[name_key(name)] != study.samples[photo.sample].category

    return {
        "strangers_named": metrics.mean(bool(d.name) for d in strangers),
        "recall": metrics.mean(is_right(d, d.name) for d in own),
        "other_kinds_named": metrics.mean(is_of_other_kind(d, d.name) for d in one.shown),
        "named_or_maybe": metrics.mean(is_right(d, d.name or d.maybe) for d in own),
        "other_kinds_maybe": metrics.mean(is_of_other_kind(d, d.maybe) for d in one.shown),
    }


def _lessons(study: Study, run: int) -> list[int]:
    """No object of a category is taught again until each of the others has been."""
    lessons = []
    for number, objects in enumerate(_categories(study)):
        lap, turn = divmod(run, len(objects))
        order = np.random.default_rng([study.seed, number, lap]).permutation(len(objects))
        lessons.append(objects[order[turn]])
    return lessons


def _categories(study: Study) -> list[Sequence[int]]:
    """The objects of each, as their first samples."""
    firsts = [group[0] for group in orders.by_object(study.truths)]
    groups = orders.by_object([study.samples[first].category for first in firsts])
    return [[firsts[at] for at in group] for group in groups]
