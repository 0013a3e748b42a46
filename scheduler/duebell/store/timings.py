"""Reading when many bindings run, without the rest of their records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from duebell.bindings import pause_spans
from duebell.errors import InvalidError
from duebell.records import Pause
from duebell.store import calendars, codec
from duebell.store.handle import Store, text
from duebell.store.stored import decode_pause, has_started
from duebell.targets import kind_of
from duebell.timing.slots import PauseSpan, Timetable

_BATCH = 350
_IDS_PAGE = 5000


@dataclass(slots=True)
class Cohort:
    """Bindings with one source, timing, policy and set of pauses, so that one stands for all."""

    ids: list[str]
    source: str  # Their action file's key, or else their target.
    timetable: Timetable  # Without the pauses. A follower's has no slots.
    after: str | None
    pauses: tuple[Pause, ...]  # In force or to come.
    spans: tuple[PauseSpan, ...]  # When those hold. Being disabled counts as a pause with no end.
    disabled: bool
    served: bool
    fires_without_worker: bool
    created_at: int  # The earliest.
    changed_at: int  # When one of them last got another schedule.

    @classmethod
    def decode(cls, found: dict[str, Any], now: float) -> Self:
        signature, disabled = codec.decode_signature(found["signature"]), bool(found["disabled"])
        in_force, coming = [*map(decode_pause, found["own_pauses"])], list[Pause]()
        for freeze in found["freezes"]:
            (in_force if has_started(freeze, now) else coming).append(decode_pause(freeze))
        return cls(
            ids=[],
            source=found["source"],
            timetable=signature.timetable,
            after=signature.timing.after,
            pauses=(*in_force, *coming),
            spans=(PauseSpan(0),) if disabled else tuple(pause_spans.spans(in_force, coming)),
            disabled=disabled,
            served=bool(found["served"]),
            fires_without_worker=kind_of(signature.kind).fires_without_worker,
            created_at=int(found["created_at"]),
            changed_at=0,
        )


def read(store: Store, binding_ids: Sequence[str]) -> list[Cohort]:
    """Of those that are scheduled, and whose timing can be evaluated."""
    cohorts: dict[str, Cohort] = {}
    done = 0
    while batch := binding_ids[done : done + _BATCH]:
        reply = store.run("bindings/read_timings", ids=batch)
        done += reply["read"]
        calendars.load_versions(store, (found["signature"] for found in reply["cohorts"]))
        for found in reply["cohorts"]:
            try:
                cohort = cohorts.get(found["key"]) or Cohort.decode(found, reply["now"])
            except InvalidError:  # It is disabled, or a replica disables it when it falls due.
                continue
            cohort.ids += found["ids"]
            cohort.created_at = min(cohort.created_at, int(found["created_at"]))
            cohort.changed_at = max(cohort.changed_at, int(found["changed_at"]))
            cohorts[found["key"]] = cohort
    return list(cohorts.values())


def due_ids(store: Store, by: int) -> Iterator[str]:
    """The bindings that are next due by this instant. Firing reorders them, so one may repeat."""
    rank = 0
    while True:
        with store.connection() as redis:
            page: Any = redis.zrange(
                store.keys.due, 0, by, byscore=True, offset=rank, num=_IDS_PAGE
            )
        yield from map(text, page)
        if len(page) < _IDS_PAGE:
            return
        rank += _IDS_PAGE
