"""How far the place of each true box lies from its object's centre.

./run exec python scripts/measure_places.py DATA/scenes/tables16
"""

import csv
import math
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from follower_ros.core.encounter import Box
from follower_ros.core.pose import Pose
from follower_ros.sources.rgbd import read_frame
from follower_ros.sources.scenes import read_scene_set, truth_of_pictures
from follower_ros.vision.locating import locate


def errors(folder: Path) -> Iterator[float]:
    """In metres. Infinite for a thing that gets no place."""
    scenes = read_scene_set(folder)
    assert scenes and scenes.truth
    rows = csv.DictReader((folder / "centres.csv").read_text().splitlines())
    centres = {(row["frame"], row["object"]): [float(row[a]) for a in "xyz"] for row in rows}
    for frame, picture in truth_of_pictures(scenes.truth, scenes.pictures, print).items():
        seen = read_frame(scenes, frame)
        assert seen.depth is not None and seen.camera
        for true in picture.boxes:
            place = locate(Box(*map(round, true.box)), seen.depth, seen.camera, Pose("camera"))
            yield math.dist(place.position, centres[str(frame), true.name]) if place else math.inf


if __name__ == "__main__":
    found = list(errors(Path(sys.argv[1])))
    print(f"{len(found)} boxes: median {statistics.median(found):.3f} m, worst {max(found):.3f} m")
