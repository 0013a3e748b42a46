"""The same burst on other schedulers, until all are queued. No worker runs."""

import base64
import json

from rq import Queue

from benchmarks import burst, rivals
from benchmarks.burst import COUNT
from benchmarks.rig import Rig, log_tail, time_when

DUEBELL, _ACTIONS = "Duebell", "Duebell, catalog actions"
PEERS = {
    "rq-cron": ("rq cron", rivals.RQ_CRON),
    "rq-scheduler": ("rq-scheduler", rivals.RQ_SCHEDULER),
    "apscheduler": ("APScheduler", rivals.APSCHEDULER),
    "redbeat": ("celery-redbeat", rivals.REDBEAT),
}
CHARTED = {name: name for name in (DUEBELL, *(name for name, _ in PEERS.values()))}


def peers(server, figures, options):
    count = options.size or COUNT
    chosen = dict(peer for key, peer in PEERS.items() if options.wants(key))
    for _ in range(options.runs):
        # In turns, so that a slow spell of the machine falls on all.
        if options.wants("duebell"):
            figures.add(DUEBELL, burst.rate(server, burst.same_expression(count)), "slots/s")
            figures.add(_ACTIONS, burst.rate_of_actions(server, count), "slots/s")
        for name, scheduler in chosen.items():
            figures.add(name, _rate(server, scheduler, count), "slots/s")
    if chosen and options.wants("duebell"):
        for own in (DUEBELL, _ACTIONS):
            ratio = figures[own] / max(figures[name] for name in chosen)
            figures.target(f"Queueing: {own}, to the fastest peer", ratio, at_least=20)


def dearer(server, figures, options):
    """The bursts that cost Duebell more, in turns with the fastest peer."""
    functions, synced = "Duebell, plain RQ functions", "Duebell, appendfsync always"
    peer = "rq cron, beside these"

    def timed(rig):
        name = "Longest command: fire functions"
        return rig.slow_commands(lambda durations: figures.add(name, max(durations), "ms"))

    for _ in range(2 * options.runs):
        rate = burst.rate(server, burst.same_expression(COUNT), during=timed, **burst.FUNCTION)
        figures.add(functions, rate, "slots/s")
        rate = burst.rate(server, burst.same_expression(COUNT), during=Rig.every_write_synced)
        figures.add(synced, rate, "slots/s")
        figures.add(peer, _rate(server, rivals.RQ_CRON, COUNT), "slots/s")
    for name in (functions, synced):
        figures.target(f"{name}, to rq cron", figures[name] / figures[peer], at_least=15)


def _rate(server, scheduler, count):
    queue = "celery" if scheduler is rivals.REDBEAT else "rq:queue:default"
    with rivals.about_to_fire(server, scheduler, count) as scene:
        rig, process = scene.rig, scene.scheduler
        assert rig.redis.llen(queue) == 0, "jobs before their time"
        took = time_when(lambda: rig.redis.llen(queue) >= count or process.poll()) - scene.due
        assert process.poll() is None, log_tail(process)
        assert sorted(_arguments(rig, queue)) == list(range(count)), "the wrong jobs"
    return count / took


def _arguments(rig, queue):
    if queue == "celery":
        bodies = (json.loads(message)["body"] for message in rig.redis.lrange(queue, 0, -1))
        return [json.loads(base64.b64decode(body))[0][0] for body in bodies]
    return [job.args[0] for job in Queue(connection=rig.store.client).get_jobs()]
