import numpy as np
import pytest

from follower_ros.tools.synthetic.table import MIDDLE, Table, looking, photos, pinhole, viewpoint
from follower_ros.tools.synthetic.things import Thing, cast
from follower_ros.tools.synthetic.tour import Tour, Visit

THINGS = cast(6)
MUG, BALL = THINGS[:2]
TABLE = Table.laid(THINGS)


def in_map(frame, column, row):
    return frame.pose.apply(frame.camera.rays((column, row)) * frame.depth[row, column])


def seen(table):
    truths = table.picture(viewpoint(), pinhole(320, 240)).truths
    return sorted((truth.thing.name, np.round(truth.centre[:2], 3).tolist()) for truth in truths)


def test_a_seed_fixes_pixels_and_depth():
    def first(seed):
        return next(Tour([Visit(Table.laid(THINGS, seed))], seed=seed, size=(160, 120)).frames())

    assert np.array_equal(first(1).image, first(1).image)
    assert np.array_equal(first(1).depth, first(1).depth)
    assert not np.array_equal(first(1).image, first(2).image)


def test_depth_camera_and_pose_put_each_box_at_its_thing_and_the_table_at_its_height():
    visits = [Visit(TABLE, 1), Visit(TABLE, 1, angle=2.8), Visit(TABLE, 1, jump=(2, 0, 0))]
    tour = Tour(visits, rate=1, pause=3)
    frames = list(tour.frames())
    for frame in frames:
        assert in_map(frame, 320, 440)[2] == pytest.approx(MIDDLE[2], abs=0.005)
        for truth in tour.truths(frame.stamp):
            x, y, width, height = truth.box
            if truth.visible > 0.95:
                off = in_map(frame, x + width // 2, y + height // 2) - truth.centre
                assert 0.03 < np.linalg.norm(off) < 0.08  # Its surface, and not its centre.
                assert off @ np.subtract(frame.pose.translation, truth.centre) > 0
    first, _, last = ({t.thing: t.centre for t in tour.truths(frame.stamp)} for frame in frames)
    assert set(first) == set(THINGS)
    assert np.subtract(last[MUG], first[MUG]) == pytest.approx((2, 0, 0))


def test_a_box_holds_just_the_pixels_that_its_thing_changes_apart_from_its_shadow():
    view = viewpoint(0.2), pinhole()
    picture, without = TABLE.picture(*view), TABLE.removed(MUG).picture(*view)
    rows, columns = np.nonzero(np.abs(picture.depth - without.depth) > 1e-6)
    (box,) = (truth.box for truth in picture.truths if truth.thing == MUG)
    assert box == (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
    assert np.abs(picture.image.astype(int) - without.image)[rows, columns].mean() > 30


def test_things_are_moved_removed_swapped_and_doubled():
    pair, stranger = Table().added(MUG, -0.2, 0).added(BALL, 0.2, 0), Thing("bottle", 9)
    left, middle, right = ([MIDDLE[0] + x, MIDDLE[1]] for x in (-0.2, 0, 0.2))
    assert dict(seen(pair.moved(MUG, 0, 0))) == {MUG.name: middle, BALL.name: right}
    assert seen(pair.removed(BALL)) == [(MUG.name, left)]
    assert dict(seen(pair.swapped(MUG, BALL))) == {MUG.name: right, BALL.name: left}
    assert dict(seen(pair.swapped(MUG, stranger))) == {stranger.name: left, BALL.name: right}
    assert seen(pair.removed(BALL).added(MUG, 0, 0)) == [(MUG.name, left), (MUG.name, middle)]


def test_a_camera_that_looks_away_sees_the_wall_and_no_thing():
    picture = TABLE.picture(looking((2, 0, 1), (2, -1, 1)), pinhole(160, 120))
    assert picture.truths == []
    assert picture.depth == pytest.approx(np.full((120, 160), 1.5), abs=1e-3)


def test_teaching_photos_show_the_thing_close_up_from_several_sides():
    for thing in THINGS[:3]:
        first, second = (photo.astype(int) for photo in photos(thing, 2))
        other = photos(Thing(thing.kind, 1), 2)[0]
        assert (np.abs(first - other).max(axis=2)[60:180, 130:190] > 40).mean() > 0.4
        assert np.abs(first - second).mean() > 3
