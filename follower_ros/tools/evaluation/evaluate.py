"""`follower evaluate`, from its inputs to its files."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from follower_ros import __version__
from follower_ros.core.identity import name_key
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.recognition.records import ObjectRecord
from follower_ros.sources.catalogue import read_catalogue
from follower_ros.sources.labels import read_labels
from follower_ros.sources.opening import open_input
from follower_ros.sources.recording import FIRST_STAMP, Recording
from follower_ros.sources.rgbd import MASKS
from follower_ros.sources.scenes import (
    Frame,
    SceneSet,
    TruePicture,
    read_export,
    read_scene_set,
    truth_of_pictures,
    truth_of_recordings,
)
from follower_ros.sources.sequences import SequenceSet
from follower_ros.sources.tables import listed, respelled
from follower_ros.tools.evaluation import named_tracks, outputs
from follower_ros.tools.evaluation.cache import Cache, Warn
from follower_ros.tools.evaluation.descriptors import cached_descriptors
from follower_ros.tools.evaluation.intervals import spread_of
from follower_ros.tools.evaluation.perception import Perception, survey
from follower_ros.tools.evaluation.plan import Plan
from follower_ros.tools.evaluation.protocols import masks, stream
from follower_ros.tools.evaluation.recordings import OwnRun
from follower_ros.tools.evaluation.report import figures, labelling, page, report
from follower_ros.tools.evaluation.samples import labelled_samples, load_samples
from follower_ros.tools.evaluation.study import Findings, Scenes, Study
from follower_ros.tools.evaluation.truth import Labels
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.embedder import fingerprint
from follower_ros.vision.settings import EmbedderSettings

DECISIONS, SUMMARY, REPORT = "decisions.csv", "summary.json", "report.html"
DETECTIONS, PLACES = "detections.csv", "places.csv"
_PERFECT_CUTS = "If each labelled span were one encounter"
_OWN_CUTS = "Encounter by encounter"


class Evaluation(NamedTuple):
    summary: dict[str, Any]
    """As in summary.json."""
    findings: Findings
    files: list[str]


def evaluate(plan: Plan, tell: Warn) -> Evaluation:
    """`tell` hears each warning once, as soon as it is known."""
    warnings: list[str] = []

    def warn(text: str) -> None:
        if text not in warnings:
            warnings.append(text)
            tell(text)

    settings, source = plan.recognition(), _open(plan, warn)
    order = plan.order_for(recorded=isinstance(source, list))
    _check(plan, source, order, warn)
    outputs.prepare(plan.out)
    runs, stored = plan.runs_for(order), plan.stored()
    study = Study([], settings, order, runs, plan.seed, stored=stored, params=plan.params)
    describe = cached_descriptors(Cache(plan.embedding(), warn), settings.device)
    study = replace(study, describe=describe)
    if settings.paused or settings.remember == "taught":
        cause = "paused" if settings.paused else "remember: taught"
        warn(f"{plan.params} sets {cause}, so only taught objects are learnt and get an id.")
    if isinstance(source, list):
        study, findings = _of_recordings(plan, study, source, warn)
    else:
        study = _with_set(plan, study, source, warn)
        findings = plan.experiment.findings(study)
    for warning in findings.warnings:
        warn(warning)
    files = [REPORT, SUMMARY, DECISIONS]
    outputs.write_decisions(plan.out / DECISIONS, study, findings.decisions)
    if findings.boxes is not None:
        outputs.write_detections(plan.out / DETECTIONS, findings.boxes)
        outputs.write_places(plan.out / PLACES, findings.places)
        files += [DETECTIONS, PLACES]
    else:
        outputs.remove(plan.out / DETECTIONS, plan.out / PLACES)
    files += [f"{MASKS}/"] * plan.experiment.outlines + [findings.file] * bool(findings.file)
    if isinstance(source, list) and not plan.labels:
        files += labelling.write_aids(plan.out, study, findings, source[0].extent.first, warn)
    summary = _summary(plan, study, findings, warnings)
    outputs.write_json(plan.out / SUMMARY, summary)
    outputs.write_text(plan.out / REPORT, report(summary, findings.sections))
    return Evaluation(summary, findings, files)


def _open(plan: Plan, warn: Warn) -> SceneSet | SequenceSet | list[Recording]:
    recordings: list[Recording] = []
    for path in plan.inputs:
        start = recordings[-1].extent.end if recordings else FIRST_STAMP
        scenes = read_scene_set(path)
        if plan.experiment.of_scenes:
            scenes = scenes or read_export(path)
        if scenes and (scenes.teach or scenes.truth) and not plan.experiment.of_scenes:
            raise InvalidInput(f"{path} is a scene set; add --protocol find, or name a recording.")
        opened = scenes if scenes and plan.experiment.of_scenes else _input(plan, path, start, warn)
        if not isinstance(opened, Recording):
            if len(plan.inputs) > 1:
                raise InvalidInput(f"{path} is a data set, which must be the only input.")
            return opened
        survey(opened, Cache(plan.embedding(), warn))
        recordings.append(opened)
    return recordings


def _input(plan: Plan, path: Path, start: int, warn: Warn) -> SequenceSet | Recording:
    """A robot's parameter file may ask for a detector whose boxes were not recorded."""
    settings = plan.embedding()
    try:
        return open_input(path, plan.topic, start, settings)
    except InvalidInput as error:
        if not settings.detector:
            raise
        opened = open_input(path, plan.topic, start, replace(settings, detector=False))
        warn(str(error))
        return opened


