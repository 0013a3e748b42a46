"""Faults of the store, its data and its clock."""

import signal
import socket
from contextlib import suppress
from functools import partial

from redis.exceptions import ConnectionError as RedisConnectionError

from duebell.store import upkeep
from tests.chaos.waits import block, lasting, until


def restart(soak, random):
    yield from until(soak.lengthy_runs, "a lengthy run")
    _restart(soak, random)
    soak.await_replicas()


def go_away(soak, random):
    """For two minutes. The replicas are back first, and must give the workers time to report."""
    yield from until(soak.lengthy_runs, "a lengthy run")
    for node in soak.fleet.free():
        node.proxy.cut()
    _restart(soak, random)
    soak.clock.step(120)
    for node in soak.fleet.free("replica"):
        node.proxy.restore()
    soak.await_replicas()
    block(lasting(1))
    for node in soak.fleet.free("worker"):
        node.proxy.restore()


def turn_read_only(soak, random):
    redis = soak.server.redis
    # The primary that it is to follow never listens, so it keeps its data.
    with socket.socket() as primary:
        primary.bind(("127.0.0.1", 0))
        redis.replicaof(*primary.getsockname())
        block(lasting(random.uniform(0.5, 2.5)))
        redis.replicaof("NO", "ONE")
    soak.await_replicas()
    yield


def run_out_of_memory(soak, random):
    soak.server.redis.config_set("maxmemory", 1)
    block(lasting(random.uniform(0.5, 2.5)))
    soak.server.redis.config_set("maxmemory", 0)
    soak.await_replicas()
    yield


def delete_due_set(soak, random):
    soak.application.has_due_set = False
    soak.server.redis.delete(soak.store.keys.due)
    for _ in range(2):
        block(until(soak.beat, "time to pass"))
    block(until(lambda: upkeep.audit(soak.store)[0], "the due set to be rebuilt"))
    soak.application.has_due_set = True
    yield


def delete_run_index(soak, random):
    """The clock goes on, so slots fall due before the index has been rebuilt."""
    keys = soak.store.keys
    indexes = [keys.unfinished, keys.places + "long", keys.line + "long", keys.retries, keys.ended]
    indexes += [keys.runs + "pending", keys.runs + "running"]
    index = random.choice(indexes)
    yield from until(lambda: soak.server.redis.delete(index), f"{index} to exist")


def damage_binding(soak, random):
    key = soak.store.keys.binding + (binding := soak.take_binding(random))
    policy = soak.server.redis.hget(key, "policy")
    soak.server.redis.hset(key, "policy", "{damaged")
    yield from until(lambda: soak.client.get(binding).state == "disabled", "a diagnostic")
    yield from lasting(random.uniform(0, 2))
    soak.server.redis.hset(key, "policy", policy)
    soak.client.resume(binding)
    soak.spare_bindings.append(binding)


def pause_binding(soak, random):
    """Just after a jump, when its slot has fallen due and is seldom fired yet."""
    binding = soak.take_binding(random)
    yield from until(soak.jump, "time to pass")
    soak.evidence.pauses.setdefault(binding, []).append(soak.clock.now())
    soak.client.pause(binding)
    yield from lasting(random.uniform(0.5, 3))
    soak.client.resume(binding)
    soak.spare_bindings.append(binding)


def freeze_around_a_pause(soak, random):
    """Two freezes and a pause overlap, and end in any order. Nothing fires until the last has."""
    binding, labels = soak.take_binding(random), {"freeze": str(random.random())}
    client = soak.client
    client.update(binding, labels=labels)
    yield from until(soak.jump, "time to pass")
    freezes = [client.freeze(labels, reason=reason) for reason in ("first", "second")]
    began = soak.clock.furthest()
    soak.evidence.pauses.setdefault(binding, []).append(soak.clock.now())
    [pause] = [each for each in client.pause(binding).pauses if each.kind == "pause"]
    endings = [partial(client.lift, freeze.id) for freeze in freezes]
    endings.append(partial(client.resume, binding, pause=pause.id))
    for end in random.sample(endings, len(endings)):
        yield from lasting(random.uniform(0.3, 1))
        ended = soak.clock.now()
        end()
    soak.evidence.frozen.setdefault(binding, []).append((began, ended))
    soak.spare_bindings.append(binding)


def step_clock(seconds, soak, random):
    soak.clock.step(seconds)
    soak.await_replicas()
    yield


def _restart(soak, random):
    def has_loaded():
        with suppress(RedisConnectionError):
            return soak.server.redis.ping()

    soak.server.stop(random.choice([signal.SIGKILL, signal.SIGTERM]))
    soak.store.close()
    block(lasting(random.uniform(0, 1)))
    soak.server.start()
    block(until(has_loaded, "the store to load its data"))
