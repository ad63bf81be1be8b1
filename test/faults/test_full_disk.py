"""All four nodes on a real file system that fills up."""

import subprocess
from contextlib import suppress

import pytest

from follower_ros.errors import StoreError
from follower_ros.nodes.client import Client
from follower_ros.storage import inspection
from follower_ros.tools.synthetic import footage
from support.camera import SMALL_MODEL, Camera
from support.graph import PATIENCE, Graph, wait_for


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "store"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_reported_loses_nothing_and_is_survived(tmp_path, small_disk):
    mug, can, ball = footage.cast(3)
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        process = graph.up(console=False, **SMALL_MODEL)
        camera = Camera(graph)
        robot.teach("mug", [footage.jpeg(footage.view(mug))])
        with suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(8 << 20))

        with pytest.raises(StoreError, match="disk is full"):
            robot.teach("can", [footage.jpeg(footage.view(can))])
        camera.show(*(footage.Shot(ball).image(step / 5) for step in range(8)))
        camera.flush()
        assert robot.recognize([footage.jpeg(footage.view(mug))]).recognition.name == "mug"
        assert robot.status().encounters == 1

        (small_disk / "filler").unlink()
        wait_for(lambda: robot.status().encounters > 1, what="the encounter that had to wait")
        robot.teach("can", [footage.jpeg(footage.view(can))])
        assert process.stop() == 0
    assert "Traceback" not in process.output
    assert inspection.check(small_disk) == []
