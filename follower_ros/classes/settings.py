"""The parameters of restructuring."""

from dataclasses import dataclass

from follower_ros.core.settings import DEFAULT_STORE, Settings, setting


@dataclass(frozen=True)
class ClassSettings(Settings):
    store: str = setting(DEFAULT_STORE, "The folder that holds what the robot has learnt.")
    tree: str = setting(
        "", "A YAML file of classes to start from. Those that the store lacks are added to it."
    )
    head: str = setting(
        "",
        "A file from `follower train-head`, in whose space classes are kept; empty is the"
        " backbone's own.",
        live=True,
    )
    trigger: str = setting(
        "default",
        "What proposes a split: `default`, or `paper` for the entropy threshold as published.",
        choices=("default", "paper"),
        live=True,
    )
    split_threshold: float = setting(
        1.0,
        "The score above which the `default` trigger fires. Higher means fewer splits.",
        limits=(0.1, 100),
        live=True,
    )
    entropy_threshold: float = setting(
        3.0,
        "Bits of eigenvalue entropy below which the `paper` trigger fires.",
        limits=(0, 16),
        live=True,
    )
    min_objects: int = setting(
        6, "No split is proposed for a class with fewer objects.", limits=(6, 100_000), live=True
    )
    splits: str = setting(
        "ask",
        "When a trigger fires: `ask` the operator, split at once (`auto`) or do nothing (`never`).",
        choices=("ask", "auto", "never"),
        live=True,
    )
    split_pause: float = setting(
        3600.0,
        "Seconds for which a class is left alone after a split of it was not accepted or was"
        " undone. It doubles each time.",
        limits=(0, 1e8),
        live=True,
    )
    max_open_questions: int = setting(
        3, "No split is proposed while this many wait for an answer.", limits=(1, 50), live=True
    )
    question_lifetime: float = setting(
        604800.0, "Seconds until an unanswered proposal expires.", limits=(1, 1e8), live=True
    )
