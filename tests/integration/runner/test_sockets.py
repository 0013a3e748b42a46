"""Connections and ports that users' code keeps open."""

import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from duebell_worker.runner import children, decisions, handle, spawner
from tests.integration.runner.driving import (
    call,
    finish_all,
    idle_until,
    result,
    run,
    runner_of_source,
)

CLIENT = """
import functools, socket
connection = functools.cache(lambda: socket.create_connection(("127.0.0.1", {port})))
if {at_import}:
    connection()

@agent(fresh_process={fresh})
def nightly():
    connection().sendall(b"?")
    assert connection().recv(1) == b"?"
    return os.getpid()
"""


@pytest.fixture
def echo():
    """A server whose `live` connections answer. One that is taken off that list answers wrongly."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.live.append(self.request)
            while data := self.request.recv(1):
                self.request.sendall(data if self.request in server.live else b"!")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.live, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def pass_a_night(runner):
    assert runner.poll(2 * decisions.CHECKED_AFTER) == []


@pytest.mark.parametrize("silently", [False, True])
@pytest.mark.parametrize(("at_import", "fresh"), [(True, False), (True, True), (False, False)])
@pytest.mark.slow
def test_each_night_succeeds_though_idle_connections_die(
    echo, tmp_path, monkeypatch, silently, at_import, fresh
):
    if silently:
        # Only for the runner: a web server of another test may be running in a thread.
        clock = Clock()
        for module in (children, handle, spawner):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=clock))
    source = CLIENT.format(port=echo.server_address[1], at_import=at_import, fresh=fresh)
    with runner_of_source(tmp_path, source) as runner:
        for _ in range(2):
            assert run(runner, call("nightly"))[1].error is None
            idle_until(runner, lambda: not runner._children.spawner._starting)
            pass_a_night(runner)
            dead, echo.live = echo.live, []
            if silently:
                clock.ahead += 86400
            else:
                for connection in dead:
                    if connection.fileno() >= 0:
                        connection.shutdown(socket.SHUT_RDWR)


class Clock:
    from time import monotonic as real

    ahead = 0

    def __call__(self):
        return self.real() + self.ahead


def test_a_child_whose_connection_is_sound_is_kept(echo, tmp_path):
    source = CLIENT.format(port=echo.server_address[1], at_import=False, fresh=False)
    with runner_of_source(tmp_path, source) as runner:
        child = result(runner, "nightly")
        pass_a_night(runner)
        assert result(runner, "nightly") == child


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_metrics_port_from_import_is_served_while_all_agents_run(tmp_path):
    port = free_port()
    source = f"""
import prometheus_client
prometheus_client.start_http_server({port}, "127.0.0.1")
agent(name="one")(lambda: None)
agent(name="two")(lambda: 1 / 0)
"""
    with runner_of_source(tmp_path, source, concurrency=3) as runner:
        for run_id, name in enumerate(["one", "one", "two"]):
            runner.start(call(name, str(run_id)))
        errors = {id_: outcome.error for id_, (_, outcome) in finish_all(runner, 3).items()}
        assert errors == {"0": None, "1": None, "2": "ZeroDivisionError: division by zero"}
        with closing(HTTPConnection("127.0.0.1", port)) as scraper:
            scraper.request("GET", "/metrics")
            assert b"python_info" in scraper.getresponse().read()
        as_in_sync = "from duebell.agents.loading import inspect_agents as i; i(['app'], '.')"
        subprocess.run([sys.executable, "-c", as_in_sync], cwd=tmp_path, check=True)


def test_a_port_that_a_run_leaves_open_is_free_for_the_next(tmp_path):
    source = f"""
import prometheus_client
@agent
def serve():
    prometheus_client.start_http_server({free_port()}, "127.0.0.1")
"""
    with runner_of_source(tmp_path, source) as runner:
        assert [run(runner, call("serve"))[1].error for _ in range(2)] == [None, None]
