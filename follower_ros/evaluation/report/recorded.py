"""What only a recording has: its cutting, and its rates per hour."""

from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup
from matplotlib.axes import Axes

from follower_ros.core.encounter import SECOND
from follower_ros.core.text import plain
from follower_ros.evaluation import cuts
from follower_ros.evaluation.intervals import estimates
from follower_ros.evaluation.protocols import stream
from follower_ros.evaluation.report import charts, page
from follower_ros.evaluation.study import Findings, Study
from follower_ros.sources.labels import Span
from follower_ros.sources.recording import Recording

_SPANS_DRAWN = 40
_CUTTING = {
    "spans_found": "Share of spans that gave an encounter",
    "encounters_per_span": "Encounters for each of those spans",
    "mixed_encounters": "Share of encounters that reach across two objects",
    "encounters_outside": "Share of encounters outside every span",
    "ari": "ARI of the encounters inside spans",
    "ia": "Their instantaneous accuracy",
    "asked": "Questions per encounter",
    "unlabelled_minutes": "Minutes outside every span",
    "junk_objects": "Objects met only in that time (junk)",
    "junk_objects_per_hour": "The same per hour",
    "junk_questions": "Questions asked in that time",
}


def with_cutting(
    findings: Findings, live: Study, recordings: Sequence[Recording], spans: Sequence[Span]
) -> Findings:
    """Add how the robot would have done on `live`, the encounters that it cuts by itself."""
    decisions = stream.run(live, 0)
    scores = cuts.cutting_scores([sample.encounter for sample in live.samples], spans)
    scores |= stream.scores(live, decisions)
    scores |= cuts.junk_scores(live, decisions, _unlabelled_time(recordings, spans))
    rows = [(text, scores[name]) for name, text in _CUTTING.items() if name in scores]
    section = page.section(
        "Cut as it would be live",
        page.paragraph(
            "Above, each labelled span is one encounter. Here the robot cuts the recording by "
            "itself, and the operator calls whatever lies outside the spans not an object."
        ),
        page.row(
            _timeline(live, spans, recordings),
            page.table(["Figure", "One run"], rows),
        ),
    )
    details = {**findings.details, "cutting": scores}
    return replace(findings, details=details, sections=[*findings.sections, section])


def with_rates(findings: Findings, study: Study, recordings: Sequence[Recording]) -> Findings:
    duration = _unlabelled_time(recordings, [])
    junk = estimates([cuts.junk_scores(study, run, duration) for run in findings.decisions])
    # Without labels nobody knows whether they are junk.
    rates = {
        "minutes": junk["unlabelled_minutes"],
        "objects_per_hour": junk["junk_objects_per_hour"],
    }
    return replace(findings, metrics={**findings.metrics, **rates})


def _unlabelled_time(recordings: Sequence[Recording], spans: Sequence[Span]) -> int:
    extents = [recording.extent for recording in recordings]
    labelled = sum(
        max(min(span.end, extent.end) - max(span.start, extent.first), 0)
        for extent in extents
        for span in spans
    )
    return sum(extent.end - extent.first for extent in extents) - labelled


def _timeline(live: Study, spans: Sequence[Span], recordings: Sequence[Recording]) -> Markup:
    """Of one recording, since the hours between two would leave its seconds no room."""
    recording = next(one for one in recordings if spans[0].start <= one.extent.last)
    first, last = recording.extent.first, recording.extent.last
    drawn = [span for span in spans if span.start <= last][:_SPANS_DRAWN]
    objects = list(dict.fromkeys(span.object for span in drawn))
    colours = {name: charts.COLOURS[at % 6] for at, name in enumerate(objects)}
    end = drawn[-1].end if len(drawn) == _SPANS_DRAWN else last
    rows = (
        [(s.encounter.start, s.encounter.end, s.truth) for s in live.samples],
        [(span.start, span.end, span.object) for span in drawn],
    )

    def draw(axes: Axes) -> None:
        for height, row in enumerate(rows):
            for start, stop, name in (bar for bar in row if bar[1] >= first and bar[0] <= end):
                colour = colours.get(name, charts.GREY)
                bar = ((start - first) / SECOND, (stop - start) / SECOND)
                axes.broken_barh([bar], (height - 0.3, 0.6), fc=colour, ec=colour, lw=0.5)
                axes.vlines(bar[0], height - 0.38, height + 0.38, "black", lw=0.7)
        axes.set_yticks((0, 1), ("Cut", "Labelled"))
        axes.grid(False)

    caption = (
        f"The {'first ' * (len(spans) > len(drawn))}{len(drawn)} spans, coloured by object; grey "
        "is outside them. An encounter ends early when it shows nothing new."
    )
    return charts.chart(draw, f"Seconds of {plain(recording.name)}", "", caption)
