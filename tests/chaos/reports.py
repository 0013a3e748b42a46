"""The checker's part that judges each slot once more, from the report and the jobs' own files."""

from collections import defaultdict
from itertools import dropwhile

from tests.chaos.accounts import SKIP_REASONS, slots_across_edits
from tests.chaos.violations import Violation

_SPANS_KEPT = 1000
_NO_RUN = {*SKIP_REASONS, "paused", "disabled", "dropped", "parent"}
# The job may have got to its end, and its worker not have been heard.
_UNHEARD = {"lost", "cancelled", "failed"}


def violations(evidence, history):
    if (report := evidence.report) is None:
        return
    rows, marks = {row.binding_id: row for row in report.rows}, defaultdict(set)
    for effect in evidence.effects:
        marks[effect.binding, effect.slot].add(effect.mark)
    for binding in evidence.timetables:
        expected = _slots(binding, evidence, history, report.through)
        row = rows.get(binding)
        # A one-off that is moved when it is overdue drops the slot that it had.
        moved = row.skipped.get("dropped", 0) if row and binding.startswith("once") else 0
        if (counted := row.slots - moved if row else 0) != len(expected):
            yield Violation("report", f"{binding} had {len(expected)} slots, and not {counted}")
        expected = _without_oldest_unknown(binding, expected, report)
        succeeded = {entry.first for entry in history[binding] if entry.status == "succeeded"}
        if evidence.timetables[binding].calendar:  # The report lists no slot of a closed day.
            unlisted = (slot for slot in expected if (binding, slot) not in report.slots)
            closed = {slot for slot in unlisted if not marks[binding, slot]} - succeeded
            if row and len(closed) != row.skipped.get("excluded", 0):
                yield Violation("report", f"{binding} has no outcome at some of {sorted(closed)}")
            expected = [slot for slot in expected if slot not in closed]
        for slot in expected:
            outcome, written = report.slots.get((binding, slot), "succeeded"), marks[binding, slot]
            if not _fits(outcome, written) or (outcome == "succeeded") != (slot in succeeded):
                yield Violation("report", f"{binding} at {slot} is {outcome}, and wrote {written}")


def _without_oldest_unknown(binding, slots, report):
    """A full ledger lets its oldest spans go. Each of those that it keeps has a slot at least."""
    older, kept = slots[:-_SPANS_KEPT], slots[-_SPANS_KEPT:]
    return [*dropwhile(lambda slot: report.slots.get((binding, slot)) == "unknown", older), *kept]


def _slots(binding, evidence, history, through):
    """A follower has those of the first in its chain."""
    table = evidence.timetables[binding]
    if table.parent:
        return [s for s in _slots(table.parent, evidence, history, through) if s > table.since]
    changes = [entry for entry in history[binding] if entry.event == "changed" and table.period]
    found = slots_across_edits(table, evidence.edits.get(binding, []), changes, through)
    return [slot for slot in found if slot <= through]


def _fits(outcome, written):
    if outcome == "succeeded":
        return "done" in written
    return outcome in _UNHEARD or (outcome in {*_NO_RUN, "replaced"} and not written)
