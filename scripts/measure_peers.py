"""Taught objects in scenes: this package beside two peers, on the same frames and one thread.

./run install development
./run exec python scripts/measure_peers.py DATA/scenes/SET...
"""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import torch
from torchvision.ops import batched_nms, box_area, box_convert, masks_to_boxes, nms
from transformers import OwlViTForObjectDetection, OwlViTImageProcessor

from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import Observation
from follower_ros.models import hub, sam
from follower_ros.models.backbones import find_backbone
from follower_ros.models.box_model import BoxModel
from follower_ros.models.runtime import open_model
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.verifier import Verifier
from follower_ros.sources.catalogue import read_catalogue
from follower_ros.sources.photos import read_photo
from follower_ros.sources.scenes import read_scene_set, truth_of_pictures
from follower_ros.tools.evaluation import detections
from follower_ros.tools.evaluation.replay import boxes_in
from follower_ros.tools.evaluation.study import PublishedBox
from follower_ros.tools.evaluation.truth import SAME_BOX
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.overlap import box_iou, box_of, corners_of
from follower_ros.vision.pooling import pool
from follower_ros.vision.regions import clipped, cut_out, holds_centre
from follower_ros.vision.rotations import with_rotated_embeddings
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.stream import open_stream
from follower_ros.words.encoder import Encoder

FRAMES = 20
SETTINGS = EmbeddingSettings(threads=1)

Lessons = Mapping[str, Sequence[Image]]
Answer = Callable[[Collection[str]], list[PublishedBox]]
"""A picture's boxes, if only those names had been taught."""
Method = Callable[[Image], Answer]


def ours(lessons: Lessons) -> Method:
    stream, verifier = open_stream(SETTINGS, "peers"), Verifier(Encoder().describe)
    made, robots = {}, {}
    for name, photos in lessons.items():
        crops = (stream.subject_of(Observation.of(0, photo)) for photo in photos)
        lesson = pool(crops, id=name, source="peers", fingerprint=stream.embedder.fingerprint)
        made[name] = with_rotated_embeddings(stream.embedder, lesson)
        verifier.descriptors(*((view.picture, 0) for view in lesson.views))

    def answer(things: Sequence[Any], names: Collection[str]) -> list[PublishedBox]:
        if (key := tuple(names)) not in robots:
            robots[key] = Recognizer(RecognitionSettings(), verifier=verifier)
            for name in names:
                teach(robots[key], made[name], name, "")
        return boxes_in(robots[key], things)

    return lambda image: partial(answer, stream.examine(Observation.of(0, image), "picture"))


@cache
def _proposer() -> SceneProposer:
    return SceneProposer(BoxModel(PHRASES, SETTINGS))


def _thing_in(photo: Image) -> Box:
    """Both peers expect to be told where the thing is in a lesson, so our proposer tells them."""
    whole = Box(0, 0, *photo.shape[1::-1])
    found = [one for one in _proposer().find(photo) if holds_centre(one.box, whole)]
    return clipped(found[0].box, *whole[2:]) or whole if found else whole


def owl_vit(lessons: Lessons) -> Method:
    """transformers' image-guided detection, with the thresholds of its own example.

    An object's queries are averaged, as the paper does for several shots, and are made only once.
    """
    model = OwlViTForObjectDetection.from_pretrained(hub.OWL_VIT.name).eval()
    processor = OwlViTImageProcessor.from_pretrained(hub.OWL_VIT.name)

    def features(image: Image) -> tuple[Any, Any]:
        maps = model.image_embedder(processor(image, return_tensors="pt")["pixel_values"])[0]
        return maps.flatten(1, 2), maps

    def query(photo: Image) -> Any:
        return model.embed_image_query(*features(cut_out(photo, _thing_in(photo))))[0][0]

    shots = (list(map(query, own)) for own in lessons.values())
    queries = torch.stack([torch.cat(own).mean(dim=0) for own in shots])

    def look(image: Image) -> Answer:
        flat, maps = features(image)
        logits = model.class_predictor(flat, queries[None])[0][0]
        boxes = box_convert(model.box_predictor(flat, maps)[0], "cxcywh", "xyxy")
        boxes, found = boxes * torch.tensor(image.shape[1::-1] * 2), []
        for name, own in zip(lessons, logits.T, strict=True):
            for at in nms(boxes, own, 0.3)[:16]:
                named = bool(own[at].sigmoid() >= 0.6)
                found.append(_published(image, boxes[at], name, float(own[at]), named))
        return lambda names: [box for box in found if box.name in names]

    return look


