"""Turning history entries into spans, and forgetting the oldest spans."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from duebell.ledger import spans
from duebell.ledger.periods import Ledger, Period, Rule, one_off
from duebell.ledger.spans import Span
from duebell.timing.schedule import LAST_INSTANT

MAX_SPANS = 1000
MAX_PERIODS = 200

_STRETCH_OUTCOMES = {
    "resumed": "paused",
    "thawed": "paused",
    "enabled": "disabled",
    "dropped": "dropped",
    "changed": "dropped",
    "removed": "dropped",
}


class Change(NamedTuple):
    """An edit or a removal ended the rule `was`, which is None if that is not known."""

    was: Rule | None
    until: int


class Entry(NamedTuple):
    """As much of a history entry as bears on slots."""

    at: int
    event: str
    first: int | None = None
    last: int | None = None
    status: str | None = None
    reason: str | None = None
    change: Change | None = None


def fold(
    ledger: Ledger,
    entries: Sequence[Entry],
    rule: Rule | None,
    since: int,
    count: int | None = None,
) -> None:
    """Add the first `count` of the entries, which are oldest first; by default all.

    `rule` is the binding's present one. The entries that replaced a rule say what that was. If
    the ledger lacks the first of these rules, that begins at `since`.
    """
    rules = [rule]
    for entry in reversed(entries):
        rules.append(entry.change.was if entry.change else rules[-1])
    rules.reverse()
    if not ledger.periods:
        ledger.periods.append(Period(rules[0], since))
    latest = ledger.periods[-1]
    if rules[0] and not rules[0].follows and latest.rule != rules[0] and latest.end == LAST_INSTANT:
        # No entry says when a damaged binding was mended, or a release before 0.3.0 moved a bound.
        _begin(ledger, rules[0], max(since, latest.start))
    for entry, then in zip(entries[:count], rules[1:], strict=False):
        _add_entry(ledger, entry)
        latest = ledger.periods[-1]
        if entry.change and latest.rule != then and (at := one_off(latest.rule)):
            # A one-off that was paused has kept its slot, and no entry has dropped it.
            alone = replace(ledger, periods=[latest])
            add_stretch(alone, at, min(at, entry.change.until), "dropped", entry.at)
        if entry.change and entry.event == "removed":
            latest.end = min(latest.end, entry.change.until)
        elif entry.event == "restored":
            _begin(ledger, then, (entry.last or entry.at) + 1)
        elif entry.change and latest.rule != then:
            _begin(ledger, then, entry.change.until + 1)


def add_slot(ledger: Ledger, slot: int, outcome: str, at: int) -> None:
    """To the period that owed it, or has it on record; else to the newest with such a slot."""
    fitting = [period for period in reversed(ledger.periods) if period.has_slot(slot)]
    if len(fitting) > 1:
        fitting.sort(key=lambda period: (not period.owes(slot), not period.has_recorded(slot)))
    period = next(iter(fitting or (p for p in ledger.periods if p.schedule is None)), None)
    if period is None:
        ledger.periods.insert(0, period := Period(None, 0, 0))
    spans.add(period.spans, Span(slot, slot, outcome, at), period.schedule)


def add_stretch(ledger: Ledger, first: int, last: int, outcome: str, at: int) -> None:
    """To every period that it reaches, since a pause can outlast a timing."""
    for period in ledger.periods:
        start, end = period.owed()
        span = Span(max(first, start), min(last, end), outcome, at)
        if period.schedule and span.first <= span.last:
            spans.add(period.spans, span, period.schedule)


def forget(ledger: Ledger, before: int, most_spans: int = MAX_SPANS) -> None:
    """Drop what was recorded before an instant, and the oldest of what is over the bounds."""
    ordered = sorted((span for p in ledger.periods for span in p.spans), key=lambda s: s.first)
    going = {*ordered[:-most_spans], *(span for span in ordered if span.recorded_at < before)}
    for period in ledger.periods[:-1]:
        is_excess = period in ledger.periods[:-MAX_PERIODS]
        if is_excess or (period.end < before and going.issuperset(period.spans)):
            going.update(period.spans)
            ledger.periods.remove(period)
            ledger.known_from = max(ledger.known_from, period.end + 1)
    if not going:
        return
    for period in ledger.periods:
        period.spans = [span for span in period.spans if span not in going]
    ledger.forgotten_from = min(ledger.forgotten_from, *(span.first for span in going))
    ledger.known_from = max(ledger.known_from, *(span.last + 1 for span in going))


def _begin(ledger: Ledger, rule: Rule | None, start: int) -> None:
    for period in ledger.periods:
        period.end = min(period.end, start - 1)
    ledger.periods.append(new := Period(rule, start))
    # The new period may owe slots that are on record already: after the clock has stepped back,
    # or as a one-off whose time is past. Each slot must be in one period only.
    (first, last), schedule = new.owed(), new.schedule
    for period in ledger.periods[:-1]:
        for span in [span for span in period.spans if span.last >= first]:
            ends = max(span.first, first), min(span.last, last)
            for slot in filter(period.has_slot, schedule.between(*ends) if schedule else ()):
                period.spans = spans.without(period.spans, slot)
                spans.add(new.spans, span._replace(first=slot, last=slot), schedule)
            # A slot whose jitter outlasted a pause was still owed, and is excluded now.
            if new.closed and span.outcome in spans.STRETCHES:
                for slot in new.closed.between(*ends):
                    period.spans = spans.without(period.spans, slot)


def _add_entry(ledger: Ledger, entry: Entry) -> None:
    first, last = entry.first, entry.change.until if entry.change else entry.last
    if first is None or last is None:
        return
    if entry.event == "run":
        add_slot(ledger, last, _outcome_of_run(entry), entry.at)
    elif entry.event == "skipped":
        add_stretch(ledger, first, last, entry.reason or "skipped", entry.at)
        if not any(p.start <= last <= p.end and p.is_closed(last) for p in ledger.periods):
            add_slot(ledger, last, entry.reason or "skipped", entry.at)
    elif outcome := _STRETCH_OUTCOMES.get(entry.event):
        add_stretch(ledger, first, last, outcome, entry.at)


def _outcome_of_run(entry: Entry) -> str:
    if entry.reason == "overran":
        return "failed"
    return entry.reason or entry.status or "lost"
