"""Remembered places, as markers for RViz and as TF frames, and the service that clears them."""

from geometry_msgs.msg import Point, TransformStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from follower_ros import srv
from follower_ros.core.identity import short
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.nodes.calls import LATEST, every, serve
from follower_ros.recognition.places.frames import frame_of
from follower_ros.recognition.places.register import Location
from follower_ros.recognition.recognizer import Recognizer

_PERIOD = 0.5
_MOST_SHOWN = 500
"""Of the unnamed objects, those located last are drawn."""
_NAMED = ColorRGBA(r=0.1, g=0.7, b=0.3, a=0.7)
_UNNAMED = ColorRGBA(r=0.2, g=0.5, b=0.9, a=0.4)
_UNSURE = ColorRGBA(r=0.6, g=0.6, b=0.6, a=0.25)
_TEXT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_TEXT_HEIGHT = 0.06


class PlaceOutputs:
    def __init__(self, node: Node, recognizer: Recognizer) -> None:
        self._node, self._recognizer = node, recognizer
        self._markers = node.create_publisher(MarkerArray, "markers", LATEST)
        self._frames = node.create_publisher(TFMessage, "/tf", 10)
        self._drawn: object = None
        serve(node, srv.ClearPlaces, "clear_places", self._clear)
        every(node, _PERIOD, self._publish)

    def _clear(self, request: srv.ClearPlaces.Request, response: srv.ClearPlaces.Response) -> None:
        memory, places = self._recognizer.memory, self._recognizer.places
        if bool(request.object.strip()) == request.all:
            raise InvalidInput("Give either an object or all.")
        if request.all:
            said = f"Cleared the places of {count(places.clear(None), 'object')}."
        else:
            object_id = memory.find(request.object).id
            label = memory.label(object_id)
            had_one = places.clear(object_id)
            said = f"Cleared the place of {label}." if had_one else f"{label} has no place."
        response.result.message = said

    def _publish(self) -> None:
        if self._frames.get_subscription_count():
            self._publish_frames()
        if self._markers.get_subscription_count():
            self._publish_markers()
        elif self._drawn:
            self._markers.publish(MarkerArray())  # or a late subscriber would get stale ones
            self._drawn = None

    def _shown(self, named_only: bool) -> dict[str, Location]:
        """A place in a camera's frame holds only while the camera sees the object."""
        objects, places = self._recognizer.memory.objects, self._recognizer.places
        in_view = self._recognizer.sightings.in_view()
        named = self._recognizer.memory.named_ids if places else ()
        return {
            i: location
            for i in (named if named_only else {*named, *places.latest(_MOST_SHOWN)})
            if not objects[i].ignored and (location := places.of(i))
            if location.place.in_map or i in in_view
        }

    def _publish_frames(self) -> None:
        stamp, frames = self._node.get_clock().now().to_msg(), []
        for object_id, location in self._shown(named_only=True).items():
            if not (location.gone or location.doubtful):
                name = self._recognizer.memory.objects[object_id].name
                frame = TransformStamped(
                    header=Header(stamp=stamp, frame_id=location.place.frame_id),
                    child_frame_id=frame_of(name, self._node.get_namespace()),
                )
                frame.transform.translation = Vector3(**location.place.position._asdict())
                frames.append(frame)
        if frames:
            self._frames.publish(TFMessage(transforms=frames))

    def _publish_markers(self) -> None:
        objects = self._recognizer.memory.objects
        shown = [
            (objects[i].name, i, location)
            for i, location in sorted(self._shown(named_only=False).items())
            if objects[i].name or not location.gone
        ]
        if shown != self._drawn:
            markers = [m for number, one in enumerate(shown) for m in _markers(number, *one)]
            self._markers.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))
            self._drawn = shown


def _markers(number: int, name: str, object_id: str, location: Location) -> list[Marker]:
    place = location.place
    header = Header(frame_id=place.frame_id)  # With no stamp, RViz takes the latest transform.
    note = " (gone)" if location.gone else " (before a jump)" if location.doubtful else ""
    box = Marker(header=header, ns="places", id=number, type=Marker.CUBE)
    box.pose.position, box.scale = (
        Point(**place.position._asdict()),
        Vector3(**place.size._asdict()),
    )
    box.color = _UNSURE if note else _NAMED if name else _UNNAMED
    label = Marker(header=header, ns="names" if name else "ids", id=number, color=_TEXT)
    label.type, label.text = Marker.TEXT_VIEW_FACING, (name or short(object_id)) + note
    x, y, z = place.position
    label.pose.position = Point(x=x, y=y, z=z + place.size.z / 2 + _TEXT_HEIGHT)
    label.scale.z = _TEXT_HEIGHT
    return [box, label]
