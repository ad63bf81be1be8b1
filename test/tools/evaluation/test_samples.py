import gc

import pytest

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.sources.labels import Span
from follower_ros.sources.opening import open_input
from follower_ros.tools.evaluation import cache, perception
from follower_ros.tools.evaluation.perception import Perception, survey
from follower_ros.tools.evaluation.samples import anonymous, labelled_samples
from follower_ros.tools.synthetic.footage import Footage, cast
from follower_ros.vision.camera_settings import EmbeddingSettings
from support.bags import TOPIC, raw, write_bag, write_topics
from support.points import point

SETTINGS = EmbeddingSettings(input_size=70, threads=1)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda name: tmp_path / name)


def footage(seconds):
    return Footage(cast(1), seconds=seconds, rate=10, size=(64, 48), start=100 * SECOND)


def span(start, end, row=0):
    return Span(round((100 + start) * SECOND), round((100 + end) * SECOND), "cup", row=row)


def test_a_short_span_gets_every_frame_a_long_one_the_live_rate_and_an_empty_one_a_warning(
    tmp_path,
):
    bag, warnings = open_input(write_bag(tmp_path / "bag", footage(6).frames())), []
    spans = [span(0, 0.6), span(0.61, 0.69, row=3), span(1, 6)]
    short, long = labelled_samples([bag], SETTINGS, spans, warnings.append)
    assert (short.encounter.frames, long.encounter.frames) == (6, 5 * SETTINGS.max_rate)
    assert (len(short.frames), len(long.frames)) == (6, 5)
    assert warnings == ["The span in row 3 holds no readable frame, and is left out."]


def test_a_corrupt_frame_is_skipped_and_told_of_from_the_cache_too(tmp_path):
    first, *others = footage(1).frames()
    path = write_topics(tmp_path / "bag", {TOPIC: [raw(first, data=b"x"), *map(raw, others)]})
    for _ in range(2):
        bag, warnings = open_input(path), []
        survey(bag, cache.Cache(SETTINGS, warnings.append))
        outputs = Perception(SETTINGS, warnings.append).watch([bag])
        (labelled,) = labelled_samples([bag], SETTINGS, [span(0, 1)], warnings.append)
        assert [output.frame for output in outputs] == list(range(1, 10))
        assert (labelled.encounter.frames, bag.extent.frames) == (9, 10)
        assert [warning[:22] for warning in warnings] == ["Skipped 1 of 10 frames"]


def test_a_watched_recording_is_in_memory_a_part_at_a_time(tmp_path, monkeypatch):
    def alive():
        gc.collect()
        return sum(type(one) is Encounter for one in gc.get_objects())

    monkeypatch.setattr(perception, "_FRAMES_A_PART", 3)
    bag, before = open_input(write_bag(tmp_path / "bag", footage(2).frames())), alive()
    outputs = Perception(SETTINGS.updated({"proposals": "centre"}), pytest.fail).watch([bag])
    assert alive() == before
    assert [output.frame for output in outputs] == list(range(20))
    assert sum(len(output.encounters) for output in outputs) > 1


def test_the_robots_region_is_what_is_embedded(tmp_path):
    bag = open_input(write_bag(tmp_path / "bag", footage(0.2).frames()))
    whole, part = (
        labelled_samples([bag], settings, [span(0, 1)], pytest.fail)[0].encounter
        for settings in (SETTINGS, SETTINGS.updated({"region_x": 24}))
    )
    assert (whole.frame_size, part.frame_size) == ((64, 48), (40, 48))


def test_new_ids_keep_what_was_side_by_side_and_what_went_on_from_what():
    a, b = point(0, id="a", visible_with=("b",)), point(1, id="b", visible_with=("a",))
    first, second, third = anonymous([a, b, point(0, id="c", continues="a")], "salt")
    assert len({first.id, second.id, third.id} - set("abc")) == 3
    assert (first.visible_with, second.visible_with) == ((second.id,), (first.id,))
    assert (first.continues, third.continues) == ("", first.id)
