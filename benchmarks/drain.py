"""Empty jobs that are already queued: from the first one's start until the last has finished."""

from benchmarks import finished, rivals
from benchmarks.burst import COUNT
from benchmarks.own import fresh_duebell
from benchmarks.rig import time_when

_EIGHT, _MIXED, _TREE = "Duebell, concurrency 8", "Duebell, 50 agents mixed", "The other tree"
_PRINTING, _SHORT_BURST = "printing a line and returning a value", 4000
# A name, the concurrency, and what sets the agents apart.
OWN = {
    "duebell-8": (_EIGHT, 8, {}),
    "duebell-4": ("Duebell, concurrency 4", 4, {}),
    "duebell-mixed": (_MIXED, 8, {"agents": 50}),
    "duebell-prints": (f"Duebell, {_PRINTING}", 8, {"prints": True}),
    "duebell-tree": (_TREE, 8, {}),
    "duebell-tree-prints": (f"{_TREE}, {_PRINTING}", 8, {"prints": True}),
}
PEERS = {
    "dramatiq": ("Dramatiq", rivals.DRAMATIQ),
    "docket": ("docket", rivals.DOCKET),
    "celery": ("Celery", rivals.CELERY),
}


def empty_jobs(server, figures, options):
    count = options.size or COUNT
    for _ in range(options.runs):
        # In turns, so that a slow spell of the machine falls on all.
        for key, (name, concurrency, agents) in OWN.items():
            tree = options.tree if "tree" in key else None
            if options.wants(key) and (tree or "tree" not in key):
                with fresh_duebell(server, count, tree=tree, **agents) as duebell:
                    _own(duebell, figures, name, concurrency, options.timeout)
        for key, (name, queue) in PEERS.items():
            if options.wants(key):
                _add_rate(figures, name, rivals.drain(server, queue, count, options.timeout))
    _compare(figures)


def while_fired(server, figures, options):
    """Duebell fires the burst as it works on it. Dramatiq has no scheduler, and finds it queued."""
    count, own, peer = options.size or _SHORT_BURST, "Duebell, while firing", "Dramatiq, beside it"
    for _ in range(3 * options.runs):  # They are brief, and so at the mercy of the machine.
        _add_rate(figures, own, finished.burst_on_duebell(server, count, options)[0])
        _add_rate(figures, peer, rivals.drain(server, rivals.DRAMATIQ, count, options.timeout))
    pair = (_rate(own), _rate(peer))
    ratio = figures[pair[0]] / figures[pair[1]]
    figures.target("Drain while firing: Duebell, to Dramatiq", ratio, at_least=1, of=pair)


def _own(duebell, figures, name, concurrency, timeout):
    rig, count = duebell.rig, duebell.count
    replica = duebell.start_replica(pages=False)
    duebell.create()
    duebell.promise_a_worker()
    replica.await_event("replica_started")
    idle = rig.cpu_seconds()
    duebell.due_in(2 + count / 33_000)  # Time for the replica to read ahead, as it would.
    time_when(lambda: rig.count("fired") >= count, poll=0.05)  # Seldom: the store pays for it.
    queued = rig.cpu_seconds()
    duebell.start_worker(concurrency)
    outcome = duebell.finish(timeout)
    firing, running = (queued - idle) / count, (rig.cpu_seconds() - queued) / outcome.finished
    _add_rate(figures, name, outcome)
    if name in (_EIGHT, _TREE):
        for part, seconds in {"firing": firing, "running": running}.items():
            figures.add(_cpu(name, part), seconds * 1e6, "µs")
    figures.add(_cpu(name), (firing + running) * 1e6, "µs", shortfall=outcome.shortfall)


def _add_rate(figures, name, outcome):
    figures.add(_rate(name), outcome.rate, "jobs/s", shortfall=outcome.shortfall)


def _compare(figures):
    own = _rate(_EIGHT)
    if own not in figures:
        return
    if peers := [_rate(name) for name, _ in PEERS.values() if _rate(name) in figures]:
        pair = (own, max(peers, key=figures.__getitem__))
        ratio = figures[own] / figures[pair[1]]
        figures.target("Drain: Duebell, to the fastest peer", ratio, at_least=1, of=pair)
    if (mixed := _rate(_MIXED)) in figures:
        ratio = figures[own] / figures[mixed]
        figures.target("Drain: time of 50 agents, to one", ratio, at_most=2, of=(own, mixed))


def _rate(name):
    return f"Drain: {name}"


def _cpu(name, part="all in"):
    return f"Store's CPU per run, {part}: {name}"
