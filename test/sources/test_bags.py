import random
import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
import yaml

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.errors import InvalidInput
from follower_ros.sources.opening import open_input
from support.bags import TOPIC, compressed, raw, write_bag, write_topics

FOLDERS = ["mcap", "sqlite3", "mcap-file", "sqlite3-file", "mcap-message", "sqlite3-message"]
FILES = ["ros1", "ros1-bz2", "ros1-lz4", "mcap1", "mcap1-lz4", "mcap2", "mcap2-zstd"]


def noise(count, side=40):
    pixels = np.random.default_rng(0).integers(0, 256, (count, side, side, 3), np.uint8)
    return [
        Observation.of(1700 * SECOND + i * SECOND // 10, image) for i, image in enumerate(pixels)
    ]


FRAMES = noise(60)
DEPTH = [raw(frame, encoding="16UC1", width=60) for frame in FRAMES[:2]]


def content(frames):
    return [(frame.stamp, frame.image.tobytes()) for frame in frames]


def storage_file(bag):
    return bag if bag.is_file() else next(f for f in bag.iterdir() if f.suffix != ".yaml")


@pytest.mark.parametrize("kind", FOLDERS + FILES)
def test_every_format_gives_the_recorded_pixels_with_the_cameras_stamps(tmp_path, kind):
    path = write_bag(tmp_path / "bag", FRAMES, kind)
    for opened in (open_input(path), open_input(storage_file(path))):
        assert content(opened.frames()) == content(FRAMES)
        assert (opened.topic, opened.expected_frames, opened.warnings) == (TOPIC, 60, [])
        assert next(opened.frames()).frame_id == "lens"


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "sqlite3-file", "mcap-message"])
@pytest.mark.parametrize("metadata", [None, "", "rosbag2_bagfile_information: {versi"])
def test_a_folder_is_read_without_usable_metadata(tmp_path, kind, metadata):
    path = write_bag(tmp_path / "bag", FRAMES, kind)
    (path / "metadata.yaml").unlink()
    if metadata is not None:
        (path / "metadata.yaml").write_text(metadata)
    assert content(open_input(path).frames()) == content(FRAMES)


@pytest.fixture(params=["mcap", "mcap-file"])
def split_bag(request, tmp_path):
    """Twelve parts, so that part 10 must come after part 9."""
    bag = tmp_path / "split"
    bag.mkdir()
    for part in range(12):
        frames = FRAMES[5 * part : 5 * part + 5]
        file = storage_file(write_bag(tmp_path / f"day_{part}", frames, request.param))
        file.rename(bag / file.name)
    listing = {"relative_file_paths": [file.name for file in bag.iterdir()]}
    (bag / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": listing}))
    return bag


def test_a_split_bag_is_read_in_order(split_bag):
    bag = open_input(split_bag)
    assert content(bag.frames()) == content(FRAMES)
    assert (bag.expected_frames, bag.warnings) == (60, [])


def test_a_split_bag_names_a_missing_part_and_an_empty_one(split_bag):
    next(split_bag.glob("day_3.*")).unlink()
    next(split_bag.glob("day_11.*")).write_bytes(b"")
    bag = open_input(split_bag)
    assert content(bag.frames()) == content(FRAMES[:15] + FRAMES[20:55])
    assert "lacks day_3" in bag.warnings[0]
    assert "day_11" in bag.warnings[1]


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "mcap-file", "sqlite3-file", *FILES])
@pytest.mark.parametrize("tail", [b"", bytes(8192)], ids=["cut", "zeros"])
def test_a_bag_cut_short_gives_its_beginning_with_a_warning(tmp_path, kind, tail):
    file = storage_file(write_bag(tmp_path / "bag", FRAMES, kind))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4] + tail)
    bag = open_input(file)
    read = content(bag.frames())
    assert 20 <= len(read) < 60
    # Zeros may complete the frame that was being written.
    assert read[:-1] == content(FRAMES)[: len(read) - 1]
    assert bag.damaged
    assert "cut short" in bag.warnings[0]


