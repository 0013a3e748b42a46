"""A backfill asks the ledger, and so never repeats a slot that succeeded."""

import pytest

from duebell.errors import RefusedError
from duebell.ledger.backfilling import Choices
from duebell.notation.instants import format_instant
from duebell.runs import backfills
from duebell.store import runs as stored_runs
from tests.support.story import DAY, HOUR, MINUTE, NOON, skips, slot_of


def days(first, last):
    return format_instant(NOON + first * DAY), format_instant(NOON + last * DAY)


@pytest.fixture
def daily(named):
    return named("bill", cron="0 4 * * *", params={"customer": 1})


def test_nothing_runs_again_when_the_records_have_aged_out(daily, client, work_off, reach, row):
    assert len(client.backfill(daily, *days(-30, 0)).runs) == 30
    work_off(daily)
    client.pause(daily)
    reach(NOON + MINUTE)
    reach(NOON + 30 * DAY)
    assert len(client.runs(daily)) == 1
    again = client.backfill(daily, *days(-30, 0), failed=True, unknown=True)
    assert (again.runs, again.already_run, row(daily).succeeded) == ([], 30, 30)
    assert client.why(daily, "2027-02-10T04:00").verdict == "ran"


def test_a_dry_run_says_what_would_run_and_why_not(daily, client, work_off, cli):
    client.update(daily, exclude=["2027-02-28"])
    client.backfill(daily, *days(-4, -3))
    work_off(daily)
    client.backfill(daily, *days(-3, -2))
    work_off(daily, "failed")
    first, last = days(-4, 0)
    shown = cli("schedules", "backfill", daily, "--from", first, "--to", last, "--dry-run").stdout
    assert [line.split(maxsplit=1)[1].split() for line in shown.splitlines()[1:5]] == [
        ["left", "out", "succeeded"],
        ["left", "out", "failed"],
        ["left", "out", "excluded"],
        ["would", "run", "-"],
    ]
    assert len(client.runs(daily)) == 2


def test_a_failure_that_was_made_up_for_cannot_be_retried(daily, client, work_off, reach):
    [failed] = client.backfill(daily, *days(-1, 0)).runs
    work_off(daily, "failed")
    assert client.backfill(daily, *days(-1, 0), failed=True).runs == [f"{failed}r1"]
    work_off(daily)
    client.run_now(daily)
    work_off(daily)
    client.pause(daily)
    reach(NOON + 30 * DAY)
    assert "run again, and succeeded" in client.why(daily, "2027-03-01T04:00").answer
    with pytest.raises(RefusedError, match="has succeeded since"):
        client.retry(failed)


def test_slots_of_a_new_timing_are_not_run_where_the_old_one_ran(daily, client, reach, work_off):
    reach(NOON + 16 * HOUR)
    work_off(daily)
    reach(NOON + DAY)
    client.update(daily, cron="0 5 * * *")
    left_out = client.backfill(daily, *days(0, 1))
    assert (left_out.runs, left_out.unknown, left_out.slots[0].outcome) == ([], 1, "other_timing")


def test_slots_from_before_an_import_or_a_loss_may_have_run(daily, client, cli, store, named):
    exported = cli("export").stdout
    store.client.flushall()
    store.client.hset(store.keys.meta, "clock_frozen_at", NOON)
    cli("import", "-", input=exported)
    store.client.hset(store.keys.meta, "lost_at", NOON - DAY)
    named("synced", cron="0 4 * * *")
    assert client.backfill("bill", *days(-3, 0), dry_run=True).unknown == 3
    assert client.backfill("synced", *days(-3, 0), dry_run=True).unknown == 2


def test_a_slot_that_ran_and_aged_out_during_the_request_is_left_alone(
    daily, client, store, work_off, keep, replica, monkeypatch
):
    write = stored_runs.backfill

    def overtaken(*arguments):
        monkeypatch.setattr(stored_runs, "backfill", write)
        client.backfill(daily, *days(-2, 0))
        work_off(daily)
        keep(max_runs=1)
        replica.tick()
        return write(*arguments)

    monkeypatch.setattr(stored_runs, "backfill", overtaken)
    assert backfills.backfill(store, daily, NOON - 2 * DAY, NOON, Choices()).runs == []


def test_live_slots_go_next_and_none_is_skipped(named, client, reach, worker, work_off):
    id_ = named("poll")
    client.backfill(id_, *(format_instant(NOON - m * MINUTE) for m in (4, 1)))
    slow = worker.start(f"{id_}-{NOON - 4 * MINUTE}")
    reach(NOON + MINUTE)
    reach(NOON + 2 * MINUTE + 50)
    worker.finish(slow)
    delayed = worker.start(f"{id_}-{NOON + MINUTE}")
    reach(NOON + 3 * MINUTE)
    worker.finish(delayed)
    work_off(id_)
    ended = [event.run for event in client.events() if event.type == "run.ended"]
    order = [(slot_of(client.get_run(run)) - NOON) // MINUTE for run in ended]
    assert (order, skips(client, id_)) == ([-4, 1, 2, 3, -3, -2, -1], [])


def test_a_backfill_goes_on_beside_runs_that_outlast_their_period(named, client, reach, worker):
    id_, minute = named("slow"), 0
    past = client.backfill(id_, *(format_instant(NOON - m * MINUTE) for m in (3, 1))).runs
    for _ in range(15):  # Each of the three delays four live runs.
        [run] = [each for each in client.runs(id_, status="pending") if "queue" in each.waiting_for]
        reach(NOON + minute * MINUTE + 30)
        taken = worker.start(run.id)
        for _ in range(3):
            reach(NOON + (minute := minute + 1) * MINUTE)
        worker.finish(taken)
    assert [client.get_run(run).status for run in past] == ["succeeded"] * 3
    assert client.runs(id_, status="pending") == []


def test_nor_where_the_old_one_was_backfilled(daily, client, work_off):
    client.backfill(daily, *days(-5, 0))
    work_off(daily)
    client.update(daily, cron="0 5 * * *")
    again = client.backfill(daily, *days(-9, 0))
    assert (len(again.runs), again.unknown) == (3, 6)


def test_a_history_that_an_earlier_release_trimmed_may_have_held_backfills(daily, client, store):
    client.pause(daily)
    store.client.hset(store.keys.binding + daily, "history_trimmed", 1)
    assert client.backfill(daily, *days(-3, 0)).unknown == 3


def test_a_failure_can_be_run_again_when_its_rerun_has_gone(daily, client, work_off, reach):
    [failed] = client.backfill(daily, *days(-1, 0)).runs
    work_off(daily, "failed")
    client.cancel(client.retry(failed).id)
    client.run_now(daily)
    work_off(daily)
    client.pause(daily)
    reach(NOON + 30 * DAY)
    assert client.backfill(daily, *days(-1, 0), failed=True).runs == [f"{failed}r1"]
