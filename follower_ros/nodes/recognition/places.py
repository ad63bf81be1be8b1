"""Remembered places, as markers for RViz and as TF frames, and the service that clears them."""

from rclpy.node import Node

from follower_ros import srv
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.nodes.calls import every, serve
from follower_ros.nodes.recognition.frames import ObjectFrames
from follower_ros.nodes.recognition.markers import ObjectMarkers
from follower_ros.recognition.places.cache import LocationCache
from follower_ros.recognition.recognizer import Recognizer

_PERIOD = 0.5


class PlaceOutputs:
    def __init__(self, node: Node, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._cache = LocationCache(recognizer.memory, recognizer.places)
        self._frames, self._markers = ObjectFrames(node), ObjectMarkers(node)
        self._in_view: set[str] = set()
        self._current: set[ObjectFrames | ObjectMarkers] = set()
        """The outputs that have been shown the locations as they are."""
        serve(node, srv.ClearPlaces, "clear_places", self._clear)
        every(node, _PERIOD, self._publish)

    def close(self) -> None:
        """Withdraw the frames, since nothing will say so when an object moves or is forgotten."""
        self._frames.show({})
        self._frames.publish()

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
        outputs = self._frames, self._markers
        heard = {output for output in outputs if output.publisher.get_subscription_count()}
        if heard:
            before, self._in_view = self._in_view, self._recognizer.sightings.in_view()
            if self._cache.update() or before != self._in_view:
                self._current.clear()
        for output in heard - self._current:
            # A place in a camera's frame holds only while the camera sees the object.
            located = self._cache.objects.items()
            output.show({i: o for i, o in located if o.location.place.in_map or i in self._in_view})
        self._current |= heard
        if self._frames in heard:
            self._frames.publish()
        self._markers.publish()
