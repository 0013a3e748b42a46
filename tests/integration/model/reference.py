"""What Duebell promises, as plain data and loops. It shares no code with the product."""

from collections import Counter
from itertools import count
from math import inf

from tests.integration.model.editing import Editing
from tests.integration.model.groups import Groups
from tests.integration.model.pausing import Pausing
from tests.integration.model.state import FAILURES, UNFINISHED, Pause, Run
from tests.integration.model.timetable import Rules

GRACE = 10
MAX_PENDING = 100
MAX_RELEASED = 50  # Of a backlog under overlap "allow".
WINDOW = 10  # So many of a backlog's slots wait as runs.
PAST = ("backfill", "rerun")


class Model(Editing, Pausing):
    def __init__(self, now):
        self.now = self.worked_at = now
        self.served = True
        self.bindings, self.removed, self.runs = {}, {}, {}
        self.deleted = {}  # By hand.
        self.made = 0  # How many runs there have been.
        self.edits = Counter()  # How often each id has been given a definition.
        self.groups, self._ticket = Groups(self), count()
        self.freezes, self.closed, self.once_closed = [], (), set()
        self.successes = []  # Runs that no replica has shown to their followers yet.
        self.outages = []  # The start and end of each time in which no replica worked.

    def unfinished(self, binding_id):
        runs = self.runs.values()
        return [run for run in runs if run.binding_id == binding_id and run.status in UNFINISHED]

    def held(self, binding_id):
        held = (run for run in self.unfinished(binding_id) if run.held)
        return sorted(held, key=lambda run: (run.turn, run.id))

    def blocking(self, binding_id):
        blocking = (run for run in self.unfinished(binding_id) if not run.held)
        return sorted(blocking, key=lambda run: run.let_go)

    def followers(self, binding_id):
        return [b for _, b in sorted(self.bindings.items()) if b.parent == binding_id]

    def would_loop(self, binding_id, parent):
        while parent in self.bindings and parent != binding_id:
            parent = self.bindings[parent].parent
        return parent == binding_id

    def follow(self):
        successes, self.successes = self.successes, []
        for success in successes:
            for binding in self.followers(success.binding_id):
                run_id = f"{binding.id}-{success.id.rpartition('-')[2]}"
                if run_id in self.runs:
                    continue
                self.settle(binding)
                if binding.paused or binding.frozen:
                    binding.passed_up.append(success.id)
                    continue
                binding.look_past(success.slot or 0)
                binding.parked = binding.parked or (binding.is_agent and not self.served)
                if binding.rules.overlap == "replace":
                    self.admit(binding, run_id, "after", success.slot)
                else:
                    self._add_run(binding, run_id, "after", success.slot, in_order=True)
                self._release(binding.id)

    def latest(self, run):
        return self.latest(self.runs[run.rerun]) if run.rerun else run

    def rerun(self, run):
        run.rerun = run.rerun_id
        self.admit(self.bindings[run.binding_id], run.rerun, "rerun", run.slot)
        self.runs[run.rerun].rerun_of = run
        self._release(run.binding_id)

    def rerun_in_order(self, binding, runs):
        """The new runs' ids."""
        fresh = [run for run in runs if run.rerun_id not in self.runs]
        for run in fresh:
            run.rerun = self._add_run(binding, run.rerun_id, "rerun", run.slot, in_order=True).id
            self.runs[run.rerun].rerun_of = run
        if fresh:
            self._release(binding.id)
        return [run.rerun for run in fresh]

    def refusal(self, binding):
        """Why a new run may not join those that are unfinished, if it may not."""
        blocking = self.blocking(binding.id)
        if binding.rules.overlap == "skip" and blocking:
            return "overlap"
        pending = sum(run.status == "pending" for run in blocking)
        return "backlog" if binding.rules.overlap == "allow" and pending >= MAX_PENDING else None

    def admit(self, binding, run_id, trigger, slot=None):
        blocking = self.blocking(binding.id)
        # A backfill, or a backlog that an earlier policy left, keeps its place behind the new run.
        others = [run for run in self.held(binding.id) if run.turn <= 0] + blocking
        run = self._add_run(binding, run_id, trigger, slot)
        if not blocking or binding.rules.overlap == "allow":
            self._let_go(run)
        elif binding.rules.overlap == "replace":
            old = blocking[0]
            if len(blocking) == 1 and old.status == "pending" and old.group == binding.rules.group:
                run.group, run.in_line = old.group, old.in_line
            for other in others:
                other.replaced_by = other.replaced_by if other.stopping else trigger
                self.cancel(other)

    def backfill(self, binding, first, last):
        """The new runs' ids, and how many slots were left out as already run and as excluded."""
        handled = min(last, self.now, (binding.placed_at or binding.paused_until or inf) - 1)
        slots = binding.timetable.between(first - 1, handled)
        allowed = [slot for slot in slots if not binding.rules.excludes(slot, self.closed)]
        wanted = [slot for slot in allowed if slot not in {*binding.backlog, *binding.ran_before}]
        made = [run.id for slot in wanted if (run := self._hold(binding, slot, "backfill"))]
        self._release(binding.id)
        return made, len(allowed) - len(made), len(slots) - len(allowed)

    def fire(self, order):
        """`order` has ids. Bindings that are due together may reach a group in any order."""
        if self.now > self.worked_at:
            self.outages.append((self.worked_at, self.now))
        self.worked_at = self.now
        for binding in map(self.bindings.get, dict.fromkeys([*order, *self.bindings])):
            if binding.parked and not self.served:
                binding.served_since = None
                continue
            if binding.pending(self.now) or (binding.parked and binding.parent):
                self.settle(binding)
            table, due = binding.timetable, binding.pending(self.now)
            if binding.frozen:
                if due:
                    binding.advance(due[-1])
                    binding.resting = binding.is_one_off
                continue
            if due and due[-1] <= binding.cursor:
                binding.advance(due[-1])
                binding.parked = False
                continue
            if binding.is_agent and not self.served:
                binding.parked, binding.served_since = bool(due), None
                continue
            binding.parked = binding.parked and not binding.parent
            if binding.parked:
                binding.served_since = binding.served_since or self.now
            if due:
                causes = {slot: self._causes(binding, table.due_at(slot)) for slot in due}
                previous, binding.cursor, binding.parked = binding.cursor, due[-1], False
                binding.lag = None
                self._settle(binding, due, causes, previous)

    def step_back(self):
        """Instants that lie ahead again will come anew, and not as part of an outage."""
        self.outages = [(start, min(end, self.now)) for start, end in self.outages]

    def cancel(self, run):
        if run.status == "pending":
            self._end(run, "cancelled")
        else:
            run.stopping = True

    def end_attempt(self, run, status, rules, retry_after=None, gives_up=False):
        """True if the run is to be tried again."""
        run.has_job = run.unattended = False
        binding = self.bindings.get(run.binding_id)
        wanted = binding and binding.grid and not (run.stopping or run.former or gives_up)
        if wanted and status in ("failed", "lost") and run.attempt <= (rules.retries or 0):
            backoff = rules.retry_backoff * 2 ** (run.attempt - 1)
            run.retry_at = self.now + (backoff if retry_after is None else retry_after)
            run.status, run.attempt, run.earlier_status = "pending", run.attempt + 1, status
            run.started_at = None
            self.groups.leave(run)
            return True
        self._end(run, status)
        return False

    def rules_of(self, run):
        return self.bindings[run.binding_id].rules if run.binding_id in self.bindings else Rules()

    def lose_pods_worker(self, run):
        """A Job goes on. Without one, nothing has happened yet."""
        binding = self.bindings.get(run.binding_id)
        if run.has_job:
            run.unattended = True
        elif run.stopping or run.former or not (binding and binding.grid):
            self._end(run, "cancelled" if run.stopping else "lost")
        else:
            run.status, run.started_at = "pending", None
            if binding.rules.overlap != "allow" and self._under_way(binding.id) != [run]:
                self._hold_again(run)
            else:
                self.groups.come_back(run)

    def release_retries(self):
        ready = (run for run in self.runs.values() if (run.retry_at or inf) <= self.now)
        for run in sorted(ready, key=lambda run: (run.retry_at, run.id)):
            busy = self._under_way(run.binding_id)
            run.retry_at = None
            if busy and self.bindings[run.binding_id].rules.overlap != "allow":
                self._hold_again(run)
            else:
                self.groups.enter(run)

    def _under_way(self, binding_id):
        return [run for run in self.blocking(binding_id) if run.retry_at is None]

    def _hold_again(self, run):
        run.held, run.turn = True, run.slot if run.trigger == "backfill" else run.sequence - 10**9
        self.groups.leave(run)

    def _is_behind_backfill(self, binding, gap):
        oldest = self.blocking(binding.id)[0]
        is_brief = oldest.delayed and self.now - (oldest.started_at or self.now) < gap
        return binding.rules.overlap == "skip" and (oldest.trigger in PAST or is_brief)

    def _causes(self, binding, due_at):
        """Why a slot was missed. None, if it is only late."""
        causes = {"missed" for start, end in self.outages if start < due_at < end - GRACE}
        if binding.parked and due_at < binding.served_since - GRACE:
            causes.add("unserved")
        return causes

    def _settle(self, binding, due, causes, previous):
        rules = binding.rules
        allowed = [slot for slot in due if not rules.excludes(slot, self.closed)]
        if not allowed:
            binding.skipped |= {slot: {"excluded"} for slot in due if slot > previous}
            return
        latest = allowed[-1]
        missed = bool(causes[latest])
        within = [s for s in allowed if self.now - s <= (rules.catchup_window or inf)]
        # What is passed over is one entry in the history, so any of its causes may be the reason.
        reasons = set().union(*(causes[slot] for slot in due if slot <= latest)) or {"late"}
        if missed and rules.catchup == "skip":
            chosen = []
        elif missed and not within:
            chosen, reasons = [], {"catchup_window"}
        elif rules.catchup == "all":
            outside = self.now - due[0] > (rules.catchup_window or inf)
            chosen, reasons = within or [latest], {"catchup_window" if outside else "excluded"}
        else:
            chosen = [latest]
        chosen = [slot for slot in chosen if slot > previous]
        for slot in {slot for slot in due if slot > previous} - set(chosen):
            binding.skipped[slot] = {"excluded"} if slot > latest else reasons

        if chosen and rules.catchup == "all" and (missed or due[0] < latest):
            binding.backlog += chosen
            self._release(binding.id)
        # It has a run if it ran before the binding was deleted and the clock stepped back.
        elif chosen and f"{binding.id}-{latest}" not in self.runs:
            reason, run_id = self.refusal(binding), f"{binding.id}-{latest}"
            goes_next = reason and self._is_behind_backfill(binding, latest - previous)
            if reason and not (binding.is_one_off or goes_next):
                binding.skipped[latest] = {reason}
                if reason == "overlap" and (oldest := self.blocking(binding.id)[0]).delayed:
                    for run in (oldest, *self.held(binding.id)):
                        run.delayed = False
                return
            self.admit(binding, run_id, "scheduled", latest)
            if goes_next:
                waiting = any(run.turn > 0 for run in self.held(binding.id))
                self.runs[run_id].delayed = waiting or self.blocking(binding.id)[0].trigger in PAST

    def _add_run(self, binding, run_id, trigger, slot, in_order=False):
        assert run_id not in self.runs
        turn = (slot or 0) if in_order else 0
        self.runs[run_id] = Run(run_id, binding.id, trigger, slot, self.made, self.now, turn)
        self.made += 1
        return self.runs[run_id]

    def _hold(self, binding, slot, trigger):
        """No slot gets a second run."""
        if (run_id := f"{binding.id}-{slot}") not in self.runs:
            return self._add_run(binding, run_id, trigger, slot, in_order=True)
        return None

    def _let_go(self, run):
        run.held, run.let_go = False, next(self._ticket)
        self.groups.enter(run)

    def _cancel_pending(self, binding):
        binding.backlog = []
        pending = [run for run in self.unfinished(binding.id) if run.status == "pending"]
        # Those with a place go last, so that none is handed to a run that is about to go too.
        for run in sorted(pending, key=lambda run: run.queued):
            run.status, run.retry_at = "cancelled", None
            self.groups.leave(run)

    def _end(self, run, status):
        overran = run.stopping and run.replaced_by not in (None, "manual", "rerun")
        if status == "cancelled" and run.replaced_by:
            status = run.earlier_status or status
        run.status, run.retry_at, run.stopping = status, None, False
        self.groups.leave(run)
        present = run.binding_id in self.bindings
        binding = (self.bindings if present else self.removed).get(run.binding_id)
        if run.former:
            del self.runs[run.id]
        elif binding:
            standing = binding.newest_failure
            if standing and not run.original.is_older_than(standing):
                standing = None
            if status == "succeeded":
                binding.failures, binding.newest_failure = 0, standing
                self.successes += [run] if binding.followed else []
            elif status != "cancelled" or overran:
                binding.failures += 1
                binding.newest_failure = standing or run.original
                if present and binding.failed_too_often:
                    runs = "1 run" if binding.failures == 1 else f"{binding.failures} runs in a row"
                    self.add_pause(binding, Pause(FAILURES, reason=f"{runs} failed"))
        if present:
            self._release(run.binding_id)

    def _release(self, binding_id):
        binding = self.bindings[binding_id]
        spare = (binding.rules.pause_after_failures or inf) - binding.failures
        at_once = max(min(spare, MAX_RELEASED), 1) if binding.rules.overlap == "allow" else 1
        room = max(at_once - len(self.blocking(binding_id)), 0)
        while backlog := binding.backlog:
            missing = room + WINDOW - sum(run.turn <= backlog[0] for run in self.held(binding_id))
            if missing <= 0:
                break
            binding.backlog = backlog[missing:]
            for slot in backlog[:missing]:
                self._hold(binding, slot, "scheduled")
        is_frozen = bool(self.covering(binding))
        for run in [r for r in self.held(binding_id) if not binding.holds(r, is_frozen)][:room]:
            self._let_go(run)
