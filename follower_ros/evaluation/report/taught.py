"""The findings of the `taught` protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from follower_ros.evaluation.intervals import Curve, Estimate, curve, estimates
from follower_ros.evaluation.protocols import taught
from follower_ros.evaluation.report import charts, figures, mistakes, page
from follower_ros.evaluation.study import Decision, Findings, Study

_MEMORIES = {
    "frozen": "Frozen after teaching",
    "learning_alone": "Goes on learning, and nobody answers",
    "learning_with_answers": "Goes on learning, with answers",
}


def findings(study: Study) -> Findings:
    runs = taught.runs(study)
    frozen = estimates([taught.scores(study, run) for run in runs])
    memories = {
        "frozen": frozen,
        "learning_alone": taught.measure(replace(study, operator=False), learning=True),
        "learning_with_answers": taught.measure(study, learning=True),
    }
    recall = _recall_by_precision(study, runs)
    decisions = [_decisions(run) for run in runs]
    sections = [
        page.section("Taught names", page.row(_chart(recall, frozen), _table(memories))),
        mistakes.section(study, decisions),
    ]
    return Findings(frozen, decisions, {**memories, "recall_by_precision": recall}, sections)


def _recall_by_precision(study: Study, runs: Sequence[taught.Run]) -> Curve:
    precisions = [step / 50 for step in range(1, 51)]
    return curve(precisions, [taught.best_recalls(study, run, precisions) for run in runs])


def _decisions(run: taught.Run) -> list[Decision]:
    lessons = [d._replace(right=np.nan, columns={"phase": "taught"}) for d in run.taught]
    return lessons + [decision._replace(columns={"phase": "shown"}) for decision in run.shown]


def _chart(recall: Curve, own: Mapping[str, Estimate]) -> Markup:
    def draw(axes: Axes) -> None:
        charts.plot(axes, charts.Line("Best threshold in hindsight", recall, charts.BLUE))
        axes.axvline(taught.WANTED_PRECISION, color=charts.GREY, ls=":", lw=1)
        x, y = own["precision"], own["recall"]
        axes.errorbar(x.mean, y.mean, y.ci95, x.ci95, "o", color=charts.RED, label="Own threshold")
        axes.set(xlim=charts.UNIT, ylim=charts.UNIT)

    caption = "Half the objects were taught with one sequence each; all other sequences were shown."
    return charts.chart(draw, "Precision of the names", "Recall", caption)


def _table(memories: Mapping[str, Mapping[str, Estimate]]) -> Markup:
    names = ("precision", "recall", "strangers_named")
    return page.table(
        ["Memory", *map(figures.title, names)],
        ([_MEMORIES[key], *(scores[name] for name in names)] for key, scores in memories.items()),
        "The name under which each encounter was first published, before any answer about it.",
    )
