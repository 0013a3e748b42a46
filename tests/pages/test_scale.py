"""With 100,000 bindings and 200,000 runs, no page makes more than a fixed number of store calls."""

import time

from redis.connection import AbstractConnection

from duebell import Schedule
from tests.integration.web.serving import NOON, in_process, write_catalog

BINDINGS = 100_000
ACTION = """
name = "bill_{{ origin_resource.name }}"
origin_resource = "tenant"
schedule = "0 * * * *"
exec = [["true"]]
policy = { overlap = "allow" }
"""
OWNED, FAILED = 12_000, 1_200


def test_each_page_has_a_bound(
    server, store, client, clock, replica, worker, tmp_path, monkeypatch
):
    clock.freeze(NOON)
    worker.serve("greet")
    [action, *_] = client.apply(write_catalog(tmp_path, ACTION, BINDINGS - OWNED)).added
    shared = {"agent": "greet", "cron": "0 * * * *", "overlap": "allow"}
    grouped = {"group": "g", "group_limit": 5}
    owned = [
        Schedule(
            f"n{n}",
            labels={"team": "pay", "half": str(n % 2)},
            **(shared | grouped if n >= FAILED and n % 10 == 0 else shared),
        )
        for n in range(OWNED)
    ]
    client.sync(owned, set="shop", force=True)
    for hour in (1, 2):
        clock.freeze(NOON + hour * 3600)
        assert replica.fire() == BINDINGS
    for n in range(FAILED):
        run = f"{client.get(f'n{n}').binding_id}-{NOON + 3600}"
        worker.complete(run, "failed")
    client.put("editable", **shared, force=True)
    key = server.redis.hget(store.keys.binding + action, "action")

    bounds = {
        "/": 70,
        "/schedules": 10,
        "/schedules?flag=failing": 10,
        "/schedules?flag=disabled": 10,
        "/schedules?search=t19999": 120,
        "/schedules?search=greet&flag=failing": 240,
        "/schedules?label=team=pay": 150,
        "/schedules?agent=greet": 200,
        "/selection?label=half=1": 40,
        "/schedules/n1": 30,
        "/schedules/n1200": 30,
        "/schedules/n1/report": 20,
        "/schedules/n1/backfill?start=900h&end=0s": 30,
        "/editor?name=editable&revision=1": 12,
        "/actions": 10,
        f"/actions/{key}": 10,
        "/actions/on/duebell.actions.none": 120,
        "/runs": 10,
        "/runs?name=t1999": 120,
        "/runs?name=n1&status=failed": 10,
        "/runs?name=greet&status=pending": 120,
        "/runs?label=team=pay&since=3h": 120,
        "/runs/retry?status=failed": 40,
        f"/runs/{run}": 10,
        "/groups": 50,
        "/groups?name=g&cursor=500": 20,
        "/activity": 30,
        "/activity?everything=1": 30,
        "/agenda": 40,
        "/agenda?from=2027-03-01&to=2027-03-07&view=list": 40,
        "/agenda?from=2027-03-06T02:00&to=2h&group=g": 20,
        "/agenda?label=team=pay": 40,
        "/agenda?search=t19999": 20,
        f"/agenda?like={action}": 30,
        "/freezes": 10,
        "/calendars": 10,
    }
    # What the first request reads for all viewers, who then share it for a minute.
    shared = {"/": 150, "/agenda": 310, "/agenda?label=team=pay": 50, "/agenda?search=t19999": 430}
    sent, send = [], AbstractConnection.send_packed_command
    monkeypatch.setattr(
        AbstractConnection,
        "send_packed_command",
        lambda *arguments, **options: (sent.append(1), send(*arguments, **options))[1],
    )
    over = {}
    with in_process(store) as site:
        for path, bound in bounds.items():
            calls, seconds = [], []
            for _ in range(2):
                sent.clear()
                began = time.monotonic()
                assert site.get(path).is_success, path
                calls.append(len(sent))
                seconds.append(round(time.monotonic() - began, 2))
            print(f"{path}: {calls} calls, {seconds} s")
            # The first request also loads scripts.
            if calls[1] > bound or calls[0] > bound + shared.get(path, 20):
                over[path] = calls
    server.redis.flushall()
    assert over == {}
