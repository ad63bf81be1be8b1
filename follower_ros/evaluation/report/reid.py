"""The findings of the `reid` protocol."""

from collections.abc import Mapping

from markupsafe import Markup

from follower_ros.evaluation.intervals import Curve, curve
from follower_ros.evaluation.protocols import reid
from follower_ros.evaluation.protocols.reid import FRAMES, SEQUENCES
from follower_ros.evaluation.report import charts, mistakes, page
from follower_ros.evaluation.report.charts import Line
from follower_ros.evaluation.study import Findings, Study


def findings(study: Study) -> Findings:
    results = reid.measure(study)
    scores = {f"rank1_{unit}": one.at(-1) for unit, one in results.all_objects.items()}
    scores |= {f"category_rank1_{unit}": one.at(-1) for unit, one in results.one_category.items()}
    caption = "How often the nearest stored sequence, or frame, shows the same object."
    sections = [_section("Among all objects", results.all_objects, caption)]
    if results.one_category:
        caption = "The same among objects of one category, averaged over the categories."
        sections.append(_section("Within one category", results.one_category, caption))
    sections.append(mistakes.section(study, results.decisions))
    details = {"all_objects": results.all_objects, "one_category": results.one_category}
    return Findings(scores, results.decisions, details, sections)


def _section(heading: str, curves: Mapping[str, Curve], caption: str) -> Markup:
    sizes = curves[SEQUENCES].x
    lines = [
        Line("Sequences", curves[SEQUENCES], charts.BLUE, "o-"),
        Line("Single frames", curves[FRAMES], charts.RED, "s--"),
        Line("Chance", curve(sizes, [1 / sizes]), charts.GREY, ":"),
    ]
    rows = [
        (int(size), curves[SEQUENCES].at(at), curves[FRAMES].at(at))
        for at, size in enumerate(sizes)
    ]
    return page.section(
        heading,
        page.row(
            charts.line_chart(lines, "Objects", "Rank-1 accuracy", caption),
            page.table(["Objects", "Sequences", "Single frames"], rows),
        ),
    )
