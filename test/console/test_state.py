import pytest

from follower_ros.console.state import LiveState


@pytest.fixture
def live():
    now = [100.0]
    live = LiveState("/a", lambda: now[0])
    live.now = now
    return live


def note(live, encounter, revision=1, **fields):
    record = {"encounter_id": encounter, "revision": revision, "final": True, "revised": False}
    record |= {"object_id": "mug", "name": "my diary", "status": "known", "decided_by": "system"}
    live.add_recognition(record | {"distance": 0.1, "confidence": 0.9} | fields)


def held(live):
    return [(r["encounter_id"], r["revision"]) for r in live.snapshot()["recognitions"]]


def test_an_answer_revises_an_encounter_without_making_it_the_latest(live):
    note(live, "old")
    note(live, "new")
    note(live, "old", 2, revised=True)
    assert held(live) == [("new", 1), ("old", 2)]


def test_neither_a_rename_nor_a_provisional_recognition_is_just_seen(live):
    note(live, "from last week", 2, revised=True)
    note(live, "open", final=False)
    assert held(live) == []


def test_no_name_is_kept_and_a_forgotten_object_leaves_nothing(live):
    note(live, "pruned")
    note(live, "kept")
    note(live, "other", object_id="ball")
    assert "diary" not in repr(vars(live))
    note(live, "kept", 2, object_id="", decided_by="operator", revised=True)
    assert held(live) == [("other", 1)]
    assert live.snapshot()["counts"]["erasures"] == 1


def test_only_the_latest_recognitions_are_kept(live):
    for number in range(1000):
        note(live, number)
    assert held(live)[0] == (999, 1)
    assert len(held(live)) < 100


def test_a_frame_is_given_once_with_its_cameras_sightings_and_dropped_when_stale(live):
    live.add_frame("/a/left", b"left picture")
    live.add_frame("/a/right", b"right picture")
    live.set_sightings("/a/left", [{"track": "1"}])
    arrived, jpeg, sightings = live.frame("/a/left", 0)
    assert (jpeg, sightings) == (b"left picture", [{"track": "1"}])
    assert live.frame("/a/right", 0).sightings == []
    assert live.frame("/a/left", arrived) is None
    live.now[0] += 60
    live.viewed_cameras()
    assert "picture" not in repr(vars(live))


def test_a_camera_is_viewed_only_while_its_frames_are_asked_for(live):
    live.add_health({"name": "/a/left"})
    assert not live.viewed_cameras()
    live.frame("/a/left", 0)
    live.frame("no such node", 0)
    assert live.viewed_cameras() == {"/a/left"}
    live.now[0] += 60
    assert not live.viewed_cameras()
