"""Short stories of steps and gaps in time, told through the state machine and its model."""

import pytest

from tests.integration.model.choices import START, Action, instant
from tests.integration.model.timetable import Rules

MINUTELY = "* * * * *"


@pytest.mark.parametrize(
    "changed",
    [
        Action("30 * * * * *", Rules(), "a"),
        Action(MINUTELY, Rules(jitter=25), "a"),
        Action(MINUTELY, Rules(end_at=START + 1000), "a"),
    ],
    ids=["expression", "jitter", "bounds"],
)
def test_a_schedule_changed_after_a_step_back_lists_a_slot_that_will_fire(machine, changed):
    machine.apply("first", Action(MINUTELY, Rules(), "a"))
    machine.keep_time(2)
    machine.step_back(130, slot_keys_expired=False)
    machine.apply("first", changed)
    machine.store_and_model_agree()


@pytest.mark.parametrize("until_firing", [50, 130])
def test_a_slot_is_not_missed_because_an_outage_once_covered_its_instant(machine, until_firing):
    machine.outage(140)
    machine.step_back(130, slot_keys_expired=False)
    machine.create(MINUTELY, Rules())
    machine.pass_time(until_firing, renewing=True, then_fire=True)
    machine.store_and_model_agree()


@pytest.mark.parametrize("slot_keys_expired", [False, True])
def test_a_binding_made_anew_repeats_no_run_and_drops_no_slot(machine, slot_keys_expired):
    machine.create(MINUTELY, Rules())
    machine.keep_time(2)
    machine.complete(0, "succeeded")
    machine.delete(0)
    machine.step_back(70, slot_keys_expired)
    machine.create(MINUTELY, Rules())
    machine.keep_time(2)
    machine.store_and_model_agree()


def test_slots_are_only_late_if_an_outage_ends_within_the_grace_of_the_latest(machine):
    machine.create(MINUTELY, Rules())
    machine.pass_time(130, renewing=True, then_fire=False)
    machine.outage(60)
    machine.fire()
    machine.store_and_model_agree()


@pytest.mark.parametrize("stop", [("pause", 0), ("freeze", None)])
def test_a_timing_set_after_a_step_back_is_paused_from_then(story, client, stop):
    story("put", "first", "*/2 * * * *", Rules())
    story("pass_time", 100, True, True)
    story(*stop)
    story("step_back", 100, False)
    story("put", "first", "30 * * * * *", Rules())
    story("keep_time", 3)
    [row] = client.report(instant(START), instant(START + 180))
    assert (row.paused, row.unknown) == (3, 0)


def test_a_binding_that_returns_after_a_step_back_is_paused_from_then(story, client):
    action = Action(MINUTELY, Rules(), "a")
    story("apply", "first", action)
    story("pause", 0)
    story("apply", "first", None)
    story("step_back", 130, False)
    story("apply", "first", action)
    story("keep_time", 2)
    [row] = client.report(instant(START - 130), instant(START - 10))
    assert (row.paused, row.unknown) == (2, 0)
