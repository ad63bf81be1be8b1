"""The `stream` protocol: every encounter once, with the operator answering as it goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from follower_ros.core.encounter import SECOND
from follower_ros.core.text import count
from follower_ros.tools.evaluation import metrics, orders
from follower_ros.tools.evaluation.intervals import (
    Estimate,
    Series,
    binned_curve,
    estimates,
    through,
)
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.evaluation.report import charts, figures, mistakes, page
from follower_ros.tools.evaluation.report.charts import Line
from follower_ros.tools.evaluation.study import Decision, Findings, Study
from follower_ros.tools.evaluation.trial import Trial

EFFORTS = {"default": (0.05, 0.1, 0.2, 0.4, 1.0), "paper": (0.1, 0.35, 0.6, 0.85, 1.0)}
ERROR_RATE = 0.1
_OPERATORS = {
    "truthful": "Truthful",
    "wrong": f"{ERROR_RATE:.0%} wrong",
    "absent": "Absent",
}
_COLOURS = {"default": charts.BLUE, "paper": charts.RED}
_HOUR = 3600 * SECOND

Runs = Sequence[Sequence[Decision]]


@dataclass(frozen=True)
class Variant:
    """The study's first runs again, with one thing changed."""

    method: str
    effort: float
    operator: str
    """truthful, wrong or absent."""
    scores: dict[str, Estimate]


def findings(study: Study) -> Findings:
    return findings_of(study, runs(study))


