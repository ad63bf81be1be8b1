"""Writes a sequence set of rendered things that differ within a category by their print alone.

./run exec python scripts/render_look_alikes.py FOLDER
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from follower_ros.core.encounter import Image
from follower_ros.core.observation import Detection
from follower_ros.tools.synthetic.footage import jpeg
from follower_ros.tools.synthetic.table import ROOMS, Standing, Table, photos, pinhole, viewpoint
from follower_ros.tools.synthetic.things import KINDS, Thing
from follower_ros.vision.regions import crop_of, cut_out

_COLOURS = (1, 2, 3)
"""The demo and the tests use the first."""
_SAME_COLOUR = 11
_PRINTS, _SHOWINGS = 5, 3


def sequences(thing: Thing, rng: np.random.Generator) -> Iterator[list[Image]]:
    """A lesson of close photos, and then single crops from a table."""
    yield photos(thing, int(rng.integers(2, 7)), int(rng.integers(ROOMS)))
    for _ in range(_SHOWINGS):
        table = Table((Standing(thing, 0.0, 0.0),), int(rng.integers(ROOMS)))
        pose = viewpoint(rng.uniform(-np.pi, np.pi), rng.uniform(0.4, 0.9))
        image, _, (truth,) = table.picture(pose, pinhole())
        yield [cut_out(image, crop_of(Detection(truth.box), (image.shape[1], image.shape[0])))]


def main(folder: Path) -> None:
    rng, rows = np.random.default_rng(0), ["object,category"]
    for kind, colour, print_ in itertools.product(KINDS, _COLOURS, range(_PRINTS)):
        thing = Thing(kind, colour + _SAME_COLOUR * print_)
        rows.append(f"{thing.name},{kind} {colour}")
        for number, images in enumerate(sequences(thing, rng)):
            (own := folder / thing.name / str(number)).mkdir(parents=True)
            for at, image in enumerate(images):
                (own / f"{at}.jpg").write_bytes(jpeg(image))
    (folder / "objects.csv").write_text("\n".join(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
