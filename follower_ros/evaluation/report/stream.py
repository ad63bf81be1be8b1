"""The findings of the `stream` protocol."""

from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from follower_ros.core.encounter import SECOND
from follower_ros.evaluation import metrics
from follower_ros.evaluation.intervals import Curve, binned_curve, estimates, through
from follower_ros.evaluation.protocols import stream
from follower_ros.evaluation.protocols.stream import Variant
from follower_ros.evaluation.report import charts, figures, mistakes, page
from follower_ros.evaluation.report.charts import Line
from follower_ros.evaluation.study import Decision, Findings, Study

_OPERATORS = {
    "truthful": "Truthful",
    "wrong": f"{stream.ERROR_RATE:.0%} wrong",
    "absent": "Absent",
}
_COLOURS = {"default": charts.BLUE, "paper": charts.RED}
_HOUR = 3600 * SECOND

Runs = Sequence[Sequence[Decision]]


def findings(study: Study) -> Findings:
    runs = stream.runs(study)
    scores = estimates([stream.scores(study, run) for run in runs])
    warnings = _limit_warnings(study, runs[0])
    if not study.labelled:
        return Findings(scores, runs, sections=[_growth(runs)], warnings=warnings)
    steps = {
        "ia": _by_step(runs, lambda decision: decision.right),
        "asked": _by_step(runs, lambda decision: decision.asked),
        "new": _by_step(runs, lambda decision: not decision.seen),
    }
    pooled = [d.confidence for run in runs for d in run], [d.right for run in runs for d in run]
    reliability = metrics.reliability(*pooled)
    efforts, operators = stream.other_efforts(study), stream.other_operators(study)
    sections = [
        page.section("Over the stream", page.row(*_step_charts(steps), _calibration(reliability))),
        _efforts(efforts),
        _operators(operators),
        mistakes.section(study, runs),
    ]
    calibration = {"error": metrics.calibration_error(*pooled), **reliability._asdict()}
    details = {
        "efforts": efforts,
        "operators": operators,
        "calibration": calibration,
        "steps": steps,
    }
    return Findings(scores, runs, details, sections, warnings)


def _by_step(runs: Runs, value: Callable[[Decision], float]) -> Curve:
    return binned_curve([[value(decision) for decision in run] for run in runs])


def _step_charts(steps: dict[str, Curve]) -> list[Markup]:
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

    text = (
        "Without labels nothing can be scored, and nobody answers. Fill in the labels template "
        "with the help of the contact sheet, and run again with --labels."
    )
    chart = charts.chart(draw, "Encounters", "So far", "Objects met and questions asked.")
    return page.section("Over the stream", page.paragraph(text), page.row(chart))


def _limit_warnings(study: Study, run: Sequence[Decision]) -> list[str]:
    limit = study.settings.max_questions_per_hour
    asked = [study.samples[decision.sample].encounter.end for decision in run if decision.asked]
    windows = zip(asked, asked[limit - 1 :], strict=False) if study.timed and limit else ()
    if not any(last - first < _HOUR for first, last in windows):
        return []
    return [
        f"The limit of {limit} questions an hour was reached, as it would have been live. "
        "To lift it, set max_questions_per_hour to 0 in the file given to --params."
    ]
