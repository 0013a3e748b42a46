"""What one change costs in scripts, and that its answer is what a fresh read gives."""

from dataclasses import fields
from unittest.mock import patch

import pytest

import duebell
from duebell.bindings import commit
from duebell.notation.durations import DAY
from duebell.store.handle import Store
from tests.support.stepping import VersionedWorker
from tests.support.story import NOON

READ, PUT = "bindings/read", "bindings/put"


@pytest.fixture
def scripts_of(client, monkeypatch):
    monkeypatch.setattr(commit, "_CLOCK_IS_FRESH_FOR", 60)

    def put(name="report", **options):
        with patch.object(Store, "run", autospec=True, side_effect=Store.run) as run:
            result = client.put(name, agent="job", **options)
        assert result.binding == client.get(name)
        return [call.args[1] for call in run.call_args_list]

    return put


def test_a_put_reads_once_and_writes_only_if_it_must(scripts_of):
    assert scripts_of(cron="0 6 * * *", force=True) == [READ, PUT]
    assert scripts_of(cron="0 6 * * *", force=True) == [READ]
    assert scripts_of(cron="0 7 * * *", labels={"a": "b"}, force=True) == [READ, PUT]


DAILY = {"cron": "0 6 * * *", "force": True}


@pytest.fixture
def adding(scripts_of, clock):
    """The last put was of a new name, and no time passes."""
    clock.freeze(NOON)
    with patch("time.monotonic", return_value=0):
        scripts_of("old", **DAILY)
        yield


def test_new_names_in_a_row_take_one_round_trip_each(adding, scripts_of, client):
    assert [scripts_of(name, **DAILY) for name in "ab"] == [[PUT], [PUT]]
    assert client.get("b").next_due == client.get("old").next_due


def test_a_name_that_was_presumed_new_is_not_overwritten(adding, scripts_of, client):
    scripts_of("new", **DAILY)
    assert scripts_of("old", **DAILY) == [PUT, READ]
    assert client.get("old").revision == 1
    assert scripts_of("new", **DAILY) == [READ]


def test_a_presumed_put_keeps_to_if_revision(adding, scripts_of, client):
    scripts_of("new", **DAILY)
    with pytest.raises(duebell.StaleError):
        scripts_of("old", every="1h", force=True, if_revision=0)
    scripts_of("old", every="1h", force=True, if_revision=1)
    assert client.get("old").every == 3600


def test_a_put_is_planned_again_if_the_clock_has_jumped(adding, scripts_of, client, clock):
    clock.freeze(NOON + 10 * DAY)
    assert scripts_of("new", every="1h", force=True) == [PUT, READ, PUT]
    assert client.get("new").next_due.timestamp() == NOON + 10 * DAY + 3600


def test_a_slow_plan_is_checked_against_the_clock_too(adding, client, clock, monkeypatch):
    monkeypatch.setattr(commit, "_CLOCK_IS_FRESH_FOR", 0)
    clock.freeze(NOON + DAY + 0.5)
    put = client.put("new", agent="job", delay="10m", force=True)
    assert put.binding.at.timestamp() == NOON + DAY + 601


def test_a_full_store_still_says_that_nothing_changes(adding, scripts_of, server):
    scripts_of("new", **DAILY)
    server.redis.config_set("maxmemory", 1)
    try:
        assert scripts_of("old", **DAILY) == [PUT, READ]
    finally:
        server.redis.config_set("maxmemory", 0)


def test_a_name_that_was_deleted_is_read_first(adding, scripts_of, client):
    scripts_of("new", **DAILY)
    client.delete("old")
    assert scripts_of("old", **DAILY) == [PUT, READ, PUT]


def test_the_answer_has_every_field_of_a_binding(client):
    binding = client.put("report", agent="job", every="1h", force=True).binding
    assert vars(binding).keys() == {field.name for field in fields(duebell.Binding)}


def test_an_agent_that_only_a_worker_has_costs_one_more_read(store, scripts_of):
    worker = VersionedWorker(store, lambda region="us": None)
    assert scripts_of(every="1h") == [READ, "members/read_signatures", PUT]
    assert scripts_of(every="1h") == [READ]
    with pytest.raises(duebell.InvalidError, match="no parameter 'zone'"):
        scripts_of(every="1h", params={"zone": 1})
    worker.leave()


def test_the_answer_shows_pauses_and_freezes(client, scripts_of):
    client.freeze(labels={"team": "pay"})
    steps = [{"paused": True}, {"paused": False}, {"paused": True}, {"labels": {"team": "pay"}}]
    for options in steps:
        scripts_of(cron="0 6 * * *", force=True, **options)
    assert len(client.get("report").pauses) == 2
