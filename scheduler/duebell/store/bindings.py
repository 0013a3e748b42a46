"""Reading and writing bindings."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from duebell.bindings.changes import Stored
from duebell.bindings.placement import (
    MAX_PAUSES,
    Existing,
    PauseTerms,
    Placement,
    Removed,
    passed_over,
)
from duebell.bindings.views import binding_view
from duebell.errors import InvalidError, RefusedError, TooLargeError
from duebell.model import ids
from duebell.records import Binding
from duebell.store import calendars, codec
from duebell.store.handle import Store, pages
from duebell.store.settings import FORMAT
from duebell.store.stored import StoredBinding
from duebell.targets import kind_of

_READ_BATCH = 100
_WRITE_BATCH = 30  # As many as put.lua has the budget for.
_PLANNED = (
    "expected",
    "due",
    "since",
    "was",
    "counted_from",
    "dropped",
    "created_at",
    "edit",
    "settled",
)


class OvertakenError(RefusedError):
    def __init__(self) -> None:
        super().__init__(
            "Another apply took over while this one was stalled, and the store will hold that "
            "one's catalog. Apply again if this one should win."
        )


def read(store: Store, binding_ids: Sequence[str]) -> list[StoredBinding]:
    found = []
    for page in pages(binding_ids, _READ_BATCH):
        found += _decode(store, store.run("bindings/read", ids=page))
    return found


def _decode(store: Store, reply: dict[str, Any]) -> list[StoredBinding]:
    items = (*reply["bindings"], *reply["removed"])
    calendars.load_versions(store, (item["signature"] for item in items))
    return [StoredBinding.decode(item, reply["now"]) for item in reply["bindings"]]


def read_current(store: Store, binding_ids: Sequence[str], token: str | None = None) -> Stored:
    """For the planner. The catalog's lock is kept meanwhile, if its `token` is given."""
    stored = Stored(0, {})
    for start in range(0, len(binding_ids) or 1, _READ_BATCH):
        stored.read_at = time.monotonic()
        page = binding_ids[start : start + _READ_BATCH]
        reply = store.run("bindings/read", ids=page, with_removed=True)
        stored.now, stored.format_is_newest = reply["now"], reply.get("format", FORMAT) == FORMAT
        if stored.format_is_newest:  # Nothing is presumed of an older one.
            store.recent.clock_offset = stored.now - time.monotonic()
        found = _decode(store, reply)
        stored.bindings |= {each.id: each.current() for each in found}
        if len(binding_ids) == 1:
            stored.views |= {each.id: binding_view(each) for each in found}
        for item in reply["removed"]:
            with suppress(InvalidError):  # It was disabled, and has nothing to go on from.
                stored.removed[item["id"]] = _removed(item)
        if start % (10 * _READ_BATCH) == 0:
            renew_lock(store, token)
    return stored


def presume_absent(store: Store, name: str | None) -> Stored | None:
    """In place of a read, if the name is likely to be new because the last one was."""
    offset, at = store.recent.clock_offset, time.monotonic()
    if offset is None or store.recent.added in (None, name):
        return None
    return Stored(at + offset, {}, read_at=at, presumed=True)


def _removed(item: dict[str, Any]) -> Removed:
    was = codec.decode_signature(item["signature"])
    existing = Existing(
        was.timing,
        was.timetable,
        policy=codec.decode_policy(was.policy),
        adjustments=was.adjustments,
        counted=codec.decode_counted(item.get("counted")),
        created_at=codec.integer(item.get("created_at")),
    )
    return Removed(existing, item["at"], item.get("work"))


def renew_lock(store: Store, token: str | None) -> None:
    if token and not store.run("catalog/lock", token=token, renewing=True):
        raise OvertakenError


def backlog(store: Store, binding_id: str) -> list[int]:
    """The missed slots that are still to become runs, oldest first."""
    with store.connection() as redis:
        slots: Any = redis.lrange(store.keys.backlog + binding_id, 0, -1)
    return [int(slot) for slot in slots]


