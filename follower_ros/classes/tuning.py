"""The constants of classification, clustering and the `default` split trigger."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClassTuning:
    min_class_cosine: float = 0.5
    """Between an object's shape block and a class's mean. Higher leaves more unclassified."""
    tuning_steps: int = 200
    """In which a head learns from retrieved examples. More risk the other classes."""

    # Clustering
    min_group_size: int = 3
    min_group_share: float = 0.05
    max_parts: int = 8
    max_clustered: int = 256
    """Objects that Ward's method gets. Its time grows with their square."""
    min_gap: float = 3.5
    """Standard deviations. The halves of one Gaussian are 2.7 apart, and of a uniform 3.46."""
    gap_errors: float = 1.4
    """Few objects show a wider gap by chance, above all in a head's few dimensions."""
    shifted_copy_ratio: float = 0.5
    """Of the distance to a copy over that to a neighbour. Higher joins more groups."""
    max_copy_shift: float = 5.0
    """In variances. Further apart are two kinds that come in the same colours."""

    # The trigger. Raising a threshold or a margin gives fewer and later splits.
    silhouette_threshold: float = 0.24
    spread_threshold: float = 0.05
    entropy_threshold: float = 0.5
    """Bits of change."""
    growth_errors: float = 3.5
    shift_errors: float = 10.0
    """Both in standard errors. They are wide, because a class is tested after every object."""
    min_new_objects: int = 6
    min_old_objects: int = 12
    max_compared: int = 512
    entropy_window: tuple[int, int] = (24, 128)
    """The fewest and the most objects on each side."""
    labelled_class_factor: float = 2.0
    """On the threshold, where the operator gave most of the objects their class."""


TUNING = ClassTuning()
