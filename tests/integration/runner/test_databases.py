"""Real Django and psycopg, on a real PostgreSQL."""

import psycopg
import pytest

from tests.integration.runner.driving import (
    call,
    events,
    finish,
    finish_all,
    idle_until,
    result,
    run,
    runner_of,
    runner_of_source,
    start_until_ready,
)
from tests.support.postgres import Postgres

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as postgres, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DATABASE_URL", postgres.url)
        yield postgres


@pytest.fixture(scope="module")
def django(postgres):
    with runner_of("with_django", concurrency=3) as runner:
        yield runner


def connections(postgres):
    with psycopg.connect(postgres.url) as connection:
        others = "backend_type = 'client backend' and pid <> pg_backend_pid()"
        return connection.execute(f"select from pg_stat_activity where {others}").rowcount


def test_djangos_async_orm_keeps_its_forked_child(django, log):
    output, first = run(django, call("async_orm"))
    assert (output, first.succeeded) == ("", True)
    assert run(django, call("async_orm")) == ("", first)
    assert not events(log, "children_start_cold")


def test_an_async_pool_grows_in_later_runs(django):
    child, _ = result(django, "pooled", connections=1)
    assert [result(django, "pooled", connections=8) for _ in range(2)] == [[child, 8]] * 2


def test_a_restart_under_several_djangos_costs_one_attempt(django, postgres, tmp_path):
    gates = {"idle-1": tmp_path / "a", "idle-2": tmp_path / "a", "busy": tmp_path / "b"}
    for run_id, gate in gates.items():
        start_until_ready(django, call("orm", run_id, until=str(gate)))
    gates["idle-1"].touch()
    finish_all(django, 2)
    postgres.restart()

    # It succeeds if the restart was slow, since an idle child checks its connections first.
    first = run(django, call("orm"))[1]
    assert first.succeeded or "OperationalError" in first.error
    gates["busy"].touch()
    assert finish(django)[1].succeeded
    for run_id in gates:
        django.start(call("orm", run_id))
    later = [outcome for _, outcome in finish_all(django, 3).values()]
    assert sum(not outcome.succeeded for outcome in (first, *later)) <= 1


def test_a_restart_under_a_connection_from_import_costs_one_attempt(postgres, log):
    postgres.restart()
    with runner_of("with_psycopg") as runner:
        backend = result(runner, "backend")
        assert result(runner, "backend") == backend
        assert "a socket" in events(log, "children_start_cold")[0]["reason"]
        idle_until(runner, lambda: connections(postgres) == 2)  # The spare has one of its own.
        postgres.restart()
        outcomes = [run(runner, call("backend"))[1].succeeded for _ in range(3)]
    assert outcomes == [False, True, True]


def test_a_restart_under_a_pool_that_connected_after_the_imports_costs_one_attempt(
    postgres, tmp_path
):
    source = """
import time, psycopg, psycopg_pool

class Slow(psycopg.Connection):
    @classmethod
    def connect(cls, *args, **kwargs):
        time.sleep(0.3)  # As when the host's name must be looked up.
        return super().connect(*args, **kwargs)

url = os.environ["DATABASE_URL"]
pool = psycopg_pool.ConnectionPool(url, connection_class=Slow, min_size=1, open=True)

@agent
def query():
    with pool.connection() as connection:
        connection.execute("select")
"""
    postgres.restart()
    with runner_of_source(tmp_path, source) as runner:
        assert run(runner, call("query"))[1].succeeded
        idle_until(runner, lambda: connections(postgres) == 2)
        run(runner, call("query"))  # Meanwhile the spare's handshake ends.
        postgres.restart()
        outcomes = [run(runner, call("query"))[1].succeeded for _ in range(2)]
    assert outcomes in ([False, True], [True, True])  # A slow restart costs none.


def test_an_async_pool_that_was_opened_at_import_grows_in_a_run(postgres, tmp_path):
    source = """
import asyncio, psycopg_pool

url = os.environ["DATABASE_URL"]
pool = psycopg_pool.AsyncConnectionPool(url, min_size=1, max_size=2, timeout=10, open=False)
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
loop.run_until_complete(pool.open(wait=True))

@agent
async def two():
    async with pool.connection() as first, pool.connection() as second:
        return first is not second
"""
    with runner_of_source(tmp_path, source) as runner:
        output, outcome = run(runner, call("two"))
    assert (output, outcome.result) == ("", "true")


def test_a_transaction_that_a_run_leaves_open_does_not_reach_the_next(postgres, tmp_path):
    source = """
import psycopg
connection = psycopg.connect(os.environ["DATABASE_URL"])

@agent
def tenant():
    (found,) = connection.execute("select current_setting('app.tenant', true)").fetchone()
    connection.execute("set local app.tenant = 'acme'")
    return [found]
"""
    with runner_of_source(tmp_path, source) as runner:
        assert [result(runner, "tenant") for _ in range(2)] == [[None], [None]]
