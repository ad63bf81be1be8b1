"""The reply to `locate`, from one frame."""

import array
from collections.abc import Sequence

import numpy as np
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.core.identity import short
from follower_ros.core.observation import Detection, Observation
from follower_ros.core.pose import Points
from follower_ros.core.sighting import Sighting
from follower_ros.core.text import coordinates
from follower_ros.errors import NotFound
from follower_ros.nodes.convert import to_box_message, to_sighting_message, to_time
from follower_ros.recognition.in_view import worth_reporting
from follower_ros.vision.outlines import outline_one
from follower_ros.vision.segmenter import Segmenter
from follower_ros.vision.solids import solid_of

_DOUBTFUL_SCORE = 0.2


def location_of(
    segmenter: Segmenter, frame: Observation, sightings: Sequence[Sighting], track: str
) -> msg.Location:
    [own] = (one for one in sightings if one.track == track)
    others = [one for one in sightings if one is not own]
    boxes = [Detection(one.box, _DOUBTFUL_SCORE if one.doubtful else 1.0) for one in others]
    mask, surfaces = outline_one(segmenter, frame, own.box, boxes)
    if not mask.any():
        raise NotFound("No outline was found in its box.")
    found = msg.Location(sighting=to_sighting_message(own))
    height, width = mask.shape
    found.mask = Image(header=found.sighting.header, height=height, width=width, step=width)
    found.mask.encoding, found.mask.data = (
        "mono8",
        array.array("B", (mask * np.uint8(255)).tobytes()),
    )
    if solid := solid_of(frame, mask, surfaces):
        found.points = _cloud(
            Header(stamp=to_time(own.stamp), frame_id=solid.frame_id), solid.points
        )
        found.box, found.covered = to_box_message(solid.box), bool(solid.cover.any())
        if solid.plane:
            found.plane = np.append(*solid.plane)
        found.covered_by = [
            to_sighting_message(one)
            for one in worth_reporting(others)
            if found.covered and surfaces.cells_in(one.box)[solid.cover].mean() > 0.3
            if one.box.width * one.box.height < 4 * own.box.width * own.box.height
        ]
    return found


def wording(found: msg.Location) -> str:
    name = _title(found.sighting)
    name = name[0].upper() + name[1:]
    if not found.points.width:
        return f"{name} is outlined. It has no depth, and so no points."
    size = " x ".join(f"{100 * side:.1f}" for side in found.box.size)
    at = coordinates(found.points.header.frame_id, *found.box.centre)
    said = f"{name} measures {size} cm, at {at}."
    if found.covered:
        said += f" On it lies {' and '.join(map(_title, found.covered_by)) or 'something'}."
    return said


def _title(seen: msg.Sighting) -> str:
    if seen.name:
        return f'"{seen.name}"'
    return f"object {short(seen.object_id)}" if seen.object_id else "a thing with no name"


def _cloud(header: Header, points: Points) -> PointCloud2:
    fields = [
        PointField(name=name, offset=4 * at, datatype=PointField.FLOAT32, count=1)
        for at, name in enumerate("xyz")
    ]
    cloud = PointCloud2(header=header, height=1, width=len(points), fields=fields, is_dense=True)
    cloud.point_step, cloud.row_step = 12, 12 * len(points)
    cloud.data = array.array("B", points.astype("<f4").tobytes())
    return cloud
