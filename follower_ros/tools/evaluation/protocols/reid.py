"""The `reid` protocol: closed-world re-identification (FOLLOWER, sections 4.1 and 4.2).

A run stores one sequence of each object and asks which of them another sequence shows. Without
persistence, single frames are stored and asked about instead. Nobody answers any question.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from follower_ros.core.encounter import Encounter
from follower_ros.errors import InvalidInput
from follower_ros.recognition import method
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.tools.evaluation import metrics, orders
from follower_ros.tools.evaluation.intervals import Series, curve
from follower_ros.tools.evaluation.parallel import run_all
from follower_ros.tools.evaluation.report import charts, mistakes, page
from follower_ros.tools.evaluation.report.charts import Line
from follower_ros.tools.evaluation.study import Decision, Findings, Study

SEQUENCES, FRAMES = "sequences", "frames"
_POINTS = 8
_UNJUDGED = method.Judgement((), method.Decision.NEW, 1.0)


@dataclass(frozen=True)
class RankOne:
    """Rank-1 against the number of objects, for sequences and for frames."""

    all_objects: dict[str, Series]
    one_category: dict[str, Series]
    """The mean over the categories that have so many objects. Empty without categories."""
    decisions: list[list[Decision]]
    """Of sequences, among all objects."""


class _Pair(NamedTuple):
    stored: int
    query: int


class _Run(NamedTuple):
    all_objects: dict[str, list[float]]
    one_category: dict[str, list[float]]
    decisions: list[Decision]


class _Gallery:
    """A memory in which each object is exactly what was put there."""

    def __init__(self, study: Study, unit: str) -> None:
        self._study, self._unit = study, unit
        self._recognizer = Recognizer(study.settings)
        self._samples: dict[str, int] = {}

    def add(self, sample: int) -> Decision:
        object_id = ""
        with self._recognizer.change():
            for encounter in self._encounters(sample):
                object_id = self._recognizer.store(encounter, _UNJUDGED, object_id or None)
        self._samples[object_id] = sample
        unscored = Decision(sample, None, False, math.nan, 0.0, math.nan, False, math.nan)
        return unscored._replace(object_id=object_id, columns={"phase": "stored"})

    def query(self, sample: int) -> list[Decision]:
        return [self._first_choice(sample, encounter) for encounter in self._encounters(sample)]

    def _first_choice(self, sample: int, encounter: Encounter) -> Decision:
        candidates = self._recognizer.method.candidates(encounter, ())
        if not candidates:
            return Decision(sample, None, False, math.nan, 0.0, math.nan, True, 0.0)
        best, truths = candidates[0], self._study.truths
        neighbour = self._samples[best.object_id]
        right = float(truths[neighbour] == truths[sample])
        choice = (sample, neighbour, True, best.distance, best.probability, math.nan, True, right)
        return Decision(*choice, object_id=best.object_id, columns={"phase": "query"})

    def _encounters(self, sample: int) -> Sequence[Encounter]:
        one = self._study.samples[sample]
        return one.frames if self._unit == FRAMES else [one.encounter]


def findings(study: Study) -> Findings:
    results = measure(study)
    scores = {f"rank1_{unit}": one.at(-1) for unit, one in results.all_objects.items()}
    scores |= {f"category_rank1_{unit}": one.at(-1) for unit, one in results.one_category.items()}
    caption = "How often the nearest stored sequence, or frame, shows the same object."
    sections = [_section("Among all objects", results.all_objects, caption)]
    if results.one_category:
        caption = "The same among objects of one category, averaged over the categories."
        sections.append(_section("Within one category", results.one_category, caption))
    sections.insert(0, mistakes.section(study, results.decisions))
    details = {"all_objects": results.all_objects, "one_category": results.one_category}
    return Findings(scores, results.decisions, details, sections)


def measure(study: Study) -> RankOne:
    pairs = _pairs(study, 0)
    if len(pairs) < 2:
        raise InvalidInput("The reid protocol needs two objects or more that are seen twice.")
    sizes = _sizes(len(pairs))
    category_sizes = _sizes(max(map(len, _by_category(study, pairs)), default=0))
    runs = run_all(lambda number: _run(study, number, sizes, category_sizes), study.runs, "Runs")
    units = (SEQUENCES, FRAMES)
    return RankOne(
        {unit: curve(sizes, [run.all_objects[unit] for run in runs]) for unit in units},
        {
            u: curve(category_sizes, [r.one_category[u] for r in runs])
            for u in units
            if category_sizes
        },
        [run.decisions for run in runs],
    )


def _run(study: Study, number: int, sizes: list[int], category_sizes: list[int]) -> _Run:
    pairs = _pairs(study, number)
    run = _Run({}, {}, [])
    for unit in (SEQUENCES, FRAMES):
        run.all_objects[unit], decisions = _rank_one(study, unit, pairs, sizes)
        if unit == SEQUENCES:
            run.decisions.extend(decisions)
        each = [
            _rank_one(study, unit, one, category_sizes)[0] for one in _by_category(study, pairs)
        ]
        run.one_category[unit] = [metrics.mean(column) for column in zip(*each, strict=True)]
    return run


def _rank_one(
    study: Study, unit: str, pairs: Sequence[_Pair], sizes: Sequence[int]
) -> tuple[list[float], list[Decision]]:
    """For each number of objects, NaN where there are fewer; and the last decisions."""
    gallery = _Gallery(study, unit)
    shares = []
    stored: list[Decision] = []
    queries: list[Decision] = []
    for size in (size for size in sizes if size <= len(pairs)):
        stored += [gallery.add(pair.stored) for pair in pairs[len(stored) : size]]
        queries = [decision for pair in pairs[:size] for decision in gallery.query(pair.query)]
        shares.append(metrics.mean(decision.right for decision in queries))
    return shares + [math.nan] * (len(sizes) - len(shares)), stored + queries


def _pairs(study: Study, number: int) -> list[_Pair]:
    groups = orders.shuffled_groups(study.truths, orders.generator(study.seed, number))
    return [_Pair(*group[:2]) for group in groups if len(group) > 1]


def _by_category(study: Study, pairs: Sequence[_Pair]) -> list[list[_Pair]]:
    named = [pair for pair in pairs if study.samples[pair.stored].category]
    groups = orders.by_object([study.samples[pair.stored].category for pair in named])
    return [[named[at] for at in group] for group in groups if len(group) > 1]


def _sizes(objects: int) -> list[int]:
    if objects < 2:
        return []
    return sorted(set(np.geomspace(2, objects, _POINTS).round().astype(int).tolist()))


def _section(heading: str, curves: Mapping[str, Series], caption: str) -> Markup:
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
