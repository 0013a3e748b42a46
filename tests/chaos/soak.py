"""One soak: start everything, let slots pass under faults, let it all settle, gather evidence."""

import gc
import io
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from itertools import cycle
from random import Random

import duebell
from duebell.runs.queues import agent_queue
from duebell.store.handle import Store
from duebell.store.settings import LEASE
from tests.chaos import news, stock, workload
from tests.chaos.application import Application
from tests.chaos.clockwork import Clockwork
from tests.chaos.evidence import Delivery, Evidence
from tests.chaos.faults import FAULTS_ON
from tests.chaos.fleet import KEEP_HISTORY, RUNS_PER_BINDING, Fleet
from tests.chaos.neighbours import Neighbours
from tests.chaos.observer import Observer
from tests.chaos.package import script_calls
from tests.chaos.stores import STORES
from tests.chaos.waits import StalledError, block, until
from tests.support.processes import Processes
from tests.support.receivers import Receiver

# Under a period, so that a binding which keeps up has no late slot.
_JUMP = 55
# Real seconds between jumps. In between these, the clock waits for the fleet to catch up.
_SHORTEST_BEAT, _LONGEST_BEAT = 0.2, 10
_SLOW_BEAT = 1
# A follower's runs pile up, and may then end at once. They must be fewer than its history keeps.
_SLOWEST_BEAT = 5
_MOST_FAULTS_AT_ONCE = 4
_TELL_EVERY = 60
_MEMORY_SAMPLES = 60
_LIST_EVERY = 3  # Beats, in which fewer runs end than are kept.
_WARM_UP_BEATS = KEEP_HISTORY + 10
_ANSWERS = (204, 204, 204, 204, 503)  # The webhook's, in turn.
_OVER = object()


