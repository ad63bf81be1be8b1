"""DeepNCM (Guerriero, Caputo and Mensink 2018), for a projection head on frozen features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from follower_ros.classes.clustering import Labels, pairwise
from follower_ros.classes.equations import Floats
from follower_ros.classes.head import Head
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.models import hardware

BATCH = 256
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_MEAN_DECAY = 0.9


@dataclass(frozen=True)
class Training:
    dimensions: int = 128
    steps: int = 4000
    device: str = "auto"
    seed: int = 0


def train_head(blocks: Floats, classes: Sequence[str], fingerprint: str, how: Training) -> Head:
    """Minimise the cross-entropy of a softmax over negated distances to the class means."""
    hardware.require_torch("Training a head")
    import torch

    if sum(count > 1 for count in Counter(classes).values()) < 2:
        raise InvalidInput("Training needs at least two classes with two examples each.")
    obstacle = how.device != "cpu" and hardware.why_no_cuda()
    if obstacle and how.device == "cuda":
        raise Unavailable(f"The device is cuda, but {obstacle}; use auto or cpu.")
    device = "cpu" if obstacle or how.device == "cpu" else "cuda"
    # The matrices are small. On a busy robot, threads that wait for each other are far slower.
    torch.set_num_threads(1)
    labels = np.unique(classes, return_inverse=True)[1]
    blocks = np.asarray(blocks, np.float32)
    # One learning rate then suits every backbone. The centre cancels in every distance.
    scale = float(np.sqrt(blocks.var(axis=0).sum()))
    if not scale:
        raise InvalidInput("The examples are all the same picture.")
    inputs = torch.from_numpy((blocks - blocks.mean(axis=0)) / scale).to(device)
    targets = torch.from_numpy(labels).to(device)
    chance = torch.Generator().manual_seed(how.seed)
    start = torch.randn(blocks.shape[1], min(how.dimensions, blocks.shape[1]), generator=chance)
    weights = torch.linalg.qr(start).Q.contiguous().to(device).requires_grad_()
    optimizer = torch.optim.AdamW([weights], _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    means = torch.from_numpy(_means(blocks - blocks.mean(axis=0), labels) / scale).to(device)
    means = means @ weights.detach()
    for _ in range(how.steps):
        batch = torch.randint(len(inputs), (BATCH,), generator=chance).to(device)
        projected, truth = inputs[batch] @ weights, targets[batch]
        # Eq. 32, less each sample's own length, which the softmax ignores.
        distances = means.square().sum(dim=1) - 2 * projected @ means.T
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(-distances, truth).backward()
        optimizer.step()
        # The means trail the features, as in DeepNCM's "mean decay", and take no gradient.
        member = torch.nn.functional.one_hot(truth, len(means)).T.float()
        counts = member.sum(dim=1, keepdim=True)
        latest = member @ projected.detach() / counts.clamp(min=1)
        means = torch.where(counts > 0, torch.lerp(latest, means, _MEAN_DECAY), means)
    learnt = weights.detach().cpu().numpy() / scale
    within = blocks - _means(blocks, labels)[labels]
    scatter_scale = np.square(within @ learnt).sum() / (np.square(within).sum() or 1.0)
    return Head(learnt, fingerprint, float(scatter_scale))


def accuracy(
    known: Floats, known_classes: Sequence[str], tested: Floats, tested_classes: Sequence[str]
) -> float:
    """The share of `tested` that Eq. 30 gets right with the class means of `known`."""
    names, labels = np.unique(known_classes, return_inverse=True)
    nearest = pairwise(tested, _means(known, labels)).argmin(axis=1)
    return float(np.mean(names[nearest] == np.asarray(tested_classes)))


def _means(blocks: Floats, labels: Labels) -> Floats:
    return np.array([blocks[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
