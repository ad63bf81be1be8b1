"""The node's services and its topic. Whatever takes time runs on other threads."""

import functools
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from std_msgs.msg import UInt64

from follower_ros import msg, srv
from follower_ros.classes.suggested_names import ClassToName
from follower_ros.errors import InvalidInput, NotFound, Unavailable
from follower_ros.nodes.calls import LATCHED, LATEST, every, serve, until
from follower_ros.nodes.diagnostics import OK, WARN, Diagnostics, Health
from follower_ros.nodes.naming.indexer import Indexer
from follower_ros.nodes.parameters import declare
from follower_ros.storage.word_store import delete_words
from follower_ros.words.encoder import Encoder
from follower_ros.words.labelling import name_classes
from follower_ros.words.matching import clean_query, prompt
from follower_ros.words.settings import NamingSettings

_MAX_RESULTS, _DEFAULT_RESULTS = 100, 10
_MAX_SECONDS, _DEFAULT_SECONDS = 3600.0, 10.0
_REQUESTS_AT_ONCE = 16
_KEPT_QUERIES = 32  # the console repeats its search as objects change
_PUBLISH_SECONDS = 1.0

Handler = Callable[[Indexer, Any, Any, float], None]


class NamingNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("naming", **options)
        settings = declare(self, NamingSettings())
        self._indexer = indexer = Indexer(self, settings) if settings.naming else None
        # A person waits for a query, so that is not left to the process of low priority.
        self._queries = Encoder()
        self._encoded = functools.lru_cache(_KEPT_QUERIES)(lambda q: self._queries.texts([q])[0])
        self._requests = ThreadPoolExecutor(_REQUESTS_AT_ONCE, "naming request")
        self._publisher = self.create_publisher(msg.Suggestions, "suggestions", LATEST)
        self._seen: object = None
        self._published: dict[str, str] = {}
        self._serve(srv.Search, "search", self._search)
        self._serve(srv.NameClasses, "name_classes", self._name_classes)
        Diagnostics(self, self._health)
        if indexer:
            self.create_subscription(UInt64, "changes", lambda _: indexer.wake(), LATCHED)
            every(self, _PUBLISH_SECONDS, lambda: self._publish(indexer))
        else:
            delete_words(settings.store)  # or it would keep a trace of what is forgotten meanwhile
        self._publisher.publish(msg.Suggestions())

    def destroy_node(self) -> None:
        self._queries.close()
        if self._indexer:
            self._indexer.close()
        self._requests.shutdown(cancel_futures=True)
        super().destroy_node()

    def _serve(self, kind: Any, name: str, handler: Handler) -> None:
        async def reply(request: Any, response: Any) -> None:
            if not self._indexer:
                raise Unavailable("Naming is switched off, by the parameter naming.")
            if not 0 <= request.timeout <= _MAX_SECONDS:
                raise InvalidInput(f"The timeout must be from 0 to {_MAX_SECONDS:g} seconds.")
            deadline = time.monotonic() + (request.timeout or _DEFAULT_SECONDS)
            work = self._requests.submit(handler, self._indexer, request, response, deadline)
            await until(self, work.done, math.inf)
            work.result()

        serve(self, kind, name, reply)

    def _search(self, indexer: Indexer, request: Any, response: Any, deadline: float) -> None:
        query = clean_query(request.query)
        if request.limit > _MAX_RESULTS:
            raise InvalidInput(f"A search gives at most {_MAX_RESULTS} objects.")
        unread, index = indexer.wait(deadline), indexer.index
        if len(index) > unread and indexer.matcher:
            vector = self._encoded(prompt(query))
            for object_id, score in index.search(vector, request.limit or _DEFAULT_RESULTS):
                with suppress(NotFound):  # It was forgotten just now.
                    response.objects.append(indexer.call("find", srv.Find, object=object_id).object)
                    response.scores.append(score)
        found = len(response.objects)
        if unread and not found:
            raise Unavailable(f"{_progress(indexer, unread)} Try again, or wait longer.")
        said = {0: "Nothing fits", 1: "1 object fits"}.get(found, f"{found} objects fit")
        caveat = f" {_progress(indexer, unread)}" if unread else ""
        response.result.message = f'{said} "{query}".{caveat}'

    def _name_classes(self, indexer: Indexer, request: Any, response: Any, deadline: float) -> None:
        tree = [ClassToName(c.id, c.name, c.parent_id, c.object_ids) for c in request.classes]
        members = [object_id for entry in tree for object_id in entry.object_ids]
        if unread := indexer.wait(deadline, members):
            raise Unavailable(_progress(indexer, unread))
        matcher, readings = indexer.matcher, indexer.index.readings()
        response.names = name_classes(matcher, tree, readings) if matcher else [""] * len(tree)

    def _publish(self, indexer: Indexer) -> None:
        version, named = indexer.index.version, indexer.named
        if self._seen == (version, named):
            return
        self._seen = version, named
        found = {i: word for i, word in indexer.index.suggestions().items() if i not in named}
        if found != self._published:
            self._published = found
            self._publisher.publish(msg.Suggestions(object_ids=[*found], words=[*found.values()]))

    def _health(self) -> Health:
        if not (indexer := self._indexer):
            return Health(OK, "Switched off.", {})
        unread = len(indexer.index.backlog())
        values = {
            "objects": len(indexer.index),
            "pictures_to_read": unread,
            "suggestions": len(self._published),
        }
        if problem := indexer.model_problem or indexer.problem:
            return Health(WARN, problem, values)
        return Health(
            OK, _progress(indexer, unread) if unread else "Following recognition.", values
        )


def _progress(indexer: Indexer, unread: int) -> str:
    if indexer.problem:
        return indexer.problem
    if not indexer.matcher:
        return "Naming is getting its model ready, which the first time is a download."
    return f"{unread} of {len(indexer.index)} pictures are not read yet."
