"""`report` and `why` answer from the ledger, when the runs and the history have gone."""

import csv
import json
from dataclasses import replace

import pytest

from duebell.insight import reports
from duebell.ledger import folding
from duebell.notation.instants import format_instant
from duebell.records.paging import walk
from tests.integration.ledger.conftest import YEAR
from tests.integration.web.serving import in_process
from tests.support.story import DAY, MINUTE, NOON

RANGE = "--from", YEAR[0], "--to", YEAR[1]


def at(minute):
    return format_instant(NOON + minute * MINUTE)


@pytest.fixture
def mixed(named, keep, run_minutes, reach, client, worker):
    """Minutes 1-3 succeed, 4 fails, 5 runs long, 6 is skipped, 7-8 are paused, and 9-20 succeed."""
    keep(max_runs=1, keep_history=1)
    id_ = named("invoice", labels={"kind": "=SUM(A1)"})
    run_minutes(id_, [1, 2, 3])
    run_minutes(id_, [4], "failed")
    reach(NOON + 5 * MINUTE)
    slow = worker.start(f"{id_}-{NOON + 5 * MINUTE}")
    reach(NOON + 6 * MINUTE + 1)
    worker.finish(slow)
    client.pause(id_, reason="Audit")
    reach(NOON + 8 * MINUTE + 1)
    client.resume(id_)
    run_minutes(id_, range(9, 21))
    reach(NOON + 20 * MINUTE + 40)
    return id_


@pytest.mark.parametrize("status", ["failed", "cancelled"])
@pytest.mark.parametrize("end", ["replaced", "start_within", "cancelled"])
def test_a_rerun_that_never_starts_leaves_its_slot_as_it_was(
    named, keep, reach, client, worker, row, status, end
):
    policy = {"replaced": {"overlap": "replace"}, "start_within": {"start_within": 10}}
    id_ = named("invoice", **policy.get(end, {}))
    reach(NOON + MINUTE)
    worker.complete(first := f"{id_}-{NOON + MINUTE}", status)
    rerun = client.retry(first).id
    if end == "cancelled":
        client.cancel(rerun)
    reach(NOON + MINUTE + 30)
    reach(NOON + 2 * MINUTE)
    assert rerun in [run.id for run in client.runs(id_, status="cancelled")]
    worker.complete(f"{id_}-{NOON + 2 * MINUTE}")

    def outcomes():
        return [each.outcome for each in client.unsuccessful_slots(at(1), at(1))]

    assert outcomes() == [status]
    keep(max_runs=1, keep_history=1)
    reach(NOON + 2 * MINUTE + 40)
    assert (outcomes(), row(id_).failed, row(id_).skipped) == ([status], 1, {})
    assert client.why(id_, at(1)).verdict == "ran"


def test_a_row_adds_up_and_the_slots_are_listed(mixed, row, client, cli):
    found = row("invoice")
    assert (found.slots, found.succeeded, found.failed, found.paused) == (20, 16, 1, 2)
    assert (found.skipped, found.unknown, found.known_from) == ({"overlap": 1}, 0, None)
    assert len(client.runs()) == 1
    listed = cli("report", "invoice", *RANGE, "--slots", status=1).stdout.splitlines()
    outcomes = {4: "failed", 6: "overlap", 7: "paused", 8: "paused"}
    assert [line.split() for line in listed] == [[at(m), o, "invoice"] for m, o in outcomes.items()]
    assert "Every slot" in cli("report", "--from", at(9), "--to", at(99)).stderr


def test_why_answers_for_each_slot_also_after_the_removal(mixed, client, reach):
    expected = ["no_slot", "ran", "ran", "skipped", "paused"]
    assert [client.why(mixed, at(m)).verdict for m in (-5, 2, 4, 6, 7)] == expected
    client.delete(mixed)
    reach(NOON + 399 * DAY)
    verdicts = [client.why("invoice", at(m)).verdict for m in (-5, 2, 4, 6, 7, 30)]
    assert verdicts == [*expected, "removed"]
    assert client.why("invoice", at(4)).answer.endswith("ran, and failed.")
    [paused] = [entry for entry in client.history("invoice") if entry.event == "paused"]
    assert (paused.detail, bool(paused.by)) == ("Audit", True)
    assert [(r.name, r.removed, r.slots) for r in client.report(*YEAR)] == [("invoice", True, 20)]
    reach(NOON + 401 * DAY)
    with pytest.warns(UserWarning, match="no longer on record"):
        assert client.report(*YEAR) == []


