"""Metrics, health and readiness."""

import re
import signal
import socket
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from duebell.replica.liveness import STALLED_AFTER
from duebell.replica.namespaces import Namespaces
from tests.integration.web.serving import NOON, error_of, http, in_process, serving
from tests.support.servers import Server
from tests.support.waiting import eventually

MANUAL = Path(__file__).parents[3] / "docs" / "metrics.md"


def scrape(site):
    families = text_string_to_metric_families(site.get("/metrics").text)
    return {
        (sample.name.removeprefix("duebell_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_every_series_is_there_from_the_start_and_in_the_manual(api, store):
    with in_process(store, binding_metrics=1) as site:
        exported = re.findall(r"^# TYPE (\S+)", site.get("/metrics").text, re.M)
    assert set(exported) == set(re.findall(r"^\| `(duebell_\w+)", MANUAL.read_text(), re.M))

    series = scrape(api)
    reasons = ("overlap", "backlog", "missed", "late", "catchup_window", "unserved", "excluded")
    assert [series["slots_skipped_total", reason] for reason in reasons] == [0] * 7
    statuses = ("succeeded", "failed", "lost", "cancelled")
    assert [series["runs_ended_total", status] for status in statuses] == [0] * 4


def test_metrics_follow_what_happens(api, clock, replica, worker, greet):
    clock.freeze(NOON + 3602)
    replica.fire()
    claim = worker.start(f"{greet}-{NOON + 3600}")
    clock.advance(20)
    worker.finish(claim, "failed", "it broke")
    for hour in (2, 3):
        clock.freeze(NOON + 3600 * hour)
        replica.fire()
    clock.freeze(NOON + 3600 * 4 + 7)

    expected = {
        ("slots_fired_total",): 2,
        ("slots_skipped_total", "overlap"): 1,
        ("runs_ended_total", "failed"): 1,
        ("slot_lateness_seconds_bucket", "1.0"): 1,
        ("slot_lateness_seconds_bucket", "2.5"): 2,
        ("slot_lateness_seconds_sum",): 2,
        ("run_duration_seconds_bucket", "15.0"): 0,
        ("run_duration_seconds_bucket", "60.0"): 1,
        ("run_duration_seconds_count",): 1,
        ("oldest_overdue_seconds",): 7,
        ("queue_pending_runs", "duebell.agent.greet"): 1,
        ("queue_workers", "duebell.agent.greet"): 1,
        ("queue_oldest_pending_seconds", "duebell.agent.greet"): 7207,
        ("bindings_failing",): 1,
        ("bindings_skipping",): 1,
    }
    series = scrape(api)
    assert {key: series[key] for key in expected} == expected


def test_health_follows_the_loop_and_readiness_the_store(store):
    namespaces = Namespaces.choose(store)
    liveness = namespaces.get("duebell").liveness
    with serving(store.url, namespaces=namespaces) as url, http(url) as site:

        def verdicts(**beat):
            site.get("/healthz")
            liveness.beat(fired=3, **beat)
            return site.get("/healthz").status_code, site.get("/readyz").status_code

        assert verdicts(store_ok=True) == (200, 200)
        assert scrape(site).items() >= {(("store_up",), 1), (("replica_slots_fired_total",), 3)}
        assert verdicts(store_ok=False) == (200, 503)
        # A loop that promised to be back long ago.
        assert verdicts(store_ok=True, sleep=-STALLED_AFTER) == (503, 503)


@pytest.mark.slow
def test_probes_answer_while_the_store_hangs_or_is_away(processes, tmp_path):
    # With this timeout, a probe that waited for the store would never answer.
    with Server(tmp_path / "own") as own:
        environment = {"DUEBELL_REDIS_URL": f"{own.url}?socket_timeout=600"}
        replica = processes.replica(http="127.0.0.1:0", env=environment)
        site = http(replica.await_event("http_listening")["url"])
        eventually(lambda: scrape(site)["store_up",] == 1)

        own.process.send_signal(signal.SIGSTOP)
        # More requests than there are threads for routes.
        stuck = [socket.create_connection(("127.0.0.1", site.base_url.port)) for _ in range(50)]
        for connection in stuck:
            connection.sendall(b"GET /api/status HTTP/1.1\r\nHost: localhost\r\n\r\n")
        hanging = scrape(site)
        assert (hanging["store_up",], ("slots_fired_total",) in hanging) == (0, False)
        assert site.get("/healthz").is_success

        own.stop(signal.SIGKILL)
        eventually(lambda: site.get("/readyz").status_code == 503)
        assert site.get("/healthz").is_success
        assert error_of(site.get("/api/schedules"), 503)["code"] == "store_unavailable"
        assert "The store is away" in site.get("/").text
        for connection in stuck:
            connection.close()

        own.start()
        eventually(lambda: site.get("/readyz").is_success and scrape(site)["store_up",] == 1)
