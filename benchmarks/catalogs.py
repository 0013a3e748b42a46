"""Large applies while other bindings fire, and the longest that any operation holds the store."""

import os
import time

from benchmarks.burst import DUE
from benchmarks.figures import percentile
from benchmarks.rig import fresh_rig, time_when
from duebell import Client
from duebell.notation.durations import DAY
from tests.support.catalogs import write_catalog


def apply(server, figures, options):
    for _ in range(options.runs):
        for count in (10_000, 100_000):
            _apply_beside_others(server, figures, count)
    ratio = figures["Apply 100,000"] / figures["Apply 10,000"]
    figures.target("Apply: time of 100,000, to 10,000", ratio, at_most=12)
    figures.target("Apply: MB", figures["Apply 100,000: peak"], at_most=1000)
    late = figures["Apply 100,000: latest other slot"]
    figures.target("Apply: ms that another slot was late", late, at_most=1000)


def scripts(server, figures, options):
    """Each phase handles 100,000 bindings or runs."""
    count, phases = 100_000, []

    def phase(name):
        def record(durations):
            phases.append(f"Longest command: {name}")
            figures.add(phases[-1], max(durations), "ms")
            figures.add(f"99th percentile: {name}", percentile(durations, 0.99), "ms")

        return rig.slow_commands(record)

    with fresh_rig(server) as rig, Client(server.url) as client:
        rig.clock.run_from(DUE - 3600)
        rig.replica()
        with phase("apply"):
            client.apply(rig.large_catalog(count))
        with phase("fire"):
            rig.clock.run_from(DUE - 2, renewing=False)
            time_when(lambda: rig.count("fired") == count)
        with phase("skip"):
            rig.clock.run_from(DUE + DAY - 2, renewing=False)
            time_when(lambda: rig.count("skipped:overlap") == count)
        with phase("list and forecast"):
            assert len(client.schedules()) == len(client.runs()) == count
            assert client.forecast("2027-03-03", "2027-03-03").total == count
        with phase("rebuild the due set"):
            rig.redis.unlink(rig.store.keys.due)
            time_when(lambda: rig.redis.zcard(rig.store.keys.due) == count)
        with phase("cancel pending runs"):
            client.apply(write_catalog(rig.folder / "catalog", {}), allow_empty=True)
            assert rig.count("ended:cancelled") == count
        with phase("retire runs"):
            rig.clock.advance(8 * DAY, renewing=False)
            time_when(lambda: not rig.redis.exists(rig.store.keys.ended))
    figures.target("Longest command, in ms", max(figures[name] for name in phases), at_most=25)


def _apply_beside_others(server, figures, count):
    """One other binding falls due in each second."""
    with fresh_rig(server) as rig, Client(server.url) as client:
        folder = rig.large_catalog(count)
        rig.clock.run_from(DUE - 3600)
        rig.worker()
        rig.replica()
        rig.create((f"{second} * * * * *", "UTC") for second in range(60))
        time.sleep(2)
        since, began = rig.store.now(), time.time()
        process = rig.processes.start("duebell", "apply", folder)
        _, status, usage = os.wait4(process.pid, 0)
        took = time.time() - began
        assert (status, client.status().bindings) == (0, count + 60)
        others = [run for run in client.runs() if run.schedule.scheduled_at.timestamp() > since]
    assert len(others) >= int(took) - 1
    late = max((run.queued_at - run.schedule.scheduled_at).total_seconds() for run in others)
    figures.add(f"Apply {count:,}", took, "s")
    figures.add(f"Apply {count:,}: peak", usage.ru_maxrss / 1000, "MB")
    figures.add(f"Apply {count:,}: latest other slot", late * 1000, "ms")
