import numpy as np
import pytest

from follower_ros.tools.evaluation import orders
from follower_ros.tools.evaluation.quick_trial import QuickTrial, distances_of
from follower_ros.tools.evaluation.trial import Trial
from support.studies import clouds


def history(trial, order):
    """Every decision of training, of probes on the way, and of two phases without the operator."""
    probes = []
    for sample in order[:70]:
        probes.append(trial.probe(order[-1]))
        trial.show(sample)
    decisions = trial.decisions() + probes
    for rest in (order[70:], order[:69:-1]):
        alone = trial.alone()
        decisions += map(alone.show, rest)
    return decisions


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("asking", "alpha"),
    [("unsure", 0), ("unsure", 0.35), ("unsure", 0.9), ("always", 0.35), ("never", 0.35)],
)
def test_it_decides_exactly_as_the_recognizer_does(seed, asking, alpha):
    study = clouds(22, 4, 0.6, seed).with_settings(asking=asking, effort=alpha, paper_prior=3.0)
    order = orders.arrange("devel", study.truths, orders.generator(seed, 0))
    real = history(Trial(study, 0), order)
    quick = history(QuickTrial(study, distances_of(study)), order)

    def but_for_rounding_and_ids(decisions):
        ids = [decision.object_id for decision in decisions]
        return [d._replace(distance=0, object_id=ids.index(d.object_id)) for d in decisions[:-18]]

    assert but_for_rounding_and_ids(quick) == but_for_rounding_and_ids(real)
    assert [(d.known, d.right) for d in quick[-18:]] == [(d.known, d.right) for d in real[-18:]]
    np.testing.assert_allclose([d.distance for d in quick], [d.distance for d in real], rtol=1e-5)
    assert 0.2 < np.mean([decision.right for decision in real]) < 0.95
