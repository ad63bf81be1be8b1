"""What the operator can change besides splits, and taking any change back."""

from dataclasses import replace

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.ledger import Ledger
from follower_ros.classes.records import UNDONE, ClassRecord, Member, Operation
from follower_ros.classes.tree import Tree
from follower_ros.core.identity import clean_name, derived_id, match_id
from follower_ros.errors import Conflict, NotFound

KEPT_OPERATIONS = 200


def pin(tree: Tree, classifier: Classifier, member: Member, class_name: str) -> ClassRecord:
    """Put an object in a class for good. An unknown name makes a class at the top of the tree."""
    name = clean_name(class_name)
    try:
        record = tree.find(name)
    except NotFound:
        record = tree.add(name)
    classifier.place(replace(member, pinned=record.id))
    return record


def rename(ledger: Ledger, tree: Tree, record: ClassRecord, name: str) -> None:
    holder = tree.named(name)
    if holder and holder.id != record.id:
        raise Conflict(f'Another class is called "{holder.name}".')
    ledger.put(replace(record, name=name))


def record_operation(ledger: Ledger, description: str, operation_id: str = "") -> str:
    """Make the transaction so far one that can be undone. The id is empty if it changed nothing."""
    edits = ledger.edits
    classes = tuple((b, a) for b, a in edits if isinstance(a, ClassRecord))
    members = tuple((b, a) for b, a in edits if isinstance(b, Member) and isinstance(a, Member))
    if not classes and not members:
        return ""
    number = ledger.next_number()
    operation_id = operation_id or derived_id("class operation", description, number)
    ledger.put(Operation(operation_id, number, description, classes, members))  # type: ignore[arg-type]
    for old in sorted(ledger.operations.values(), key=lambda o: o.number)[:-KEPT_OPERATIONS]:
        ledger.remove(old)
    return operation_id


def undo(
    ledger: Ledger, tree: Tree, classifier: Classifier, operation_id: str, now: float
) -> Operation:
    """Take back an operation, or with no id the latest. Undoing it twice does nothing more."""
    operation = _find(ledger, operation_id)
    if operation.undone:
        return operation
    split = ledger.splits.get(operation.id)
    for before, after in operation.members:
        member = ledger.members.get(after.id)
        if member and member.pinned == after.pinned and before.class_id in ledger.classes:
            pinned = before.pinned if before.pinned in ledger.classes else ""
            ledger.put(replace(member, class_id=before.class_id, pinned=pinned))
        elif member and not split:
            raise Conflict("That object's class was changed again since; undo that first.")
    for earlier, later in reversed(operation.classes):
        if earlier:
            _restore_name(ledger, tree, earlier, later)
        elif split or not any(member.pinned == later.id for member in ledger.members.values()):
            _dissolve(ledger, tree, later)
    classifier.settle()
    if split:
        ledger.put(replace(split, state=UNDONE, reason="The operator undid it.", closed=now))
    ledger.put(replace(operation, undone=True))
    return operation


def _find(ledger: Ledger, operation_id: str) -> Operation:
    if operation_id.strip():
        return ledger.operations[match_id(operation_id, ledger.operations, "change to classes")]
    standing = [operation for operation in ledger.operations.values() if not operation.undone]
    if not standing:
        raise NotFound("There is no change to classes to undo.")
    return max(standing, key=lambda operation: operation.number)


def _restore_name(ledger: Ledger, tree: Tree, before: ClassRecord, after: ClassRecord) -> None:
    now = ledger.classes.get(after.id)
    if now is None:
        raise Conflict(f'Class "{after.name}" no longer exists.')
    if now.name != after.name:
        raise Conflict(f'Class "{now.name}" was renamed since; undo that first.')
    rename(ledger, tree, now, before.name)


def _dissolve(ledger: Ledger, tree: Tree, made: ClassRecord) -> None:
    """Remove a class, and hand its objects to its parent."""
    record = ledger.classes.get(made.id)
    if record is None:
        return
    if record.id not in tree.leaves():
        raise Conflict(f'Class "{record.name}" was split since; undo that first.')
    for member in list(ledger.members.values()):
        if member.class_id == record.id:
            pinned = record.parent_id if member.pinned == record.id else member.pinned
            ledger.put(replace(member, class_id=record.parent_id, pinned=pinned))
    if history := ledger.histories.get(record.id):
        ledger.remove(history)
    for split in [split for split in ledger.splits.values() if split.class_id == record.id]:
        ledger.remove(split)
    ledger.remove(record)
