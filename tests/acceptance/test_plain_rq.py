"""Plain functions on an unmodified `rq worker`."""

import os
import signal

import pytest

import duebell
from tests.support.story import NOON, skips
from tests.support.waiting import eventually

JSON = ("--serializer", "rq.serializers.JSONSerializer")
SIMPLE = ("--worker-class", "rq.worker.SimpleWorker")


@pytest.fixture(autouse=True)
def noon(clock):
    clock.freeze(NOON)


@pytest.fixture
def create(client):
    def create(name, cron="* * * * *", **options):
        return client.create(func=f"functions.{name}", cron=cron, **options).binding.binding_id

    return create


@pytest.fixture
def settled(client, replica):
    """The binding's newest run, once a replica has seen it reach a status."""

    def settled(binding_id, status):
        def look():
            replica.tick()
            return [run for run in client.runs(binding_id, limit=1) if run.status == status]

        return eventually(look)[0]

    return settled


def test_three_replicas_run_a_function_once_for_each_slot(
    create, client, clock, processes, tmp_path
):
    notes = tmp_path / "notes"
    ids = [create("note", params={"file": str(notes), "n": n}) for n in range(5)]
    for _ in range(3):
        processes.replica()
    processes.stock_worker()
    for minute in (1, 2, 3):
        clock.freeze(NOON + 60 * minute)
        eventually(lambda n=minute: len(client.runs(status="succeeded")) == 5 * n)
    expected = [f"{id_} 2027-03-01T12:0{minute}:00Z" for id_ in ids for minute in (1, 2, 3)]
    assert sorted(notes.read_text().splitlines()) == sorted(expected)


@pytest.mark.parametrize("worker_class", [(), SIMPLE], ids=["forking", "simple"])
@pytest.mark.parametrize("serializer", ["pickle", "json"])
def test_outcomes_are_recorded(
    create, client, processes, settled, server, tmp_path, serializer, worker_class
):
    options = {"queue": "reports", "serializer": serializer, "timeout": "1m"}
    good = create("note", params={"file": str(tmp_path / "notes"), "n": 7}, **options)
    bad = create("fail", **options)
    client.run_now(good), client.run_now(bad)
    processes.stock_worker(*worker_class, *(JSON if serializer == "json" else ()), "reports")

    succeeded, failed = settled(good, "succeeded"), settled(bad, "failed")
    # A pickled result is never read.
    assert succeeded.result == ({"noted": 7} if serializer == "json" else None)
    assert succeeded.worker and succeeded.duration is not None
    assert failed.error == "RuntimeError: it broke"
    assert "Traceback" in client.logs(failed.id).text
    assert all(0 < server.redis.ttl(f"rq:job:{run.id}") <= 500 for run in (succeeded, failed))


def test_a_result_that_cannot_be_kept_leaves_a_note(client, processes, settled):
    def start(written, serializer="json"):
        options = {"params": {"s": written}, "queue": serializer, "serializer": serializer}
        binding = client.create(func="json.loads", cron="@daily", **options).binding
        return client.run_now(binding.binding_id).binding_id

    def outcome(binding_id):
        run = settled(binding_id, "succeeded")
        return run.result, client.logs(run.id).text

    deep = "[" * 101 + "]" * 101
    dropped = {
        "it is nested deeper than the limit of 100 levels": start(deep),
        "its JSON takes 66002 bytes, and the limit is 64 KB": start(f'"{"é" * 11_000}"'),
        "it is not valid JSON": start("NaN"),
    }
    large, null, pickled = start(f'"{"x" * 60_000}"'), start("null"), start(deep, "pickle")
    processes.stock_worker(*SIMPLE, *JSON, "json")
    processes.stock_worker(*SIMPLE, "pickle")

    for why, binding_id in dropped.items():
        result, output = outcome(binding_id)
        assert result is None
        assert output.startswith(f"[duebell: the function's result was not kept: {why}")
    assert outcome(large) == ("x" * 60_000, "")
    assert outcome(null) == outcome(pickled) == (None, "")


def test_a_slow_function_is_skipped_and_a_killed_worker_frees_its_binding(
    create, client, clock, processes, settled, replica, server, tmp_path
):
    id_ = create("wait_for", params={"file": str(tmp_path / "gate")})
    worker = processes.stock_worker()
    clock.freeze(NOON + 60)
    run = settled(id_, "running")
    clock.freeze(NOON + 120)
    replica.tick()
    assert skips(client, id_) == [("overlap", NOON + 120, NOON + 120)]

    children = os.popen(f"pgrep -P {worker.pid}").read().split()
    for pid in (worker.pid, *map(int, children)):
        os.kill(pid, signal.SIGKILL)
    # Until the store sees the connection close, the worker counts as alive.
    eventually(lambda: not server.redis.pubsub_channels("rq:pubsub:*"))
    # RQ's heartbeat is an expiry on real time; bring it forward.
    [heartbeat] = server.redis.keys("rq:execution:*")
    assert 0 < server.redis.ttl(heartbeat) <= 90
    server.redis.pexpire(heartbeat, 1)
    clock.freeze(NOON + 170)
    assert settled(id_, "lost").id == run.id
    clock.freeze(NOON + 180)
    assert replica.tick() == 1


def test_timeout_retries_and_cancel_hold_on_a_forking_worker(create, client, processes, settled):
    processes.stock_worker()
    timed = create("wait_for", params={"file": "never"}, timeout="1s", retries=1, retry_backoff=0)
    client.run_now(timed)
    run = settled(timed, "failed")
    assert (run.attempt, "JobTimeoutException" in run.error) == (2, True)

    endless = create("wait_for", params={"file": "not ever"})
    client.run_now(endless)
    client.cancel(settled(endless, "running").id)
    assert settled(endless, "cancelled").error == "Cancelled on request."


def test_a_function_that_does_not_import_fails_with_the_cause(create, client, processes, settled):
    client.run_now(id_ := create("absent"))
    processes.stock_worker()
    assert "absent" in settled(id_, "failed").error


def test_a_worker_with_the_other_serializer_fails_the_run(create, client, processes, settled):
    client.run_now(id_ := create("fail", serializer="pickle"))
    processes.stock_worker(*JSON)
    assert "serializ" in settled(id_, "failed").error.lower()


def test_replace_is_refused_with_the_reason(create):
    with pytest.raises(duebell.InvalidError, match="cannot hold on a stock RQ worker"):
        create("fail", overlap="replace")


def test_a_worker_with_another_serializer_is_named_as_the_cause(create, client, processes, settled):
    client.run_now(id_ := create("fail"))
    processes.stock_worker(*JSON)
    assert "--serializer" in settled(id_, "failed").error


def test_a_function_stands_for_its_path(client):
    assert client.create(func=os.path.expanduser, cron="@daily").binding.func == (
        "posixpath.expanduser"
    )
    for unimportable in (lambda: None, print):
        with pytest.raises(duebell.InvalidError, match="func: "):
            client.create(func=unimportable, cron="@daily")
