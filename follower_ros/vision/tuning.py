"""The constants that shape each stage's behaviour, in one record a stage. Times are nanoseconds.

The embedding stage has none: its constants are in `recipe`, and part of a store's fingerprint.
"""

from typing import NamedTuple

from follower_ros.core.encounter import SECOND


class Keyframes(NamedTuple):
    """When the detector runs."""

    rate: float = 0.25
    """Keyframes a second for each unit of the parameter max_rate."""
    gpu_load: float = 1 / 3
    max_gpu_gain: int = 32
    """On a GPU the rate is doubled, up to that gain, while keyframes take at most that share of the
    time at the default max_rate."""
    max_crop_gain: int = 4
    """The rate of crops gains no more, since recognition judges each."""
    spot_side: int = 3
    """Of a patch that changes from one frame to the next, in the 160 pixels in which frames are
    compared. It gets a keyframe of its own at once; a moving edge is thinner."""
    spot_border: float = 0.03
    max_spot_share: float = 0.3
    """Of the frame: what is added round such a patch, and the most that it may then cover."""
    spot_quiet: int = SECOND // 3
    """Patches count after so long without one. What keeps moving is left to the other keyframes."""
    change_divisor: int = 8
    """A frame has changed when the parameter min_change over this much of it differs."""
    min_changed: float = 0.002
    min_entered: float = 0.15
    """Shares of the frame that call for a keyframe: changed, and newly in view. Raising them
    saves keyframes, and finds new things later."""
    pan_entered: float = 0.25
    pan_period: float = 0.35
    """With that share newly in view, a keyframe is due after this much of the usual period."""
    pan_haste: float = 5.0
    large_share: float = 0.1
    """That many times less will do while a thing of this share of the frame is unconfirmed."""
    changed_levels: int = 32
    """By which a pixel must differ, once the camera's motion is taken out."""
    sliding_periods: int = 3
    """While the picture only slides, keyframes are this many times rarer."""
    max_exposure_gain: float = 1.12
    exposure_window: int = 6 * SECOND // 10
    """An exposure has settled when it has changed by less than that factor for this long."""
    blur_window: int = 9 * SECOND // 10
    """For this long, a frame is blurred by comparison with a sharp one."""
    max_unsettled: int = 3 * SECOND


class Detecting(NamedTuple):
    """Which of OWL-ViT's boxes are things. A chance is the sigmoid of the model's logit."""

    object_chance: float = 0.15
    """The model's scores run low. This one becomes an objectness of a half."""
    min_chance: float = 0.02
    body_chance: float = 0.06
    worn_chance: float = 0.04
    """For a face on a body, and for what a body wears."""
    furniture_share: float = 0.08
    furniture_lead: float = 0.3
    """Logits by which a box of that share of the picture must be more a thing than the room."""
    furniture_metres: float = 0.8
    slope: float = 1.5
    penalty: float = 0.7
    """Logits that a box loses for each edge of the picture that cuts it, or when it is doubted."""
    min_side: int = 8
    min_stored_side: int = 20
    """Pixels, as the side of a square: to be embedded, and to be stored."""
    candidate_share: float = 0.37
    min_candidates: int = 160
    """How many of the model's boxes are considered."""
    same_box_iou: float = 0.55
    large_part: float = 0.25
    """The share of a thing's area from which a part of it is large."""
    small_part_lead: float = 0.6
    """Logits by which a thing must lead a small box within it, for that to be its part."""
    touches_face: float = 0.2
    on_body: float = 0.5
    printed: float = 0.9
    """Shares of a box that lie in another."""
    body_lead: float = 0.6
    """Logits by which a body must lead the things, lest it be a figurine, and by which a thing on
    a body must lead a face or what is worn, to count as held."""
    face_margin: float = 0.1
    max_tracked: int = 32
    max_surveyed: int = 64
    crowded: int = 56
    part_side: float = 0.6
    """A photo with more detections than `crowded` is run again in four parts of this side."""
    bare_levels: float = 1.5
    """A tile with less detail, in levels, is a bare wall or floor. Raising it loses pale things."""
    tile_step: int = 48
    """Tiles are run in multiples of this, since the runtime plans anew for each count."""
    photo_grid: int = 14
    """Patches along a photo of one thing, which is large in it."""
    close_up: float = 0.2
    """The share of a photo from which its thing counts as filling it."""
    min_subject_score: float = 0.15
    """Unless it is pointed at, a box with less is not what the operator shows."""
    subject_score_weight: float = 0.3
    """How much further from the middle, in diagonals, a sure object may be than a hopeless box."""


