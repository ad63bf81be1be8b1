"""A camera's output through recognition, frame by frame: what the nodes would have published."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import length_hint
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box, Encounter
from follower_ros.core.progress import track
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.in_view import InView, Verdict, worth_reporting
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.places.register import Approach, Location
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.sightings import sighting_of
from follower_ros.sources.scenes import Frame
from follower_ros.tools.evaluation.named_tracks import NamedTrack
from follower_ros.tools.evaluation.perception import FrameOutput
from follower_ros.tools.evaluation.samples import CAMERA
from follower_ros.tools.evaluation.study import Decision, Located, PublishedBox, Study
from follower_ros.tools.evaluation.trial import Trial

_NO_BOX = Box(0, 0, 0, 0)


class Published(Mapping[Frame, list[PublishedBox]]):
    """Every frame's boxes, as last published by then. An hour has half a million, so they are
    kept as numbers, and made into records when they are asked for."""

    def __init__(self, object_of: Callable[[str], str]) -> None:
        self._object_of = object_of
        self._frames: list[NDArray[np.int32]] = []
        """(boxes, 5) for each: x, y, width and height in pixels, and the label's number."""
        self._numbers: dict[PublishedBox, int] = {}
        self._labels: list[PublishedBox] = []
        """All but the box. Each has the id of its encounter, whose object may yet change."""

    def add(self, frame: int, boxes: Sequence[tuple[str, PublishedBox]] | None) -> None:
        """Each box with its encounter's id. None if the frame was not looked at."""
        latest = self._frames[-1] if self._frames else np.empty((0, 5), np.int32)
        self._frames += [latest] * (frame + 1 - len(self._frames))
        if boxes is not None:
            rows = [(*one.box, self._number(one._replace(object_id=i))) for i, one in boxes]
            self._frames[frame] = np.array(rows, np.int32)

    def __getitem__(self, frame: Frame) -> list[PublishedBox]:
        if not (isinstance(frame, int) and 0 <= frame < len(self)):
            raise KeyError(frame)
        rows = ((Box(*box), self._labels[at]) for *box, at in self._frames[frame].tolist())
        return [
            one._replace(box=box, object_id=self._object_of(one.object_id)) for box, one in rows
        ]

    def __iter__(self) -> Iterator[Frame]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self._frames)

    def _number(self, published: PublishedBox) -> int:
        label = published._replace(box=_NO_BOX)
        if self._numbers.setdefault(label, len(self._labels)) == len(self._labels):
            self._labels.append(label)
        return self._numbers[label]


class Lead(NamedTuple):
    """What `find` would say of a named object at the end."""

    object_id: str
    name: str
    location: Location | None
    approach: Approach | None


class Replay(NamedTuple):
    decisions: list[Decision]
    """Of the final encounters."""
    boxes: Published
    names: list[str]
    """Of the objects that were taught, or came with the store."""
    objects: int
    """In memory at the end, less the ignored ones."""
    places: list[Located]
    tracks: list[NamedTrack]
    """By their start."""
    leads: list[Lead]


class _Guess(NamedTuple):
    name: str = ""
    confidence: float = 0.0


class _Namer:
    """`InView`, and beside it the likeliest name of each encounter, which no node publishes."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.in_view = InView()
        self._memory = recognizer.memory
        self._guesses: dict[str, _Guess] = {}

    def hear(self, update: MemoryUpdate) -> None:
        for one in update.recognitions:
            said = (one.status, one.object_id, one.name, one.confidence)
            self.in_view.note(Verdict(one.encounter.id, one.encounter.final, *said))
        if update.judgement and update.recognitions:
            memory, best, guess = self._memory, update.judgement.named, _Guess()
            if best and (record := memory.objects.get(memory.resolve(best.object_id))):
                guess = _Guess(record.name, best.probability)
            self._guesses[update.recognitions[0].encounter.id] = guess

    def box(self, named: Sighting) -> PublishedBox:
        guess = self._guesses.get(named.encounter_id, _Guess())
        if named.name and named.name != guess.name:  # An answer, a repair or a rival decided.
            guess = _Guess(named.name, named.confidence)
        # Ranked as detections.csv has it, so that another scorer gets the same figures from that.
        confidence = float(f"{guess.confidence:.6g}")
        return PublishedBox(
            named.box, named.frame_size, named.object_id, guess.name, confidence, bool(named.name)
        )


def replay(study: Study, outputs: Iterable[FrameOutput]) -> Replay:
    """The study's samples are the final encounters among the outputs."""
    trial = Trial(study, 0)
    recognizer, namer = trial.recognizer, _Namer(trial.recognizer)
    trial.on_update = namer.hear
    names = _names(recognizer)
    boxes = Published(trial.object_of)
    tracks: dict[tuple[str, str], NamedTrack] = {}
    for output in track(outputs, "Replaying", length_hint(outputs)):
        trial.wait_until(output.stamp)
        # The node publishes a frame's boxes before recognition has replied about that frame.
        published = None
        if output.sightings is not None:
            shown = worth_reporting(namer.in_view.named(output.sightings))
            recognizer.see(CAMERA, output.stamp, shown, output.free_space)
            published = [(one.encounter_id, namer.box(one)) for one in shown]
            for seen, (_, box) in zip(shown, published, strict=True):
                if box.named:
                    frame, stamp = output.frame, output.stamp
                    first = NamedTrack(frame, frame, stamp, stamp, frame, stamp, box)
                    key = seen.track or seen.encounter_id, box.name
                    tracks.setdefault(key, first).extend(frame, stamp, box)
        boxes.add(output.frame, published)
        for encounter in output.encounters:
            if encounter.final:
                trial.show(trial.positions[encounter.id], encounter.views)
            else:
                trial.preview(encounter)
    objects = sum(not record.ignored for record in recognizer.memory.objects.values())
    places, leads = _places(recognizer), list(_leads(recognizer))
    return Replay(trial.decisions(), boxes, names, objects, places, [*tracks.values()], leads)


def look_at(
    study: Study, pictures: Sequence[Sequence[Encounter]]
) -> tuple[list[list[PublishedBox]], list[str]]:
    """Every box of each picture, however doubtful, and the names known. Nothing is learnt."""
    recognizer = Trial(study, 0).recognizer
    found = [boxes_in(recognizer, things) for things in track(pictures, "Naming", len(pictures))]
    return found, _names(recognizer)


def boxes_in(recognizer: Recognizer, things: Sequence[Encounter]) -> list[PublishedBox]:
    namer = _Namer(recognizer)
    for update in recognizer.recognize_together(things):
        namer.hear(update)
    return [namer.box(one) for one in namer.in_view.named([sighting_of(t, "") for t in things])]


def _names(recognizer: Recognizer) -> list[str]:
    return [record.name for record in recognizer.memory.objects.values() if record.name]


def _leads(recognizer: Recognizer) -> Iterator[Lead]:
    distance, places = recognizer.settings.approach_distance, recognizer.places
    for record in (one for one in recognizer.memory.objects.values() if one.name):
        location = places.of(record.id)
        approach = places.approach(location.place, distance, record.id) if location else None
        yield Lead(record.id, record.name, location, approach)


def _places(recognizer: Recognizer) -> list[Located]:
    """But for what was looked for in its place, and was gone."""
    return [
        Located(object_id, record.name, location.place)
        for object_id, location in recognizer.places.all().items()
        if not (record := recognizer.memory.objects[object_id]).ignored and not location.gone
    ]
