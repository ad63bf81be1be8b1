import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from sensor_msgs.msg import Image

from follower_ros.cli import checkup
from follower_ros.models import hardware, hub
from follower_ros.tools.bench.stock import Stock, fill
from follower_ros.vision.embedder import fingerprint
from follower_ros.vision.settings import EmbedderSettings
from support import looks
from support.camera import BEST_EFFORT, SMALL_MODEL, raw
from support.command import follower
from support.graph import Graph


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    """Its lines about one subject. It runs without ROS, and so waits for no camera."""
    monkeypatch.setitem(sys.modules, "rclpy", None)

    def about(subject, **values):
        if subject != "masks":  # Each call would run SAM.
            monkeypatch.setattr(checkup, "masks", lambda _: iter(()))
        params = tmp_path / "robot.yaml"
        values = {"naming": subject == "naming", **values}  # Each call would run SigLIP.
        values = {"store": str(tmp_path / "store"), "threads": 1, **values}
        params.write_text(f"/**: {{ros__parameters: {values}}}")
        result = follower("doctor", "--params", params)
        assert (result.status, result.errors) == (1, "")
        rows = [line.split(maxsplit=2) for line in result.output.splitlines()]
        assert rows[-1][:2] == ["warning", "camera"]
        return "\n".join(f"{level}: {text}" for level, name, text in rows if name == subject)

    return about


def test_a_missing_library_and_missing_ros_each_get_their_remedy(doctor, monkeypatch):
    monkeypatch.setitem(checkup._LIBRARIES, "absent_module", "absent-package")
    library, ros = doctor("interpreter").splitlines()
    assert library.endswith(f"{sys.executable} -m pip install absent-package")
    assert ros.startswith("problem: rclpy does not load")


@pytest.mark.parametrize(
    ("version", "distribution", "start"),
    [
        ("2", "humble", "problem: ROS Humble is not supported"),
        ("1", "noetic", "problem: ROS Noetic is not supported"),
        ("2", "rolling", "warning: This is ROS 2 Rolling; only Jazzy is tested."),
        ("2", "jazzy", "problem: rclpy does not load"),
    ],
)
def test_a_ros_other_than_jazzy_is_named(monkeypatch, version, distribution, start):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    monkeypatch.setenv("ROS_VERSION", version)
    monkeypatch.setenv("ROS_DISTRO", distribution)
    assert "{}: {}".format(*list(checkup.interpreter())[1]).startswith(start)


def test_a_numpy_with_the_reference_blas_gets_its_remedy(monkeypatch):
    monkeypatch.setattr("threadpoolctl.threadpool_info", list)
    assert list(checkup.interpreter())[1].text.endswith("apt install libopenblas0")


def test_a_missing_gpu_is_a_problem_only_when_asked_for(doctor, monkeypatch):
    monkeypatch.setattr(hardware, "has_nvidia_driver", lambda: False)
    assert doctor("device").startswith("ok: The models run on the CPU")
    assert doctor("device", device="cuda").startswith("problem: Parameter device is cuda, but")


def test_weights_are_tried_but_never_downloaded(doctor, tmp_path, monkeypatch):
    assert doctor("weights").startswith("ok: facebook/dinov2-small at 154 px")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert doctor("weights", backbone="resnet152", proposals="centre").startswith(
        "warning: resnet152 is not on"
    )
    assert not (tmp_path / "cache").exists()
    assert "no weights file" in doctor("weights", backbone="mine.pth", proposals="centre")


def test_a_vocabulary_is_read_unless_naming_is_off(doctor):
    assert doctor("naming", vocabulary="no.yaml").startswith("problem: Cannot read the vocabulary")
    assert doctor("naming", vocabulary="no.yaml", naming=False).startswith("ok: It is switched off")


@pytest.mark.parametrize(
    ("subject", "model"), [("boxes", hub.OWL_VIT), ("masks", hub.SAM), ("naming", hub.SIGLIP)]
)
def test_a_model_that_is_here_but_does_not_run_is_a_problem(
    doctor, tmp_path, monkeypatch, subject, model
):
    hub.find_model(model)
    assert doctor(subject).startswith(f"ok: {model.name}")
    folder = tmp_path / "models" / model.name
    folder.mkdir(parents=True)
    for file in model.files:
        (folder / file).write_text("cut short")
    monkeypatch.setenv(hub.FOLDER, str(tmp_path / "models"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert doctor(subject, backbone="absent.pth").startswith("problem: ")


def test_a_store_is_checked_for_place_embedder_and_damage(doctor, tmp_path):
    store = tmp_path / "store"
    assert "holds nothing yet" in doctor("store")
    assert not store.exists()
    assert "no folder that you can write" in doctor("store", store=f"{tmp_path}/robot.yaml/store")

    made_with = fingerprint(EmbedderSettings())
    fill(store, Stock([replace(looks.encounter("mug"), fingerprint=made_with)]), 20)
    assert doctor("store", max_store_mb=1) == f"ok: {store} is sound; objects: 2, encounters: 20."
    assert "follower memory reembed" in doctor("store", closer_look=False)

    (store / "recognition.db").write_bytes(b"rubbish" * 1000)
    assert doctor("store").startswith(f"problem: {store}/recognition.db is damaged")
    assert (store / "recognition.db").read_bytes() == b"rubbish" * 1000


def test_a_disk_too_small_for_the_store_is_pointed_out(doctor, tmp_path):
    limit = 2 * shutil.disk_usage(tmp_path).free >> 20
    assert "lower max_store_mb" in doctor("store", max_store_mb=min(limit, 10_000_000))


def test_the_camera_is_found_through_the_embedding_node_or_else_suggested(tmp_path):
    with Graph(tmp_path) as graph:
        publisher = graph.node.create_publisher(Image, "/lens/image_raw", BEST_EFFORT)
        frame = raw(np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8))
        graph.node.create_timer(0.1, lambda: publisher.publish(frame))
        lost = graph.follower("doctor", "--store", graph.store, "--topic", "/typo")
        assert lost.returncode == 1
        assert "/typo has 0 publishers: others publish /lens/image_raw" in lost.stdout

        node = graph.start(
            "embedding", "-r", "image:=/lens/image_raw", "-r", "depth:=/far", **SMALL_MODEL
        )
        node.wait_for_output("Watching")
        found = graph.follower("doctor", "--store", graph.store)
        assert found.returncode == 0, found.stdout
        assert "/lens/image_raw gives 64 x 48 frames" in found.stdout
        assert "no place in the map. No depth has come. /far has 0 publishers" in found.stdout
