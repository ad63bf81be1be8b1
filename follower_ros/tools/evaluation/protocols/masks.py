"""The `masks` protocol: outline all that each picture holds, with nothing taught."""

import math
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from follower_ros.core.encounter import Image
from follower_ros.core.files import writing
from follower_ros.core.observation import Observation
from follower_ros.core.progress import track
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.sources import rgbd
from follower_ros.sources.scenes import SceneSet
from follower_ros.tools.evaluation import metrics
from follower_ros.tools.evaluation.cache import Warn
from follower_ros.tools.evaluation.intervals import estimates
from follower_ros.tools.evaluation.report import figures, page
from follower_ros.tools.evaluation.study import Findings, Outlined, Study
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.outlines import Labels, outline_all
from follower_ros.vision.segmenter import Segmenter
from follower_ros.vision.solids import solid_of
from follower_ros.vision.stream import open_proposer
from follower_ros.vision.surfaces import Surfaces

_MATCH_IOU = 0.5
_SIDE_TOLERANCE, _SUNK_TOLERANCE = 0.02, 0.01
_SHOWN, _SHOWN_WIDTH = 24, 480


def outline(scenes: SceneSet, settings: EmbeddingSettings, out: Path, warn: Warn) -> list[Outlined]:
    """Writes each picture's masks to `out`, and scores them where there is a truth."""
    if out.resolve() == scenes.path.resolve():
        raise InvalidInput(
            f"The masks would take the place of the true ones in {out}; give another --out."
        )
    proposer, segmenter = open_proposer(settings.updated({"detector": False})), Segmenter(settings)
    found = []
    for name in track(scenes.pictures, "Outlining", len(scenes.pictures)):
        frame = rgbd.read_frame(scenes, name, settings.depth_scale)
        labels, surfaces = outline_all(segmenter, frame, proposer.survey(frame).detections)
        path, own = (
            out / rgbd.MASKS / rgbd.mask_name(name),
            _resized(labels, rgbd.picture_size(scenes, name)),
        )
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(cv2.imencode(".png", own)[1].tobytes())
        one = Outlined(str(name), _drawn(frame.image, labels), int(labels.max()))
        if (truth := rgbd.read_true_masks(scenes, name)) is not None:
            one = _scored(
                one, frame, labels, _resized(truth.astype(np.int32), frame.size), surfaces
            )
        found.append(one)
    if 0 < (scored := sum(one.ious is not None for one in found)) < len(found):
        warn(f"Only {scored} of the {len(found)} pictures have true masks to score by.")
    return found


def findings(study: Study) -> Findings:
    pictures = sorted(
        study.outlined, key=lambda one: metrics.mean(one.ious) if one.ious else math.inf
    )
    scored = [one for one in pictures if one.ious is not None]
    values: dict[str, float] = {"masks": sum(one.masks for one in pictures)}
    things = count(int(values["masks"]), "thing")
    sentence = f"In {count(len(pictures), 'picture')} the robot outlined {things}."
    if scored:
        ious = [iou for one in scored for iou in one.ious or ()]
        matched, made = sum(iou >= _MATCH_IOU for iou in ious), sum(one.masks for one in scored)
        values |= {
            "mean_iou": metrics.mean(ious),
            "false_masks": 1 - matched / made if made else 0.0,
        }
        sentence += f" It found {matched} of the {len(ious)} true ones,"
        sentence += f" and {figures.percent(values['false_masks'])} of its masks match nothing."
    if errors := [error for one in scored for error in one.side_errors]:
        values["boxes_within_2_cm"] = metrics.mean(error <= _SIDE_TOLERANCE for error in errors)
        values["boxes_in_table"] = metrics.mean(
            d > _SUNK_TOLERANCE for one in scored for d in one.sunk
        )
    cards = (
        page.card(
            [(one.picture, one.name)], f"Mean IoU {np.mean(one.ious):.2f}" if one.ious else ""
        )
        for one in pictures[:_SHOWN]
    )
    section = page.section("Masks" + ", the worst first" * bool(scored), page.gallery(cards))
    return Findings(estimates([values]), [], sections=[section], sentence=sentence)


def _scored(
    one: Outlined, frame: Observation, labels: Labels, truth: NDArray[np.int32], surfaces: Surfaces
) -> Outlined:
    shape = int(truth.max()) + 1, int(labels.max()) + 1
    shared = np.bincount((truth * shape[1] + labels).ravel(), minlength=math.prod(shape)).reshape(
        shape
    )
    table = (shared / (shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared).clip(1))[1:, 1:]
    ious, errors, sunk = np.zeros(len(table)), [], []
    for thing, mask in zip(*linear_sum_assignment(table, maximize=True), strict=True):
        ious[thing] = table[thing, mask]
        true = ious[thing] >= _MATCH_IOU and solid_of(
            frame, truth == thing + 1, surfaces, trimmed=False
        )
        if true:
            ours = solid_of(frame, labels == mask + 1, surfaces)
            errors.append(
                np.abs(np.subtract(ours.box.size, true.box.size)).max() if ours else math.inf
            )
            if ours and ours.plane:
                sunk.append(
                    ours.box.size.z / 2 - float(ours.plane.height(np.array(ours.box.centre)))
                )
    return one._replace(ious=ious.tolist(), side_errors=errors, sunk=sunk)


def _resized(labels: NDArray[np.integer], size: tuple[int, int]) -> NDArray[np.int32]:
    return np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _drawn(image: Image, labels: Labels) -> bytes:
    colours = cv2.applyColorMap(labels * np.uint8(47), cv2.COLORMAP_HSV)
    bgr = image[..., ::-1]
    tinted = np.where(labels[..., None] > 0, bgr // 2 + colours // 2, bgr)
    scale = _SHOWN_WIDTH / max(labels.shape)
    size = [max(round(side * scale), 1) for side in labels.shape[::-1]]
    return bytes(cv2.imencode(".jpg", cv2.resize(tinted, size, interpolation=cv2.INTER_AREA))[1])
