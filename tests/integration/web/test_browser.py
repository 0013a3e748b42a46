"""The pages in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.integration.web.serving import EXAMPLE, NOON, TOKEN, write_catalog
from tests.support.browsers import chromium, refresh, sticking_out, tab
from tests.support.clock import epoch


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, open_url, store):
    with tab(browser, open_url) as page:
        yield page


def test_the_overview_says_what_did_not_run_and_why(page, client, clock, replica, worker, greet):
    page.goto("/")
    replica.tick()
    refresh(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("All is well", use_inner_text=True)

    client.apply(EXAMPLE)
    client.create("orphan", cron="0 * * * *", force=True)
    clock.freeze(NOON + 3600)
    replica.tick()
    worker.complete(f"{greet}-{NOON + 3600}", "failed", "disk full")
    clock.freeze(NOON + 3660)
    replica.tick()
    refresh(page)

    rows = page.locator("#attention li")
    for subject, why in {
        "greet": "disk full",
        "orphan": "no worker serves agent orphan",
        "sync_orders_to_analytics": "no worker has site=local",
        "default/disk_space": "An earlier run had not finished",
        "databases/backup_analytics": "backup_at is undefined",
    }.items():
        expect(rows.filter(has_text=subject).filter(has_text=why).first).to_be_visible()
    assert page.locator("#coming rect").count() == 97


@pytest.mark.slow
def test_a_card_tells_of_its_action_and_its_form_runs_it(page, client, clock):
    clock.freeze(NOON)
    client.apply(EXAMPLE)
    page.goto("/actions")

    backup = page.get_by_role("article").filter(has_text="Nightly backup of")
    for shown in (
        *("30 2 * * *", "in 13h 30m", "Tue 2 Mar 10:30 JST"),
        "backup_at is undefined",
    ):
        expect(backup).to_contain_text(shown)

    export = page.get_by_role("article").filter(has_text="Print the newest rows")
    export.get_by_label("Instance").select_option(label="export_orders")
    export.get_by_role("textbox", name="table").fill("refunds")
    export.get_by_role("button", name="Run now").click()
    page.wait_for_url("**/runs/*")
    [run] = client.runs()
    assert (run.target, run.inputs) == ("databases/export_orders", {"table": "refunds", "rows": 10})


@pytest.mark.slow
def test_a_refresh_keeps_focus_scroll_and_what_was_typed(page, client, clock):
    clock.freeze(NOON)
    client.apply(EXAMPLE)
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto("/actions")
    export = page.get_by_role("article").filter(has_text="Print the newest rows")
    export.get_by_label("Instance").select_option(label="export_orders")
    export.get_by_role("textbox", name="table").fill("ref")
    scrolled = page.evaluate("scrollY")

    clock.advance(60)
    refresh(page)
    expect(page.locator("main")).to_contain_text("in 13h 29m")
    page.keyboard.type("unds")

    expect(export.get_by_role("textbox", name="table")).to_have_value("refunds")
    expect(export.get_by_label("Instance")).to_have_value(re.compile("export_orders"))
    assert page.evaluate("scrollY") == scrolled > 0


@pytest.mark.slow
def test_an_open_form_runs_what_was_chosen_or_says_that_it_cannot(page, client, tmp_path):
    def apply(tenants, *inputs):
        listed = ", ".join(f'{{ name = "{name}", default = "-" }}' for name in inputs)
        action = 'name = "wipe_{{ origin_resource.name }}"\norigin_resource = "tenant"\n'
        write_catalog(tmp_path, f'{action}exec = [["true"]]\ninput = [{listed}]')
        graph = (f'[[resources]]\ntype = "tenant"\nname = "{name}"\n' for name in tenants)
        (tmp_path / "graph" / "tenants.toml").write_text("".join(graph))
        client.apply(tmp_path)

    def fill_in_and_change(*catalog):
        page.goto("/actions")
        page.get_by_label("Instance").select_option(label="wipe_c")
        page.get_by_label("table").fill("logs")
        apply(*catalog)
        refresh(page)
        expect(page.get_by_text("The catalog has changed")).to_be_visible()
        page.get_by_role("button", name="Run now").click()

    apply("bc", "table")
    fill_in_and_change("abc", "table")
    page.wait_for_url("**/runs/*")

    fill_in_and_change("abc", "database", "table")
    expect(page.get_by_role("alert")).to_contain_text("inputs have changed")
    expect(page.get_by_label("table")).to_have_value("logs")
    assert [(r.target, r.inputs) for r in client.runs()] == [("default/wipe_c", {"table": "logs"})]


def test_pause_resume_run_and_cancel_work_by_keyboard(page, client, greet):
    page.goto("/schedules")
    page.get_by_role("button", name="Pause greet").press("Enter")
    expect(page.get_by_role("button", name="Paused: greet")).to_be_focused()
    page.keyboard.press("Enter")
    assert client.get(greet).paused
    page.get_by_role("button", name="Resume greet").press("Enter")
    expect(page.locator("#notice")).to_contain_text("greet is resumed")
    assert not client.get(greet).paused

    blocker = client.run_now(greet)
    page.get_by_role("button", name="Run now").press("Enter")
    page.get_by_role("alert").get_by_role("link", name=blocker.id).press("Enter")
    page.get_by_role("link", name="Cancel run").press("Enter")
    page.get_by_role("button", name="Cancel the run").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("greet cancelled")
    assert [run.status for run in client.runs(greet)] == ["cancelled"]


@pytest.mark.slow
def test_times_copied_from_the_timeline_backfill_those_slots(page, client, clock, replica, worker):
    """The browser is in Tokyo. Zurich's clocks show 02:00 twice, at 00:00Z and 01:00Z."""
    midnight = epoch("2027-10-31T00:00:00Z")
    clock.freeze(midnight - 1800)
    worker.serve("greet")
    client.put("hourly", agent="greet", cron="0 * * * *", timezone="Europe/Zurich", force=True)
    clock.freeze(midnight)
    replica.fire()
    clock.freeze(midnight + 3600)
    client.pause("hourly")
    clock.freeze(midnight + 3 * 3600)
    client.resume("hourly")

    page.goto("/schedules/hourly")
    paused = page.locator("#timeline li").filter(has_text="paused").locator("span > time")
    expect(paused).to_contain_text(["Sun 31 Oct 02:00 CET", "Sun 31 Oct 04:00 CET"])
    first, last = paused.all_inner_texts()[:2]
    page.get_by_role("link", name="Backfill…").click()
    page.get_by_label("From").fill(first)
    page.get_by_label("To, included").fill(last)
    page.get_by_role("button", name="Show the slots").click()
    expect(page.locator("#slots time")).to_have_text([f"Sun 31 Oct 0{h}:00 CET" for h in (2, 3, 4)])

    page.get_by_text("Times in").click()
    page.get_by_role("link", name="Yours").click()
    expect(page.locator("#slots time")).to_have_text([f"Sun 31 Oct 1{h}:00 JST" for h in (0, 1, 2)])
    expect(page.get_by_label("From Asia/Tokyo")).to_have_value("2027-10-31 10:00")
    assert len(client.runs()) == 1
    page.get_by_role("button", name="Run 3 slots").click()
    expect(page.locator("#backfilled")).to_contain_text("queued 3 runs")
    assert page.locator("#backfilled").bounding_box()["y"] < 800
    slots = {run.schedule.scheduled_at.timestamp() for run in client.runs()}
    assert slots == {midnight + hour * 3600 for hour in range(4)}


