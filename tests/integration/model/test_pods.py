"""Corners of the kubernetes engine that a short random search may miss."""

import pytest

from tests.integration.model.choices import BROKEN, Action
from tests.integration.model.timetable import Rules

MINUTELY = "* * * * *"
ALONE = Rules(retries=2, retry_backoff=20, group="g", group_limit=1)


@pytest.fixture
def taken(story):
    """The one pod that the group allows has been taken, and another waits in line."""
    story("apply_catalog", {name: Action(MINUTELY, ALONE, "pod") for name in ("first", "second")})
    story("keep_time", 1)
    story("take_queued", 0, False)


def lapse(story):
    story("pass_time", 70, False, True)
    story("expire")


def started(client):
    [run] = [run for run in client.runs() if run.started_at]
    return run


def test_a_pod_blocks_its_binding_and_group_until_a_worker_sees_it_end(taken, story, client):
    story("record_job", 0)
    for _ in range(3):
        lapse(story)
    run = started(client)
    assert (run.status, run.worker, len(client.runs())) == ("running", None, 2)
    assert run.waiting_for.startswith("no worker follows its pod")
    story("take_over")
    story("hand_over", 0)
    story("take_over")
    story("finish", 0, "succeeded")
    assert (started(client).attempt, started(client).waiting_for) == (1, None)
    story("start_pod", 0, ALONE, True, False)


@pytest.mark.parametrize("leave", [lapse, lambda story: story("hand_over", 0)])
def test_a_run_without_a_job_is_queued_again_and_spends_no_retry(taken, story, machine, leave):
    leave(story)
    assert [run.attempt for run in machine.queued()] == [1]


@pytest.mark.parametrize("leave", [lapse, lambda story: story("hand_over", 0)])
def test_a_run_without_a_job_obeys_a_limit_that_was_lowered_meanwhile(story, machine, leave):
    def limit_both(limit):
        action = Action(MINUTELY, Rules(group="g", group_limit=limit), "pod")
        story("apply_catalog", {"first": action, "second": action})

    limit_both(2)
    story("keep_time", 1)
    story("take_queued", 0, False)
    story("start_pod", 0, ALONE, True, False)
    limit_both(1)
    leave(story)
    assert (len(machine.runs("pending")), machine.queued()) == (1, [])


@pytest.mark.parametrize("leave", [lapse, lambda story: story("hand_over", 0)])
def test_a_run_without_a_job_obeys_an_overlap_rule_that_was_set_meanwhile(story, machine, leave):
    story("apply", "first", Action(MINUTELY, Rules(overlap="allow"), "pod"))
    story("keep_time", 2)
    story("take_queued", 0, False)
    story("start_pod", 0, ALONE, True, False)
    story("apply", "first", Action(MINUTELY, Rules(overlap="skip"), "pod"))
    leave(story)
    assert (len(machine.runs("pending")), machine.queued()) == (1, [])
    story("take_over")
    story("finish", -1, "succeeded")
    assert len(machine.queued()) == 1


def test_the_next_attempt_does_not_inherit_the_job(taken, story, machine):
    story("record_job", 0)
    story("finish", 0, "failed")
    story("complete", 0, "succeeded")
    story("pass_time", 20, True, False)
    story("release_retries")
    story("take_queued", 0, True)
    story("hand_over", 0)
    assert [run.attempt for run in machine.queued()] == [2]


@pytest.mark.parametrize("has_job", [False, True])
@pytest.mark.parametrize(
    "now",
    [
        None,
        Action(BROKEN, ALONE, "pod"),
        Action(MINUTELY, ALONE, "a"),
        Action(MINUTELY, Rules(group="h", group_limit=1), "pod"),
    ],
)
def test_an_apply_under_a_pod_that_then_loses_its_worker(taken, story, client, has_job, now):
    if has_job:
        story("record_job", 0)
    story("apply_catalog", {"first": now, "second": now} if now else {})
    lapse(story)
    assert any(run.status == "running" for run in client.runs()) == has_job
    if has_job:
        story("take_over")
        story("finish", 0, "failed")


def test_a_cancel_waits_for_the_pod_unless_it_is_abandoned(taken, story, machine, client):
    story("record_job", 0)
    lapse(story)
    story("cancel", [run.unattended for run in machine.runs("pending", "running")].index(True))
    lapse(story)
    assert (started(client).status, started(client).stopping) == ("running", True)
    story("abandon", 0)
    assert (started(client).status, len(machine.queued())) == ("lost", 1)