def _check(
    plan: Plan, source: SceneSet | SequenceSet | list[Recording], order: str, warn: Warn
) -> None:
    if (plan.verdicts or plan.absent) and not isinstance(source, list):
        raise InvalidInput("--verdicts and --absent are for bags and videos.")
    if isinstance(source, SceneSet):
        if plan.labels and plan.experiment.outlines:
            raise InvalidInput(
                f"The true masks are read from {source.path / MASKS}; drop --labels."
            )
        return
    if isinstance(source, SequenceSet):
        if plan.labels:
            raise InvalidInput(f"{source.path} is labelled by its folders; drop --labels.")
        return
    if plan.experiment.of_photos:
        raise InvalidInput(f"The {plan.protocol} protocol needs a sequence set.")
    needed = "needs --labels with spans of time, or a sequence set."
    if not _spans_file(plan) and plan.experiment.needs_labels:
        raise InvalidInput(f"The {plan.protocol} protocol {needed}")
    if not _spans_file(plan) and order == "devel":
        raise InvalidInput(f"--order devel {needed}")
    for earlier, later in itertools.pairwise(source):
        if later.extent.first < earlier.extent.last:
            problem = (
                f"The stamps of {later.path} precede or overlap those of {earlier.path}, so one "
                "labels file cannot serve both. Give them in the order of time, or one at a time."
            )
            if _spans_file(plan):
                raise InvalidInput(problem)
            warn(problem)


def _spans_file(plan: Plan) -> Path | None:
    """The other kind of labels is boxes, in COCO's JSON."""
    return plan.labels if plan.labels and plan.labels.suffix.lower() != ".json" else None


def _with_set(plan: Plan, study: Study, source: SceneSet | SequenceSet, warn: Warn) -> Study:
    perception = Perception(plan.embedding(), warn)
    if isinstance(source, SequenceSet):
        study = _taught(study, plan.teach, perception)
        if plan.experiment.of_photos:
            study = replace(study, samples=perception.first_photos(source))
        else:
            study = replace(study, samples=load_samples(source, plan.embedding()))
        for warning in source.warnings:
            warn(warning)
        return study
    if plan.experiment.outlines:
        outlined = masks.outline(source, plan.embedding(), plan.out, warn)
        return replace(study, scenes=Scenes(source.pictures, [], {}), outlined=outlined)
    labels = plan.labels or source.truth
    truth = truth_of_pictures(labels, source.pictures, warn) if labels else {}
    study = _taught(study, plan.teach or (None if plan.store else source.teach), perception)
    truth = _as_taught(truth, study, warn)
    things = perception.examine(list(source.pictures.values()))
    return replace(study, scenes=Scenes(source.pictures, things, truth))


def _taught(study: Study, folder: Path | None, perception: Perception) -> Study:
    return replace(study, lessons=perception.lessons(read_catalogue(folder))) if folder else study


def _known_names(study: Study) -> list[str]:
    stored = [row.name for row in study.stored if isinstance(row, ObjectRecord) and row.name]
    return [lesson.name for lesson in study.lessons] + stored


def _spellings(labels: Sequence[str], study: Study, warn: Warn) -> dict[str, str]:
    """Each label as the robot spells it, which may be as a folder had to be called."""
    known = _known_names(study)
    names = respelled(labels, known)
    labelled, taught = ({name_key(name) for name in own} for own in (names.values(), known))
    unlabelled = [name for name in known if name_key(name) not in labelled]
    untaught = [name for name in names.values() if name_key(name) not in taught]
    if unlabelled and untaught:
        warn(
            f"The labels never name {listed(unlabelled)}, and nothing was taught as"
            f" {listed(untaught)}. If some of these are one object, give them one name."
        )
    return names


def _as_taught(
    truth: Mapping[Frame, TruePicture], study: Study, warn: Warn
) -> dict[Frame, TruePicture]:
    names = _spellings([box.name for one in truth.values() for box in one.boxes], study, warn)
    return {
        frame: one._replace(boxes=[box._replace(name=names[box.name]) for box in one.boxes])
        for frame, one in truth.items()
    }


