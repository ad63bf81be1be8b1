"""Instance masks: SAM proposes one for each box and convex part, and depth chooses among them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.vision.overlap import box_iou, corners_of, inside
from follower_ros.vision.regions import clipped, cut_out
from follower_ros.vision.segmenter import Segment, Segmenter
from follower_ros.vision.surfaces import Mask, Surfaces
from follower_ros.vision.tuning import OUTLINE

Labels = NDArray[np.uint8]
"""(H, W): 0 for nothing, and a number for each thing."""


def outline_all(
    segmenter: Segmenter, frame: Observation, detections: Sequence[Detection]
) -> tuple[Labels, Surfaces]:
    """In a frame with depth, what has none is left out: there is nothing to grasp it by."""
    surfaces = Surfaces(frame, Box(0, 0, *frame.size))
    parts = surfaces.convex_parts()[: OUTLINE.max_parts]
    labels, _ = _partition(segmenter, frame, surfaces, detections, parts)
    return _in_frame(labels, surfaces, frame), surfaces


def outline_one(
    segmenter: Segmenter, frame: Observation, box: Box, others: Sequence[Detection]
) -> tuple[Mask, Surfaces]:
    """The mask of the thing in a box, less its neighbours. SAM sees only its surroundings."""
    margin = max(round(OUTLINE.surround * max(box[2:])), (OUTLINE.min_window - max(box[2:])) // 2)
    wider = Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    surfaces = Surfaces(frame, clipped(wider, *frame.size) or box, [box, *(o.box for o in others)])

    def reaches_in(other: Box) -> bool:
        return bool(inside(corners_of([other]), corners_of([box]))[0, 0] > 0.1)

    near = [Detection(box), *[one for one in others if reaches_in(one.box)][: OUTLINE.max_near]]
    parts = list(filter(reaches_in, surfaces.convex_parts()))[: OUTLINE.max_near]
    cells, (own, *_) = _partition(segmenter, frame, surfaces, near, parts)
    labels = _in_frame(cells, surfaces, frame)
    masks = [labels == label for label in range(1, int(cells.max()) + 1)]
    fits = [box_iou(bounds_of(mask), box) for mask in masks]
    if max(fits, default=0) >= OUTLINE.same_thing_iou:
        return masks[int(np.argmax(fits))], surfaces
    # It is too flat or too dark for depth, or it fell apart in the partition.
    mask = np.zeros_like(labels, bool)
    cut_out(mask, surfaces.window)[:] = cv2.resize(own.logits, surfaces.window[2:]) > 0
    return mask, surfaces


def bounds_of(mask: Mask) -> Box:
    return Box(*cv2.boundingRect(mask.astype(np.uint8)))


def _partition(
    segmenter: Segmenter,
    frame: Observation,
    surfaces: Surfaces,
    detections: Sequence[Detection],
    parts: Sequence[Box],
) -> tuple[Labels, list[Segment]]:
    """Greedy by score: a mask is kept if the better ones have left most of it free. In cells."""
    window = surfaces.window
    boxes = [
        b._replace(x=b.x - window.x, y=b.y - window.y)
        for b in (*(d.box for d in detections), *parts)
    ]
    segments = segmenter.segment(cut_out(frame.image, window), boxes)
    priors = [OUTLINE.objectness_weight * one.score for one in detections]
    priors += [OUTLINE.part_weight] * len(parts)
    borders = _dilated(surfaces.edges | ~surfaces.raised, 5)
    has_depth, scored = surfaces.measured.any(), []
    for segment, prior in zip(segments, priors, strict=True):
        mask = cv2.resize(segment.logits, surfaces.measured.shape[::-1]) > 0
        area, score = mask.sum(), prior + OUTLINE.quality_weight * segment.quality
        if area < OUTLINE.min_cells:
            continue
        if not has_depth:
            scored.append((score + OUTLINE.without_depth, mask))
        elif surfaces.measured[mask].mean() > 0.3 and surfaces.on_plane[mask].mean() < 0.5:
            mask &= ~surfaces.on_plane
            rim, core = mask & _dilated(~mask, 3), ~_dilated(~mask, 9)
            if rim.any():
                score += OUTLINE.rim_weight * borders[rim].mean()
                score -= OUTLINE.crossing_weight * min(surfaces.edges[core].sum() / rim.sum(), 1)
                scored.append((score, mask))
    labels = np.zeros(surfaces.measured.shape, np.uint8)
    for score, mask in sorted(scored, key=lambda one: -one[0]):
        if score >= OUTLINE.min_score and (labels[mask] > 0).mean() < OUTLINE.max_taken:
            labels[mask & (labels == 0)] = labels.max() + 1
    return _grown(labels, surfaces), segments


def _grown(labels: Labels, surfaces: Surfaces) -> Labels:
    """SAM's masks are coarse, so each takes the rest of its own surface at its rim."""
    z, cross = surfaces.points[..., 2], cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for _ in range(OUTLINE.growth):
        wider = np.asarray(cv2.dilate(labels, cross), np.uint8)
        beside = cv2.dilate(np.where(labels > 0, np.nan_to_num(z), 0), cross)
        joins = surfaces.raised & (labels == 0) & (np.abs(z - beside) < OUTLINE.max_step * z)
        labels = np.where(joins, wider, labels)
    return labels


def _in_frame(cells: Labels, surfaces: Surfaces, frame: Observation) -> Labels:
    labels, step = np.zeros(frame.image.shape[:2], np.uint8), surfaces.step
    large = cells.repeat(step, axis=0).repeat(step, axis=1)
    cut_out(labels, surfaces.window)[:] = large[: surfaces.window.height, : surfaces.window.width]
    return labels


def _dilated(mask: Mask, side: int) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0)
