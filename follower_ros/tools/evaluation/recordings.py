"""What the robot would have done with a recording by itself. A report on one leads with this."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from markupsafe import Markup
from matplotlib.axes import Axes

from follower_ros.core.encounter import SECOND, Image
from follower_ros.core.identity import name_key
from follower_ros.core.text import count, plain
from follower_ros.errors import InvalidInput
from follower_ros.sources.recording import Recording, Span
from follower_ros.sources.scenes import Frame, TruePicture
from follower_ros.tools.evaluation import detections, metrics, showings
from follower_ros.tools.evaluation.intervals import estimates
from follower_ros.tools.evaluation.named_tracks import NamedTrack
from follower_ros.tools.evaluation.perception import FrameOutput
from follower_ros.tools.evaluation.protocols import stream
from follower_ros.tools.evaluation.replay import replay
from follower_ros.tools.evaluation.report import charts, page, places, scenes, tracks
from follower_ros.tools.evaluation.samples import Sample, source_of
from follower_ros.tools.evaluation.showings import FOUND, MISNAMED, MISSED, OUTCOMES, UNDECIDED
from follower_ros.tools.evaluation.study import Decision, Findings, Study
from follower_ros.tools.evaluation.truth import OUTSIDE, Labels

_SPANS_DRAWN, _ERRORS_SHOWN = 40, 12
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


class OwnRun:
    """One run at the recording's own stamps. The operator answers only where there are spans."""

    def __init__(
        self,
        study: Study,
        recordings: Sequence[Recording],
        outputs: Iterable[FrameOutput],
        spans: Sequence[Span] = (),
        absent: bool = False,
    ) -> None:
        """With `absent`, some name is known to be wrong wherever it is given."""
        self._absent = absent
        self._recordings, self._outputs, self._spans = recordings, outputs, spans
        samples = list(_samples(recordings, outputs, Labels(spans)))
        self.study = replace(
            study, samples=samples, order="recorded", timed=True, operator=bool(spans)
        )
        self.replay = replay(self.study, outputs)

    def findings(
        self, truth: Mapping[Frame, TruePicture], judged: Sequence[NamedTrack], file: str
    ) -> Findings:
        """`judged` are the replay's tracks with their verdicts, and `file` is for giving more."""
        run, named = self.replay, self._report_on(judged)
        checked = any(one.right is not None for one in judged)
        found = (
            self._by_boxes(truth)
            if truth
            else self._by_spans(judged)
            if self._spans
            else self._counted(judged)
        )
        if run.names and (checked or self._absent or not (truth or self._spans)):
            found = self._with_verdicts(found, judged)
        if checked and not truth:
            by_confidence = named.breakdown(self.study.settings.name_confidence)
            found = replace(found, sections=[*found.sections, by_confidence])
        more = named.leads(run.leads), named.to_check(file), places.section(run.places)
        return replace(
            found,
            sections=[*found.sections, *more],
            names={lead.object_id: lead.name for lead in run.leads},
            warnings=[*found.warnings, *stream.limit_warnings(self.study, self.replay.decisions)],
            boxes=self.replay.boxes,
            places=self.replay.places,
        )

    def _report_on(self, judged: Sequence[NamedTrack]) -> tracks.TrackReport:
        return tracks.TrackReport(judged, self._recordings[0].extent.first, self._read)

    def _with_verdicts(self, found: Findings, judged: Sequence[NamedTrack]) -> Findings:
        right, wrong = ([one.right for one in judged].count(verdict) for verdict in (True, False))
        figures: dict[str, float] = {}
        if right or wrong or self._absent:
            duration = sum(one.extent.end - one.extent.first for one in self._recordings)
            figures["false_finds"] = wrong
            figures["false_finds_per_hour"] = showings.per_hour(wrong, duration)
        if right:  # With only the absent known, every verdict is against.
            figures["track_precision"] = right / (right + wrong)
        figures |= {"named_tracks": len(judged), "unchecked_tracks": len(judged) - right - wrong}
        sentence = found.sentence + tracks.sentence(judged, len(self.replay.names))
        return replace(found, metrics={**estimates([figures]), **found.metrics}, sentence=sentence)

    def _counted(self, judged: Sequence[NamedTrack]) -> Findings:
        run = self.replay
        junk = showings.junk_scores(self.study, run.decisions, self._unlabelled_time())
        questions = sum(decision.asked for decision in run.decisions)
        # Without labels nobody knows whether they are junk.
        figures = {
            "objects": run.objects,
            "minutes": junk["unlabelled_minutes"],
            "objects_per_hour": junk["junk_objects_per_hour"],
        }
        sentence = (
            f"In {60 * junk['unlabelled_minutes']:.0f} s the robot met "
            f"{count(int(junk['junk_objects']), 'new object')} and asked "
            f"{count(questions, 'question')}."
        )
        how = page.paragraph(
            "Without labels nobody answers, and what the robot missed is not counted. For that, "
            "fill in the labels template beside the contact sheet, and give it to --labels."
        )
        checked = any(one.right is not None for one in judged)
        false = [scenes.worst_mistakes(self._report_on(judged).false_finds())] if checked else []
        sections = [*false, how]
        return Findings(estimates([figures]), [], sections=sections, sentence=sentence)

    def _by_boxes(self, truth: Mapping[Frame, TruePicture]) -> Findings:
        run = self.replay
        scores = detections.score(run.boxes, truth, run.names)
        figures = {"box_ari": detections.id_agreement(scores.boxed), "objects": run.objects}
        sentence = (
            f"{scenes.sentence(scores, len(truth))} It ended with {count(run.objects, 'object')}."
        )
        details = {"objects": detections.by_name(scores)}
        sections = scenes.scored(scores, truth, self._read)
        means = estimates([scores.figures | figures])
        return Findings(means, [], details, sections, scores.warnings, sentence)

    def _by_spans(self, judged: Sequence[NamedTrack]) -> Findings:
        study, run, spans = self.study, self.replay, self._spans
        shown = (
            (one.stamp, {box.name for box in run.boxes[one.frame] if box.named})
            for one in self._outputs
        )
        names = showings.Names(shown, spans)
        taught = set(map(name_key, run.names))
        outcomes, errors = showings.outcomes(study, run.decisions, spans, names, taught)
        total = sum(outcomes.values(), Counter[str]())
        decided = total.total() - total[UNDECIDED]
        scores = showings.cutting_scores([sample.encounter for sample in study.samples], spans)
        scores |= stream.scores(study, run.decisions)
        scores |= showings.junk_scores(study, run.decisions, self._unlabelled_time())
        figures = {f"showings_{one}": metrics.share(total[one], decided) for one in OUTCOMES[:3]}
        if run.names:
            figures["names_in_view_precision"] = names.precision
        figures |= {
            "own_cuts_ari": scores.get("ari", math.nan),
            "own_cuts_questions": scores["questions"],
            "objects": run.objects,
        }
        sentence = (
            f"Of {count(decided, 'labelled showing')} the robot found {total[FOUND]}, missed "
            f"{total[MISSED]} and took {total[MISNAMED]} for another object. It asked "
            f"{count(int(scores['questions']), 'question')} and ended with "
            f"{count(run.objects, 'object')}."
        )
        warnings = []
        if total[UNDECIDED]:
            warnings.append(
                f"{total[UNDECIDED]} of the spans cannot be scored: the labels do not say which"
                " of the things in view they mean. Fill in the template, or use --teach."
            )
        cutting = [(text, scores[name]) for name, text in _CUTTING.items() if name in scores]
        by_spans = [
            replace(one, right=False)
            if one.right is None and names.is_wrong(one.name, one.start, one.end)
            else one
            for one in judged
        ]
        mistakes = self._report_on(by_spans).false_finds()
        mistakes += [_misjudged(study, decision) for decision in errors[:_ERRORS_SHOWN]]
        sections = [
            scenes.worst_mistakes(mistakes),
            _objects(outcomes),
            page.section(
                "The robot's own cuts",
                page.paragraph("The operator calls whatever lies outside the spans not an object."),
                page.row(
                    _timeline(study, spans, self._recordings),
                    page.table(["Figure", "One run"], cutting),
                ),
            ),
        ]
        by_object = {name: {one: own[one] for one in OUTCOMES} for name, own in outcomes.items()}
        details = {"cutting": scores, "objects": by_object}
        return Findings(estimates([figures]), [], details, sections, warnings, sentence)

    def _unlabelled_time(self) -> int:
        time = 0
        for extent in (recording.extent for recording in self._recordings):
            free = extent.first
            for span in (span for span in self._spans if span.start < extent.end):
                time, free = time + max(span.start - free, 0), max(free, span.end)
            time += max(extent.end - free, 0)
        return time

    def _read(self, wanted: Collection[Frame]) -> Iterator[tuple[Frame, Image]]:
        frames = itertools.chain.from_iterable(one.observations() for one in self._recordings)
        for number, frame in zip(range(max(map(int, wanted)) + 1), frames, strict=False):
            if number in wanted:
                with suppress(InvalidInput):  # Watching has warned of that.
                    yield number, frame.decode()


