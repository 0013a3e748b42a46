"""What failures, pauses and backlogs do to each other."""

import pytest

from duebell.notation.instants import format_instant
from tests.support.catalogs import action, write_catalog
from tests.support.story import DAY, HOUR, MINUTE, NOON, slot_of, slots


def queued(client, id_):
    return [run for run in client.runs(id_) if "no worker has taken" in (run.waiting_for or "")]


def work_off(client, worker, id_, *ending):
    """The slots that ran, in order, until none is queued."""
    ran = []
    while waiting := queued(client, id_):
        worker.complete(waiting[-1].id, *ending)
        ran.append(slot_of(waiting[-1]))
    return ran


def failing(client):
    return [binding.binding_id for binding in client.schedules(only="failing")]


def test_a_run_that_is_replaced_between_retries_has_failed(create, reach, client, worker):
    id_ = create(overlap="replace", retries=3, pause_after_failures=2)
    for second in range(MINUTE, 3 * MINUTE + 1, 10):
        reach(NOON + second)
        work_off(client, worker, id_, "failed", "it broke")
        assert failing(client) == ([id_] if second >= 2 * MINUTE else [])
    assert client.get(id_).pause_reason == "2 runs in a row failed"
    last, *replaced = client.runs(id_)
    assert [run.status for run in replaced] == ["failed", "failed"]
    assert replaced[0].error == f"it broke (Replaced by {last.id} before a retry could succeed.)"


@pytest.mark.parametrize(
    ("failed_before", "replace", "status"),
    [(True, True, "failed"), (False, True, "cancelled"), (True, False, "cancelled")],
)
def test_a_stopped_attempt_fails_its_run_only_if_it_was_a_retry_and_replaced(
    create, reach, client, worker, failed_before, replace, status
):
    id_ = create(overlap="replace", retries=1, retry_backoff=0)
    run = client.run_now(id_).id
    if failed_before:
        worker.complete(run, "failed", "it broke")
        reach(NOON + 1)
    attempt = worker.start(run)
    client.run_now(id_) if replace else client.cancel(run)
    worker.finish(attempt, "cancelled", worker.report(attempt).detail)
    ended = client.get_run(run)
    assert (ended.status, "it broke" in ended.error) == (status, status == "failed")


def test_a_resume_restarts_the_count_but_only_a_success_ends_failing(create, client, worker):
    id_ = create(pause_after_failures=2)
    worker.complete(client.run_now(id_).id, "failed")
    client.pause(id_)
    client.resume(id_)
    assert failing(client) == [id_]
    worker.complete(client.run_now(id_).id, "failed")
    assert not client.get(id_).paused
    worker.complete(client.run_now(id_).id)
    assert failing(client) == []
    assert client.get(id_).last_success_at.timestamp() == NOON


@pytest.mark.parametrize("overlap", ["skip", "allow"])
@pytest.mark.slow
def test_an_automatic_pause_holds_the_rest_of_a_catch_up(create, reach, client, worker, overlap):
    id_ = create(catchup="all", pause_after_failures=3, overlap=overlap)
    missed = list(range(NOON + MINUTE, NOON + 201 * MINUTE, MINUTE))
    reach(NOON)
    reach(missed[-1] + 30, outage=True)
    assert work_off(client, worker, id_, "failed") == missed[:3]
    assert client.get_run(f"{id_}-{missed[3]}").waiting_for.startswith("its binding is paused")
    why = client.why(id_, format_instant(missed[100]))
    assert (why.verdict, "once the binding is resumed" in why.answer) == ("waiting", True)

    client.resume(id_)
    assert work_off(client, worker, id_) == missed[3:]
    assert client.get(id_).backlog == 0


def test_a_pause_by_hand_holds_a_catch_up_and_not_a_backfill(create, reach, client, worker):
    id_ = create("@hourly", catchup="all")
    reach(NOON)
    reach(NOON + 30 * HOUR + 30, outage=True)
    client.pause(id_)
    asked = client.backfill(id_, format_instant(NOON - HOUR), format_instant(NOON + 30 * HOUR))
    assert (len(asked.runs), asked.already_run) == (2, 30)
    assert work_off(client, worker, id_) == [NOON + HOUR, NOON - HOUR, NOON]


@pytest.mark.parametrize("paused_by_hand", [False, True])
def test_failures_hold_a_backfill(create, client, cli, worker, paused_by_hand):
    id_ = create("@hourly", pause_after_failures=2)
    if paused_by_hand:
        client.pause(id_)
    client.backfill(id_, format_instant(NOON - 9 * HOUR), format_instant(NOON))
    assert len(work_off(client, worker, id_, "failed")) == 2
    more = cli("schedules", "backfill", id_, "--from", "2027-02-01", "--to", "2027-02-01T00:00")
    assert "these runs wait for a resume" in more.stderr
    client.resume(id_)
    assert len(work_off(client, worker, id_)) == 9


def test_a_long_outage_writes_few_runs_and_loses_no_slot(create, reach, client, store):
    ids = [create(catchup="all", params={"n": n}) for n in range(30)]
    reach(NOON)
    assert reach(NOON + DAY + 30, outage=True) == 30 * 1000
    assert store.client.zcard(f"{store.keys.runs}pending") == 30 * 11
    assert {client.get(id_).backlog for id_ in ids} == {989}

    client.delete(ids[0])
    assert len(slots(client, ids[0], status="cancelled")) == 11
    [dropped] = [event for event in client.events() if event.reason == "dropped"]
    assert (dropped.last_slot - dropped.first_slot).total_seconds() == 988 * MINUTE


def test_a_backlog_that_a_new_schedule_drops_is_on_record(reach, client, tmp_path):
    def apply(cron):
        files = {"actions/a.toml": action("a", cron, 'policy = { catchup = "all" }')}
        return client.apply(write_catalog(tmp_path / "catalog", files))

    [id_] = apply("* * * * *").added
    reach(NOON)
    reach(NOON + HOUR + 30, outage=True)
    apply("*/2 * * * *")
    assert "was dropped while it waited" in client.why(id_, format_instant(NOON + HOUR)).answer


def test_after_an_outage_a_slot_that_is_on_time_goes_first(create, reach, clock, client, replica):
    for n in range(3):
        create(catchup="all", params={"n": n})
    punctual = create("0 11 * * *")
    reach(NOON)
    clock.freeze(NOON + 23 * HOUR, outage=True)
    replica.replica.firer.fire_batch()
    assert [run.binding_id for run in client.runs()] == [punctual]
