"""The experiment's data: SUPER-CLASS/SUB-CLASS.jpg, each a vertical strip of square tiles."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from follower_ros.core import encounter
from follower_ros.core.files import reading
from follower_ros.core.progress import track
from follower_ros.errors import InvalidInput
from follower_ros.sources.folders import folders_in, photos_in
from follower_ros.tools.evaluation.cache import Cache
from follower_ros.tools.evaluation.class_blocks import class_blocks
from follower_ros.vision.recipe import prepare

_FEWEST_TILES = 8
_MAX_PIXELS = 64_000_000


@dataclass(frozen=True, eq=False)
class SuperClass:
    """Each array has a row of features, or a picture, for each tile."""

    name: str
    old: NDArray[Any]
    """The first half of its base sub-class, which is the one with the most tiles."""
    constant: NDArray[Any]
    """The second half."""
    drift: NDArray[Any]
    """No more than as many from the other sub-classes, in random order."""

    def projected(self, project: Callable[[NDArray[Any]], NDArray[Any]]) -> "SuperClass":
        return SuperClass(self.name, *map(project, (self.old, self.constant, self.drift)))


def find_strips(folder: Path) -> dict[str, list[Path]]:
    """The strips of each super-class, its base first. All are vetted before any is embedded."""
    with reading(folder):
        found = {inner.name: photos_in(inner) for inner in folders_in(folder)}
    found = {name: paths for name, paths in found.items() if paths}
    if len(found) < 2:
        raise InvalidInput(f"{folder} needs two or more folders of SUPER-CLASS/SUB-CLASS.jpg.")
    for name, paths in found.items():
        counts = {path: len(_tiles(path)) for path in paths}
        paths.sort(key=lambda path: -counts[path])
        if len(paths) < 2:
            raise InvalidInput(f"{folder / name} has one sub-class, and so nothing to drift to.")
        if counts[paths[0]] < _FEWEST_TILES:
            raise InvalidInput(f"{folder / name} has no strip of {_FEWEST_TILES} or more tiles.")
    return found


def embed_strips(
    strips: dict[str, list[Path]], cache: Cache, seed: int, name: str
) -> list[SuperClass]:
    """Each tile as its block of that name."""
    return _divided(strips, lambda path: class_blocks(cache, [path], _tiles, name), seed)


def read_strips(strips: dict[str, list[Path]], side: int, seed: int) -> list[SuperClass]:
    """The same tiles as pictures of that side."""
    return _divided(strips, lambda path: np.stack([prepare(t, side) for t in _tiles(path)]), seed)


def _divided(
    strips: dict[str, list[Path]], read: Callable[[Path], NDArray[Any]], seed: int
) -> list[SuperClass]:
    paths = [path for group in strips.values() for path in group]
    blocks = {path: read(path) for path in track(paths, "Reading strips", len(paths))}
    rng, classes = np.random.default_rng(seed), []
    for own, (base, *others) in strips.items():
        half = len(blocks[base]) // 2
        old, constant = blocks[base][:half], blocks[base][half : 2 * half]
        drift = rng.permutation(np.concatenate([blocks[path] for path in others]))[:half]
        # Entropy grows with the count, so both scenarios get the same one.
        classes.append(SuperClass(own, old, constant[: len(drift)], drift))
    return classes


def _tiles(path: Path) -> list[encounter.Image]:
    """Not read as a photo, which would shrink so long a picture."""
    try:
        with Image.open(path) as strip:
            side, length = strip.size
            if length % side or side * length > _MAX_PIXELS:
                raise InvalidInput(
                    f"{path} is {side} x {length}, not a vertical strip of square tiles of up to"
                    f" {_MAX_PIXELS // 10**6} megapixels."
                )
            return list(np.asarray(strip.convert("RGB")).reshape(-1, side, side, 3))
    except (OSError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"Cannot read {path} as an image.") from error
