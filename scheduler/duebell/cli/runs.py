"""`duebell runs`."""

import sys
import textwrap
import time
from functools import partial
from typing import Any

import click

from duebell.cli import output
from duebell.cli.options import json_option, limit_option, selector_option, together, with_store
from duebell.errors import DuebellError
from duebell.records import Retried, Run
from duebell.records.paging import walk
from duebell.runs import abandoning, listing, reruns
from duebell.store.handle import Store

_FOLLOW_POLL = 0.25
_PROGRESS_EVERY = 2.0
_SCREENFUL = 50

wait_option = click.option(
    "--wait", is_flag=True, help="Print the run's output until it ends; exit 1 unless it succeeds."
)
_filter_options = together(
    click.option(
        "--schedule-id", metavar="ID", help="Only this binding's: its name, id or prefix."
    ),
    click.option("--status", type=click.Choice(listing.STATUSES, case_sensitive=False)),
    selector_option,
    click.option("--since", metavar="TIME", help="Queued from this time on, or so long ago: 2h."),
    click.option("--until", metavar="TIME", help="Queued up to this time, or so long ago."),
)


@click.group("runs")
def runs_command() -> None:
    """List, read, retry and cancel runs."""


@runs_command.command("list")
@_filter_options
@limit_option
@json_option
@with_store
def list_(store: Store, limit: int | None, as_json: bool, **filters: Any) -> None:
    """List runs, newest first. The table stops at 50 unless --limit says otherwise.

    \b
    Example:
      duebell runs list --schedule-id rotate_keys --status failed
    """
    fetch = partial(listing.list_page, store, _filter(store, **filters))
    if as_json:
        return output.print_json(walk(fetch, limit))
    found = list(walk(fetch, limit or _SCREENFUL + 1))
    headings = ["ID", "STATUS", "TRIGGER", "QUEUED", "TOOK", "DETAIL"]
    output.print_table(headings, map(_row, found[: limit or _SCREENFUL]), "No runs.")
    if limit is None and len(found) > _SCREENFUL:
        output.say("There are older runs; --limit N shows more.", err=True)
    return None


@runs_command.command()
@click.argument("run_id")
@json_option
@with_store
def show(store: Store, run_id: str, as_json: bool) -> None:
    """Show one run: its times, worker and result, or what it waits for."""
    run = listing.get(store, run_id.strip())
    if as_json:
        return output.print_json(run)
    return output.print_fields(
        {
            "ID": run.id,
            "Binding": run.binding_id,
            "Status": run.status,
            "Waiting": run.waiting_for,
            "Progress": run.progress and str(run.progress),
            "Trigger": run.trigger,
            "Slot": run.schedule and run.schedule.scheduled_at,
            "Attempt": run.attempt,
            "Started by": run.by,
            "Rerun of": run.rerun_of,
            "Rerun as": run.rerun,
            "Group": run.group,
            "Inputs": run.inputs,
            "Queue": run.queue,
            "Worker": run.worker,
            "Pod": run.pod,
            "Queued": output.instant_and_relative(run.queued_at),
            "Started": run.started_at,
            "Ended": run.ended_at,
            "Took": output.elapsed(run.duration),
            "Exit code": run.exit_code,
            "Error": run.error,
            "Result": run.result,
        }
    )


@runs_command.command()
@click.argument("run_id")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends.")
@json_option
@with_store
def logs(store: Store, run_id: str, follow: bool, as_json: bool) -> None:
    """Print a run's output.

    \b
    Example:
      duebell runs logs --follow rotate_keys-8d2f0c41b7a95e36-1798171200
    """
    if as_json and follow:
        raise click.UsageError("--json prints one object, so it cannot be used with --follow.")
    if as_json:
        return output.print_json(listing.output(store, run_id.strip()))
    return _print_output(store, run_id.strip(), follow=follow)