@pytest.mark.slow
def test_the_editor_shows_the_next_slots_as_they_are_typed(page, client, greet):
    page.goto("/editor")
    page.get_by_label("Name It cannot").fill("weekly")
    page.locator("[name=target]").fill("greet")
    page.get_by_label("Accept an agent").check()
    page.get_by_label("Time zone").fill("Europe/Zurich")
    page.locator("[name=when]").fill("0 4 * * MOON")
    expect(page.locator("#preview .bad")).to_contain_text("MOON")
    page.locator("[name=when]").fill("0 4 * * MON")
    expect(page.locator("#preview")).to_contain_text("At 04:00 on Monday")
    expect(page.locator("#preview")).to_contain_text("Mon 29 Mar 04:00 CEST")
    page.get_by_role("button", name="Create").click()
    expect(page.locator("#notice")).to_contain_text("weekly is created")
    assert (client.get("weekly").cron, client.get("weekly").timezone) == (
        "0 4 * * 1",
        "Europe/Zurich",
    )


@pytest.mark.slow
def test_output_holds_still_while_it_is_read(page, client, worker, greet):
    def lines(first):
        return "".join(f"line {n}\n" for n in range(first, first + 300)).encode()

    attempt = worker.start(client.run_now(greet).id)
    worker.report(attempt, output=lines(0))
    page.goto(f"/runs/{attempt.run_id}")
    output = page.get_by_role("log")
    output.evaluate("output => output.scrollTop = 100")
    worker.report(attempt, offset=len(lines(0)), output=lines(300))
    expect(page.get_by_role("button", name="Show newer output")).to_be_visible()
    assert output.evaluate("output => output.scrollTop") == 100
    expect(output).not_to_contain_text("line 300")
    output.evaluate("output => output.scrollTop = 1e6")
    expect(output).to_contain_text("line 599")


