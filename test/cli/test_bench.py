import json
import math
import os
import sys
from unittest import mock

import pytest

from follower_ros.core.encounter import Box
from follower_ros.models.agreement import MIN_COSINE
from follower_ros.tools.bench import footage, parts
from support.command import follower

TINY = parts.Extent(
    rounds=1, templates=2, sizes=(20, 60), steps=12, classes=1, live_encounters=20, live_seconds=1.2
)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs it with a parameter file that names a store, as a robot's does."""
    monkeypatch.setattr(parts, "QUICK", TINY)
    monkeypatch.setattr(footage.OneAtATime, "THINGS", 1)
    params, out = tmp_path / "robot.yaml", tmp_path / "out"
    params.write_text(f"/**: {{ros__parameters: {{naming: false, store: {tmp_path}/robot}}}}")

    def run(only):
        with mock.patch.dict(os.environ):
            result = follower("bench", "--quick", "--only", only, "--params", params, "--out", out)
        assert result.status == 0, result.errors
        assert [path.name for path in out.iterdir()] == ["summary.json"]
        assert not (tmp_path / "robot").exists()
        return result.output, json.loads((out / "summary.json").read_text())

    return run


def test_embed_speedup_is_the_papers_time_over_ours(bench):
    pytest.importorskip("onnx")
    output, summary = bench("embed")
    times = summary["embed"]["times"]
    expected = times["paper"]["median_ms"] / times["ours"]["median_ms"]
    assert summary["embed_speedup"] == pytest.approx(expected, rel=1e-3)
    assert f"ours is {expected:.2f} times as fast" in output
    assert times["ours"]["lowest_cosine"] >= MIN_COSINE
    assert times["onnx_runtime"]["lowest_cosine"] >= 0.9999


def test_each_size_of_store_has_its_row_and_no_ros_skips_only_live(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    output, summary = bench("Live, growth classes")
    small, large = summary["growth"]
    assert (small["encounters"], large["encounters"]) == TINY.sizes
    assert 0 < small["store_mb"] < large["store_mb"]
    assert 0 < large["final"]["median_ms"] <= large["final"]["p95_ms"]
    assert summary["classes"]["classes"] == 1
    assert "rclpy does not load" in summary["skipped"]["live"]
    assert "skipped" in output
    assert summary.keys().isdisjoint({"embed_speedup", "live"})


def test_propose_speedup_is_eager_fp32s_time_over_ours(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    output, summary = bench("propose")
    times = summary["propose"]["times"]
    expected = times["eager"]["median_ms"] / times["ours"]["median_ms"]
    assert summary["propose_speedup"] == pytest.approx(expected, rel=1e-3)
    assert "onnxscript are not both installed" in output


def test_the_live_part_times_the_right_name_from_real_nodes_in_both_layouts(bench):
    _, summary = bench("live")
    assert list(summary["live"]) == ["one_process", "separate_processes"]
    for figures in summary["live"].values():
        assert figures["appearances"] == 1
        assert 0 < figures["restart_s"] < figures["restart_to_name_s"] < math.inf
        assert min(figures["cores_moving"], figures["memory_mb"]) > 0


def test_every_way_in_is_timed(bench, monkeypatch):
    from follower_ros.tools.ros import request_bench

    monkeypatch.setattr(request_bench, "SIZES", {"small": None})
    monkeypatch.setattr(footage.TableOfThings, "THINGS", 3)
    monkeypatch.setattr(footage.TableOfThings, "SECONDS_DRAWN", 0.2)
    own = bench("requests")[1]["requests"]["small"]
    # Naming is switched off, so a search is refused.
    assert [name for name, seconds in own.items() if not seconds] == [*own][1:3]
    assert len(own) == 12


def test_only_the_right_name_on_the_right_box_stops_the_clock():
    from follower_ros import msg
    from follower_ros.nodes.convert import to_region
    from follower_ros.tools.ros.live_bench import _is_right

    here, beside = Box(0, 0, 50, 50), Box(60, 0, 50, 50)
    heard = [("mug", here), ("", here), ("ball", here), ("mug", beside)]
    sightings = [msg.Sighting(name=name, box=to_region(box)) for name, box in heard]
    right = [_is_right(one, footage.Shown(None, "mug", here)) for one in sightings]
    assert right == [True, False, False, False]


@pytest.mark.parametrize("only", ["gpu", ","])
def test_an_unknown_part_is_refused_with_the_known_ones(only, tmp_path):
    result = follower("bench", "--only", only, "--out", tmp_path)
    assert result.status == 2
    assert "embed, propose, growth, classes, live, scene" in result.errors
