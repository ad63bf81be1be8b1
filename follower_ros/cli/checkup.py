"""The checks of `follower doctor`. A finding that is not OK says what to do."""

import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box, Image
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput
from follower_ros.models import hardware, hub
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.words.settings import NamingSettings
from follower_ros.words.vocabulary import Vocabulary

OK, WARNING, PROBLEM = "ok", "warning", "problem"

# The module to find, and what pip calls it.
_LIBRARIES = {
    "av": "av",
    "cv2": "opencv-python-headless",
    "huggingface_hub": "huggingface_hub",
    "openvino": "openvino",
    "PIL": "pillow",
    "rosbags": "rosbags",
    "safetensors": "safetensors",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "starlette": "starlette",
    "threadpoolctl": "threadpoolctl",
    "tokenizers": "tokenizers",
    "uvicorn": "uvicorn",
}
_SUPPORTED_ROS = "Jazzy"
_MEGABYTE = 1 << 20
_LEAST_FREE_MB = 50


class Finding(NamedTuple):
    level: str
    text: str


def interpreter() -> Iterator[Finding]:
    python = f"Python {platform.python_version()} at {sys.executable}"
    missing = [name for module, name in _LIBRARIES.items() if not importlib.util.find_spec(module)]
    if missing:
        command = f"{sys.executable} -m pip install {' '.join(missing)}"
        yield Finding(PROBLEM, f"{python} lacks libraries. Run: {command}")
    else:
        yield Finding(OK, f"{python} has the libraries.")
    if not missing and not _has_fast_blas():
        yield Finding(
            WARNING,
            "NumPy has only the reference BLAS, with which decisions take several times as long."
            " Run: sudo apt install libopenblas0",
        )
    if _distribution() > _SUPPORTED_ROS and os.environ.get("ROS_VERSION") != "1":
        yield Finding(WARNING, f"This is ROS 2 {_distribution()}; only {_SUPPORTED_ROS} is tested.")
    if reason := why_no_ros():
        yield Finding(PROBLEM, reason)
    elif _environment_of_nodes() != sys.prefix:
        yield Finding(
            WARNING,
            "ros2 run and ros2 launch start the nodes with the python3 on PATH, which is another."
            f" Activate {sys.prefix} first.",
        )
    else:
        yield Finding(OK, "It has ROS 2 and the messages of follower_ros.")


def why_no_ros() -> str:
    if os.environ.get("ROS_VERSION") == "1" or _distribution() < _SUPPORTED_ROS:
        return (
            f"ROS {_distribution()} is not supported, so only offline commands work. The nodes"
            f" need the rclpy of ROS 2 {_SUPPORTED_ROS}; use that, in a container if need be."
        )
    advice = {
        "rclpy": "Source ROS 2's setup.bash, in a Python of the version that ROS was built for, or"
        " use ./run",
        "follower_ros.msg": "Build the package with colcon and source its install/setup.bash",
    }
    for module, remedy in advice.items():
        try:
            importlib.import_module(module)
        except ImportError:
            return f"{module} does not load, so only offline commands work. {remedy}."
    return ""


def device(settings: EmbeddingSettings) -> Iterator[Finding]:
    from follower_ros.models.runtime import choose

    choice, cores = choose(settings), len(os.sched_getaffinity(0))
    if choice.device != "cpu":
        yield Finding(OK, "The models run on the GPU.")
        return
    yield Finding(OK, f"The models run on the CPU: {hardware.processor_name()}, cores: {cores}.")
    if settings.device == "auto" and hardware.has_nvidia_driver() and hardware.why_no_cuda():
        yield Finding(
            WARNING,
            f"There is an NVIDIA driver, but {hardware.why_no_cuda()}. To do without, set device"
            " to cpu.",
        )
    if settings.threads > cores:
        yield Finding(WARNING, f"Parameter threads is {settings.threads}. Lower it to {cores}.")


def weights(settings: EmbeddingSettings) -> Iterator[Finding]:
    """Downloads nothing. Weights that are here get loaded and run, and so compiled if need be."""
    from follower_ros.models.weights import local_weights
    from follower_ros.vision.embedder import Embedder

    found = local_weights(settings.backbone)
    if not found:
        yield Finding(
            WARNING,
            f"{settings.backbone} is not on this machine yet. Run `follower download` with a"
            " network, or set backbone to a weights file.",
        )
        return
    embedder = Embedder(settings)
    (look,) = embedder.embed([_drawing()])
    yield _verdict(embedder.description, look.blocks.values(), f"It needs no network: {found.path}")


def boxes(settings: EmbeddingSettings) -> Iterator[Finding]:
    """Like `weights`, for the model that finds the things in a scene."""
    if not settings.in_scenes:
        yield Finding(OK, f"They come from {'a detector' if settings.detector else 'the centre'}.")
    elif hub.local_model(hub.OWL_VIT):
        from follower_ros.models.box_model import BoxModel
        from follower_ros.models.tiles import tiles_of
        from follower_ros.vision.objectness import PHRASES

        model = BoxModel(PHRASES, settings)
        yield _verdict(model.description, model.run(tiles_of(_drawing())), "It needs no network.")
    else:
        yield Finding(
            WARNING,
            f"{hub.OWL_VIT.name} is not on this machine yet. Run `follower download` with a"
            " network, or set proposals to centre.",
        )


