"""SigLIP in a process of its own, which can have a low priority and never holds a node's GIL."""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from follower_ros.errors import FollowerError, InvalidInput, Unavailable
from follower_ros.vision.models import hardware, hub

if TYPE_CHECKING:
    from follower_ros.words.siglip import Siglip

Vectors = NDArray[np.float32]

FINGERPRINT = f"{hub.SIGLIP.name}@{hub.SIGLIP.revision[:12]}/1"
"""What made a vector. The last number rises when pictures or texts are prepared differently."""

BACKGROUND = 10
"""A niceness that leaves nine tenths of a contested core to others, and still gets work done."""


class Encoder:
    """The process starts with the first call, and downloads the weights if need be.

    Calls take turns. One that the process does not survive raises `Unavailable`.
    """

    def __init__(self, device: str = "cpu", niceness: int = 0) -> None:
        self._command = [sys.executable, "-m", __name__, device, str(niceness)]
        self._child: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._closed = False

    def fetch(self) -> None:
        """See that the weights are on this machine."""
        self._call("texts", [])

    def picture(self, jpeg: bytes) -> Vectors:
        return self._call("picture", jpeg)

    def texts(self, texts: Sequence[str]) -> Vectors:
        return self._call("texts", list(texts))

    def release(self) -> None:
        """Give the model's memory back, until the next call."""
        with self._turn:
            self._end()

    def close(self) -> None:
        """From any thread. A call under way ends at once."""
        self._closed = True
        if child := self._child:
            child.kill()
        self.release()

    def _call(self, kind: str, argument: object) -> Vectors:
        with self._turn:
            if self._child is None and not self._closed:
                self._child = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **_ONE_THREAD},
                )
            if self._closed:
                raise Unavailable("The naming node is shutting down.")
            assert self._child and self._child.stdin and self._child.stdout
            try:
                pickle.dump((kind, argument), self._child.stdin)
                self._child.stdin.flush()
                reply = pickle.load(self._child.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self._end()
                raise Unavailable("The process that runs SigLIP ended.") from error
            if isinstance(reply, Unavailable):
                self._end()  # It would hold memory, and have no model to show for it.
        if isinstance(reply, FollowerError):
            raise reply
        return np.asarray(reply)

    def _end(self) -> None:
        if self._child:
            with suppress(OSError), self._child as child:
                child.kill()
            self._child = None


_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


def _load(device: str) -> "Siglip":
    from follower_ros.words.siglip import Siglip

    folder = hub.find_model(hub.SIGLIP)
    no_gpu = device == "cpu" or hardware.why_no_cuda()
    if no_gpu and device == "cuda":
        raise Unavailable(f"Parameter device is cuda, but {no_gpu}; set it to auto or cpu.")
    if no_gpu:
        from follower_ros.words.on_cpu import OnCpu

        return Siglip(folder, OnCpu())
    from follower_ros.words.on_gpu import OnGpu

    return Siglip(folder, OnGpu())


def _encoded(model: "Siglip", kind: str, argument: Any) -> Vectors:
    from PIL import Image

    from follower_ros.words.siglip import SIDE

    if kind == "texts":
        return model.texts(argument) if argument else np.empty(0, np.float32)
    try:
        image = Image.open(io.BytesIO(argument)).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InvalidInput("The picture cannot be read.") from error
    square = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    return np.asarray(model.pictures(np.asarray(square)[None])[0])


def _serve(device: str, niceness: str) -> None:
    """Until the parent closes the pipe, as it does even when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.nice(int(niceness))
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    model = None
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        kind, argument = pickle.load(sys.stdin.buffer)
        reply: object
        try:
            model = model or _load(device)
            reply = _encoded(model, kind, argument)
        except FollowerError as error:
            reply = error
        except Exception as error:  # damaged weights or a full GPU, in each library's own type
            reply = Unavailable(f"SigLIP failed ({' '.join(str(error).split())[:200]}).")
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
