"""Encounters and their parts, to and from messages."""

import array
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from numpy.typing import NDArray
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import SECOND, Blocks, Box, Encounter, View
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.place import OrientedBox, Place, Vector
from follower_ros.core.pose import Pose
from follower_ros.core.sighting import Sighting

_LAST_SECOND = 2**31 - 1


def to_time(stamp: int) -> Time:
    seconds, nanoseconds = divmod(int(stamp), SECOND)
    return Time(sec=min(seconds, _LAST_SECOND), nanosec=nanoseconds)


def from_time(time: Time) -> int:
    return int(time.sec * SECOND + time.nanosec)


def to_region(box: Box) -> RegionOfInterest:
    x, y, width, height = map(int, box)
    return RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)


def from_region(region: RegionOfInterest) -> Box:
    return Box(region.x_offset, region.y_offset, region.width, region.height)


def to_floats(values: NDArray[Any]) -> "array.array[float]":
    """rclpy checks a list element by element, but takes an array as it is."""
    return array.array("f", values.astype(np.float32).tobytes())


def header_of(encounter: Encounter) -> Header:
    return Header(stamp=to_time(encounter.end), frame_id=encounter.frame_id)


def to_encounter_message(encounter: Encounter) -> msg.Encounter:
    views = [
        msg.View(
            stamp=to_time(view.stamp),
            box=to_region(view.box),
            picture=array.array("B", view.picture),
            blocks=_to_blocks(view.blocks),
            crop=to_region(view.crop),
        )
        for view in encounter.views
    ]
    return msg.Encounter(
        header=header_of(encounter),
        id=encounter.id,
        revision=encounter.revision,
        final=encounter.final,
        source=encounter.source,
        track=encounter.track,
        visible_with=list(encounter.visible_with),
        fingerprint=encounter.fingerprint,
        start=to_time(encounter.start),
        frames=encounter.frames,
        frame_width=int(encounter.frame_size[0]),
        frame_height=int(encounter.frame_size[1]),
        blocks=_to_blocks(encounter.blocks),
        views=views,
        objectness=float(encounter.objectness),
        continues=encounter.continues,
        place=to_place_message(encounter.place),
    )


def from_encounter_message(message: msg.Encounter) -> Encounter:
    views = tuple(
        View(
            from_time(v.stamp),
            from_region(v.box),
            bytes(v.picture),
            _from_blocks(v.blocks),
            from_region(v.crop),
        )
        for v in message.views
    )
    return Encounter(
        id=message.id,
        source=message.source,
        fingerprint=message.fingerprint,
        start=from_time(message.start),
        end=from_time(message.header.stamp),
        blocks=_from_blocks(message.blocks),
        views=views,
        frames=message.frames,
        revision=message.revision,
        final=message.final,
        frame_id=message.header.frame_id,
        frame_size=(message.frame_width, message.frame_height),
        track=message.track,
        visible_with=tuple(message.visible_with),
        objectness=message.objectness,
        continues=message.continues,
        place=from_place_message(message.place),
    )


def to_sighting_message(sighting: Sighting) -> msg.Sighting:
    return msg.Sighting(
        header=Header(stamp=to_time(sighting.stamp), frame_id=sighting.frame_id),
        source=sighting.source,
        object_id=sighting.object_id,
        name=sighting.name,
        status=sighting.status,
        confidence=float(sighting.confidence),
        track=sighting.track,
        encounter_id=sighting.encounter_id,
        box=to_region(sighting.box),
        frame_width=int(sighting.frame_size[0]),
        frame_height=int(sighting.frame_size[1]),
        place=to_place_message(sighting.place),
        maybe=sighting.maybe,
        maybe_confidence=float(sighting.maybe_confidence),
    )


