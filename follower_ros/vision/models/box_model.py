"""The model that proposes boxes, in whichever runtime the settings mean."""

import io
import logging
from collections.abc import Sequence
from typing import Protocol

from follower_ros.core.subprocesses import call_in_subprocess
from follower_ros.errors import Unavailable
from follower_ros.vision.models import hardware, hub, model_cache
from follower_ros.vision.models.choice import choose
from follower_ros.vision.models.tiles import Predictions, Tiles
from follower_ros.vision.settings import EmbedderSettings

_GRAPH_SOURCES = ("owl_vit.py", "layers.py", "tiles.py", "int8.py", "drawings.py")


class BoxModel(Protocol):
    description: str
    on_gpu: bool

    def run(self, tiles: Tiles) -> Predictions: ...


def open_box_model(phrases: Sequence[str], settings: EmbedderSettings) -> BoxModel:
    """It may take a download, and on a CPU a minute of compiling, once."""
    choice = choose(settings)
    if choice.runtime == "openvino":
        return _InOpenVino(phrases, settings)
    from follower_ros.vision.models.pytorch import TorchBoxModel

    return TorchBoxModel(phrases, choice.device, settings.precision, settings.threads)


class _InOpenVino:
    on_gpu = False

    def __init__(self, phrases: Sequence[str], settings: EmbedderSettings) -> None:
        from follower_ros.vision.models.intel import openvino
        from follower_ros.vision.models.open_vino import cache_key, config

        precision, threads = settings.precision, settings.threads
        if precision == "auto":
            precision = "int8" if "avx2" in hardware.processor_flags() else "fp32"
        key = cache_key(_GRAPH_SOURCES, hub.OWL_VIT.revision, precision, *phrases)
        blob = model_cache.cached(
            f"boxes-{key}.blob", lambda: _compiled(phrases, precision, threads)
        )
        model = openvino.Core().import_model(io.BytesIO(blob), "CPU", config(precision, threads))
        self._request = model.create_infer_request()
        self.description = f"{hub.OWL_VIT.name}, OpenVINO on the CPU, {precision}"

    def run(self, tiles: Tiles) -> Predictions:
        try:
            return Predictions(*self._request.infer([tiles.pixels, tiles.places]).to_tuple())
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise Unavailable(f"{hub.OWL_VIT.name} failed on a picture: {cause}") from error


def _compiled(phrases: Sequence[str], precision: str, threads: int) -> bytes:
    """In another process, which takes with it the gigabytes that compiling needs."""
    name, folder = hub.OWL_VIT.name, hub.find_model(hub.OWL_VIT)
    logging.getLogger(__name__).warning(
        "Compiling %s for this processor, this once. It takes about a minute.", name
    )
    purpose = f"compile {name} for OpenVINO, which runtime torch does not need"
    function = f"{__package__}.compiling:box_model"
    return bytes(call_in_subprocess(purpose, function, folder, phrases, precision, threads))
