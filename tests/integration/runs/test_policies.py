from collections import Counter

import pytest

import duebell
from duebell.notation.instants import format_instant
from duebell.store.settings import LEASE
from tests.support.clock import epoch
from tests.support.stepping import SteppedReplica
from tests.support.story import DAY, HOUR, MINUTE, NOON, next_due, skips, slot_of, slots


@pytest.fixture
def drain(client, worker, server):
    """Run whatever is queued, one at a time, and return the slots in the order that they ran."""

    def drain():
        order = []
        while queued := server.redis.lrange("rq:queue:duebell.agent.job", 0, -1):
            assert len(queued) == 1
            order.append(slot_of(client.get_run(queued[0])))
            worker.complete(queued[0])
        return order

    return drain


def test_a_retry_keeps_id_and_slot_and_blocks_its_binding_while_it_waits(
    create, reach, clock, client, worker
):
    clock.freeze("2027-03-01T23:58:30Z")
    id_, due = create(retries=1, retry_backoff="2m"), epoch("2027-03-01T23:59:00Z")
    reach(due)
    reach(due + 4 * MINUTE)
    first = worker.start(f"{id_}-{due}")
    assert worker.finish(first, "failed", "it broke") == "retrying"

    assert reach(due + 5 * MINUTE) == 0
    assert client.get_run(first.run_id).waiting_for == "attempt 2 is due at 2027-03-02T00:05:00Z"
    assert worker.start(first.run_id) is None
    reach(due + 6 * MINUTE)
    second = worker.start(first.run_id)
    assert (first.scheduled_at, second.scheduled_at, second.attempt) == (due, due, 2)
    assert worker.finish(second, "failed", "again") == "ended"
    assert slots(client, id_, status="failed") == slots(client, id_) == [due]


def test_a_lost_run_is_retried_and_a_cancelled_one_is_not(create, reach, client, worker):
    claim = worker.start(client.run_now(create("@yearly", retries=3)).id)
    reach(NOON + LEASE + 1, renewing=False)
    run = client.get_run(claim.run_id)
    assert (run.status, run.attempt) == ("pending", 2)
    client.cancel(run.id)
    reach(NOON + HOUR)
    assert client.get_run(run.id).status == "cancelled"


