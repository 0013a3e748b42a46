"""The attempts that a worker has taken: starting, following and stopping them."""

from math import inf

import structlog

from duebell.errors import InvalidError
from duebell.notation.durations import format_duration
from duebell.runs.retries import Ending
from duebell.store.attempts import MOST_AT_ONCE, Answer, Assignment, Report
from duebell.store.handle import Store
from duebell_worker import lease
from duebell_worker.attempt import Attempt
from duebell_worker.run_log import RunLog
from duebell_worker.runner import Runner, Update
from duebell_worker.runner.keeper import suspension
from duebell_worker.runner.tasks import Task
from duebell_worker.tasks import build_task, needs_store

log = structlog.get_logger()

_MOST_OUTPUT_AT_ONCE = 1024 * 1024
_HALTED = Ending("lost", "Its worker was shut down before the run had finished.")
_DISOWNED = Ending("lost", "Its lease had lapsed.")
_UNREPLICATED = Ending(
    "lost", "Its worker was shut down while waiting for the store's replicas. It never started."
)
_CUT_OFF = Ending(
    "lost",
    "Its worker had lost touch with the store, so it was suspended, "
    f"and killed after {format_duration(int(lease.KILL_AFTER))}.",
)


class ActiveAttempts:
    def __init__(self, store: Store, runner: Runner, run_log: RunLog) -> None:
        self._store, self._runner, self._run_log = store, runner, run_log
        # They may not be ours: a failover could still forget it, or their deadline has passed.
        self._unconfirmed: dict[str, Attempt] = {}
        self.ready: dict[str, Attempt] = {}
        self.running: dict[str, Attempt] = {}
        self.to_report: dict[Attempt, None] = {}

    def close(self) -> None:
        """Once the worker's loop has ended."""

    def drain(self) -> None:
        self._runner.announce_drain()

    @property
    def empty(self) -> bool:
        return not (self.running or self.to_report or self.ready or self._unconfirmed)

    @property
    def owes_results(self) -> bool:
        """A run that is lost needs no report: its lease lapses."""
        endings = (a.ending for a in self.to_report if a.started_at is not None)
        return any(ending and ending.status != "lost" for ending in endings)

    def free(self) -> int:
        return max(self._runner.free() - len(self.ready) - len(self._unconfirmed), 0)

    def start_ready(self, *, store_usable: bool) -> None:
        """A run that needs more from the store, while that is away, waits for a later call."""
        for run_id, attempt in list(self.ready.items()):
            assignment = attempt.assignment
            if earlier := self.running.get(run_id):
                self._disown(earlier)
                continue
            if not store_usable and needs_store(assignment):
                continue
            try:
                task = build_task(self._store, assignment)
            except InvalidError as error:
                self._end(attempt, Ending("failed", str(error)))
                continue
            del self.ready[run_id]
            if (now := suspension.now()) >= attempt.deadline:
                self._unconfirmed[run_id], self.to_report[attempt] = attempt, None
                continue
            try:
                self._start(attempt, task)
            except InvalidError as error:
                self._end(attempt, Ending("failed", str(error)))
                continue
            self.running[run_id], attempt.wait_logged = attempt, False
            attempt.begin(now)
            self._run_log.started(assignment)
            if attempt.assigned:
                self.to_report[attempt] = None

    def _new_attempt(self, assignment: Assignment, now: float, *, assigned: bool) -> Attempt:
        return Attempt(assignment, now, assigned=assigned)

    def _start(self, attempt: Attempt, task: Task) -> None:
        """Raises InvalidError if this worker refuses the task."""
        self._runner.start(task, attempt.deadline if attempt.suspends else inf)

    def started_within(self, age: float) -> bool:
        """Whether a run in progress was started less than so many seconds ago."""
        newest = next(reversed(self.running.values()), None)
        return newest is not None and (newest.started_at or 0) > suspension.now() - age

    def follow(self, updates: list[Update]) -> None:
        for run_id, output, outcome, began, cut_off, progress in updates:
            attempt = self.running[run_id]
            if began:  # The wait for a process does not count toward its timeout.
                attempt.begin(suspension.now())
            if output:
                attempt.add_output(output)
            if progress:
                attempt.progress = progress
            if self._run_log.echo_output:
                self._run_log.output(run_id, output, last=outcome is not None)
            if outcome is None:
                continue
            del self.running[run_id]
            if cut_off:
                attempt.forced_ending = attempt.forced_ending or _CUT_OFF
                log.warning("run_cut_off", run_id=run_id, detail=_CUT_OFF.error)
            if outcome.unfit and not attempt.forced_ending:
                digest, _ = self._runner.signatures[attempt.assignment.target or ""]
                attempt.end(Ending("declined", outcome.error, signature=digest))
            else:
                attempt.end_with(outcome)
            if not attempt.disowned:
                self.to_report[attempt] = None

    def supervise(self, *, halting: bool) -> None:
        now = suspension.now()
        for attempt in (*self.running.values(), *self.ready.values()):
            if ending := attempt.timed_out(now) or (_HALTED if halting else None):
                self._stop(attempt, ending)
            if attempt.suspension(now):
                self._warn_once(attempt, "run_suspended")
                if halting:  # It may have been suspended during its grace.
                    self._runner.stop(attempt.assignment.run_id, 0)
            if attempt.needs_report(now) and not attempt.disowned:
                self.to_report[attempt] = None

    def reports(self) -> dict[Attempt, Report]:
        """As many as one exchange should carry. They stay due until they are settled."""
        batch, size = {}, 0
        for attempt in self.to_report:
            batch[attempt] = attempt.report()
            size += len(attempt.unsent)
            if len(batch) == MOST_AT_ONCE or size > _MOST_OUTPUT_AT_ONCE:
                break
        return batch

    def settle(
        self, sent: dict[Attempt, Report], answer: Answer, sent_at: float, *, impatient: bool
    ) -> None:
        """What a failover could forget does not count, and is sent again unless `impatient`."""
        now = suspension.now()
        deadline = sent_at + lease.SUSPEND_AFTER if answer.replicated else -inf
        for (attempt, report), (state, detail) in zip(sent.items(), answer.replies, strict=True):
            if report.ending is attempt.ending:
                self.to_report.pop(attempt, None)
            if state == "fault":
                log.error("run_not_recorded", run_id=attempt.assignment.run_id, error=detail)
            if report.ending is None:
                attempt.reported(report, now)
                if attempt.ending is None:
                    self._apply_renewal(attempt, state, detail, deadline, now)
            elif state == "refused":
                # A failover can forget a refusal too, as of a result whose record has aged out.
                is_ours = attempt.started_at is not None or attempt.logged
                if is_ours and not (answer.replicated or impatient):
                    self._await_replicas(attempt, answer, "result_awaits_replication")
                else:
                    self._disown(attempt)
            elif state != "fault":
                if not attempt.logged:
                    attempt.logged, attempt.wait_logged = True, False
                    self._run_log.ended(attempt, report.ending, retrying=state == "retrying")
                if not (answer.replicated or impatient):
                    self._await_replicas(attempt, answer, "result_awaits_replication")
        for assignment in answer.taken:
            self._accept(assignment, deadline, now, assigned=answer.replicas > 0)
        for attempt in list(self._unconfirmed.values()):
            if impatient and not answer.replicated:
                self._end(attempt, _UNREPLICATED)
            else:
                self._await_replicas(attempt, answer, "run_awaits_replication")

    def _accept(
        self, assignment: Assignment, deadline: float, now: float, *, assigned: bool
    ) -> None:
        # After a failover that forgot it, a run may come to the worker that has it already.
        run_id = assignment.run_id
        same = self.running.get(run_id)
        if same and same.assignment.attempt == assignment.attempt and not same.forced_ending:
            return
        if unstarted := self.ready.pop(run_id, None) or self._unconfirmed.pop(run_id, None):
            self.to_report.pop(unstarted, None)
        attempt = self._new_attempt(assignment, now, assigned=assigned)
        attempt.deadline = deadline
        if assignment.stop:
            self._end(attempt, Ending("cancelled", assignment.stop))
        else:
            (self.ready if deadline > now else self._unconfirmed)[run_id] = attempt

    def _apply_renewal(
        self, attempt: Attempt, state: str, detail: str | None, deadline: float, now: float
    ) -> None:
        """Act on the answer to a renewal."""
        if state == "refused":
            self._disown(attempt)
        elif state == "fault":
            self._stop(attempt, _DISOWNED, at_once=True)
        elif deadline > now and not attempt.disowned:
            self._renew(attempt, deadline, now)
        if state == "stop":
            self._stop(attempt, Ending("cancelled", detail))

    def _renew(self, attempt: Attempt, deadline: float, now: float) -> None:
        run_id = attempt.assignment.run_id
        if seconds := attempt.suspension(now):
            attempt.wait_logged = False
            log.info("run_continued", run_id=run_id, suspended_for=round(seconds, 1))
        attempt.renew(deadline, now)
        if attempt.started_at is None:
            self._unconfirmed.pop(run_id, None)
            self.ready[run_id] = attempt
        elif attempt.suspends:
            self._runner.extend(run_id, deadline)

    def _disown(self, attempt: Attempt) -> None:
        """Its ending is not reported: after a failover it could be taken for a new copy's."""
        if attempt.disowned:
            return
        attempt.disowned = True
        cause = "Its lease had lapsed, or the store forgot its owner. The record stands."
        log.warning("run_disowned", run_id=attempt.assignment.run_id, detail=cause)
        if attempt.ending is None:
            self._stop(attempt, _DISOWNED, at_once=attempt.suspends)
        self.to_report.pop(attempt, None)

    def _stop(self, attempt: Attempt, ending: Ending, *, at_once: bool = False) -> None:
        if attempt.started_at is None:
            self._end(attempt, ending)
        elif at_once or attempt.forced_ending is None:
            attempt.forced_ending = attempt.forced_ending or ending
            self._runner.stop(attempt.assignment.run_id, 0 if at_once else attempt.stop_grace)

    def _end(self, attempt: Attempt, ending: Ending) -> None:
        """End an attempt that never started."""
        for waiting in (self.ready, self._unconfirmed):
            waiting.pop(attempt.assignment.run_id, None)
        attempt.end(ending)
        self.to_report[attempt] = None

    def _await_replicas(self, attempt: Attempt, answer: Answer, event: str) -> None:
        self.to_report[attempt] = None
        if answer.replicated is False:
            self._warn_once(attempt, event, replicas=answer.replicas)

    def _warn_once(self, attempt: Attempt, event: str, **details: object) -> None:
        if not attempt.wait_logged:
            attempt.wait_logged = True
            log.warning(event, run_id=attempt.assignment.run_id, **details)
