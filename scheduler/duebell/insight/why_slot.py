"""Why one of a binding's own slots ran, or did not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from duebell.bindings import pause_spans
from duebell.insight import why_ledger
from duebell.ledger.periods import Ledger, outcome_of
from duebell.ledger.spans import NEVER_STARTED, SUCCEEDED
from duebell.notation.durations import MINUTE, format_duration
from duebell.notation.instants import format_instant, to_datetime
from duebell.records import Binding, Explanation, HistoryEntry, Run, Verdict
from duebell.timing.slots import Timetable

# A history entry also names the run that had to do with it.
_SKIPS: dict[str, tuple[Verdict, str]] = why_ledger.WORDS | {
    "overlap": ("skipped", "was skipped, because run {run} had not finished"),
    "paused": ("paused", "was skipped, because the binding was paused when {run} succeeded"),
    "disabled": ("disabled", "was skipped, because the binding was disabled when {run} succeeded"),
}
_ENDS_OF_STOPS: dict[str, Verdict] = {
    "resumed": "paused",
    "thawed": "paused",
    "enabled": "disabled",
    "restored": "removed",
}
_MISSED = ("missed", "late", "unserved", "catchup_window", "backlog")
_EVENTS_OF_SLOTS = ("run", "skipped", "dropped")

_Answer = tuple[Verdict, str, str | None]


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of a binding, read once, from which every answer is worked out."""

    binding: Binding
    timetable: Timetable | None  # None if the stored schedule does not evaluate.
    history: Sequence[HistoryEntry]  # Newest first.
    ledger: Ledger
    backlog: Sequence[int]  # Missed slots that are still to become runs.
    stopped_since: int | None  # When it was paused or disabled.
    scheduled_since: int  # The first second under the binding's present schedule.
    accounted_through: int
    replicas_silent_since: float | None
    now: float


def slot_meant(facts: Facts, at: int | None) -> int | None:
    """The slot that a question is about: by default the latest, else one in the same minute."""
    if facts.timetable is None or (at is not None and at < facts.scheduled_since):
        return _recorded_slot(facts, at)
    if at is not None:
        slot = slot_in_minute(facts.timetable, at)
        too_early = slot is not None and slot < facts.scheduled_since
        return _recorded_slot(facts, at) if too_early else slot
    first = facts.timetable.slot_after(facts.scheduled_since - 1)
    return first and max(first, facts.timetable.latest_due(int(facts.now)))


