"""Plain functions on unmodified workers of earlier RQs. The default suite has the latest."""

import os
import signal
import time
from functools import partialmethod
from pathlib import Path

import pytest

from tests.acceptance.test_plain_rq import (  # noqa: F401
    create,
    settled,
    test_outcomes_are_recorded,
    test_timeout_retries_and_cancel_hold_on_a_forking_worker,
)
from tests.integration.connection.test_acl import (  # noqa: F401
    test_a_stock_worker_needs_only_its_queue_and_a_name_in_the_namespace,
)
from tests.integration.runs.test_silent_stock_workers import (  # noqa: F401
    long_job,
    test_a_dead_simple_worker_frees_its_binding_where_pubsub_is_denied,
    test_a_simple_worker_keeps_its_run_however_long_it_takes,
    test_a_work_horse_that_outlives_its_worker_keeps_the_run,
)
from tests.support.own_servers import cli_at, processes_at  # noqa: F401
from tests.support.processes import APP_DIR, Processes
from tests.support.servers import Server
from tests.support.story import NOON
from tests.support.waiting import eventually

WORKER_CLASSES = ["rq.worker.Worker", "rq.worker.SimpleWorker"]


@pytest.fixture(autouse=True, params=["1.16.0", "1.16.2", "2.0.0", "2.6.1", "2.12.0"])
def version(request, rq_folder, monkeypatch):
    if request.param.startswith("1.") and "in_the_namespace" in request.node.name:
        pytest.skip("It reads the record of every worker on the server, so it cannot be walled.")

    def start(processes, *options, env):
        command = ("rq", "worker", "--url", processes.url, "--path", APP_DIR, *options)
        return processes.start(*command, env=env)

    environment = {"PYTHONPATH": str(rq_folder(request.param))}
    monkeypatch.setattr(Processes, "stock_worker", partialmethod(start, env=environment))
    return request.param


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server") as server:
        yield server


@pytest.fixture
def slow_run(client, clock, tmp_path):
    clock.freeze(NOON)
    options = {"params": {"file": str(tmp_path / "gate")}, "retries": 1, "retry_backoff": 0}
    binding = client.create(func="functions.wait_for", cron="@yearly", **options).binding
    return client.run_now(binding.binding_id).id


def follow(replica, client, run_id, status, attempt):
    def reached():
        replica.tick()
        run = client.get_run(run_id)
        return (run.status, run.attempt) == (status, attempt)

    eventually(reached, what=f"attempt {attempt} to be {status}")


def starts(*workers):
    return sum(worker.log.read_text().count("default: functions.wait_for") for worker in workers)


@pytest.mark.parametrize("worker_class", WORKER_CLASSES)
def test_a_healthy_job_runs_once_beside_an_idle_worker(
    slow_run, client, clock, replica, processes, server, tmp_path, version, worker_class
):
    workers = [processes.stock_worker("--worker-class", worker_class) for _ in range(2)]
    eventually(lambda: server.redis.scard("rq:workers") == 2)
    assert {server.redis.hget(w, "version") for w in server.redis.smembers("rq:workers")} == {
        version
    }
    follow(replica, client, slow_run, "running", 1)
    for _ in range(4):
        clock.advance(20)
        follow(replica, client, slow_run, "running", 1)
    (tmp_path / "gate").touch()
    follow(replica, client, slow_run, "succeeded", 1)
    assert starts(*workers) == 1


def test_a_killed_workers_job_is_retried_once(
    slow_run, client, replica, processes, server, tmp_path
):
    dying = processes.stock_worker()
    follow(replica, client, slow_run, "running", 1)
    children = Path(f"/proc/{dying.pid}/task/{dying.pid}/children").read_text().split()
    for pid in (dying.pid, *map(int, children)):
        os.kill(pid, signal.SIGKILL)
    # RQ's heartbeats lapse in real time; bring them forward.
    redis = server.redis
    eventually(lambda: not redis.pubsub_channels("rq:pubsub:*"))
    redis.delete(*redis.keys("rq:worker:*"), *redis.keys("rq:execution:*"))
    lapsed = dict.fromkeys(redis.zrange("rq:wip:default", 0, -1), time.time() - 5)
    redis.zadd("rq:wip:default", lapsed)
    follow(replica, client, slow_run, "pending", 2)

    # A new worker starts by failing whatever looks abandoned.
    processes.stock_worker()
    follow(replica, client, slow_run, "running", 2)
    assert redis.zcard("rq:failed:default") == 0
    (tmp_path / "gate").touch()
    follow(replica, client, slow_run, "succeeded", 2)
