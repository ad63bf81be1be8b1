import pytest

from follower_ros.console.watch import Watch


@pytest.fixture
def watch():
    watch = Watch("/a", lambda: watch.now)
    watch.now = 100.0
    return watch


def note(watch, encounter, revision, final=True):
    watch.add_recognition({"encounter_id": encounter, "revision": revision, "final": final})


def held(watch):
    return [(r["encounter_id"], r["revision"]) for r in watch.state()["recognitions"]]


def test_an_answer_revises_an_encounter_without_making_it_the_latest(watch):
    note(watch, "old", 1)
    note(watch, "new", 1)
    note(watch, "old", 2)
    assert held(watch) == [("new", 1), ("old", 2)]


def test_a_late_provisional_recognition_does_not_replace_a_final_one(watch):
    note(watch, "a", 3)
    note(watch, "a", 4, final=False)
    assert held(watch) == [("a", 3)]


def test_only_the_latest_recognitions_are_kept(watch):
    for number in range(1000):
        note(watch, number, 1)
    assert held(watch)[0] == (999, 1)
    assert len(held(watch)) < 100


def test_a_frame_is_given_once_for_its_camera_and_never_when_stale(watch):
    watch.add_frame("left", b"l")
    watch.add_frame("right", b"r")
    arrived, jpeg = watch.frame("left", 0)
    assert (jpeg, watch.frame(None, 0)[1]) == (b"l", b"r")
    assert watch.frame("left", arrived) is None
    watch.now += 60
    assert watch.frame(None, 0) is None


def test_it_is_watched_only_while_frames_are_asked_for(watch):
    assert not watch.watched
    watch.frame(None, 0)
    assert watch.watched
    watch.now += 60
    assert not watch.watched
