"""`make chaos`."""

import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import click

from tests.chaos import summary
from tests.chaos.checker import check
from tests.chaos.faults import FAILOVERS, FAULTS_ON
from tests.chaos.package import GUARDS, SHORTEST_LEASE, copy_without
from tests.chaos.soak import Soak
from tests.chaos.workload import Size

_DEFAULT_GUARDS = ("take", "events", "suspend", "disown", "stale-answer", "wait", "resend")
_SHORT_SLOTS, _FAILOVERS = 800, 2
# A fault can miss the moment at which a guard matters, and one objection is proof enough.
_GUARD_TRIES = 3
# These can be judged without waiting for the last runs to end.
_SEEN_AT_ONCE = {"started twice", "overlap", "over limit", "worked on", "incident"}


@click.command()
@click.option("--slots", type=click.IntRange(1), default=8000, show_default=True)
@click.option("--faults", type=click.IntRange(0), help="Default: each kind of fault once.")
@click.option(
    "--quick",
    type=click.IntRange(Size().quick),
    default=Size().quick,
    show_default=True,
    help="So many bindings have a quick agent. With more, the slots pass sooner.",
)
@click.option(
    "--grouped",
    type=click.IntRange(1),
    default=Size().grouped,
    show_default=True,
    help="So many bindings are in groups of limit 4, up to 100 in each.",
)
@click.option(
    "--seed",
    type=int,
    default=lambda: Random().randrange(1_000_000),
    help="It fixes the faults and their order. Default: a new one each time.",
)
@click.option(
    "--only",
    type=click.Choice(sorted(set().union(*FAULTS_ON.values()))),
    multiple=True,
    help="Soak with this fault alone, and remove no guard. Repeatable.",
)
@click.option(
    "--without",
    type=click.Choice(list(GUARDS)),
    multiple=True,
    help="Only show that the checker fails once this guard is edited out. Repeatable.",
)
@click.option(
    "--store",
    type=click.Choice(list(FAULTS_ON)),
    help="Soak on this alone, and remove no guard: one server, a primary and its replica under "
    "Sentinel, or a Cluster of six nodes.",
)
def main(slots, faults, seed, only, without, store, **counts):
    """Soak three replicas and four workers in faults, and account for every slot.

    Then soak them in failovers that lose writes. Last, soak copies of the package that each lack
    a guard, and expect the checker to object.
    """
    if without and store:
        raise click.UsageError("--without cannot go with --store. Each guard has its own.")
    for name in only:
        if name not in FAULTS_ON[store or "server"]:
            fitting = " or ".join(kind for kind, names in FAULTS_ON.items() if name in names)
            raise click.UsageError(f"{name} needs --store {fitting}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.pop("RQ_KEY_PREFIX", None)  # The fleet does not inherit it.
    size = Size(**counts)
    repeat = how_to_repeat(slots, faults, seed, only, without, store, **counts)
    click.echo(f"{repeat}\n")
    passed = False
    try:
        passed = all([*_trials(slots, faults, seed, only, without, size, store)])
    finally:
        if not passed:
            click.echo(f"FAILED. {repeat}")
    sys.exit(0 if passed else 1)


def how_to_repeat(slots, faults, seed, only, without, store, **counts):
    given = {"seed": seed, "slots": slots, "faults": faults, **counts, "store": store}
    options = [f"--{name} {value}" for name, value in given.items() if value is not None]
    options += [f"--only {name}" for name in only] + [f"--without {name}" for name in without]
    return f'Seed {seed}. To repeat: make chaos ARGS="{" ".join(options)}"'


def _trials(slots, faults, seed, only, without, size, store):
    if not without:
        names = only or list(FAULTS_ON[store or "server"])
        dealt = _deal(names, len(names) if faults is None else faults, Random(seed))
        yield _soak(slots, dealt, seed, store or "server", size)
    if plain := not (only or without or store):
        dealt = _deal(list(FAILOVERS), _FAILOVERS, Random(seed))
        yield _soak(_SHORT_SLOTS, dealt, seed, "sentinel", Size())
    for guard in _DEFAULT_GUARDS if plain else without:
        yield any(_soak_without(guard, seed + n) for n in range(_GUARD_TRIES))


def _deal(names, count, random):
    """From shuffled decks, so that every kind comes up before any comes again."""
    decks = (random.sample(names, len(names)) for _ in range(count // len(names) + 1))
    return [name for deck in decks for name in deck][:count]


def _soak(slots, faults, seed, store, size):
    click.echo(f"Soak ({store}): about {slots:,} slots, {len(faults)} faults, seed {seed}")
    soak, started = Soak(_new_folder(), {}, store), time.monotonic()
    soak.run(slots, faults, seed, size)
    verdict, seconds = check(soak.evidence), time.monotonic() - started
    click.echo("\n".join(summary.figures(soak, verdict, seconds)))
    outcome = f"{len(verdict.violations):,} violations in {seconds:.0f} s"
    return _conclude(soak, verdict, outcome, passed=not verdict.violations)


def _soak_without(name, seed):
    guard, folder, started = GUARDS[name], _new_folder(), time.monotonic()
    click.echo(f"Without the guard '{name}': {guard.times} of {guard.provoked_by}, seed {seed}")
    soak = Soak(folder, copy_without(name, folder / "package"), guard.store, SHORTEST_LEASE)
    at_once = guard.shows_as in _SEEN_AT_ONCE
    soak.run(_SHORT_SLOTS, [guard.provoked_by] * guard.times, seed, Size(), settle=not at_once)
    verdict, seconds = check(soak.evidence), time.monotonic() - started
    if at_once:
        verdict.violations = [each for each in verdict.violations if each.kind in _SEEN_AT_ONCE]
    found = any(violation.kind == guard.shows_as for violation in verdict.violations)
    outcome = f"the checker {'found' if found else 'missed'} '{guard.shows_as}' in {seconds:.0f} s"
    return _conclude(soak, verdict, outcome, passed=found)


def _new_folder():
    return Path(tempfile.mkdtemp(prefix="duebell-chaos-"))


def _conclude(soak, verdict, outcome, *, passed):
    folder = soak.folder
    for line in summary.violations(verdict):
        click.echo(line)
    if passed:
        shutil.rmtree(folder)
        click.echo(f"Passed: {outcome}.\n")
    else:
        (folder / "history").write_text("".join(f"{entry}\n" for entry in soak.evidence.history))
        (folder / "evidence.pickle").write_bytes(pickle.dumps(soak.evidence))
        click.echo(f"FAILED: {outcome}. The logs and the evidence are in {folder}.\n")
    return passed


if __name__ == "__main__":
    main()
