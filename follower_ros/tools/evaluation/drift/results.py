"""The experiment's figures, and its report after Figures 5 and 6 of paper 2."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from sklearn.metrics import roc_auc_score, roc_curve

from follower_ros.tools.evaluation.drift.experiment import MEASURES, Scenario
from follower_ros.tools.evaluation.report import charts, page

SHAPE, FROZEN, DEEPNCM, TRAINED = "shape", "frozen", "deepncm", "trained"
PAPER_AUC = {"diagonal_entropy": 0.56, "eigenvalue_entropy": 0.79}
_SPACES = {
    SHAPE: "Shape cue, as on a robot",
    FROZEN: "Frozen class token",
    DEEPNCM: "DeepNCM head on that token",
    TRAINED: "DeepNCM network",
}
_TITLES = {
    "diagonal_entropy": "Diagonal entropy (Eq. 12)",
    "eigenvalue_entropy": "Eigenvalue entropy (Eq. 29)",
    "default": "Score of the default trigger",
}
_EXAMPLES = 4
_LEGEND_LETTERS = 18


def trigger_name(measure: str, space: str) -> str:
    """With no ending, it has the features that a robot with no head gives it."""
    return measure if space == (SHAPE if measure == "default" else FROZEN) else f"{measure}_{space}"


def measures_of(space: str) -> Sequence[str]:
    return ("default",) if space == SHAPE else MEASURES


def figures(spaces: Mapping[str, Sequence[Scenario]]) -> dict[str, Any]:
    triggers = [
        (trigger_name(m, space), m, all_)
        for space, all_ in spaces.items()
        for m in measures_of(space)
    ]
    return {
        "auc": {name: float(roc_auc_score(*_scored(all_, m))) for name, m, all_ in triggers},
        "best_accuracy": {name: float(_accuracy(all_, m)[1].max()) for name, m, all_ in triggers},
        "paper_auc": PAPER_AUC,
        "live": {trigger_name("default", space): _live(all_) for space, all_ in spaces.items()},
    }


def report(summary: Mapping[str, Any], spaces: Mapping[str, Sequence[Scenario]]) -> str:
    auc, live, count = summary["auc"], summary["live"]["default"], summary["classes"]
    headline = page.tiles(
        [
            ("AUC", auc["default"], "Of the default trigger, for drifting against constant."),
            ("Drift caught", f"{live['fired_drift']} of {count}", "Checked after every sample."),
            ("False alarms", f"{live['fired_constant']} of {count}", "On constant classes."),
        ]
    )
    table = page.table(
        ["Score", *(_SPACES[space] for space in spaces), "The paper"],
        (
            [
                _TITLES[m],
                *(auc.get(trigger_name(m, s), np.nan) for s in spaces),
                PAPER_AUC.get(m, np.nan),
            ]
            for m in MEASURES
        ),
        "AUC after the last sample. What is trained has seen only the old samples."
        " An entropy counts as a reason to split when it is low.",
    )
    return page.page(
        "Constant against drifting classes",
        f"{summary['input']}: {count} classes, embedded by {summary['embedder']}",
        headline,
        page.section("Triggers", table, _live_table(summary["live"], spaces, count)),
        *(_space_section(space, all_) for space, all_ in spaces.items() if space != SHAPE),
        page.section("Each class", _class_table(spaces[SHAPE])),
    )


def _scored(scenarios: Sequence[Scenario], measure: str) -> tuple[list[bool], list[float]]:
    return [one.drift for one in scenarios], [one.score(measure) for one in scenarios]


def _accuracy(scenarios: Sequence[Scenario], measure: str) -> tuple[Any, Any]:
    """Each score as the threshold, and the share of classes that are then judged rightly."""
    drift, scores = map(np.array, _scored(scenarios, measure))
    thresholds = np.sort(scores)
    return thresholds, ((scores > thresholds[:, None]) == drift).mean(axis=1)


def _live(scenarios: Sequence[Scenario]) -> dict[str, float]:
    delays = [scenario.fired_at for scenario in scenarios if scenario.drift and scenario.fired_at]
    constant = [scenario for scenario in scenarios if not scenario.drift]
    return {
        "fired_constant": sum(scenario.fired_at is not None for scenario in constant),
        "fired_drift": len(delays),
        "median_samples_until_fired": float(np.median(delays)) if delays else np.nan,
        "fired_on_old_samples": sum(scenario.fired_on_old for scenario in constant),
    }


def _live_table(
    live: Mapping[str, Mapping[str, float]], spaces: Collection[str], count: int
) -> Markup:
    columns = {
        "fired_drift": "Drifting",
        "fired_constant": "Constant",
        "fired_on_old_samples": "While the old samples came",
    }
    return page.table(
        ["Space", *columns.values()],
        (
            [title, *(f"{live[trigger_name('default', space)][c]} of {count}" for c in columns)]
            for space, title in _SPACES.items()
            if space in spaces
        ),
        "Classes on which the default trigger fired, when checked after every sample.",
    )


def _space_section(space: str, scenarios: Sequence[Scenario]) -> Markup:
    names = list(dict.fromkeys(scenario.name for scenario in scenarios))
    examples = names[:: max(len(names) // _EXAMPLES, 1)][:_EXAMPLES]

    def draw_scenarios(measure: str, axes: Axes) -> None:
        for scenario in (scenario for scenario in scenarios if scenario.name in examples):
            style = {"color": charts.COLOURS[examples.index(scenario.name)], "lw": 1.5}
            line = {"ls": "--"} if scenario.drift else {"label": scenario.name[:_LEGEND_LETTERS]}
            axes.plot(scenario.samples, scenario.curves[measure], **style, **line)  # type: ignore[arg-type]

    def draw_rocs(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], ":", color=charts.GREY)
        for measure in MEASURES:
            axes.plot(*roc_curve(*_scored(scenarios, measure))[:2], label=measure.replace("_", " "))

    def draw_accuracy(measure: str, axes: Axes) -> None:
        thresholds, accuracy = _accuracy(scenarios, measure)
        axes.plot(-thresholds, accuracy, "o-", ms=3)
        axes.set_ylim(charts.UNIT)

    over_time = (
        charts.chart(
            partial(draw_scenarios, measure),
            "new samples",
            "bits" if measure in PAPER_AUC else "score",
            f"{_TITLES[measure]}, as in Figure 5. Solid is constant, dashed is drifting.",
        )
        for measure in MEASURES
    )
    rocs = charts.chart(draw_rocs, "false positive rate", "true positive rate", "As in Figure 6.")
    accuracies = (
        charts.chart(
            partial(draw_accuracy, measure),
            "threshold in bits",
            "accuracy",
            f"{_TITLES[measure]} below a threshold (Eq. 36), as in Figure 6.",
        )
        for measure in PAPER_AUC
    )
    return page.section(_SPACES[space], page.row(*over_time), page.row(rocs, *accuracies))


def _class_table(scenarios: Sequence[Scenario]) -> Markup:
    def cells(scenario: Scenario) -> tuple[float, str]:
        return scenario.score("default"), str(scenario.fired_at or "never")

    pairs = zip(scenarios[::2], scenarios[1::2], strict=True)
    return page.table(
        ["Class", "Constant: score", "fired after", "Drifting: score", "fired after"],
        ([constant.name, *cells(constant), *cells(drift)] for constant, drift in pairs),
        "The default trigger on the shape cue, and after how many new samples it first fired.",
    )
