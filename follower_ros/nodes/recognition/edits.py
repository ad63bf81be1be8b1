"""The services by which an operator corrects memory or steers learning."""

from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from follower_ros import srv
from follower_ros.errors import InvalidInput
from follower_ros.nodes.calls import serve
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.keeper import Keeper
from follower_ros.recognition import corrections
from follower_ros.recognition.outcomes import Outcome


class Edits:
    def __init__(self, node: Node, keeper: Keeper) -> None:
        self._node = node
        self._keeper = keeper
        self._recognizer = keeper.recognizer
        serve(node, srv.Rename, "rename", self._rename)
        serve(node, srv.Merge, "merge", self._merge)
        serve(node, srv.Reassign, "reassign", self._reassign)
        serve(node, srv.Ignore, "ignore", self._ignore)
        serve(node, srv.Forget, "forget", self._forget)
        serve(node, srv.Undo, "undo", self._undo)
        serve(node, srv.Pause, "pause", self._pause)
        serve(node, srv.SetEffort, "set_effort", self._set_effort)

    def _rename(self, request: srv.Rename.Request, response: srv.Rename.Response) -> None:
        self._reply(response, corrections.rename(self._recognizer, request.target, request.name))

    def _merge(self, request: srv.Merge.Request, response: srv.Merge.Response) -> None:
        self._reply(response, corrections.merge(self._recognizer, request.object, request.into))

    def _reassign(self, request: srv.Reassign.Request, response: srv.Reassign.Response) -> None:
        outcome = corrections.reassign(self._recognizer, request.encounter_id, request.object)
        self._reply(response, outcome)

    def _ignore(self, request: srv.Ignore.Request, response: srv.Ignore.Response) -> None:
        outcome = corrections.ignore(self._recognizer, request.object, not request.restore)
        self._reply(response, outcome)

    def _forget(self, request: srv.Forget.Request, response: srv.Forget.Response) -> None:
        if request.all == bool(request.object.strip()):
            raise InvalidInput("Give either an object or all.")
        target = None if request.all else request.object
        outcome = corrections.forget(self._recognizer, target, request.confirm)
        if not self._keeper.scrub():
            outcome.message += (
                " The store's files are busy, and are cleared of it once they are free."
            )
        self._reply(response, outcome)

    def _undo(self, request: srv.Undo.Request, response: srv.Undo.Response) -> None:
        self._reply(response, corrections.undo(self._recognizer, request.operation_id))

    def _pause(self, request: srv.Pause.Request, response: srv.Pause.Response) -> None:
        self._set("paused", request.paused)
        response.result.message = "Learning is paused." if request.paused else "Learning goes on."

    def _set_effort(self, request: srv.SetEffort.Request, response: srv.SetEffort.Response) -> None:
        self._set("effort", request.effort)
        response.result.message = f"The effort is {request.effort:g}."

    def _set(self, name: str, value: bool | float) -> None:
        self._recognizer.settings.updated({name: value})  # raises a clearer error than ROS gives
        self._node.set_parameters([Parameter(name, value=value)])

    def _reply(self, response: Any, outcome: Outcome) -> None:
        response.result = self._keeper.announce(outcome)
        if hasattr(response, "object"):
            response.object = messages.object_info(self._recognizer.memory, outcome.object_id)
