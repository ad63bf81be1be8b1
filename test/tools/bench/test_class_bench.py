from follower_ros.tools.bench.classes import measure_classes


def test_the_memory_figure_counts_every_covariance_and_every_object():
    figures = measure_classes(96, classes=3)
    assert figures["objects"] == 3 * 98
    assert figures["memory_mb"] * 1e6 > 3 * (96 * 96 * 8 + 98 * 96 * 4)
    assert min(figures[name] for name in ("update_ms", "change_ms", "check_ms")) > 0
