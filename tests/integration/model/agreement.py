"""Compares what the store holds with what the model expects."""

from rq.job import Job

from tests.chaos.replay import Listed

_ENDS_OF_REST = ("resumed", "enabled", "changed", "restored", "dropped", "thawed")


def assert_same_runs(runs, model):
    found = {run.id: (Listed.of(run), run.stopping, run.rerun) for run in runs}
    assert found == {
        run.id: (
            Listed(run.binding_id, run.status, run.attempt, run.trigger, run.slot),
            run.stopping,
            run.rerun,
        )
        for run in model.runs.values()
    }


def assert_events_give_the_runs(client, replay, runs):
    replay.add(client.events(replay.cursor))
    assert replay.flaws == []
    assert replay.runs == {run.id: Listed.of(run) for run in runs}


def assert_same_queues(store, model):
    """Each queued run has one job, on the queue that its binding has now, and nothing else has."""
    redis, prefix, ours = store.client, store.keys.rq_queue, store.keys.job_id_prefix
    jobs = [
        (job.decode().removeprefix(ours), key.decode().removeprefix(prefix))
        for key in redis.keys(f"{prefix}*")
        for job in redis.lrange(key, 0, -1)
        if job.decode().startswith(ours)
    ]
    queued = sorted(run.id for run in model.runs.values() if run.queued)
    assert sorted(run_id for run_id, _ in jobs) == queued
    for run_id, queue in jobs:
        binding = model.bindings[model.runs[run_id].binding_id]
        if binding.kind == "function":
            job = Job.fetch(ours + run_id, connection=redis)
            assert queue == job.origin == binding.variant[0]
            assert job.kwargs == {"text": f"variant-{binding.variant}"}
        else:
            base, _, priority = queue.partition(":")
            assert (".agent.job" if binding.is_agent else f"site_{binding.variant[0]}") in base
            assert (priority or None) == binding.rules.priority


def assert_same_groups(store, model):
    """Each place belongs to a run that is queued or running, and the rest wait in order."""
    redis, keys = store.client, store.keys
    for name in ("g", "h"):
        seated = {run.decode() for run in redis.smembers(keys.places + name)}
        line = [run.decode() for run in redis.zrange(keys.line + name, 0, -1)]
        assert seated == {run.id for run in model.groups.seated(name)}
        assert line == [run.id for run in model.groups.line(name)]
        assert len(seated) <= model.groups.limit(name) or not any(
            model.runs[run_id].queued for run_id in seated
        )
        all_aside = all(run.aside for run in model.groups.line(name))
        assert all_aside or len(seated) >= model.groups.limit(name)


def assert_same_bindings(client, model, revisions):
    """`revisions` has each id's count of edits and its revision, as they were last seen."""
    listed = {binding.binding_id: binding for binding in client.schedules()}
    assert listed.keys() == model.bindings.keys()
    failing = {binding.binding_id for binding in client.schedules(only="failing")}
    assert failing == {binding.id for binding in model.bindings.values() if binding.failing}
    flagged = {binding.binding_id for binding in client.schedules(only="paused")}
    for expected in model.bindings.values():
        found = listed[expected.id]
        edits, revision = revisions.get(expected.id, (0, 0))
        assert found.revision >= revision + model.edits[expected.id] - edits
        assert found.revision == revision or model.edits[expected.id] > edits
        revisions[expected.id] = model.edits[expected.id], found.revision
        assert found.sync_set == expected.sync_set
        freezes = model.covering(expected)
        is_paused = bool(expected.paused or freezes)
        assert found.paused == is_paused
        assert len(found.pauses) == len(model.pauses_of(expected) + freezes)
        until = model.paused_until(expected) if is_paused else None
        assert (found.paused_until and found.paused_until.timestamp()) == until
        assert (expected.id in flagged) == (expected.paused or expected.frozen)
        assert found.after == expected.parent
        assert (found.state == "disabled") == (expected.grid is None)
        slot = model.foreseen(expected).next_slot
        ended = expected.active and not (slot or expected.parent or freezes)
        assert (found.state == "ended") == ended
        assert found.backlog == len(expected.backlog)
        due = None if expected.parked or freezes else slot and expected.timetable.due_at(slot)
        assert (found.next_due and found.next_due.timestamp()) == due, (found, expected)


def assert_slots_accounted_for(history, binding, model):
    """A skipped slot is in one entry, with a true reason, and no entry covers any other slot."""
    skips = [entry for entry in reversed(history) if entry.event == "skipped"]
    assert [skip.run for skip in skips if skip.reason == "paused"] == binding.passed_up
    recorded = [(skip.reason, *_span(skip)) for skip in skips if skip.reason != "paused"]
    for slot, reasons in binding.skipped.items():
        given = [reason for reason, first, last in recorded if first <= slot <= last]
        assert reasons & set(given), (slot, reasons, recorded)
        is_relived = slot in binding.relived or slot <= binding.relived_until
        assert len(given) == 1 or is_relived, (slot, recorded)
    for reason, first, last in recorded:
        assert last in binding.skipped, (reason, first, last)
        covered = range(max(first, binding.relived_until + 1), last + 1)
        runs = {slot: model.runs.get(f"{binding.id}-{slot}") for slot in covered}
        ran = [slot for slot, run in runs.items() if run and run.trigger == "scheduled"]
        assert set(ran) <= binding.skipped.keys(), (reason, first, last)
    drops = [_span(entry) for entry in history if entry.event == "dropped"]
    for slot in binding.dropped:
        assert any(first <= slot <= last for first, last in drops), (slot, drops)
    if binding.active and binding.rested:
        rests = [_span(entry) for entry in history if entry.event in _ENDS_OF_REST]
        for slot in binding.rested:
            assert any(first <= slot <= last for first, last in rests), (slot, rests)


def _span(entry):
    return int(entry.first_slot.timestamp()), int(entry.last_slot.timestamp())
