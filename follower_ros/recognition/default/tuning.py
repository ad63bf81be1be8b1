"""Every constant of the default method, as one record that an experiment can vary."""

from dataclasses import dataclass
from typing import NamedTuple


class Whitening(NamedTuple):
    """How far one kind of variation is discounted, against 1 for a direction never seen."""

    strength: float
    few: int
    """With this many examples it has half its strength."""


class CueWeights(NamedTuple):
    """In the order of the recipe's cues."""

    shape: float
    texture: float
    colour: float
    tint: float


@dataclass(frozen=True)
class Tuning:
    """Odds are natural log odds throughout. docs/recognition.md says what each part is worth."""

    # The metric
    cue_weights: CueWeights = CueWeights(0.32, 0.52, 0.02, 0.14)
    """Each cue's share of a similarity, until memory shows which hold still within an object."""
    cue_trust: float = 1.3
    few_to_trust: int = 10
    among_views: Whitening = Whitening(2800, 10)
    within_objects: Whitening = Whitening(90, 20)
    across_answers: Whitening = Whitening(300, 20)
    among_objects: Whitening = Whitening(130, 36)
    taught_gain: float = 10.0
    """Taught objects are surely different, so what they share is discounted this much more. Two
    that the robot has found may be one, and would be driven apart for good."""
    resemblance: tuple[float, float] = (0.25, 0.9)
    """The cosines between which an object goes from unique to having a look-alike."""
    learnt_share: float = 0.8
    plain_share: float = 0.42
    """Of the cosine with nothing learnt here, which steadies the distance while memory is small."""
    plain_weights: CueWeights = CueWeights(0.63, 0.14, 0.09, 0.14)
    context_share: float = 0.33
    """Of the distance between the whole pictures, which is taken off: another room makes the same
    object look different, and the same room makes different ones look alike."""
    spread_gain: float = 0.65
    spreads: tuple[float, float] = (0.1, 0.35)
    """A thing whose own views differ much may also differ more from itself, within these bounds."""
    turn_cost: float = 0.04
    """Added to the distance to a turned look: things mostly stand as they stood before."""

    # The metric's training set
    training_encounters: int = 288
    training_per_object: int = 5
    training_answers: int = 32
    training_views: int = 384
    longest_epoch: int = 1024

    # Search
    sketch_width: int = 192
    shortlist: int = 80
    """Encounters that the first pass hands on."""
    nearby_objects: int = 12
    nearby_names: int = 16
    nearby_encounters: int = 44
    closest_per_object: int = 4
    typical_per_object: int = 5
    one_side: float = 0.1
    """What one close encounter must make up for, to count in place of its object's mean."""

    # Calibration
    threshold: float = 0.385
    threshold_spread: float = 0.1
    slope: float = 21.0
    slope_spread: float = 0.25
    """Of its logarithm."""
    wrong_answers: float = 0.02
    latest_answers: int = 200
    """Only the latest count, so that a change of place or light moves the calibration."""
    latest_arrivals: int = 20
    novelty_weight: float = 0.5
    unseen_odds: float = 3.5
    """That an encounter which is not its likeliest object is new, and not another known one."""
    doubtful_box_odds: float = 3.5
    """From these odds of "same", a doubtful box is taken for a known object."""
    faint_weight: float = 2.0
    """Of the logarithm of an objectness under a half."""
    faintest: float = 0.1

    # Review
    gap_weight: float = 0.5
    gap_floor: float = 0.08
    widest_gap: float = 1.0
    home_distance: float = 0.04
    home_weight: float = 0.5

    # Repairs. The three odds lie apart, so that no repair is undone by the next.
    joining_odds: float = -0.8
    leaving_odds: float = -2.8
    better_odds: float = 0.5
    caution: float = 0.6
    """Until answers have calibrated it, it leans to parting: a wrong join spreads."""
    repair_naming_odds: float = 3.6
    """What a repair needs on top, to give a name or to ignore."""
    most_repairs: int = 3

    # Asking
    size_power: float = 0.8
    present_worth: float = 3.0
    """A question about what is before the camera is worth more, since it is easier to answer."""
    past_worth: float = 1.0
    max_required_gain: float = 1.2
    min_required_gain: float = 0.15
    half_price: int = 8
    """A question's price in expected mendings falls as questions are saved, by half at this."""
    plausible: float = 0.003
    first_spot_checks: tuple[int, ...] = (15,)
    """Counts of encounters. Only answers can show that the prior is too bold for this place."""
    spot_check_every: int = 40
    spot_check_reserve: int = 3
