"""Tells what the robot decides as it happens, and at the end how well it did."""

from typing import Protocol

from rclpy.node import Node

from follower_ros import msg
from follower_ros.core.identity import short
from follower_ros.nodes.calls import DEEP
from follower_ros.tools.ros.simulated_operator import Truths

_STYLES = {
    "new": "cyan",
    "known": "green",
    "unsure": "yellow",
    "asks": "bold yellow",
    "learns": "magenta",
    "split": "bold magenta",
}


class Say(Protocol):
    def __call__(self, text: str, style: str = "") -> None: ...


class Narrator:
    def __init__(self, node: Node, truths: Truths, say: Say) -> None:
        self.quiet = False
        self._questions = 0
        self._truths, self._say = truths, say
        self._taught: set[str] = set()
        self._latest: dict[str, msg.Recognition] = {}
        node.create_subscription(msg.Recognition, "recognitions", self._on_recognition, DEEP)
        node.create_subscription(msg.SplitEvent, "split_events", self._on_split, DEEP)

    def tell_question(self, question: msg.Question) -> None:
        self._questions += 1
        # The robot may ask about any encounter, not only the last.
        about = self._latest.get(question.encounter_id)
        shown = self._truths.shown.get(question.encounter_id) or (about and _title(about))
        self._tell("asks", f"{question.text} (showing {shown})" if shown else question.text)

    def tell_score(self, classes: list[msg.ClassInfo]) -> None:
        ids = {last.object_id for last in self._latest.values()} - {""}
        self._say(f"\nEncounters: {len(self._latest) - len(self._taught)}", "bold")
        self._say(f"Objects found: {len(ids)}", "bold")
        self._say(f"Questions: {self._questions}", "bold")
        leaves = [f"{one.name} ({len(one.object_ids)})" for one in classes if one.leaf]
        self._say(f"Classes: {', '.join(leaves)}", "bold")
        if truths := {i: shown for i in self._latest if (shown := self._truths.shown.get(i))}:
            self._tell_accuracy(truths)

    def _tell_accuracy(self, truths: dict[str, str]) -> None:
        from follower_ros.tools.evaluation import metrics  # scikit-learn takes seconds to import

        labels = list(truths.values())
        ids = [self._latest[i].object_id or i for i in truths]
        wrong = round(metrics.wrong_id_share(labels, ids) * len(ids))
        self._say(
            f"Score: ARI {metrics.ari(labels, ids):.2f} on {len(set(labels))} labelled objects "
            f"(1 is perfect); {wrong} of {len(ids)} encounters carry another object's id.",
            "bold",
        )

    def _on_recognition(self, heard: msg.Recognition) -> None:
        if not heard.final:
            return
        before, lessons = self._latest.get(heard.encounter_id), map(self._latest.get, self._taught)
        if not before and any(one and _same_moment(one, heard) for one in lessons):
            return  # The camera is told of its lesson under an id of its own.
        self._latest[heard.encounter_id] = heard
        by_operator = heard.decided_by == msg.Recognition.OPERATOR
        if before is None and by_operator:
            self._taught.add(heard.encounter_id)
            self._tell("taught", _title(heard))
        elif before is None:
            shown = self._truths.shown.get(heard.encounter_id)
            text = f"{_title(heard):<24} (shown: {shown})" if shown else _title(heard)
            self._tell("unsure" if heard.status == msg.Recognition.ASKING else heard.status, text)
        elif by_operator and before.question_id and not heard.question_id:
            novelty = "a new one, " if heard.status == msg.Recognition.NEW else ""
            self._tell("learns", f"It is {novelty}{_title(heard)}.")

    def _on_split(self, event: msg.SplitEvent) -> None:
        name = event.variability.class_name
        if event.kind == msg.SplitEvent.APPLIED:
            parts = " and ".join(f'"{c.name}" ({len(c.object_ids)})' for c in event.children)
            self._tell("split", f'Class "{name}" is split into {parts}.')
        elif event.kind == msg.SplitEvent.REFUSED:
            self._tell("learns", f'Class "{name}" stays as it is.')

    def _tell(self, kind: str, text: str) -> None:
        if not self.quiet:
            self._say(f"  {kind:<8}{text}", _STYLES.get(kind, ""))


def _same_moment(one: msg.Recognition, other: msg.Recognition) -> bool:
    return bool((one.header, one.object_id) == (other.header, other.object_id))


def _title(heard: msg.Recognition) -> str:
    if heard.status == msg.Recognition.IGNORED:
        return "nothing to remember"
    if heard.name:
        return f'"{heard.name}"'
    return f"object {short(heard.object_id)}" if heard.object_id else "an object that is not kept"
