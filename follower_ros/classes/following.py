"""What an entry of recognition's log does to an object's class."""

from dataclasses import replace

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.ledger import Ledger
from follower_ros.classes.operations import pin
from follower_ros.classes.records import Member
from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.tree import Tree
from follower_ros.errors import InvalidInput


def take_change(
    ledger: Ledger, tree: Tree, classifier: Classifier, summary: ObjectSummary, seen_anew: bool
) -> None:
    """Inside a transaction, once the classifier knows the summary. Safe to repeat.

    An object that has a class is classified again only when it was `seen_anew`.
    """
    member = ledger.members.get(summary.id)
    if summary.vector is None:
        if member:
            _leave(ledger, classifier, member, summary)
        return
    if member is None:
        member, seen_anew = Member(summary.id, ""), True
    if summary.taught_class != member.taught:
        member = replace(member, taught=summary.taught_class, pinned="")
        seen_anew = True
        if summary.taught_class:
            try:
                pin(tree, classifier, member, summary.taught_class)
                return
            except InvalidInput:
                pass  # The tree is full. The nearest class is better than a log that is stuck.
    if seen_anew:
        classifier.place(member)


def _leave(ledger: Ledger, classifier: Classifier, member: Member, summary: ObjectSummary) -> None:
    if member.pinned and summary.merged_into in classifier.objects:
        heir = ledger.members.get(summary.merged_into, Member(summary.merged_into, ""))
        if not heir.pinned:
            classifier.place(replace(heir, pinned=member.pinned))
    # Merging and ignoring can be undone, and then the operator's choice of class still holds.
    may_return = summary.merged_into or summary.encounters
    if not (member.pinned and may_return):
        ledger.remove(member)