def test_a_ros1_bag_that_was_never_indexed_is_read(tmp_path):
    whole = write_bag(tmp_path / "bag", FRAMES, "ros1-lz4").read_bytes()
    at = whole.index(b"index_pos=") + len(b"index_pos=")
    index = int.from_bytes(whole[at : at + 8], "little")
    (tmp_path / "day.bag.active").write_bytes(whole[:at] + bytes(8) + whole[at + 8 : index])
    bag = open_input(tmp_path / "day.bag.active")
    assert content(bag.frames()) == content(FRAMES)
    assert bag.damaged


def test_frames_left_in_the_write_ahead_log_are_read(tmp_path):
    file = storage_file(write_bag(tmp_path / "bag", FRAMES[:5], "sqlite3"))
    later = storage_file(write_bag(tmp_path / "later", FRAMES[5:9], "sqlite3"))
    with closing(sqlite3.connect(file)) as recorder, closing(sqlite3.connect(later)) as source:
        recorder.execute("PRAGMA journal_mode = WAL")
        rows = source.execute("SELECT topic_id, timestamp, data FROM messages")
        recorder.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
        recorder.commit()
        shutil.copytree(tmp_path / "bag", tmp_path / "after_power_loss")
    assert content(open_input(tmp_path / "after_power_loss").frames()) == content(FRAMES[:9])


@pytest.mark.parametrize(
    "kind", ["sqlite3", "mcap-file", "ros1", "ros1-lz4", "mcap2", "mcap2-zstd"]
)
def test_any_damage_gives_frames_or_one_sentence(tmp_path, kind):
    file = storage_file(write_bag(tmp_path / "bag", noise(6, side=8), kind))
    whole, rng, outcomes = file.read_bytes(), random.Random(0), set()
    for _ in range(80):
        damaged = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))]) + 1])
        for _ in range(rng.randrange(12)):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        file.write_bytes(damaged)
        try:
            outcomes.add(len(list(open_input(file).frames())))
        except InvalidInput as error:
            assert str(file) in str(error)
            assert str(error).isprintable()
            outcomes.add("refused")
    assert {6, "refused"} <= outcomes


@pytest.mark.parametrize("kind", ["sqlite3", "sqlite3-file", "ros1", "mcap2-zstd"])
def test_memory_does_not_grow_with_the_bag(tmp_path, kind):
    path = write_bag(tmp_path / "bag", noise(300, side=160), kind)
    tracemalloc.start()
    try:
        assert sum(1 for _ in open_input(path).frames()) == 300
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < storage_file(path).stat().st_size / 4


def test_the_only_colour_topic_is_taken_beside_depth(tmp_path):
    topics = {"/depth": DEPTH, "/colour/compressed": [compressed(frame) for frame in FRAMES[:3]]}
    bag = open_input(write_topics(tmp_path / "bag", topics))
    assert bag.topic == "/colour/compressed"
    assert [frame.image.shape for frame in bag.frames()] == [(40, 40, 3)] * 3


def test_several_cameras_are_listed_and_one_can_be_picked(tmp_path):
    topics = {"/left": [raw(FRAMES[0])], "/right": [raw(FRAMES[1])], "/range": DEPTH}
    path = write_topics(tmp_path / "bag", topics)
    with pytest.raises(InvalidInput, match=r"--topic: /left \(.*/right \("):
        open_input(path)
    assert content(open_input(path, "right").frames()) == content(FRAMES[1:2])
    with pytest.raises(InvalidInput, match=r"no topic /middle\. Its topics: /left"):
        open_input(path, "/middle")
    with pytest.raises(InvalidInput, match=r"/range \(.*depth\) in .* no colour"):
        open_input(path, "/range")


def test_a_bag_of_depth_alone_is_named_as_such(tmp_path):
    with pytest.raises(InvalidInput, match="only depth images"):
        open_input(write_topics(tmp_path / "bag", {"/range": DEPTH}))


