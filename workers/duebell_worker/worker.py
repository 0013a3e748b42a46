"""A worker process: one loop that follows every child, and one exchange for many runs."""

import gc
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from math import inf

import structlog

from duebell.errors import DuebellError, InvalidError
from duebell.errors.suggestions import did_you_mean
from duebell.store import members
from duebell.store.attempts import MOST_AT_ONCE, Exchange, Job
from duebell.store.handle import Store
from duebell_worker.active_attempts import ActiveAttempts
from duebell_worker.heartbeat import Heartbeat
from duebell_worker.listener import Listener
from duebell_worker.options import WorkerOptions
from duebell_worker.priority_rotation import PriorityRotation
from duebell_worker.run_log import RunLog
from duebell_worker.runner import Runner
from duebell_worker.runner.keeper import suspension
from duebell_worker.store_health import STORE_ERRORS, StoreHealth

log = structlog.get_logger()

# How often timeouts are checked and output is sent.
_SUPERVISE_EVERY = 0.25
# An exchange costs as much as two of the runs in it, so it waits for those that have just begun.
_LINGER = 0.001
_NEAR_STORE = 0.005  # Seconds for an exchange.
_LEAST_BATCH = 4


class Worker:
    def __init__(self, store: Store, options: WorkerOptions) -> None:
        self._store, self._options = store, options
        member = replace(
            members.this_process("worker"),
            labels=dict(options.labels),
            engines=options.engines,
            concurrency=options.runner.concurrency,
            application=options.application,
        )
        self._name = member.name
        self._runner, self._rotation = Runner(options.runner), PriorityRotation()
        self._store_health = health = StoreHealth()
        self._run_log = RunLog(member.name, echo_output=options.echo_output)
        self._attempts = self._make_attempts()
        self._heartbeat = Heartbeat(store, member, options, self._attempts, self._run_log, health)
        self._listener = Listener(store, self._runner.wake)
        self._imported: list[str] | None = None
        self._exchanges = Exchange(store, member.name, options.wait_replicas)
        self._has_backlog = False  # As of the last exchange.
        self._in_doubt = False  # An exchange that got no answer may have taken runs.
        self._draining = self._halting = False
        self._halt_at: float | None = None
        self._crash: Exception | None = None
        self.announced = threading.Event()  # The first heartbeat has been tried.

    def _make_attempts(self) -> ActiveAttempts:
        common = self._store, self._runner, self._run_log
        if not self._options.kubernetes_namespaces:
            return ActiveAttempts(*common)
        try:
            from duebell_worker.kubernetes.attempts import AttemptsWithPods
        except ImportError:
            raise InvalidError(
                "--kubernetes-namespace needs an extra: pip install '.[kubernetes]' in a clone."
            ) from None
        return AttemptsWithPods(
            *common, self._options, self._store_health, self._name, lambda: self._heartbeat.stores
        )

    def drain(self) -> None:
        """Take no more runs, and exit when the present ones have ended. For any thread."""
        self._draining = True
        self._runner.wake()

    def halt(self) -> None:
        """Also stop the present runs, which are then lost."""
        self._halting = True
        self.drain()

    def run(self) -> None:
        with self._runner, closing(self._attempts):
            _refuse_unknown(self._options.agents, self._runner.agents())
            log.info(
                "worker_started",
                worker=self._name,
                store=self._store.address,
                application=self._options.application,
                agents=self._offer_agents(),
                labels=dict(self._options.labels),
                concurrency=self._options.runner.concurrency,
            )
            thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
            thread.start()
            gc.freeze()  # Or each full collection would walk all that the imports made.
            try:
                self._work()
            finally:
                self._heartbeat.leave()
                if self._store_health.usable:
                    thread.join()
                log.info("worker_stopped", worker=self._name)
        if isinstance(self._crash, DuebellError):
            raise self._crash
        if self._crash:
            raise DuebellError("The worker stopped after the unexpected error logged above.")

    def _beat(self) -> None:
        def after_each() -> None:
            self.announced.set()
            self._runner.wake()

        try:
            self._heartbeat.beat(after_each)
        except Exception as error:
            # With no heartbeat the worker cannot go on, so it makes way for a new one.
            if not isinstance(error, DuebellError):
                log.exception("worker_crashed", worker=self._name)
            self._crash = error
            self.halt()

    def _work(self) -> None:
        attempts, supervise_at = self._attempts, 0.0
        while not (self._draining and self._may_exit()):
            now = time.monotonic()
            if now >= supervise_at or (self._draining and self._halt_at is None):
                supervise_at = now + _SUPERVISE_EVERY
                self._supervise(now)
            if self._needs_exchange():
                self._exchange(now)
            if not (attempts.ready and self._needs_exchange()):
                self._start_taken()
                if idle := not self._needs_exchange():
                    self._run_log.write()
                attempts.follow(self._runner.poll(supervise_at - now if idle else 0))
        self._run_log.write()

    def _start_taken(self) -> None:
        """Start what was taken. If an exchange can be sent first, this is done while it is away."""
        attempts = self._attempts
        try:
            attempts.start_ready(store_usable=self._store_health.usable)
        except STORE_ERRORS as error:
            self._store_health.failed(error)
        while attempts.started_within(_LINGER):
            attempts.follow(self._runner.poll(_LINGER))

    def _supervise(self, now: float) -> None:
        if self._draining and self._halt_at is None:
            log.info("worker_draining", running=len(self._attempts.running))
            self._halt_at = now + (self._options.drain_timeout or inf)
            self._heartbeat.drain()
            self._attempts.drain()
        if self._halt_at is not None and now >= self._halt_at:
            self._halting = True
        # A worker that cannot log in must not replace one that can. A later outage is sat out.
        if self._options.health_file and self._store_health.has_answered:
            self._options.health_file.touch()
        if self._runner.agents() is not self._imported:
            self._offer_agents()
        self._attempts.supervise(halting=self._halting)

    def _offer_agents(self) -> list[str]:
        self._imported = imported = self._runner.agents()
        served = [name for name in imported if name in (self._options.agents or imported)]
        if missing := [name for name in self._options.agents if name not in imported]:
            log.warning("agents_missing", agents=missing, detail="The new code lacks them.")
        if self._options.only_constrained and not (served or self._options.labels):
            detail = "With --only-constrained, it needs a --label or an agent."
            log.warning("worker_serves_nothing", detail=detail)
        self._heartbeat.serve({name: self._runner.signatures[name] for name in served})
        return served

    def _wanted(self) -> int:
        if self._draining or self._heartbeat.suspended:
            return 0
        return min(self._attempts.free(), MOST_AT_ONCE)

    def _needs_exchange(self) -> bool:
        """Whether an exchange would do anything. If not, the listener may have to wait."""
        listener, rotation, queues = self._listener, self._rotation, self._heartbeat.queues
        rotation.serve(queues)
        if listener.failed:
            listener.failed = False
            rotation.look_again()
        wanted = self._store_health.usable and self._wanted()
        listener.listen_on(queues if wanted and rotation.all_empty else ())
        return self._store_health.usable and bool(
            self._attempts.to_report
            or listener.popped
            or self._in_doubt
            or (wanted and not rotation.all_empty)
        )

    def _exchange(self, now: float) -> None:
        attempts, listener = self._attempts, self._listener
        popped, wanted = list(listener.popped), self._wanted()
        # With the places in two halves, one half works while the store records and refills the
        # other. That pays only for short runs, from a store that is near and has more.
        if self._has_backlog and wanted >= 2 * _LEAST_BATCH:
            wanted = min(wanted, (self._options.runner.concurrency + 1) // 2)
        reports = attempts.reports()
        for job in popped:
            self._rotation.has_jobs(job.queue)
        # While the listener waits, the next job to arrive is its.
        asking = wanted and not (listener.waiting and self._rotation.all_empty)
        first, *then = (asking and self._rotation.offer(wanted, now)) or [[]]
        self._in_doubt, sent_at = True, suspension.now()
        try:
            answer = self._exchanges.send(
                reports.values(),
                wanted=wanted,
                popped=popped,
                queues=first,
                then=then,
                meanwhile=self._start_taken,
            )
        except STORE_ERRORS as error:
            self._store_health.failed(error)
            return
        self._in_doubt = False
        if wanted:
            near = time.monotonic() - now < _NEAR_STORE and not answer.replicas
            self._has_backlog = near and len(answer.taken) == wanted
        self._store_health.note_replicas(answer)
        for _ in popped:
            listener.popped.popleft()
        if answer.visited or any(answer.visited_then):
            self._rotation.taken([answer.visited, *answer.visited_then], answer.empty)
        # A primary drops a replica that has stalled, but a fixed number of them may never come.
        endless = self._draining and bool(self._options.wait_replicas)
        impatient = answer.replicated is False and (self._halting or endless)
        attempts.settle(reports, answer, sent_at, impatient=impatient)
        self._refuse(answer.foreign)

    def _refuse(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            log.error("job_refused", job_id=job.id, cause="It is not one of Duebell's.")
            if registration := self._heartbeat.registration:
                with suppress(*STORE_ERRORS):
                    registration.refuse(*job)

    def _may_exit(self) -> bool:
        """While the store is away, only a result is worth holding up a drain for."""
        attempts, listener = self._attempts, self._listener
        if self._halt_at is None or attempts.running:
            return False
        if not self._store_health.usable:
            return self._halting or not attempts.owes_results
        return attempts.empty and not (listener.waiting or listener.popped or self._in_doubt)


def _refuse_unknown(wanted: Sequence[str], imported: Sequence[str]) -> None:
    for name in wanted:
        if name not in imported:
            raise InvalidError(
                f"No imported module defines agent {name[:100]!r}.{did_you_mean(name, imported)} "
                "Check --agent and --import."
            )
