from tests.integration.model.choices import START, instant
from tests.integration.model.timetable import Rules
from tests.support.story import MINUTE, NOON


def test_a_pause_takes_in_a_slot_that_was_waiting_out_its_jitter(client, clock):
    clock.freeze(NOON)
    binding = client.create("job", cron="* * * * *", jitter=50, force=True).binding
    slot = NOON + MINUTE
    assert binding.next_due.timestamp() > slot + 1
    clock.freeze(slot + 1)
    client.pause(binding.binding_id)
    clock.advance(3 * MINUTE)
    client.resume(binding.binding_id)
    assert client.why(binding.binding_id, "2027-03-01T12:01:00Z").verdict == "paused"


def test_a_slot_that_outlasts_a_pause_and_is_then_excluded_counts_once(story, client):
    story("put", "first", "* * * * *", Rules(jitter=50, calendar="office"))
    story("pass_time", MINUTE + 1, True, True)
    story("pause", 0)
    story("resume", 0)
    story("edit_calendar", ("2027-03-01",), 0, False)
    [row] = client.report(instant(START), instant(START + MINUTE + 1))
    assert (row.slots, row.skipped) == (1, {"excluded": 1})
