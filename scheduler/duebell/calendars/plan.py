"""The planner's rules for calendars. bindings/plan.py applies them in every plan."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from duebell.bindings.adjusting import refuse_never_open
from duebell.bindings.changes import Plan, Problem, Readjustment, Reason, Scope, Wanted
from duebell.calendars.changes import (
    CALENDAR,
    MAX_CALENDARS,
    StoredCalendar,
    WantedCalendar,
    of_shorthand,
    running_out,
)
from duebell.errors import InvalidError, RefusedError, TooLargeError
from duebell.errors.excerpts import few
from duebell.errors.suggestions import did_you_mean
from duebell.policy.table import HOLIDAYS_PREFIX
from duebell.timing.business_days import BusinessDays


def plan_calendars(result: Plan, wanted: Sequence[Wanted]) -> dict[str, BusinessDays]:
    """Add the calendars to write, and return the days that each will have."""
    stored, scope = result.stored, result.scope
    days = {name: old.days for name, old in stored.calendars.items() if old.days}
    for each in scope.calendars:
        old = stored.calendars.get(each.name)
        each = replace(each, owner=each.owner or (old.owner if old else None))
        if refusal := _refusal(each, old, scope):
            reason: Reason = "invalid" if scope.replaces else "conflict"
            result.problems.append(Problem(each.id, reason, refusal))
            continue
        days[each.name] = each.days
        if old is None or not _is_same(old, each) or (scope.replaces and old.owner != each.owner):
            result.calendars.append(each)
    # The stored days of a code stand, so that hosts with other releases of it do not take turns.
    for name in sorted({each.spec.policy.calendar_name or "" for each in wanted if each.spec}):
        if name and name not in days and (implied := _implied(name, stored.now)):
            days[name] = implied.days
            result.calendars.append(implied)
    if result.calendars and not stored.format_is_newest:
        raise RefusedError(
            "A calendar needs the store's newest format, which it gets once every replica and "
            "worker is upgraded. `duebell doctor` says what that waits for."
        )
    added = {each.name for each in result.calendars} - stored.calendars.keys()
    if added and len(stored.calendars) + len(added) > MAX_CALENDARS:
        raise TooLargeError(f"A namespace has at most {MAX_CALENDARS:,} calendars. Delete some.")
    return days


def days_for(name: str, days: Mapping[str, BusinessDays], result: Plan) -> BusinessDays:
    """Raises if a binding cannot have that calendar."""
    if name in days:
        return days[name]
    of_shorthand(name, result.stored.now)  # It raises what is wrong with the code.
    if name in result.stored.calendars:
        raise RefusedError(f"The days of the calendar {name} are lost. Put it again.")
    raise InvalidError(
        f"there is none called {name!r}.{did_you_mean(name, result.stored.calendars)} Make it with "
        "`duebell calendars put`, or give a country or a market as holidays.",
        key="calendar",
    )


def plan_users(result: Plan, days: Mapping[str, BusinessDays]) -> Iterator[Problem]:
    """Add the bindings that only follow their calendar, and the calendars that go."""
    settled = {*result.removals, *(write.spec.id for write in result.writes)}
    now = result.stored.now
    staying: dict[str, list[str]] = {name: [] for name in result.scope.deleted_calendars}
    result.calendar_removals += staying
    _plan_undeclared(result, settled)
    for id_, old in result.stored.bindings.items():
        if id_ in settled or not old.existing or not (name := old.existing.policy.calendar_name):
            continue
        if name in staying:
            staying[name].append(old.called)
        elif name in days and old.existing.adjustments.calendar != days[name].digest:
            try:
                if old.existing.timetable:
                    refuse_never_open(old.existing.timing, old.existing.policy, days[name], now)
            except InvalidError as error:
                yield Problem(id_, "invalid", RefusedError(f"{old.called}: {error.reason}"))
            result.readjustments.append(Readjustment(id_, old, old.existing, days[name]))
    for name, users in staying.items():
        if users:
            used_by = few(sorted(users))
            message = f"The calendar {name} is used by {used_by}. Change or delete those first."
            yield Problem(CALENDAR + name, "invalid", RefusedError(message))


def _is_owned(old: StoredCalendar, scope: Scope) -> bool:
    return bool(old.owner and scope.owns_calendar and scope.owns_calendar(old.owner))


def _plan_undeclared(result: Plan, settled: Set[str]) -> None:
    stored, scope = result.stored, result.scope
    change = Counter(write.spec.policy.calendar_name for write in result.writes)
    leaving = (stored.bindings[id_].existing for id_ in settled & stored.bindings.keys())
    change.subtract(old.policy.calendar_name for old in leaving if old)
    for name in stored.calendars.keys() - {each.name for each in scope.calendars}:
        if _is_owned(old := stored.calendars[name], scope):
            is_used = old.users + change[name] > 0
            (result.calendar_releases if is_used else result.calendar_removals).append(name)


def _implied(name: str, now: float) -> WantedCalendar | None:
    try:
        return of_shorthand(name, now)
    except InvalidError:  # `days_for` reports it with the binding.
        return None


def _is_same(old: StoredCalendar, new: WantedCalendar) -> bool:
    return old.days == new.days and old.sources_digest == new.sources_digest


def _refusal(new: WantedCalendar, old: StoredCalendar | None, scope: Scope) -> RefusedError | None:
    if old and old.days and not scope.replaces and not _is_same(old, new):
        return RefusedError(
            f"The calendar {new.name} already exists with other days. "
            "To change it, use `duebell calendars put`."
        )
    is_anothers = old and old.owner not in (None, new.owner) and not _is_owned(old, scope)
    if old and is_anothers and scope.replaces:
        return RefusedError(
            f"It belongs to the {old.owner}. Rename this one, or use that one by its name."
        )
    return None


def calendar_warnings(result: Plan, name: str, days: BusinessDays) -> list[str]:
    """For a binding on that calendar. The notes of a code come once, with its first use."""
    is_new = name not in result.stored.calendars and name.startswith(HOLIDAYS_PREFIX)
    notes = [
        note for each in result.calendars if is_new and each.name == name for note in each.notes
    ]
    return [*notes, *filter(None, [running_out(name, days.through, result.stored.now)])]
