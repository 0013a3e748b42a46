"""A failover loses the writes that had not been replicated, so workers wait for that."""

import signal
from contextlib import ExitStack

import pytest

from duebell.store.settings import LEASE
from tests.faults.scene import SLOT, happens, is_suspended
from tests.support.proxy import Proxy
from tests.support.servers import Server
from tests.support.waiting import eventually

WAITING = ("--wait-replicas", "1")
NOT_WAITING = ("--wait-replicas", "0")


class Pair:
    """A primary and its standby behind one address, as a managed service offers them."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self.primary = self._start("primary")
        self.front = stack.enter_context(Proxy(self.primary.port))
        self.link = stack.enter_context(Proxy(self.primary.port))
        self.url, self.port = self.front.url, self.front.port
        self.standby = self.add_standby(self.link.port)

    def add_standby(self, port):
        standby = self._start(f"standby-of-{port}", replicaof=["127.0.0.1", port])
        eventually(lambda: standby.redis.info("replication")["master_link_status"] == "up")
        return standby

    def stall_replication(self):
        """All that was written so far has reached the standby. Nothing more will."""
        self.primary.redis.set("marker", "here")
        eventually(lambda: self.standby.redis.get("marker"))
        self.link.silence()

    def fail_over(self):
        # In the other order the primary has no replica for a moment, and nothing waits for one.
        self.primary.stop(signal.SIGKILL)
        self.link.cut()
        self.standby.redis.replicaof("no", "one")
        self.front.server_port = self.standby.port

    def _start(self, name, **settings):
        server = Server(self._folder / name, repl_diskless_sync_delay=0, **settings)
        return self._stack.enter_context(server)


@pytest.fixture
def server(tmp_path):
    with ExitStack() as stack:
        yield Pair(stack, tmp_path)


@pytest.fixture
def fire_unreplicated(scene, server, clock):
    """The primary queues a slot, and the standby never hears of it."""

    def fire():
        binding = scene.schedule()
        clock.freeze(SLOT)
        server.stall_replication()
        scene.replica()
        return f"{binding}-{SLOT}"

    return fire


@pytest.mark.parametrize("finished", [False, True], ids=["running", "finished"])
def test_without_waiting_a_forgotten_run_starts_again_under_the_same_id(
    scene, server, fire_unreplicated, finished
):
    scene.worker(*NOT_WAITING, "--concurrency", "1")
    run = fire_unreplicated()
    eventually(scene.starts)
    if finished:
        scene.open_gate()
        scene.await_status(run, "succeeded")

    server.fail_over()
    eventually(lambda: len(scene.starts()) == 2)
    scene.open_gate()
    scene.await_status(run, "succeeded")
    assert scene.starts() == [run, run]
    assert len(scene.ends()) == 1 + finished


def test_a_forgotten_run_had_not_started_and_runs_once_on_a_primary_with_no_replica(
    scene, server, fire_unreplicated
):
    worker = scene.worker()
    scene.open_gate()
    run = fire_unreplicated()
    worker.await_event("run_awaits_replication")
    assert scene.starts() == []

    server.fail_over()
    scene.await_status(run, "succeeded")
    assert scene.starts() == [run]


def test_a_run_waits_for_every_replica_until_one_has_plainly_stalled(
    scene, server, fire_unreplicated
):
    server.add_standby(server.primary.port)
    worker = scene.worker()
    fire_unreplicated()
    assert worker.await_event("run_awaits_replication")["replicas"] == 2
    assert scene.starts() == []

    eventually(scene.starts)
    assert server.primary.redis.info("replication")["connected_slaves"] == 2


@pytest.mark.parametrize("required", [0, 1])
def test_once_its_replica_is_dropped_min_replicas_to_write_decides(
    scene, server, fire_unreplicated, required
):
    worker = scene.worker()
    scene.open_gate()
    run = fire_unreplicated()
    worker.await_event("run_awaits_replication")
    server.primary.redis.config_set("min-replicas-to-write", required)

    server.link.cut()
    worker.await_event("store_unavailable" if required else "store_has_no_replicas")
    if required:
        assert scene.starts() == []
        server.link.restore()
    scene.await_status(run, "succeeded")
    assert scene.starts() == [run]


def test_a_renewal_that_a_failover_could_forget_does_not_keep_a_run_working(scene, server):
    scene.replica()
    scene.worker(suspend_after=2)
    _, run = scene.start_long_run()

    server.stall_replication()
    eventually(lambda: is_suspended(scene.first_pid()))
    scene.open_gate()
    server.fail_over()
    scene.await_status(run, "succeeded")
    assert scene.starts() == [run]


def test_a_draining_worker_waits_until_its_result_is_safe(scene, server):
    scene.replica()
    worker = scene.worker()
    _, run = scene.start_long_run()
    worker.terminate()
    server.stall_replication()
    scene.open_gate()
    worker.await_event("result_awaits_replication")

    server.fail_over()
    assert worker.wait(30) == 0
    scene.await_status(run, "succeeded")


def test_a_result_is_sent_again_though_the_old_primary_has_let_its_record_go(scene, server, store):
    scene.replica()
    worker = scene.worker()
    _, run = scene.start_long_run()
    server.stall_replication()
    scene.open_gate()
    worker.await_event("result_awaits_replication")
    old, last_taken = server.primary.redis, f"{store.keys.last_taken}*"
    old.delete(store.keys.run + run)  # As retention does in a busy store.
    [serial] = old.keys(last_taken)
    for _ in range(2):  # Its next report has been refused, and the answer dealt with.
        seen = old.get(serial)
        eventually(lambda seen=seen: old.get(serial) != seen or worker.events("run_disowned"))

    server.fail_over()
    assert not worker.events("run_disowned")
    scene.await_status(run, "succeeded")


@pytest.mark.parametrize("command", ["wait", "info"])
def test_a_worker_that_cannot_wait_says_so_once_and_goes_on(scene, server, client, command):
    server.primary.redis.execute_command("ACL", "SETUSER", "default", f"-{command}")
    worker = scene.worker()
    scene.open_gate()
    binding = scene.schedule()

    for _ in range(2):
        scene.await_status(client.run_now(binding).id, "succeeded")
    (warning,) = worker.events("replication_not_awaited")
    assert warning["cause"].startswith(command.upper())


def test_with_a_fixed_number_a_forgotten_run_waits_for_a_new_replica(
    scene, server, fire_unreplicated
):
    worker = scene.worker(*WAITING)
    scene.open_gate()
    run = fire_unreplicated()
    worker.await_event("run_awaits_replication")

    server.fail_over()
    eventually(lambda: len(worker.events("run_awaits_replication")) == 2)
    assert scene.starts() == []  # The new primary has no replica yet.

    server.add_standby(server.standby.port)
    scene.await_status(run, "succeeded")
    assert scene.starts() == [run]


@pytest.mark.parametrize("options", [(), WAITING])
def test_waiting_covers_a_claim_that_went_over_another_connection(
    scene, server, proxy, fire_unreplicated, options
):
    """WAIT vouches only for its own connection's writes."""
    worker = scene.worker(*options, via=proxy)
    claimed = proxy.drop_next_reply(f"-{SLOT}".encode())
    fire_unreplicated()
    happens(claimed)

    eventually(lambda: worker.events("run_awaits_replication") or scene.starts())
    assert scene.starts() == []
    server.link.restore()
    eventually(scene.starts)


