import shutil
import sys
from pathlib import Path

import pytest

import follower_ros
from follower_ros.evaluation import code_digest as digests
from follower_ros.evaluation import perception, samples
from follower_ros.sources.sequences import Sequence
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.stream import open_stream

ROOTS = {
    "sequences": (Embedder, Sequence, samples.embedded),
    "pictures": (open_stream, perception._examined),
    "recordings": (open_stream, perception._watched),
}


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """Which kinds of cached features an edit of a copy of the package makes stale."""
    copy = tmp_path / "copy"
    shutil.copytree(Path(follower_ros.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    before = {kind: digests.code_digest(*roots) for kind, roots in ROOTS.items()}

    def forget():
        for function in (digests.code_digest, digests._source, digests._file):
            function.cache_clear()

    def changed_by(file, line, added):
        head, tail = (copy / file).read_text().split(line, 1)
        signature, body = tail.split(":\n", 1)
        indent = body[: len(body) - len(body.lstrip(" "))]
        (copy / file).write_text(f"{head}{line}{signature}:\n{indent}{added}\n{body}")
        with monkeypatch.context() as patch:
            patch.setattr(sys.modules["follower_ros"], "__path__", [str(copy)])
            forget()
            after = {kind: digests.code_digest(*roots) for kind, roots in ROOTS.items()}
        forget()
        return {kind for kind in ROOTS if after[kind] != before[kind]}

    return changed_by


@pytest.mark.parametrize(
    ("file", "line", "added", "stale"),
    [
        ("vision/closer_look.py", "def sharpened(", "x = 1", set(ROOTS)),
        ("vision/egomotion.py", "def add(", "x = 1", set(ROOTS)),
        ("vision/models/int8.py", "def quantize(", "x = 1", set(ROOTS)),
        ("vision/recipe.py", "def pool(", "# Why.", set()),
        ("vision/proposals.py", "class CentreProposer", "x = 1", {"pictures", "recordings"}),
        ("vision/stream.py", "def push(", "x = 1", {"recordings"}),
        ("recognition/recognizer.py", "def observe(", "x = 1", set()),
    ],
)
def test_an_edit_makes_stale_what_it_could_change_and_no_more(changed_by, file, line, added, stale):
    assert changed_by(file, line, added) == stale
