"""How scripts are put together and sent."""

import re
from pathlib import Path

import pytest

import duebell
from duebell.errors import StoreCommandError
from duebell.store.keys import Keys
from tests.support.story import MINUTE, NOON

LUA = Path(duebell.__file__).parent / "store" / "lua"
FILES = {path.relative_to(LUA).with_suffix("").as_posix() for path in LUA.rglob("*.lua")}
SCRIPTS = sorted(name for name in FILES if not name.startswith("lib/"))


def test_every_script_compiles_and_every_module_is_used(store):
    used = set()
    for script in map(store.script, SCRIPTS):
        assert store.client.script_load(script.source) == script.sha
        used |= {name for _, name in script.files}
    assert used == FILES


def test_a_script_carries_only_what_it_requires(store):
    files = {name for _, name in store.script("health/now").files}
    assert "lib/base/clock" in files
    assert not any(name.startswith(("lib/runs/", "lib/bindings/")) for name in files)


@pytest.mark.parametrize(
    ("key", "file", "line"),
    [
        ("last_slot", "lib/bindings/due_set", "call('HGET', K.last_slot, id)"),
        ("bindings", "lib/bindings/removal", "if binding.kind or call('ZSCORE', K.bindings, id)"),
    ],
)
def test_an_error_names_the_real_file_and_line(store, key, file, line):
    store.client.set(getattr(store.keys, key), "of the wrong type")
    with pytest.raises(StoreCommandError, match=f"duebell:{key}: WRONGTYPE") as raised:
        store.run("bindings/remove", ids=["x"])
    store.client.delete(getattr(store.keys, key))
    [number] = re.findall(rf"lua/{file}\.lua:(\d+)", str(raised.value))
    assert line in (LUA / f"{file}.lua").read_text().splitlines()[int(number) - 1]


def test_a_damaged_job_key_is_reported_and_costs_no_other_slot(create, clock, replica, store):
    runs = sorted(f"{create(params={'n': n})}-{NOON + MINUTE}" for n in range(3))
    store.client.set(store.keys.rq_job + runs[0], "of the wrong type")
    clock.freeze(NOON + MINUTE)
    with pytest.raises(StoreCommandError, match=f"{runs[0]}: WRONGTYPE"):
        replica.replica.firer.fire_batch()
    assert [store.client.hget(store.keys.rq_job + run, "status") for run in runs[1:]] == [
        b"queued"
    ] * 2


def test_a_call_goes_through_however_often_the_script_cache_is_flushed(store, server, monkeypatch):
    execute, flushes = store._execute, iter(range(3))

    def flushed_after_the_load(commands):
        if len(commands) > 1 and next(flushes, None) is not None:
            commands = [commands[0], ("SCRIPT FLUSH",), *commands[1:]]
        return execute(commands)

    monkeypatch.setattr(store, "_execute", flushed_after_the_load)
    server.redis.script_flush()
    assert store.now() == NOON
    assert next(flushes, None) is None


def test_a_result_that_was_stored_too_deep_reads_as_a_note(create, reach, worker, cli, store):
    run = f"{create()}-{NOON + MINUTE}"
    reach(NOON + MINUTE)
    worker.complete(run)
    store.client.hset(store.keys.run + run, "result", "[" * 500 + "]" * 500)
    assert "100 levels" in cli("runs", "list", "--json").stdout


def test_namespaces_share_the_text_of_each_script(store):
    eu, us = store.in_namespace("eu"), store.in_namespace("us-1")
    for name in SCRIPTS:
        assert store.client.script_load(eu.script(name).source) == us.script(name).sha


@pytest.mark.parametrize("tagged", [False, True])
def test_keys_differ_between_namespaces_only_by_the_name(tagged):
    """A shared script relies on that."""
    first, second = (vars(Keys(name, tagged=tagged)) for name in ("first-one", "second_1"))
    assert repr(first).replace("first-one", "second_1") == repr(second)