@pytest.mark.slow
def test_a_list_keeps_its_rows_under_the_pointer(page, client, greet):
    page.goto("/schedules")
    page.get_by_role("button", name="Pause greet").hover()
    client.put("earlier", agent="greet", cron="@daily", force=True)
    refresh(page)
    expect(page.locator("#held")).to_be_visible()
    expect(page.locator("tbody .name")).to_have_text(["greet"])
    page.get_by_role("heading", level=1).hover()
    refresh(page)
    expect(page.locator("tbody .name")).to_have_text(["earlier", "greet"])


@pytest.mark.slow
def test_a_runs_output_appears_as_it_is_printed(page, client, processes, tmp_path):
    processes.worker()
    gate = tmp_path / "gate"
    binding = client.create("wait_for", cron="@yearly", params={"file": str(gate)}).binding
    page.goto(f"/schedules/{binding.binding_id}")
    page.get_by_role("button", name="Run now").click()

    expect(page.get_by_role("log")).to_have_text(re.compile(r"^\s*\d+\s*$"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("running")
    gate.touch()
    expect(page.get_by_role("log")).to_contain_text("released")
    expect(page.get_by_role("heading", level=1)).to_contain_text("succeeded")


@pytest.mark.slow
def test_signing_in_leads_to_the_page_that_was_asked_for(page, guarded_url, greet):
    page.goto(f"{guarded_url}/schedules?search=greet")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")

    page.wait_for_url("**/schedules?search=greet")
    page.get_by_role("button", name="Pause greet").click()
    expect(page.get_by_role("button", name="Resume greet")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.request.get(f"{guarded_url}/api/status").status == 401


@pytest.mark.slow
def test_a_change_after_the_sign_in_lapsed_leads_back_and_says_so(page, guarded_url, client, greet):
    run = client.run_now(greet)
    page.goto(f"{guarded_url}/runs/{run.id}/cancel")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.wait_for_url("**/cancel")
    page.context.clear_cookies()
    page.get_by_role("button", name="Cancel the run").click()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("nothing was changed")
    expect(page.get_by_role("heading", level=1)).to_have_text("greet pending")


@pytest.mark.slow
def test_why_backfill_and_pause_work_without_javascript(browser, open_url, client, clock):
    clock.freeze(NOON)
    client.put("daily", agent="greet", cron="0 9 * * *", timezone="Europe/Zurich", force=True)
    with tab(browser, open_url, java_script_enabled=False) as page:
        page.goto("/schedules/daily/backfill")
        page.get_by_label("From Europe/Zurich").fill("2027-02-27 09:00")
        page.get_by_label("To, included").fill("2027-02-28 09:00")
        page.get_by_role("button", name="Show the slots").press("Enter")
        page.get_by_role("button", name="Run 2 slots").press("Enter")
        expect(page.locator("#backfilled")).to_contain_text("queued 2 runs")

        page.goto("/schedules/daily")
        page.get_by_label("Ask about a time").fill("2027-02-27 09:00")
        page.get_by_role("button", name="Why?").click()
        expect(page.locator("#why")).to_contain_text("The slot at Sat 27 Feb 09:00 CET has run")
        page.get_by_role("link", name="Pause…").click()
        page.get_by_label("Reason").fill("Audit")
        page.get_by_label("Until").fill("2027-03-02 08:00")
        page.keyboard.press("Enter")
        expect(page.locator("#paused")).to_contain_text("until Tue 2 Mar 08:00 CET: Audit")
    assert client.get("daily").paused_until.timestamp() == epoch("2027-03-02T07:00:00Z")


def test_users_text_stays_text_and_fits_a_phone(page, client, clock, replica, worker, tmp_path):
    markup = '"><b id=injected>' + "long" * 20
    action = f"""
        name = 'job {markup}'
        description = '{markup}'
        schedule = "0 * * * *"
        constraints = {{ site = '{markup[:20]}' }}
        exec = [["true"]]
        input = [{{ name = "text", default = '{markup}', description = '{markup}' }}]
    """
    clock.freeze(NOON)
    [binding] = client.apply(write_catalog(tmp_path, action)).added
    clock.freeze(NOON + 3600)
    replica.fire()
    run = f"{binding}-{NOON + 3600}"
    worker.complete(run, "failed", markup, output=markup.encode())

    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/", "/schedules", f"/schedules/{binding}", "/actions", "/runs", f"/runs/{run}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(markup)
        assert page.locator("#injected").count() == 0, path
        assert sticking_out(page) == [], path
