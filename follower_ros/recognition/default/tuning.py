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
    cue_weights: CueWeights = CueWeights(1 / 6, 1 / 2, 1 / 12, 1 / 4)
    """Each cue's share of a similarity, until memory shows which hold still within an object."""
    cue_trust: float = 1.5
    few_to_trust: int = 10
    among_views: Whitening = Whitening(700, 20)
    within_objects: Whitening = Whitening(100, 20)
    across_answers: Whitening = Whitening(50, 20)
    among_objects: Whitening = Whitening(200, 30)
    resemblance: tuple[float, float] = (0.2, 0.7)
    """The cosines between which an object goes from unique to having a look-alike."""
    plain_share: float = 0.4
    """Of the cosine with nothing learnt, which steadies the distance while memory is small."""
    usually_left: float = 0.5
    strangeness: float = 1 / 16
    """A look that little is discounted from is of a kind that memory hardly knows. Strangers of
    such a kind still look alike, so its distances grow by this power of the share that is left."""

    # The metric's training set
    training_encounters: int = 288
    training_per_object: int = 5
    training_answers: int = 32
    training_views: int = 128
    longest_epoch: int = 1024

    # Search
    sketch_width: int = 192
    shortlist: int = 80
    """Encounters that the first pass hands on."""
    nearby_objects: int = 12
    nearby_encounters: int = 44
    closest_per_object: int = 4
    typical_per_object: int = 5
    one_side: float = 0.12
    """What one close encounter must make up for, to count in place of its object's mean."""

    # Calibration
    threshold: float = 0.42
    threshold_spread: float = 0.09
    slope: float = 18.0
    slope_spread: float = 0.25
    """Of its logarithm."""
    wrong_answers: float = 0.02
    latest_answers: int = 200
    """Only the latest count, so that a change of place or light moves the calibration."""
    teaching_weight: float = 0.35
    """New names say only what differs. At full weight they would push the threshold down."""
    latest_arrivals: int = 20
    novelty_weight: float = 0.5
    unseen_odds: float = 2.5
    """That an encounter which is not its likeliest object is new, and not another known one."""
    naming_odds: float = 1.3
    """At which an encounter is given a name or ignored: a wrong one is worse than none."""

    # Review
    gap_weight: float = 0.26
    gap_floor: float = 0.15
    widest_gap: float = 1.0
    home_distance: float = 0.03
    home_weight: float = 0.3

    # Repairs. The three odds lie apart, so that no repair is undone by the next.
    joining_odds: float = 0.7
    leaving_odds: float = -1.5
    better_odds: float = 0.5
    caution: float = 1.3
    """Until answers have calibrated it, it leans to parting: a wrong join spreads."""
    most_repairs: int = 3

    # Asking
    size_power: float = 0.7
    present_worth: float = 2.0
    """A question about what is before the camera is worth more, since it is easier to answer."""
    past_worth: float = 1.0
    dearest: float = 1.0
    cheapest: float = 0.15
    half_price: int = 8
    """A question's price in expected mendings falls as questions are saved, by half at this."""
    plausible: float = 0.003
    first_spot_checks: tuple[int, ...] = (6, 10, 15, 20, 30)
    """Counts of encounters. Only answers can show that the prior is too bold for this place."""
    spot_check_every: int = 40
    spot_check_reserve: int = 3
