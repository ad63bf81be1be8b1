"""How many objects and questions an empty scene gives, with the default settings.

./run exec python scripts/measure_junk.py [PHOTO...]

The scenes are the demo's rooms, or the photos. A camera that sees half of a scene's width
stands still before each for two minutes, and then roams over it for two.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from follower_ros.core.encounter import SECOND, Encounter, Image
from follower_ros.core.observation import Observation
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.sources.photos import read_photo
from follower_ros.tools.synthetic.rooms import ROOMS, background
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.proposals import CentreProposer
from follower_ros.vision.stream import Stream

_SECONDS, _RATE = 120, 10
_WIDTH, _HEIGHT = 320, 240
_SENSOR_NOISE = 2.0


def _frame(scene: Image, seconds: float, roams: bool) -> Image:
    sway = np.sin(seconds * np.array([0.53, 0.31])) * roams
    left, top = ((1 + sway) / 2 * (_WIDTH, _HEIGHT)).astype(int)
    window = scene[top : top + _HEIGHT, left : left + _WIDTH]
    noise = np.random.default_rng(round(seconds * _RATE)).normal(0, _SENSOR_NOISE, window.shape)
    return (window + noise).clip(0, 255).astype(np.uint8)


def _encounters(embedder: Embedder, scene: Image, roams: bool) -> Iterator[Encounter]:
    stream = Stream(embedder, CentreProposer(), EmbeddingSettings(), "camera")
    scene = cv2.resize(scene, (2 * _WIDTH, 2 * _HEIGHT), interpolation=cv2.INTER_AREA)
    for number in range(1, _SECONDS * _RATE + 1):
        stamp = number * SECOND // _RATE
        yield from stream.push(
            Observation(stamp, partial(_frame, scene, number / _RATE, roams))
        ).encounters
    yield from stream.close()


def main(paths: Sequence[str]) -> None:
    scenes = {path: read_photo(Path(path)) for path in paths}
    scenes = scenes or {f"room {room}": background(room, 640, 480) for room in range(ROOMS)}
    embedder = Embedder(EmbeddingSettings())
    for name, scene in scenes.items():
        for roams in (False, True):
            recognizer = Recognizer(RecognitionSettings(max_questions_per_hour=0))
            finals = [e for e in _encounters(embedder, scene, roams) if e.final]
            questions = sum(recognizer.observe(e).question is not None for e in finals)
            print(
                f"{name}, {'roaming' if roams else 'still'}: {len(finals)} encounters,"
                f" {len(recognizer.memory.objects)} objects, {questions} questions"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
