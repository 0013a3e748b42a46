"""The planner's two ends: reading what a plan depends on, and writing the plan."""

import time
from collections.abc import Callable, Collection, Sequence

from duebell.bindings.changes import DEFINED_PAUSE, Plan, Scope, Stored, Wanted
from duebell.bindings.pauses import resume_many
from duebell.bindings.plan import plan
from duebell.errors import RefusedError
from duebell.runs.queues import outside_the_acl
from duebell.store import bindings, calendars, health, indexes, members, signatures
from duebell.store.handle import Store, pages

Progress = Callable[[int, int], None]

_BATCH = 400
# A reading of the store's clock is used for this many seconds.
_CLOCK_IS_FRESH_FOR = 0.1


def prepare(
    store: Store,
    wanted: Sequence[Wanted],
    scope: Scope,
    stored: Stored | None = None,
    token: str | None = None,
) -> Plan:
    """Make the plan. Pass `stored` if the wanted bindings were just read; `token` keeps a lock."""
    specs = {each.id: each.spec for each in wanted}
    if stored is None:
        stored = bindings.read_current(store, list({*specs, *scope.owned}), token)
    current, asked = stored.bindings, {*specs, *scope.owned}

    def read_more(ids: Collection[str | None]) -> list[str]:
        unread = sorted({id_ for id_ in ids if id_} - asked)
        asked.update(unread)
        found = bindings.read_current(store, unread, token).bindings if unread else {}
        current.update(found)
        return list(found)

    read_more(scope.lagging)
    policies = [spec.policy for spec in specs.values() if spec]
    policies += [old.existing.policy for old in current.values() if old.existing and scope.lagging]
    used = {name for policy in policies if (name := policy.calendar_name)}
    versions = {each.name: each.days.digest for each in scope.calendars}
    if (named := {*used, *versions}) or scope.deleted_calendars or scope.owns_calendar:
        stored.calendars = calendars.read(store, named)[0]
        for name in {*versions, *scope.deleted_calendars}:
            read_more(list(calendars.users(store, name, but_for=versions.get(name))))

    parents = [spec.after for spec in specs.values() if spec]
    parents += [old.after for old in current.values() if not scope.replaces]
    while found := read_more(parents):
        parents = [current[id_].after for id_ in found]

    # Followers matter to a binding that goes, or that moves to another chain.
    found = [
        id_
        for id_ in {*specs, *scope.owned} & current.keys()
        if id_ not in specs or ((spec := specs[id_]) and spec.after != current[id_].after)
    ]
    while followed := [id_ for id_ in found if current[id_].followed]:
        found = read_more(list(indexes.followers(store, followed)))

    if scope.agents is not None:
        unknown = {
            spec.target
            for id_, spec in specs.items()
            if spec and spec.kind == "agent" and spec.target not in scope.agents
            if id_ not in current or current[id_].spec != spec
        }
        stored.signatures = signatures.read(store, unknown)
        stored.served = unknown
        if not all(map(any, stored.signatures.values())):
            present = members.read_figures(store).members
            stored.served = {agent for member in present for agent in member.agents}
    if denied := health.denied_queues(store, {s.queue for s in specs.values() if s and s.queue}):
        raise RefusedError(" ".join(outside_the_acl(denied)))
    return plan(wanted, stored, scope)


def commit(
    store: Store,
    planned: Plan,
    plan_again: Callable[[], Plan],
    token: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Plan:
    """Carry a plan out in bounded batches, and return what was done.

    A binding that someone else has changed since it was read is not written. What is left is then
    planned again, which is also how repeating a command finishes one that was interrupted.
    """
    first, done = planned, Plan(planned.stored, planned.scope)
    while not _carry_out(store, planned, done, token, progress):
        planned = plan_again()
        for name in {each.name for each in planned.calendars} & {c.name for c in done.calendars}:
            raise RefusedError(
                f"Someone else has just changed the calendar {name} too, and theirs stands. "
                "Repeat this if yours should."
            )
    resumed = {*first.resumes, *planned.resumes}
    done.resumes = [id_ for id_ in resumed if _end_defined_pause(store, id_)]
    done.problems, done.warnings = planned.problems, planned.warnings
    is_outdated = done.pauses or done.resumes or done.readjustments or done.removals
    done.stored.views = {} if is_outdated or planned.writes[1:] else planned.stored.views
    return done


def _end_defined_pause(store: Store, binding_id: str) -> bool:
    """Whether it had one."""
    found = bindings.read(store, [binding_id])
    only = [p.id for each in found for p in each.own_pauses if p.reason == DEFINED_PAUSE.reason]
    if only:
        resume_many(store, found, only)
    return bool(only)


def _carry_out(
    store: Store, planned: Plan, done: Plan, token: str | None, progress: Progress
) -> bool:
    for calendar in planned.calendars:
        if not calendars.put(store, calendar, planned.stored.calendars.get(calendar.name)):
            return False
        done.calendars.append(calendar)
    for id_, pauses in planned.pauses.items():
        for terms in pauses:
            bindings.pause(store, id_, terms, replacing="")
    done.pauses |= planned.pauses
    total = len(planned.removals) + len(planned.writes)

    # Removals come before the rest, so that a renamed binding never fires under both names. One
    # that takes over a pause cannot fire, and goes first, or an interruption would lose the pause.
    early = [write for write in planned.writes if write.pauses and planned.removals]
    late = [write for write in planned.writes if not (write.pauses and planned.removals)]
    is_whole, count, views = True, 0, planned.stored.views if total == 1 else None
    for removals, writes in (([], early), (planned.removals, late)):
        for going in pages(removals, _BATCH):
            bindings.remove(store, going, token, planned.scope.sync_set)
            done.removals += going
            progress(count := count + len(going), total)
        for batch in pages(writes, _BATCH):
            now = _now(store, planned.stored)
            placements = [each.placement(now) for each in batch]
            presumed = planned.stored.presumed
            written = set(bindings.put(store, placements, now, token, views, presumed))
            done.writes += [write for write in batch if write.spec.id in written]
            is_whole &= len(written) == len(batch)
            progress(count := count + len(batch), total)
    for users in pages(planned.readjustments, _BATCH):
        now = _now(store, planned.stored)
        written = set(bindings.readjust(store, [each.placement(now) for each in users], now))
        done.readjustments += [each for each in users if each.id in written]
        is_whole &= len(written) == len(users)
        bindings.renew_lock(store, token)
    for name in planned.calendar_releases:
        calendars.remove(store, name, only_owner=True)
    for name in planned.calendar_removals if is_whole else ():
        if not calendars.remove(store, name):
            raise RefusedError(f"The calendar {name} is in use, so it stays.")
    # A binding may have been put on a calendar between the reading and its change.
    return is_whole and not any(each.name in planned.stored.calendars for each in planned.calendars)


def _now(store: Store, stored: Stored) -> int:
    """A presumed time is sent however old it is, since the script has to check it."""
    is_fresh = stored.presumed or time.monotonic() - stored.read_at < _CLOCK_IS_FRESH_FOR
    return int(stored.now if is_fresh else store.now())