def test_with_waiting_a_started_run_keeps_its_owner(scene, client, store, server, clock, proxy):
    scene.replica()
    scene.worker(via=proxy)
    binding = scene.schedule()
    run = f"{binding}-{SLOT}"
    # The standby gets the claim, but not the news that the run has started.
    starting = proxy.silence_at_next_request(run.encode() + b"\xa11\xc3")
    clock.freeze(SLOT)
    happens(starting)
    server.stall_replication()
    proxy.restore()
    eventually(scene.starts)
    assert server.standby.redis.hget(store.keys.run + run, "status") == "assigned"

    server.fail_over()
    scene.await_status(run, "running")
    scene.open_gate()
    scene.await_status(run, "succeeded")
    assert (scene.starts(), client.get_run(run).attempt) == ([run], 1)


@pytest.mark.parametrize(
    ("options", "status"), [(NOT_WAITING, "lost"), ((), "succeeded"), (WAITING, "succeeded")]
)
def test_a_forgotten_result_is_recorded_again_only_with_waiting(
    scene, server, clock, options, status
):
    scene.replica()
    scene.worker(*options)
    _, run = scene.start_long_run()
    server.stall_replication()
    scene.open_gate()
    scene.await_status(run, "succeeded")

    server.fail_over()
    if status == "lost":
        clock.advance(LEASE + 1, renewing=False)
    scene.await_status(run, status)
    assert scene.starts() == scene.ends() == [run]


def test_a_worker_that_awaits_replication_still_stops_when_told_to(
    scene, client, fire_unreplicated
):
    worker = scene.worker(*WAITING)
    run = fire_unreplicated()
    worker.await_event("run_awaits_replication")

    assert worker.stop() == 0
    assert (client.get_run(run).status, scene.starts()) == ("lost", [])
    assert "replicas" in client.get_run(run).error
