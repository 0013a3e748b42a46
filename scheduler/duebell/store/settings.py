"""The numbers that the scripts share with Python. The scripts get them as the table `C`."""

from dataclasses import asdict, dataclass
from typing import get_args

from duebell.bindings.chains import MAX_CHAIN
from duebell.bindings.placement import MAX_PAUSES
from duebell.bindings.wording import LATEST_ONE_OFF
from duebell.notation.durations import DAY, HOUR, MINUTE
from duebell.records import RunStatus
from duebell.replica.decide import MAX_BACKLOG

FORMAT = 3
# Queued jobs name it, so it can never move.
ENTRY_POINT = "duebell_worker.job.perform"

LEASE = 30
PRESENCE = 15
APPLY_LEASE = 5
OUTAGE_AFTER = 2
STALLED_AFTER = 5  # Of a store replica, which acknowledges every second.
ROUTE_LEASE = 15
LONGEST_BACKOFF = 5 * MINUTE  # Between attempts to send a notification.
MAX_FREEZES = 100_000
MAX_FREEZES_ALIKE = 100  # Filed under one label.
# How many prepared batches a replica is given at a time.
BATCHES_PER_CLAIM = 4
# The fields of a binding's hash that its definition gives. The others are its state.
DEFINITION_FIELDS = (
    "kind", "target", "queue", "cron", "timezone", "every", "policy", "serializer", "module",
    "action", "definition", "origin", "relation_target", "digest", "unscheduled", "name", "labels",
    "sync_set", "application", "description", "anchor", "at", "after",
    "calendar", "adjustments", "counted",
)  # fmt: skip
BUCKETS = {
    "lateness": (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
    "duration": (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14400, 86400),
}


@dataclass(frozen=True, slots=True)
class Retention:
    """The defaults. A field of the same name in the store's meta hash overrides each."""

    keep_history: int = 100
    keep_ledger: int = 400 * DAY
    keep_runs: int = 7 * DAY
    keep_output: int = 256 * 1024
    keep_slot_keys: int = 10 * MINUTE
    keep_idempotency_keys: int = DAY
    max_runs: int = 200_000
    max_removed: int = 200_000
    max_output: int = 256 * 1024 * 1024
    max_events: int = 200_000


CONSTANTS: dict[str, object] = {
    "retention": asdict(Retention()),
    "format": FORMAT,
    "entry_point": ENTRY_POINT,
    "buckets": BUCKETS,
    "statuses": get_args(RunStatus),
    "end_statuses": ("succeeded", "failed", "lost", "cancelled"),
    "flags": ("paused", "disabled", "failing", "skipping", "overdue"),
    "definition_fields": DEFINITION_FIELDS,
    # Of an error, in the history and in events. The run has all of it.
    "detail_length": 200,
    # A run's result, inputs or error counts toward max_output if it has more bytes than this.
    "bulky_over": 512,
    # A history is folded into its ledger this long after it has more than so many entries.
    "fold_over": 4,
    "fold_delay": 30,
    "max_unfolded": 5000,
    "lease": LEASE,
    # For a worker whose exchange got no answer, and whose leases an amnesty has kept.
    "keep_last_taken": DAY,
    "presence": PRESENCE,
    "apply_lease": APPLY_LEASE,
    "route_lease": ROUTE_LEASE,
    "keep_route": 7 * DAY,
    "longest_backoff": LONGEST_BACKOFF,
    # Silence beyond a replica's promised wake-up that counts as an outage.
    "outage_after": OUTAGE_AFTER,
    "stalled_after": STALLED_AFTER,
    "keep_outages": 50,
    "on_time_within": 10,
    # Bounded, so that a store which cannot keep up does not put off its catch-ups for ever.
    "on_time_first_for": MINUTE,
    # A gap this long may have been the store's own; shorter ones fit well within a lease.
    "amnesty_after": 10,
    "amnesty": 20,
    # How long others leave a replica's batch alone, and how long its decisions stay good.
    "reservation": 0.25,
    "plan_lifetime": 5,
    "batches_per_claim": BATCHES_PER_CLAIM,
    "script_budget": 150,
    "max_pending": 100,
    # A backlog under overlap "allow" leaves room for the slots that fall due meanwhile.
    "max_released": 50,
    # Of a backlog, so many are runs already; the rest are only slots, at a few bytes each.
    "backlog_window": 10,
    "max_backlog": MAX_BACKLOG,
    "queue_window": 500,
    "list_window": 2000,
    "max_pauses": MAX_PAUSES,
    "max_freezes": MAX_FREEZES,
    "max_freezes_alike": MAX_FREEZES_ALIKE,
    "max_chain": MAX_CHAIN,
    "keep_one_off": LATEST_ONE_OFF,
    # In a group's line, a priority counts as having come this much earlier or later.
    "head_start": HOUR,
    "vanished_after": 15,
    "recheck_after": 5 * MINUTE,
    # RQ keeps a stock worker's result until a replica has surely read it, and then briefly.
    "unread_result_ttl": 30 * DAY,
    "read_result_ttl": 500,
}
