"""Looking up classes, which belong to the restructuring node."""

from collections.abc import Sequence

from rclpy.node import Node

from follower_ros import msg, srv
from follower_ros.core.identity import name_key
from follower_ros.errors import FollowerError
from follower_ros.nodes.calls import Caller

_SECONDS_TO_REPLY = 3.0


class Classes:
    """While that node does not run, there are none."""

    def __init__(self, node: Node) -> None:
        self._get_classes = Caller(node, srv.GetClasses, "get_classes")

    async def members(self, name: str) -> tuple[str, list[str]] | None:
        """The name as it is spelt, and the objects in that class and in those below it."""
        tree = await self._tree()
        found = next((entry for entry in tree if name_key(entry.name) == name_key(name)), None)
        if found is None:
            return None
        within = {found.id}
        for entry in tree:  # parents come before their children
            if entry.parent_id in within:
                within.add(entry.id)
        return found.name, [i for entry in tree if entry.id in within for i in entry.object_ids]

    async def names(self, object_ids: Sequence[str]) -> list[str]:
        """Each object's class, or an empty text."""
        tree = await self._tree() if object_ids else []
        return [next((c.name for c in tree if i in c.object_ids), "") for i in object_ids]

    async def _tree(self) -> list[msg.ClassInfo]:
        request = srv.GetClasses.Request()
        try:
            reply = await self._get_classes.call(request, _SECONDS_TO_REPLY, patience=0.0)
        except FollowerError:
            return []
        return list(reply.classes)
