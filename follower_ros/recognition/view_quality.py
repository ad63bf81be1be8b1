"""Whether a view is good enough to tell a thing from its look-alikes."""

import numpy as np

from follower_ros.core.encounter import PHOTOS, Encounter, View

_LEAST_SIDE = 64
"""Pixels of the camera, along the box's longer side."""
_LEAST_SHARPNESS = 10.0
"""The variance of the picture's Laplacian, in grey levels squared."""


def shortcoming(encounter: Encounter) -> str:
    """Empty if one of its views is good, and else what is wrong with the first."""
    flaws = [_flaw(encounter, view) for view in encounter.views]
    return flaws[0] if all(flaws) else ""


def _flaw(encounter: Encounter, view: View) -> str:
    import cv2  # here, since it would slow every start

    (x, y, width, height), (right, bottom) = view.box, encounter.frame_size
    if max(width, height) < _LEAST_SIDE:
        return "too far away"
    # A photo is often cropped to its subject.
    if encounter.source != PHOTOS and min(x, y, right - x - width, bottom - y - height) <= 0:
        return "cut off by the picture's edge"
    jpeg = np.frombuffer(view.picture, np.uint8)
    grey = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE) if len(jpeg) else None
    blurred = grey is not None and cv2.Laplacian(grey, cv2.CV_32F).var() < _LEAST_SHARPNESS
    return "blurred" if blurred else ""
