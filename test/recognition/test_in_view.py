from follower_ros.core.encounter import Box
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.in_view import InView, Verdict, worth_reporting


def frame(*encounter_ids):
    return [Sighting(1, "cam", "lens", (64, 48), Box(0, 0, 9, 9), i, i) for i in encounter_ids]


def known(encounter_id, object_id, name, confidence=0.9, final=False):
    return Verdict(encounter_id, final, "known", object_id, name, confidence)


def test_of_two_boxes_that_claim_one_object_the_surer_has_its_name():
    view = InView()
    view.note(known("a", "1", "mug", 0.7))
    view.note(known("b", "1", "mug", 0.8))
    assert [s.name for s in view.named(frame("a", "b", "unheard"))] == ["", "mug", ""]
    assert view.named(frame("a"))[0].name == "mug"


def test_a_rename_reaches_a_box_whose_own_encounter_is_not_announced_again():
    view = InView()
    view.note(known("here", "1", "mug"))
    view.named(frame("here"))
    view.note(known("elsewhere", "1", "my cup", final=True))
    assert view.named(frame("here"))[0].name == "my cup"


def test_a_thing_that_stays_in_view_keeps_its_name_however_much_else_passes():
    view = InView()
    view.note(known("still", "1", "mug", final=True))
    view.named(frame("still"))
    for number in range(3000):
        view.note(known(str(number), "2", ""))
    view.note(known("still", "2", ""))  # a late provisional word
    assert view.named(frame("still"))[0].name == "mug"


def test_an_empty_scene_is_not_reported():
    view = InView()
    view.note(Verdict("wall", False, "ignored", "", "", 0.9))
    assert [s.track for s in worth_reporting(view.named(frame("wall", "new")))] == ["new"]


def test_only_a_change_of_name_in_view_is_news():
    view = InView()
    view.named(frame("here"))
    assert not view.is_news(known("elsewhere", "1", "mug"))
    assert not view.is_news(known("here", "2", ""))
    assert view.is_news(known("here", "1", "mug"))
    view.note(known("here", "1", "mug"))
    assert not view.is_news(known("here", "1", "mug", 0.99))
