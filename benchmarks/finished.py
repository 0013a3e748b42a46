"""Many schedules due in one second: from that instant until all their jobs have finished."""

from benchmarks import rivals
from benchmarks.burst import COUNT
from benchmarks.own import fresh_duebell
from benchmarks.rig import sleep_until

_DUEBELL = "Duebell"
PEERS = {
    "docket": ("docket", rivals.DOCKET_SCHEDULES, rivals.DOCKET),
    "apscheduler": ("APScheduler + Dramatiq", rivals.APSCHEDULER_TO_DRAMATIQ, rivals.DRAMATIQ),
    "redbeat": ("redbeat + Celery", rivals.REDBEAT, rivals.CELERY),
    "rq-cron": ("rq cron + SimpleWorker", rivals.RQ_CRON, rivals.RQ),
}
CHARTED = {name: f"Finished: {name}" for name in (_DUEBELL, *(peer[0] for peer in PEERS.values()))}


def all_finished(server, figures, options):
    count = options.size or COUNT
    chosen = [peer for key, peer in PEERS.items() if options.wants(key)]

    def add(name, outcome, due):
        figures.add(CHARTED[name], outcome.ended - due, "s", shortfall=outcome.shortfall)

    for _ in range(options.runs):
        # In turns, so that a slow spell of the machine falls on all.
        if options.wants("duebell"):
            add(_DUEBELL, *burst_on_duebell(server, count, options))
        for name, scheduler, queue in chosen:
            with rivals.about_to_fire(server, scheduler, count, queue) as scene:
                add(name, scene.finish(options.timeout), scene.due)
    if chosen and options.wants("duebell"):
        own = CHARTED[_DUEBELL]
        fastest = min((CHARTED[name] for name, *_ in chosen), key=figures.__getitem__)
        name, ratio = "Finished: fastest peer's time, to Duebell's", figures[fastest] / figures[own]
        figures.target(name, ratio, at_least=2, of=(own, fastest))


def burst_on_duebell(server, count, options):
    with fresh_duebell(server, count) as duebell:
        worker, replica = duebell.start_worker(options.concurrency), duebell.start_replica()
        duebell.create()
        worker.await_event("worker_ready")
        replica.await_event("replica_started")
        # Time for the pages' process to start, and for the replica to read ahead as it would.
        due = duebell.due_in(2.5 + count / 33_000)
        sleep_until(due - 0.01)
        assert not duebell.tally.ran(), "runs before their time"
        return duebell.finish(options.timeout), due
