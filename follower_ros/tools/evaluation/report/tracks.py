"""The names that the robot gave in a recording: to check, the false ones, and where they lead."""

from collections.abc import Sequence

from markupsafe import Markup

from follower_ros.core.encounter import SECOND
from follower_ros.core.text import coordinates, count
from follower_ros.tools.evaluation.detections import Case
from follower_ros.tools.evaluation.named_tracks import NamedTrack
from follower_ros.tools.evaluation.replay import Lead
from follower_ros.tools.evaluation.report import breakdown, page, scenes

_SHOWN, _WORST = 500, 12
_WORDS = {True: "right", False: "wrong", None: "unchecked"}


def sentence(tracks: Sequence[NamedTrack], names: int) -> str:
    used = len({one.name for one in tracks})
    said = f" Of the {count(names, 'name')} that it knew it used {used}"
    if not tracks:
        return f"{said}."
    verdicts = [one.right for one in tracks]
    said += f", on {count(len(tracks), 'track')}"
    if set(verdicts) == {None}:
        return f"{said}. These are unchecked, and may be wrong."
    parts = (f"{verdicts.count(v)} {word}" for v, word in _WORDS.items() if v in verdicts)
    return f"{said}: {', '.join(parts)}."


class TrackReport:
    """Times are told from `first_stamp`."""

    def __init__(self, tracks: Sequence[NamedTrack], first_stamp: int, read: scenes.ReadFrames):
        self._tracks, self._first_stamp, self._read = tracks, first_stamp, read

    def to_check(self, file: str) -> Markup:
        if not self._tracks:
            return Markup()
        how = (
            f"Each picture is a thing that the robot followed under a name. In {file}, write right"
            " or wrong in the row with its number, and run again with --verdicts."
        )
        cut = f" Only the first {_SHOWN} have pictures." * (len(self._tracks) > _SHOWN)
        cards = self._cards(list(enumerate(self._tracks, 1))[:_SHOWN])
        return page.section("Names given", page.paragraph(how + cut), page.gallery(cards, "narrow"))

    def false_finds(self) -> list[Markup]:
        """Cards, the surest first."""
        wrong = [pair for pair in enumerate(self._tracks, 1) if pair[1].right is False]
        return self._cards(sorted(wrong, key=lambda pair: -pair[1].shown.confidence)[:_WORST])

    def breakdown(self, name_confidence: float) -> Markup:
        namings = [
            breakdown.Naming(one.right, one.shown.confidence, breakdown.side_of(one.shown.box))
            for one in self._tracks
            if one.right is not None
        ]
        return breakdown.section(namings, namings, name_confidence, ())

    def leads(self, leads: Sequence[Lead]) -> Markup:
        by_end = sorted(enumerate(self._tracks, 1), key=lambda pair: pair[1].end)
        last = {one.name: (number, one) for number, one in by_end}

        def row(lead: Lead) -> list[page.Cell]:
            seen, place, goal = "never", "", ""
            if lead.name in last:
                number, track = last[lead.name]
                seen = f"at {self._seconds(track.end)}: number {number}, {_WORDS[track.right]}"
            if lead.location:
                place = coordinates(lead.location.place.frame_id, *lead.location.place.position)
                place += ", but gone" * lead.location.gone
            if lead.approach:
                goal = f"({lead.approach.x:.2f}, {lead.approach.y:.2f}) m"
            return [lead.name, seen, place, goal]

        table = page.table(
            ["Name", "Last named", "Place", "Drive to"], map(row, leads), "As at the end."
        )
        return page.section("Where find would lead", table) if leads else Markup()

    def _seconds(self, stamp: int) -> str:
        return f"{(stamp - self._first_stamp) / SECOND:.1f} s"

    def _cards(self, numbered: Sequence[tuple[int, NamedTrack]]) -> list[Markup]:
        cases = [(Case(one.frame, None, one.shown), one.right) for _, one in numbered]
        return [
            page.card(
                [(jpeg, f"{number}: {one.name}")],
                f"{self._seconds(one.start)} to {self._seconds(one.end)}, confidence"
                f" {one.shown.confidence:.2f}, {_WORDS[one.right]}",
            )
            for (number, one), jpeg in zip(
                numbered, scenes.cut_outs(cases, self._read), strict=True
            )
        ]
