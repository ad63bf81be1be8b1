"""Studies whose right answers can be worked out, with no backbone."""

import numpy as np

from follower_ros.core.encounter import CLASS, WHOLE
from follower_ros.core.identity import derived_id
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.tools.evaluation.samples import Sample
from follower_ros.tools.evaluation.study import Study
from support import looks
from support.points import point

PAPER = RecognitionSettings(method="paper", paper_prior=1.0)


def on_a_line(*shown, asking="never", **fields):
    """Each (truth, x) in turn. Until an answer says otherwise, less than 1 apart is one object."""
    samples = [Sample(point(x), truth, "", f"{truth}/{at}") for at, (truth, x) in enumerate(shown)]
    fields = {"order": "recorded", "runs": 1, **fields}
    return Study(samples, PAPER, **fields).with_settings(asking=asking)


def clouds(objects, each, noise, seed=0, frame_noise=0.0, **fields):
    """Objects about 5 apart, in categories of three. A sequence is the mean of four frames."""
    rng = np.random.default_rng(seed)

    def at(vector):
        return point(0, blocks=dict.fromkeys((WHOLE, CLASS), vector.astype(np.float16)))

    samples = []
    for number, centre in enumerate(rng.normal(size=(objects, 12))):
        for sequence in range(each):
            frames = rng.normal(centre + noise * rng.normal(size=12), frame_noise, (4, 12))
            labels = (f"o{number}", f"kind{number // 3}", f"o{number}/{sequence}")
            samples.append(Sample(at(frames.mean(axis=0)), *labels, tuple(map(at, frames))))
    return Study(samples, PAPER, **{"runs": 2, **fields})


def drawn(objects, each, **fields):
    """For the default method: made-up features, put through the real recipe."""

    def sample(number, sequence):
        name, ids = f"o{number}", (derived_id(number, sequence, part) for part in range(2))
        whole, frame = (looks.encounter(name, seed=sequence, frames=1, id=i) for i in ids)
        return Sample(whole, name, f"kind{number // 3}", f"{name}/{sequence}", (frame,))

    samples = [sample(number, sequence) for number in range(objects) for sequence in range(each)]
    return Study(samples, **{"runs": 1, **fields})
