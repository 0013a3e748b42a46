"""The store's memory for each kind of thing that it keeps."""

from benchmarks.burst import COUNT, DUE, FUNCTION, same_expression
from benchmarks.own import fresh_duebell
from benchmarks.rig import fresh_rig
from duebell import Client
from tests.support.stepping import SteppedReplica, SteppedWorker


def kinds(server, figures, options):
    with fresh_rig(server) as rig, Client(server.url) as client:
        empty = rig.memory()
        client.apply(rig.large_catalog(COUNT))
        figures.add("Idle catalog instance", (rig.memory() - empty) / COUNT, "bytes")
    with fresh_rig(server) as rig:
        empty = rig.memory()
        rig.create(same_expression(COUNT), **FUNCTION)
        figures.add("Idle function binding", (rig.memory() - empty) / COUNT, "bytes")
    _pending_run(server, figures)
    _finished_run(server, figures, options)


def _pending_run(server, figures):
    with fresh_rig(server) as rig:
        rig.clock.freeze(DUE - 1)
        rig.create(same_expression(COUNT))
        SteppedWorker(rig.store).serve("noop")
        idle = rig.memory()
        rig.clock.freeze(DUE)
        assert SteppedReplica(rig.store).fire() == COUNT
        figures.add("Pending run", (rig.memory() - idle) / COUNT, "bytes")


def _finished_run(server, figures, options, count=5000):
    with fresh_duebell(server, count) as duebell:
        rig = duebell.rig
        duebell.create()
        duebell.start_worker(options.concurrency).await_event("worker_ready")
        duebell.start_replica(pages=False).await_event("replica_started")
        idle = rig.memory()
        duebell.due_in(0)
        assert not duebell.finish(options.timeout).timed_out
        rig.redis.delete(*rig.redis.keys(f"{rig.store.keys.slot}*"))  # They expire within minutes.
        figures.add("Finished run, with its history entry", (rig.memory() - idle) / count, "bytes")
