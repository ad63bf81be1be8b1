"""The services that only read memory."""

import array

from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.errors import InvalidInput, NotFound
from follower_ros.nodes.calls import serve
from follower_ros.nodes.convert import from_place_message, header_of
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.classes import Classes
from follower_ros.nodes.recognition.verification import Verification
from follower_ros.recognition import browsing
from follower_ros.recognition.changes import changes_after
from follower_ros.recognition.places.regions import Area
from follower_ros.recognition.recent_encounters import RecentEncounters
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.undo import next_to_undo
from follower_ros.storage.memory_store import MemoryStore

_DEFAULT_PAGE = 100
_MAX_PAGE = 1000
_VERIFYING_SECONDS = 1.0
"""After that, `find` scores the remaining candidates roughly."""


class Queries:
    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        recent: RecentEncounters,
        classes: Classes,
        store: MemoryStore,
        verification: Verification,
    ) -> None:
        self._settled = verification.settled
        self._store, self._store_id = store, store.id
        self._recent, self._classes = recent, classes
        self._recognizer, self._memory = recognizer, recognizer.memory
        serve(node, srv.Find, "find", self._find)
        serve(node, srv.ListObjects, "list_objects", self._list_objects)
        serve(node, srv.GetObject, "get_object", self._get_object)
        serve(node, srv.GetPicture, "get_picture", self._get_picture)
        serve(node, srv.GetStatus, "get_status", self._get_status)
        serve(node, srv.GetChanges, "get_changes", self._get_changes)

    async def _find(self, request: srv.Find.Request, response: srv.Find.Response) -> None:
        recognizer, area = self._recognizer, self._area(request.area)
        is_object = browsing.is_known(self._memory, request.object)
        if not is_object and (in_class := await self._classes.members(request.object)):
            members, response.result.message = browsing.find_in_class(recognizer, *in_class, area)
            response.members = [
                messages.object_info(recognizer, i) for i in members[:_DEFAULT_PAGE]
            ]
            response.object = response.members[0]
        else:
            record = self._memory.find(request.object)
            if not browsing.lies_in(recognizer, record.id, area):
                said = browsing.whereabouts(recognizer, record.id)
                raise NotFound(f"{self._memory.label(record.id)} is not known to be {area}. {said}")
            response.object = messages.object_info(recognizer, record.id)
            usual = browsing.elsewhere(recognizer, record.id)
            response.usual_places = [messages.stay(recognizer, record.id, one) for one in usual]
            response.result.message = browsing.whereabouts(recognizer, record.id)
            if record.name and not request.brief:
                maybes = await self._settled(
                    lambda: recognizer.maybes(self._memory.find(record.id).id), _VERIFYING_SECONDS
                )
                response.candidates = [
                    messages.candidate(recognizer, maybe, seen)
                    for maybe in maybes
                    if (seen := self._recent.get(maybe.encounter_id))
                ]
                response.candidates = [
                    one for one in response.candidates if area.holds(from_place_message(one.place))
                ]

    def _area(self, area: msg.Area) -> Area:
        return self._recognizer.regions.area(area.region, area.x, area.y, area.radius)

    def _list_objects(
        self, request: srv.ListObjects.Request, response: srv.ListObjects.Response
    ) -> None:
        size, area = _page_size(request.limit), self._area(request.area)
        found = browsing.search(self._recognizer, request.query, request.named_only, area)
        found = [i for i in found if self._memory.objects[i].ignored or not request.ignored_only]
        page = found[request.offset : request.offset + size]
        response.objects = [messages.object_info(self._recognizer, i) for i in page]
        response.total = len(found)
        response.result.message = f"{len(page)} of {len(found)} objects {area}".rstrip() + "."

    def _get_object(self, request: srv.GetObject.Request, response: srv.GetObject.Response) -> None:
        memory = self._memory
        object_id = memory.find(request.object).id
        newest = memory.members(object_id)[::-1][:_MAX_PAGE]
        response.object = messages.object_info(self._recognizer, object_id)
        response.encounters = [messages.encounter_info(memory, i) for i in newest]
        stays = self._recognizer.places.history(object_id)
        response.places = [messages.stay(self._recognizer, object_id, one) for one in stays]
        response.result.message = f"Encounters kept of {memory.label(object_id)}: {len(newest)}."

    def _get_picture(
        self, request: srv.GetPicture.Request, response: srv.GetPicture.Response
    ) -> None:
        encounter = self._recent.get(self._recent.full_id(request.encounter_id))
        assert encounter is not None
        at_hand = request.view < len(encounter.views) and encounter.views[request.view].picture
        jpeg = at_hand or self._store.picture(encounter.id, request.view)
        response.picture.data = array.array("B", jpeg)
        response.picture.format = "jpeg"
        response.picture.header = header_of(encounter)
        response.result.message = f"View {request.view} of {len(encounter.views)}, counted from 0."

    def _get_status(self, _: srv.GetStatus.Request, response: srv.GetStatus.Response) -> None:
        memory, settings = self._memory, self._recognizer.settings
        response.method = settings.method
        response.fingerprint = memory.fingerprint
        response.paused = settings.paused
        response.effort = settings.effort
        response.teach_seconds = settings.teach_seconds
        response.objects = len(memory.objects)
        response.encounters = len(memory.encounters)
        response.answers = len(memory.pairs)
        response.open_questions = len(memory.questions)
        response.store_bytes = self._store.database.used_bytes()
        try:
            operation = next_to_undo(memory)
            response.undo_id, response.undo_description = operation.id, operation.description
            response.undo_number = operation.number
        except NotFound as reason:
            response.undo_description = str(reason)
        response.result.message = "Learning is paused." if settings.paused else "Learning."

    def _get_changes(
        self, request: srv.GetChanges.Request, response: srv.GetChanges.Response
    ) -> None:
        page = changes_after(self._memory, request.after, _page_size(request.limit))
        response.store_id = self._store_id
        response.fingerprint = self._memory.fingerprint
        response.fresh_start = self._memory.tally.fresh_start
        response.latest, response.counter = self._memory.latest_change, self._memory.tally.number
        response.changes = [messages.change(number, summary) for number, summary in page]
        response.result.message = f"Changes after {request.after}: {len(page)}."


def _page_size(limit: int) -> int:
    if limit > _MAX_PAGE:
        raise InvalidInput(f"A page has up to {_MAX_PAGE} entries, not {limit}.")
    return limit or _DEFAULT_PAGE
