"""Gathers evidence: history, events and runs before they are trimmed, and the store's size."""

import json
import time
from collections import defaultdict

from duebell.notation.instants import to_datetime
from duebell.store import ledgers
from tests.chaos.evidence import Effect, Entry, Report
from tests.chaos.fleet import KEEP_HISTORY
from tests.chaos.replay import Listed

# Slot keys, and RQ's finished jobs, expire within 500 s of real time, so their number follows the
# machine's speed. They are left out, as long as they do expire that soon. So are the ledgers'
# slots, which take 400 days to fill.
_SIZE = """
local bytes = 0
for _, key in ipairs(redis.call('KEYS', '*')) do
  local left = redis.call('TTL', key)
  local of_neighbour = key:find('north') or key:find('south')
  if (left == -1 or left > 500) and not of_neighbour then
    bytes = bytes + (redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) or 0)
    if key:find(':ledger:') then bytes = bytes - redis.call('HSTRLEN', key, 'slots') end
  end
end
return bytes
"""
# A place is due only to a run that is queued or running. Replicas clear up after others, so a leak
# must be caught between two of their rounds.
_LEAKED = """
local leaked = {}
for _, places in ipairs(KEYS) do
  for _, run in ipairs(redis.call('SMEMBERS', places)) do
    local status, queue = unpack(redis.call('HMGET', ARGV[1] .. run, 'status', 'queue'))
    local queued = status == 'pending' and redis.call('ZSCORE', ARGV[2] .. queue, run)
    if not queued and status ~= 'assigned' and status ~= 'running' then
      leaked[#leaked + 1] = run
    end
  end
end
return leaked
"""
_FEW = 3  # Entries of a history, which mostly reach back to the last reading.


class Observer:
    def __init__(self, store, client, evidence, effects):
        self._store, self._client, self._evidence = store, client, evidence
        self._effects, self._unended = effects, b""
        self.last_work, self.last_start = {}, {}  # A time for each run; an effect for each binding.
        self._seen, self._newest = defaultdict(set), {}
        self._collected = set()
        self.last_success, self.with_a_run = {}, set()
        self.peak_memory = 0

    def read_history(self):
        bindings = [each for each in self._evidence.timetables if each not in self._collected]
        histories = self._histories(bindings, _FEW)
        behind = [
            binding
            for binding, stored in histories.items()
            if len(stored) == _FEW and stored[-1] not in self._seen[binding]
        ]
        for binding, stored in (histories | self._histories(behind)).items():
            new = [entry for entry in reversed(stored) if entry not in self._seen[binding]]
            self._seen[binding].update(new)
            if len(new) >= KEEP_HISTORY:
                self._evidence.incidents.append(f"{binding}'s history was trimmed unread")
            for entry in new:
                self._add(_entry(binding, entry))
            if stored and stored[0].event == "removed":
                self._collected.add(binding)

    def read_report(self, through):
        ends = to_datetime(0), to_datetime(through)
        self._evidence.report = Report(
            through, self._client.report(*ends), {}, len(self._client.runs())
        )
        for each in self._client.unsuccessful_slots(*ends):
            self._evidence.report.slots[each.binding_id, int(each.slot.timestamp())] = each.outcome

    def read_effects(self):
        *lines, self._unended = (self._unended + self._effects.read()).split(b"\n")
        for effect in (Effect(*json.loads(line)) for line in lines):
            self._evidence.effects.append(effect)
            self.last_work[effect.run] = effect.at
            if effect.mark == "start":
                self.last_start[effect.binding] = effect

    def leases(self, worker):
        """When each that it holds will lapse, by run."""
        redis, keys = self._store.client, self._store.keys
        held = {run.decode(): at for run, at in redis.zrange(keys.leases, 0, -1, withscores=True)}
        name = worker.encode()
        return {run: at for run, at in held.items() if redis.hget(keys.run + run, "worker") == name}

    def read_events(self):
        events = self._evidence.events
        events += self._client.events(events[-1].id if events else None)

    def read_runs(self, *, at_rest=False):
        """While the fleet works, only a finished run stands still to be compared."""
        runs = self._client.runs()
        self._evidence.listed |= {r.id: Listed.of(r) for r in runs if at_rest or r.finished}

    def read_places(self):
        keys = self._store.keys
        places = [keys.places + group for group in self._evidence.limits]
        leaked = self._store.client.eval(_LEAKED, len(places), *places, keys.run, keys.pending)
        self._evidence.leaked.update(run.decode() for run in leaked)

    def measure_memory(self):
        redis = self._store.client
        self._evidence.memory.append(redis.eval(_SIZE, 0))
        self.peak_memory = max(self.peak_memory, redis.info("memory")["used_memory"])

    def _histories(self, bindings, limit=0):
        return dict(zip(bindings, ledgers.histories(self._store, bindings, limit), strict=True))

    def _add(self, entry):
        history, index = self._evidence.history, self._newest.get(entry.binding)
        if index is not None and _extends(entry, history[index]):
            history[index] = entry
            return
        self._newest[entry.binding] = len(history)
        history.append(entry)
        if entry.event == "run":
            self.with_a_run.add(entry.binding)
        if entry.status == "succeeded" and entry.trigger == "scheduled":
            self.last_success[entry.binding] = entry.first


def _extends(entry, previous):
    """A series of like skips is one entry, which grows in place."""
    alike = (entry.event, entry.first, entry.reason) == ("skipped", previous.first, previous.reason)
    return alike and entry.last > previous.last


def _entry(binding, stored):
    first, last = (slot and int(slot.timestamp()) for slot in (stored.first_slot, stored.last_slot))
    details = (stored.run, stored.status, stored.reason, stored.worker)
    return Entry(binding, stored.event, first, last, *details, time.time(), stored.trigger)
