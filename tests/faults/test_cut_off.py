"""A run does no work once another can start in its place, though its worker is out of touch."""

import signal
import time

import pytest

from duebell.replica.fire import LONGEST_SLEEP
from duebell.store.settings import CONSTANTS, LEASE
from duebell_worker.lease import SUSPEND_AFTER
from tests.faults.scene import SLOT, happens, is_alive, is_suspended
from tests.support.story import MINUTE
from tests.support.waiting import eventually

SOON = 2
ONCE = {"agent": "ticking", "cron": "1 * * * *"}


def await_suspension(scene):
    eventually(lambda: is_suspended(scene.first_pid()))


def test_no_step_of_the_stores_clock_makes_a_lease_lapse_before_its_run_is_suspended():
    unnoticed_step = CONSTANTS["amnesty_after"] + LONGEST_SLEEP
    assert min(LEASE - unnoticed_step, CONSTANTS["amnesty"]) >= SUSPEND_AFTER + 3


@pytest.mark.parametrize("fault", ["cut", "silence", "freeze"])
def test_an_attempt_does_no_work_once_its_retry_can_start(scene, client, clock, proxy, fault):
    scene.replica()
    worker = scene.worker(via=proxy, suspend_after=SOON)
    _, run = scene.start_long_run(**ONCE, retries=1)

    worker.send_signal(signal.SIGSTOP) if fault == "freeze" else getattr(proxy, fault)()
    await_suspension(scene)
    scene.worker()
    clock.advance(LEASE + 1, renewing=False)
    scene.await_status(run, "pending")
    clock.advance(MINUTE)
    eventually(lambda: 2 in scene.ticks())

    proxy.restore()
    worker.send_signal(signal.SIGCONT)
    worker.await_event("run_disowned")
    eventually(lambda: not is_alive(scene.first_pid()))
    ticks = scene.ticks()  # Once, since the retry goes on adding to them.
    assert ticks == sorted(ticks)
    assert scene.ends() == []  # Not even its `finally` ran.
    scene.open_gate()
    assert scene.await_status(run, "succeeded").attempt == 2


def test_a_run_goes_on_after_a_restart_of_the_store_and_its_timeout_stands_still(
    scene, client, server
):
    scene.replica()
    worker = scene.worker(suspend_after=SOON)
    _, run = scene.start_long_run(**ONCE, timeout=4)

    server.stop()
    worker.await_event("run_suspended")
    await_suspension(scene)
    time.sleep(3)
    server.start()
    worker.await_event("run_continued")
    scene.open_gate()

    scene.await_status(run, "succeeded")
    assert scene.starts() == [run]
    assert client.logs(run).text.startswith("[duebell: suspended for ")


@pytest.mark.parametrize("fault", ["cut", "freeze"])
def test_a_run_that_stays_cut_off_is_killed_and_lost(scene, proxy, fault):
    scene.replica()
    worker = scene.worker(via=proxy, suspend_after=SOON, kill_after=1)
    _, run = scene.start_long_run(**ONCE)

    worker.send_signal(signal.SIGSTOP) if fault == "freeze" else proxy.cut()
    eventually(lambda: not is_alive(scene.first_pid()))
    proxy.restore()
    worker.send_signal(signal.SIGCONT)

    assert "suspended, and killed after 1s" in scene.await_status(run, "lost").error
    assert scene.ends() == []


@pytest.mark.parametrize("lapsed", [True, False])
def test_a_worker_that_froze_after_taking_a_run_asks_again_before_it_starts(
    scene, clock, proxy, lapsed
):
    scene.replica()
    worker = scene.worker(via=proxy, suspend_after=SOON)
    scene.open_gate()
    run = f"{scene.schedule(**ONCE, when_cut_off='continue')}-{SLOT}"
    taken = proxy.silence_at_next_reply(run.encode())
    clock.freeze(SLOT)
    happens(taken)
    worker.send_signal(signal.SIGSTOP)
    proxy.restore()
    time.sleep(SOON)
    if lapsed:
        clock.advance(LEASE + 1, renewing=False)
        scene.await_status(run, "lost")

    worker.send_signal(signal.SIGCONT)
    worker.await_event("run_disowned" if lapsed else "run_succeeded")
    assert len(worker.events("run_started")) == len(scene.starts()) == (not lapsed)


def test_a_run_that_is_to_continue_works_on_and_is_stopped_with_its_grace(scene, clock, proxy):
    scene.replica()
    worker = scene.worker(via=proxy, suspend_after=SOON)
    _, run = scene.start_long_run(**ONCE, when_cut_off="continue")

    proxy.cut()
    time.sleep(SOON + 0.5)
    ticks = len(scene.ticks())
    eventually(lambda: len(scene.ticks()) > ticks)
    clock.advance(LEASE + 1, renewing=False)
    scene.await_status(run, "lost")

    proxy.restore()
    assert eventually(scene.ends) == [run]
    assert worker.events("run_suspended") == []


def test_a_drain_timeout_kills_a_suspended_run_without_continuing_it(scene, proxy):
    scene.replica()
    worker = scene.worker("--drain-timeout", "1s", via=proxy, suspend_after=SOON)
    scene.start_long_run(**ONCE)

    proxy.cut()
    await_suspension(scene)
    assert worker.stop() == 0
    assert (is_alive(scene.first_pid()), scene.ends()) == (False, [])


@pytest.mark.parametrize("stop_grace", [None, 1])
def test_a_cancelled_run_has_its_grace(scene, client, stop_grace):
    scene.replica()
    scene.worker()
    _, run = scene.start_long_run(**ONCE, params={"stubborn": True}, stop_grace=stop_grace)

    client.cancel(run)
    assert eventually(scene.signals) == ["TERM"]
    if stop_grace is None:
        time.sleep(6)
        scene.open_gate()
    scene.await_status(run, "cancelled")
    assert scene.ends() == ([] if stop_grace else [run])
