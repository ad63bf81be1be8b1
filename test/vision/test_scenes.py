"""Rendered tables through the real proposer, backbone and recognizer."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import OBJECT_LIKE, PHOTOS, SECOND
from follower_ros.core.identity import new_id
from follower_ros.core.observation import Observation
from follower_ros.core.turning import turned, turned_box
from follower_ros.errors import Unavailable
from follower_ros.models import hub
from follower_ros.models.box_model import BoxModel
from follower_ros.models.settings import RuntimeSettings
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.verifier import Verifier
from follower_ros.sources.opening import open_input
from follower_ros.tools.synthetic.table import Table, photos, pinhole, viewpoint
from follower_ros.tools.synthetic.things import cast
from follower_ros.tools.synthetic.tour import Tour, Visit
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.capture import Pointer
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.model_queue import ModelQueue
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.overlap import box_iou, corners_of, inside
from follower_ros.vision.pooling import encounter_of, pool
from follower_ros.vision.rotations import with_rotated_embeddings
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.stream import Stream, open_stream
from support.precisions import precisions

THINGS = cast(5)
TABLE = Table.laid(THINGS)
PICTURE = TABLE.picture(viewpoint(), pinhole())
SETTINGS = EmbeddingSettings()


@pytest.fixture(scope="module")
def loaded():
    return open_stream(SETTINGS, "camera")


@pytest.fixture
def stream(loaded):
    return Stream(loaded.embedder, loaded.proposer, SETTINGS, "camera")


@pytest.fixture(scope="module", params=precisions())
def embedder(request):
    return Embedder(replace(SETTINGS, device="cpu", precision=request.param))


@pytest.fixture
def in_each_precision(stream, embedder):
    """Of the backbone. Compiling the proposer in each would take minutes."""
    stream.embedder, stream.models = embedder, ModelQueue(embedder.embed)


def on(things, truth):
    return [one for one in things if box_iou(one.box, truth.box) >= 0.5]


def lesson(stream, images):
    crops = [stream.subject_of(Observation.of(0, image)) for image in images]
    return pool(crops, id=new_id(), source=PHOTOS, fingerprint=stream.embedder.fingerprint)


def pool_of(stream, images):
    frames = [Observation.of(0, image) for image in images]
    return encounter_of(stream.embedder, frames, id=new_id(), source=PHOTOS)


def test_each_thing_gets_one_object_like_box_and_the_room_gets_none(stream):
    likely = [one for one in stream.proposer.find(PICTURE.image) if not one.doubtful]
    assert [len(on(likely, truth)) for truth in PICTURE.truths] == [1] * len(likely)
    bare = Table().picture(viewpoint(), pinhole()).image
    assert all(one.doubtful for one in stream.proposer.find(bare))


def test_pytorch_proposes_what_openvino_does(stream):
    theirs = SceneProposer(BoxModel(PHRASES, RuntimeSettings("cpu", "torch"))).find(PICTURE.image)
    ours = [one for one in stream.proposer.find(PICTURE.image) if not one.doubtful]
    assert min(max(box_iou(one.box, other.box) for other in theirs) for one in ours) > 0.85


@pytest.mark.usefixtures("in_each_precision")
def test_under_a_moving_camera_each_thing_keeps_its_track_and_becomes_one_object(stream):
    tour, robot = Tour([Visit(TABLE, 3.5)]), Recognizer(RecognitionSettings())
    tracks = {thing: [] for thing in THINGS}
    for frame in tour.frames():
        encounters, sightings = stream.push(frame)
        for encounter in encounters:
            robot.observe(encounter)
        for truth in tour.truths(frame.stamp):
            tracks[truth.thing].append(on(sightings, truth)[0].track)
    finals = stream.close()
    for encounter in finals:
        robot.observe(encounter)
    assert [len(set(own)) for own in tracks.values()] == [1] * len(THINGS)
    assert stream.keyframes <= 5
    assert len(robot.memory.objects) == len(THINGS)
    assert all(encounter.objectness >= OBJECT_LIKE for encounter in finals)


def test_a_still_scene_takes_one_keyframe_and_its_things_stay_in_view(stream):
    rng = np.random.default_rng(0)
    noisy = [(PICTURE.image + rng.normal(0, 2, (480, 640, 3))).clip(0, 255) for _ in range(3)]
    finals = []
    for number in range(80):
        image = noisy[number % 3].astype(np.uint8)
        encounters, sightings = stream.push(Observation.of((10 + number) * SECOND // 10, image))
        finals += (one for one in encounters if one.final)
    assert stream.keyframes == 1
    assert len(finals) == len(THINGS)
    assert all(on(sightings, truth) for truth in PICTURE.truths)


def test_while_the_picture_slides_keyframes_are_rare_but_a_new_thing_gets_one_at_once(stream):
    before = TABLE.removed(THINGS[0]).picture(viewpoint(), pinhole()).image
    for step, image in enumerate([before] * 25 + [PICTURE.image]):
        assert stream.keyframes == min(step, 1)
        slid = np.ascontiguousarray(image[:, 25 - step : 615 - step])
        update = stream.push(Observation.of((10 + step) * SECOND // 10, slid))
    (new,) = (truth for truth in PICTURE.truths if truth.thing == THINGS[0])
    assert on(update.sightings, new)


@pytest.mark.usefixtures("in_each_precision")
def test_a_thing_that_was_found_upright_is_the_same_object_to_a_rolled_camera(stream):
    robot = Recognizer(RecognitionSettings(asking="never"))
    for turns in (0, 1):
        for step in range(10):
            stamp = (100 * turns + step + 1) * SECOND // 5
            update = stream.push(Observation.of(stamp, turned(PICTURE.image, turns)))
            for encounter in update.encounters:
                robot.observe(encounter)
        for encounter in stream.close():
            robot.observe(encounter)
    assert len(robot.memory.objects) == len(THINGS) <= len(robot.memory.assignments) - 4


@pytest.mark.parametrize("seed", range(4))
def test_no_part_of_a_thing_on_its_side_comes_near_being_a_thing(stream, seed):
    """A little noise moves the scores as another processor's rounding does."""
    noise = np.random.default_rng(seed).normal(0, 1, PICTURE.image.shape)
    image = turned((PICTURE.image + noise).clip(0, 255).astype(np.uint8), 1)
    truths = [turned_box(truth.box, (640, 480), 1) for truth in PICTURE.truths]
    for one in stream.proposer.find(image):
        is_part = inside(corners_of([one.box]), corners_of(truths)).max() > 0.8
        if is_part and max(box_iou(one.box, truth) for truth in truths) < 0.5:
            assert one.score < 0.4


