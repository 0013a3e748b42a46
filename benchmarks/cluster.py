"""Four namespaces on a Cluster of three primaries: the store's time, beside one server's."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.burst import COUNT, DUE
from benchmarks.own import Duebell
from benchmarks.rig import Rig, time_when
from tests.support.cluster import Cluster
from tests.support.processes import Processes

NAMESPACES = ("north", "east", "south", "west")


def four_namespaces(server, figures, options):
    # Feeding a replica would be the store's time too, and the one server has none.
    with Cluster(Path(mkdtemp(dir=server.folder)), replicated=False) as cluster:
        spread = {
            node: [name for name in NAMESPACES if cluster.shard(name) == [node]]
            for node in cluster.nodes
        }
        assert all(spread.values()), "a primary has no namespace"
        for _ in range(options.runs):
            _measure("one server", server, {server: NAMESPACES}, figures, options)
            _measure("three primaries", cluster, spread, figures, options)


def _measure(title, store, held, figures, options):
    """`held` has the namespaces of each node. They all work at once."""
    count = options.size or COUNT
    total = count * len(NAMESPACES)

    def info(*fields):
        return [sum(map(node.redis.info().get, fields)) for node in held]

    def cpu_seconds():
        return info("used_cpu_user", "used_cpu_sys")

    for node in held:
        node.redis.flushall(asynchronous=True)
    time_when(lambda: not any(info("lazyfree_pending_objects")))
    empty = sum(info("used_memory"))
    with ExitStack() as stack:
        fleets = [_fleet(stack, store, node, name, count) for node in held for name in held[node]]
        figures.add(
            f"Per idle binding: {title}", (sum(info("used_memory")) - empty) / total, "bytes"
        )
        for replica in [fleet.start_replica(pages=False) for fleet in fleets]:
            replica.await_event("replica_started")
        idle = cpu_seconds()
        for fleet in fleets:
            fleet.due_in(2 + total / 33_000)  # Time for the replicas to read ahead, as they would.
        time_when(lambda: all(fleet.rig.count("fired") >= count for fleet in fleets), poll=0.05)
        queued = cpu_seconds()
        for fleet in fleets:
            fleet.start_worker(options.concurrency)
        for fleet in fleets:
            assert not fleet.finish(options.timeout).shortfall, "the runs did not finish in time"
        done = cpu_seconds()
    for part, (start, end) in {"firing": (idle, queued), "all in": (idle, done)}.items():
        each = (sum(end) - sum(start)) / total * 1e6
        figures.add(f"Store's CPU per run, {part}: {title}", each, "µs")
    for names, start, end in zip(held.values(), idle, done, strict=True):
        figures.add(f"CPU of the server with {', '.join(names)}", end - start, "s")


def _fleet(stack, store, node, namespace, count):
    processes = stack.enter_context(Processes(store.url, Path(mkdtemp(dir=store.folder))))
    rig = Rig(store, processes, namespace)
    rig.redis = node.redis
    rig.clock.freeze(DUE - 3600)
    fleet = Duebell(rig, count, agents=1, tree=None, prints=False)
    stack.callback(fleet.stop_worker)
    fleet.create()
    fleet.promise_a_worker()
    return fleet
