"""A worker's side of a run: one exchange reports on the runs that it has, and takes more."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from duebell.agents.context import Progress
from duebell.agents.facts import Facts
from duebell.model.definitions import Definition
from duebell.policy import Policy
from duebell.runs.retries import Ending
from duebell.store import codec
from duebell.store.connection.dedicated import DedicatedConnection, WaitRefusedError
from duebell.store.handle import Store, text

_SCRIPT = "attempts/exchange"
# Of reports, and of runs to take, so that an exchange blocks the store for a few milliseconds.
MOST_AT_ONCE = 64
_RETRY_OBSTACLE_AFTER = 60


class Assignment(NamedTuple):
    """One attempt at a run, as given to the worker that took it."""

    run_id: str
    attempt: int
    trigger: str
    scheduled_at: int | None
    output_end: int
    kind: str | None
    target: str | None
    policy: Policy
    work: str | None
    definition: Definition | None
    stop: str | None  # It was cancelled before the worker heard of it.
    checked: bool  # Its params were found to fit a signature when they were stored.
    facts: Facts

    @property
    def binding_id(self) -> str:
        return self.run_id.rpartition("-")[0]

    @property
    def lacks_last_success(self) -> bool:
        """As in a backfill, whose last success is not the binding's. The ledger has it."""
        return self.facts.last_success == "?"


class PodNote(NamedTuple):
    """What the worker of a pod adds to each report; see lua/lib/runs/pods.lua."""

    site: str | None = None  # A Kubernetes namespace, as `name/uid`. It comes with `job`.
    job: str | None = None  # All that another worker needs in order to go on.
    pod: str | None = None
    waiting_for: str | None = None
    released: bool = False  # The report's ending is the worker's, and not the pod's.


class Report(NamedTuple):
    """Renews the lease, or with an `ending` gives it up. `output` begins at byte `offset`."""

    assignment: Assignment
    started: bool
    offset: int
    output: bytes = b""
    ending: Ending | None = None
    retry_in: int | None = None
    progress: Progress | None = None
    pod: PodNote | None = None


class ReportReply(NamedTuple):
    """The answer to a report. `stop` and `fault` come with a `detail`."""

    state: Literal["renewed", "stop", "ended", "retrying", "refused", "fault"]
    detail: str | None = None


class Job(NamedTuple):
    queue: str
    id: str


@dataclass(slots=True)
class Answer:
    replies: list[ReportReply]
    taken: list[Assignment]
    foreign: list[Job]  # Taken off Duebell's queues, where they do not belong.
    visited: int  # How many of the queues were tried.
    empty: list[str]
    visited_then: Sequence[int]  # Likewise, for each list of `then`.
    replicas: int  # How many store replicas were to be waited for.
    obstacle: str | None  # Why they could not be counted, or not be waited for.
    replicated: bool | None = True  # None if only the next exchange can tell.


_integer = lru_cache(maxsize=256)(codec.integer)
_PLAIN = {state: ReportReply(state) for state in ("renewed", "ended", "retrying", "refused")}


