"""The soak's bindings: over a hundred slots a minute, across the policies and kinds of target."""

import sys
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

from tests.chaos import stock
from tests.chaos.evidence import Timetable
from tests.support.catalogs import action, write_catalog

CALENDAR = "soak"
_GROUP_SIZE, _GROUP_LIMIT = 100, 4
_FUNCTION = "tests.chaos.app.plain.function"
_COMMAND = (sys.executable, "-IS", str(Path(__file__).with_name("app") / "plain.py"))
# Enough share one second for replicas to prepare it as a burst.
_SECONDS = (0, 15, 0, 0, 30, 0, 0, 45, 0, 0)
_POLICIES = [
    {"overlap": overlap, "catchup": catchup}
    for overlap, catchup in product(("skip", "allow", "replace"), ("skip", "once", "all"))
    if (overlap, catchup) != ("replace", "all")
] + [{"catchup_window": 60}, {"jitter": 20}, {"retries": 1}]
_OTHERS = [
    ("lengthy", {"beats": 3}, {}),
    ("lengthy", {"beats": 5}, {}),
    ("lengthy", {"beats": 3}, {"retries": 1}),
    ("lengthy", {"beats": 3}, {"overlap": "replace", "minutes": 10}),
    ("flaky", {}, {"retries": 2}),
    ("flaky", {}, {"retries": 1, "overlap": "allow"}),
    ("unruly", {}, {}),
    ("unruly", {}, {"retries": 1}),
    ("outspoken", {}, {"retries": 2}),
    ("outspoken", {}, {"retries": 1, "overlap": "allow"}),
]


class Size(NamedTuple):
    """How many bindings there are of the two kinds that can be many."""

    quick: int = 92
    grouped: int = 12

    @property
    def edited(self):
        """Their names. A long soak needs more of them, since a ledger keeps 200 timings."""
        return [f"edited-{n}" for n in range(self.quick // 15)]

    @property
    def about(self):
        return self.quick + self.grouped + len(self.edited) + 22


def create_bindings(client, folder, evidence, size, *, functions):
    """Notes each one's timetable and each group's limit, worked out here and not by the product."""
    timetables = evidence.timetables = _unnamed(client, size.quick)

    def put(name, second=0, **options):
        timing = {} if "after" in options else {"cron": f"{second} * * * * *"}
        params = {"n": name} | options.pop("params", {})
        binding = client.put(name, params=params, **timing, **options).binding
        timetables[binding.binding_id] = Timetable(
            60 if timing else 0,
            second,
            int(binding.created_at.timestamp()),
            options.get("overlap", "skip"),
            options.get("retries", 0),
            parent=options.get("after"),
            group=options.get("group"),
            stock="func" in options,
            calendar=options.get("calendar"),
        )
        if group := options.get("group"):
            limit = options["group_limit"]
            evidence.limits[group] = min(limit, evidence.limits.get(group, limit))
        return binding.binding_id

    for name, overlap in zip(size.edited, cycle(("skip", "allow"))):
        put(name, agent="quick", overlap=overlap)
    client.put_calendar(CALENDAR, weekend="none")
    for n, catchup in enumerate(("skip", "once", "all")):
        put(f"business-{n}", 15 * n, agent="quick", calendar=CALENDAR, catchup=catchup)
    for n in range(size.grouped):
        group = {"group": f"four-{n // _GROUP_SIZE}", "group_limit": _GROUP_LIMIT}
        put(f"limited-{n:04}", agent="limited", retries=n % 2, **group)
    for n in range(3):  # The lowest limit holds.
        put(f"single-{n}", agent="limited", group="single", group_limit=n + 1)
    put("single-flaky", agent="flaky", retries=1, group="single", group_limit=1)
    for n in range(2):
        put(f"long-{n}", agent="lengthy", params={"beats": 2}, group="long", group_limit=1)
    for n, overlap in enumerate(("skip", "allow") if functions else ()):
        target = {"func": _FUNCTION, "queue": stock.QUEUE, "params": {"folder": str(folder)}}
        put(f"plain-{n}", 30 * n, overlap=overlap, **target)

    actions = _apply_actions(client, folder)
    timetables |= actions
    brittle = put("brittle", 15, agent="brittle", overlap="allow")
    follower = put("after-brittle", agent="flaky", after=brittle, retries=1, overlap="allow")
    put("after-follower", agent="quick", after=follower)
    put("after-action", agent="limited", after=min(actions), group="single", group_limit=1)


def _apply_actions(client, folder):
    seconds = {"first": 0, "second": 45}
    files = {
        f"actions/{name}.toml": action(name, f"{second} * * * * *", command=_COMMAND)
        for name, second in seconds.items()
    }
    client.apply(write_catalog(folder / "catalog", files))
    return {
        each.binding_id: Timetable(60, seconds[each.action], int(each.created_at.timestamp()))
        for each in client.actions()
    }


def _unnamed(client, count):
    quick = [("quick", {}, policy) for _, policy in zip(range(count), cycle(_POLICIES))]
    timetables = {}
    for n, (agent, params, options) in enumerate(quick + _OTHERS):
        policy = {"overlap": "skip"} | options
        minutes, second = policy.pop("minutes", 1), _SECONDS[n % len(_SECONDS)]
        by_interval = minutes == 1 and n % 10 == 9
        timing = {"every": 60} if by_interval else {"cron": f"{second} */{minutes} * * * *"}
        binding = client.create(agent, params={"n": n, **params}, **timing, **policy).binding
        since = int(binding.created_at.timestamp())
        timetables[binding.binding_id] = Timetable(
            60 * minutes,
            since % 60 if by_interval else second,
            since,
            policy["overlap"],
            policy.get("retries", 0),
        )
    return timetables
