"""Copies a sequence set with its objects small and off-centre.

./run exec python scripts/shrink_set.py SET COPY

Each picture becomes 40% as wide as its frame, at a place that its sequence picks, amid the colours
of its own border. That suits only a set whose objects are before a plain background.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from follower_ros.sources.opening import open_input

_SHARE = 0.4


def main(source: Path, copy: Path) -> None:
    rng = np.random.default_rng(0)
    for sequence in open_input(source).sequences:
        place = rng.uniform(0.15, 0.85, 2)
        for path in sequence.paths:
            image = cv2.imread(str(path))
            spare = np.array(image.shape[:2]) * (1 / _SHARE - 1)
            margins = np.stack([spare * place, spare * (1 - place)], axis=1).astype(int)
            target = copy / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(target), np.pad(image, (*margins, (0, 0)), "edge"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
