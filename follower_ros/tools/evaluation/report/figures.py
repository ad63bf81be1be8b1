"""What each figure of summary.json is called, and what it means."""

import math
from collections.abc import Mapping

from follower_ros.tools.evaluation.intervals import Estimate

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
    "ap50": ("AP50", "Average precision of the likeliest names, at an IoU of 0.5."),
    "names_given": ("Names given", "Boxes that would be published under a name."),
    "false_names": ("False names", "Those of them that are not on that object."),
    "named_tracks": ("Named tracks", "Things that were followed under a name."),
    "unchecked_tracks": ("Unchecked", "Those of them on which nobody has given a verdict."),
    "track_precision": ("Precision of tracks", "Share that were right, of those with a verdict."),
    "false_finds": ("False finds", "Tracks that were marked wrong, or bore an absent name."),
    "false_finds_per_hour": ("False finds per hour", "Scaled from the recording's length."),
    "boxed": ("True boxes boxed", "By any box, whatever its name, at an IoU of 0.5."),
    "masks": ("Masks", "In all the pictures."),
    "mean_iou": ("Mean IoU", "Over all true things, each matched to one mask at most."),
    "false_masks": ("Masks that match nothing", "Their share, at an IoU of 0.5."),
    "boxes_within_2_cm": ("Boxes within 2 cm", "On every side, of the things that were found."),
    "boxes_in_table": ("Boxes in the table", "The share that reach over 1 cm into it."),
    "box_ari": ("ARI of their ids", "The final ids on those boxes: 1 is perfect, 0 is chance."),
    "objects": ("Objects remembered", "At the end, the taught ones too."),
    "showings_found": ("Found", "Share of the labelled spans."),
    "showings_missed": ("Missed", "Share of the labelled spans."),
    "showings_misnamed": ("Misnamed", "Share of the labelled spans, taken for another object."),
    "names_in_view_precision": ("Precision of names", "Published while that object was in view."),
    "own_cuts_ari": ("ARI, own cuts", "The final ids of the encounters that the robot cut."),
    "own_cuts_questions": ("Questions, own cuts", "Asked about those encounters."),
    "strangers_named": ("Strangers named", "Showings of untaught objects that got a name."),
    "other_kinds_named": ("Named as another kind", "Photos given a name from another category."),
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
_COUNTS = {"questions", "ids", "leaves", "splits", "objects", "own_cuts_questions"}
_COUNTS |= {"names_given", "false_names", "masks"}
_COUNTS |= {"named_tracks", "unchecked_tracks", "false_finds"}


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
