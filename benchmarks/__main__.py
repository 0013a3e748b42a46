"""`make bench`. docs/performance.md has the method; run nothing else on the machine meanwhile."""

import io
import os
import platform
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import (
    burst,
    calendars,
    catalogs,
    changes,
    chart,
    cluster,
    comparison,
    drain,
    finished,
    freezes,
    groups,
    ledger,
    memory,
    namespaces,
    notified,
    owned,
    pods,
    replicated,
    rivals,
    startup,
    steady,
    worker_memory,
)
from benchmarks.figures import Figures
from benchmarks.options import Options
from tests.support.servers import Server

PARTS = {
    "finished": finished.all_finished,
    "drain": drain.empty_jobs,
    "while-fired": drain.while_fired,
    "replicated": replicated.drain,
    "steady": steady.delays,
    "worker-memory": worker_memory.by_agents,
    "peers": comparison.peers,
    "dearer": comparison.dearer,
    "burst": burst.ten_thousand,
    "groups": groups.bursts,
    "calendars": calendars.bursts,
    "notified": notified.hung_receiver,
    "profile": burst.profile,
    "100k": burst.hundred_thousand,
    "million": burst.million,
    "cluster": cluster.four_namespaces,
    "idle-namespaces": namespaces.idle,
    "neighbour": namespaces.neighbour,
    "memory": memory.kinds,
    "history": ledger.after_120_runs,
    "year": ledger.year,
    "report": ledger.report,
    "freezes": freezes.make_and_lift,
    "put": changes.put,
    "sync": changes.sync,
    "transfer": changes.transfer,
    "one-offs": owned.one_offs,
    "apply": catalogs.apply,
    "scripts": catalogs.scripts,
    "pods": pods.on_a_node,
    "startup": startup.commands,
}
CONTENDERS = {
    "finished": ["duebell", *finished.PEERS],
    "drain": [*drain.OWN, *drain.PEERS],
    "peers": ["duebell", *comparison.PEERS],
}
README_CHART = Path("docs/images/burst.svg")
_POSITIVE = click.IntRange(1)


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--runs", default=3, type=_POSITIVE, help="Runs behind each median.")
@click.option(
    "--size",
    type=_POSITIVE,
    help="Jobs of finished, drain, replicated, peers and cluster (10,000); "
    "of while-fired (4,000); "
    "bindings of steady (100,000) and calendars (10,000); "
    "schedules of put (2,000), sync (10,000) and transfer (20,000); "
    "agents of worker-memory (1, 50 and 1,000); pods (200); "
    "namespaces of idle-namespaces (200); the burst of neighbour (50,000).",
)
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(sorted({key for keys in CONTENDERS.values() for key in keys})),
    help="A contender of finished, drain or peers; `duebell` is all of Duebell's. Repeatable.",
)
@click.option("--timeout", default=60, type=_POSITIVE, help="Seconds for jobs to finish in.")
@click.option(
    "--concurrency", default=8, type=_POSITIVE, help="Of Duebell's worker, except in drain."
)
@click.option(
    "--window",
    default=60,
    type=click.IntRange(1, 3000),
    help="Seconds of steady, idle-namespaces and pods.",
)
@click.option(
    "--tree",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Another source tree of Duebell, for drain, groups and transfer to measure too.",
)
@click.option(
    "--chart",
    "chart_file",
    type=Path,
    help=f"Where to draw finished and peers. Default: {README_CHART}, unless --size is given.",
)
def main(parts, chart_file, **chosen):
    """Measure the PARTS named, or all; all takes up to an hour."""
    options, figures, parts = Options(**chosen), Figures(), parts or list(PARTS)
    _check(options, parts)
    with TemporaryDirectory() as folder, Server(Path(folder)) as server:
        _describe(server)
        for name in parts:
            click.echo(name, err=True)
            began = time.time()
            with redirect_stdout(io.StringIO()):  # The processes' logs.
                PARTS[name](server, figures, options)
            click.echo(f"  ({time.time() - began:.0f} s)", err=True)
    click.echo(f"\n{figures.report()}")
    if chart_file or not options.size:
        _draw(chart_file or README_CHART, figures, options.size or burst.COUNT)


def _check(options, parts):
    if options.tree and not (options.tree / "workers/duebell_worker").is_dir():
        raise click.UsageError(f"{options.tree} is not the top of a source tree of Duebell.")
    if "duebell-tree" in options.only and not options.tree:
        raise click.UsageError("--only duebell-tree needs --tree.")
    for part in parts:
        if part in CONTENDERS and not any(map(options.wants, CONTENDERS[part])):
            raise click.UsageError(f"The contenders of {part} are {', '.join(CONTENDERS[part])}.")


def _describe(server):
    info = server.redis.info("server")
    store = info.get("server_name", "redis")
    click.echo(
        f"{store} {info[f'{store}_version']} on loopback, Python {platform.python_version()}, "
        f"{os.cpu_count()} {platform.machine()} cores\nPeers: {rivals.versions()}"
    )


def _draw(path, figures, count):
    """A panel is drawn only if all its contenders ran."""
    kinds = {
        "finished": (finished, f"Time until all have finished, with {count:,} due at once", " s"),
        "peers": (comparison, f"Slots queued per second, with {count:,} due at once", ""),
    }
    panels = {
        name: {
            "title": title,
            "unit": unit,
            "samples": {bar: figures.samples[figure] for bar, figure in part.CHARTED.items()},
            "timed_out": [
                bar for bar, figure in part.CHARTED.items() if figure in figures.timed_out
            ],
            "less_is_better": part is finished,
        }
        for name, (part, title, unit) in kinds.items()
        if all(figure in figures for figure in part.CHARTED.values())
    }
    if panels:
        lacking = "".join(
            f" Run `{name}` for its other panel." for name in chart.redraw(path, panels)
        )
        click.echo(f"Drew {path}.{lacking}", err=True)


main()
