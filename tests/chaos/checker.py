"""Judges a soak from its evidence alone. It shares no code with the product and does no I/O."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tests.chaos import accounts, limits, news, reports
from tests.chaos.replay import Listed, Replay
from tests.chaos.violations import Violation, grouped

MEMORY_TOLERANCE = 1.1
FEWEST_MEMORY_SAMPLES = 9
_ROUNDING = 0.002
# Real seconds. No lease lapses in a shorter absence, even if the store's clock is stepped.
_BRIEF_ABSENCE = 10


@dataclass
class Verdict:
    violations: list[Violation]
    slots: Counter  # By what became of them.
    most_at_once: dict[str, int]  # By group.


def check(evidence):
    tally, violations = Counter(), []
    history = grouped(evidence.history, lambda entry: entry.binding)
    for binding, timetable in evidence.timetables.items():
        if not timetable.parent:
            violations += accounts.slots(binding, history[binding], evidence, tally)
    attempts = grouped(evidence.effects, lambda effect: (effect.run, effect.attempt))
    outcomes = _outcomes(evidence.history)
    violations += _effects_against_records(evidence, attempts, outcomes)
    violations += _records_against_effects(evidence, attempts, outcomes)
    violations += _early(evidence)
    violations += limits.overlaps(evidence, attempts)
    violations += limits.work_after_the_end(attempts, outcomes)
    violations += accounts.requests(evidence)
    violations += accounts.followers(evidence, history, attempts)
    peaks = limits.most_at_once(evidence, attempts)
    violations += limits.violations(evidence, peaks)
    violations += _events(evidence, attempts, outcomes)
    violations += news.violations(evidence)
    violations += reports.violations(evidence, history)
    violations += _growth(evidence.memory)
    violations += [Violation("stuck", f"{run} never ended") for run in evidence.unfinished]
    violations += [Violation("incident", incident) for incident in evidence.incidents]
    return Verdict(violations, tally, {group: count for group, (count, _) in peaks.items()})


def _outcomes(history):
    """The entry that ended each attempt. A run's entries come in the order of its attempts."""
    endings = (entry for entry in history if entry.event in ("retried", "run"))
    return {
        (run, attempt): entry
        for run, entries in grouped(endings, lambda entry: entry.run).items()
        for attempt, entry in enumerate(entries, 1)
    }


def _effects_against_records(evidence, attempts, outcomes):
    starts = (effect for effect in evidence.effects if effect.mark == "start")
    # By slot, so that a second run under another id counts too.
    started = Counter(
        (start.binding, _occasion(start, evidence), start.attempt) for start in starts
    )
    for (binding, slot, attempt), times in started.items():
        if times > 1 or attempt > 1 + evidence.timetables[binding].retries:
            yield Violation("started twice", f"{binding} at {slot}, attempt {attempt}")
    for (run, attempt), effects in attempts.items():
        ending = outcomes.get((run, attempt))
        if ending is None or (ending.event == "run" and ending.first != effects[0].slot):
            yield Violation("unrecorded", f"attempt {attempt} of {run} ran, and has no record")


def _occasion(start, evidence):
    """Only a rerun may share its slot."""
    return start.run if start.run in evidence.reruns else start.slot or start.run


def _records_against_effects(evidence, attempts, outcomes):
    for (run, attempt), ending in outcomes.items():
        marks = {effect.mark: effect.at for effect in attempts.get((run, attempt), ())}
        needed = {"succeeded": "done", "failed": "misbehaved"}.get(ending.status)
        if needed and needed not in marks:
            yield Violation("false outcome", f"{run} {ending.status}, but wrote only {[*marks]}")
        unheard = "asked" if ending.event == "run" else "gave up"
        if ending.status == "failed" and unheard in marks:
            yield Violation("unheard", f"{run} {unheard}, and its record is {ending.event}")
        if ending.status == "lost" and run not in evidence.tampered:
            if (run, attempt) in evidence.spared:
                yield Violation("released", f"{run} was lost, though its worker was back in time")
            elif not _was_away(evidence, ending, marks.get("start", 0)):
                yield Violation("released", f"{run} was lost, though {ending.worker} was well")


def _was_away(evidence, ending, started_at):
    return any(
        absence.worker == ending.worker
        and absence.end - absence.start > _BRIEF_ABSENCE
        and absence.start <= ending.seen_at
        and absence.end >= started_at
        for absence in evidence.absences
    )


def _early(evidence):
    """A run may start after the clock has stepped back, so the furthest that it came counts."""
    times = [since for since, _ in evidence.offsets]
    reached = (until + offset for (_, offset), (until, _) in pairwise(evidence.offsets))
    furthest = [0, *accumulate(reached, max)]
    for effect in evidence.effects:
        if effect.mark == "start" and effect.slot:
            period = bisect_right(times, effect.at) - 1
            clock = max(furthest[period], effect.at + evidence.offsets[period][1])
            if effect.slot > clock + _ROUNDING:
                yield Violation("early", f"{effect.run} started {effect.slot - clock:.3f} s early")


def _events(evidence, attempts, outcomes):
    """The run list that the events give is the store's, the history's and the jobs' own."""
    replay = Replay(evidence.events)
    yield from (Violation("events", flaw) for flaw in replay.flaws)
    recorded = {
        run: Listed(end.binding, end.status, attempt, end.trigger, end.first)
        for (run, attempt), end in outcomes.items()
        if end.event == "run"
    }
    ended = replay.runs.keys() - set(evidence.unfinished)
    comparisons = [("store", run, listed) for run, listed in evidence.listed.items()]
    comparisons += [("history", run, recorded.get(run)) for run in sorted(ended | recorded.keys())]
    for source, run, expected in comparisons:
        if (found := replay.runs.get(run)) != expected:
            yield Violation("events", f"{run} is {found} by the events, {expected} by the {source}")
    started = {(e.run, e.attempt) for e in evidence.events if e.type == "run.started"}
    # On a replicated store, a worker says that it has started only afterwards, if it still can.
    assigned = {(e.run, e.attempt) for e in evidence.events if e.type == "run.assigned"}
    unheard = assigned & {key for key, ending in outcomes.items() if ending.status == "lost"}
    for run, attempt in sorted(attempts.keys() - started - unheard):
        # A stock worker may finish a job before any replica has seen it start.
        if not evidence.timetables[attempts[run, attempt][0].binding].stock:
            yield Violation("events", f"attempt {attempt} of {run} ran, and no event says so")


def _growth(memory):
    """Retention works in waves, so the lowest late sample is set against the highest early one."""
    if len(memory) >= FEWEST_MEMORY_SAMPLES:
        third = len(memory) // 3
        early, late = max(memory[:third]), min(memory[-third:])
        if late > early * MEMORY_TOLERANCE:
            yield Violation("growth", f"the store grew from {early:,} to {late:,} bytes")
