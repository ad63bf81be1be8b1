"""The live part of `follower bench`: all four nodes behind a 30 Hz camera, over DDS."""

import itertools
import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.bench.scenes import RATE, Scenes, Shown
from follower_ros.bench.timing import MEGABYTE, spread
from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.errors import Unavailable
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.catalog import default_settings
from follower_ros.nodes.convert import from_time
from follower_ros.nodes.tools.domain import private_domain
from follower_ros.nodes.tools.player import Pace, Player
from follower_ros.nodes.tools.spinner import Spinner, spinning

_LAYOUTS = {
    "one_process": [["cli.main", "up"]],
    "four_processes": [[f"nodes.{node}"] for node in default_settings()],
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
    store: Path, params: Path | None, seconds: float, say: Callable[[str], None]
) -> dict[str, Any]:
    """For `follower up`, and for the nodes apart as the launch file starts them."""
    scenes = Scenes()
    arguments = ["--ros-args", "--params-file", str(_parameter_file(params, store))]
    figures: dict[str, Any] = {}
    with private_domain() as domain:
        os.environ.update(domain, ROS_LOG_DIR=str(store / "log"))
        with spinning("bench") as spinner:
            camera = _Camera(spinner)
            for layout, programs in _LAYOUTS.items():
                say(f"Playing 640 x 480 at {RATE} Hz to the nodes in {layout.replace('_', ' ')}.")
                if not figures:  # The first start reads the whole store into classes.
                    with _running(programs, arguments, store) as robot:
                        camera.until_recognised(scenes.still(), robot)
                        camera.play(scenes.still(), min(seconds, _SECONDS_TO_SETTLE))
                with _running(programs, arguments, store) as robot:
                    figures[layout] = _measure(camera, scenes, robot, seconds)
    return figures


def _parameter_file(params: Path | None, store: Path) -> Path:
    """The user's settings written out anew, so that nothing in them can lead to a real store."""
    forced = {**_FORCED, "store": str(store)}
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
        self._processes, self._log = processes, log

    def check(self) -> None:
        if any(process.poll() is not None for process in self._processes):
            words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"A node of the benchmark ended: {words}")

    def cpu_seconds(self) -> float:
        self.check()
        return float(sum(sum(process.cpu_times()[:2]) for process in self._processes))

    def memory_mb(self) -> float:
        return float(sum(process.memory_info().rss for process in self._processes) / MEGABYTE)


class _Camera:
    """Stamps each frame with the present, and notes when word of it comes back."""

    def __init__(self, spinner: Spinner) -> None:
        self.sent: dict[int, bool] = {}
        """Stamps, and whether an object appeared in that frame."""
        self.lags: dict[int, float] = {}
        self.first_words: dict[str, tuple[int, int]] = {}
        """For each encounter: the stamp in its first recognition, and when that arrived."""
        self.dropped = 0
        self._spinner, self._player = spinner, Player(spinner, Pace(math.inf), print)
        spinner.node.create_subscription(Header, "frames_handled", self._on_handled, DEEP)
        spinner.node.create_subscription(msg.Recognition, "recognitions", self._on_word, DEEP)
        spinner.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_health, DEEP)

    def play(self, scene: Iterator[Shown], seconds: float) -> None:
        start = time.monotonic()
        for number, shown in enumerate(itertools.islice(scene, round(seconds * RATE)), 1):
            stamp = time.time_ns()
            self.sent[stamp] = shown.appears
            self._player.play([Observation.of(stamp, shown.image, "bench")])
            self._spinner.sleep(start + number / RATE - time.monotonic())

    def until_recognised(self, scene: Iterator[Shown], robot: _Robot) -> float:
        """Seconds until the first recognition. A word about an earlier frame does not count."""
        start = time.time_ns()
        while not (heard := [at for stamp, at in self.first_words.values() if stamp >= start]):
            robot.check()
            if time.time_ns() - start > _SECONDS_TO_START * SECOND:
                raise Unavailable(f"The nodes recognised nothing in {_SECONDS_TO_START} s.")
            self.play(scene, 0.1)
        return (min(heard) - start) / SECOND

    def _on_handled(self, header: Header) -> None:
        stamp = from_time(header.stamp)
        self.lags[stamp] = (time.time_ns() - stamp) / SECOND

    def _on_word(self, recognition: msg.Recognition) -> None:
        word = from_time(recognition.header.stamp), time.time_ns()
        self.first_words.setdefault(recognition.encounter_id, word)

    def _on_health(self, report: DiagnosticArray) -> None:
        values = {pair.key: pair.value for status in report.status for pair in status.values}
        self.dropped = int(values.get("frames_dropped", self.dropped))


def _measure(camera: _Camera, scenes: Scenes, robot: _Robot, seconds: float) -> dict[str, Any]:
    def cores(scene: Iterator[Shown], length: float) -> float:
        start, before = time.monotonic(), robot.cpu_seconds()
        camera.play(scene, length)
        return (robot.cpu_seconds() - before) / (time.monotonic() - start)

    restart = camera.until_recognised(scenes.moving(), robot)
    camera.play(scenes.still(), min(seconds, _SECONDS_TO_SETTLE))
    still = cores(scenes.still(), seconds / 4)
    camera.sent.clear()
    scene, dropped = scenes.moving(), camera.dropped
    moving = cores(scene, seconds)
    sent = dict(camera.sent)
    camera.play(scene, min(seconds, 2))  # For word of the last frames.
    lags = [camera.lags.get(stamp, math.inf) for stamp in sent]
    quarter = max(len(lags) // 4, 1)
    appearances = [stamp for stamp, appears in sent.items() if appears]
    return {
        "restart_s": restart,
        "cores_moving": moving,
        "cores_still": still,
        "memory_mb": robot.memory_mb(),
        "frame_rate": (len(sent) - 1) * SECOND / (max(sent) - min(sent)),
        "frames_unhandled": lags.count(math.inf),
        "frames_dropped": camera.dropped - dropped,
        "lag_first_quarter": spread(lags[:quarter]),
        "lag_last_quarter": spread(lags[-quarter:]),
        "appearances": len(appearances),
        "first_recognition": spread([_wait(stamp, camera) for stamp in appearances]),
    }


def _wait(appearance: int, camera: _Camera) -> float:
    """Until the first word of an encounter that began with that frame or a later one."""
    heard = (at for stamp, at in camera.first_words.values() if stamp >= appearance)
    return (min(heard, default=math.inf) - appearance) / SECOND


@contextmanager
def _running(
    programs: Sequence[Sequence[str]], arguments: Sequence[str], store: Path
) -> Iterator[_Robot]:
    log = store / "nodes.log"
    with ExitStack() as cleanup:
        output = cleanup.enter_context(log.open("w"))
        processes = []
        for module, *words in programs:
            code = f"from follower_ros.{module} import main; raise SystemExit(main())"
            command = [sys.executable, "-c", code, *words, *arguments]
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