def masks(settings: EmbeddingSettings) -> Iterator[Finding]:
    """A robot that never calls `locate` needs no such model, so its absence is no warning."""
    if not hub.local_model(hub.SAM):
        yield Finding(OK, f"The first `locate` downloads {hub.SAM.name}, or `follower download`.")
        return
    from follower_ros.vision.segmenter import Segmenter

    segmenter = Segmenter(settings)
    (segment,) = segmenter.segment(_drawing(), [Box(64, 64, 128, 128)])
    yield _verdict(segmenter.description, [segment.logits], "It needs no network.")


def naming(settings: NamingSettings) -> Iterator[Finding]:
    if not settings.naming:
        yield Finding(OK, "It is switched off.")
        return
    words = len(Vocabulary(settings.vocabulary).words)
    if hub.local_model(hub.SIGLIP):
        import cv2

        from follower_ros.words.encoder import Encoder

        jpeg = cv2.imencode(".jpg", _drawing())[1].tobytes()
        with closing(Encoder(settings.device)) as encoder:
            vectors = encoder.picture(jpeg), encoder.texts(["a mug"])
        yield _verdict(hub.SIGLIP.name, vectors, f"The vocabulary has {words} words.")
    else:
        yield Finding(
            WARNING,
            f"{hub.SIGLIP.name} is not on this machine yet, so there is no search. Run `follower"
            " download` with a network, or set naming to false.",
        )


def store(settings: RecognitionSettings, embedder: EmbeddingSettings) -> Iterator[Finding]:
    folder = expanded(settings.store).absolute()
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.path.isdir(existing) and os.access(existing, os.W_OK | os.X_OK)):  # noqa: PTH112
        yield Finding(PROBLEM, f"{existing} is no folder that you can write. Choose another store.")
        return
    yield from _contents(folder, embedder)
    free = shutil.disk_usage(existing).free // _MEGABYTE
    used = sum(file.stat().st_size for file in folder.glob("*.db")) // _MEGABYTE
    if free < max(settings.max_store_mb - used, _LEAST_FREE_MB):
        yield Finding(
            WARNING if free >= _LEAST_FREE_MB else PROBLEM,
            f"Its disk has {free} MB free, and the store may grow to {settings.max_store_mb} MB."
            " Make room, or lower max_store_mb.",
        )


def camera(
    topic: str, depth: str, namespace: str, settings: EmbeddingSettings
) -> Iterator[Finding]:
    if why_no_ros():
        yield Finding(WARNING, "Not checked, since that needs ROS 2.")
        return
    from follower_ros.nodes.camera_check import watch_camera

    frames, has_depth, unplaced, doubt = watch_camera(topic, depth, namespace, settings)
    yield Finding(OK, frames)
    if unplaced:
        yield Finding(WARNING, f"Things get no place in the map. {unplaced}")
    elif doubt:
        yield Finding(WARNING, doubt)
    elif has_depth:
        yield Finding(
            OK, f"Depth, camera_info and transforms place things in {settings.map_frame}."
        )


def _drawing() -> Image:
    from follower_ros.models.drawings import drawings

    return np.asarray(drawings(256, 1, seed=2)[0])


def _verdict(model: str, outputs: Iterable[NDArray[Any]], remark: str) -> Finding:
    if all(np.isfinite(part).all() for part in outputs):
        return Finding(OK, f"{model}. {remark}")
    return Finding(PROBLEM, f"{model} gives NaN. Its weights are damaged, or it needs fp32.")


def _contents(folder: Path, embedder: EmbeddingSettings) -> Iterator[Finding]:
    from follower_ros.models.weights import local_weights
    from follower_ros.recognition.validation import check_embedder
    from follower_ros.storage import inspection, memory_store
    from follower_ros.vision.embedder import fingerprint

    if not (folder / memory_store.FILE_NAME).exists():
        yield Finding(OK, f"{folder} holds nothing yet. The first start makes a store there.")
        return
    if problems := inspection.check(folder):
        advice = "`follower memory check` lists all. Put a backup in its place, or move it away."
        yield Finding(PROBLEM, f"{problems[0]} {advice}")
        return
    facts = inspection.describe(folder)
    counts = f"objects: {facts['objects']}, encounters: {facts['encounters']}"
    yield Finding(OK, f"{folder} is sound; {counts}.")
    with suppress(InvalidInput):  # The check of the weights has said so.
        if local_weights(embedder.backbone):
            check_embedder(facts["fingerprint"], fingerprint(embedder), "This configuration")


def _distribution() -> str:
    """ROS names its distributions in the order of the alphabet. The wheels set no name."""
    return os.environ.get("ROS_DISTRO", "").capitalize() or _SUPPORTED_ROS


def _has_fast_blas() -> bool:
    import threadpoolctl

    return any(library["user_api"] == "blas" for library in threadpoolctl.threadpool_info())


def _environment_of_nodes() -> str:
    python = shutil.which("python3")
    code = "import sys; print(sys.prefix)"
    return subprocess.getoutput(shlex.join([python, "-c", code])) if python else ""
