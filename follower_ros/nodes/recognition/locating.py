"""The service `locate`, which asks the camera that sees the thing, and shows the result in RViz."""

from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from follower_ros import msg, srv
from follower_ros.errors import InvalidInput, NotFound
from follower_ros.nodes.calls import serve
from follower_ros.nodes.convert import from_box_message, pose_and_size
from follower_ros.nodes.recognition.cameras import Cameras
from follower_ros.nodes.views import Views
from follower_ros.recognition.memory import Memory

_ORANGE = ColorRGBA(r=1.0, g=0.65, b=0.0, a=0.35)
_SHOWN_SECONDS = 30


class Locating:
    def __init__(self, node: Node, memory: Memory, views: Views, cameras: Cameras) -> None:
        self._memory, self._views, self._cameras = memory, views, cameras
        self._points = node.create_publisher(PointCloud2, "located/points", 1)
        self._box = node.create_publisher(Marker, "located/box", 1)
        serve(node, srv.Locate, "locate", self._locate)

    async def _locate(self, request: srv.Locate.Request, response: srv.Locate.Response) -> None:
        thing = self._meant(request)
        reply = await self._cameras.locate(thing.source, thing.track)
        response.result, response.location = reply.result, reply.location
        if box := from_box_message(reply.location.box):
            marker = Marker(header=reply.location.points.header, type=Marker.CUBE, color=_ORANGE)
            marker.pose, marker.scale = pose_and_size(box)
            marker.lifetime = Duration(seconds=_SHOWN_SECONDS).to_msg()
            self._points.publish(reply.location.points)
            self._box.publish(marker)

    def _meant(self, request: srv.Locate.Request) -> msg.Sighting:
        """A maybe is never taken for the object: a program would grasp it."""
        if bool(request.object.strip()) == bool(request.track):
            raise InvalidInput("Give either an object or a track.")
        source = self._cameras.full_name(request.camera.strip()) if request.camera.strip() else ""
        things = [one for one in self._views.sightings() if source in ("", one.source)]
        if request.track:
            meant = [one for one in things if one.track == request.track]
            missing = "That thing is no longer in view."
        else:
            record = self._memory.find(request.object)
            meant = [one for one in things if self._memory.resolve(one.object_id) == record.id]
            missing = f"{self._memory.label(record.id)} is not in view."
            if record.name and any(one.maybe == record.name for one in things):
                missing += " Something there may be it: verify that, and locate its track."
        if not meant:
            raise NotFound(missing)
        return max(
            meant, key=lambda one: (bool(one.place.frame_id), one.box.width * one.box.height)
        )
