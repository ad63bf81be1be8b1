"""`follower evaluate`, from its inputs to its files."""

import dataclasses
import itertools
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from follower_ros import __version__
from follower_ros.errors import InvalidInput
from follower_ros.evaluation import outputs, recorded
from follower_ros.evaluation.plan import PROTOCOLS, Plan
from follower_ros.evaluation.recorded import Warn
from follower_ros.evaluation.report import labelling
from follower_ros.evaluation.report import recorded as recorded_report
from follower_ros.evaluation.report.whole import report
from follower_ros.evaluation.samples import load_samples
from follower_ros.evaluation.study import Findings, Study
from follower_ros.sources.labels import read_labels
from follower_ros.sources.opening import open_input
from follower_ros.sources.recording import FIRST_STAMP, Recording
from follower_ros.sources.sequences import SequenceSet
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.settings import EmbedderSettings

DECISIONS, SUMMARY, REPORT = "decisions.csv", "summary.json", "report.html"


class Evaluation(NamedTuple):
    summary: dict[str, Any]
    """As in summary.json."""
    files: list[str]


def evaluate(plan: Plan, tell: Warn) -> Evaluation:
    """`tell` hears each warning once, as soon as it is known."""
    warnings: list[str] = []

    def warn(text: str) -> None:
        if text not in warnings:
            warnings.append(text)
            tell(text)

    settings, embedding = plan.recognition(), plan.embedding()
    source = _open(plan, warn)
    order = plan.order_for(recorded=not isinstance(source, SequenceSet))
    _check(plan, source, order, warn)
    outputs.prepare(plan.out)
    runs, stored = plan.runs_for(order), plan.stored()
    study = Study([], settings, order, runs, plan.seed, stored=stored, params=plan.params)
    if settings.paused or settings.remember == "taught":
        cause = "paused" if settings.paused else "remember: taught"
        warn(f"{plan.params} sets {cause}, so only taught objects are learnt and get an id.")
    files: list[str] = []
    if isinstance(source, SequenceSet):
        study = dataclasses.replace(study, samples=load_samples(source, embedding))
        for warning in source.warnings:
            warn(warning)
        findings = _findings(plan, study)
    else:
        study, findings, files = _replay(plan, study, source, warn)
    for warning in findings.warnings:
        warn(warning)
    summary = _summary(plan, study, findings, warnings)
    outputs.write_decisions(plan.out / DECISIONS, study, findings.decisions)
    outputs.write_json(plan.out / SUMMARY, summary)
    outputs.write_text(plan.out / REPORT, report(summary, findings.sections))
    return Evaluation(summary, [REPORT, SUMMARY, DECISIONS, *files])


def _open(plan: Plan, warn: Warn) -> SequenceSet | list[Recording]:
    recordings: list[Recording] = []
    for path in plan.inputs:
        start = recordings[-1].extent.end if recordings else FIRST_STAMP
        opened = open_input(path, plan.topic, start)
        if isinstance(opened, SequenceSet):
            if len(plan.inputs) > 1:
                raise InvalidInput(f"{path} is a sequence set, which must be the only input.")
            return opened
        recorded.survey(opened, warn)
        recordings.append(opened)
    return recordings


def _check(plan: Plan, source: SequenceSet | Sequence[Recording], order: str, warn: Warn) -> None:
    if isinstance(source, SequenceSet):
        if plan.labels:
            raise InvalidInput(f"{source.path} is labelled by its folders; drop --labels.")
        return
    if not plan.labels and plan.protocol != "stream":
        raise InvalidInput(f"The {plan.protocol} protocol needs --labels, or a sequence set.")
    if not plan.labels and order == "devel":
        raise InvalidInput("--order devel needs --labels, or a sequence set.")
    for earlier, later in itertools.pairwise(source):
        if later.extent.first < earlier.extent.last:
            problem = (
                f"The stamps of {later.path} precede or overlap those of {earlier.path}, so one "
                "labels file cannot serve both. Give them in the order of time, or one at a time."
            )
            if plan.labels:
                raise InvalidInput(problem)
            warn(problem)


def _replay(
    plan: Plan, study: Study, recordings: Sequence[Recording], warn: Warn
) -> tuple[Study, Findings, list[str]]:
    embedding = plan.embedding()
    if embedding.detector:
        warn("Detections are not replayed: the whole frame, or the fixed region, is watched.")
    spans = read_labels(plan.labels, recordings, warn) if plan.labels else []
    cut = recorded.cut_samples(recordings, embedding, spans, warn)
    samples = recorded.labelled_samples(recordings, embedding, spans, warn) if spans else cut
    if not samples:
        raise InvalidInput("The input gives no encounter: it is too short, or has no frames there.")
    timed = study.order == "recorded"
    study = dataclasses.replace(study, samples=samples, timed=timed, operator=bool(spans))
    findings = _findings(plan, study)
    if spans:
        live = dataclasses.replace(study, samples=cut, order="recorded", timed=True)
        return study, recorded_report.with_cutting(findings, live, recordings, spans), []
    files = labelling.write_aids(plan.out, study, findings, recordings[0].extent.first, warn)
    return study, recorded_report.with_rates(findings, study, recordings), files


def _findings(plan: Plan, study: Study) -> Findings:
    module = import_module(f"follower_ros.evaluation.{PROTOCOLS[plan.protocol]}")
    findings: Findings = module.findings(study)
    return findings


def _summary(plan: Plan, study: Study, findings: Findings, warnings: list[str]) -> dict[str, Any]:
    recognition, embedding = (
        dataclasses.asdict(study.settings),
        dataclasses.asdict(plan.embedding()),
    )
    embedding = {
        name: embedding[name] for name in EmbedderSettings.specs() | StreamSettings.specs()
    }
    del recognition["store"]
    if not study.timed:
        recognition["max_questions_per_hour"] = 0
    return {
        "version": __version__,
        "inputs": [str(path) for path in plan.inputs],
        "labels": plan.labels,
        "params": plan.params,
        "store": plan.store,
        "protocol": plan.protocol,
        "method": study.settings.method,
        "effort": study.settings.effort,
        "order": study.order,
        "runs": study.runs,
        "seed": study.seed,
        "fingerprint": study.samples[0].encounter.fingerprint,
        "encounters": len(study.samples),
        "objects": len(set(study.truths) - {""}),
        "sentence": findings.sentence,
        "metrics": findings.metrics,
        "warnings": warnings,
        "details": findings.details,
        "parameters": {"recognition": recognition, "embedding": embedding},
    }
