"""Comparing two views closely, by SigLIP's patch features and by SIFT keypoints."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Image
from follower_ros.core.turning import turned
from follower_ros.errors import InvalidInput
from follower_ros.models import hub, model_cache
from follower_ros.models.drawings import drawings
from follower_ros.models.network import Floats

_SIDE, _GRID = 224, 14
"""Of SigLIP's input, in pixels and in patches."""
_ROWS, _COLUMNS = np.divmod(np.arange(_GRID**2), _GRID)
_POSITIONS = np.stack([_COLUMNS, _ROWS], axis=1) / (_GRID - 1)
_CENTRE = np.argsort(np.square(_POSITIONS - 0.5).sum(axis=1).round(6), kind="stable")[:112]
"""The patches that are compared. A crop's corners are mostly background."""
_OFFSETS = (_POSITIONS[_CENTRE] - 0.5) * (_GRID - 1)
_RADII = np.linalg.norm(_OFFSETS, axis=1)
_APART = np.linalg.norm(_OFFSETS[:, None] - _OFFSETS, axis=2)
"""All three are in patches."""
_RIM, _CENTRAL = _RADII > 5, np.exp(-(_RADII**2) / 18)
_NEIGHBOURS, _NEAR = (_APART > 0) & (_APART < 1.5), _APART < 2.3
_WEAKEST = 0.2
_SIFT_SIDE, _KEYPOINTS = 256, 300
_RATIO = 0.85
"""Lowe's test."""
_FEWEST_TO_ALIGN = 6


class Descriptor(NamedTuple):
    patches: NDArray[np.int8]
    """[2, 112, 768]: directions in SigLIP's last layer and in its ninth."""
    keypoints: Floats
    """[keypoints, 2]: x and y, as shares of the picture's width and height."""
    sift: NDArray[np.int8]
    """[keypoints, 128]: RootSIFT (Arandjelović and Zisserman 2012)."""
    plainness: Floats
    """[2]: in each layer, how well its patches match distant ones of its own."""


class Match(NamedTuple):
    """What two views have in common. Each patch has its best match in the other view."""

    similarity: float
    """The mean cosine of those matches in both layers, the middle of the picture counting most."""
    weakest: float
    """The cosine that the worst fifth fall below: a look-alike has some part that differs."""
    middle_weakest: float
    """The same in the ninth layer."""
    surroundings: float
    """The mean cosine at the rim. One room makes any two things in it more alike."""
    plainness: float
    """The mean of the two views'. A plain surface matches any other."""
    middle_plainness: float
    coherence: float
    """How far neighbouring patches match neighbouring ones."""
    inliers: float
    """The logarithm of the SIFT matches that one affine map explains, over the 3 that fix it."""
    inlier_share: float


def describe(jpeg: bytes, turns: int, siglip: Callable[[Image], Floats]) -> Descriptor:
    """Of a picture after that many quarter turns.

    `siglip` takes RGB [224, 224, 3] to [392, 768]: each layer's patches.
    """
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise InvalidInput("The picture cannot be read.")
    image = turned(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), turns)
    features = siglip(cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC))
    centred = _unit(features) - _typical_features(siglip)
    patches = _packed(centred.reshape(2, _GRID**2, -1)[:, _CENTRE])

    scale = _SIFT_SIDE / max(image.shape[:2])
    size = tuple(max(round(side * scale), 1) for side in image.shape[1::-1])
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_CUBIC)
    found, sift = cv2.SIFT_create(_KEYPOINTS).detectAndCompute(grey, None)
    keypoints = np.array([one.pt for one in found], np.float32).reshape(-1, 2)
    keypoints /= np.array(size, np.float32)
    sift = np.sqrt(sift) if found else np.zeros((0, 128), np.float32)
    own = _unit(patches)
    plainness = np.where(_NEAR, -1, own @ own.swapaxes(1, 2)).max(axis=2).mean(axis=1)
    return Descriptor(patches, keypoints, _packed(sift), plainness)


def match(query: Descriptor, reference: Descriptor) -> Match:
    cosines = _unit(query.patches) @ _unit(reference.patches).swapaxes(1, 2)
    best = np.stack([cosines.max(axis=2), cosines.max(axis=1)])  # [direction, layer, patch]
    matched = cosines[1].argmax(axis=1)
    count = _inliers(query, reference)
    possible = 1 + min(len(query.sift), len(reference.sift))
    cues = (
        np.average(best, axis=2, weights=_CENTRAL).mean(),
        *np.quantile(best, _WEAKEST, axis=2).mean(axis=0),
        best[:, 1, _RIM].mean(),
        *(query.plainness + reference.plainness) / 2,
        # Patches that all match one are neighbours there too, and show nothing by it.
        _NEAR[np.ix_(matched, matched)][_NEIGHBOURS].mean() * len(set(matched)) / len(matched),
        np.log(max(count, 3) / 3),
        (count >= _FEWEST_TO_ALIGN) * count / possible,
    )
    return Match(*map(float, cues))


def _mutual(similarities: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns that are each other's best match."""
    columns = similarities.argmax(axis=1)
    rows = np.flatnonzero(similarities.argmax(axis=0)[columns] == np.arange(len(columns)))
    return rows, columns[rows]


def _inliers(query: Descriptor, reference: Descriptor) -> int:
    """The keypoints that RANSAC's affine map explains."""
    if min(len(query.sift), len(reference.sift)) < _FEWEST_TO_ALIGN:
        return 0
    cosines = _unit(query.sift) @ _unit(reference.sift).T
    rows, columns = _mutual(cosines)
    second, first = 1 - np.partition(cosines[rows], -2, axis=1)[:, -2:].T
    distinct = first < _RATIO**2 * second
    if distinct.sum() < 4:
        return 0
    points = query.keypoints[rows[distinct]], reference.keypoints[columns[distinct]]
    affine, inliers = cv2.estimateAffine2D(*points, ransacReprojThreshold=0.035, maxIters=300)
    # Keypoints along one line, or all on one spot, fit a map that flattens the picture.
    if affine is None or not 0.1 < np.linalg.det(affine[:, :2]) < 10:
        return 0
    return int(inliers.sum())


@functools.lru_cache(1)
def _typical_features(siglip: Callable[[Image], Floats]) -> Floats:
    """[392, 768]: what all pictures have in common, and a patch has of its position alone."""

    def make() -> bytes:
        mean = np.mean([_unit(siglip(one)) for one in drawings(_SIDE, 24, seed=3)], axis=0)
        last = mean[: _GRID**2]
        last[:] = last.mean(axis=0)  # The last layer keeps little of the position.
        return bytes(mean.astype("<f4").tobytes())

    blob = model_cache.cached(f"typical-patches-{hub.SIGLIP.revision[:16]}.blob", make)
    return np.frombuffer(blob, "<f4").reshape(2 * _GRID**2, -1)


def _packed(vectors: Floats) -> NDArray[np.int8]:
    largest = abs(vectors).max(axis=-1, keepdims=True) + 1e-9
    return np.asarray(np.rint(127 * vectors / largest), np.int8)


def _unit(vectors: NDArray[Any]) -> Floats:
    floats = vectors.astype(np.float32)
    return np.asarray(floats / (np.sqrt(np.einsum("...i,...i", floats, floats))[..., None] + 1e-9))