def findings_of(study: Study, runs: Runs) -> Findings:
    means = estimates([scores(study, one) for one in runs])
    warnings = limit_warnings(study, runs[0])
    if not study.labelled:
        return Findings(means, runs, sections=[_growth(runs)], warnings=warnings)
    steps = {
        "ia": _by_step(runs, lambda decision: decision.right),
        "asked": _by_step(runs, lambda decision: decision.asked),
        "new": _by_step(runs, lambda decision: not decision.seen),
    }
    pooled = [d.confidence for run in runs for d in run], [d.right for run in runs for d in run]
    reliability = metrics.reliability(*pooled)
    efforts, operators = other_efforts(study), other_operators(study)
    sections = [
        mistakes.section(study, runs),
        page.section("Over the stream", page.row(*_step_charts(steps), _calibration(reliability))),
        _efforts(efforts),
        _operators(operators),
    ]
    calibration = {"error": metrics.calibration_error(*pooled), **reliability._asdict()}
    details = {
        "efforts": efforts,
        "operators": operators,
        "calibration": calibration,
        "steps": steps,
    }
    objects = count(len(set(study.truths) - {""}), "object")
    sentence = (
        f"Shown {objects}, one labelled encounter at a time and in "
        f"{orders.NAMES[study.order]} order, the robot asked about "
        f"{figures.percent(means['asked'].mean)} of the encounters and filed "
        f"{figures.percent(means['wrong_id_share'].mean)} under the wrong object. It ended with "
        f"{count(round(means['ids'].mean), 'object')}."
    )
    return Findings(means, runs, details, sections, warnings, sentence)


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
    each = min(studies[0].runs, max(3, studies[0].runs // 4))

    def job(index: int) -> dict[str, float]:
        study = studies[index // each]
        return scores(study, run(study, index % each))

    scored = run_all(job, len(studies) * each, what)
    return [
        Variant(
            study.settings.method,
            study.settings.effort,
            "absent" if not study.operator else "wrong" if study.error_rate else "truthful",
            estimates(scored[at * each : (at + 1) * each]),
        )
        for at, study in enumerate(studies)
    ]


def _by_step(runs: Runs, value: Callable[[Decision], float]) -> Series:
    return binned_curve([[value(decision) for decision in run] for run in runs])


def _step_charts(steps: dict[str, Series]) -> list[Markup]:
    questions = [
        Line("Asked about", steps["asked"], charts.BLUE),
        Line("Of a new object", steps["new"], charts.GREEN, "--"),
    ]
    return [
        charts.line_chart(
            [Line("", steps["ia"], charts.BLUE)],
            "Encounters",
            "Instantaneous accuracy",
            "How often the unaided decision, this known object or a new one, was right.",
        ),
        charts.line_chart(
            questions,
            "Encounters",
            "Share of encounters",
            "When the questions were asked, and when the new objects came.",
        ),
    ]


def _calibration(reliability: metrics.Reliability) -> Markup:
    def draw(axes: Axes) -> None:
        stated, accuracy, decisions = reliability
        axes.plot((0, 1), (0, 1), ":", color=charts.GREY, lw=1)
        axes.plot(stated, accuracy, color=charts.BLUE, lw=1)
        areas = 6 + 300 * decisions / decisions.sum()
        axes.scatter(stated, accuracy, areas, charts.BLUE, zorder=3, clip_on=False)
        axes.set(xlim=charts.UNIT, ylim=charts.UNIT)

    caption = "Confidence against accuracy, over all runs. A dot's area shows its decisions."
    return charts.chart(draw, "Stated confidence", "Share of decisions that were right", caption)


def _efforts(variants: Sequence[Variant]) -> Markup:
    def chart(name: str, caption: str) -> Markup:
        lines = []
        for method, colour in _COLOURS.items():
            if own := [variant.scores for variant in variants if variant.method == method]:
                curve = through((s["asked"].mean for s in own), (s[name] for s in own))
                lines.append(Line(f"{method} method", curve, colour, "o-"))
        return charts.line_chart(
            lines, figures.title("asked"), figures.title(name), caption, x_range=charts.UNIT
        )

    names = ("asked", "ari", "ia", "wrong_id_share", "duplicate_ids")
    return page.section(
        "What each question bought",
        page.row(
            chart("ari", "The final ids, against the questions that were really asked."),
            chart("ia", "The unaided decisions, against the same."),
        ),
        page.table(
            ["Method", "Effort", *map(figures.title, names)],
            ([v.method, f"{v.effort:g}", *(v.scores[name] for name in names)] for v in variants),
            f"{_again(variants)} on the same backbone, with no hourly limit. The first ten "
            "questions are allowed at any effort. For the paper's method, effort is alpha.",
        ),
    )


def _operators(variants: Sequence[Variant]) -> Markup:
    names = ("ari", "ia", "asked", "wrong_id_share", "duplicate_ids")
    return page.section(
        "With a worse operator",
        page.table(
            ["Operator", *map(figures.title, names)],
            ([_OPERATORS[v.operator], *(v.scores[name] for name in names)] for v in variants),
            f"{_again(variants)} with the encounters in the same order.",
        ),
    )


def _again(variants: Sequence[Variant]) -> str:
    runs = variants[0].scores["asked"].runs
    return f"The first {runs} runs again," if runs > 1 else "The run again,"


def _growth(runs: Runs) -> Markup:
    def draw(axes: Axes) -> None:
        ids: set[str] = {""}
        objects = []
        for decision in runs[0]:
            ids.add(decision.object_id)
            objects.append(len(ids) - 1)
        steps = np.arange(len(objects) + 1)
        axes.step(steps, [0, *objects], where="post", label="Objects")
        questions = np.cumsum([0, *(decision.asked for decision in runs[0])])
        axes.step(steps, questions, "--", where="post", label="Questions")
        axes.locator_params(integer=True)

    chart = charts.chart(draw, "Encounters", "So far", "Objects met and questions asked.")
    return page.section("Over the stream", page.row(chart))


def limit_warnings(study: Study, run: Sequence[Decision]) -> list[str]:
    limit = study.settings.max_questions_per_hour
    asked = [study.samples[decision.sample].encounter.end for decision in run if decision.asked]
    windows = zip(asked, asked[limit - 1 :], strict=False) if study.timed and limit else ()
    if not any(last - first < _HOUR for first, last in windows):
        return []
    return [
        f"The limit of {limit} questions an hour was reached, as it would have been live. "
        "To lift it, set max_questions_per_hour to 0 in the file given to --params."
    ]