def test_json_csv_and_the_api_agree_and_a_formula_stays_text(mixed, named, cli, store):
    named("other", labels={"-a": "b"})
    rows = json.loads(cli("report", *RANGE, "--json", status=1).stdout)
    table = list(csv.DictReader(cli("report", *RANGE, "--csv", status=1).stdout.splitlines()))
    assert [(r["name"], r["slots"], r["skipped_overlap"]) for r in table] == [
        ("invoice", "20", "1"),
        ("other", "0", "0"),
    ]
    assert table[1]["labels"] == "'-a=b"
    with in_process(store) as site:
        query = {"from": YEAR[0], "to": YEAR[1]}
        assert site.get("/api/report", params=query).json() == rows
        assert (
            len(site.get("/api/report/slots", params=query | {"label": "kind==SUM(A1)"}).json())
            == 4
        )


@pytest.mark.parametrize("form", [(), ("--slots",)])
def test_a_range_with_no_slot_is_not_called_a_success(named, cli, form):
    named("invoice")
    assert cli("report", "--from", at(-9), "--to", at(-1), *form).stderr.startswith("Nothing was")


def test_a_mistyped_label_is_no_clean_record(mixed, cli):
    assert "No binding has" in cli("report", "-l", "kind=nothing", *RANGE, status=1).stderr


@pytest.mark.parametrize("labels", [None, {"a": "b"}])
def test_pages_give_each_row_and_slot_once(named, client, reach, store, labels):
    for n in range(5):
        client.pause(named(f"job-{n}", labels={"a": "b"}))
    reach(NOON + 3 * MINUTE)
    client.delete("job-1")
    client.delete("job-3")
    question = reports.Question(NOON, NOON + DAY, labels=labels)
    for whole, page in ((reports.rows, reports.rows_page), (reports.slots, reports.slots_page)):
        paged = walk(lambda cursor, limit, page=page: page(store, question, cursor, 2))
        assert list(paged) == list(whole(store, question))
    assert len(list(reports.slots(store, replace(question, first=NOON + 61)))) == 10


def test_a_follower_has_its_parents_slots(named, put, run_minutes, reach, work_off, row):
    parent = named("dump")
    put("upload", after="dump")
    for minute, status in ((1, "succeeded"), (2, "failed"), (3, "succeeded")):
        run_minutes(parent, [minute], status)
        reach(NOON + minute * MINUTE + 1)
        work_off("upload")
    assert (row("upload").succeeded, row("upload").skipped) == (2, {"parent": 1})


def test_an_excluded_slot_is_counted_and_is_no_failure(named, reach, row, cli):
    named("closed", exclude=["2027-03-01"])
    reach(NOON + 3 * MINUTE)
    assert row("closed").skipped == {"excluded": 3}
    assert cli("report", *RANGE, "--slots").stdout == ""


def test_what_is_forgotten_is_unknown_from_a_known_time(
    named, keep, run_minutes, reach, row, client, monkeypatch
):
    monkeypatch.setattr(folding, "MAX_SPANS", 4)
    keep(max_runs=1, keep_history=1)
    id_ = named("flapping")
    for minute in range(1, 16):
        run_minutes(id_, [minute], "failed" if minute % 2 else "succeeded")
    found = row(id_)
    known = 15 - found.unknown
    assert (found.slots, found.succeeded + found.failed) == (15, known) and 4 <= known < 12
    assert found.known_from.timestamp() == NOON + found.unknown * MINUTE + 1
    assert client.why(id_, at(1)).verdict == "forgotten"
    assert client.backfill(id_, at(1), at(2), failed=True).unknown == 2
    assert len(client.backfill(id_, at(1), at(2), unknown=True).runs) == 2


@pytest.mark.parametrize("removed", [False, True])
def test_a_follower_has_no_slot_that_its_parent_never_had(
    named, put, run_minutes, reach, work_off, row, client, removed
):
    parent = named("dump", cron="*/2 * * * *")
    put("upload", after="dump")
    for minute, cron in ((2, None), (4, "1-59/2 * * * *"), (5, "*/3 * * * *"), (6, None)):
        run_minutes(parent, [minute], "failed" if minute == 6 else "succeeded")
        reach(NOON + minute * MINUTE + 1)
        work_off("upload")
        if cron:
            client.update("dump", cron=cron)
    reach(NOON + 9 * MINUTE)
    assert row("upload").unfinished == 1
    if removed:
        client.delete("upload")
        reach(NOON + 9 * MINUTE + 40)
    assert (row("upload").slots, row("upload").succeeded) == (5, 3)
    assert client.why("upload", at(6)).verdict == "parent"


def test_a_binding_with_no_name_keeps_its_slots_when_it_is_created_again(
    create, run_minutes, client, row
):
    run_minutes(id_ := create(), [1, 2])
    client.delete(id_)
    assert (create(), row(id_).succeeded) == (id_, 2)
    client.pause(id_)
    assert row(id_).slots == 2
