"""The paper's I: classes learn from retrieved examples, at no cost to the other classes."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from follower_ros.classes import deepncm
from follower_ros.classes.classifier import Classifier
from follower_ros.classes.records import Examples, TunedHead
from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.classes.tuning import TUNING


@dataclass(frozen=True)
class Learnt:
    tested: int
    """Objects of the other classes, none of which a head was tuned on."""
    before: float
    after: float
    """The share of them whose nearest mean is their own class's. NaN with none."""
    head_tuned: bool


def learn(
    taxonomy: Taxonomy, classifier: Classifier, examples: Mapping[str, Sequence[ObjectSummary]]
) -> Learnt:
    """Inside a transaction, give each of these leaves its examples, in place of earlier ones."""
    others = [classifier.members(i) for i in sorted(classifier.statistics.keys() - examples.keys())]
    rehearsed = [i for own in others for i in own[::2]] if classifier.head else []
    tested = sorted({i for own in others for i in own} - {*rehearsed})

    def accuracy() -> float:
        classifier.follow_tuning()
        right = sum(classifier.is_nearest_to_its_class(i) for i in tested)
        return right / len(tested) if tested else np.nan

    before, fingerprint = accuracy(), taxonomy.position.fingerprint
    for class_id, own in examples.items():
        vector, shape = (
            tuple(np.mean(blocks, axis=0).tolist())
            for blocks in zip(*((one.vector, one.shape) for one in own), strict=True)
        )
        taxonomy.put(Examples(class_id, fingerprint, len(own), vector, shape))
    after, was = accuracy(), taxonomy.tuned_head
    known = rehearsed + [i for class_id in examples for i in classifier.members(class_id)]
    samples = [(classifier.objects[i], taxonomy.members[i].class_id) for i in known]
    samples += [(one, class_id) for class_id, own in examples.items() for one in own]
    classes = [class_id for _, class_id in samples]
    if not (classifier.head and classifier.space and deepncm.can_train_on(classes)):
        return Learnt(len(tested), before, after, False)
    blocks, chance = np.array([one.vector for one, _ in samples]), np.random.default_rng(0)
    head = deepncm.tuned(classifier.space, blocks, classes, TUNING.tuning_steps, chance)
    weights = base64.b64encode(head.weights.astype("<f4").tobytes()).decode()
    taxonomy.put(TunedHead(TunedHead.id, classifier.head.digest, weights, head.scatter_scale))
    if (with_head := accuracy()) < after:
        taxonomy.put(was)
        return Learnt(len(tested), before, after, False)
    return Learnt(len(tested), before, with_head, True)
