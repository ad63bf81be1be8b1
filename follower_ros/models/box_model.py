"""The model that proposes boxes."""

from collections.abc import Sequence

from follower_ros.models import hub
from follower_ros.models.owl_vit import owl_vit
from follower_ros.models.runtime import open_model
from follower_ros.models.settings import RuntimeSettings
from follower_ros.models.tiles import Predictions, Tiles


class BoxModel:
    """OWL-ViT, asked for those phrases."""

    def __init__(self, phrases: Sequence[str], settings: RuntimeSettings) -> None:
        self._model = open_model(owl_vit(phrases), settings)
        self.description = f"{hub.OWL_VIT.name}, {self._model.description}"
        self.on_gpu = self._model.on_cuda

    def run(self, tiles: Tiles) -> Predictions:
        outputs = self._model.run(tiles.pixels[None], tiles.patch_indices[None])
        return Predictions(*(part[0] for part in outputs))
