"""`duebell report`."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from duebell.bindings import lookup
from duebell.cli import output
from duebell.cli.options import json_option, selector_option, with_store
from duebell.insight import report_csv, reports
from duebell.notation.instants import format_instant, parse_range
from duebell.records import ReportRow, SlotOutcome
from duebell.store.handle import Store

_Item = TypeVar("_Item", ReportRow, SlotOutcome)


@click.command("report")
@click.argument("reference", metavar="[ID]", required=False)
@selector_option
@click.option("--from", "start", required=True, metavar="TIME", help="The first instant or date.")
@click.option("--to", "end", required=True, metavar="TIME", help="The last one, included.")
@click.option("--slots", "single", is_flag=True, help="List each slot that did not succeed.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@with_store
def report_command(
    store: Store,
    reference: str | None,
    labels: dict[str, str] | None,
    start: str,
    end: str,
    single: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Count what became of each binding's slots. Exit 1 if any did not succeed.

    \b
    Examples:
      duebell report -l kind=invoice --from 2026-10-01 --to 2026-12-31
      duebell report acme-invoice --from 2026-10-01 --to 2026-12-31 --slots
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    binding_id = None if reference is None else lookup.resolve(store, reference)
    question = reports.Question(*parse_range(start, end), binding_id, labels)
    unsuccessful = 0

    def counting(items: Iterable[_Item]) -> Iterator[_Item]:
        nonlocal unsuccessful
        for item in items:
            unsuccessful += item.unsuccessful if isinstance(item, ReportRow) else 1
            yield item

    # A mistyped label must not pass for a clean record.
    has_bindings = next(reports.rows(store, question), None) is not None
    if labels and not has_bindings:
        raise click.ClickException("No binding has those labels, or had them in that range.")
    rows, slots = counting(reports.rows(store, question)), counting(reports.slots(store, question))
    if as_json:
        output.print_json(slots if single else rows)
    elif as_csv:
        sys.stdout.writelines(report_csv.of_slots(slots) if single else report_csv.of_rows(rows))
    elif single:
        for each in slots:
            output.say(
                f"{format_instant(each.slot)}  {each.outcome:14}  {each.name or each.binding_id}"
            )
    else:
        headings = ["ID", "SLOTS", "SUCCEEDED", "FAILED", "SKIPPED", "PAUSED", "UNKNOWN"]
        output.print_table(headings, map(_cells, rows))
    output.warn(filter(None, [reports.caveat(store, question)]))
    if unsuccessful:
        advice = "" if single else " --slots lists them."
        output.say(f"{output.plural(unsuccessful, 'slot')} did not succeed.{advice}", err=True)
        sys.exit(1)
    if any(row.succeeded for row in reports.rows(store, question)):
        output.say("Every slot succeeded.", err=True)
    else:
        output.say("Nothing was due in that range." if has_bindings else "No bindings.", err=True)


def _cells(row: ReportRow) -> list[object]:
    called = row.name or row.binding_id
    if row.removed:  # Its name may be another binding's now.
        called = f"{row.binding_id} (removed)"
    skipped = ", ".join(f"{count} {reason}" for reason, count in row.skipped.items()) or 0
    unknown = f"{row.unknown} ({row.unfinished} unfinished)" if row.unfinished else row.unknown
    return [called, row.slots, row.succeeded, row.failed, skipped, row.paused, unknown]