def put(
    store: Store,
    placements: Sequence[Placement],
    now: int,
    token: str | None = None,
    views: dict[str, Binding] | None = None,
    presumed: bool = False,
) -> list[str]:
    """Write bindings, as planned at `now`, and return the ids of those that were written.

    One is left out if it is not the `expected` one any more, or would now close a loop.
    With `views`, the same round trip reads them back into that.
    """
    entries = [_encode(store, placement) for placement in placements]
    written, options = [], {"token": token, "read_back": views is not None, "presumed": presumed}
    for reply in in_batches(store, "bindings/put", "bindings", entries, now=now, **options):
        written += reply["written"]
        if views is not None:
            views |= {each.id: binding_view(each) for each in _decode(store, reply["read"])}
    return written


def readjust(store: Store, placements: Sequence[Placement], now: int) -> list[str]:
    """Like `put`, but it writes only what comes from a binding's calendar."""
    entries = [
        {"id": each.spec.id, "fields": codec.adjusted_fields(each)}
        | {name: getattr(each, name) for name in _PLANNED}
        for each in placements
    ]
    replies = in_batches(store, "calendars/readjust", "bindings", entries, now=now)
    return [id_ for reply in replies for id_ in reply["written"]]


def remove(
    store: Store, binding_ids: Sequence[str], token: str | None = None, sync_set: str | None = None
) -> None:
    """What an apply or a sync removes keeps its state and history, in case it comes back."""
    list(in_batches(store, "bindings/remove", "ids", binding_ids, token=token, sync_set=sync_set))


def erase(store: Store, binding_ids: Sequence[str]) -> None:
    """Of bindings that have been removed. With none, this only checks that the user may."""
    store.run("bindings/erase", ids=[])
    list(in_batches(store, "bindings/erase", "ids", binding_ids))


def pause(store: Store, binding_id: str, terms: PauseTerms, replacing: str | None) -> None:
    if not store.run("bindings/pause", id=binding_id, pause=asdict(terms), replacing=replacing):
        raise TooLargeError(f"A binding has at most {MAX_PAUSES} pauses of its own. End some.")


def resume(
    store: Store,
    found: Sequence[StoredBinding],
    *,
    unpause: bool,
    only: Sequence[str] | None = None,
) -> list[str]:
    """Fire from now on, or from the pause's end if it is past. Returns those that have changed."""
    entries = []
    for binding in found:
        timetable, until = binding.timetable_or_none(), binding.paused_until
        ended = min(until - 1, int(binding.read_at)) if until else int(binding.read_at)
        # Its timing may be younger than the pause's end, and has no slot from before itself.
        ended = max(ended, min(binding.changed_at or 0, int(binding.read_at)))
        after = max(passed_over(timetable, ended), binding.changed_at or 0) if timetable else ended
        due = timetable and timetable.first_due(after, binding.passed_through)
        entries.append(
            {"id": binding.id, "signature": binding.signature, "ended": ended, "after": after}
            | {"due": due, "sound": timetable is not None}
        )
    replies = in_batches(store, "bindings/resume", "bindings", entries, unpause=unpause, only=only)
    return [id_ for reply in replies for id_ in reply["changed"]]


def in_batches(
    store: Store, script: str, name: str, items: Sequence[object], **arguments: object
) -> Iterator[dict[str, Any]]:
    """These scripts stop when their budget is spent, and say how far they came."""
    done = 0
    while done < len(items):
        reply = store.run(script, **{name: items[done : done + _WRITE_BATCH]}, **arguments)
        if reply.get("overtaken"):
            raise OvertakenError
        yield reply
        done += reply["done"]


def _encode(store: Store, placement: Placement) -> dict[str, object]:
    spec, kind = placement.spec, kind_of(placement.spec.kind)
    runs_now = spec.auto_execute and not placement.quiet
    entry = {
        "id": spec.id,
        "fields": codec.binding_fields(spec, kind.queue(store.namespace, spec))
        | codec.adjusted_fields(placement),
        "work": spec.work,
        "payload": kind.job_payload(spec),
        "needs": codec.encode_needs(spec.kind, spec.needs),
        **{name: getattr(placement, name) for name in _PLANNED},
        "diagnostic": spec.diagnostic,
        "imported": placement.imported,
        "checked": placement.checked,
        "auto_run": ids.manual_run_id(spec.id) if runs_now else None,
        "pauses": [asdict(terms) for terms in placement.pauses],
    }
    return {name: value for name, value in entry.items() if value is not None}
