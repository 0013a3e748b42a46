"""Each slot's outcome by the model, against the one that the report gives."""

from collections import defaultdict

from tests.integration.model import choices
from tests.integration.model.state import UNFINISHED

_NOT_FIRING = {"paused", "disabled", "dropped"}
_FAILURES = {"failed", "lost"}
_ENDINGS = {"cancelled": {"cancelled", "replaced", "failed"}}  # A run that overran has failed.


def assert_report_agrees(client, model):
    ends = choices.instant(choices.START - 10**5), choices.instant(model.now)
    rows, slots = client.report(*ends), client.unsuccessful_slots(*ends)
    for binding in model.bindings.values():
        [row] = [each for each in rows if each.binding_id == binding.id]
        listed = [each for each in slots if each.binding_id == binding.id]
        _assert_row_agrees(row, listed, binding, model)


def _assert_row_agrees(row, listed, binding, model):
    reported = {int(each.slot.timestamp()): each.outcome for each in listed}
    assert len(reported) == len(listed) == row.unsuccessful
    counted = row.succeeded + row.failed + sum(row.skipped.values()) + row.paused + row.unknown
    assert (row.slots, row.unknown) == (counted, row.unfinished), reported

    statuses = defaultdict(set)
    for run in model.runs.values():
        if run.binding_id == binding.id and not run.former and 0 < (run.slot or 0) <= model.now:
            statuses[run.slot].add(run.status)
    succeeded = {slot for slot, found in statuses.items() if "succeeded" in found}
    assert row.succeeded == len(succeeded)
    assert not succeeded & reported.keys()

    owed = {*binding.backlog, *binding.owed(model.now)}
    for slot in {*statuses, *binding.skipped, *binding.dropped, *owed} - succeeded:
        if slot <= model.now:
            allowed = _allowed(binding, slot, statuses.get(slot), slot in owed)
            if slot in owed and model.freezes_of(binding):  # One may have started, unsettled.
                allowed |= _NOT_FIRING
            if slot in binding.relived and slot > binding.cursor:  # Perhaps still in its jitter.
                allowed = allowed | {"unfinished"}
            # One that outlasted a pause through a later edit of its jitter, until it fires.
            if slot in owed and slot == binding.cursor + 1 < binding.timetable_since:
                allowed = allowed | {"paused"}
            # On a closed day, whatever else kept it from running does not count.
            if choices.instant(slot)[:10] in model.once_closed and slot not in statuses:
                allowed = allowed | {"excluded"}
            assert reported.get(slot, "excluded") in allowed, (slot, reported.get(slot), allowed)
    for slot, outcome in reported.items():
        if slot not in statuses and slot not in binding.skipped:
            assert outcome in {*_NOT_FIRING, "unfinished", "parent"}, (slot, outcome)


def _allowed(binding, slot, statuses, is_owed):
    if is_owed or set(UNFINISHED) & (statuses or set()):
        return {"unfinished"}
    if statuses:
        endings = set().union(*(_ENDINGS.get(status, {status}) for status in statuses))
        return endings & _FAILURES if statuses & _FAILURES else endings
    return binding.skipped.get(slot, set()) | (_NOT_FIRING if slot in binding.dropped else set())
