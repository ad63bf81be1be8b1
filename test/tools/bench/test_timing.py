import math

from follower_ros.tools.bench.timing import interleaved, spread


def test_contenders_take_turns_on_the_same_inputs():
    calls = []
    contenders = {name: lambda given, name=name: calls.append(name + given) for name in "ab"}
    assert list(interleaved(contenders, "1234", rounds=2)) == ["a", "b"]
    assert " ".join(calls) == "a1 a2 a3 b1 b2 b3 a4 a1 a2 b4 b1 b2"


def test_what_never_happened_counts_as_the_slowest():
    assert spread([0.001] * 19 + [math.inf]) == {"median_ms": 1, "p95_ms": 1, "max_ms": math.inf}
    assert spread([0.001] * 18 + [math.inf] * 2)["p95_ms"] == math.inf