def _samples(
    recordings: Sequence[Recording], outputs: Iterable[FrameOutput], labels: Labels
) -> Iterator[Sample]:
    for output in outputs:
        for encounter in (one for one in output.encounters if one.final):
            source = source_of(recordings[output.recording], encounter.start, encounter.end)
            shown = labels.shown_by(encounter)
            span = shown or OUTSIDE
            # An hour's pictures would fill the memory, and a report shows only the first.
            first, *others = encounter.views
            lean = replace(encounter, views=(first, *(replace(v, picture=b"") for v in others)))
            yield Sample(lean, span.object, span.category, source, undecided=shown is None)


def _misjudged(study: Study, decision: Decision) -> Markup:
    sample = study.samples[decision.sample]
    taken = f'"{decision.name}"' if decision.name else "another object"
    picture = sample.encounter.views[0].picture, f"{sample.truth}: {sample.source}"
    return page.card([picture], f"Taken for {taken}")


def _objects(outcomes: Mapping[str, Counter[str]]) -> Markup:
    columns = OUTCOMES if any(own[UNDECIDED] for own in outcomes.values()) else OUTCOMES[:3]
    return page.section(
        "Each object",
        page.table(
            ["Object", "Shown", *(outcome.capitalize() for outcome in columns)],
            ([name, own.total(), *(own[c] for c in columns)] for name, own in outcomes.items()),
            "In labelled spans. A taught object is found when its name is published. Any other is "
            "found when it gets an id, and misnamed when that id, or a name, is another object's.",
        ),
    )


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
