import resource
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, nullcontext

import numpy as np
import pytest

from follower_ros.errors import StoreError
from follower_ros.sources.timeline import Playhead
from follower_ros.storage.outbox import Outbox

CAMERA = "/robot/head"
PLAYHEAD = Playhead(CAMERA, 3, 17)
PUT_FOR_EVER = """
import itertools, pathlib, sys
from follower_ros.storage.outbox import Outbox
outbox = Outbox(pathlib.Path(sys.argv[1]), "/robot/head", 100_000)
for number in itertools.count(len(outbox)):
    outbox.put(b"%d " % number * 5000, outbox.playhead)
    print(number, flush=True)
"""


def opened(folder, limit=100_000):
    return closing(Outbox(folder, CAMERA, limit))


def drained(outbox):
    messages = []
    while outbox:
        number, message = outbox.first()
        messages.append(message)
        outbox.remove(number)
    return messages


@contextmanager
def full_disk():
    """No file of this process can be written to."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_messages_and_the_playhead_outlive_a_restart(tmp_path):
    with opened(tmp_path) as outbox:
        for message in (b"a", b"b", b"c"):
            outbox.put(message, PLAYHEAD)
        outbox.remove(outbox.first()[0])
    with opened(tmp_path) as outbox:
        assert (outbox.playhead, drained(outbox)) == (PLAYHEAD, [b"b", b"c"])


def test_a_replay_after_the_outbox_was_deleted_is_another_lap(tmp_path):
    with opened(tmp_path / "first") as first, opened(tmp_path / "second") as second:
        assert first.playhead.lap != second.playhead.lap


def test_past_its_limit_it_drops_the_oldest_even_one_being_sent(tmp_path):
    with opened(tmp_path, limit=2) as outbox:
        outbox.put(b"a", PLAYHEAD)
        being_sent, _ = outbox.first()
        outbox.put(b"b", PLAYHEAD)
        outbox.put(b"c", PLAYHEAD)
        outbox.remove(being_sent)
        assert (outbox.overflowed, drained(outbox)) == (1, [b"b", b"c"])


def test_on_a_full_disk_it_carries_on_and_catches_up_afterwards(tmp_path):
    with opened(tmp_path) as outbox:
        outbox.put(b"a", PLAYHEAD)
        outbox.put(b"b", PLAYHEAD)
        with full_disk():
            outbox.put(b"c", PLAYHEAD)
            outbox.remove(outbox.first()[0])
            outbox.tidy()
            first = outbox.first()[1]
        assert first == b"b" and "Cannot write" in outbox.problem
        outbox.tidy()
        assert not outbox.problem
    with opened(tmp_path) as outbox:
        assert drained(outbox) == [b"b", b"c"]


def test_it_acts_as_a_bounded_queue_whatever_the_disk_does(tmp_path):
    rng, expected = np.random.default_rng(0), []
    for _ in range(6):
        with opened(tmp_path, limit=4) as outbox:
            for _ in range(15):
                with full_disk() if rng.random() < 0.4 else nullcontext():
                    if expected and rng.random() < 0.4:
                        number, message = outbox.first()
                        assert message == expected.pop(0)
                        outbox.remove(number)
                    else:
                        expected = [*expected, rng.bytes(50)][-4:]
                        outbox.put(expected[-1], PLAYHEAD)
                assert len(outbox) == len(expected)


def test_delivered_pictures_leave_no_trace_in_any_file(tmp_path):
    def holds(text):
        return any(text in path.read_bytes() for path in tmp_path.iterdir())

    with opened(tmp_path) as outbox:
        for letter in b"abc":
            outbox.put(b"picture %c " % letter * 3000, PLAYHEAD)
        outbox.remove(outbox.first()[0])
        outbox.tidy()
        assert holds(b"picture b") and not holds(b"picture a")
        drained(outbox)
        outbox.tidy()
        assert not holds(b"picture")


def test_nothing_put_is_lost_to_kill_9(tmp_path):
    for puts in (1, 7, 20):
        command = [sys.executable, "-c", PUT_FOR_EVER, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            last = [int(writer.stdout.readline()) for _ in range(puts)][-1]
            writer.send_signal(signal.SIGKILL)
    with opened(tmp_path) as outbox:
        messages = drained(outbox)
    assert len(messages) > last >= 27
    assert messages == [b"%d " % number * 5000 for number in range(len(messages))]


def test_each_camera_has_a_file_that_one_process_holds(tmp_path):
    with opened(tmp_path), closing(Outbox(tmp_path, "/robot/hand", 1)):
        assert (tmp_path / "outbox-robot.hand.db").exists()
        with pytest.raises(StoreError, match="Another process"):
            Outbox(tmp_path, CAMERA, 1)
