import pytest

from duebell.notation.instants import format_instant
from tests.support.story import DAY, HOUR, MINUTE, NOON, next_due


@pytest.fixture
def why(client):
    def why(binding_id, at=None):
        explanation = client.why(binding_id, at and format_instant(at))
        return f"{explanation.verdict}: {explanation.answer}"

    return why


def test_it_ran_how_late_where_and_with_what_result(create, reach, clock, worker, why):
    id_ = create("@hourly")
    reach(NOON + HOUR)
    clock.advance(2)
    claim = worker.start(f"{id_}-{NOON + HOUR}")
    start = f"The slot at 2027-03-01T13:00:00Z started 2.00s after it was due, on {worker.name}"
    assert why(id_) == f"running: {start}, and is still running."
    clock.advance(90)
    worker.finish(claim, "failed", "disk full")
    expected = f"ran: {start}, and failed after 1m30s: disk full."
    assert why(id_) == why(id_, NOON + HOUR + 59) == expected

    reach(NOON + 8 * DAY)
    assert why(id_, NOON + HOUR) == expected, "history outlives the run"


def test_it_was_skipped_behind_a_run_that_waits_for_a_worker(create, reach, worker, why):
    id_ = create()
    for minute in (1, 2, 3, 4):
        reach(NOON + minute * MINUTE)
    worker.leave()
    assert why(id_, NOON + 180) == (
        "skipped: The slot at 2027-03-01T12:03:00Z was skipped, "
        f"because run {id_}-{NOON + 60} had not finished."
    )
    assert why(id_, NOON + 60).startswith("waiting: ")
    assert "no worker serves agent job" in why(id_, NOON + 60)


def test_no_replica_was_up(create, reach, clock, why):
    id_ = create("@hourly", catchup="skip")
    reach(NOON + MINUTE)
    clock.freeze(NOON + 3 * HOUR + MINUTE, outage=True)
    assert "is overdue: no replica has worked since 2027-03-01T12:01:00Z" in why(id_)
    reach(NOON + 3 * HOUR + MINUTE, outage=True)
    assert why(id_, NOON + 2 * HOUR) == (
        "no_replica: The slot at 2027-03-01T14:00:00Z was missed: "
        "no replica was working from 2027-03-01T12:01:00Z to 2027-03-01T15:01:00Z."
    )


def test_it_was_paused(create, reach, client, why):
    id_ = create("@hourly")
    reach(NOON + MINUTE)
    client.pause(id_)
    reach(NOON + 2 * HOUR + MINUTE)
    assert "has been paused since 2027-03-01T12:01:00Z" in why(id_)
    client.resume(id_)
    assert why(id_, NOON + HOUR) == (
        "paused: The slot at 2027-03-01T13:00:00Z did not fire: "
        "the binding was paused from 2027-03-01T12:01:00Z to 2027-03-01T14:01:00Z."
    )


def test_no_worker_served_its_agent(create, reach, worker, why):
    id_ = create("@hourly", catchup="skip")
    worker.leave()
    reach(NOON + HOUR)
    assert why(id_).startswith("unserved: ")
    worker.serve("job")
    reach(NOON + HOUR + MINUTE)
    assert why(id_).endswith("no worker served the agent until 2027-03-01T13:01:00Z.")


def test_its_date_is_excluded(create, reach, why):
    id_ = create("0 12 * * *", exclude=["2027-03-02"])
    assert why(id_, NOON + DAY).startswith("excluded: ")
    reach(NOON + DAY)
    assert why(id_).endswith("was skipped, because its date is excluded.")


@pytest.mark.parametrize(
    ("at", "answer"),
    [
        (NOON + 90 * MINUTE, "is no slot. The nearest are 2027-03-01T13:00:00Z and 2027-03-01T14"),
        (NOON - HOUR, "is before the binding was created"),
        (NOON - HOUR, "was created, at 2027-03-01T12:00:00Z. Its first slot is 2027-03-01T13:00"),
        (NOON + HOUR, "is still to come; it is due in 1h"),
        (NOON + 3 * DAY, "lies outside the binding's start_at and end_at"),
    ],
)
def test_instants_at_which_nothing_happened(create, why, at, answer):
    assert answer in why(create("@hourly", end_at="2027-03-02"), at)


def test_history_still_answers_after_a_lost_record_is_created_again(create, reach, server, why):
    id_ = create()
    server.redis.delete(f"duebell:binding:{id_}")
    reach(NOON + MINUTE)
    reach(NOON + HOUR)
    create()
    assert why(id_, NOON + 5 * MINUTE).startswith("disabled: ")


def test_an_imported_interval_had_no_slot_before_its_import(cli, client, why):
    line = '{"agent": "job", "every": 3600, "anchor": "2027-01-01T00:00:00Z"}'
    cli("import", "-", input=f'{{"duebell_export": 1}}\n{line}\n{{"end": true}}\n')
    assert why(client.schedules()[0].binding_id, NOON - HOUR).startswith("no_slot: ")


def test_jitter_is_not_lateness(create, reach, client, worker, why):
    id_ = create("@daily", jitter="6h")
    due, slot = next_due(client, id_), NOON + 12 * HOUR
    assert due > slot + MINUTE
    reach(due)
    worker.complete(f"{id_}-{slot}")
    assert "later by its jitter, started 0.00s after it was due" in why(id_)
    assert why(id_, due) == why(id_, slot) == why(id_)


def test_a_later_start_is_named_as_a_retry(create, reach, worker, why):
    id_ = create("@hourly", retries=1)
    reach(NOON + HOUR)
    worker.complete(f"{id_}-{NOON + HOUR}", "failed")
    reach(NOON + HOUR + 10)
    worker.complete(f"{id_}-{NOON + HOUR}")
    answer = why(id_)
    assert "started attempt 2, 10.00s after it was due" in answer
    reach(NOON + 8 * DAY)
    assert why(id_, NOON + HOUR) == answer


def test_a_binding_past_its_end_names_no_coming_slot(create, why):
    answer = why(create("@hourly", end_at="2027-03-02"), NOON + 3 * DAY + 30 * MINUTE)
    assert answer.endswith("is no slot: the binding's end_at is 2027-03-02T23:59:59Z.")


def test_the_nearest_slot_of_an_interval_is_never_its_creation(create, why):
    id_ = create(None, every="14d", start_at="2027-03-09T09:00")
    assert why(id_, NOON + 8 * DAY - 3 * HOUR) == (
        "no_slot: 2027-03-09T09:00:00Z is no slot. The nearest is 2027-03-15T12:00:00Z."
    )
    assert why(create(None, every="1d"), NOON + 30) == (
        "no_slot: 2027-03-01T12:00:30Z is no slot. The nearest is 2027-03-02T12:00:00Z."
    )


@pytest.mark.parametrize(
    ("policy", "day", "nearest"),
    [
        ({}, 0, "is 2027-03-02T00:00:00Z"),
        ({"start_at": "2027-03-10"}, 3, "is 2027-03-10T00:00:00Z"),
        ({"end_at": "2027-03-04"}, 3, "is 2027-03-04T00:00:00Z"),
        (
            {"exclude": ["2027-03-04"]},
            3,
            "are 2027-03-04T00:00:00Z (excluded) and 2027-03-05T00:00:00Z",
        ),
    ],
)
def test_the_nearest_slots_are_the_bindings_own(create, why, policy, day, nearest):
    answer = why(create("@daily", **policy), NOON + day * DAY + HOUR)
    assert answer.endswith(f"is no slot. The nearest {nearest}.")
