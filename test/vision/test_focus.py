"""What the detector is shown, and when. The mug and the face are found by their colours."""

import numpy as np
import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Observation
from follower_ros.models.tiles import tiles_of
from follower_ros.vision.focus import in_focus
from follower_ros.vision.scene import rate_gain
from support.mug_and_face import opened, pure

TEXTURE = np.random.default_rng(0).integers(60, 160, (30, 40, 1)).repeat(16, 0).repeat(16, 1)
ROOM = TEXTURE.repeat(3, 2).astype(np.uint8)
WHOLE = 24 * 18


def with_patches(*patches):
    image = ROOM.copy()
    for (x, y, width, height), channel in patches:
        image[y : y + height, x : x + width] = 255 * np.eye(3)[channel]
    return image


def play(*images):
    """A third of a second each, which is less than lies between two whole keyframes."""
    stream, updates = opened(), []
    for number, image in enumerate(image for image in images for _ in range(5)):
        updates.append(stream.push(Observation.of(SECOND + number * SECOND // 15, image)))
    return stream, updates, stream.proposer._model.counts


def test_a_thing_that_enters_is_boxed_in_that_very_frame_from_a_few_tiles():
    mug = Box(400, 300, 60, 80)
    _, updates, counts = play(ROOM, with_patches((mug, 0)))
    assert not updates[4].sightings
    assert updates[5].sightings[0].box == pytest.approx(mug, abs=3)
    assert counts[0] == WHOLE and counts[1] <= WHOLE / 4


def test_a_track_outside_the_spot_is_not_missed():
    stream, updates, counts = play(
        with_patches((Box(50, 50, 60, 80), 0)),
        with_patches((Box(50, 50, 60, 80), 0), (Box(400, 300, 60, 80), 2)),
    )
    assert min(counts) < WHOLE
    assert len({update.sightings[0].track for update in updates}) == 1
    assert [track.misses for track in stream._flow_tracker._tracks] == [0]


def test_a_spot_with_a_person_in_it_is_looked_at_again_with_the_whole_frame():
    held = (Box(400, 300, 60, 80), 0), (Box(410, 268, 40, 30), 1)
    stream, _, counts = play(ROOM, with_patches(*held))
    assert counts[1] < counts[2] == WHOLE
    assert stream.embedder.shown
    assert not any(pure(crop, 1).any() for crop in stream.embedder.shown)


@pytest.mark.parametrize("seed", range(10))
def test_every_pixel_with_detail_is_run_or_painted_over_and_a_bare_wall_is_neither(seed):
    rng, image = np.random.default_rng(seed), np.full((576, 768, 3), 200, np.uint8)
    image[:288] = rng.integers(256, size=(288, 768, 3))
    corner = rng.integers(0, 250, 2)
    tiles, unchecked = in_focus(tiles_of(image), np.r_[corner, corner + 90][None], (768, 576))
    seen = np.isin(np.arange(24 * 18), tiles.patch_indices).reshape(18, 24).astype(int)
    assert seen[corner[1] // 32 + 1, corner[0] // 32 + 1]
    for x, y, width, height in np.array(unchecked) // 32:
        seen[y : y + height, x : x + width] += 1
    assert (seen[:9] == 1).all() and not seen[14:].any()


@pytest.mark.parametrize(("seconds", "gain"), [(0.001, 32), (0.008, 32), (0.06, 4), (2.0, 1)])
def test_a_gpus_rate_follows_its_time(seconds, gain):
    assert rate_gain(seconds) == gain


def test_on_a_quick_gpu_every_frame_of_a_moving_camera_is_a_keyframe():
    stream = opened()
    stream.proposer.keyframe_rate *= rate_gain(0.008)
    for number in range(30):
        stream.push(Observation.of(SECOND + number * SECOND // 30, np.roll(ROOM, 4 * number, 1)))
    assert stream.keyframes == 30
