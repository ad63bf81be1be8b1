"""Embeds, proposes, encodes a text and opens a video, with no test library and no PyTorch.

.ci/newest runs it, and gives it a scratch folder.
"""

import importlib.util
import sys
from contextlib import closing
from pathlib import Path

import av
import numpy as np

from follower_ros.sources.opening import open_input
from follower_ros.tools.synthetic.table import Table, pinhole, viewpoint
from follower_ros.tools.synthetic.things import cast
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.recipe import descriptor
from follower_ros.vision.regions import cut_out
from follower_ros.vision.stream import open_proposer
from follower_ros.words.encoder import Encoder
from follower_ros.words.vocabulary import PROMPT, shipped_vectors

assert not importlib.util.find_spec("torch")

video, picture = (
    Path(sys.argv[1], "table.mp4"),
    Table.laid(cast(4), 0).picture(viewpoint(), pinhole()),
)
with av.open(video, "w") as container:
    stream = container.add_stream("libx264", 30, width=640, height=480)
    stream.metadata["handler_name"] = "Video camera"
    for frame in [av.VideoFrame.from_ndarray(picture.image, "rgb24") for _ in range(2)] + [None]:
        container.mux(stream.encode(frame))
video.write_bytes(video.read_bytes().replace(b"Video camera", b"Vid\xe9o camera"))  # not UTF-8
first, second = open_input(video).frames()

things = [
    one for one in open_proposer(EmbeddingSettings()).survey(first).detections if not one.doubtful
]
assert len(things) == len(picture.truths), things

embedder = Embedder(EmbeddingSettings())
before, after = (
    np.stack([*map(descriptor, embedder.embed([cut_out(seen.image, one.box) for one in things]))])
    for seen in (first, second)
)
assert (before @ after.T).argmax(axis=1).tolist() == [*range(len(things))]

with closing(Encoder()) as encoder:
    text = PROMPT.format("mug")
    assert np.vdot(encoder.texts([text]), shipped_vectors()[text]) > 0.995
print(f"The requirements work alone, with NumPy {np.__version__} and PyAV {av.__version__}.")