class People(NamedTuple):
    """Whether an outside detector's class 0 is people."""

    grid: int = 10
    """Patches along a crop."""
    large_share: float = 0.25
    """The share of a crop from which a box in it says what the crop is of."""
    clear_lead: float = 1.2
    """Logits by which a thing must lead, to count as evidence that the class is no people. Raising
    it delays a detector of hand-held things; lowering it lets a half-hidden person pass."""
    same_box_iou: float = 0.5
    period: int = 2 * SECOND
    max_checks: int = 4
    """At a time."""
    proof: int = 20
    """By so many verdicts, and ten to one, things must outnumber people for the checks to end."""


class Tracking(NamedTuple):
    min_iou: float = 0.4
    """Of a detection with its track. Raising it breaks tracks; lowering it swaps them."""
    min_iou_confident: float = 0.25
    """Where both are object-like. A carried box keeps its shape while its thing tilts, and falls
    behind when the camera is slow."""
    max_step: float = 1.0
    """How far an outside detector's box may move between two frames, in diagonals."""
    min_in_spot: float = 0.95
    min_in_frame: float = 0.4
    lost_track_buffer: int = 3 * SECOND
    """For so long after its last detection, a track that keyframes miss may be matched again."""
    score_smoothing: float = 0.5
    stationary_iou: float = 0.5
    max_replayed: int = 32
    """Frames through which a late detection is carried. More are thinned."""
    flow_side: int = 320
    """Pixels along the frame in which flow is measured. The distances below are in these."""
    max_round_trip: float = 1.0
    """By which a point, followed forth and back, may miss its start."""
    scene_tolerance: float = 3.0
    min_box_points: int = 3
    min_scene_points: int = 6
    sure_inliers: float = 0.15
    sure_box: float = 0.75
    min_likeness: float = 0.5
    """With smaller shares of all points and of any box's followed, two frames must correlate so
    well once aligned. Otherwise the view has been cut, and no box is carried over."""
    max_growth: float = 1.15
    max_steady_gain: float = 1.05
    noise_levels: int = 10
    min_changed_pixels: int = 4


class Selecting(NamedTuple):
    """Which frames are decoded, and which tracks are embedded."""

    sample_rate: float = 17.0
    """Frames decoded a second at most: every other one of a 30 Hz camera."""
    scene_crop_rate: float = 2.5
    """A scene's crops a second for each unit of the parameter max_rate."""
    batch_seconds: float = 0.5
    """An outside detector's frame may take this much of the budget."""
    rest: int = 8 * SECOND
    rest_change: float = 0.7
    """In a scene, a track with two embeddings rests for so long, unless this share changes."""
    max_wait: int = 10 * SECOND
    """What a track that was never embedded counts as having waited."""
    sudden_ratio: float = 2.0
    sudden_levels: float = 0.5
    """A change is sudden when it is that many times the usual one, and this much more."""
    blurred: float = 0.5
    """Of the usual sharpness."""
    blur_patience: int = SECOND // 2
    smoothing: float = 0.25
    noise_levels: float = 12.0
    """Out of 255, by which a thumbnail's cell may differ and count as unchanged."""
    max_gain: float = 1.3
    same_view: float = 0.8
    """The correlation from which two small images are of one view."""


