"""The live parts of `follower bench`: all the nodes behind a 30 Hz camera, over DDS."""

import itertools
import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import psutil
from diagnostic_msgs.msg import DiagnosticArray

from follower_ros import msg
from follower_ros.core.encounter import SECOND
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.errors import Unavailable
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.catalog import default_settings
from follower_ros.nodes.client import Client
from follower_ros.nodes.convert import from_region, from_time
from follower_ros.nodes.spinner import Spinner, spinning
from follower_ros.tools.bench.footage import RATE, OneAtATime, Script, Shown, TableOfThings
from follower_ros.tools.bench.timing import MEGABYTE, spread
from follower_ros.tools.evaluation.truth import SAME_BOX
from follower_ros.tools.ros.domain import private_domain
from follower_ros.tools.ros.player import Pace, Player
from follower_ros.tools.synthetic.footage import jpeg
from follower_ros.vision.overlap import box_iou

LAYOUTS = {
    "one_process": [["cli.main", "up"]],
    "separate_processes": [[f"nodes.{node}"] for node in default_settings()],
}
_FORCED = {
    "autostart": True,
    "cutting": "auto",
    "detector": False,
    "console_address": "127.0.0.1",
    "console_port": 0,
}
_SECONDS_TO_START = 180
_SECONDS_TO_STOP = 30
_SECONDS_TO_SETTLE = 5


def measure_live(
    store: Path, proposals: str, params: Path | None, seconds: float, say: Callable[[str], None]
) -> dict[str, Any]:
    """For `follower up`, and for the nodes apart as the launch file starts them."""
    script: Script = TableOfThings() if proposals == "scene" else OneAtATime()
    figures: dict[str, Any] = {}
    with bench_domain(store, proposals, params) as (camera, arguments):
        # The first start compiles the models, and reads the whole store into classes.
        with running(LAYOUTS["one_process"], arguments, store) as robot:
            camera.until_ready(script.still(), robot)
            _teach(script)
            camera.play(script.still(), min(seconds, _SECONDS_TO_SETTLE))
        for layout, programs in LAYOUTS.items():
            say(f"Playing 640 x 480 at {RATE} Hz to the nodes in {layout.replace('_', ' ')}.")
            with running(programs, arguments, store) as robot:
                figures[layout] = _measure(camera, script, robot, seconds)
    return figures


@contextmanager
def bench_domain(
    store: Path, proposals: str, params: Path | None
) -> Iterator[tuple["Camera", list[str]]]:
    """A camera in a domain of its own, and the arguments for nodes that are started in it."""
    arguments = ["--ros-args", "--params-file", str(_parameter_file(params, store, proposals))]
    with private_domain() as domain:
        os.environ.update(domain, ROS_LOG_DIR=str(store / "log"))
        with spinning("bench") as spinner:
            yield Camera(spinner), arguments


def command_of(module: str) -> list[str]:
    return [
        sys.executable,
        "-c",
        f"from follower_ros.{module} import main; raise SystemExit(main())",
    ]


def _teach(script: Script) -> None:
    with Client(timeout=_SECONDS_TO_START) as robot:
        for name, pictures in script.lessons.items():
            robot.teach(name, list(map(jpeg, pictures)))
        with suppress(Unavailable):  # It waits for naming's backlog, unless that is switched off.
            robot.search("a mug")


def _parameter_file(params: Path | None, store: Path, proposals: str) -> Path:
    """The user's settings written out anew, so that nothing in them can lead to a real store."""
    forced = {**_FORCED, "store": str(store), "proposals": proposals}
    sections = {}
    for node, settings in default_settings().items():
        values = asdict(read_parameter_file(params, node, settings) if params else settings)
        values |= {name: forced[name] for name in forced.keys() & values.keys()}
        sections[f"/**/{node}"] = {"ros__parameters": values}
    path = store / "parameters.yaml"
    path.write_text(json.dumps(sections, indent=1, ensure_ascii=False))  # JSON is YAML, quoted.
    return path


class _Robot:
    def __init__(self, processes: Sequence[psutil.Popen], log: Path) -> None:
        self._processes, self.log = processes, log

    def check(self) -> None:
        if any(process.poll() is not None for process in self._processes):
            words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"A node of the benchmark ended: {words}")

    def cpu_seconds(self) -> float:
        self.check()
        return float(sum(sum(process.cpu_times()[:4]) for process in self._family()))

    def memory_mb(self) -> float:
        return float(sum(process.memory_info().rss for process in self._family()) / MEGABYTE)

    def _family(self) -> list[psutil.Process]:
        return [one for node in self._processes for one in (node, *node.children(recursive=True))]


