"""The package that the fleet runs: the installed one, or a copy with one guard edited out.

Only this file of the soak knows the scripts' names and text, or imports from the worker.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rq.job import Job

import duebell
import duebell_worker
from duebell_worker import lease, serializer
from tests.support.processes import clean_environment

RUN_NOW = "runs/run_now"
# Real seconds. The whole package keeps its promise even if a lease lapses so soon.
SHORTEST_LEASE = lease.SUSPEND_AFTER + 3
_SCRIPTS = {
    "fire": "firing/fire",
    "take": "attempts/exchange",
}
_ATTEMPTS = "duebell_worker/active_attempts.py"
_PRINT_DIGESTS = """
import sys
from duebell.store.handle import Store
store = Store(sys.argv[1])
print(*(store.script(name).sha for name in sys.argv[2:]))
"""


class Guard(NamedTuple):
    edits: list[tuple[str, str, str]]  # A file, a text in it, and its replacement.
    provoked_by: str  # A fault.
    shows_as: str  # A kind of violation.
    times: int = 4  # That the fault strikes.
    store: str = "server"


GUARDS = {
    # Three checks each stop a slot from firing twice, so all three must go.
    "once": Guard(
        [
            ("firing/fire.lua", "scores[n] == plan.score and ", ""),
            ("firing/fire.lua", "tonumber(last_slots[n]) or 0", "0"),
            ("lib/bindings/slots.lua", "'NX', ", ""),
        ],
        "firing_reply_dropped",
        "doubled",
    ),
    # The table of transitions would refuse a second taking too.
    "take": Guard(
        [
            (
                "lib/runs/intake.lua",
                "if expected and run.status == 'pending' and",
                "if run.status or",
            ),
            ("lib/runs/transition.lua", "if not move[from] then", "if false then"),
        ],
        "job_queued_twice",
        "started twice",
    ),
    "overlap": Guard(
        [("lib/runs/admission.lua", "if not oldest then return", "if true then return")],
        "binding_paused",
        "overlap",
    ),
    # A retry has no event. The run's later events still bring it to the right end.
    "events": Guard(
        [
            (
                "lib/runs/transition.lua",
                "events.emit({type = move.event,",
                "if status == 'pending' then return end events.emit({type = move.event,",
            )
        ],
        "agent_crashed",
        "events",
    ),
    "limit": Guard(
        [("lib/runs/groups.lua", "return state.taken < state.limit", "return true")],
        "worker_killed",
        "over limit",
    ),
    "place": Guard(
        [
            (
                "lib/runs/endings.lua",
                "if run.group then waiting().leave_group(run) end",
                "",
            )
        ],
        "worker_killed",
        "leaked place",
    ),
    "after": Guard(
        [
            (
                "lib/runs/endings.lua",
                "if binding.followed then",
                "if binding.followed and (run.scheduled_at or 1) % 7 > 0 then",
            )
        ],
        "replica_killed",
        "unfollowed",
    ),
    # The route moves on, and its messages are dropped.
    "outbox": Guard(
        [("notify/advance.lua", "K.outbox .. name, args.messages", "K.outbox .. name, {}")],
        "agent_crashed",
        "untold",
    ),
    "skip-record": Guard(
        [
            (
                "lib/bindings/history.lua",
                "function history.record(id, entry)",
                "function history.record(id, entry) if entry.reason then return end",
            )
        ],
        "clock_stepped_forward",
        "unaccounted",
    ),
    "amnesty": Guard(
        [
            (
                "lib/base/clock.lua",
                "function clock.deadlines_count()",
                "function clock.deadlines_count() do return true end",
            )
        ],
        "store_away",
        "released",
    ),
    "suspend": Guard(
        [("duebell_worker/runner/keeper/suspension.py", "self._stop_all()", "pass")],
        "worker_cut_off_past_lease",
        "overlap",
        times=1,
    ),
    # Any answer from the store continues a suspended run, even that it is no longer this worker's.
    "disown": Guard(
        [
            (
                _ATTEMPTS,
                'if state == "refused":\n            self._disown(attempt)\n        elif state ==',
                "if state ==",
            )
        ],
        "worker_frozen_past_lease",
        "overlap",
        times=1,
    ),
    # A deadline counts from when the answer was read, however old the answer is.
    "stale-answer": Guard(
        [(_ATTEMPTS, "sent_at + lease.SUSPEND_AFTER", "now + lease.SUSPEND_AFTER")],
        "worker_frozen_before_start",
        "worked on",
        times=1,
    ),
    "wait": Guard(
        [("lib/base/replication.lua", "return math.max(current, 1)", "return 0")],
        "primary_killed",
        "started twice",
        times=1,
        store="sentinel",
    ),
    # A result is sent once, whether or not the store's replica has it.
    "resend": Guard(
        [(_ATTEMPTS, "if not (answer.replicated or impatient):", "if False:")],
        "primary_killed",
        "released",
        times=1,
        store="sentinel",
    ),
}


def copy_without(guard, folder):
    """Returns the environment in which processes run the copy."""
    for package in (duebell, duebell_worker):
        shutil.copytree(Path(package.__file__).parent, folder / package.__name__)
    for name, text, replacement in GUARDS[guard].edits:
        file = folder / ("duebell/store/lua" if name.endswith(".lua") else "") / name
        source = file.read_text()
        if source.count(text) != 1:
            raise LookupError(
                f"{name} holds {text!r} {source.count(text)} times, not once. "
                f"Bring the guard {guard!r} in tests/chaos/package.py up to date."
            )
        file.write_text(source.replace(text, replacement))
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join([str(folder), *inherited])}


def script_calls(environment, url="unix:///never-opened"):
    """The bytes by which a proxy knows the fleet's requests. An edit changes them."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _PRINT_DIGESTS, url, *_SCRIPTS.values()],
        env=clean_environment(**environment),
    )
    return {
        "pop": b"BLPOP",
        "finish": b"\xa9succeeded",
        **dict(zip(_SCRIPTS, printed.split(), strict=True)),
    }


def fetch_job(store, job_id):
    return Job.fetch(job_id, store.client, serializer)
