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
_SIFT_SIDE, _KEYPOINTS, _THUMBNAIL = 256, 300, 48
_RATIO = 0.85
"""Lowe's test."""
_FEWEST_TO_ALIGN = 6


class Descriptor(NamedTuple):
    pooled: Floats
    """[768]: SigLIP's vector of the whole picture, which also reads what is printed on a thing."""
    patches: NDArray[np.int8]
    """[2, 112, 768]: directions in SigLIP's last layer and in its ninth."""
    keypoints: Floats
    """[keypoints, 2]: x and y, as shares of the picture's width and height."""
    sift: NDArray[np.int8]
    """[keypoints, 128]: RootSIFT (Arandjelović and Zisserman 2012)."""
    thumbnail: Image
    """[48, 48, 3], in OpenCV's 8-bit Lab."""


class Match(NamedTuple):
    """What two views have in common."""

    pooled: float
    """The cosine of the pooled vectors."""
    contrast: float
    """How far each patch's best match lies above the mean of all pairs, in the ninth layer."""
    mutual: float
    """The share of patches that are each other's best match, in the last layer."""
    middle_mutual: float
    plainness: float
    """How alike each view's own patches are. A plain surface matches any other."""
    inliers: float
    """The logarithm of the SIFT matches that one affine map explains, over the 3 that fix it."""
    inlier_share: float
    colour_residual: float
    """How much the views differ in colour once that map aligns them, times `inliers`."""
    keypoints: float
    """The logarithm of those that could have matched."""


def describe(jpeg: bytes, turns: int, siglip: Callable[[Image], Floats]) -> Descriptor:
    """Of a picture after that many quarter turns.

    `siglip` takes RGB [224, 224, 3] to [393, 768]: the pooled vector, then each layer's patches.
    """
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise InvalidInput("The picture cannot be read.")
    image = turned(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), turns)
    features = siglip(cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC))
    centred = _unit(features) - _typical_features(siglip)
    patches = _packed(centred[1:].reshape(2, _GRID**2, -1)[:, _CENTRE])

    scale = _SIFT_SIDE / max(image.shape[:2])
    size = tuple(max(round(side * scale), 1) for side in image.shape[1::-1])
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_CUBIC)
    found, sift = cv2.SIFT_create(_KEYPOINTS).detectAndCompute(grey, None)
    keypoints = np.array([one.pt for one in found], np.float32).reshape(-1, 2)
    keypoints /= np.array(size, np.float32)
    sift = np.sqrt(sift) if found else np.zeros((0, 128), np.float32)
    small = cv2.resize(image, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
    return Descriptor(_unit(centred[0]), patches, keypoints, _packed(sift), lab)


def match(query: Descriptor, reference: Descriptor) -> Match:
    patches = _unit(query.patches), _unit(reference.patches)
    last, middle = patches[0] @ patches[1].swapaxes(1, 2)
    points, affine = _aligned(query, reference)
    count, possible = len(points), 1 + min(len(query.sift), len(reference.sift))
    inliers, aligned = np.log(max(count, 3) / 3), count >= _FEWEST_TO_ALIGN
    cues = (
        query.pooled @ reference.pooled,
        (middle.max(axis=0).mean() + middle.max(axis=1).mean()) / 2 - middle.mean(),
        *(len(_mutual(one)[0]) / len(one) for one in (last, middle)),
        np.mean([np.square(one[0].mean(axis=0)).sum() for one in patches]),
        inliers,
        aligned * count / possible,
        aligned and inliers * _colour_residual(query, reference, affine, points),
        np.log(possible),
    )
    return Match(*map(float, cues))


def _mutual(similarities: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns that are each other's best match."""
    columns = similarities.argmax(axis=1)
    rows = np.flatnonzero(similarities.argmax(axis=0)[columns] == np.arange(len(columns)))
    return rows, columns[rows]


def _aligned(query: Descriptor, reference: Descriptor) -> tuple[Floats, Floats]:
    """RANSAC's inliers [n, 2] in the reference, and its affine map [2, 3] from the query."""
    none = np.zeros((0, 2), np.float32), np.eye(2, 3, dtype=np.float32)
    if min(len(query.sift), len(reference.sift)) < _FEWEST_TO_ALIGN:
        return none
    cosines = _unit(query.sift) @ _unit(reference.sift).T
    rows, columns = _mutual(cosines)
    second, first = 1 - np.partition(cosines[rows], -2, axis=1)[:, -2:].T
    distinct = first < _RATIO**2 * second
    if distinct.sum() < 4:
        return none
    points = query.keypoints[rows[distinct]], reference.keypoints[columns[distinct]]
    affine, inliers = cv2.estimateAffine2D(*points, ransacReprojThreshold=0.035, maxIters=300)
    # Keypoints along one line, or all on one spot, fit a map that flattens the picture.
    if affine is None or not 0.1 < np.linalg.det(affine[:, :2]) < 10:
        return none
    return points[1][inliers.ravel() > 0], affine


def _colour_residual(
    query: Descriptor, reference: Descriptor, affine: Floats, inliers: Floats
) -> float:
    """Round the inliers, where the thing is, after the light's cast is taken out."""
    side = _THUMBNAIL
    hull = cv2.convexHull(np.asarray(inliers * side, np.int32))
    near = cv2.dilate(
        cv2.fillConvexPoly(np.zeros((side, side), np.uint8), hull, 1), np.ones((5, 5))
    )
    layers = np.dstack([query.thumbnail, np.ones((side, side))]).astype(np.float32)
    warped = cv2.warpAffine(layers, affine * [1, 1, side], (side, side))
    both = (warped[..., 3] > 0.99) & (near > 0)
    if both.sum() < _FEWEST_TO_ALIGN:
        return 0.1
    ours, theirs = (one - one.mean(axis=0) for one in (warped[both, :3], reference.thumbnail[both]))
    return float(np.linalg.norm(ours[:, 1:] - theirs[:, 1:], axis=1).mean() / 100)


@functools.lru_cache(1)
def _typical_features(siglip: Callable[[Image], Floats]) -> Floats:
    """[393, 768]: what all pictures have in common, and a patch has of its position alone."""

    def make() -> bytes:
        mean = np.mean([_unit(siglip(one)) for one in drawings(_SIDE, 24, seed=3)], axis=0)
        last = mean[1 : 1 + _GRID**2]
        last[:] = last.mean(axis=0)  # The last layer keeps little of the position.
        return bytes(mean.astype("<f4").tobytes())

    blob = model_cache.cached(f"typical-{hub.SIGLIP.revision[:16]}.blob", make)
    return np.frombuffer(blob, "<f4").reshape(1 + 2 * _GRID**2, -1)


def _packed(vectors: Floats) -> NDArray[np.int8]:
    largest = abs(vectors).max(axis=-1, keepdims=True) + 1e-9
    return np.asarray(np.rint(127 * vectors / largest), np.int8)


def _unit(vectors: NDArray[Any]) -> Floats:
    floats = vectors.astype(np.float32)
    return np.asarray(floats / (np.sqrt(np.einsum("...i,...i", floats, floats))[..., None] + 1e-9))