def test_padded_rows_are_honoured_and_a_corrupt_frame_is_counted(tmp_path):
    padded = np.pad(FRAMES[0].image.reshape(40, -1), ((0, 0), (0, 8))).tobytes()
    messages = [raw(FRAMES[0], data=padded, step=128), raw(FRAMES[1], data=b"abc"), raw(FRAMES[2])]
    bag = open_input(write_topics(tmp_path / "bag", {TOPIC: messages}))
    assert content(bag.frames()) == content([FRAMES[0], FRAMES[2]])
    assert "Skipped 1 of 3 frames" in bag.warnings[0]


def test_a_simulators_stamps_may_start_at_zero_while_its_recorder_has_the_date(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("support.bags._DELAY", 1_700_000_000 * SECOND)
    frames = [Observation.of(at * SECOND, FRAMES[0].image) for at in range(3)]
    assert content(open_input(write_bag(tmp_path / "bag", frames)).frames()) == content(frames)


def test_frames_without_a_stamp_get_the_time_of_recording(tmp_path):
    bag = open_input(write_bag(tmp_path / "bag", [Observation.of(0, FRAMES[0].image)]))
    assert next(bag.frames()).stamp > 0
    assert "are zero" in bag.warnings[0]


@pytest.mark.parametrize(("data", "cause"), [(b"", "is empty"), (b"<html>", "is not a ROS 1")])
def test_a_file_that_is_only_named_like_a_bag_is_refused(tmp_path, data, cause):
    (tmp_path / "a.mcap").write_bytes(data)
    with pytest.raises(InvalidInput, match=cause):
        open_input(tmp_path / "a.mcap")


@pytest.mark.parametrize(
    ("name", "topic", "count", "size"),
    [
        ("ros1/ctu/raw.bag", "/spot/camera/hand_color/image", 1, (480, 640)),
        ("ros1/ctu/compressed.bag", "/spot/camera/hand_color/image/compressed", 1, (480, 640)),
        ("ros1/roboto/tiny.bag", "/dvs/image_raw", 4, (260, 346)),
        ("ros2/ait/images", None, 3, (2, 2)),
    ],
)
def test_public_bags_give_their_frames(shared_data, name, topic, count, size):
    frames = open_input(shared_data / "bags" / name, topic).frames()
    assert [frame.image.shape[:2] for frame in frames] == [size] * count


@pytest.mark.parametrize(
    ("name", "topic", "cause"),
    [
        ("ros1/ctu/compressedDepth.bag", None, "only depth"),
        ("ros1/foxglove/example-bz2.bag", None, "/turtle1/pose .* 1344 messages"),
        ("ros1/foxglove/example-lz4.bag", None, "/turtle1/pose .* 1344 messages"),
        ("ros1/foxglove/no-messages.bag", None, "no topics"),
        ("mcap/lichtblick/custom-camera-model.mcap", None, "json, not ROS"),
        ("ros2/bagel/db3_zstd", None, "/rosout .* 6 messages"),
        ("ros2/rosbag2_mcap/talker", None, "/topic .* 10 messages"),
        ("ros2/rosbag2_sqlite3/talker", None, "/topic .* 10 messages"),
        ("ros2/rosbag2_mcap/wbag", None, "AAA .* 804 messages"),
        ("ros2/rosbag2_sqlite3/wbag", None, "AAA .* 804 messages"),
        ("ros2/rosbag2_sqlite3/empty_bag", None, "/rosout .* 0 messages"),
        ("ros2/rosbags_rs/test_bag_mcap", "/test/sensor_msgs/image", "its size needs"),
        ("ros2/rosbags_rs/test_bag_sqlite3", "/test/sensor_msgs/image", "its size needs"),
    ],
)
def test_public_bags_without_usable_frames_say_what_they_hold(shared_data, name, topic, cause):
    with pytest.raises(InvalidInput, match=cause):
        list(open_input(shared_data / "bags" / name, topic).frames())
