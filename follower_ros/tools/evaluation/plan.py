"""What the user asked `follower evaluate` for, checked and with its defaults filled in."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from follower_ros.core.encounter import Encounter
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput
from follower_ros.recognition.records import Row
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.validation import check_embedder
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.storage.transfer import backup
from follower_ros.tools.evaluation.orders import ORDERS
from follower_ros.tools.evaluation.protocols import (
    classes,
    find,
    masks,
    paper,
    reid,
    strangers,
    stream,
    taught,
)
from follower_ros.tools.evaluation.study import Findings, Study
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import fingerprint


class Experiment(NamedTuple):
    """A protocol, and what it can be asked for."""

    findings: Callable[[Study], Findings]
    orders: Sequence[str] = ORDERS
    """Those that it can be run in. Empty if it has no use for an order, or for an effort."""
    as_recorded: bool = False
    """It shows a recording as it happened, unless told otherwise."""
    needs_labels: bool = True
    takes_memory: bool = False
    """It can start from a store, or from lessons."""
    of_scenes: bool = False
    of_photos: bool = False
    """It takes a sequence set, and sees its frames as photos that a service is sent."""
    outlines: bool = False
    """It outlines what it sees in a scene set, and recognises nothing."""
    method: str = "default"


PROTOCOLS = {
    "stream": Experiment(stream.findings, as_recorded=True, needs_labels=False, takes_memory=True),
    "paper": Experiment(paper.findings, paper.ORDERS[::-1], method="paper"),
    "reid": Experiment(reid.findings, ()),
    "taught": Experiment(taught.findings),
    "strangers": Experiment(strangers.findings, (), of_photos=True),
    "classes": Experiment(classes.findings, as_recorded=True),
    "find": Experiment(find.findings, (), takes_memory=True, of_scenes=True),
    "masks": Experiment(masks.findings, (), of_scenes=True, outlines=True),
}
MAX_RUNS = 10_000
_RUNS = 10
_AS_PUBLISHED = RecognitionSettings(method="paper", effort=0.35, max_questions_per_hour=0)


@dataclass(frozen=True)
class Plan:
    """A field that is None was not given."""

    inputs: Sequence[Path]
    out: Path
    labels: Path | None = None
    topic: str | None = None
    method: str | None = None
    backbone: str | None = None
    protocol: str = "stream"
    order: str | None = None
    effort: float | None = None
    runs: int | None = None
    seed: int = 0
    params: Path | None = None
    store: Path | None = None
    teach: Path | None = None
    verdicts: Path | None = None
    absent: Sequence[str] = ()

    def __post_init__(self) -> None:
        _check_choice("--protocol", self.protocol, list(PROTOCOLS))
        _check_choice("--order", self.order, ORDERS)
        _check_choice("--method", self.method, RecognitionSettings.specs()["method"].choices)
        if self.effort is not None and not 0 <= self.effort <= 1:
            raise InvalidInput(f"--effort must be from 0 to 1, not {self.effort}.")
        if self.runs is not None and not 1 <= self.runs <= MAX_RUNS:
            raise InvalidInput(f"--runs must be from 1 to {MAX_RUNS}, not {self.runs}.")
        if self.seed < 0:
            raise InvalidInput(f"--seed must be 0 or more, not {self.seed}.")
        protocol, orders = f"The {self.protocol} protocol", self.experiment.orders
        if (self.store or self.teach) and not self.experiment.takes_memory:
            flag = "--store" if self.store else "--teach"
            raise InvalidInput(f"{protocol} starts from nothing; drop {flag}.")
        if (self.verdicts or self.absent) and not (self.store or self.teach):
            raise InvalidInput("--verdicts and --absent are about names; add --teach or --store.")
        if self.order and orders and self.order not in orders:
            raise InvalidInput(f"{protocol} compares --order {' and '.join(orders)} only.")

    @property
    def experiment(self) -> Experiment:
        return PROTOCOLS[self.protocol]

    def recognition(self) -> RecognitionSettings:
        """Flags come first, then the parameter file, and then the method's own defaults."""
        method = self.method or self.experiment.method
        defaults = _AS_PUBLISHED if method == "paper" else RecognitionSettings()
        flags = {"method": self.method, "effort": self.effort}
        return read_parameter_file(self.params, "recognition", defaults, **flags)

    def embedding(self) -> EmbeddingSettings:
        return read_parameter_file(
            self.params, "embedding", EmbeddingSettings(), backbone=self.backbone
        )

    def order_for(self, recorded: bool) -> str:
        """A recording is replayed as it happened, unless the protocol has orders of its own."""
        as_happened = recorded and self.experiment.as_recorded
        return self.order or ("recorded" if as_happened else "devel")

    def runs_for(self, order: str) -> int:
        """In recorded order every run of a stream is the same, and so it is with scenes."""
        if self.experiment.of_scenes:
            return 1
        repeats = order == "recorded" and self.experiment.as_recorded
        return self.runs or (1 if repeats else _RUNS)

    def stored(self) -> list[Row]:
        """The store's memory, read from a copy: a robot may be using the original."""
        if self.store is None:
            return []
        with tempfile.TemporaryDirectory(dir=self.out) as scratch:
            copy = Path(scratch) / "store"
            backup(expanded(self.store), copy)
            with MemoryStore(copy, readonly=True) as store:
                rows = list(store.rows())
        made_with = next((row.fingerprint for row in rows if isinstance(row, Encounter)), "")
        check_embedder(made_with, fingerprint(self.embedding()), "This evaluation")
        return rows


def _check_choice(flag: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InvalidInput(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")