def test_swings_of_exposure_and_a_knock_make_no_more_objects_and_no_question(stream):
    robot = Recognizer(RecognitionSettings())
    gains = [0.08, 0.14, 0.25, 0.45, 0.8, 1.4, 1.9, 1.9, 1.4, 1, 1, 1]
    images = [cv2.convertScaleAbs(PICTURE.image, alpha=gain) for gain in gains]
    images += [cv2.blur(PICTURE.image, (35, 5))] * 3 + [PICTURE.image] * 2
    images += [PICTURE.image // 2] * 2 + [PICTURE.image] * 5
    frames = (Observation.of((4 + n) * SECOND // 4, image) for n, image in enumerate(images))
    encounters = [one for frame in frames for one in stream.push(frame).encounters]
    for encounter in encounters + stream.close():
        robot.observe(encounter)
    assert len(robot.memory.objects) == len(robot.memory.assignments) == len(THINGS)
    assert not robot.memory.questions


@pytest.mark.usefixtures("in_each_precision")
def test_things_taught_by_close_ups_are_named_or_maybes_and_a_stranger_is_neither(stream, describe):
    robot = Recognizer(RecognitionSettings(), verifier=Verifier(describe))
    for thing in THINGS[:4]:
        teach(robot, lesson(stream, photos(thing, 3, seed=1)), thing.name)
    things = stream.examine(Observation.of(0, PICTURE.image), "picture")
    found = [update.recognitions[0] for update in robot.recognize_together(things)]
    truths = {truth.thing.name: truth.box for truth in PICTURE.truths}
    for thing in THINGS:
        [own] = [
            one for one in found if box_iou(one.encounter.latest.box, truths[thing.name]) > 0.7
        ]
        assert (own.name or own.maybe) == (thing.name if thing in THINGS[:4] else "")
    named = [one for one in found if one.name]
    assert len(named) >= 2
    assert all(box_iou(one.encounter.latest.box, truths[one.name]) > 0.7 for one in named)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.usefixtures("in_each_precision")
def test_a_taught_thing_is_named_on_its_side_and_upside_down(stream, turns, describe):
    robot = Recognizer(RecognitionSettings(), verifier=Verifier(describe))
    for thing in THINGS:
        taught = pool_of(stream, photos(thing, 2, seed=1))
        teach(robot, with_rotated_embeddings(stream.embedder, taught), thing.name)
    shown = [pool_of(stream, [turned(photos(thing, 1, seed=2)[0], turns)]) for thing in THINGS]
    names = [robot.recognize(one).recognitions[0].name for one in shown]
    assert names == [thing.name for thing in THINGS]


def test_a_cluttered_photo_is_of_the_thing_nearest_its_middle(stream):
    table = Table().added(THINGS[0], 0, 0).added(THINGS[1], -0.3, 0.1).added(THINGS[2], 0.3, 0.1)
    image, _, truths = table.picture(viewpoint(), pinhole())
    (middle,) = (truth for truth in truths if truth.thing == THINGS[0])
    assert on([stream.subject_of(Observation.of(0, image))], middle)


@pytest.mark.parametrize("by", ["track", "box"])
def test_a_capture_holds_only_the_thing_that_was_pointed_at(stream, by):
    tour = Tour([Visit(TABLE, 1.0)])
    first, *rest = tour.frames()
    truth = max(tour.truths(first.stamp), key=lambda one: one.box.x)
    (seen,) = on(stream.push(first).sightings, truth)
    stream.start_capture("lesson", Pointer(seen.track) if by == "track" else Pointer(box=truth.box))
    for frame in rest:
        stream.push(frame)
    for view in stream.stop_capture(rest=False).views:
        assert on([view], next(t for t in tour.truths(view.stamp) if t.thing == truth.thing))


def test_a_capture_waits_for_a_thing_rather_than_take_the_room(stream):
    bare = Table().picture(viewpoint(), pinhole()).image
    stream.start_capture("lesson")
    for number, image in enumerate([bare] * 3 + [PICTURE.image] * 5):
        stream.push(Observation.of((6 + number) * SECOND // 6, image))
    views = stream.stop_capture(rest=False).views
    assert any(on(views, truth) == list(views) for truth in PICTURE.truths)


def test_a_thing_that_is_held_up_is_stored_and_its_hand_is_not(stream, shared_data):
    frames = list(open_input(shared_data / "videos" / "cup.mp4").frames())[:100]
    encounters = [one for frame in frames for one in stream.push(frame).encounters]
    finals = [one for one in encounters + stream.close() if one.final]
    images = {frame.stamp: frame.image for frame in frames}
    assert finals
    for view in (view for one in finals for view in one.views):
        x, y, width, height = view.box
        black = images[view.stamp][y : y + height, x : x + width].max(axis=2) < 70
        assert black.mean() > 0.2  # The cup is, and the hand and the wall are not.


def test_a_missing_proposer_is_one_line_with_a_remedy_and_centre_needs_none(monkeypatch):
    def absent(model):
        raise Unavailable(f"{model.name} is not on this machine.")

    monkeypatch.setattr(hub, "OWL_VIT", replace(hub.OWL_VIT, revision="absent"))
    find = hub.find_model
    monkeypatch.setattr(hub, "find_model", lambda m: absent(m) if m is hub.OWL_VIT else find(m))
    with pytest.raises(Unavailable, match=r"owlvit.* is not on this machine\. With proposals set"):
        open_stream(SETTINGS, "camera")
    assert open_stream(replace(SETTINGS, proposals="centre"), "camera").proposer.description == ""
