"""The changes to classes, remembered so that they can be taken back."""

from dataclasses import replace
from functools import partial

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.labels import Labels
from follower_ros.classes.records import UNDONE, ClassRecord, Examples, Member, Operation, TunedHead
from follower_ros.classes.taxonomy import ROOT_NAME, Taxonomy
from follower_ros.core.identity import derived_id
from follower_ros.core.undo import net_edits, push, select, undoable
from follower_ros.errors import Conflict, NotFound


def record_operation(taxonomy: Taxonomy, description: str, operation_id: str = "") -> str:
    """Make the transaction so far one that can be undone. The id is empty if it changed nothing."""
    classes = tuple(net_edits(taxonomy, ClassRecord))
    members = tuple((old, new) for old, new in net_edits(taxonomy, Member) if old and new)
    examples = tuple(net_edits(taxonomy, Examples))
    heads = tuple(old or TunedHead() for old, _ in net_edits(taxonomy, TunedHead))
    if not (classes or members or examples or heads):
        return ""
    number = taxonomy.next_number()
    operation_id = operation_id or derived_id("class operation", description, number)
    operation = Operation(
        operation_id,
        number,
        description,
        classes,
        members,
        False,
        taxonomy.log_counter,
        examples,
        heads,
    )
    push(taxonomy, taxonomy.operations, operation)
    return operation_id


def next_to_undo(taxonomy: Taxonomy) -> Operation:
    if not (found := undoable(taxonomy.operations)):
        raise NotFound("There is no change to classes to undo.")
    return found[0]


def undo(
    taxonomy: Taxonomy, classifier: Classifier, labels: Labels, operation_id: str, now: float
) -> Operation:
    """Take back an operation, or with no id the latest. Undoing it twice does nothing more."""
    history, default = taxonomy.operations, partial(next_to_undo, taxonomy)
    operation = select(history, operation_id, "change to classes", default)
    if operation.undone:
        return operation
    split = taxonomy.splits.get(operation.id)
    if not split:
        _check_not_assigned_again(taxonomy, operation)
    for fallback in _later_fallbacks(taxonomy, classifier, operation):
        taxonomy.remove_leaf(fallback)
    if split:
        _clear_later_children(taxonomy, classifier, operation, split.class_id)
    for earlier, later in reversed(operation.classes):
        if earlier and not later:
            _restore_class(taxonomy, earlier)
    for before, after in operation.members:
        _restore_member(taxonomy, before, after)
    touched = [after.id for _, after in operation.members]
    for earlier, later in reversed(operation.classes):
        if earlier and later:
            _restore_name(taxonomy, earlier, later)
        elif earlier:
            touched += (member.id for member in taxonomy.labelled_with([earlier.id]))
        elif later and (split or not taxonomy.labelled_with([later.id])):
            _remove_class(taxonomy, later)
    _restore_learning(taxonomy, operation)
    labels.apply(touched)
    classifier.reassign_orphans()
    if split:
        taxonomy.put(replace(split, state=UNDONE, reason="The operator undid it.", closed=now))
    taxonomy.put(replace(operation, undone=True))
    return operation


def _later_fallbacks(
    taxonomy: Taxonomy, classifier: Classifier, operation: Operation
) -> list[ClassRecord]:
    """Leaves for unclassified objects, made only since the operation took a name away."""
    found = {}
    for earlier in filter(None, (earlier for earlier, _ in operation.classes)):
        for within in (earlier.id, earlier.parent_id):
            is_there = within in taxonomy.classes or (not within and earlier.name == ROOT_NAME)
            leaf = taxonomy.classes.get(classifier.existing_fallback(within)) if is_there else None
            if leaf and (within == earlier.id or leaf in taxonomy.name_variants(earlier.name)):
                found[leaf.id] = leaf
    later = (leaf for leaf in found.values() if leaf.number > operation.number)
    return [leaf for leaf in later if not (leaf.planted or taxonomy.labelled_with([leaf.id]))]