class Soak:
    """`environment` is added to that of the replicas and workers."""

    def __init__(self, folder, environment, kind="server", lease=LEASE):
        self._kind, self._faults, self._lease = kind, FAULTS_ON[kind], lease
        self.folder, self._environment = folder, environment | {"SOAK_FOLDER": str(folder)}
        self.evidence, self.struck = Evidence(), Counter()
        self._beats, self._beat_at, self._sample_every = 0, 0, 1
        self._active, self.application, self._calm = [], None, False
        self._shortest_beats = [_SHORTEST_BEAT]

    def run(self, slots, faults, seed, size, *, settle=True):
        """`faults` are names, in order. They are spread evenly over the slots."""
        self._size = size
        with ExitStack() as stack:
            self._start(stack)
            self._define(Random(seed))
            self.neighbours = Neighbours(self.store, Random(seed))
            try:
                self._disturb(slots, faults, Random(seed))
                if settle:
                    self._settle()
            except StalledError as error:
                self.evidence.incidents.append(str(error))
            lost = bool(self.evidence.failovers)
            self.evidence.incidents += self.neighbours.incidents(writes_were_lost=lost)
            self.evidence.unfinished = self._unfinished()
            self.observer.read_places()
            self.observer.read_history()
            self.observer.read_runs(at_rest=True)
            self.observer.read_events()
            self._read_deliveries()
            self.observer.read_effects()
            if settle and not self.evidence.unfinished:
                self.observer.read_report(self.evidence.calm_from)

    def jump(self):
        """Move the clock on, unless it must wait for a worker."""
        return self.clock.pass_time(_JUMP, self.fleet.absent_workers())

    def count_beat(self):
        with (self.folder / "beats").open("ab") as counter:
            counter.write(b".")
        self._beats, self._beat_at = self._beats + 1, time.monotonic()

    def beat(self):
        """A jump, and all that the application and the observer do after one."""
        if not self.jump():
            return False
        self.count_beat()
        if not self._calm:
            self.application.act()
            self.neighbours.act(self._beats)
        self.neighbours.work()
        self._work_plain_jobs()
        self.observer.read_places()
        self.observer.read_history()
        self.observer.read_events()
        if self._beats % _LIST_EVERY == 0:
            self.observer.read_runs()
        if self._beats >= _WARM_UP_BEATS and self._beats % self._sample_every == 0:
            self.observer.measure_memory()
        gc.freeze()  # Or walking the evidence would hold up the proxies, as if it were a fault.
        return True

    @contextmanager
    def slowed(self, node):
        """While a worker is out of touch for a real lease, so that hours of slots do not pass."""
        tables = self.evidence.timetables
        groups = {table.group for table in tables.values() if table.parent and table.group}
        held = [tables[run.rpartition("-")[0]] for run in self.observer.leases(node.name)]
        blocks_follower = any(table.parent or table.group in groups for table in held)
        self._shortest_beats.append(beat := _SLOWEST_BEAT if blocks_follower else _SLOW_BEAT)
        yield
        self._shortest_beats.remove(beat)

    def await_replicas(self):
        def worked_at():
            return self.server.redis.hget(self.store.keys.meta, "working_at")

        before = worked_at()
        block(until(lambda: worked_at() != before, "a replica to resume work"))

    def queue(self, agent):
        return self.store.keys.rq_queue + agent_queue(self.store.namespace, agent)

    def lengthy_runs(self):
        """Those that are under way."""
        return [run for run in self.client.runs(status="running") if run.target == "lengthy"]

    def take_binding(self, random):
        return self.spare_bindings.pop(random.randrange(len(self.spare_bindings)))

    def _start(self, stack):
        for name in ("effects", "beats"):
            (self.folder / name).touch()
        # Each write reaches the system before its reply, so killing the server loses none.
        self.server = stack.enter_context(
            STORES[self._kind](self.folder, appendonly="yes", appendfsync="no")
        )
        self.store = stack.enter_context(closing(Store(self.server.url, "duebell")))
        self.client = stack.enter_context(duebell.Client(self.server.url, namespace="duebell"))
        self.calls = script_calls(self._environment, self.server.url)
        answers = cycle(_ANSWERS)
        self.receiver = stack.enter_context(Receiver(lambda _: next(answers)))
        processes = Processes(self.server.url, self.folder)
        stack.callback(_end_quietly, processes)
        self.fleet = Fleet(
            stack,
            self.server,
            processes,
            self._environment | {"DUEBELL_NOTIFY": self.receiver.url},
            self.evidence.absences,
            self._size.about,
        )
        block(until(lambda: all(node.is_ready() for node in self.fleet.nodes), "the fleet"))
        self.await_replicas()
        self.clock = Clockwork(self.store, self.evidence.offsets, self._lease)
        effects = stack.enter_context((self.folder / "effects").open("rb"))
        self.observer = Observer(self.store, self.client, self.evidence, effects)

    def _define(self, random):
        functions = self._kind != "cluster"  # RQ's worker needs a single server.
        workload.create_bindings(
            self.client, self.folder, self.evidence, self._size, functions=functions
        )
        self._periodic = {b: table for b, table in self.evidence.timetables.items() if table.period}
        self.application = Application(
            self.client, self.clock, self.evidence, random, self._size.edited
        )
        self.spare_bindings = [b for b in self.evidence.timetables if b.startswith("quick")]

    def _disturb(self, slots, faults, random):
        timetables = self._periodic.values()
        beats = slots / sum(_JUMP / timetable.period for timetable in timetables)
        self._sample_every = max(int(beats / _MEMORY_SAMPLES), 1)
        begun, passed, tell_at = 0, 0, time.monotonic() + _TELL_EVERY
        while passed < slots or begun < len(faults) or self._active:
            block(until(self._step, "time to pass"))
            passed = sum(len(table.slots(int(self.clock.furthest()))) for table in timetables)
            while begun < min(passed / slots, 1) * len(faults):
                if len(self._active) == _MOST_FAULTS_AT_ONCE:
                    break
                name, begun = faults[begun], begun + 1
                self._active.append((name, self._faults[name](self, Random(random.random()))))
            if time.monotonic() >= tell_at:
                tell_at += _TELL_EVERY
                print(f"  So far {passed:,} slots and {self.struck.total()} faults", flush=True)
            # Any phase of a burst may be the one that a fault meets.
            time.sleep(random.uniform(0, 0.08) if self._active else 0)

    def _settle(self):
        calm_from = self.evidence.calm_from = int(self.clock.furthest())
        self._calm = True
        one_offs = {binding for binding, table in self.evidence.timetables.items() if table.at}
        self._pause_each_once_it_succeeds(calm_from)
        block(until(lambda: self._step() and one_offs <= self.observer.with_a_run, "each one-off"))
        block(until(lambda: self._step() and self.neighbours.have_run(), "other namespaces"))
        block(until(lambda: self._step() and self._has_drained(), "the last runs to end"))
        block(until(lambda: not self.application.uncollected(), "one-offs to be collected"))
        block(until(lambda: self._step() and self._has_told_all(), "failures to be told"))
        if self.evidence.memory:
            ended, most = self.store.keys.ended, RUNS_PER_BINDING * self._size.about
            block(until(lambda: self.server.redis.zcard(ended) <= most, "retention"))
            self.observer.measure_memory()

    def _pause_each_once_it_succeeds(self, after):
        """One may have a line of up to 100 runs to work off first, so any success is progress."""
        succeeded, waiting = self.observer.last_success, dict.fromkeys(self._periodic)

        def has_progressed():
            return self._step() and any(succeeded.get(b) != last for b, last in waiting.items())

        while waiting:
            block(until(has_progressed, "every binding to succeed again"))
            for binding in list(waiting):
                waiting[binding] = succeeded.get(binding)
                if succeeded.get(binding, 0) > after:
                    self.client.pause(binding)
                    del waiting[binding]

    def _step(self):
        """Take each fault one step on, and the clock if it is time. True if the clock moved."""
        for name, fault in self._active[:]:
            if next(fault, _OVER) is _OVER:
                self._active.remove((name, fault))
                self.struck[name] += 1
        for node in self.fleet.free():
            if node.process.poll() is not None:
                raise StalledError(f"{node.name} exited by itself; see {node.process.log.name}")
        waited = time.monotonic() - self._beat_at
        shortest = max(self._shortest_beats)
        ready = waited > _LONGEST_BEAT or (waited > shortest and self._has_caught_up())
        return ready and self.beat()

    def _has_caught_up(self):
        redis = self.server.redis
        overdue = redis.zcount(self.store.keys.due, "-inf", self.clock.now())
        return not overdue and not any(redis.llen(self.queue(a)) for a in ("quick", "limited"))

    def _work_plain_jobs(self):
        if self.server.redis.llen(self.store.keys.rq_queue + stock.QUEUE):
            stock.work(self.store.client)

    def _has_drained(self):
        """A pause holds catch-up runs, so it is lifted for a moment wherever a run waits."""
        pending = self.client.runs(status="pending")
        for binding in {run.binding_id for run in pending if "paused" in (run.waiting_for or "")}:
            self.client.resume(binding)
            self.client.pause(binding)
        # A success becomes a follower's run in one script, so nothing slips between the two.
        keys = self.store.keys
        unfinished = (keys.runs + status for status in ("pending", "assigned", "running"))
        return not self.server.redis.exists(keys.successes, *unfinished)

    def _has_told_all(self):
        self._read_deliveries()
        return not news.untold(self.evidence)

    def _read_deliveries(self):
        requests = self.receiver.requests[:]
        self.evidence.deliveries = [Delivery(r.id, r.json, r.status < 300) for r in requests]

    def _unfinished(self):
        statuses = ("pending", "assigned", "running")
        return [run.id for status in statuses for run in self.client.runs(status=status)]


def _end_quietly(processes):
    """Their logs stay in the folder, so they need not be printed."""
    with redirect_stdout(io.StringIO()):
        processes.__exit__()
