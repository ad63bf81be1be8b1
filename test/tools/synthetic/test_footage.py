import numpy as np

from follower_ros.core.encounter import SECOND
from follower_ros.sources.labels import span_at
from follower_ros.sources.photos import decode_photo
from follower_ros.tools.synthetic.footage import KINDS, VGA, Footage, Thing, cast, jpeg, view


def test_a_seed_fixes_the_pixels():
    def pixels(seed):
        return [frame.image for frame in Footage(cast(3), seconds=0.2, seed=seed).frames()]

    assert np.array_equal(pixels(1), pixels(1))
    assert not np.array_equal(pixels(1), pixels(2))


def test_the_labels_hold_exactly_the_frames_that_show_an_object():
    mug, ball = cast(2)
    footage = Footage([mug, None, ball], seconds=1, pause=2, rate=4)
    spans = [span_at(footage.spans, frame.stamp) for frame in footage.observations()]
    assert [span and span.object for span in spans] == [mug.name] * 4 + [None] * 4 + [ball.name] * 4
    assert footage.spans[1].start - footage.spans[0].start == 6 * SECOND
    assert [span.category for span in footage.spans] == ["mug", "ball"]


def test_every_object_has_a_name_of_its_own():
    assert len({thing.name for thing in cast(600)}) == 600


def test_an_object_covers_the_middle_of_the_frame_and_leaves_the_border_free():
    for seed, thing in enumerate(cast(2 * len(KINDS))):
        covered = np.abs(view(thing, seed).astype(int) - view(None, seed)).max(axis=2) > 40
        assert covered[100:160, 130:190].mean() > 0.3
        assert not covered[:, :30].any() and not covered[:, -30:].any() and not covered[:5].any()


def test_a_view_survives_jpeg_at_vga():
    image = view(Thing("mug", 0), size=VGA)
    assert image.shape == (480, 640, 3)
    assert np.abs(decode_photo(jpeg(image)).astype(int) - image).mean() < 3
