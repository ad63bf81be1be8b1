from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from follower_ros.recognition.verifier import Pending, Verifier


def test_what_an_awaited_name_needs_is_described_first():
    described, go = [], Event()
    with ThreadPoolExecutor(1) as executor:
        executor.submit(go.wait)
        verifier = Verifier(lambda picture, _: described.append(picture) or picture, executor)
        for name in ("box", "ball", "mug"):
            with pytest.raises(Pending):
                verifier.descriptors((name.encode(), 0), of=name)
        verifier.awaited = {"mug"}
        go.set()
    assert described == [b"mug", b"box", b"ball"]
    assert verifier.descriptors((b"ball", 0)) == [b"ball"]