class Camera:
    """Stamps each frame with the present, and notes when word of it comes back.

    It does not listen to `frames_handled`, which would put the node in lock step.
    """

    def __init__(self, spinner: Spinner) -> None:
        self.sent: dict[int, Shown] = {}
        self.lags: dict[int, float] = {}
        """Seconds until `in_view` first came for a stamp. Frames that are not decoded have none."""
        self.boxed: set[int] = set()
        """The stamps for which `in_view` had a box."""
        self.named: dict[int, int] = {}
        """For the stamps at which it had the awaited object's name on its box: when that came."""
        self.dropped = 0
        self._spinner, self._player = spinner, Player(spinner, Pace(math.inf), print)
        spinner.node.create_subscription(msg.InView, "in_view", self._on_view, DEEP)
        spinner.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_health, DEEP)

    def play(self, scene: Iterator[Shown], seconds: float) -> None:
        start = time.monotonic()
        for number, shown in enumerate(itertools.islice(scene, round(seconds * RATE)), 1):
            stamp = time.time_ns()
            self.sent[stamp] = shown
            self._player.play([replace(shown.frame, stamp=stamp)])
            self._spinner.sleep(start + number / RATE - time.monotonic())

    def until_ready(self, scene: Iterator[Shown], robot: _Robot) -> float:
        """Seconds until the first frame is handled."""
        return self._until(self.lags, scene, robot, "handled no frame")

    def until_named(self, scene: Iterator[Shown], robot: _Robot) -> float:
        return self._until(self.named, scene, robot, "did not name a taught object")

    def _until(
        self, stamps: Collection[int], scene: Iterator[Shown], robot: _Robot, failure: str
    ) -> float:
        start = time.time_ns()
        while max(stamps, default=0) < start:
            robot.check()
            if time.time_ns() - start > _SECONDS_TO_START * SECOND:
                raise Unavailable(f"The nodes {failure} in {_SECONDS_TO_START} s.")
            self.play(scene, 0.1)
        return (time.time_ns() - start) / SECOND

    def _on_view(self, view: msg.InView) -> None:
        stamp = from_time(view.header.stamp)
        self.lags.setdefault(stamp, (time.time_ns() - stamp) / SECOND)
        if view.sightings and (shown := self.sent.get(stamp)):
            self.boxed.add(stamp)
            if any(_is_right(sighting, shown) for sighting in view.sightings):
                self.named[stamp] = time.time_ns()

    def _on_health(self, report: DiagnosticArray) -> None:
        values = {pair.key: pair.value for status in report.status for pair in status.values}
        self.dropped = int(values.get("frames_dropped", self.dropped))


def _is_right(sighting: msg.Sighting, shown: Shown) -> bool:
    if not shown.name or sighting.name != shown.name:
        return False
    return not shown.box or box_iou(from_region(sighting.box), shown.box) >= SAME_BOX


def _measure(camera: Camera, script: Script, robot: _Robot, seconds: float) -> dict[str, Any]:
    def cores(scene: Iterator[Shown], length: float) -> float:
        start, before = time.monotonic(), robot.cpu_seconds()
        camera.play(scene, length)
        return (robot.cpu_seconds() - before) / (time.monotonic() - start)

    ready = camera.until_ready(script.still(), robot)
    first_name = ready + camera.until_named(script.still(), robot)
    camera.play(script.still(), min(seconds, 2 * _SECONDS_TO_SETTLE))
    still = cores(script.still(), seconds / 4)
    first, scene, dropped = time.time_ns(), script.moving(), camera.dropped
    moving = cores(scene, seconds)
    sent = [stamp for stamp in camera.sent if stamp >= first]
    camera.play(scene, min(seconds, _SECONDS_TO_SETTLE))  # For word of the last frames.
    lags = [camera.lags[stamp] for stamp in sent if stamp in camera.lags] or [math.inf]
    reached = max(camera.lags)
    quarter, span = max(len(lags) // 4, 1), (sent[-1] - sent[0]) / SECOND
    appearances = [stamp for stamp in sent if camera.sent[stamp].appears]
    return {
        "restart_s": ready,
        "restart_to_name_s": first_name,
        "cores_moving": moving,
        "cores_still": still,
        "memory_mb": robot.memory_mb(),
        "frame_rate": (len(sent) - 1) / span,
        "box_rate": len(camera.boxed.intersection(sent)) / span,
        "frames_unhandled": sum(stamp > reached for stamp in sent),
        "frames_dropped": camera.dropped - dropped,
        "lag": spread(lags),
        "lag_first_quarter": spread(lags[:quarter]),
        "lag_last_quarter": spread(lags[-quarter:]),
        "appearances": len(appearances),
        "right_name": spread([_wait(stamp, camera) for stamp in appearances]),
    }


def _wait(appearance: int, camera: Camera) -> float:
    """Until its right name was published. Infinite if the object was gone before that."""
    name = camera.sent[appearance].name
    later = (stamp for stamp in camera.sent if stamp >= appearance)
    stay = itertools.takewhile(lambda stamp: camera.sent[stamp].name == name, later)
    return (min(camera.named.get(stamp, math.inf) for stamp in stay) - appearance) / SECOND


@contextmanager
def running(
    programs: Sequence[Sequence[str]], arguments: Sequence[str], store: Path
) -> Iterator[_Robot]:
    log = store / "nodes.log"
    with ExitStack() as cleanup:
        output = cleanup.enter_context(log.open("w"))
        processes = []
        for module, *words in programs:
            command = [*command_of(module), *words, *arguments]
            processes.append(
                psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            )
            cleanup.callback(_stop, processes[-1])
        yield _Robot(processes, log)


def _stop(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        process.send_signal(signal.SIGINT)
        try:
            process.wait(_SECONDS_TO_STOP)
        except psutil.TimeoutExpired:
            process.kill()
