"""A soak's figures and violations, as text."""

from collections import Counter

from tests.chaos import news
from tests.chaos.checker import FEWEST_MEMORY_SAMPLES

_EXAMPLES = 3


def figures(soak, verdict, seconds):
    evidence = soak.evidence
    starts = sum(effect.mark == "start" for effect in evidence.effects)
    repairs = Counter(e.event for e in evidence.history if e.event in ("retried", "requeued"))
    yield f"  {verdict.slots.total():,} slots of {len(evidence.timetables)} bindings accounted for"
    for fate, count in verdict.slots.most_common():
        yield f"    {count:>9,} {fate}"
    yield f"  {starts:,} starts written by jobs; {_listed(repairs) or 'none retried'}"
    yield from _features(evidence, verdict)
    yield f"  {len(soak.neighbours.started):,} one-offs ran in other namespaces, between sleeps"
    runs = sum(event.type == "run.queued" for event in evidence.events)
    yield (
        f"  {runs:,} runs rebuilt from {len(evidence.events):,} events; "
        f"{len(evidence.listed):,} were also read from the store's list"
    )
    if report := evidence.report:
        judged, unknown = (sum(getattr(r, n) for r in report.rows) for n in ("slots", "unknown"))
        yield (
            f"  {judged:,} slots judged again from the report, with {report.kept_runs} runs kept; "
            f"{unknown:,} had left a full ledger"
        )
    yield f"  {soak.struck.total()} faults in {seconds:.0f} s: {_listed(soak.struck)}"
    if len(memory := evidence.memory) < FEWEST_MEMORY_SAMPLES:
        yield "  Too short a run to judge memory"
    else:
        third = len(memory) // 3
        parts = (memory[:third], memory[third:-third], memory[-third:])
        ranges = ", ".join(f"{min(part) // 1024}-{max(part) // 1024}" for part in parts)
        yield (
            f"  KiB of data without keys soon to expire, by thirds: {ranges}; "
            f"the server's peak was {soak.observer.peak_memory / 2**20:.1f} MiB"
        )


def violations(verdict):
    for kind, count in Counter(violation.kind for violation in verdict.violations).items():
        yield f"  {count:,} violations of the kind '{kind}'"
        details = [violation.detail for violation in verdict.violations if violation.kind == kind]
        yield from (f"    {detail}" for detail in details[:_EXAMPLES])


def _features(evidence, verdict):
    edits = sum(map(len, evidence.edits.values()))
    one_offs = sum(bool(timetable.at) for timetable in evidence.timetables.values())
    followed = sum(entry.trigger == "after" for entry in evidence.history)
    yield (
        f"  {edits:,} edits, {one_offs:,} one-offs, {len(evidence.reruns):,} reruns, "
        f"{followed:,} runs after a success"
    )
    yield (
        f"  {len(news.messages(evidence)):,} messages in {len(evidence.deliveries):,} deliveries "
        f"told {len(news.told_failures(evidence)):,} failures; "
        f"{len(list(news.blind_spans(evidence))):,} reported a gap"
    )
    if evidence.failovers:
        forgotten = Counter(e.type for failover in evidence.failovers for e in failover.forgotten)
        yield f"  {len(evidence.failovers)} failovers forgot {_listed(forgotten) or 'nothing'}"
    peaks = Counter((verdict.most_at_once[name], limit) for name, limit in evidence.limits.items())
    yield "  Most at once, by the jobs' log: " + ", ".join(
        f"{peak} of {limit} in {groups} group{'s' * (groups > 1)}"
        for (peak, limit), groups in sorted(peaks.items())
    )


def _listed(counts):
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in sorted(counts.items()))
