import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from follower_ros.core.pose import Pose


@pytest.mark.parametrize("seed", range(10))
def test_poses_compose_invert_and_interpolate_as_scipys_rotations_do(seed):
    rng = np.random.default_rng(seed)
    rotations = Rotation.from_quat(rng.normal(size=(2, 4)))
    shifts, points, share = rng.normal(size=(2, 3)), rng.normal(size=(5, 3)), rng.random()
    outer, inner = (Pose("map", tuple(shifts[i]), tuple(rotations[i].as_quat())) for i in (0, 1))

    moved = rotations[0].apply(rotations[1].apply(points) + shifts[1]) + shifts[0]
    assert np.allclose((outer @ inner).apply(points), moved)
    assert np.allclose((outer @ inner).inverse().apply(moved), points)
    assert outer.angle == pytest.approx(rotations[0].magnitude())
    between = outer.towards(inner, share)
    assert np.allclose(between.matrix, Slerp((0, 1), rotations)(share).as_matrix())
    assert np.allclose(between.translation, (1 - share) * shifts[0] + share * shifts[1])