@runs_command.command()
@click.argument("run_id")
@click.option(
    "--abandon",
    is_flag=True,
    help="For a run in a pod: end it now, as lost, though its pod is not known to have ended.",
)
@json_option
@with_store
def cancel(store: Store, run_id: str, abandon: bool, as_json: bool) -> None:
    """Cancel a pending run, or end a started one with all its processes."""
    run = (abandoning.abandon if abandon else listing.cancel)(store, run_id.strip())
    if as_json:
        return output.print_json(run)
    return output.say(f"{run.id} {run.status if run.finished else 'is being stopped'}")


@runs_command.command()
@click.argument("run_id", required=False)
@_filter_options
@click.option("--dry-run", is_flag=True, help="With filters: list the runs, and start none.")
@wait_option
@json_option
@with_store
def retry(
    store: Store, run_id: str | None, dry_run: bool, wait: bool, as_json: bool, **filters: Any
) -> None:
    """Run a failed, lost or cancelled run again, for the same slot; or all that filters choose.

    \b
    Examples:
      duebell runs retry rotate_keys-8d2f0c41b7a95e36-1798171200 --wait
      duebell runs retry -l tenant=acme --status failed --since 6h
    """
    if run_id is not None:
        if dry_run or any(value is not None for value in filters.values()):
            raise click.UsageError("Give either one run's id, or filters and --dry-run.")
        return report_started(
            store, reruns.retry(store, run_id.strip()), wait=wait, as_json=as_json
        )
    if wait:
        raise click.UsageError("--wait follows one run. Give its id.")
    result = reruns.retry_all(store, _filter(store, **filters), dry_run=dry_run)
    return output.print_json(result) if as_json else _print_retried(result)


def _filter(store: Store, schedule_id: str | None, **others: Any) -> listing.RunFilter:
    binding_id = None if schedule_id is None else listing.resolve_binding(store, schedule_id)
    return listing.RunFilter(binding_id, **others)


def _print_retried(result: Retried) -> None:
    for run_id in result.retried if result.dry_run else result.runs:
        output.say(run_id)
    output.warn(f"{run_id} is left out. {reason}" for run_id, reason in result.left_out.items())
    count = output.plural(len(result.retried), "run")
    output.say(f"Dry run: {count} would be retried" if result.dry_run else f"{count} retried")


def report_started(store: Store, run: Run, *, wait: bool, as_json: bool) -> None:
    if not (as_json or (wait and run.finished)):
        waiting = f": {run.waiting_for}" if run.waiting_for and not wait else ""
        output.say(f"{run.id} {run.status}{waiting}", err=wait)
    if wait:
        _print_output(store, run.id, follow=True, err=as_json)
        run = listing.get(store, run.id)
    if as_json:
        output.print_json(run)
    if wait and run.status != "succeeded":
        raise DuebellError(f"{run.id} ended as {run.status}: {output.printable(str(run.error))}")
    if wait and not as_json:
        output.say(f"{run.id} succeeded", err=True)


def _print_output(store: Store, run_id: str, *, follow: bool, err: bool = False) -> None:
    offset, stream = 0, sys.stderr if err else sys.stdout
    shown, show_at = None, 0.0
    while True:
        part = listing.output(store, run_id, offset)
        if part.dropped:
            output.say(f"[{part.dropped:,} earlier bytes are no longer kept]", err=True)
        # A pipe gets the output as it is; a terminal is not left at its mercy.
        text = part.text.replace("\r\n", "\n")
        stream.write(
            output.printable(click.unstyle(text), lines=True) if stream.isatty() else part.text
        )
        stream.flush()
        is_due = part.finished or time.monotonic() >= show_at
        if follow and is_due and part.progress not in (None, shown):
            shown, show_at = part.progress, time.monotonic() + _PROGRESS_EVERY
            output.say(output.printable(f"[progress: {shown}]"), err=True)
        if part.finished or not follow:
            return
        offset = part.offset
        time.sleep(_FOLLOW_POLL)


def _row(run: Run) -> list[object]:
    progress = None if run.finished else run.progress
    said = str(run.waiting_for or run.error or progress or "")
    detail = textwrap.shorten(said, 80, placeholder=" ...")
    took = output.elapsed(run.duration)
    return [run.id, run.status, run.trigger, output.relative(run.queued_at), took, detail]
