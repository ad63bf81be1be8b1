"""How well a sequence set is cut when played with no pause: back_to_back.py SET [SEQUENCES]"""

import random
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.opening import open_input
from follower_ros.sources.photos import read_photo
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.proposals import CentreProposer
from follower_ros.vision.stream import Stream

PERIOD = SECOND // 4


def figures(folder, count):
    sequences = random.Random(1).sample(open_input(folder).sequences, count)
    settings = EmbeddingSettings(threads=1)
    stream, shown, encounters = (
        Stream(Embedder(settings), CentreProposer(), settings, str(folder)),
        [],
        [],
    )
    for number, sequence in enumerate(sequences):
        for path in sequence.paths:
            shown.append(number)
            frame = Observation(len(shown) * PERIOD, partial(read_photo, path))
            encounters += stream.push(frame).encounters
    spans = [
        range(shown[encounter.start // PERIOD - 1], shown[encounter.end // PERIOD - 1] + 1)
        for encounter in encounters + stream.close()
        if encounter.final
    ]
    parts = Counter(number for span in spans for number in span)
    return {
        "encounters": len(spans),
        "mixed": sum(len({sequences[number].object for number in span}) > 1 for span in spans),
        "cut_up": sum(pieces > 1 for pieces in parts.values()),
        "missed": count - len(parts),
    }


if __name__ == "__main__":
    print(figures(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 60))
