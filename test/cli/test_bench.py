import json
import os
import sys
from unittest import mock

import pytest

from follower_ros.bench import parts, scenes
from follower_ros.vision.models.agreement import MIN_COSINE
from support.command import follower

TINY = parts.Extent(
    rounds=1, templates=2, sizes=(20, 60), steps=12, classes=1, live_encounters=20, live_seconds=1.2
)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs it with a parameter file that names a store, as a robot's does."""
    monkeypatch.setattr(parts, "QUICK", TINY)
    monkeypatch.setattr(scenes, "_THINGS", 1)
    params, out = tmp_path / "robot.yaml", tmp_path / "out"
    params.write_text(
        f"/**: {{ros__parameters: {{input_size: 70, naming: false, store: {tmp_path}/robot}}}}"
    )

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


def test_the_live_part_measures_real_nodes_in_both_layouts(bench):
    _, summary = bench("live")
    assert list(summary["live"]) == ["one_process", "four_processes"]
    for figures in summary["live"].values():
        assert figures["appearances"] == 1
        assert min(figures[name] for name in ("restart_s", "cores_moving", "memory_mb")) > 0


@pytest.mark.parametrize("only", ["gpu", ","])
def test_an_unknown_part_is_refused_with_the_known_ones(only, tmp_path):
    result = follower("bench", "--only", only, "--out", tmp_path)
    assert result.status == 2
    assert "embed, growth, classes, live" in result.errors
