"""What the planner takes and gives: bindings as wanted and as stored, a scope, and a plan."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal

from duebell.agents import Agent
from duebell.agents.annotations import Schema
from duebell.bindings.placement import (
    Carried,
    Existing,
    PauseTerms,
    Placement,
    Removed,
    plan_change,
    repinned,
)
from duebell.bindings.renames import Likeness
from duebell.bindings.requests import Request
from duebell.calendars.changes import StoredCalendar, WantedCalendar
from duebell.errors import DuebellError
from duebell.model.definitions import Spec
from duebell.records import Binding
from duebell.timing.business_days import BusinessDays, remember

# What `paused=True` adds. `paused=False` ends this one, and no other.
DEFINED_PAUSE = PauseTerms("Defined as paused")

Reason = Literal[
    "invalid",
    "conflict",  # It exists with another definition, which the scope does not replace.
    "past",  # A one-off whose time is long gone.
    "ended",  # No slot is left before its end_at.
    "absent",  # It, or the binding that it follows, does not exist.
    "orphaned",  # The binding that it follows is to be removed.
]


@dataclass(frozen=True, slots=True)
class Wanted:
    """One binding as it should be. With no `spec`, its definition is left alone."""

    id: str
    spec: Spec | None
    pauses: tuple[PauseTerms, ...] = ()
    counted_from: int | None = None  # Where an interval with no anchor starts.
    imported: bool = False  # It may have run elsewhere, of which nothing is known.
    request: Request | None = None  # As it was typed, which the warnings are about.
    carried: Carried | None = None  # From another store.


@dataclass(frozen=True, slots=True)
class Scope:
    """What a change may touch, and what it insists on."""

    owned: Collection[str] = ()  # These are removed, unless they are wanted.
    sync_set: str | None = None
    takes_over: str | None = None  # An application whose bindings a sync may make its own.
    replaces: bool = True  # Whether a stored definition may be overwritten.
    max_removals: int | None = None
    # The agents that this process has imported. With None, an agent need not be known.
    agents: Mapping[str, Agent] | None = None
    # These problems are reported in the plan. Any other refuses the whole change.
    tolerated: Collection[Reason] = ()
    calendars: Sequence[WantedCalendar] = ()
    deleted_calendars: Set[str] = frozenset()
    # By its owner. Such a one that is not in `calendars` goes or, if in use, becomes nobody's.
    owns_calendar: Callable[[str], bool] | None = None
    lagging: Collection[str] = ()  # Bindings that are to catch up with their calendars.


@dataclass(frozen=True, slots=True)
class Current:
    """One binding as it is stored."""

    called: str
    existing: Existing | None  # None if its record is lost.
    spec: Spec | None = None  # A catalog's binding is known by its `digest` instead.
    digest: str | None = None
    revision: int = 1
    version: str | None = None  # The store writes it only while this is unchanged.
    damaged: bool = False  # Its record is lost, or a replica has disabled it.
    scheduled: bool = True
    pauses: tuple[PauseTerms, ...] = ()
    likeness: Likeness | None = None  # Only of one that is paused.
    followed: bool = False
    has_fired: bool = False  # Of a one-off.

    @property
    def after(self) -> str | None:
        return self.existing.timing.after if self.existing else None


@dataclass(slots=True)
class Stored:
    """All that a plan depends on: the bindings in its scope, their parents and their followers."""

    now: float
    bindings: dict[str, Current]
    format_is_newest: bool = True
    served: Collection[str] = ()  # The agents of live workers.
    signatures: Mapping[str, Sequence[Schema | None]] = field(default_factory=dict)  # Theirs.
    read_at: float = 0  # When `now` was read, on the monotonic clock.
    presumed: bool = False  # Nothing was read. The store refuses the write if it is otherwise.
    # Read only if the change concerns one. `bindings` then has those that it reaches.
    calendars: dict[str, StoredCalendar] = field(default_factory=dict)
    removed: dict[str, Removed] = field(default_factory=dict)  # Those that may return.
    # If only one binding is read or written: that one as users see it, which saves a round trip.
    views: dict[str, Binding] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Write:
    spec: Spec
    old: Current | None
    edit: str | None = None  # What changes, in words.
    pauses: tuple[PauseTerms, ...] = ()
    counted_from: int | None = None
    quiet: bool = False  # The change is none that `auto_execute` runs for.
    imported: bool = False
    checked: bool | None = None  # Whether new params are known to fit. None if they are not new.
    days: BusinessDays | None = None  # Of its calendar.
    carried: Carried | None = None

    def placement(self, now: int) -> Placement:
        """A long commit asks again for each batch, so that it places no slot in the past."""
        old, start = self.old, self.counted_from
        existing = old.existing if old else None
        placed = plan_change(existing, self.spec, now, self.days, start, self.carried)
        placed.expected, placed.created_at = old.version if old else None, start
        placed.edit, placed.pauses, placed.quiet = self.edit, self.pauses, self.quiet
        placed.imported, placed.checked = self.imported, self.checked
        return placed


@dataclass(frozen=True, slots=True)
class Readjustment:
    """A binding that keeps its definition, and gets another version of its calendar."""

    id: str
    old: Current
    existing: Existing
    days: BusinessDays

    def placement(self, now: int) -> Placement:
        existing = self.existing
        # A placement depends on nothing of a definition but this.
        spec = Spec(self.id, "agent", "", "", existing.policy, **existing.timing._asdict())
        if existing.timetable:
            placed = plan_change(existing, spec, now, self.days)
        else:
            moved = existing.adjustments._replace(calendar=remember(self.days))
            adjustments = repinned(existing, existing.timing, moved, now)
            placed = Placement(spec, None, adjustments=adjustments, counted=existing.counted)
        placed.expected = self.old.version
        placed.edit = f"its calendar {spec.policy.calendar_name} was changed"
        return placed


@dataclass(frozen=True, slots=True)
class Problem:
    id: str
    reason: Reason
    error: DuebellError


@dataclass(slots=True)
class Plan:
    """`pauses` are for bindings that are not written. `writes` have parents first."""

    stored: Stored
    scope: Scope
    pauses: dict[str, list[PauseTerms]] = field(default_factory=dict)
    removals: list[str] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    resumes: list[str] = field(default_factory=list)  # Their DEFINED_PAUSE ends.
    calendars: list[WantedCalendar] = field(default_factory=list)
    readjustments: list[Readjustment] = field(default_factory=list)
    calendar_removals: list[str] = field(default_factory=list)
    calendar_releases: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    renames: list[str] = field(default_factory=list)  # What becomes of removed bindings' pauses.
    warnings: list[tuple[str, str]] = field(default_factory=list)  # Each with its binding's id.

    @property
    def added(self) -> list[Spec]:
        return [write.spec for write in self.writes if write.old is None]

    @property
    def changed(self) -> list[Spec]:
        return [write.spec for write in self.writes if write.old is not None]
