import importlib.util
import os
from pathlib import Path

import pytest
from sensor_msgs.msg import Image

from follower_ros import srv
from follower_ros.errors import Unavailable
from follower_ros.nodes.embedding.decoders import open_decoder
from follower_ros.sources.photos import decode_photo
from support.camera import SMALL_MODEL, Camera, Health, jpeg, raw
from support.encodings import CHART, COLOURS, patches, raw_fields
from support.graph import Graph, wait_for

DEBIAN = Path("/usr/lib/python3/dist-packages")
INSTALLED = importlib.util.find_spec("cv_bridge") is not None


def lend_debians_cv_bridge(graph):
    """With the NumPy and OpenCV that it was built for."""
    if not (DEBIAN / "cv_bridge").is_dir():
        pytest.skip("needs ROS's cv_bridge or Debian's python3-cv-bridge")
    lent = graph.folder / "lent"
    lent.mkdir()
    for path in (DEBIAN / "cv_bridge", DEBIAN / "numpy", *DEBIAN.glob("cv2.*")):
        (lent / path.name).symlink_to(path)
    graph.environment["PYTHONPATH"] = os.pathsep.join([str(lent), os.environ["PYTHONPATH"]])


@pytest.mark.skipif(INSTALLED, reason="cv_bridge is installed")
def test_a_missing_cv_bridge_is_an_error_rather_than_a_reason_to_use_another_decoder():
    with pytest.raises(Unavailable, match="set decoder to rosbags"):
        open_decoder("cv_bridge")


def test_the_node_gets_true_colours_from_the_real_cv_bridge(tmp_path):
    with Graph(tmp_path) as graph:
        if not INSTALLED:
            lend_debians_cv_bridge(graph)
        graph.start("embedding", decoder="cv_bridge", **SMALL_MODEL).wait_for_output("Watching")
        camera, health = Camera(graph), Health(graph)
        shown = graph.listen(Image, "annotated")
        header = raw(CHART).header
        mosaic = Image(header=header, **raw_fields("bayer_rggb8"))
        wait_for(lambda: camera.send(mosaic) or shown)
        assert tuple(shown[0].data[(8 * 48 + 8) * 3 :][:3]) == COLOURS[0]

        reply = graph.call(srv.EmbedImages, "embed_images", images=[jpeg(CHART)])
        picture = decode_photo(bytes(reply.encounter.views[0].picture))
        assert abs(patches(picture) - COLOURS).max() <= 8

        camera.send(Image(header=camera.next(CHART).header, **raw_fields("nv21")))
        wait_for(lambda: "cv_bridge cannot decode" in health.message)