def from_sighting_message(message: msg.Sighting) -> Sighting:
    return Sighting(
        stamp=from_time(message.header.stamp),
        source=message.source,
        frame_id=message.header.frame_id,
        frame_size=(message.frame_width, message.frame_height),
        box=from_region(message.box),
        track=message.track,
        encounter_id=message.encounter_id,
        object_id=message.object_id,
        name=message.name,
        status=message.status,
        confidence=message.confidence,
        place=from_place_message(message.place),
        maybe=message.maybe,
        maybe_confidence=message.maybe_confidence,
    )


def to_place_message(place: Place | None) -> msg.Place:
    if place is None:
        return msg.Place()
    x, y, z = map(float, place.position)
    return msg.Place(
        frame_id=place.frame_id,
        x=x,
        y=y,
        z=z,
        size=np.array(place.size, float),
        seen_from=np.array(place.seen_from, float),
        measurements=place.measurements,
        epoch=place.epoch,
        box=to_box_message(place.box),
    )


def to_box_message(box: OrientedBox | None) -> msg.OrientedBox:
    parts = box._asdict() if box else {}
    return msg.OrientedBox(**{name: np.array(part, float) for name, part in parts.items()})


def pose_and_size(box: OrientedBox) -> tuple[geometry.Pose, geometry.Vector3]:
    pose, size = geometry.Pose(), geometry.Vector3()
    at, turn = pose.position, pose.orientation
    at.x, at.y, at.z = map(float, box.centre)
    turn.x, turn.y, turn.z, turn.w = map(float, box.rotation)
    size.x, size.y, size.z = map(float, box.size)
    return pose, size


def from_box_message(message: msg.OrientedBox) -> OrientedBox | None:
    centre, rotation, size = (getattr(message, name).tolist() for name in OrientedBox._fields)
    if not (any(size) and math.isfinite(sum(centre + rotation + size))):
        return None
    return OrientedBox(Vector(*centre), tuple(rotation), Vector(*size))


def from_place_message(message: msg.Place) -> Place | None:
    """None for an unknown place, and for one with a value that is not a number."""
    vectors = np.array([(message.x, message.y, message.z), message.size, message.seen_from])
    if not message.frame_id or not np.isfinite(vectors).all():
        return None
    position, size, seen_from = (Vector(*vector) for vector in vectors.tolist())
    measurements = max(message.measurements, 1)
    box = from_box_message(message.box)
    return Place(message.frame_id, position, size, seen_from, measurements, message.epoch, box)


def to_free_space_message(space: FreeSpace) -> msg.FreeSpace:
    camera = space.camera
    return msg.FreeSpace(
        frame_id=space.pose.frame_id,
        epoch=space.epoch,
        translation=np.array(space.pose.translation, float),
        rotation=np.array(space.pose.rotation, float),
        width=camera.width,
        height=camera.height,
        intrinsics=np.array([camera.fx, camera.fy, camera.cx, camera.cy], float),
        distortion=array.array("d", camera.distortion),
        fisheye=camera.fisheye,
        depth=array.array("H", space.millimetres),
    )


def from_free_space_message(message: msg.FreeSpace) -> FreeSpace:
    translation, rotation = tuple(message.translation.tolist()), tuple(message.rotation.tolist())
    size, (fx, fy, cx, cy) = (message.width, message.height), message.intrinsics.tolist()
    return FreeSpace.of_millimetres(
        Pose(message.frame_id, translation, rotation),
        CameraModel(*size, fx, fy, cx, cy, tuple(message.distortion), message.fisheye),
        message.depth.tobytes(),
        message.epoch,
    )


def _to_blocks(blocks: Blocks) -> list[msg.FeatureBlock]:
    return [msg.FeatureBlock(name=name, values=to_floats(block)) for name, block in blocks.items()]


def _from_blocks(blocks: Iterable[msg.FeatureBlock]) -> Blocks:
    # A value too large for half precision becomes infinite, which validation then refuses.
    with np.errstate(over="ignore"):
        return {block.name: np.asarray(block.values).astype(np.float16) for block in blocks}
