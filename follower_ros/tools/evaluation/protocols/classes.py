"""The `classes` protocol: a stream, with classes following it and every split going ahead."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from follower_ros.classes.records import PROPOSED
from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.errors import InvalidInput
from follower_ros.recognition.changes import changes_after
from follower_ros.tools.evaluation import metrics, orders
from follower_ros.tools.evaluation.intervals import curve, estimates
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.evaluation.protocols import stream
from follower_ros.tools.evaluation.report import charts, page
from follower_ros.tools.evaluation.study import Decision, Findings, Study
from follower_ros.tools.evaluation.trial import Trial

_POINTS = 40
_PICTURES = 6


class Run(NamedTuple):
    decisions: list[Decision]
    splits: list[tuple[int, str, int, str]]
    """Each as its step, the class's name, the number of parts and the reason."""
    progress: list[tuple[int, float, int]]
    """The step, the ARI of the encounters so far, and the number of leaves."""


def findings(study: Study) -> Findings:
    if not any(sample.category for sample in study.samples):
        raise InvalidInput(
            "The classes protocol needs categories: objects.csv in a sequence set, or a category"
            " column in the labels."
        )
    settings = read_parameter_file(study.params, "restructuring", ClassSettings())
    settings = replace(settings, splits="auto", tree="")
    runs = run_all(partial(run, study, settings), study.runs, "Runs")
    return Findings(
        estimates([_scores(study, one) for one in runs]),
        [one.decisions for one in runs],
        {"restructuring": {k: v for k, v in vars(settings).items() if k != "store"}},
        [_progress_section(runs), _example_section(study, runs[0])],
    )


def run(study: Study, settings: ClassSettings, number: int) -> Run:
    """Classes hear only of recognition's objects, as on a robot. Nobody is asked about a split."""
    trial, core = Trial(study, number), Restructurer(settings, clock=lambda: 0.0)
    core.restore([], fingerprint=study.samples[0].encounter.fingerprint)
    order = orders.arrange(study.order, study.truths, orders.generator(study.seed, number))
    splits, progress = [], []
    for step, sample in enumerate(order, 1):
        trial.show(sample)
        core.follow(
            changes_after(trial.recognizer.memory, core.taxonomy.position.change, sys.maxsize)
        )
        while core.classifier.changed:
            for split in core.check().events:
                if split.state == PROPOSED:
                    name = core.taxonomy.classes[split.class_id].name
                    splits.append((step, name, len(split.parts), split.reason))
        if step == len(order) or not step % max(len(order) // _POINTS, 1):
            so_far = _classified(trial, core)
            progress.append((step, _ari(study, so_far), len(core.classifier.statistics)))
    return Run(_classified(trial, core), splits, progress)


def _classified(trial: Trial, core: Restructurer) -> list[Decision]:
    def columns(object_id: str) -> dict[str, str]:
        class_id = core.classifier.class_of(object_id)[0]
        name = core.taxonomy.classes[class_id].name if class_id else ""
        return {"class_id": class_id, "class_name": name}

    return [one._replace(columns=columns(one.object_id)) for one in trial.decisions()]


def _column(decision: Decision, name: str) -> str:
    return str((decision.columns or {})[name])


def _with_category(study: Study, decisions: Sequence[Decision]) -> tuple[list[Decision], list[str]]:
    kept = [one for one in decisions if study.samples[one.sample].category]
    return kept, [study.samples[one.sample].category for one in kept]


def _ari(study: Study, decisions: Sequence[Decision]) -> float:
    kept, categories = _with_category(study, decisions)
    return metrics.ari(categories, [_column(one, "class_id") for one in kept])


def _scores(study: Study, one: Run) -> dict[str, float]:
    kept, categories = _with_category(study, one.decisions)
    ids = [decision.object_id for decision in kept]
    owners, of_objects = metrics.owners(categories, ids), stream.scores(study, one.decisions)
    return {
        "class_ari": _ari(study, one.decisions),
        "class_ari_ceiling": metrics.ari(categories, [owners[i] for i in ids]),
        "leaves": float(one.progress[-1][2]),
        "splits": float(len(one.splits)),
        **{name: of_objects[name] for name in ("ari", "ids", "asked")},
    }


def _progress_section(runs: Sequence[Run]) -> Markup:
    steps = [step for step, _, _ in runs[0].progress]
    ari, leaves = (
        [charts.Line("", curve(steps, [[point[at] for point in one.progress] for one in runs]))]
        for at in (1, 2)
    )
    return page.section(
        "Classes as encounters come",
        page.row(
            charts.line_chart(ari, "encounters", "ARI", "Leaves against the categories so far."),
            charts.line_chart(leaves, "encounters", "classes", "Leaves that hold an object.", None),
        ),
    )


def _example_section(study: Study, first: Run) -> Markup:
    members: dict[str, list[int]] = {}
    for decision in first.decisions:
        members.setdefault(_column(decision, "class_name"), []).append(decision.sample)

    def card(name: str) -> Markup:
        samples = sorted((study.samples[at] for at in members[name]), key=lambda s: s.category)
        shown = samples[:: -(-len(samples) // _PICTURES)]
        pictures = [(one.encounter.views[0].picture, one.category) for one in shown]
        return page.card(pictures, f"{name or 'No class'}. Encounters: {len(samples)}.")

    return page.section(
        "The first run",
        page.table(["Encounter", "Class", "Parts", "Why it was split"], first.splits),
        page.gallery(map(card, sorted(members))),
    )
