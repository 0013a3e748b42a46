"""Many bindings due in one second: from the due instant until all are queued."""

import time
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from importlib.resources import files
from itertools import cycle, islice, repeat

from benchmarks.rig import fresh_rig, peak_memory, time_when
from duebell import Client
from duebell.timing.zones import load_zone
from tests.support.clock import epoch

DUE = epoch("2027-03-01T12:00:00Z")
COUNT = 10_000
FUNCTION = {"func": "plain.noop", "queue": "default"}
_AGENT_QUEUE = "duebell.agent.noop"
_PLAIN = "Duebell, one expression"


def same_expression(count):
    return repeat(("0 12 * * *", "UTC"), count)


def distinct_expressions(count):
    """1,000 expressions, no two alike, in hundreds of zones; all name the same instant."""
    zones = cycle(sorted(files("tzdata").joinpath("zones").read_text().split()))
    timings = []
    for n, zone in zip(range(1000), zones, strict=False):
        local = datetime.fromtimestamp(DUE, UTC).astimezone(load_zone(zone))
        days, months = f"{local.day},{3 + n % 25}-{28 + n // 250}", f"3,{3 + n // 25 % 10}"
        timings.append((f"{local.minute} {local.hour} {days} {months} *", zone))
    return islice(cycle(timings), count)


def fire(rig, ids, replicas=1):
    """Returns the seconds that the burst took, and the replica processes. No worker runs."""
    rig.clock.run_from(DUE - 3600)
    rig.promise_a_worker(_AGENT_QUEUE)
    started = [rig.replica() for _ in range(replicas)]
    # Time for the processes to finish starting, and for a replica to read ahead as it would.
    rig.clock.run_from(DUE - 4 - len(ids) / 33_000)
    due_at = DUE - float(rig.redis.hget(rig.store.keys.meta, "clock_offset"))
    time.sleep(due_at - time.time() - 0.01)
    rig.redis.config_resetstat()  # For the profile.
    took = time_when(lambda: rig.count("fired") >= len(ids)) - due_at
    return took, started


def check(rig, ids, queue=_AGENT_QUEUE):
    """Each slot has one job in the queue, and none was skipped."""
    keys = rig.store.keys
    queued = rig.redis.lrange(keys.rq_queue + queue, 0, -1)
    assert sorted(queued) == sorted(f"{id_}-{DUE}" for id_ in ids), "the wrong jobs"
    assert all(rig.redis.exists(keys.rq_job + job) for job in queued[:: len(ids) // 1000 or 1])
    assert not [name for name in rig.redis.hkeys(keys.stats) if name.startswith("skipped")]


def rate(server, timings, replicas=1, during=nullcontext, **target):
    """`during(rig)` is a context to fire in."""
    with fresh_rig(server) as rig:
        rig.clock.freeze(DUE - 3600)
        ids = rig.create(timings, **target)
        with during(rig):
            took, _ = fire(rig, ids, replicas)
        check(rig, ids, target.get("queue", _AGENT_QUEUE))
    return len(ids) / took


def rate_of_actions(server, count):
    with fresh_rig(server) as rig, Client(server.url) as client:
        rig.clock.freeze(DUE - 3600)
        client.apply(rig.large_catalog(count))
        ids = rig.redis.zrange(rig.store.keys.bindings, 0, -1)
        took, _ = fire(rig, ids)
        check(rig, ids, "duebell.actions")
    return count / took


def ten_thousand(server, figures, options):
    variants = {
        _PLAIN: (same_expression, 1),
        "Duebell, 1,000 expressions": (distinct_expressions, 1),
        "Duebell, three replicas": (same_expression, 3),
    }
    for _ in range(3 * options.runs):  # They are brief, and so at the mercy of the machine.
        for name, (timings, replicas) in variants.items():
            figures.add(name, rate(server, timings(COUNT), replicas), "slots/s")
    for name, bound in zip(list(variants)[1:], (1.5, 1.1), strict=True):
        figures.target(
            f"{name}: time, to the plain burst", figures[_PLAIN] / figures[name], at_most=bound
        )


def profile(server, figures, options):
    """Where a slot's time goes, by the store's own account."""

    @contextmanager
    def profiled(rig):
        yield
        stats = rig.redis.info("commandstats")
        for command in ("evalsha", "hset", "zadd", "set", "hmget", "zmscore", "rpush"):
            spent = stats[f"cmdstat_{command}"]["usec"]
            figures.add(f"Per slot, {command.upper()}", spent / COUNT, "µs")

    for _ in range(3 * options.runs):
        per_second = rate(server, same_expression(COUNT), during=profiled)
        figures.add("Per slot, in all", 1e6 / per_second, "µs")


def hundred_thousand(server, figures, options):
    for _ in range(options.runs):
        figures.add("Duebell, 100,000", rate(server, same_expression(100_000)), "slots/s")
    _cost_per_slot(figures, "Duebell, 100,000")


def million(server, figures, options):
    """Once, since filling the store takes minutes. The idle store is measured on the way."""
    with fresh_rig(server) as rig:
        rig.clock.freeze(DUE - 3600)
        rig.create(same_expression(10))
        figures.add("Idle, 10 bindings", _idle_commands(rig), "commands/s")
    with fresh_rig(server) as rig:
        rig.clock.freeze(DUE - 3600)
        empty = rig.memory()
        ids = rig.create(same_expression(1_000_000))
        figures.add("Store per idle binding", (rig.memory() - empty) / len(ids), "bytes")
        figures.add("Idle, 1,000,000 bindings", _idle_commands(rig), "commands/s")
        took, [replica] = fire(rig, ids)
        figures.add("Duebell, 1,000,000", len(ids) / took, "slots/s")
        figures.add("Replica's peak, 1,000,000 bindings", peak_memory(replica), "MB")
        replica.stop()
        check(rig, ids)
    _cost_per_slot(figures, "Duebell, 1,000,000")
    idle = figures["Idle, 1,000,000 bindings"] / figures["Idle, 10 bindings"]
    figures.target("Idle commands, 1,000,000 bindings to 10", idle, at_most=1.1)
    figures.target("Bytes per idle binding", figures["Store per idle binding"], at_most=1024)
    figures.target("Replica's MB", figures["Replica's peak, 1,000,000 bindings"], at_most=150)


def _cost_per_slot(figures, name):
    if _PLAIN in figures.samples:
        figures.target(
            f"{name}: cost per slot, to 10,000", figures[_PLAIN] / figures[name], at_most=1.3
        )


def _idle_commands(rig, seconds=30):
    """Of one replica and one worker, with the commands inside their scripts."""
    rig.clock.run_from(DUE - 3600)
    started = [rig.worker(), rig.replica()]
    # The replica first folds each new binding's history into its ledger, which is not idling.
    time.sleep(3)
    time_when(lambda: not rig.redis.exists(rig.store.keys.unfolded), timeout=900, poll=1)
    before = rig.redis.info("stats")["total_commands_processed"]
    time.sleep(seconds)
    after = rig.redis.info("stats")["total_commands_processed"]
    for process in started:
        process.stop()
    return (after - before) / seconds
