"""Fits the weights of recognition/name_evidence.py, and prints each set's figures without it.

./run exec python scripts/fit_name_evidence.py SET...

A SET is a sequence set with categories, whose strangers must stay unnamed, or a scene set.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from follower_ros.core.encounter import Box, Encounter
from follower_ros.recognition import name_evidence
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.verifier import Describe, Verifier
from follower_ros.recognition.view_quality import shortcoming
from follower_ros.sources.catalogue import read_catalogue
from follower_ros.sources.opening import open_input
from follower_ros.sources.scenes import SceneSet, read_scene_set, truth_of_pictures
from follower_ros.tools.evaluation.cache import Cache
from follower_ros.tools.evaluation.descriptors import cached_descriptors
from follower_ros.tools.evaluation.perception import Perception
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.matching import Match
from follower_ros.vision.overlap import box_iou

_STRANGERS = 0.03
"""The share that may be named, in each of the sets that the weights are fitted to."""
_EVERY = 4
"""Of a scene set's frames, which resemble their neighbours."""
_NOWHERE = Box(-9, -9, 1, 1)
_GATE = logit(RecognitionSettings().name_confidence)
_ROUGH = len(name_evidence.Rough._fields)

Pair = tuple[Encounter, Encounter, bool]
"""A photo or a box, a lesson, and whether they show the same thing."""


class Rows(NamedTuple):
    cues: np.ndarray
    """[pairs, cues]: the rough ones, then those of the match, or NaN if no name was at stake."""
    same: np.ndarray
    good: np.ndarray
    """Whether the view could give a name."""
    turns: np.ndarray
    """The share of the protocol's runs in which its lesson is the one that is taught."""
    look_alikes: bool
    """Whether the others are strangers of the same kind, and not just a scene's other boxes."""


def rows_of(pairs: Sequence[Pair], describe: Describe, look_alikes: bool) -> Rows:
    memory, found = Memory(), []
    lessons = Counter(id(query) for query, *_ in pairs)
    evidence = name_evidence.NameEvidence(memory, Verifier(describe))
    for query, lesson, same in pairs:
        memory.encounters[lesson.id] = lesson
        rough, close = evidence.cues(query, evidence.reference(query, lesson.id), 4, verify=True)
        cues = [*rough, *(close or [np.nan] * len(Match._fields))]
        found.append((cues, same, not shortcoming(query), 1 / lessons[id(query)]))
    return Rows(*map(np.array, zip(*found, strict=True)), look_alikes)


def fit(sets: Sequence[Rows], verified: bool) -> np.ndarray:
    """A logistic regression in which each set counts alike.

    The strangers of a set in which too many are named count for more, until few enough are.
    """
    columns = slice(None if verified else _ROUGH)
    kept = [np.isfinite(one.cues).all(axis=1) & one.good for one in sets]
    cues = np.vstack([one.cues[own, columns] for one, own in zip(sets, kept, strict=True)])
    same = np.concatenate([one.same[own] for one, own in zip(sets, kept, strict=True)])
    origin = np.repeat(range(len(sets)), [own.sum() for own in kept])
    scaler, costs = StandardScaler().fit(cues), np.ones(len(sets))
    model = LogisticRegression(C=2500, max_iter=1000, warm_start=True)
    for _ in range(30):
        counts = np.where(same, 1, costs[origin]) / np.bincount(origin)[origin] / len(sets)
        model.fit(scaler.transform(cues), same, counts)
        weights = model.coef_[0] / scaler.scale_
        weights[0] = model.intercept_[0] - weights @ scaler.mean_
        named = [one.look_alikes * others_named(one, weights) for one in sets]
        costs = np.maximum(costs * np.sqrt((np.array(named) + 0.002) / (_STRANGERS + 0.002)), 1)
    return weights


def log_odds(rows: Rows, weights: np.ndarray) -> np.ndarray:
    found = np.nan_to_num(rows.cues[:, : len(weights)] @ weights, nan=-30)
    return np.where(rows.good, found, np.minimum(found, -0.5))


def others_named(rows: Rows, weights: np.ndarray) -> float:
    named = log_odds(rows, weights) >= _GATE
    return float(np.average(named[~rows.same], weights=rows.turns[~rows.same]))


def report(sets: dict[str, Rows]) -> None:
    for verified in (True, False):
        print("Verified:" if verified else "Where verification cannot run:")
        confidences, right = [], []
        for name, rows in sets.items():
            weights = fit([one for one in sets.values() if one is not rows], verified)
            odds = log_odds(rows, weights)
            named = odds >= _GATE
            print(
                f"  {name}, left out: recall {named[rows.same].mean():.2f},"
                f" others named {others_named(rows, weights):.3f}"
            )
            confidences += [*expit(odds[named])]
            right += [*rows.same[named]]
        bins = np.digitize(confidences, [0.7, 0.85, 0.95])
        for own in (bins == number for number in np.unique(bins)):
            said, was = (np.array(values)[own].mean() for values in (confidences, right))
            print(f"  Of {own.sum()} names given at about {said:.2f}, {was:.2f} were right.")
        print("  Weights from all sets:", fit([*sets.values()], verified).round(2).tolist())


def _of_sequences(perception: Perception, path: Path) -> Iterator[Pair]:
    samples = perception.first_photos(open_input(path))
    lessons = {sample.truth: sample for sample in reversed(samples)}
    for sample in (one for one in samples if one is not lessons[one.truth]):
        for lesson in (one for one in lessons.values() if one.category == sample.category):
            yield sample.frames[0], lesson.encounter, sample.truth == lesson.truth


def _of_scenes(perception: Perception, scenes: SceneSet) -> Iterator[Pair]:
    """A thing's best box is the thing, and one that fits it by less than half is not."""
    lessons = perception.lessons(read_catalogue(scenes.teach))
    truth = truth_of_pictures(scenes.truth, scenes.pictures, print)
    frames = [*truth][::_EVERY]
    found = perception.examine([scenes.pictures[frame] for frame in frames])
    for frame, things in zip(frames, found, strict=True):
        boxes = {one.name: Box(*map(round, one.box)) for one in truth[frame].boxes}
        for lesson in lessons:
            overlaps = [box_iou(t.latest.box, boxes.get(lesson.name, _NOWHERE)) for t in things]
            for thing, overlap in zip(things, overlaps, strict=True):
                if overlap < 0.5 or overlap == max(overlaps):
                    yield thing, lesson.encounter, overlap >= 0.5


def main(paths: Sequence[Path]) -> None:
    threadpool_limits(1, "blas")
    settings, sets = EmbeddingSettings(), {}
    perception, describe = Perception(settings, print), cached_descriptors(Cache(settings, print))
    for path in paths:
        scenes = read_scene_set(path)
        pairs = _of_scenes(perception, scenes) if scenes else _of_sequences(perception, path)
        sets[path.name] = rows_of([*pairs], describe, look_alikes=not scenes)
    report(sets)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
