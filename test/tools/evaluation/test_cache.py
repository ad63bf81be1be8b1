import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import follower_ros
from follower_ros.tools.evaluation.cache import Cache, Entry, code_digest
from follower_ros.vision.settings import EmbedderSettings
from support import looks


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Cache(EmbedderSettings(), pytest.fail)


def test_an_encounter_comes_back_as_it_went_in(cache):
    encounter = looks.encounter("cup", visible_with=("other",))
    cache.put("key", [Entry([encounter], ["A warning."], [1, True])])
    (((back,), warnings, facts),) = cache.get("key")
    assert (repr(back), warnings, facts) == (repr(encounter), ["A warning."], [1, True])
    np.testing.assert_equal(dict(back.blocks), dict(encounter.blocks))
    np.testing.assert_equal([vars(v) for v in back.views], [vars(v) for v in encounter.views])


def test_a_key_follows_the_content_and_not_the_name_or_time(cache, tmp_path, monkeypatch):
    first, copy = tmp_path / "first", tmp_path / "copy"
    first.write_bytes(b"one"), copy.write_bytes(b"one")
    key = cache.key([first], "embedder")
    assert key == cache.key([copy], "embedder") != cache.key([copy], "another embedder")
    before = first.stat()
    first.write_bytes(b"two")
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache.key([first], "embedder") != key


def test_a_damaged_entry_is_a_miss(cache, tmp_path):
    cache.put("key", [Entry([looks.encounter("cup")], [])])
    (file,) = tmp_path.rglob("key.*")
    data = file.read_bytes()
    for damaged in (data[:-40], data[:3000] + bytes(100) + data[3100:], b""):
        file.write_bytes(damaged)
        assert cache.get("key") is None


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    warnings = []
    cache = Cache(EmbedderSettings(), warnings.append)
    cache.put(cache.key([tmp_path / "file"]), [Entry([], [])])
    assert "cannot be cached" in warnings[0]


def test_past_its_limit_the_cache_drops_what_was_longest_unused(cache, tmp_path, monkeypatch):
    entry = Entry([looks.encounter("cup")], [])
    cache.put("0", [entry])
    (first,) = tmp_path.rglob("0.zip")
    monkeypatch.setattr(
        "follower_ros.tools.evaluation.cache.MAX_BYTES", 5.5 * (first.stat().st_size + 4096)
    )
    for number in range(5):
        cache.put(str(number), [entry])
        os.utime(first.with_stem(str(number)), (number, number))
    assert cache.get("0")
    Cache(EmbedderSettings(), pytest.fail).put("5", [entry])
    cache.put("too large", [Entry(entry.encounters * 9, [])])
    assert sorted(path.stem for path in first.parent.iterdir()) == ["0", "3", "4", "5"]


def test_the_cache_is_for_its_owner_alone_also_where_it_was_open(cache, tmp_path):
    folder = tmp_path / "cache" / "follower_ros" / "embeddings"
    folder.mkdir(0o755, parents=True)
    cache.put("key", [Entry([], [])])
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_an_entry_is_made_once_and_its_warnings_are_told_each_time(cache):
    told = []
    cache = Cache(EmbedderSettings(), told.append)
    assert cache.entry("key", lambda: Entry(warnings=["Blank."], facts=(1, 2))).facts == [1, 2]
    assert cache.entry("key", pytest.fail).facts == [1, 2]
    assert told == ["Blank.", "Blank."]


def test_parts_can_be_read_again_after_another_run_has_emptied_the_cache(cache, tmp_path):
    cache.put("key", (Entry(facts=number) for number in range(12)))
    parts = cache.get("key")
    shutil.rmtree(tmp_path / "cache")
    assert [part.facts for part in (*parts, *parts)] == [*range(12)] * 2


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("core/codec.py", True),
        ("sources/bags/files.py", True),
        ("vision/stream.py", True),
        ("models/new.py", True),
        ("recognition/recognizer.py", False),
        ("vision/__pycache__/stream.pyc", False),
    ],
)
def test_an_edit_of_what_features_depend_on_makes_them_stale(tmp_path, monkeypatch, file, stale):
    copy, digest = tmp_path / "copy", code_digest.__wrapped__
    shutil.copytree(Path(follower_ros.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(follower_ros, "__file__", str(copy / "__init__.py"))
    before = digest()
    (copy / file).parent.mkdir(exist_ok=True)
    (copy / file).write_text("edited = True")
    assert (digest() != before) == stale
