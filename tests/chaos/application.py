"""What an application does meanwhile: it edits bindings and a calendar, sets one-offs, reruns."""

from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

from duebell.errors import NotFoundError, RefusedError
from tests.chaos.evidence import Edit, Timetable
from tests.chaos.workload import CALENDAR

# Most share slots with another, so that an edit meets a slot that both timings have.
_TIMINGS = [(60, 0), (120, 0), (60, 30), (180, 30), (60, 10)]
_DELAYS = (-5, 0, 40, 200, 400)
# A one-off goes with its run, but is kept for an hour in any case.
_KEPT_FOR = 3600 + 60
# A ledger keeps 200 rules, and each closing makes two.
_MOST_CLOSINGS = 80


class Application:
    def __init__(self, client, clock, evidence, random, edited):
        self._client, self._clock, self._evidence = client, clock, evidence
        self._random = random
        self._timings, self._serial = dict.fromkeys(edited, (60, 0)), count()
        self._waiting = []  # One-offs that may not have fired.
        self._closings_left = _MOST_CLOSINGS
        self.has_due_set = True

    def act(self):
        """Just after a jump of the clock, so that it races with the replicas for what fell due."""
        # The checker orders timings by the clock, so none is set in time that is passing again.
        if self._clock.furthest() <= self._clock.now():
            self._edit(self._random.choice(list(self._timings)))
            # Ever more seldom, so that some are left for the end of a long soak.
            chance = (self._closings_left / _MOST_CLOSINGS) ** 2 / 2
            if self.has_due_set and self._random.random() < chance:
                self._close_for_a_moment()
        if self._waiting:
            self._move_or_delete(self._waiting.pop(self._random.randrange(len(self._waiting))))
        for _ in range(1 if self._waiting else 3):
            self._set_one_off()
        self._rerun()

    def uncollected(self):
        """One-offs that have outlived both their run and their hour."""
        old = self._clock.now() - _KEPT_FOR
        found = (b for b in self._client.schedules() if b.at and b.at.timestamp() < old)
        return [b.binding_id for b in found if self._lacks_a_run(b.binding_id)]

    def _lacks_a_run(self, binding):
        try:
            return not self._client.runs(binding)
        except NotFoundError:  # It has just been collected.
            return False

    def _edit(self, name):
        others = [timing for timing in _TIMINGS if timing != self._timings[name]]
        period, second = self._timings[name] = self._random.choice(others)
        sent = self._clock.now()
        binding = self._client.update(
            name,
            cron=f"{second} */{period // 60} * * * *",
            catchup=self._random.choice(("skip", "once", "all")),
        ).binding
        edit = Edit(period, second, sent, self._clock.now(), self.has_due_set)
        self._evidence.edits.setdefault(binding.binding_id, []).append(edit)

    def _close_for_a_moment(self):
        """Each slot that has just fallen due is run, or skipped as excluded, and never both."""
        self._closings_left -= 1
        today = _instant(self._clock.now()).date()
        self._client.put_calendar(CALENDAR, weekend="none", closed=[today], through="2199-01-01")
        self._client.put_calendar(CALENDAR, weekend="none")

    def _set_one_off(self):
        name, at = f"once-{next(self._serial)}", self._soon()
        for _ in range(2):  # As when a request is repeated.
            # Forced, since no worker may be known just now.
            reply = self._client.put(
                name, agent="quick", params={"n": name}, at=_instant(at), force=True
            )
        self._evidence.timetables[reply.binding.binding_id] = Timetable(at=at)
        self._waiting.append(reply.binding.binding_id)

    def _move_or_delete(self, binding):
        timetables = self._evidence.timetables
        # A delete takes the history with it, so only one that cannot have fired is deleted.
        if timetables[binding].at > self._clock.furthest() + 30 and self._random.random() < 0.3:
            self._client.delete(binding)
            timetables[binding] = Timetable()
        elif timetables[binding].at > self._clock.now() - 600:
            with suppress(RefusedError):  # It has fired.
                self._client.update(binding, at=_instant(at := self._soon()))
                timetables[binding] = Timetable(at=at)

    def _rerun(self):
        reruns = self._evidence.reruns
        for run in self._client.runs("brittle", status="failed"):
            # It may just have aged out, its rerun may have succeeded, or no worker be known.
            with suppress(NotFoundError, RefusedError):
                again = self._client.retry(run.id)
                reruns[again.id] = again.rerun_of
        retried = self._client.retry_all(status="lost")
        reruns |= dict(zip(retried.runs, retried.retried, strict=True))

    def _soon(self):
        return int(self._clock.now()) + self._random.choice(_DELAYS)


def _instant(seconds):
    return datetime.fromtimestamp(seconds, UTC)
