"""The findings of the `paper` protocol: that paper's Figure 3 and Table 1."""

from collections.abc import Mapping

from markupsafe import Markup

from follower_ros.evaluation.intervals import through
from follower_ros.evaluation.protocols import paper
from follower_ros.evaluation.protocols.paper import FOLLOWER, FULLOWER, ORDERS, Results, Training
from follower_ros.evaluation.report import charts, figures, mistakes, page
from follower_ros.evaluation.report.charts import BLUE, GREEN, RED, Line
from follower_ros.evaluation.study import Findings, Study

_ORDER_NAMES = {"random": "Random", "devel": "Developmental"}
_LEARNERS = {FOLLOWER: ("FOLLOWER", BLUE), FULLOWER: ("FULLOWER", RED)}


def findings(study: Study) -> Findings:
    results = paper.measure(study)
    own = results.trainings[study.order]
    scores = {name: own[FOLLOWER].scores[name] for name in ("ia", "ari", "asked", "held_out_seen")}
    scores |= {f"fullower_{name}": own[FULLOWER].scores[name] for name in ("ia", "ari")}
    sections = [
        *(_supervised(order, results.trainings[order]) for order in ORDERS),
        _cost_of_order(results),
        page.section("Unsupervised phase", *(_table(results, order) for order in ORDERS)),
        mistakes.section(study, results.decisions[:20]),
    ]
    details = {"supervised": results.trainings, "unsupervised": results.unsupervised}
    return Findings(scores, results.decisions, details, sections)


def _supervised(order: str, trainings: Mapping[str, Training]) -> Markup:
    def lines(name: str, suffix: str = "", style: str = "-") -> list[Line]:
        return [
            Line(label + suffix, trainings[learner].curves[name], colour, style)
            for learner, (label, colour) in _LEARNERS.items()
        ]

    new = Line("New objects", trainings[FOLLOWER].curves["new"], GREEN, "--")
    held_out = lines("held_out_seen", ", seen") + lines("held_out_unseen", ", unseen", "--")
    names = ("asked", "ia", "ari", "held_out_seen")
    return page.section(
        f"Supervised phase, {_ORDER_NAMES[order].lower()} order",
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


def _cost_of_order(results: Results) -> Markup:
    def chart(name: str, y_label: str, caption: str) -> Markup:
        lines = []
        for order, colour, style in zip(ORDERS, (RED, BLUE), ("s--", "o-"), strict=True):
            own = [level.scores for level in results.unsupervised if level.training_order == order]
            curve = through((s["asked"].mean for s in own), (s[name] for s in own))
            lines.append(Line(f"{_ORDER_NAMES[order]} training", curve, colour, style))
        return charts.line_chart(lines, "Questions per training encounter", y_label, caption)

    return page.section(
        "Does developmental order save questions?",
        page.row(
            chart("ia", "Instantaneous accuracy", "In training. Each order sets another task."),
            chart("devel_aia", "Unsupervised AIA", "Afterwards, on new objects in devel order."),
            chart("devel_ari", "Unsupervised ARI", "The ids of those new objects."),
        ),
    )


def _table(results: Results, test_order: str) -> Markup:
    header = []
    for order in ORDERS:
        header += [f"{_ORDER_NAMES[order]}: answers", "AIA", "ARI", "AMI"]
    names = ("answers", *(f"{test_order}_{name}" for name in ("aia", "ari", "ami")))
    rows = [
        [one.scores[n] for one in results.unsupervised if one.wanted_share == share for n in names]
        for share in dict.fromkeys(level.wanted_share for level in results.unsupervised)
    ]
    caption = (
        f"New objects shown in {_ORDER_NAMES[test_order].lower()} order with no operator, after "
        "training in each order with about as many answers."
    )
    return page.table(header, rows, caption)
