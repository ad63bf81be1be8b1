"""One bag through the live graph, in lock step, with the simulated operator answering."""

from types import SimpleNamespace

import numpy as np
import pytest
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.nodes.convert import from_time
from follower_ros.sources.labels import read_labels
from follower_ros.sources.opening import open_input
from follower_ros.tools.evaluation import cache
from follower_ros.tools.evaluation.perception import Perception
from follower_ros.tools.evaluation.recordings import OwnRun
from follower_ros.tools.evaluation.study import Study
from follower_ros.tools.synthetic.footage import cast
from follower_ros.vision.camera_settings import EmbeddingSettings
from support.graph import Graph, wait_for
from support.replay import labelled_bag

THINGS = cast(4, ("mug", "bottle"))
ORDER = (0, 1, 2, 0, None, 3, 1, 2, 3, 0, 2, 1, 3, 0, 1, 2, 3)
SHOWN = [None if at is None else THINGS[at] for at in ORDER]
ERROR_RATE = 0.2
"""Wrong answers make the outcome depend on every answer, and on their order."""


@pytest.fixture(scope="module", params=["unsure", "always"])
def live(request, tmp_path_factory):
    """Rendered objects raise few doubts, so one robot is made to ask."""
    folder = tmp_path_factory.mktemp("replay")
    bag, labels = labelled_bag(folder, SHOWN)
    with Graph(folder) as graph:
        graph.up(use_sim_time=True, console=False, threads=1, asking=request.param)
        operator = graph.start(
            "simulated_operator", input=bag, labels=labels, error_rate=ERROR_RATE
        )
        heard = graph.listen(msg.Recognition, "recognitions")
        handled = graph.listen(Header, "frames_handled")
        operator.wait_for_output("Ready to answer")
        played = graph.follower("play", bag, "--clock", "--wait-for-answers")
        assert played.returncode == 0, played.stderr
        wait_for(lambda: len(handled) >= 5 * len(SHOWN))
        assert operator.stop() == 0
    finals = [one for one in heard if one.final]
    return SimpleNamespace(
        asking=request.param,
        bag=open_input(bag),
        labels=labels,
        finals=finals,
        handled=handled,
        log=operator.output,
    )


def numbered(ids):
    """Ids by their first appearance, since the evaluator makes its own."""
    return [one and list(dict.fromkeys(ids)).index(one) for one in ids]


def test_no_frame_is_lost(live):
    stamps = [frame.stamp for frame in live.bag.observations()]
    assert [from_time(header.stamp) for header in live.handled] == stamps


def test_the_decisions_are_those_of_the_offline_evaluation(live, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folder", lambda name: tmp_path / name)
    spans = read_labels(live.labels, [live.bag], pytest.fail)
    outputs = Perception(EmbeddingSettings(threads=1, proposals="centre"), pytest.fail).watch(
        [live.bag]
    )
    study = Study([], error_rate=ERROR_RATE).with_settings(asking=live.asking)
    own = OwnRun(study, [live.bag], outputs, spans)
    samples, offline = own.study.samples, own.replay.decisions
    last = {one.encounter_id: one for one in live.finals}
    first = [next(one for one in live.finals if one.encounter_id == i) for i in last]

    assert [from_time(one.header.stamp) for one in first] == [s.encounter.end for s in samples]
    assert numbered([one.object_id for one in last.values()]) == numbered(
        [decision.object_id for decision in offline]
    )
    np.testing.assert_allclose([one.distance for one in first], [d.distance for d in offline], 1e-5)
    np.testing.assert_allclose(
        [one.confidence for one in first], [d.confidence for d in offline], 1e-5
    )
    asked = {one.question_id for one in live.finals} - {""}
    assert len(asked) == sum(decision.asked for decision in offline)
    assert len(asked) >= (10 if live.asking == "always" else 1)
    assert "not taken" not in live.log