def _of_recordings(
    plan: Plan, study: Study, recordings: Sequence[Recording], warn: Warn
) -> tuple[Study, Findings]:
    """The robot's own run leads. The protocol follows, on perfect cuts where labels give them."""
    embedding, spans_file = plan.embedding(), _spans_file(plan)
    spans = read_labels(spans_file, recordings, warn) if spans_file else []
    boxes_file = None if spans_file else plan.labels
    truth = truth_of_recordings(boxes_file, recordings, warn) if boxes_file else {}
    if embedding.detector and not all(recording.has_detections for recording in recordings):
        warn("The input has no detections to replay, so the robot's own proposals are used.")
        embedding = replace(embedding, detector=False)
    perception = Perception(embedding, warn)
    study = _taught(study, plan.teach, perception)
    names = _spellings([span.object for span in spans], study, warn)
    spans = [replace(span, object=names[span.object]) for span in spans]
    absent = named_tracks.absent_names(plan.absent, _known_names(study))
    own = OwnRun(study, recordings, perception.watch(recordings), spans, bool(absent))
    run, file = own.replay, ""
    judged = named_tracks.judged(run.tracks, run.boxes, plan.verdicts, absent, warn)
    if run.names:
        file = named_tracks.write_template(plan.out, judged, recordings[0].extent.first)
    lead = replace(own.findings(_as_taught(truth, study, warn), judged, file), file=file)

    study = replace(study, timed=study.order == "recorded", operator=bool(spans), of_recording=True)
    if perfect := labelled_samples(recordings, embedding, Labels(spans).alone(), warn):
        study = replace(study, samples=perfect)
        return study, _joined(lead, plan.experiment.findings(study), _PERFECT_CUTS)
    if study.timed and not plan.experiment.needs_labels:
        study = replace(study, samples=own.study.samples)
        rest = stream.findings_of(study, [own.replay.decisions] * study.runs)
    else:
        study = replace(study, samples=[s for s in own.study.samples if s.truth or not spans])
        if not study.samples:
            raise InvalidInput(f"The input gives the {plan.protocol} protocol no encounter.")
        rest = plan.experiment.findings(study)
    return study, _joined(lead, rest, _OWN_CUTS)


def _joined(lead: Findings, rest: Findings, heading: str) -> Findings:
    tiles = page.tiles(figures.described(rest.metrics))
    return replace(
        lead,
        decisions=rest.decisions,
        details={**rest.details, **lead.details},
        sections=[
            *lead.sections,
            page.section(heading, page.lead(rest.sentence), tiles),
            *rest.sections,
        ],
        warnings=[*lead.warnings, *rest.warnings],
        further_metrics=rest.metrics,
        further_heading=heading,
    )


def _description(plan: Plan, study: Study) -> str:
    text = count(len(study.samples), "encounter")
    if study.scenes:
        text = count(len(study.scenes.paths), "picture")
    if objects := set(study.truths) - {""}:
        text += f" of {count(len(objects), 'object')}"
    if study.lessons:
        text += f", with {count(len(study.lessons), 'object')} taught"
    text += f"; {plan.protocol} protocol, {study.settings.method} method"
    if plan.experiment.orders:
        text += f", effort {study.settings.effort:g}, {study.order} order"
    if study.runs == 1:
        return f"{text}; one run."
    return f"{text}; means of {study.runs} runs with {spread_of(study.runs)}."


def _summary(plan: Plan, study: Study, findings: Findings, warnings: list[str]) -> dict[str, Any]:
    recognition, camera = dataclasses.asdict(study.settings), plan.embedding()
    embedding = {n: getattr(camera, n) for n in EmbedderSettings.specs() | StreamSettings.specs()}
    del recognition["store"]
    if not study.timed:
        recognition["max_questions_per_hour"] = 0
    return {
        "version": __version__,
        "inputs": [str(path) for path in plan.inputs],
        "labels": plan.labels,
        "params": plan.params,
        "store": plan.store,
        "teach": plan.teach,
        "verdicts": plan.verdicts,
        "absent": list(plan.absent),
        "protocol": plan.protocol,
        "method": study.settings.method,
        "effort": study.settings.effort,
        "order": study.order,
        "runs": study.runs,
        "seed": study.seed,
        "fingerprint": fingerprint(camera),
        "encounters": len(study.samples),
        "objects": len(set(study.truths) - {""}),
        "sentence": findings.sentence,
        "description": _description(plan, study),
        "headline": list(findings.metrics),
        "metrics": {**findings.metrics, **findings.further_metrics},
        "warnings": warnings,
        "details": findings.details,
        "parameters": {"recognition": recognition, "embedding": embedding},
    }
