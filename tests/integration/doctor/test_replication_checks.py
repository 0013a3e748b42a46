import os
import signal

import pytest

from duebell.doctor.replication_checks import check_replication
from duebell.store import replication
from duebell.store.handle import Store
from tests.support.servers import Server
from tests.support.waiting import eventually


def findings(server):
    store = Store(server.url)
    try:
        return {f.level: f.message for f in check_replication(replication.read_facts(store))}
    finally:
        store.close()


def test_a_replicated_store_is_told_of_min_replicas_to_write(tmp_path):
    with Server(tmp_path / "primary", repl_diskless_sync_delay=0) as primary:
        assert findings(primary) == {}
        with Server(tmp_path / "standby", replicaof=["127.0.0.1", primary.port]):
            eventually(lambda: "online" in str(primary.redis.info("replication")))
            assert "min-replicas-to-write is 0" in findings(primary)["note"]
            primary.redis.config_set("min-replicas-to-write", 1)
            assert list(findings(primary)) == ["ok"]


@pytest.mark.slow
def test_a_store_whose_only_replica_is_silent_is_an_error(tmp_path):
    with (
        Server(tmp_path / "primary", repl_diskless_sync_delay=0) as primary,
        Server(tmp_path / "standby", replicaof=["127.0.0.1", primary.port]) as standby,
    ):
        eventually(lambda: "online" in str(primary.redis.info("replication")))
        pid = standby.redis.info("server")["process_id"]
        os.kill(pid, signal.SIGSTOP)
        try:
            eventually(lambda: "no run can start" in findings(primary).get("error", ""))
        finally:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ({"user": ["default", "on", "nopass", "~*", "+@all", "-wait"]}, "WAIT"),
        ({"user": ["default", "on", "nopass", "~*", "+@all", "-info"]}, "INFO"),
        ({"rename_command": ["WAIT", "OTHER"]}, "WAIT"),
    ],
)
def test_a_command_that_is_denied_or_missing_is_a_warning(tmp_path, settings, command):
    with Server(tmp_path, **settings) as server:
        assert f"cannot send {command}." in findings(server)["warning"]
