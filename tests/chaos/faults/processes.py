"""Faults of replicas and workers, and of their connections."""

import signal
from contextlib import ExitStack

from duebell.store.connection.urls import TIMEOUT
from tests.chaos.waits import block, lasting, until


def on_one(role, fault, soak, random):
    yield from until(lambda: soak.fleet.can_spare(role), f"a {role} to spare")
    node = random.choice(soak.fleet.free(role))
    node.taken = True
    yield from fault(soak, node, random)
    node.taken = False


def kill(soak, node, random):
    _kill(soak, node)
    node.proxy.cut()
    yield from lasting(random.uniform(0, 2))
    node.proxy.restore()
    yield from _restart(node)


def terminate(soak, node, random):
    node.process.terminate()
    yield from _replace_once_stopped(soak, node)


def freeze(soak, node, random):
    with soak.fleet.absence(node):
        node.process.send_signal(signal.SIGSTOP)
        yield from lasting(random.uniform(1, 4))
        node.process.send_signal(signal.SIGCONT)


def cut_off(soak, node, random):
    with soak.fleet.absence(node):
        node.proxy.cut()
        yield from lasting(random.uniform(1, 4))
        node.proxy.restore()


def silence(soak, node, random):
    """Sometimes past the client's timeout, so that a request it gave up on arrives late."""
    with soak.fleet.absence(node):
        node.proxy.silence()
        yield from lasting(TIMEOUT + random.uniform(-2, 2))
        node.proxy.restore()


def freeze_mid_burst(soak, node, random):
    """It has decided a batch, which reaches the store only after the others have fired it."""
    held = node.proxy.silence_at_next_request(soak.calls["fire"])
    yield from until(held.is_set, "a replica to fire")
    yield from freeze(soak, node, random)
    node.proxy.restore()


def drop_firing_reply(soak, node, random):
    yield from until(node.proxy.drop_next_reply(soak.calls["fire"]).is_set, "a replica to fire")


def drop_worker_reply(soak, node, random):
    for request in (soak.calls["pop"], soak.calls["take"], soak.calls["finish"]):
        yield from until(node.proxy.drop_next_reply(request).is_set, "a worker to take a run")


def end_before_start(soak, node, random):
    held = node.proxy.silence_at_next_reply(random.choice([soak.calls["pop"], soak.calls["take"]]))
    yield from until(held.is_set, "a worker to take a run")
    if random.random() < 0.5:
        yield from kill(soak, node, random)
    else:
        node.process.terminate()
        node.proxy.restore()
        yield from _replace_once_stopped(soak, node)


def kill_and_delete_leases(soak, node, random):
    """The living renew theirs, so only a dead worker's leases need the rebuilding."""
    yield from until(lambda: soak.observer.leases(node.name), "a worker to take a run")
    redis, keys = soak.server.redis, soak.store.keys  # Only now: a failover may have come first.
    _kill(soak, node)
    leased = redis.zrange(keys.leases, 0, -1)
    redis.delete(keys.leases)

    def is_mended(run):
        held = redis.hget(keys.run + run, "status") in ("assigned", "running")
        return not held or redis.zscore(keys.leases, run)

    block(until(lambda: all(map(is_mended, leased)), "the leases to be rebuilt"))
    yield from _restart(node)


def kill_every_replica(soak, random):
    yield from soak.fleet.until_whole("replica", soak.lengthy_runs)
    replicas = soak.fleet.free("replica")
    for node in replicas:
        _kill(soak, node)
    soak.clock.step(random.choice([30, 200]))
    for node in replicas:
        node.start()
    block(until(lambda: all(node.is_ready() for node in replicas), "the replicas to start"))
    soak.await_replicas()


def cut_off_every_worker(soak, random):
    yield from soak.fleet.until_whole("worker")
    with ExitStack() as stack:
        for node in soak.fleet.free("worker"):
            stack.enter_context(soak.fleet.absence(node))
            stack.callback(node.proxy.restore)
            node.proxy.cut()
        for _ in range(3):
            block(until(soak.beat, "time to pass"))
            block(lasting(0.4))


def _kill(soak, node):
    soak.fleet.note_death(node)
    node.process.kill()
    node.process.wait()


def _replace_once_stopped(soak, node):
    yield from until(lambda: node.process.poll() is not None, f"{node.name} to obey SIGTERM")
    if status := node.process.returncode:
        soak.evidence.incidents.append(f"{node.name} exited with {status} on SIGTERM")
    yield from _restart(node)


def _restart(node):
    node.start()
    yield from until(node.is_ready, f"a {node.role} to start")
