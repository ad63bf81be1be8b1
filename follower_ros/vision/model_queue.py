"""The one queue in which a camera's models take their turns, on a thread of their own."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.recipe import CropEmbedding

Embeddings = list[CropEmbedding]


class ModelQueue(ThreadPoolExecutor):
    """`submit` takes any work that needs a model. Images that wait together form one batch."""

    def __init__(self, embed: Callable[[Sequence[Cutout]], Embeddings]) -> None:
        super().__init__(1, "models")
        self._embed = embed
        self._waiting: deque[tuple[Sequence[Cutout], Future[Embeddings]]] = deque()

    def embed(self, images: Sequence[Cutout]) -> Future[Embeddings]:
        future: Future[Embeddings] = Future()
        if images:
            self._waiting.append((images, future))
            self.submit(self._run_batch)
        else:
            future.set_result([])
        return future

    def _run_batch(self) -> None:
        waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
        batch = [(own, future) for own, future in waiting if future.set_running_or_notify_cancel()]
        if not batch:
            return
        try:
            embeddings = iter(self._embed([image for own, _ in batch for image in own]))
        except BaseException as error:  # It belongs to those who asked.
            for _, future in batch:
                future.set_exception(error)
        else:
            for own, future in batch:
                future.set_result(list(islice(embeddings, len(own))))
