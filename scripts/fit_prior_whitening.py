"""Fits the metric that ships with the package, on renders alone. It takes about five minutes.

./run exec python scripts/fit_prior_whitening.py
"""

import numpy as np
from safetensors.numpy import save_file

from follower_ros.core.encounter import Blocks
from follower_ros.core.progress import track
from follower_ros.models.backbones import find_backbone
from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.prior_whitening import FILE
from follower_ros.tools.synthetic.specimens import Showing, picture
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.recipe import COLOUR, SHAPE, TEXTURE, TINT
from follower_ros.vision.settings import EmbedderSettings

_SPECIMENS, _SHOWINGS, _UPRIGHT, _POSES = 400, 10, 8, 3
_DIRECTIONS = 64
_STRENGTHS = {SHAPE: 100, TEXTURE: 100, COLOUR: 30, TINT: 30}


def _showings(specimen: int) -> list[Showing]:
    rng, showings = np.random.default_rng([5, specimen]), []
    for number in range(_SHOWINGS):
        _, room, light, framing = rng.integers(10**9, size=4).tolist()
        turns = 0 if number < _UPRIGHT else int(rng.integers(1, 4))
        pose = _POSES * specimen + number % _POSES
        showings.append(Showing(specimen, pose, room, light, framing, turns))
    return showings


def _discount(cues: Floats, strength: float) -> Floats:
    """Rows D, for which I - D'D whitens what varies most between one specimen's showings."""
    changes = (cues - cues.mean(axis=1, keepdims=True)).reshape(-1, cues.shape[2])
    variances, directions = np.linalg.eigh(changes.T @ changes)
    kept = (1 + strength * variances.clip(0) / variances.sum()) ** -0.5
    return np.asarray((directions * np.sqrt(1 - kept)).T[-_DIRECTIONS:])


def write(looks: list[list[Blocks]], weights: str) -> None:
    tensors = {}
    for name, strength in _STRENGTHS.items():
        cues = np.array([[blocks[name] for blocks in own] for own in looks], np.float32)
        tensors[f"{name}.mean"] = cues.mean(axis=(0, 1)).astype(np.float16)
        tensors[f"{name}.discount"] = _discount(cues, strength).astype(np.float16, order="C")
    save_file(tensors, FILE, {"weights": weights})


def main() -> None:
    settings, specimens = EmbedderSettings(), track(range(_SPECIMENS), "Specimens", _SPECIMENS)
    embedder = Embedder(settings)
    looks = (embedder.embed(list(map(picture, _showings(one)))) for one in specimens)
    write(
        [[look.blocks for look in own] for own in looks],
        find_backbone(settings.backbone).weights.digest,
    )


if __name__ == "__main__":
    main()
