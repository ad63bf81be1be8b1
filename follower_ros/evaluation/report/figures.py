"""What each figure of summary.json is called, and what it means."""

import math
from collections.abc import Mapping
from typing import Any

from follower_ros.core.text import count
from follower_ros.evaluation.intervals import Estimate

_FIGURES = {
    "ari": ("ARI", "Final ids against the truth: 1 is perfect, 0 is chance."),
    "ami": ("AMI", "The same by mutual information."),
    "ia": ("Instantaneous accuracy", "Decisions that were right before any answer (Eq. 4)."),
    "asked": ("Questions per encounter", "Every question counts, answered or not."),
    "questions": ("Questions", "Asked in one run."),
    "ids": ("Object ids", "In use at the end of a run."),
    "wrong_id_share": ("Given another's id", "Share of encounters filed under another object."),
    "duplicate_ids": ("Duplicate ids per object", "Ids past the first that stand for one object."),
    "calibration_error": ("Calibration error", "Mean gap between confidence and accuracy."),
    "objects_per_hour": ("New objects per hour", "If the scene was empty, all of them are junk."),
    "minutes": ("Minutes", "Of footage, from which the hourly rate is scaled."),
    "recall_at_90_precision": ("Recall at 0.9 precision", "At the best threshold in hindsight."),
    "precision": ("Precision", "Names given that were right, at the robot's own threshold."),
    "misnamed": ("Misnamed", "Share of all showings that got a wrong name."),
    "one_photo_recall": ("Recall, one photo taught", "Each lesson is a single frame."),
    "one_photo_precision": ("Precision, one photo taught", "Each lesson is a single frame."),
    "one_frame_recall": ("Recall, one frame shown", "Each showing is a single frame."),
    "one_frame_precision": ("Precision, one frame shown", "Each showing is a single frame."),
    "recall": ("Recall", "Showings of taught objects that got their name."),
    "strangers_named": ("Strangers named", "Showings of untaught objects that got a name."),
    "rank1_sequences": ("Rank-1, sequences", "Among all objects."),
    "rank1_frames": ("Rank-1, single frames", "Among all objects."),
    "category_rank1_sequences": ("One category, sequences", "Rank-1 in the largest category."),
    "category_rank1_frames": ("One category, single frames", "Rank-1 in the largest category."),
    "class_ari": ("ARI of classes", "Final leaves against the categories: 1 is perfect."),
    "class_ari_ceiling": ("With perfect classes", "If each id had its commonest category."),
    "leaves": ("Classes", "Leaves that hold an object at the end of a run."),
    "splits": ("Splits", "Applied in one run."),
    "fullower_ia": ("FULLOWER's accuracy", "Instantaneous, with every encounter asked about."),
    "fullower_ari": ("FULLOWER's ARI", "With every encounter asked about."),
    "held_out_seen": ("Held-out accuracy", "Held-out sequences recognised after training."),
}
_COUNTS = ("questions", "ids", "leaves", "splits")


def described(metrics: Mapping[str, Estimate]) -> list[tuple[str, str, str]]:
    """Each figure's title, value and meaning."""
    return [
        (
            title(name),
            one.text(int(one.runs > 1) if name in _COUNTS else None),
            _FIGURES.get(name, ("", ""))[1],
        )
        for name, one in metrics.items()
    ]


def percent(share: float) -> str:
    return "none" if math.isnan(share) else f"{share:.0%}"


def title(name: str) -> str:
    return _FIGURES[name][0] if name in _FIGURES else name.replace("_", " ").capitalize()


def subtitle(summary: Mapping[str, Any]) -> str:
    objects = f" of {count(summary['objects'], 'object')}" if summary["objects"] else ""
    text = (
        f"{count(summary['encounters'], 'encounter')}{objects}; {summary['protocol']} protocol, "
        f"{summary['method']} method"
    )
    if summary["protocol"] != "reid":
        text += f", effort {summary['effort']:g}, {summary['order']} order"
    if summary["runs"] == 1:
        return f"{text}; one run."
    return f"{text}; means of {summary['runs']} runs with 95% confidence intervals."
