"""DeepNCM's loss (Guerriero, Caputo and Mensink 2018), for a linear head on frozen features."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from follower_ros.classes.clustering import Labels, pairwise
from follower_ros.classes.equations import Floats
from follower_ros.classes.head import Head
from follower_ros.errors import InvalidInput

BATCH = 256
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_MEAN_DECAY = 0.9
_MOMENT_DECAYS = 0.9, 0.999


def can_train_on(classes: Sequence[str]) -> bool:
    return sum(count > 1 for count in Counter(classes).values()) > 1


def class_labels(classes: Sequence[str]) -> Labels:
    """Each example's class as a number."""
    if not can_train_on(classes):
        raise InvalidInput("Training needs at least two classes with two examples each.")
    return np.unique(classes, return_inverse=True)[1]


def train_head(
    blocks: Floats, classes: Sequence[str], fingerprint: str, dimensions: int, steps: int, seed: int
) -> Head:
    """From a random projection of the (N, D) class blocks."""
    chance, width = np.random.default_rng(seed), blocks.shape[1]
    start = np.linalg.qr(chance.normal(size=(width, min(dimensions, width))))[0]
    return tuned(Head(start / _spread(blocks), fingerprint, 1.0), blocks, classes, steps, chance)


def tuned(
    head: Head, blocks: Floats, classes: Sequence[str], steps: int, chance: np.random.Generator
) -> Head:
    """AdamW on the cross-entropy of a softmax over negated distances to the class means."""
    labels, scale = class_labels(classes), _spread(blocks)
    # One learning rate then suits every backbone. The centre cancels in every distance.
    inputs = ((blocks - blocks.mean(axis=0)) / scale).astype(np.float32)
    weights = (head.weights * scale).astype(np.float32)
    means, one_hot = _means(inputs, labels) @ weights, np.eye(labels.max() + 1, dtype=np.float32)
    moments = np.zeros((2, *weights.shape), np.float32)
    for step in range(1, steps + 1):
        batch = chance.integers(len(inputs), size=BATCH)
        projected, truth = inputs[batch] @ weights, one_hot[labels[batch]]
        gradient = inputs[batch].T @ loss_gradient(projected, means, truth)
        for moment, decay, new in zip(
            moments, _MOMENT_DECAYS, (gradient, gradient**2), strict=True
        ):
            moment += (1 - decay) * (new - moment)
        first, second = (m / (1 - d**step) for m, d in zip(moments, _MOMENT_DECAYS, strict=True))
        weights -= _LEARNING_RATE * (first / (np.sqrt(second) + 1e-8) + _WEIGHT_DECAY * weights)
        # The means trail the features, as in DeepNCM's "mean decay", and take no gradient.
        counts = truth.sum(axis=0)[:, None]
        latest = truth.T @ projected / counts.clip(1)
        means += (1 - _MEAN_DECAY) * (latest - means) * (counts > 0)
    learnt, within = weights / scale, blocks - _means(blocks, labels)[labels]
    scatter_scale = np.square(within @ learnt).sum() / (np.square(within).sum() or 1.0)
    return Head(learnt, head.fingerprint, float(scatter_scale))


def loss_gradient(features: Floats, means: Floats, truth: Floats) -> Floats:
    """Of the mean loss, by the (N, E) features. `means` is (K, E), and `truth` (N, K), one-hot."""
    chances = softmax(2 * features @ means.T - np.square(means).sum(axis=1), axis=1)
    return np.asarray(2 * (chances - truth) @ means / len(features))


def accuracy(
    known: Floats, known_classes: Sequence[str], tested: Floats, tested_classes: Sequence[str]
) -> float:
    """The share of `tested` that Eq. 30 gets right with the class means of `known`."""
    names, labels = np.unique(known_classes, return_inverse=True)
    nearest = pairwise(tested, _means(known, labels)).argmin(axis=1)
    return float(np.mean(names[nearest] == np.asarray(tested_classes)))


def _spread(blocks: Floats) -> float:
    if not (spread := float(np.sqrt(blocks.var(axis=0).sum()))):
        raise InvalidInput("The examples are all the same picture.")
    return spread


def _means(blocks: Floats, labels: Labels) -> Floats:
    return np.array([blocks[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