def _clear_later_children(
    taxonomy: Taxonomy, classifier: Classifier, split: Operation, class_id: str
) -> None:
    """Classes that came below a split class afterwards must not keep it from being a leaf again.

    One that the operator gave to an object moves up beside it.
    """
    parent, fallback = taxonomy.classes[class_id], classifier.existing_fallback(class_id)
    for child in [c for c in taxonomy.classes.values() if c.parent_id == class_id]:
        if child.number < split.number or child.planted:
            continue
        if child.id == fallback or not taxonomy.labelled_with([child.id]):
            _remove_class(taxonomy, child)
            continue
        taxonomy.put(replace(child, parent_id=parent.parent_id))
        for member in [m for m in taxonomy.members.values() if m.pinned == class_id]:
            if taxonomy.is_within(member.class_id, child.id):
                taxonomy.put(replace(member, class_id=class_id))


def _check_not_assigned_again(taxonomy: Taxonomy, operation: Operation) -> None:
    def relabelled(one: Operation) -> set[str]:
        return {after.id for before, after in one.members if before.labels != after.labels}

    own = relabelled(operation)
    if any(own & relabelled(later) for later in undoable(taxonomy.operations, operation.number)):
        raise Conflict("That object's class was changed again since; undo that first.")


def _restore_learning(taxonomy: Taxonomy, operation: Operation) -> None:
    later = undoable(taxonomy.operations, operation.number)
    if (operation.examples or operation.heads) and any(one.examples or one.heads for one in later):
        raise Conflict("Classes have learnt from other examples since; undo that first.")
    for before, after in operation.examples:
        if before and before.id in taxonomy.classes:
            taxonomy.put(before)
        elif after and taxonomy.current(after):
            taxonomy.remove(after)
    for head in operation.heads:
        taxonomy.put(head)


def _restore_member(taxonomy: Taxonomy, before: Member, after: Member) -> None:
    """Labels that came since stay, and `Labels.apply` then lets the latest decide."""
    member = taxonomy.members.get(after.id)
    if member is None:
        return
    added = {label.number for label in after.labels if label not in before.labels}
    kept = [label for label in member.labels if label.number not in added]
    kept += (label for label in before.labels if label not in after.labels)
    member = replace(member, labels=tuple(sorted(kept, key=lambda label: label.number)))
    if member.pinned == after.pinned and before.class_id in taxonomy.classes:
        member = replace(member, class_id=before.class_id, pinned=before.pinned)
    taxonomy.put(member)


def _restore_name(taxonomy: Taxonomy, before: ClassRecord, after: ClassRecord) -> None:
    now = taxonomy.classes.get(after.id)
    if now is None:
        raise Conflict(f'Class "{after.name}" no longer exists.')
    if now.name != after.name:
        raise Conflict(f'Class "{now.name}" was renamed since; undo that first.')
    taxonomy.rename(now, before.name, before.made_up)


def _restore_class(taxonomy: Taxonomy, record: ClassRecord) -> None:
    if taxonomy.named(record.name):
        raise Conflict(f'Another class is called "{record.name}" now. Rename it first.')
    if record.parent_id and record.parent_id not in taxonomy.classes:
        raise Conflict(f'The class that held "{record.name}" no longer exists.')
    taxonomy.put(record)


def _remove_class(taxonomy: Taxonomy, made: ClassRecord) -> None:
    """An object that was given the class since then keeps the class above it."""
    record = taxonomy.classes.get(made.id)
    if record is None:
        return
    if record.id not in taxonomy.leaves:
        raise Conflict(f'Class "{record.name}" was split since; undo that first.')
    for member in taxonomy.labelled_with([record.id]):
        raised = (
            label._replace(class_id=record.parent_id) if label.class_id == record.id else label
            for label in member.labels
        )
        taxonomy.put(replace(member, labels=tuple(raised)))
    taxonomy.remove_leaf(record)
