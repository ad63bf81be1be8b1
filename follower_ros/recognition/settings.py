"""The parameters of recognition."""

from dataclasses import dataclass

from follower_ros.core.settings import DEFAULT_STORE, Settings, setting
from follower_ros.models.settings import DEVICES


@dataclass(frozen=True)
class RecognitionSettings(Settings):
    store: str = setting(DEFAULT_STORE, "The folder that holds what the robot has learnt.")
    method: str = setting(
        "default",
        "`default`, or `paper` for FOLLOWER as published.",
        choices=("default", "paper"),
    )
    effort: float = setting(
        0.2,
        "Most questions per encounter, after the first ten. Under `paper`, its alpha.",
        limits=(0, 1),
        live=True,
    )
    name_confidence: float = setting(
        0.6,
        "How sure it must be to publish a name. Raise it for fewer wrong names, and lower it for"
        " fewer missed ones. `paper` has thresholds of its own.",
        limits=(0.01, 0.999),
        live=True,
    )
    asking: str = setting(
        "unsure",
        "When to ask the operator. `always` is the paper's FULLOWER, and ignores `effort`.",
        choices=("unsure", "always", "never"),
        live=True,
    )
    max_questions_per_hour: int = setting(
        12, "Most questions in any hour; 0 means no limit.", limits=(0, 3600), live=True
    )
    max_open_questions: int = setting(
        10, "No question is asked while this many are open.", limits=(1, 50), live=True
    )
    question_lifetime: float = setting(
        28800.0, "Seconds until an unanswered question expires.", limits=(1, 1e8), live=True
    )
    remember: str = setting(
        "all",
        "`taught` stores only encounters of named objects, and asks about no others.",
        choices=("all", "taught"),
        live=True,
    )
    place_evidence: bool = setting(
        True, "Let places help to tell objects apart. `paper` never does.", live=True
    )
    approach_distance: float = setting(
        0.7,
        "Metres from a thing at which `approach` stands, if it can.",
        limits=(0.1, 3),
        live=True,
    )
    regions: str = setting("", "A YAML file that names regions of the map.", live=True)
    paused: bool = setting(
        False, "Recognise, but store and ask nothing. Teaching still works.", live=True
    )
    max_encounters_per_object: int = setting(
        24,
        "Encounters kept for an object, besides those taught or answered about; `paper` keeps all.",
        limits=(2, 10000),
        live=True,
    )
    max_store_mb: int = setting(
        4096,
        "Size of the store's contents above which unnamed objects are dropped.",
        limits=(1, 10_000_000),
        live=True,
    )
    teach_seconds: float = setting(
        3.0, "How long `teach` watches the camera unless told.", limits=(0.1, 60), live=True
    )
    photo_folders: str = setting(
        "", "Folders in which `recognize` may open a `path`, comma-separated. Empty allows none."
    )
    device: str = setting(
        "auto",
        "Where names are verified; auto takes an NVIDIA GPU if PyTorch can use one, else the CPU.",
        choices=DEVICES,
    )
    paper_prior: float = setting(
        0.0,
        "The paper's threshold until the first answer; 0 takes 0.4 of the embedding's length.",
        limits=(0, 1e6),
    )
