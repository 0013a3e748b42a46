"""The model's bindings and runs."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from tests.integration.model.timetable import After, Grid, Once, Rules, Timetable

UNFINISHED = ("pending", "assigned", "running")
RETRIABLE = ("failed", "lost", "cancelled")
ME, FAILURES = "me", "failures"


class Pause(NamedTuple):
    by: str
    until: float = inf
    reason: str | None = None


class Definition(NamedTuple):
    kind: str  # agent, action or function
    grid: Grid | Once | After | None
    rules: Rules
    variant: str = "a"  # Its first letter picks the queue, and all of it is in the params.
    sync_set: str | None = None


@dataclass
class Binding:
    id: str
    kind: str
    grid: Grid | Once | After | None  # None while a diagnostic disables it.
    rules: Rules
    timetable_since: int
    variant: str = "a"
    sync_set: str | None = None
    cursor: int = 0  # No slot up to here fires any more. It never goes back.
    changed_at: int = 0  # When it got its timing, if not at first.
    pauses: list = field(default_factory=list)  # Its own. People's longest is first.
    frozen: bool = False  # As of when it was last settled.
    settled_at: int = 0
    exempt: set = field(default_factory=set)
    resting: bool = False  # A one-off that fell due in a freeze.
    lag: int | None = None  # Its cursor before a freeze moved that, until it next fires.
    parked: bool = False
    served_since: int | None = None
    failures: int = 0
    newest_failure: "Run | None" = None  # While it is failing.
    followed: bool = False  # Now, or ever.
    backlog: list = field(default_factory=list)  # Slots to catch up that are not runs yet.
    skipped: dict = field(default_factory=dict)  # The reasons that would be true of each slot.
    rested: set = field(default_factory=set)  # Slots that passed in a pause or before a change.
    dropped: set = field(default_factory=set)  # Slots that were due when a change took them.
    relived: set = field(default_factory=set)  # Skipped before its removal, and yet to come.
    relived_until: int = 0  # After a step back, it has had other slots up to here already.
    ran_before: set = field(default_factory=set)  # Slots that the same work had under its name.
    passed_up: list = field(default_factory=list)  # Its parent's successes during a pause.

    @property
    def definition(self):
        return Definition(self.kind, self.grid, self.rules, self.variant, self.sync_set)

    @property
    def paused(self):
        return bool(self.pauses)

    @property
    def paused_until(self):
        return self.pauses[0].until if self.pauses and self.pauses[0].until < inf else None

    @property
    def site(self):
        """Its label."""
        return None if self.kind == "action" else self.variant[0]

    @property
    def is_agent(self):
        return self.kind == "agent"

    @property
    def in_pod(self):
        return self.variant == "pod"

    @property
    def failing(self):
        return self.newest_failure is not None

    @property
    def active(self):
        return self.grid is not None and not self.paused

    @property
    def parent(self):
        return self.grid.parent if isinstance(self.grid, After) else None

    @property
    def is_one_off(self):
        return isinstance(self.grid, Once)

    @property
    def has_fired(self):
        return self.is_one_off and self.cursor >= self.grid.at

    @property
    def timetable(self):
        return Timetable(self.id, self.grid, self.rules)

    @property
    def placed_at(self):
        """The slot at which a replica next looks at it. A freeze may have taken that one."""
        is_placed = self.active and not self.resting
        return self.timetable.after(self.lag or self.cursor) if is_placed else None

    @property
    def next_slot(self):
        return self.placed_at and self.timetable.after(self.cursor)

    @property
    def failed_too_often(self):
        return self.failures >= (self.rules.pause_after_failures or inf)

    def keep(self, pauses):
        best = max(pauses, key=lambda p: (p.by != FAILURES, p.until, bool(p.reason)), default=None)
        self.pauses = [best, *(pause for pause in pauses if pause is not best)] if pauses else []

    def holds(self, run, is_frozen):
        """Whether a pause keeps this held run waiting."""
        if not ((self.paused or is_frozen) and run.turn > 0):
            return False
        asked_for = run.trigger in ("backfill", "rerun")
        is_automatic = self.paused and self.pauses[0].by == FAILURES
        return not asked_for or is_automatic or self.failed_too_often

    def pending(self, now):
        """The slots that a replica would find due."""
        passed = self.timetable.between(self.lag or self.cursor, now) if self.placed_at else []
        return [slot for slot in passed if self.timetable.due_at(slot) <= now]

    def owed(self, now):
        is_passed_over = self.frozen and not self.is_one_off
        return [] if is_passed_over else [s for s in self.pending(now) if s > self.cursor]

    def drop_owed(self, now):
        if self.pending(now) and (self.is_one_off or not self.frozen):
            self.dropped.update(self.owed(now))
            self.look_past(now)

    def look_past(self, instant):
        """A one-off is owed its run, however late."""
        self.lag, self.resting = None, False
        if not self.is_one_off:
            self.cursor = max(self.cursor, instant)

    def lag_behind(self, instant):
        self.lag, self.cursor = self.lag or self.cursor, max(self.cursor, instant)

    def advance(self, slot):
        """A replica has passed this slot. A freeze may have taken later ones too."""
        self.look_past(slot)
        self.lag = slot if slot < self.cursor else None

    def pass_over(self, through):
        """A slot whose jitter outlasts the pause still runs."""
        slot = isinstance(self.grid, Grid) and self.grid.after(through - self.grid.period)
        if slot and self.timetable.due_at(slot) > through:
            through = max(slot - 1, self.changed_at)
        if not self.is_one_off:
            since = max(self.cursor, self.timetable_since)
            self.rested.update(self.timetable.between(since, through))
        self.look_past(through)


@dataclass
class Run:
    id: str
    binding_id: str
    trigger: str
    slot: int | None
    sequence: int
    made_at: int
    turn: int = 0  # Among held runs, the lowest goes first. For one that waits in turn, the slot.
    status: str = "pending"
    attempt: int = 1
    held: bool = True  # Behind its binding's other runs.
    let_go: int = 0  # The order in which runs ceased to be held.
    group: str | None = None  # In which it has a place, or waits for one.
    also_in: str | None = None  # Its binding's group, if that changed after it started.
    in_line: tuple | None = None  # The lowest gets the next place.
    aside: bool = False  # In its line, for want of a worker.
    retry_at: int | None = None
    stopping: bool = False
    replaced_by: str | None = None  # That run's trigger.
    earlier_status: str | None = None  # How its previous attempt ended.
    rerun: str | None = None
    rerun_of: "Run | None" = None
    heard_at: int = 0
    started_at: int | None = None
    delayed: bool = False  # A live slot's run, which has waited for a backfill.
    in_pod: bool = False  # Its present attempt.
    has_job: bool = False
    unattended: bool = False
    former: bool = False  # Its binding was deleted, and another has the name now.

    @property
    def queued(self):
        waits = self.held or self.in_line or self.retry_at is not None
        return self.status == "pending" and not waits

    @property
    def original(self):
        return self.rerun_of.original if self.rerun_of else self

    def is_older_than(self, other):
        """A backfill is as old as its slot."""
        earlier_slot = self.trigger == "backfill" and self.slot < (other.slot or other.made_at)
        return self.sequence < other.sequence or earlier_slot

    @property
    def rerun_id(self):
        stem, _, ending = self.id.rpartition("-")
        first, _, count = ending.partition("r")
        return f"{stem}-{first}r{int(count or 0) + 1}"
