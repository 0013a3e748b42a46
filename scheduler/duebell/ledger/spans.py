"""A span says that all the slots from one instant to another had the same outcome."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from duebell.timing import Schedule

SUCCEEDED = "succeeded"
UNFINISHED = "unfinished"  # Its run waits or is running, or the slot is due and has not fired.
UNKNOWN = "unknown"
FAILURES = ("failed", "lost")
NEVER_STARTED = ("start_within", "replaced")
# The slot had a run, which did not succeed. Any other outcome is a pause or the reason for a skip.
UNSUCCESSFUL = (*FAILURES, "cancelled", *NEVER_STARTED)
# These are recorded for a stretch of time, at whose ends a slot may still have fired.
STRETCHES = ("paused", "disabled", "dropped")

# A rerun that is cancelled or never starts must not hide the failure that it was to mend.
_RANKS = {SUCCEEDED: 6, UNFINISHED: 5} | dict.fromkeys(FAILURES, 4) | {"cancelled": 3}
_RANKS |= dict.fromkeys(NEVER_STARTED, 2) | dict.fromkeys(STRETCHES, 0)
_SKIP_RANK = 1


class Span(NamedTuple):
    first: int
    last: int
    outcome: str
    recorded_at: int  # Retention counts from here, since a backfill records old slots.


def add(spans: list[Span], new: Span, schedule: Schedule | None) -> None:
    """Keeps `spans` sorted and apart. With no schedule, nothing says which can be joined.

    A run counts for more than a skip, and a success for more than anything, whichever came first.
    """
    low = bisect_left(spans, new.first, key=lambda span: span.last)
    high = bisect_right(spans, new.last, key=lambda span: span.first)
    start = max(low - 1, 0)
    pieces = [*spans[start:low], *_overlaid(spans[low:high], new), *spans[high : high + 1]]
    spans[start : high + 1] = _joined(pieces, schedule) if schedule else pieces


def without(spans: Iterable[Span], slot: int) -> list[Span]:
    halves = (
        half
        for span in spans
        for half in (
            span._replace(last=min(span.last, slot - 1)),
            span._replace(first=max(span.first, slot + 1)),
        )
    )
    return [half for half in halves if half.first <= half.last]


def _overlaid(olds: Iterable[Span], new: Span) -> Iterator[Span]:
    first, rest = new.first, None
    for old in olds:
        if _stands(old, new):
            if first < old.first:
                yield new._replace(first=first, last=old.first - 1)
            yield old
            first = old.last + 1
            continue
        if old.first < new.first:
            yield old._replace(last=new.first - 1)
        if old.last > new.last:
            rest = old._replace(first=new.last + 1)
    if first <= new.last:
        yield new._replace(first=first)
    if rest:
        yield rest


def _stands(old: Span, new: Span) -> bool:
    old_rank, new_rank = (_RANKS.get(span.outcome, _SKIP_RANK) for span in (old, new))
    return old_rank > new_rank or new.outcome in STRETCHES


def _joined(spans: Iterable[Span], schedule: Schedule) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if schedule.slot_after(span.first - 1) > span.last:
            continue
        before = joined[-1] if joined else None
        alike = before and before.outcome == span.outcome
        if before and alike and schedule.slot_after(before.last) >= span.first:
            recorded_at = max(before.recorded_at, span.recorded_at)
            joined[-1] = Span(before.first, span.last, span.outcome, recorded_at)
        else:
            joined.append(span)
    return joined
