"""A store, Duebell's real processes, and quick ways to fill and watch them."""

import os
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from duebell.bindings.placement import plan_change
from duebell.bindings.requests import Request
from duebell.bindings.specs import build_spec
from duebell.store import bindings
from duebell.store.handle import Store
from tests.support.catalogs import action, resources, write_catalog
from tests.support.clock import Clock
from tests.support.processes import Processes
from tests.support.servers import free_port

APP_DIR = Path(__file__).with_name("app")
_POLL = 0.002
_GONE = (FileNotFoundError, ProcessLookupError)


class Rig:
    def __init__(self, server, processes, namespace=None):
        self.redis, self.processes, self.folder = server.redis, processes, processes.folder
        self.store = Store(server.url, namespace)
        self.clock = Clock(self.store)
        self.replica_options = ()

    def create(self, timings, **target):
        """A binding for each (cron, zone); of an empty agent, unless `target` says otherwise."""
        target = target or {"agent": "noop"}
        requests = (
            target | {"cron": cron, "timezone": zone, "params": {"n": n}}
            for n, (cron, zone) in enumerate(timings)
        )
        return self.put(requests)

    def put(self, requests):
        """Writes in bulk, as an import would. Each request is the fields of a `Request`."""
        prefix, now, ids = self.store.keys.own_queue_prefix, int(self.store.now()), []
        specs = (build_spec(Request(**fields), prefix) for fields in requests)
        while batch := list(islice(specs, 2000)):
            ids += bindings.put(self.store, [plan_change(None, spec, now) for spec in batch], now)
        return ids

    def replica(self):
        """With every default, and so with its web process."""
        http = ("--http", f"127.0.0.1:{free_port()}")
        process = self.processes.start("duebell", "serve", *http, *self.replica_options)
        process.await_event("replica_started")
        return process

    def worker(self, *options):
        app = ("--import", "idle", "--app-dir", APP_DIR)
        process = self.processes.start("duebell", "worker", *app, *options)
        process.await_event("worker_ready")
        return process

    def promise_a_worker(self, queue):
        """Else an agent's bindings would be parked until one came, and no run queued."""
        self.redis.zadd(self.store.keys.serves + queue, {"coming": "inf"})

    def large_catalog(self, count):
        """The folder of one with so many instances, all due at noon."""
        command = ["vacuumdb", "{{ origin_resource.name }}"]
        vacuum = action(
            "vacuum_{{ origin_resource.name }}",
            "{{ origin_resource.at }}",
            'origin_resource = "database"',
            command,
        )
        graph = resources({f"db{n}": {"at": "0 12 * * *"} for n in range(count)})
        files = {"actions/a.toml": vacuum, "graph/g.json": graph}
        return write_catalog(self.folder / "catalog", files)

    def count(self, statistic):
        return int(self.redis.hget(self.store.keys.stats, statistic) or 0)

    def memory(self):
        return self.redis.info("memory")["used_memory"]

    def cpu_seconds(self):
        used = self.redis.info("cpu")
        return used["used_cpu_user"] + used["used_cpu_sys"]

    @contextmanager
    def every_write_synced(self):
        """As the chart's store is set."""
        self.redis.config_set("appendfsync", "always", "appendonly", "yes")
        time_when(lambda: not self.redis.info("persistence")["aof_rewrite_in_progress"])
        yield
        self.redis.config_set("appendonly", "no")

    @contextmanager
    def slow_commands(self, record):
        """Calls `record` with the milliseconds of each command, if over half of one."""
        self.redis.config_set("slowlog-log-slower-than", 500)
        self.redis.config_set("slowlog-max-len", 200_000)
        self.redis.slowlog_reset()
        yield
        entries = self.redis.execute_command("SLOWLOG", "GET", -1, NEVER_DECODE=True)
        record([entry[2] / 1000 for entry in entries])
        self.redis.config_set("slowlog-log-slower-than", -1)
        self.redis.slowlog_reset()


@contextmanager
def fresh_rig(server):
    # Not SYNC, after which the key table of Valkey 9.1.0 can stop growing and slow all tenfold.
    server.redis.flushall(asynchronous=True)
    time_when(lambda: not server.redis.info("memory")["lazyfree_pending_objects"])
    with Processes(server.url, Path(mkdtemp(dir=server.folder))) as processes:
        yield Rig(server, processes)


def time_when(condition, timeout=180, poll=_POLL):
    """The wall-clock time at which the condition was first seen to hold."""
    deadline = time.time() + timeout
    while not condition():
        if time.time() > deadline:
            raise TimeoutError(f"{condition.__code__} never held")
        time.sleep(poll)
    return time.time()


def sleep_until(instant):
    time.sleep(max(0, instant - time.time()))


def log_tail(process):
    return process.log.read_text(errors="replace")[-3000:]


def peak_memory(process):
    """The most megabytes that a live process has held, on Linux."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def family_memory(process):
    """The megabytes of a process and of each of its descendants, on Linux."""
    return [size for pid in _family(process.pid) if (size := _pss(pid))]


def family_cpu_seconds(process):
    """Of a process and its descendants, ended ones too, on Linux."""
    ticks = 0
    for pid in _family(process.pid):
        with suppress(*_GONE):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))  # utime, stime, cutime and cstime
    return ticks / os.sysconf("SC_CLK_TCK")


def _family(root):
    children = defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(*_GONE):
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
            children[parent].append(int(stat.parent.name))
    family = [root]
    for pid in family:
        family += children[pid]
    return family


def _pss(pid):
    """In megabytes; 0 for a process that has ended."""
    with suppress(*_GONE):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    return 0
