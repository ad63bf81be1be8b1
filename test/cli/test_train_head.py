from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from follower_ros.classes.head import read_head
from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.encounter import CLASS
from follower_ros.recognition.changes import changes_after
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.teaching import teach
from follower_ros.storage.class_store import ClassStore
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.tools.synthetic.footage import Thing, jpeg, view
from support import kinds, looks
from support.command import follower

BRIEFLY = ("--steps", 20, "--dimensions", 8)


def test_a_head_from_what_the_operator_said_serves_the_store_while_it_is_in_use(tmp_path):
    head = tmp_path / "heads" / "head.safetensors"
    with MemoryStore(tmp_path) as memory, closing(ClassStore(tmp_path)) as classes:
        recognizer = Recognizer(RecognitionSettings(), memory)
        for kind, number in ((kind, number) for kind in ("mug", "ball") for number in range(5)):
            made, block = looks.encounter(f"{kind} {number}"), kinds.vector(kind, number)
            made = replace(made, blocks={**made.blocks, CLASS: block.astype(np.float16)})
            teach(recognizer, made, f"{kind} {number}", kind)
        guessed = looks.encounter("a stranger")
        blocks = {**guessed.blocks, CLASS: kinds.vector("mug", 9).astype(np.float16)}
        recognizer.observe(replace(guessed, blocks=blocks))
        assert len(recognizer.memory.objects) == 11
        log = changes_after(recognizer.memory, 0, 100), memory.id, looks.FINGERPRINT
        Restructurer(ClassSettings(), classes).restore(*log)
        reply = follower("train-head", tmp_path, "--out", head, *BRIEFLY)
        assert "10 examples of 2 classes" in reply.output
        assert "1.000 with one" in reply.output
        core = Restructurer(ClassSettings(head=str(head)), classes)
        core.restore(*log)
    ball = core.taxonomy.find("ball").id
    assert core.classifier.statistics[ball].mean.shape == (8,)
    assert core.classifier.classify(ObjectSummary("", kinds.vector("ball", 99)))[0] == ball


def test_a_head_from_a_folder_is_for_the_robots_embedder(tmp_path):
    for kind in ("mug", "ball"):
        (tmp_path / "photos" / kind).mkdir(parents=True)
        for number in range(2):
            photo = tmp_path / "photos" / kind / f"IMG {number}.JPG"
            photo.write_bytes(jpeg(view(Thing(kind, number), 0)))
    (tmp_path / "p.yaml").write_text("embedding: {ros__parameters: {input_size: 70}}")
    arguments = ("--out", tmp_path / "head", "--params", tmp_path / "p.yaml", *BRIEFLY)
    assert "4 examples" in follower("train-head", tmp_path / "photos", *arguments).output
    head = read_head(str(tmp_path / "head"))
    assert (head.weights.shape, "70px" in head.fingerprint) == ((384, 8), True)


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [("", (), "is no store"), ("gone", (), "No such file"), ("", ("--device", "tpu"), "one of")],
)
def test_bad_input_is_named_and_writes_no_head(tmp_path, source, flags, cause):
    reply = follower("train-head", tmp_path / source, "--out", tmp_path / "head", *flags)
    assert (reply.status, cause in reply.errors) == (2, True)
    assert not (tmp_path / "head").exists()