def cnos(lessons: Lessons) -> Method:
    """CNOS (Nguyen et al. 2023), written anew, on smaller models than its own."""
    encoder = open_model(sam.ENCODER, SETTINGS)
    of_points = replace(
        sam.DECODER,
        identity=f"{sam.DECODER.identity} points",
        inputs=(*sam.DECODER.inputs[:3], (np.float32, (-1, 256))),
    )
    decoder = open_model(of_points, SETTINGS)
    dinov2 = open_model(find_backbone(SETTINGS.backbone, 224).network, SETTINGS)
    along = (np.arange(32, dtype=np.float32) + 0.5) / 32
    kinds, padding, _ = sam._prompt_tables()
    points = sam._fourier(np.stack(np.meshgrid(along, along), -1).reshape(-1, 1, 2)) + kinds[1]
    grid = np.concatenate([points, np.broadcast_to(padding, points.shape)], axis=1)

    def encoded(image: Image) -> list[Any]:
        return encoder.run(cv2.resize(image, (sam.SIDE,) * 2, interpolation=cv2.INTER_AREA)[None])

    def descriptor(image: Image, logits: Any) -> tuple[Any, Any]:
        """The class token of the masked thing, padded to a square, and its box."""
        mask = cv2.resize(logits, image.shape[1::-1]) > 0
        mask |= not mask.any()
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        crop, side = (image * mask[..., None])[y : y + height, x : x + width], max(width, height)
        pads = [((side - length) // 2, (side - length + 1) // 2) for length in (height, width)]
        token = dinov2.run(cv2.resize(np.pad(crop, [*pads, (0, 0)]), (224, 224))[None])[0][0]
        return token / np.linalg.norm(token), (x, y, x + width, y + height)

    def template(photo: Image) -> Any:
        shares = corners_of([_thing_in(photo)]) / np.tile(photo.shape[1::-1], 2)
        prompt = sam.box_prompts(shares.astype(np.float32))
        return descriptor(photo, decoder.run(*encoded(photo), prompt)[0][0, 0])[0]

    templates = [np.stack([template(photo) for photo in own]) for own in lessons.values()]

    def look(image: Image) -> Answer:
        maps, kept = encoded(image), []
        for prompt in grid:
            masks, qualities = (part[0, 1:] for part in decoder.run(*maps, prompt[None]))
            stability = (masks > 1).sum(axis=(1, 2)) / (masks > -1).sum(axis=(1, 2)).clip(1)
            good = (qualities > 0.8) & (stability >= 0.95)  # SAM 2's own defaults.
            kept += zip(masks[good], qualities[good], strict=True)
        if not kept:
            return lambda _: []
        masks, qualities = (torch.tensor(np.array(part)) for part in zip(*kept, strict=True))
        outlines = masks_to_boxes(masks > 0)
        best_of_each = nms(outlines, qualities, 0.7)
        distinct = masks[
            best_of_each[box_area(outlines[best_of_each]) > (0.05 * sam.MASK_SIDE) ** 2]
        ]
        tokens, corners = zip(*(descriptor(image, one.numpy()) for one in distinct), strict=True)
        best = (np.sort(np.stack(tokens) @ own.T)[:, -5:].mean(axis=1) for own in templates)
        scores, boxes = dict(zip(lessons, best, strict=True)), torch.tensor(corners).float()

        def answer(names: Collection[str]) -> list[PublishedBox]:
            top, which = torch.tensor(np.array([scores[name] for name in names])).max(dim=0)
            return [
                _published(image, boxes[at], [*names][which[at]], float(top[at]), top[at] > 0.5)
                for at in batched_nms(boxes, top, which, 0.25)
            ]

        return answer

    return look


def _published(image: Image, corners: Any, name: str, score: float, named: Any) -> PublishedBox:
    return PublishedBox(box_of(corners.numpy()), image.shape[1::-1], "", name, score, bool(named))


def _cpu_seconds() -> float:
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (this, *this.children()))


def measure(folder: Path, method: Callable[[Lessons], Method]) -> str:
    """Strangers are the true boxes of every other object, with only the rest taught."""
    scenes = read_scene_set(folder)
    assert scenes and scenes.truth and scenes.teach
    truth = truth_of_pictures(scenes.truth, scenes.pictures, print)
    truth = {frame: truth[frame] for frame in [*truth][:: max(len(truth) // FRAMES, 1)][:FRAMES]}
    entries = read_catalogue(scenes.teach).lessons
    lessons = {one.name: [photo for _, photo in one.photos(print)] for one in entries}
    look, names, boxes, seconds, strangers = method(lessons), [*lessons], {}, [], []
    for frame, picture in truth.items():
        image, start = read_photo(scenes.pictures[frame]), _cpu_seconds()
        answer = look(image)
        boxes[frame] = answer(names)
        seconds.append(_cpu_seconds() - start)
        for taught in (names[::2], names[1::2]):
            given = [box.box for box in answer(taught) if box.named]
            others = (t for t in picture.boxes if t.name not in taught and not t.crowd)
            for other in (Box(*map(round, true.box)) for true in others):
                strangers.append(any(box_iou(box, other) >= SAME_BOX for box in given))
    found = detections.score(boxes, truth, names).figures
    figures = (found["ap50"], found["precision"], found["recall"], np.mean(strangers))
    cells = [*(f"{figure:.2f}" for figure in figures), f"{np.median(seconds):.1f} s"]
    return f"| `{folder.name}` | {method.__name__} | {' | '.join(cells)} |"


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    print("| Set | Method | AP50 | Precision | Recall | Strangers named | CPU time a frame |")
    for path in sys.argv[1:]:
        for one in (ours, owl_vit, cnos):
            print(measure(Path(path), one), flush=True)
