"""The stream's rules, on flat colours. The last tests use the real backbone and real pictures."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.errors import Conflict, Unavailable
from follower_ros.sources.opening import open_input
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.timeline import Playhead
from follower_ros.vision.camera_settings import EmbeddingSettings, StreamSettings
from follower_ros.vision.capture import Pointer
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.proposals import CentreProposer, DetectorProposer
from follower_ros.vision.stream import Stream
from support import back_to_back, looks

PERIOD = SECOND // 30
RED, GREEN, BLUE = range(3)
LEFT, RIGHT = Box(10, 20, 40, 50), Box(75, 20, 40, 50)
_TEXTURE = np.random.default_rng(0).integers(0, 2, (24, 32)).repeat(4, 0).repeat(4, 1)


class ByColour:
    """Takes an image for the thing that its strongest colour names."""

    fingerprint = looks.FINGERPRINT

    def __init__(self, noise=0.0):
        self.batches, self.noise, self.error = [], noise, None

    def embed(self, images):
        if images and self.error:
            raise self.error
        self.batches += [images] if images else []
        things = [int(image.pixels.sum(axis=(0, 1)).argmax()) for image in images]
        seed = len(self.batches) if self.noise else 0
        return [looks.embedding_of(*looks.frame(t, seed=seed, noise=self.noise)) for t in things]


def picture(colour, shift=0):
    image = np.zeros((96, 128, 3), np.uint8)
    image[..., colour] = 100 + 100 * np.roll(_TEXTURE, shift, axis=1)
    return image


def moving(colour, seconds):
    return [picture(colour, shift) for shift in range(round(30 * seconds))]


class Run:
    def __init__(self, noise=0.3, playhead=None, **changes):
        self.embedder = ByColour(noise)
        self.stream = Stream(
            self.embedder, CentreProposer(), StreamSettings(**changes), "camera", playhead
        )
        self.stamp, self.decoded, self.encounters = 100 * SECOND, 0, []

    def play(self, images, period=PERIOD, detections=None):
        self.stream.proposer = CentreProposer() if detections is None else DetectorProposer()
        for image in images:
            self.stamp += period

            def decode(image=image):
                self.decoded += 1
                return image

            update = self.stream.push(Observation(self.stamp, decode, "lens", detections or ()))
            self.encounters += update.encounters
            self.sightings = update.sightings
        return self

    def close(self):
        self.encounters += self.stream.close()
        return self.finals

    @property
    def finals(self):
        return [encounter for encounter in self.encounters if encounter.final]


def test_a_change_of_appearance_cuts_and_is_published_with_its_first_frames():
    run = Run().play(moving(RED, 2.1))
    appeared = run.stamp + PERIOD
    first, second = run.play(moving(GREEN, 2)).close()
    assert first.end < appeared <= second.start <= appeared + PERIOD
    revisions = [(e.revision, e.final) for e in run.encounters if e.id == second.id]
    assert revisions == [(n, n == second.frames) for n in range(second.frames + 1)]


def test_something_that_passes_cuts_nothing_and_is_not_remembered():
    run = Run().play(moving(RED, 1) + moving(GREEN, 0.2) + moving(RED, 1))
    assert len(run.close()) == 1
    assert len({encounter.id for encounter in run.encounters}) == 2


def test_a_long_look_is_cut_at_the_maximum_length():
    finals = Run(noise=0.6, max_seconds=2.0).play(moving(RED, 5.5)).close()
    assert len(finals) == 3 and all(e.end - e.start <= 2 * SECOND for e in finals)


def test_a_still_scene_is_one_encounter_despite_noise_and_flicker():
    rng = np.random.default_rng(0)
    noisy = ((picture(RED) + 20) * rng.uniform(0.9, 1.1) for _ in range(16))
    frames = [np.clip(f + rng.normal(0, 8, f.shape), 0, 255).astype(np.uint8) for f in noisy]
    run = Run().play(itertools.islice(itertools.cycle(frames), 900))
    assert len(run.finals) == 1, "it is committed without waiting for the scene to change"
    assert len(run.close()) == 1 and run.stream.embedded < 10


def test_motion_that_shows_nothing_new_begins_no_more_encounters():
    assert len(Run(noise=0.0).play(moving(RED, 25)).close()) == 1


@pytest.mark.parametrize("rate", [1.0, 4.0, 30.0])
def test_no_more_is_embedded_or_decoded_than_the_rate_needs(rate):
    run = Run(max_rate=rate).play(moving(RED, 4))
    assert 0.7 * 4 * rate <= run.stream.embedded <= 4 * rate + 2
    assert run.decoded == (120 if rate == 30 else 60)


def test_blurred_frames_are_passed_over_but_not_for_ever():
    def blurred(images):
        return [cv2.blur(image, (5, 5)) for image in images]

    run = Run().play(moving(RED, 1))
    before = run.stream.embedded
    assert run.play(blurred(moving(RED, 1.4)[30:])).stream.embedded == before
    assert run.play(blurred(moving(RED, 2.4)[42:])).stream.embedded > before


@pytest.mark.parametrize("jump", [2 * SECOND, -3 * SECOND, -101 * SECOND])
def test_a_gap_or_a_loop_closes_the_encounter(jump):
    run = Run().play(moving(RED, 1))
    run.stamp += jump
    first, second = run.play(moving(RED, 1)).close()
    assert first.id != second.id and first.frames == second.frames


def test_a_changed_resolution_closes_the_encounter():
    finals = Run().play(moving(RED, 1) + [image[:48] for image in moving(RED, 1)]).close()
    assert [encounter.frame_size for encounter in finals] == [(128, 96), (128, 48)]


def test_a_camera_that_stamps_zero_is_taken_to_run_at_30_hz():
    run, images = Run(), moving(RED, 1) + moving(GREEN, 1)
    run.stamp = 0
    finals = run.play(images, period=0).close()
    assert [e.frames for e in finals] == [e.frames for e in Run().play(images).close()]
    assert len({encounter.id for encounter in finals}) == 2


def test_a_stamp_slightly_out_of_order_cuts_nothing():
    run = Run().play(moving(RED, 1)).play([picture(RED)], period=-2 * PERIOD)
    assert len(run.play(moving(RED, 1)).close()) == 1


def test_every_picture_of_a_slow_slide_show_is_an_encounter():
    run = Run().play([picture(colour) for colour in (RED, GREEN, BLUE)], period=SECOND)
    assert len(run.close()) == 3
    assert len(Run().play([picture(RED)]).close()) == 1


def test_the_same_frames_give_the_same_ids_unless_this_camera_has_seen_them():
    def ids(playhead):
        run = Run(playhead=playhead).play(moving(RED, 1) + moving(GREEN, 1))
        return {encounter.id for encounter in run.close()}, run.stream.playhead

    first, reached = ids(None)
    assert ids(None)[0] == first
    assert not first & (ids(reached)[0] | ids(Playhead("/another/camera"))[0])


def test_a_failed_frame_or_batch_loses_nothing_else():
    def corrupt():
        raise BadFrame("Damaged.")

    run = Run().play(moving(RED, 1))
    with pytest.raises(BadFrame):
        run.stream.push(Observation(0, corrupt, "lens"))
    run.play(moving(RED, 1))
    run.embedder.error = Unavailable("No memory.")
    with pytest.raises(Unavailable):
        run.play([picture(RED)], period=5 * SECOND)
    (final,) = run.close()
    assert final.end - final.start > SECOND


@pytest.mark.parametrize("end", ["close", "start_capture", "gap"])
def test_a_model_that_fails_as_encounters_end_loses_none_of_them(end):
    run = Run().play(moving(RED, 1), detections=[Detection(LEFT), Detection(RIGHT)])
    stream = run.stream
    stream._rotates = lambda encounter: encounter.final  # As in a scene.
    run.embedder.error = Unavailable("No memory.")
    if end == "gap":
        with pytest.raises(Unavailable):
            stream.push(Observation(200 * SECOND, lambda: picture(RED), "lens", [Detection(LEFT)]))
        finals = stream.take()
    else:
        finals = stream.close() if end == "close" else stream.start_capture("lesson")
    assert [(one.final, one.latest.box) for one in finals] == [(True, LEFT), (True, RIGHT)]


def test_a_blank_picture_makes_no_encounter_and_is_named():
    run = Run().play([np.full((96, 128, 3), 3, np.uint8)] * 40)
    assert not run.close() and "blank" in run.stream.intake.warning


def test_a_turned_camera_is_embedded_upright_and_its_boxes_stay_in_its_own_pixels():
    run = Run(rotation=90).play([picture(RED)], detections=[Detection(LEFT)])
    (crop,) = run.embedder.batches[0]
    assert crop.pixels.shape[1] > crop.pixels.shape[0]
    assert [one.box for one in run.sightings] == [LEFT]


def test_only_the_fixed_region_is_watched():
    region = {"region_x": 80, "region_y": 10, "region_height": 50}
    images = [np.hstack([busy[:, :80], picture(GREEN)[:, 80:]]) for busy in moving(RED, 1)]
    run = Run(**region).play(images)
    assert [batch[0].pixels.shape for batch in run.embedder.batches] == [(50, 48, 3)]
    assert run.close()[0].views[0].box.x >= 80
    with pytest.raises(BadFrame, match="outside the frame, which is 128 x 96"):
        Run(region_x=128).play(images)


def test_a_capture_takes_everything_and_what_it_took_begins_no_other_encounter():
    run = Run(noise=0.0).play(moving(BLUE, 1))
    assert [encounter.final for encounter in run.stream.start_capture("by hand")] == [True]
    run.play(moving(GREEN, 1)).play(moving(RED, 2), period=2 * PERIOD)
    captured = run.stream.stop_capture(rest=True)
    assert (captured.id, captured.final) == ("by hand", True) and captured.frames > 10
    assert not run.play(moving(RED, 1)).close()


def test_manual_cutting_decodes_nothing_until_a_capture():
    run = Run(cutting="manual").play(moving(RED, 1))
    assert (run.decoded, run.encounters) == (0, [])
    run.stream.start_capture("empty")
    assert run.stream.stop_capture(rest=True) is None
    run.stream.start_capture("still")
    assert run.play([picture(RED)] * 9).stream.stop_capture(rest=True).frames == 1


def side_by_side(left, right):
    return [np.hstack([a[:, :64], b[:, 64:]]) for a, b in zip(left, right, strict=True)]


def test_each_box_is_an_encounter_that_knows_the_others_and_crops_are_batched():
    images = side_by_side(moving(RED, 2), moving(RED, 2))
    run = Run().play(images, detections=[Detection(LEFT, track="a"), Detection(RIGHT)])
    assert [seen.box for seen in run.sightings] == [LEFT, RIGHT]
    one, other = run.close()
    assert (one.visible_with, other.visible_with) == ((other.id,), (one.id,))
    assert [one.track, other.track] == [seen.track for seen in run.sightings]
    assert {(view.box, view.crop) for view in other.views} == {(RIGHT, Box(69, 12, 52, 66))}
    assert len(run.embedder.batches[0]) == 2 and run.stream.embedded <= 2 * 4 + 2


@pytest.mark.parametrize("detections", [None, [Detection(LEFT)], [Detection(LEFT, track="1")]])
def test_a_track_from_before_a_restart_points_at_nothing(detections):
    before, after = (Run().play(moving(RED, 0.2), detections=detections) for _ in range(2))
    with pytest.raises(Conflict, match="no longer in view"):
        after.stream.start_capture("lesson", Pointer(before.sightings[0].track))
    after.stream.start_capture("lesson", Pointer(after.sightings[0].track))
    assert after.play(moving(RED, 0.2), detections=detections).stream.stop_capture(rest=False)


def test_a_newcomer_knows_of_a_still_thing_whose_encounter_has_ended():
    run = Run().play([picture(RED)] * 120, detections=[Detection(LEFT)])
    (still,) = run.finals
    run.play([picture(RED)] * 30, detections=[Detection(RIGHT), Detection(LEFT)])
    assert [encounter.visible_with for encounter in run.close()] == [(), (still.id,)]


def test_a_lost_box_ends_its_encounter_and_a_flicker_makes_none():
    run = Run().play(moving(RED, 1), detections=[Detection(LEFT)])
    run.play(moving(RED, 0.1), detections=[Detection(RIGHT)]).play(moving(RED, 2), detections=[])
    assert [encounter.views[0].box for encounter in run.finals] == [LEFT] and len(run.close()) == 1


def test_in_a_crowd_every_box_gets_its_turn():
    boxes = [Detection(Box(x, y, 20, 20)) for x in (5, 35, 65, 95) for y in (10, 60)]
    assert len(Run().play(moving(RED, 3), detections=boxes).close()) == len(boxes)


def test_a_capture_follows_the_box_in_the_middle_rather_than_its_holder():
    run, held, holder = Run(), Box(50, 30, 30, 30), Box(30, 0, 70, 96)
    run.stream.start_capture("by hand")
    run.play(moving(RED, 1), detections=[Detection(box) for box in (LEFT, holder, held)])
    assert {view.box for view in run.stream.stop_capture(rest=False).views} == {held}


_BOXES = st.builds(Box, *[st.integers(-20, 130)] * 4)
_STEPS = st.tuples(
    st.sampled_from([PERIOD, 8 * PERIOD, SECOND, 0, -PERIOD, -SECOND, 9 * SECOND]),
    st.sampled_from([RED, GREEN]),
    st.lists(st.builds(Detection, _BOXES, track=st.sampled_from(["", "a", "b"])), max_size=3),
)


@settings(max_examples=60)
@given(st.lists(_STEPS, max_size=25), st.booleans())
def test_whatever_comes_each_encounter_ends_once_and_last(steps, detected):
    run = Run()
    for number, (period, colour, boxes) in enumerate(steps):
        run.play([picture(colour, 5 * number)], period, boxes if detected else None)
    for final in run.close():
        revisions = [e.revision for e in run.encounters if e.id == final.id]
        assert revisions == list(range(final.revision + 1))
        assert final.id not in final.visible_with
        assert all(0 <= box.x < box.x + box.width <= 128 for box in (v.box for v in final.views))


def test_two_real_clips_played_back_to_back_are_cut_between_them(shared_data):
    chosen = EmbeddingSettings(threads=1)
    stream, numbers, encounters = (
        Stream(Embedder(chosen), CentreProposer(), chosen, "videos"),
        itertools.count(1),
        [],
    )
    for name in ("cup.mp4", "box.mp4"):
        for frame in itertools.islice(
            open_input(shared_data / "videos" / name).observations(), 120
        ):
            encounters += stream.push(Observation(next(numbers) * PERIOD, frame.decode)).encounters
    cup, box = (encounter for encounter in encounters + stream.close() if encounter.final)
    assert cup.end <= 120 * PERIOD < box.start <= 122 * PERIOD


def test_real_sequences_played_back_to_back_become_an_encounter_each(shared_data):
    found = back_to_back.figures(shared_data / "coil100-rooms", 12)
    assert found["mixed"] + found["cut_up"] + found["missed"] <= 1