class Exchange:
    """For one worker's loop.

    While there are replicas to wait for, runs are taken as not yet started, and each answer says
    whether those have all that was written. `replicas` is by default as many as the store has.
    """

    def __init__(self, store: Store, worker: str, replicas: int | None = None) -> None:
        self._store, self._worker, self._replicas = store, worker, replicas
        self._connection = DedicatedConnection(store, _SCRIPT)
        self._obstructed_until = 0.0
        self.serial = 0  # It rises only with an answer, so a repeat gets the same runs.

    def send(
        self,
        reports: Iterable[Report] = (),
        *,
        wanted: int = 0,
        popped: Sequence[Job] = (),
        queues: Sequence[str] = (),
        then: Sequence[Sequence[str]] = (),
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Answer:
        """Each list of queues in `then` gets the places that those before it have left."""
        arguments = {
            "worker": self._worker,
            "serial": self.serial,
            "reports": [_encode(report) for report in reports],
            "wanted": wanted,
            "popped": popped,
            "queues": queues,
        }
        if then:
            arguments["lower"] = then
        if self._replicas is not None or time.monotonic() < self._obstructed_until:
            arguments["replicas"] = self._replicas or 0
        store, reply = self._store, self._connection.run(arguments, meanwhile)
        answer = Answer(
            [_PLAIN[s] if type(s) is str else _reply(store, *s) for s in reply["replies"]],
            [decode_assignment(*fields) for fields in reply["taken"]],
            [Job(*job) for job in reply["foreign"]],
            reply["visited"],
            reply["empty"],
            reply.get("visited_lower", ()),
            reply["replicas"],
            reply.get("obstacle"),
        )
        if answer.replicas and (answer.taken or answer.replies):
            self._await_replicas(answer)
        if answer.obstacle:
            self._obstructed_until = time.monotonic() + _RETRY_OBSTACLE_AFTER
        self.serial += 1
        return answer

    def _await_replicas(self, answer: Answer) -> None:
        try:
            answer.replicated = self._connection.wait(answer.replicas)
        except WaitRefusedError as error:
            if self._replicas:  # Whoever asked for a number would rather have no run start.
                raise
            answer.obstacle = str(error)


def await_job(store: Store, queues: Sequence[str], seconds: int) -> Job | None:
    """If the process dies before it has taken the job's run, a replica queues that again."""
    prefix = store.keys.rq_queue
    with store.connection() as redis:
        popped: Any = redis.blpop([prefix + queue for queue in queues], seconds)
    return Job(text(popped[0]).removeprefix(prefix), text(popped[1])) if popped else None


def read_files(store: Store, digests: Sequence[str]) -> list[bytes | None]:
    with store.connection() as redis:
        contents: Any = [redis.get(store.keys.file + digest) for digest in digests]
    return list(contents)


def status_of(store: Store, run_id: str) -> str | None:
    """None if the run is not kept, or another has been started in its place."""
    with store.connection() as redis:
        found: Any = redis.hmget(store.keys.run + run_id, ["status", "rerun"])
    return text(found[0]) if found[0] and not found[1] else None


def _encode(report: Report) -> tuple[object, ...]:
    assignment, started, offset, output, ending, retry_in, progress, pod = report
    common = (assignment.run_id, str(assignment.attempt), started, offset, output)
    noted = progress and codec.encode_progress(*progress)
    if ending is None:
        return (*common, None, None, noted, pod) if noted or pod else common
    outcome: dict[str, str | None] = {"status": ending.status}
    if ending.exit_code is not None:  # As text, since a script is slow to write a number.
        outcome["exit_code"] = str(ending.exit_code)
    if ending.error is not None or ending.result is not None:
        outcome |= {"error": ending.error, "result": ending.result}
    if ending.signature:
        outcome |= {"signature": ending.signature, "target": assignment.target}
        outcome["work"] = assignment.work
    return (*common, outcome, retry_in, noted, pod)


def _reply(store: Store, state: Any, detail: str) -> ReportReply:
    return ReportReply(state, store.script(_SCRIPT).locate(detail) if state == "fault" else detail)


def decode_assignment(
    run_id: str,
    attempt: str,
    trigger: str,
    slot: Any,
    output_end: Any,
    kind: Any,
    target: Any,
    policy: Any,
    work: Any,
    definition: Any,
    stop: Any,
    checked: Any,
    facts: list[str],
) -> Assignment:
    """What is absent arrives as False."""
    return Assignment(
        run_id,
        _integer(attempt) or 1,
        trigger,
        _integer(slot) if slot else None,
        (output_end and codec.integer(output_end)) or 0,
        kind or None,
        target or None,
        codec.policy_or_default(policy or None),
        work or None,
        _definition(definition) if definition else None,
        stop or None,
        bool(checked),
        Facts(policy or "", *facts),
    )


def _definition(stored: str) -> Definition | None:
    """A damaged one must fail its run, not each worker that takes it."""
    try:
        return codec.decode_definition(stored)
    except (ValueError, LookupError, TypeError):
        return None
