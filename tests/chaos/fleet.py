"""The soak's replicas and workers, each behind a proxy of its own."""

import time
from contextlib import contextmanager
from math import inf
from pathlib import Path

from tests.chaos.evidence import Absence
from tests.chaos.stores import proxy_for
from tests.chaos.waits import until

KEEP_HISTORY = 30
# Those of about four and ten beats: trimming goes on all the time, close behind the reader.
RUNS_PER_BINDING, _EVENTS_PER_BINDING = 4, 40

_APP_DIR = Path(__file__).with_name("app")
_COMMANDS = {
    "replica": (
        f"serve --no-http --schedule-poll-interval 50ms --keep-history {KEEP_HISTORY} "
        "--keep-slot-keys 60s --keep-output 4096 --max-output 16384"
    ).split(),
    "worker": ["worker", "--import", "soaked", "--app-dir", _APP_DIR, "--concurrency", 4],
}
_READY = {"replica": "replica_started", "worker": "worker_ready"}
_SIZE = {"replica": 3, "worker": 4}
# Faults that strike single processes leave so many alone, so that time can go on passing.
_SPARED = {"replica": 1, "worker": 2}
# Real seconds for the runs of a killed worker to be ended, before their leases are let lapse.
_TIME_TO_DIE = 3


class Node:
    """A place in the fleet. Its process is replaced when a fault ends it."""

    def __init__(self, role, proxy, processes, environment, options):
        self._arguments = [*_COMMANDS[role], *options]
        self.role, self.proxy, self._processes = role, proxy, processes
        self._environment = environment | {"DUEBELL_REDIS_URL": proxy.url}
        self.taken = False  # By a fault.
        self.start()

    def start(self):
        self.process = self._processes.start("duebell", *self._arguments, env=self._environment)
        self.name = None

    def is_ready(self):
        if self.name is None and self.process.events(_READY[self.role]):
            self.name = self.process.events(f"{self.role}_started")[0][self.role]
        return self.name is not None


class Fleet:
    def __init__(self, stack, server, processes, environment, absences, bindings):
        def options(role, number):
            """The first replica serves only the soak's own namespace."""
            shared = ["--all-namespaces", "--namespace", "duebell"] if number else []
            limits = ["--max-events", _EVENTS_PER_BINDING * bindings]
            limits += ["--max-runs", RUNS_PER_BINDING * bindings]
            return [*limits, *shared] if role == "replica" else []

        self._absences = absences
        self._killed, self._wanted_whole = set(), []
        self.nodes = [
            Node(
                role,
                stack.enter_context(proxy_for(server)),
                processes,
                environment,
                options(role, number),
            )
            for role, size in _SIZE.items()
            for number in range(size)
        ]

    def free(self, role=None):
        return [node for node in self.nodes if role in (None, node.role) and not node.taken]

    def can_spare(self, role):
        return role not in self._wanted_whole and len(self.free(role)) > _SPARED[role]

    def until_whole(self, role, also=lambda: True):
        """No other fault takes one meanwhile, or this could wait for ever."""
        self._wanted_whole.append(role)
        yield from until(lambda: len(self.free(role)) == _SIZE[role] and also(), f"every {role}")
        self._wanted_whole.remove(role)

    def absent_workers(self):
        long_ago = time.time() - _TIME_TO_DIE
        return {
            name: "dead" if name in self._killed and start < long_ago else "away"
            for name, start, end in self._absences
            if end == inf
        }

    def note_death(self, node):
        self._killed.add(node.name)
        self._absences.append(Absence(node.name, time.time(), inf))

    @contextmanager
    def absence(self, node):
        index = len(self._absences)
        self._absences.append(Absence(node.name, time.time(), inf))
        yield
        self._absences[index] = self._absences[index]._replace(end=time.time())