def _recorded_slot(facts: Facts, at: int | None) -> int | None:
    if at is not None and at <= facts.now and (slot := why_ledger.slot_in_minute(facts.ledger, at)):
        return slot
    recorded = (
        int(when.timestamp())
        for entry in facts.history
        if entry.event in ("run", "skipped")
        for when in (entry.last_slot, entry.first_slot)
        if when
    )
    return next((s for s in recorded if at is None or s // MINUTE == at // MINUTE), None)


def slot_in_minute(timetable: Timetable | None, at: int | None) -> int | None:
    if timetable is None or at is None:
        return None
    if timetable.schedule.last is not None:
        return (
            timetable.schedule.last if timetable.schedule.last // MINUTE == at // MINUTE else None
        )
    near = (timetable.schedule.slot_at_or_before(at), timetable.schedule.slot_after(at))
    # With jitter, the instant may also be that at which the slot was queued.
    meant = ((slot, instant(slot)) for instant in (int, timetable.due_at) for slot in near)
    return next((slot for slot, instant in meant if instant // MINUTE == at // MINUTE), None)


def explain(facts: Facts, at: int | None, slot: int | None, run: Run | None) -> Explanation:
    """`run` is the slot's run, if the store still has it."""
    instant = at if at is not None else int(facts.now)
    if slot is None:
        verdict, answer, run_id = _without_slot(facts, instant)
    else:
        verdict, text, run_id = _of_run(facts, run, slot) if run else _without_run(facts, slot)
        answer = f"The slot at {format_instant(slot)} {text.rstrip('.')}."
    slot_time = None if slot is None else to_datetime(slot)
    binding_id = facts.binding.binding_id
    return Explanation(binding_id, to_datetime(instant), slot_time, verdict, answer, run_id)


def with_rerun(facts: Facts, explanation: Explanation, latest: Run) -> Explanation:
    slot = int(explanation.slot.timestamp()) if explanation.slot else 0
    if latest.status != SUCCEEDED and outcome_of(facts.ledger, slot) == SUCCEEDED:
        answer = f"{explanation.answer} It was run again, and succeeded."
        return replace(explanation, verdict="ran", answer=answer)
    if latest.id == explanation.run:
        return explanation
    state = latest.status if latest.status in ("succeeded", "failed") else f"is {latest.status}"
    answer = f"{explanation.answer} It was run again as {latest.id}, which {state}."
    return replace(explanation, verdict="ran", answer=answer, run=latest.id)


def of_removed(facts: Facts, at: int | None) -> Explanation:
    binding_id, instant = facts.binding.binding_id, int(facts.now) if at is None else at
    removal = next((e for e in facts.history if e.event in ("removed", "erased")), None)
    answer = "The binding was removed."
    if removal:
        by = f" by {removal.by}" if removal.by else ""
        answer = f"The binding was {removal.event}{by} at {format_instant(removal.at)}"
        answer += (
            ", and nothing else is kept of it."
            if removal.event == "erased"
            else (
                f", and has not fired since. `duebell schedules history {binding_id}` shows what "
                "went before."
            )
        )
    return Explanation(binding_id, to_datetime(instant), None, "removed", answer, None)


def _of_run(facts: Facts, run: Run, slot: int) -> _Answer:
    if run.status == "pending":
        return "waiting", f"has run {run.id}, which waits: {run.waiting_for}", run.id
    start = _start(facts, slot, run, run.attempt)
    if not run.finished:
        return "running", f"{start}, and is still running", run.id
    end = _end(run.status, run.duration, run.error)
    return verdict_of_ended(run), f"{start}, and {end}", run.id


def verdict_of_ended(run: Run | HistoryEntry) -> Verdict:
    return "skipped" if run.reason in NEVER_STARTED else "ran"


def _start(facts: Facts, slot: int, run: Run | HistoryEntry, attempt: int) -> str:
    backfilled = run.trigger == "backfill"
    if run.trigger in ("after", "rerun") and run.started_at:
        return f"started at {format_instant(run.started_at)}, on {run.worker}"
    if run.started_at is None:
        return "was backfilled" if backfilled else "was queued"
    started = run.started_at.timestamp()
    due = facts.timetable.due_at(slot) if facts.timetable and not backfilled else slot
    how = "was backfilled and " if backfilled else ""
    if slot < due <= started:
        how, slot = f"was due {_span(due - slot)} later by its jitter, ", due
    which = f" attempt {attempt}," if attempt > 1 else ""
    return f"{how}started{which} {_span(started - slot)} after it was due, on {run.worker}"


def _end(status: str, duration: float | None, error: str | None) -> str:
    verb = f"was {status}" if status.startswith(("lost", "cancelled")) else status
    took = "" if duration is None else f" after {_span(duration)}"
    return f"{verb}{took}{f': {error}' if error else ''}"


def _span(seconds: float) -> str:
    return f"{max(seconds, 0):.2f}s" if seconds < MINUTE else format_duration(round(seconds))


def _without_run(facts: Facts, slot: int) -> _Answer:
    binding, timetable = facts.binding, facts.timetable
    excluded = timetable is not None and timetable.mark(slot).fate == "excluded"
    if timetable and timetable.schedule.closure(slot) and slot <= facts.accounted_through:
        excluded = False  # The calendar may have been another then. The record knows.
    if slot in facts.backlog:
        first = "the binding is resumed" if binding.paused else "the earlier ones have run"
        return "waiting", f"was missed, and will be caught up once {first}", None
    if (recorded := on_record(facts, slot, excluded)) is not None:
        return recorded
    if slot < facts.scheduled_since:
        return "forgotten", f"is past: {_ledger_limit(facts)}", None
    if timetable is not None and timetable.slot_after(slot - 1) != slot:
        return "no_slot", "lies outside the binding's start_at and end_at, so it never fires", None
    spans = pause_spans.spans(binding.pauses, binding.coming_freezes)
    marked = timetable.with_pauses(spans).mark(slot) if timetable else None
    until = binding.paused_until.timestamp() if binding.paused_until else None
    resumed = binding.state == "paused" and marked and until and marked.due >= until
    if not resumed and (stopped := _stopped_now(facts, slot)) is not None:
        return stopped[0], f"does not fire: {stopped[1]}", None
    if marked and marked.fate == "paused" and slot > facts.accounted_through:
        return "paused", f"will not fire: {_covering(facts, marked.due)}", None
    if excluded:
        return "excluded", "is skipped, because its date is excluded", None
    if marked and marked.fate == "calendar_ended" and slot > facts.now:
        return "skipped", "will not run unless its calendar is extended", None
    if slot <= facts.accounted_through:
        return "forgotten", f"is past: {_ledger_limit(facts)}", None
    due = marked.due if marked else slot
    if due > facts.now:
        return "upcoming", f"is still to come; it is due in {_span(due - facts.now)}", None
    if (since := facts.replicas_silent_since) is not None:
        when = f"since {format_instant(since)}" if since else "yet"
        return "no_replica", f"is overdue: no replica has worked {when}. Run `duebell serve`", None
    if binding.state == "unserved":
        return "unserved", f"has not fired: no worker serves agent {binding.agent}", None
    return "waiting", "is due, and the replicas have not reached it yet", None


def on_record(facts: Facts, slot: int, excluded: bool = False) -> _Answer | None:
    """The history has the details. Where it has lost the entry that counts, the ledger decides."""
    outcome = outcome_of(facts.ledger, slot) if slot <= facts.now else None
    told = _from_history(facts, slot, excluded)
    if outcome not in why_ledger.WORDS or (outcome == "parent" and facts.binding.after):
        return told
    verdict, text = why_ledger.WORDS["excluded" if excluded and outcome in _MISSED else outcome]
    if told and (told[0] == verdict or verdict != "ran"):
        return told
    # A pause that is still in force is worded with its reason.
    is_present = _stopped_now(facts, slot) or _still_to_fire(facts, slot)
    return None if outcome in ("paused", "disabled") and is_present else (verdict, text, None)


def _from_history(facts: Facts, instant: int, excluded: bool = False) -> _Answer | None:
    when = to_datetime(instant)
    covering = [
        entry
        for entry in facts.history
        if entry.first_slot and entry.last_slot and entry.first_slot <= when <= entry.last_slot
    ]
    # A pause's span starts on the second of the pause, in which a slot may just have fired.
    for entry in sorted(covering, key=lambda entry: entry.event not in _EVENTS_OF_SLOTS):
        if entry.event == "run":
            retries = sum(e.event == "retried" and e.run == entry.run for e in facts.history)
            start = _start(facts, instant, entry, retries + 1)
            end = _end(entry.status or "", entry.duration, entry.detail)
            return verdict_of_ended(entry), f"{start}, and {end}", entry.run
        if entry.event == "skipped":
            reason = "excluded" if excluded else entry.reason
            verdict, text = _SKIPS.get(reason or "", ("skipped", "was skipped"))
            detail = f": {entry.detail}" if entry.detail and reason == entry.reason else ""
            return verdict, text.format(run=entry.run) + detail, entry.run
        if entry.event == "dropped":
            return "skipped", f"was dropped while it waited to run: {entry.detail}", None
        span = f"{format_instant(entry.first_slot or 0)} to {format_instant(entry.last_slot or 0)}"
        # A slot whose jitter outlasted the pause is still to fire.
        if (stop := _ENDS_OF_STOPS.get(entry.event)) and not _still_to_fire(facts, instant):
            began = None if entry.event == "thawed" else _began(facts, stop, entry)
            ends = began or entry.first_slot, entry.last_slot
            span = " to ".join(format_instant(end or 0) for end in ends)
            word = "frozen" if entry.event == "thawed" else stop
            return stop, f"did not fire: the binding was {word} from {span}", None
        if entry.event == "changed" and entry.first_slot != entry.last_slot:
            return "skipped", f"did not fire: its schedule was changed while overdue ({span})", None
    return None


def _still_to_fire(facts: Facts, slot: int) -> bool:
    return facts.binding.next_due is not None and slot > facts.accounted_through


def _began(facts: Facts, stop: Verdict, ending: HistoryEntry | None) -> datetime | None:
    """When the pause or disabling that `ending` ended was made, or else the present one.

    Its span of slots may start earlier, with one that was waiting out its jitter.
    """
    start = 0 if ending is None else facts.history.index(ending) + 1
    last = {"paused": "resumed", "disabled": "enabled"}.get(stop, "restored")
    during = takewhile(lambda entry: entry.event != last, facts.history[start:])
    return min((entry.at for entry in during if entry.event == stop), default=None)


def _stopped_now(facts: Facts, instant: int) -> tuple[Verdict, str] | None:
    binding, since = facts.binding, facts.stopped_since
    if binding.state not in ("paused", "disabled") or instant < (since or 0):
        return None
    verdict: Verdict = "disabled" if binding.state == "disabled" else "paused"
    cause = binding.diagnostic if verdict == "disabled" else _covering(facts, instant)
    is_frozen = verdict == "paused" and any(each.kind == "freeze" for each in binding.pauses)
    began = since if is_frozen else _began(facts, verdict, None) or since
    when = f" since {format_instant(began)}" if began else ""
    return verdict, f"the binding has been {verdict}{when}{f' ({cause})' if cause else ''}"


def _covering(facts: Facts, instant: int) -> str:
    """The pauses that have not ended by then, in words."""
    coming = [each for each in facts.binding.coming_freezes if each.since.timestamp() <= instant]
    return "; ".join(
        pause_spans.in_words(each, with_start=each in coming)
        for each in (*facts.binding.pauses, *coming)
        if instant < pause_spans.end_of(each)
    )


def _without_slot(facts: Facts, instant: int) -> _Answer:
    binding, when = facts.binding, format_instant(instant)
    recorded = _from_history(facts, instant)
    if not recorded and binding.created_at and to_datetime(instant) < binding.created_at:
        created = format_instant(binding.created_at)
        answer = f"{when} is before the binding was created, at {created}."
        unedited = facts.scheduled_since == binding.created_at.timestamp() + 1
        first = facts.timetable and facts.timetable.slot_after(facts.scheduled_since - 1)
        if unedited and first:
            answer += f" Its first slot is {format_instant(first)}."
        return "no_slot", answer, None
    if binding.end_at and binding.end_at < to_datetime(instant):
        ended = format_instant(binding.end_at)
        return "no_slot", f"{when} is no slot: the binding's end_at is {ended}.", None
    if facts.timetable is not None and instant >= facts.scheduled_since:
        nearest = _nearest(facts.timetable, instant, facts.scheduled_since)
        return "no_slot", f"{when} is no slot. {nearest}.", None
    if (stopped := _stopped_now(facts, instant)) is not None:
        return stopped[0], f"Nothing fires at {when}: {stopped[1]}.", None
    if recorded is not None:
        return recorded[0], f"Any slot at {when} {recorded[1].rstrip('.')}.", recorded[2]
    if facts.ledger.forgotten_from <= instant < facts.ledger.known_from:
        return "forgotten", f"Nothing is known of {when}: {_ledger_limit(facts)}.", None
    return "no_slot", f"{when} was no slot of the schedule that the binding had then.", None


def _nearest(timetable: Timetable, instant: int, since: int) -> str:
    """A schedule reaches back without end, but the binding has no slot before `since`."""
    if timetable.schedule.last is not None:
        return f"Its only one is {format_instant(timetable.schedule.last)}"
    before = timetable.schedule.slot_at_or_before(instant)
    had_it = before >= since and timetable.slot_after(before - 1) == before
    named = [
        format_instant(slot) + (" (excluded)" if timetable.mark(slot).fate == "excluded" else "")
        for slot in (before if had_it else None, timetable.slot_after(instant))
        if slot is not None
    ]
    if not named:
        return "The binding has none between its start_at and end_at"
    return f"The nearest {'is' if len(named) == 1 else 'are'} {' and '.join(named)}"


def _ledger_limit(facts: Facts) -> str:
    if facts.ledger.forgotten_from >= facts.ledger.known_from:
        return "the ledger has no record of it"
    return f"the ledger reaches back only to {format_instant(facts.ledger.known_from)}"
