"""Defining and reading many bindings, in turns with RQ's `enqueue` or with another release."""

import os
import resource
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

from redis import Redis
from rq import Queue

import duebell
from benchmarks.app import idle
from benchmarks.burst import COUNT
from benchmarks.rig import fresh_rig
from duebell.transfer.export_format import END, header, to_line

_TURN = 100  # Calls of one contender, before the other has its turn.
_SYNCS = {"new": 6, "unchanged": 6, "changed": 7}  # The hour of the schedules, at each step.


def put(server, figures, options):
    count, enqueue = options.size or 2000, "RQ's enqueue, beside put"
    for _ in range(options.runs):
        with fresh_rig(server) as rig, duebell.Client(server.url) as client:
            for name, hour in _SYNCS.items():
                own, peers = _Cost(rig), 0
                for start in range(0, count, _TURN):
                    turn = range(start, min(start + _TURN, count))
                    peers += _enqueue(server, turn)
                    with own.measuring():
                        for n in turn:
                            client.put(f"tenant-{n}", **_tenant(n, hour))
                own.add_to(figures, f"One put, {name}", 1e6 / count, "µs")
                figures.add(enqueue, peers / count * 1e6, "µs")
    for name in _SYNCS:
        ratio = figures[f"One put, {name}"] / figures[enqueue]
        figures.target(f"One put, {name}: time, to an enqueue", ratio, at_most=1.5)


def sync(server, figures, options):
    count, enqueue = options.size or COUNT, "RQ's enqueue, beside sync"
    for _ in range(options.runs):
        with fresh_rig(server) as rig, duebell.Client(server.url) as client:
            for name, hour in _SYNCS.items():
                figures.add(enqueue, _enqueue(server, range(1000)) * 1000, "µs")
                wanted = [duebell.Schedule(f"tenant-{n}", **_tenant(n, hour)) for n in range(count)]
                with _Cost(rig).measuring() as cost:
                    client.sync(wanted, set="tenants")
                cost.add_to(figures, f"Each schedule of a sync, {name}", 1e6 / count, "µs")
    for name in _SYNCS:
        ratio = figures[f"Each schedule of a sync, {name}"] / figures[enqueue]
        figures.target(f"Each schedule of a sync, {name}: time, to an enqueue", ratio, at_most=0.4)


def transfer(server, figures, options):
    """The commands, with their start-up. With `--tree`, that release takes turns with this one."""
    count = options.size or 2 * COUNT
    trees = {"": None} | ({", in the other tree": options.tree} if options.tree else {})
    lines = [{"name": f"tenant-{n}", **_tenant(n, 6), "agent": "noop"} for n in range(count)]
    file = server.folder / "bindings.jsonl"
    file.write_text("".join(map(to_line, [header(2), *lines, END])))
    # Each with the number of lines that it prints.
    commands = {
        "Import": (["import", file], 1),
        "List": (["schedules", "list"], count + 1),
        "Export": (["export"], count + 2),
    }
    for _ in range(options.runs):
        for suffix, tree in trees.items():
            with fresh_rig(server) as rig:
                for name, (arguments, printed) in commands.items():
                    with _Cost(rig).measuring() as cost:
                        _command(server, tree, arguments, printed)
                    cost.add_to(figures, f"{name} of {count:,}{suffix}", 1, "s")
    for name in commands if options.tree else ():
        own, other = (figures[f"{name} of {count:,}{suffix}"] for suffix in trees)
        figures.target(f"{name}: time, to the other tree's", own / other, at_most=0.333)


def _tenant(n, hour):
    return {
        "agent": idle.noop,
        "cron": f"{n % 60} {hour} * * *",
        "timezone": "Europe/Zurich",
        "params": {"n": n},
        "labels": {"tenant": str(n)},
    }


def _enqueue(server, numbers):
    """The seconds that a job for each takes, on a connection that is open already."""
    with Redis.from_url(server.url) as redis:
        queue = Queue(connection=redis)
        queue.enqueue("plain.job", n=0)
        began = time.perf_counter()
        for n in numbers:
            queue.enqueue("plain.job", n=n)
        return time.perf_counter() - began


def _command(server, tree, arguments, printed):
    environment = os.environ | {"DUEBELL_REDIS_URL": server.url}
    if tree:
        environment["PYTHONPATH"] = os.pathsep.join(
            map(str, (tree / "scheduler", tree / "workers"))
        )
    command = [sys.executable, "-m", "duebell", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert len(done.stdout.splitlines()) == printed, done.stdout[-500:]


class _Cost:
    """The time that some work takes, and how much of it Python and the store are busy."""

    def __init__(self, rig):
        self._rig, self._seconds = rig, Counter()

    @contextmanager
    def measuring(self):
        self._seconds.subtract(self._clocks())
        yield self
        self._seconds.update(self._clocks())

    def add_to(self, figures, name, scale, unit):
        took = self._seconds["all"]
        figures.add(name, took * scale, unit)
        for part in ("Python", "the store"):
            figures.add(f"{name}: in {part}", 100 * self._seconds[part] / took, "%")

    def _clocks(self):
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)  # Not the server, which still runs.
        return {
            "the store": self._rig.cpu_seconds(),
            "Python": time.process_time() + ended.ru_utime + ended.ru_stime,
            "all": time.perf_counter(),
        }
