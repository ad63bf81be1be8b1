import json
import subprocess

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from follower_ros.core.encounter import SECOND
from follower_ros.core.pose import Pose
from follower_ros.sources.transforms import NoTransform, Transform, TransformBuffer

TF2 = """
import json, sys
import rospy, tf2_py
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
transforms, questions = json.load(sys.stdin)
core, answers = tf2_py.BufferCore(), []
for child, stamp, parent, translation, rotation, static in transforms:
    one = TransformStamped(child_frame_id=child)
    one.header.frame_id, one.header.stamp = parent, rospy.Time(0, stamp)
    one.transform.translation, one.transform.rotation = Vector3(*translation), Quaternion(*rotation)
    (core.set_transform_static if static else core.set_transform)(one, "test")
for target, source, stamp in questions:
    found = core.lookup_transform_core(target, source, rospy.Time(0, stamp)).transform
    t, q = found.translation, found.rotation
    answers.append([[t.x, t.y, t.z], [q.x, q.y, q.z, q.w]])
json.dump(answers, sys.stdout)
"""
PARENTS = {"odom": "map", "base": "odom", "head": "base", "lens": "head", "arm": "base"}


def buffer_of(transforms):
    buffer = TransformBuffer()
    for one in transforms:
        buffer.add(one)
    return buffer


def test_look_ups_agree_with_tf2_itself():
    def run(code, text=""):
        command = ["/usr/bin/python3", "-I", "-c", code]
        return subprocess.run(command, input=text, capture_output=True, text=True, env={}, cwd="/")

    if run("import rospy, tf2_py, geometry_msgs.msg").returncode:
        pytest.skip("needs Debian's python3-tf2, python3-rospy and python3-geometry-msgs")
    rng, transforms = np.random.default_rng(0), []
    for child, parent in PARENTS.items():
        place, turn, period = (
            rng.normal(size=3),
            Rotation.from_rotvec(rng.normal(size=3)),
            rng.integers(20, 90),
        )
        for stamp in range(SECOND, 3 * SECOND, int(period) * SECOND // 1000):
            place = place + rng.normal(0, 0.01, 3)
            turn = Rotation.from_rotvec(rng.normal(0, 0.03, 3)) * turn
            rotation = tuple((rng.choice((-1, 1)) * turn.as_quat()).tolist())
            pose = Pose(parent, tuple(place.tolist()), rotation)
            transforms.append(Transform(child, stamp, pose, child == "lens"))
    questions = [
        (*rng.choice(["map", *PARENTS], 2, replace=False).tolist(), stamp)
        for stamp in rng.integers(SECOND, 2.9 * SECOND, 60).tolist()
    ]
    rows = [(c, s, p.frame_id, p.translation, p.rotation, fixed) for c, s, p, fixed in transforms]
    done = run(TF2, json.dumps([rows, questions]))
    assert done.returncode == 0, done.stderr
    buffer = buffer_of(transforms)
    for question, theirs in zip(questions, json.loads(done.stdout), strict=True):
        off = buffer.lookup(*question).inverse() @ Pose("", *map(tuple, theirs))
        assert off.distance < 1e-6 and off.angle < 1e-6


@pytest.mark.parametrize(
    ("target", "tenths", "cause"),
    [
        ("map", 5, "begins"),
        ("map", 90, "behind the frames"),
        ("map", 11.5, "jumped"),
        ("map", 40, "silent"),
        ("world", 10, "map_frame"),
    ],
)
def test_there_is_no_pose_where_a_guess_could_be_wrong(target, tenths, cause):
    path = {10: 0.0, 11: 0.01, 12: 2.0, 80: 3.0}
    buffer = buffer_of(
        Transform("lens", at * SECOND // 10, Pose("map", (x, 0, 0))) for at, x in path.items()
    )
    assert buffer.lookup("map", "lens", round(1.05 * SECOND)).translation[0] == pytest.approx(0.005)
    with pytest.raises(NoTransform, match=cause):
        buffer.lookup(target, "lens", round(tenths * SECOND / 10))


def turned(angle):
    return Pose("map", rotation=tuple(Rotation.from_euler("z", angle).as_quat().tolist()))


@pytest.mark.parametrize("seed", range(3))
def test_small_corrections_far_from_the_origin_of_odom_lose_no_pose(seed):
    rng, robot, transforms = np.random.default_rng(seed), Pose("odom", (30, 0, 0)), []
    for stamp in range(0, 5 * SECOND, SECOND // 10):
        believed = Pose("map", (30 + rng.normal(0, 0.01), 0, 0)) @ turned(rng.normal(0, 0.015))
        transforms += [
            Transform("odom", stamp, believed @ robot.inverse()),
            Transform("base", stamp, robot),
        ]
    buffer = buffer_of(transforms)
    assert not buffer.conflict("map", "base")
    for stamp in range(SECOND // 20, 4 * SECOND, SECOND // 10):
        assert buffer.lookup("map", "base", stamp).translation == pytest.approx(
            (30, 0, 0), abs=0.05
        )


def test_a_late_correction_serves_only_while_it_is_steady():
    def late(speed):
        odometry = [Transform("base", 4 * SECOND, Pose("odom"))]
        poses = {n * SECOND // 10: Pose("map", (speed * n / 10, 0, 0)) for n in range(21)}
        return buffer_of([*odometry, *(Transform("odom", *one) for one in poses.items())])

    assert late(0.01).lookup("map", "base", 4 * SECOND).translation[0] == pytest.approx(0.02)
    with pytest.raises(NoTransform, match="behind"):
        late(0.2).lookup("map", "base", 4 * SECOND)


def test_a_head_that_sweeps_to_and_fro_has_one_publisher():
    angles = [0.2 * abs(n % 12 - 6) for n in range(60)]
    buffer = buffer_of(Transform("head", n * SECOND // 10, turned(a)) for n, a in enumerate(angles))
    assert not buffer.conflict("map", "head")


def test_thousands_of_objects_frames_push_out_none_of_the_cameras():
    buffer = buffer_of([Transform("lens", SECOND, Pose("map", (1, 0, 0)))])
    buffer.watched = {"lens"}
    for number in range(5000):
        buffer.add(Transform(f"follower/object/{number}", 9 * SECOND, Pose("map")))
    assert buffer.lookup("map", "lens", SECOND).translation == (1, 0, 0)
    assert not buffer.joins("map", "follower/object/0")