@pytest.mark.slow
def test_jitter_spreads_evenly_and_is_the_same_on_every_replica(create, clock, client, store):
    ids = [create("@hourly", params={"n": n}, jitter="5m") for n in range(1000)]
    promised = {binding.binding_id: binding.next_due for binding in client.schedules()}
    per_half_minute = Counter((due.timestamp() - NOON - HOUR) // 30 for due in promised.values())
    assert set(per_half_minute) == set(range(10))
    assert all(70 <= count <= 130 for count in per_half_minute.values())

    # Each second has a replica of its own, as after a restart.
    for second in range(300):
        clock.freeze(NOON + HOUR + second)
        SteppedReplica(store).fire()
    runs = client.runs()
    assert {run.binding_id: run.queued_at for run in runs} == promised
    assert {run.id for run in runs} == {f"{id_}-{NOON + HOUR}" for id_ in ids}


def test_jitter_never_reaches_the_next_slot(create, reach, client):
    id_ = create(jitter="1h", overlap="allow")
    for minute in range(1, 21):
        assert 0 <= next_due(client, id_) - NOON - minute * MINUTE < MINUTE
        assert reach(next_due(client, id_)) == 1
    assert skips(client, id_) == []


def test_bounds_include_both_ends(create, reach, client):
    id_ = create(start_at="2027-03-01T12:02Z", end_at="2027-03-01T12:04Z", overlap="allow")
    for minute in range(1, 7):
        reach(NOON + minute * MINUTE)
    assert slots(client, id_) == [NOON + 120, NOON + 180, NOON + 240]
    assert (client.get(id_).state, next_due(client, id_)) == ("ended", None)


def test_excluded_dates_are_local_and_on_record(create, reach, client):
    id_ = create(
        "0 1 * * *", timezone="Asia/Tokyo", exclude=["2027-03-03..2027-03-04"], overlap="allow"
    )
    days = [epoch("2027-03-02T01:00+09:00") + n * DAY for n in range(4)]
    assert [reach(day) for day in days[:3]] == [1, 0, 0]
    assert client.schedules(only="skipping") == [], "a planned skip is no trouble"
    assert reach(days[3]) == 1
    assert skips(client, id_) == [("excluded", days[1], days[2])]


def test_catchup_all_runs_one_at_a_time_oldest_first(create, reach, drain):
    create("@hourly", catchup="all")
    reach(NOON)
    reach(NOON + 4 * HOUR + MINUTE, outage=True)
    assert drain() == [NOON + hour * HOUR for hour in (1, 2, 3, 4)]


def test_catchup_all_keeps_the_newest_thousand(create, reach, client):
    id_ = create(catchup="all")
    reach(NOON)
    assert reach(NOON + 1200 * MINUTE + 30, outage=True) == 1000
    assert skips(client, id_) == [("backlog", NOON + MINUTE, NOON + 200 * MINUTE)]


def test_replace_starts_the_new_run_only_when_the_old_has_ended(create, reach, client, worker):
    id_ = create(overlap="replace")
    reach(NOON + 60)
    old = worker.start(f"{id_}-{NOON + 60}")
    reach(NOON + 120)
    assert worker.report(old).detail == f"Replaced by {id_}-{NOON + 120}."
    assert worker.start(f"{id_}-{NOON + 120}") is None

    reach(NOON + 180)
    worker.finish(old, "cancelled")
    assert worker.start(f"{id_}-{NOON + 180}")
    assert [run.status for run in client.runs(id_)] == ["running", "cancelled", "cancelled"]


def test_failures_in_a_row_pause_the_binding_and_say_why(create, reach, client, worker):
    id_ = create(pause_after_failures=2)
    for minute, status in enumerate(["failed", "succeeded", "failed", "failed"], 1):
        assert reach(NOON + minute * MINUTE) == 1
        worker.complete(f"{id_}-{NOON + minute * MINUTE}", status)
    assert client.get(id_).pause_reason == "2 runs in a row failed"
    assert reach(NOON + 5 * MINUTE) == 0

    client.resume(id_)
    reach(NOON + 6 * MINUTE)
    worker.complete(f"{id_}-{NOON + 6 * MINUTE}", "failed")
    assert not client.get(id_).paused


def test_a_backfill_sent_twice_runs_each_slot_once_oldest_first(create, client, drain):
    id_ = create("@daily", exclude=["2027-02-03"])
    first = client.backfill(id_, "2027-02-01", "2027-02-05")
    second = client.backfill(id_, "2027-02-01", "2027-02-05")
    assert (len(first.runs), first.excluded, second.runs, second.already_run) == (4, 1, [], 4)
    assert [entry.run for entry in client.history(id_)] == first.runs[::-1]
    assert drain() == [epoch(f"2027-02-0{day}") for day in (1, 2, 4, 5)]
    assert client.backfill(id_, "2027-02-01", "2027-02-05").runs == []
    assert {run.trigger for run in client.runs()} == {"backfill"}


def test_a_backfill_leaves_a_slot_that_is_still_to_fire(create, reach, clock, client):
    id_ = create("@hourly", overlap="allow")
    clock.freeze(NOON + HOUR + 1)
    assert client.backfill(id_, format_instant(NOON + 1), "2027-03-02").runs == []
    assert reach(NOON + HOUR + 1) == 1


def test_a_backfill_past_the_limit_changes_nothing(create, client):
    with pytest.raises(duebell.TooLargeError, match="can end at 2027-02-01T16:39:00Z"):
        client.backfill(create(), "2027-02-01", "2027-02-02")
    assert client.runs() == []


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"start_at": "2027-05-01", "end_at": "2027-04-01"}, "is before start_at"),
        ({"end_at": "2027-02-01"}, "would never run"),
        ({"catchup_window": "59s"}, "catchup_window: 59s is out of range"),
        ({"catchup": "skip", "catchup_window": "1h"}, "no effect while catchup is 'skip'"),
        ({"catchup": "all", "overlap": "replace"}, "conflicts with overlap"),
        ({"overlap": "buffer_one"}, "set aside for a later version"),
        ({"retry_backoff": "5s"}, "no effect without retries"),
        ({"retries": -1}, "retries: -1 is not a whole number"),
        ({"timeout": "soon"}, "timeout: "),
        ({"exclude": ["2027-02-30"]}, "is not a date"),
        ({"exclude": ["2027-03-05..2027-03-04"]}, "ends before it starts"),
    ],
)
def test_a_senseless_policy_is_refused_with_its_cause(create, client, policy, message):
    with pytest.raises(duebell.InvalidError, match=message):
        create(**policy)
    assert client.schedules() == []


def test_a_lower_history_limit_shrinks_histories_that_nothing_writes_to(
    create, client, store, worker
):
    ids = [create(params={"n": n}) for n in range(200)]
    for id_ in ids[::40] * 3:
        worker.complete(client.run_now(id_).id)
    SteppedReplica(store).tick()
    SteppedReplica(store, retention={"keep_history": 2}).tick()
    assert {len(client.history(id_)) for id_ in ids[::40]} == {2}
