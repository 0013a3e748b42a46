"""The model's part for defining and removing bindings."""

from math import inf

from tests.integration.model.state import UNFINISHED, Binding
from tests.integration.model.timetable import After, Rules

JUST_DUE = 10  # An edit keeps so recent a slot, if the new timing has it too.


class Editing:
    def put(self, binding_id, definition):
        _, grid, rules, variant, sync_set = definition
        is_new = binding_id not in self.bindings
        binding = self.bindings.get(binding_id) or self._add(binding_id, definition)
        if not is_new:
            if binding.definition == definition:
                return
            self.settle(binding)
        site = binding.site
        self.edits[binding_id] += 1
        if not (grid or binding.grid):
            self._cancel_pending(binding)  # A rerun, of an action that stays disabled.
        binding.variant, binding.sync_set = variant, sync_set
        old, owed = binding.rules, binding.owed(self.now)
        if binding.grid != grid:
            self._retime(binding, grid, rules)
        elif binding.rules.timing != rules.timing:
            # What was owed stays owed, and wider bounds bring back nothing from before that.
            if binding.active:
                binding.look_past(min(self.now, (binding.next_slot or inf) - 1))
            binding.timetable_since, binding.parked = self.now, False
        binding.rules = rules
        kept = binding.timetable.between(binding.cursor, self.now) if binding.active else []
        binding.dropped.update(set(owed) - set(kept))
        self._tighten(binding, Rules(overlap=None) if is_new else old)
        if self.freezes and (is_new or site != binding.site):
            binding.settled_at = self.now
            self.settle(binding)
        for each in self.bindings.values():
            each.followed = each.followed or bool(self.followers(each.id))

    def delete(self, binding_id, may_return=False):
        binding = self.bindings[binding_id]
        self._cancel_pending(binding)
        self.settle(binding)
        binding.drop_owed(self.now)
        binding.frozen = binding.parked = False
        del self.bindings[binding_id]
        self.groups.wake(binding.rules.group)
        (self.removed if may_return else self.deleted)[binding_id] = binding

    def _tighten(self, binding, old):
        rules, runs = binding.rules, self._under_way(binding.id)
        if rules.group != old.group:
            for run in runs:
                self.groups.move(run, rules.group)
        if rules.overlap not in ("allow", old.overlap):
            waiting = [run for run in runs if run.status == "pending"]
            for run in reversed(waiting[1:] if waiting == runs else waiting):
                self._hold_again(run)
        if (rules.group, rules.group_limit) != (old.group, old.group_limit):
            self.groups.wake(old.group)
            if rules.group:
                self.groups.fit(rules.group)
        if rules.overlap != old.overlap:
            self._release(binding.id)

    def _add(self, binding_id, definition):
        """What an apply or a sync removed comes back with its pause, failures and history."""
        kind, grid, rules, variant, _ = definition
        binding = self.removed.pop(binding_id, None)
        old = binding or self.deleted.pop(binding_id, None)
        is_named = binding_id[-16] == "n"
        if old and is_named and not (binding and binding.variant == variant):
            binding = Binding(binding_id, kind, grid, rules, self.now)
            slots = self._disown_runs(binding_id)
            binding.ran_before = old.ran_before | slots if old.variant == variant else set()
            self.bindings[binding_id] = binding
            binding.look_past(self.now if grid else 0)
            return binding
        if old and not binding:
            kept = {key: getattr(old, key) for key in ("skipped", "rested", "dropped", "relived")}
            binding = Binding(binding_id, kind, grid, rules, self.now, **kept)
        if binding:
            ahead = old.cursor if old.cursor > self.now else 0
            binding.relived_until = max(old.relived_until, ahead)
            binding.grid, binding.rules, binding.cursor = grid, rules, 0
            binding.timetable_since = binding.changed_at = self.now
            binding.followed, binding.settled_at = False, 0
            binding.relived |= {slot for slot in binding.skipped if slot > self.now or not grid}
        binding = binding or Binding(binding_id, kind, grid, rules, self.now)
        # One that is disabled from the start has passed no slot yet.
        binding.look_past(self.now if grid else 0)
        return self.bindings.setdefault(binding_id, binding)

    def _disown_runs(self, binding_id):
        """Those of a name that is used again. Returns the slots that have ended."""
        slots = set()
        for run in [run for run in self.runs.values() if run.binding_id == binding_id]:
            run.former = True
            if run.status not in UNFINISHED:
                slots.add(self.runs.pop(run.id).slot)
        return slots

    def _retime(self, binding, grid, rules):
        since, awaited = self.now, binding.next_slot
        stays_follower = binding.parent and isinstance(grid, After)
        is_over = (binding.paused_until or inf) <= self.now
        had_lapsed = is_over and binding.grid and grid and not stays_follower
        if not grid:
            binding.drop_owed(self.now)
        if binding.kind == "action":
            self._cancel_pending(binding)
        elif awaited and 0 <= self.now - awaited <= JUST_DUE:
            since = awaited - 1 if grid.after(awaited - 1) == awaited else since
        if grid and not (stays_follower or binding.paused):
            if binding.grid and not binding.frozen:
                start = max(binding.cursor, binding.timetable_since)
                binding.rested.update(binding.timetable.between(start, since))
            binding.grid = grid
            binding.look_past(since)
        binding.grid, binding.rules, binding.parked, binding.lag = grid, rules, False, None
        if had_lapsed:
            binding.look_past(since)  # What was owed since its pause ran out is dropped.
        binding.timetable_since = binding.changed_at = since
