from dataclasses import replace

import numpy as np
import pytest

from follower_ros.core.encounter import CLASS, WHOLE
from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.protocols import classes
from follower_ros.tools.evaluation.samples import Sample
from follower_ros.tools.evaluation.simulated_operator import judge_split
from follower_ros.tools.evaluation.study import Study
from support.kinds import vector
from support.points import point
from support.studies import PAPER


@pytest.fixture
def study():
    def sample(kind, number):
        blocks = dict.fromkeys((WHOLE, CLASS), vector(kind, number).astype(np.float16))
        return Sample(point(0, blocks=blocks), f"{kind} {number}", kind, "")

    kinds = ("mug", "ball", "fork")
    samples = [sample(kind, number) for kind in kinds for number in range(4) for _ in range(2)]
    return Study(samples, PAPER, runs=2).with_settings(asking="never")


def test_clear_kinds_end_as_one_leaf_each_without_a_question(study):
    found = classes.findings(study)
    means = {name: estimate.mean for name, estimate in found.metrics.items()}
    assert (means["class_ari"], means["leaves"], means["ids"], means["asked"]) == (1, 3, 12, 0)
    pairs = {(study.samples[d.sample].category, d.columns["class_id"]) for d in found.decisions[0]}
    assert len(pairs) == 3


def test_categories_reach_only_the_score(study):
    wrong = [replace(one, category=str(at % 3)) for at, one in enumerate(study.samples)]
    found, misled = classes.findings(study), classes.findings(replace(study, samples=wrong))
    assert [d.columns for d in found.decisions[0]] == [d.columns for d in misled.decisions[0]]
    assert misled.metrics["class_ari"].mean < 0.1


def test_the_robots_parameter_file_sets_the_trigger(study, tmp_path):
    (tmp_path / "p.yaml").write_text("restructuring: {ros__parameters: {split_threshold: 50}}")
    assert classes.findings(replace(study, params=tmp_path / "p.yaml")).metrics["leaves"].mean == 1


def test_a_set_without_categories_is_refused(study):
    bare = [replace(one, category="") for one in study.samples]
    with pytest.raises(InvalidInput, match="needs categories"):
        classes.findings(replace(study, samples=bare))


def test_the_simulated_operator_names_parts_by_their_pictures():
    assert judge_split([["mug", "ball", "mug"], [None, "ball"]]) == ("accept", ["mug", "ball"])
    assert judge_split([["mug"], ["mug"]]) == ("refuse", [])
    assert judge_split([["mug"], [None, ""]]) == ("cant_tell", [])
