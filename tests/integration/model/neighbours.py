"""The machine in one namespace, beside another that uses the same names, and may fall asleep."""

import sys

from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

import duebell
from duebell.replica.queues import QueueInspector
from tests.integration.model import choices
from tests.integration.model.choices import picks
from tests.integration.model.machine import Scheduling
from tests.integration.model.state import UNFINISHED
from tests.integration.model.timetable import Rules
from tests.support.idling import SteppedWatch


class AmongNeighbours(Scheduling):
    """Each namespace has a model of its own, which the other's doings must never contradict."""

    def __init__(self, store, folder, reached):
        def within(name):
            client = duebell.Client(store.url, namespace=name)
            return store.in_namespace(name), client, folder / name, reached

        store.client.flushall()
        super().__init__(*within("eu"), flush=False)
        self.neighbour = Scheduling(*within("eu-2"), flush=False)
        self.watch, self.asleep = SteppedWatch(), False

    def teardown(self):
        if sys.exception() is None:
            self.neighbour.store_and_model_agree()
        super().teardown()
        self.neighbour.teardown()
        self.client.close()
        self.neighbour.client.close()

    @rule(timing=choices.timings, rules=choices.policies(), plain=st.booleans())
    def neighbour_schedules(self, timing, rules, plain):
        if plain:
            self.neighbour.sync({choices.PLAIN: (timing, rules, "a")})
        else:
            self.neighbour.put("first", timing, rules)
        self.neighbour.keep_time(2)
        self.neighbour.store_and_model_agree()

    @precondition(lambda self: self.neighbour.model.runs)
    @rule(pick=picks)
    def neighbour_ends_runs(self, pick):
        self.neighbour.work(["failed"])
        self.neighbour.cancel(pick)
        self.neighbour.store_and_model_agree()

    def report(self):
        """Time has just passed, as it does in most sequences, so the neighbour works too."""
        super().report()
        if not self.neighbour.model.bindings:
            self.neighbour.put("first", "* * * * *", Rules())
        self.neighbour.keep_time(1)

    @precondition(lambda self: not self.asleep)
    @rule()
    def fall_asleep(self):
        """Runs that wait would keep it awake, so they are taken or cancelled."""
        self.fire()
        self.run_timers()
        self.fire()  # A pause that ran out has left slots due.
        for _ in range(30):
            if self.queued():
                self.take_queued(0, start=True)
            elif waiting := [run for run in self.runs(*UNFINISHED) if run.queued]:
                self.client.cancel(waiting[0].id)
                self.model.cancel(waiting[0])
        if not any(run.queued for run in self.model.runs.values()):
            list(QueueInspector(self.store).inspect())
        self.asleep = self.watch.try_to_sleep(self.store, self.replica)
        self.reached["fell asleep"] += self.asleep

    @invariant()
    def there_is_nothing_to_do_while_asleep(self):
        if self.asleep and not self.is_down():
            self.asleep = bool(self.watch.still_asleep())
            self.clock.freeze(self.model.now)  # The model knows of no longer promise.
            self.reached["slept on" if self.asleep else "woke"] += 1
            if self.asleep:
                self.news()
                self.replica.tick()
                assert self.news() == []
