"""Duebell as a contender: empty agents, run by its real commands."""

import json
import os
import sys
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path

from benchmarks.burst import DUE
from benchmarks.finishing import Tally
from benchmarks.rig import APP_DIR, fresh_rig, log_tail
from tests.support.servers import free_port

_CREATE = Path(__file__).with_name("create_bindings.py")


class Duebell:
    """Binding n calls one of `agents` in turn. `tree` is another source tree to run instead."""

    def __init__(self, rig, count, agents, tree, prints):
        self.rig, self.count, self.tally = rig, count, Tally(rig.folder, count)
        self._agents = [f"empty_{n}" for n in range(agents)]
        self._tree, self._worker = tree, None
        self._environment = self.tally.environment | {"BENCHMARK_AGENTS": str(agents)}
        self._environment["BENCHMARK_PRINTS"] = "1" if prints else ""
        self._environment["DUEBELL_NAMESPACE"] = rig.store.namespace
        if tree:
            paths = (str(tree / "scheduler"), str(tree / "workers"))
            self._environment["PYTHONPATH"] = os.pathsep.join(paths)

    def create(self, crons=None):
        """By default, all are due at DUE."""
        requests = [
            {"agent": self._agents[n % len(self._agents)], "cron": cron, "params": {"n": n}}
            for n, cron in enumerate(crons or repeat("0 12 * * *", self.count))
        ]
        if self._tree:
            file = self.rig.folder / "requests.json"
            file.write_text(json.dumps(requests))
            process = self._start(sys.executable, _CREATE, file)
            assert process.wait() == 0, log_tail(process)
        else:
            self.rig.put(requests)

    def promise_a_worker(self):
        for agent in self._agents:
            self.rig.promise_a_worker(f"{self.rig.store.namespace}.agent.{agent}")

    def start_replica(self, *, pages=True):
        http = ("--http", f"127.0.0.1:{free_port()}") if pages else ("--no-http",)
        return self._start("duebell", "serve", *http)

    def start_worker(self, concurrency, *options):
        app = ("--import", "empty_agents", "--app-dir", APP_DIR, *options)
        self._worker = self._start("duebell", "worker", *app, "--concurrency", concurrency)
        return self._worker

    def due_in(self, seconds):
        """Shifts the store's clock, and returns the wall clock's time of DUE."""
        self.rig.clock.run_from(DUE - seconds)
        return DUE - float(self.rig.redis.hget(self.rig.store.keys.meta, "clock_offset"))

    def finish(self, timeout):
        def recorded():
            return self.rig.count("ended:succeeded") >= self.count

        return self.tally.wait(recorded, self._worker, timeout)

    def stop_worker(self):
        """In good order, so that none of its children outlives it into the next measurement."""
        if self._worker and self._worker.poll() is None:
            self._worker.stop()

    def _start(self, *command):
        return self.rig.processes.start(*command, env=self._environment)


@contextmanager
def fresh_duebell(server, count, *, agents=1, tree=None, prints=False):
    with fresh_rig(server) as rig:
        duebell = Duebell(rig, count, agents, tree, prints)
        # Written directly: this tree's scripts would give an empty store this tree's format.
        # An hour early, so that a replica does not read ahead a burst that is half written.
        rig.redis.hset(rig.store.keys.meta, "clock_frozen_at", DUE - 3600)
        yield duebell
        duebell.stop_worker()