class Cuts(NamedTuple):
    """What an encounter holds. Where it ends is set by parameters."""

    same_side: float = 0.95
    """The cosine from which an embedding shows nothing new. Raising it stores more encounters."""
    recent_embeddings: int = 6
    known_embeddings: int = 128
    pooled_embeddings: int = 32
    views: int = 4
    scenery_travel: tuple[float, float] = (0.08, 0.2)
    scenery_discount: float = 1.75
    """A foreground that slides with its background must stand out up to this many times more,
    between those shares of the frame's side. A shaking hand stays below the first."""


class Locating(NamedTuple):
    """Lengths are metres, and angles radians."""

    surround: float = 1.5
    """Depth is sampled over this many times a box's sides."""
    min_points: int = 12
    min_measured: float = 0.2
    min_measured_flat: float = 0.6
    """Of the box. Glass and black plastic leave holes, and what remains is then the background."""
    min_plane: float = 0.25
    """Of the surround."""
    min_raised: float = 0.12
    """With less of the box before the plane, the thing lies flat on it."""
    thickness: float = 0.35
    """From the visible surface to the centre, in widths: between a ball's 1/3 and a cube's 1/2."""
    slab: float = 0.35
    """Half a layer's thickness, in widths of the box."""
    level: float = 0.94
    """The cosine to the vertical from which a plane's normal is a table's or a floor's."""
    standing_gap: float = 0.025
    """A thing whose lowest visible point is no higher above its plane stands on it."""
    max_holes: float = 0.4
    max_age: int = 3 * SECOND
    """A place that was not measured for this long is not given out: its thing may have moved."""
    rest: int = SECOND // 4
    max_rest: int = 2 * SECOND
    """Each measurement that agrees lengthens the rest before the next, up to this."""
    outliers: int = 3
    """This many measurements in a row that are elsewhere show that the thing has moved."""
    free_space_period: int = SECOND // 2
    leeway: float = 0.15
    max_acceleration: float = 2.0
    max_speed: float = 2.5
    max_stride: float = 1.0
    turn_leeway: float = 0.3
    max_turn_rate: float = 4.0
    """How far a camera may be from where it was heading, before that is a jump of localisation."""
    jump_seconds: float = 0.7
    """Between two poses. After more, a robot may really have got there."""
    max_gap_seconds: float = 3.0


class Outlining(NamedTuple):
    """Which masks are things. Lengths are metres, and depth's noise is the unit of tolerances."""

    cells: int = 320
    """Along the window in which masks are chosen."""
    surround: float = 0.75
    min_window: int = 224
    """SAM is shown a box with this many times its longer side round it, or so many pixels."""
    plane_tolerance: float = 0.6
    jump: float = 2.0
    crease: float = 0.5
    """By how much the normals on the two sides of a cell must lean towards each other."""
    min_cells: int = 40
    min_part_cells: int = 100
    max_part_size: float = 0.7
    max_parts: int = 48
    max_near: int = 8
    """Of boxes, and of parts, that compete with the one thing that is outlined."""
    quality_weight: float = 6.5
    objectness_weight: float = 3.8
    part_weight: float = 2.6
    rim_weight: float = 6.8
    crossing_weight: float = 1.8
    """Log odds that a mask is one whole thing, fitted by logistic regression on piles of things:
    SAM's own estimate, the box's objectness or its being a convex part, the share of its rim that
    depth confirms, and the length of the depth edges that cross it."""
    without_depth: float = 5.4
    min_score: float = 12.5
    """Raising it gives fewer false masks, and misses half-hidden things."""
    max_taken: float = 0.3
    same_thing_iou: float = 0.6
    growth: int = 3
    max_step: float = 0.02
    """A mask grows by so many cells, over steps of at most this share of the range."""
    min_patch: float = 0.05
    """A smaller share of a thing's largest surface is taken for background."""
    trim: float = 0.3
    """Percent of the points that may stick out of each face of a box."""
    cover_gap: float = 0.05
    cover_margin: float = 0.01


KEYFRAME, DETECT, PEOPLE, TRACK = Keyframes(), Detecting(), People(), Tracking()
SELECT, CUT, LOCATE, OUTLINE = Selecting(), Cuts(), Locating(), Outlining()
