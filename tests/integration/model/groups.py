"""The model's groups: who has a place, and who gets the next."""

from math import inf

HEAD_START = {"high": 3600, "low": -3600}


class Groups:
    def __init__(self, model):
        self._model = model

    def limit(self, name):
        rules = (binding.rules for binding in self._model.bindings.values())
        return min((each.group_limit for each in rules if each.group == name), default=inf)

    def seated(self, name):
        runs = self._model.runs.values()
        return [run for run in runs if name in (run.group, run.also_in) and not run.in_line]

    def is_over_limit(self, name):
        return name and len(self.seated(name)) > self.limit(name)

    def line(self, name):
        waiting = (run for run in self._model.runs.values() if run.group == name and run.in_line)
        waiting = (run for run in waiting if not run.held)
        return sorted(waiting, key=lambda run: (run.aside, run.in_line))

    def enter(self, run):
        """Nothing but its binding's group keeps it from the queue any more."""
        rules = self._model.bindings[run.binding_id].rules
        if run.group and not run.in_line:
            return  # It has the place of the run that it replaced.
        rank, run.group, run.in_line = run.in_line, None, None
        run.aside = self._lacks_agent(run)
        if rules.group and (run.aside or not self._has_room(rules.group)):
            came = self._model.now - HEAD_START.get(rules.priority, 0)
            run.in_line = rank or (came, run.sequence)
        run.group = rules.group

    def come_back(self, run):
        """From a worker that never began it."""
        if run.also_in or self.is_over_limit(run.group):
            self.leave(run)
            run.in_line = self._on_arrival(run)
        self.enter(run)

    def leave(self, run):
        name, run.group, run.in_line = run.group, None, None
        self.wake(name)
        name, run.also_in = run.also_in, None
        self.wake(name)

    def move(self, run, name):
        """A run that has started counts in both groups."""
        if run.status != "pending":
            run.also_in = name if run.group and name != run.group else None
            run.group = run.group or name
        elif run.group != name:
            run.group, run.aside = name, False
            run.in_line = self._on_arrival(run) if name and run.in_line else None

    def fit(self, name):
        """The newest of the queued runs make way."""
        for run in reversed(self.seated(name)):
            if run.queued and self.is_over_limit(name):
                run.in_line, run.aside = self._on_arrival(run), False
        self.wake(name)

    def _on_arrival(self, run):
        priority = self._model.bindings[run.binding_id].rules.priority
        return run.made_at - HEAD_START.get(priority, 0), run.sequence

    def wake(self, name):
        while name and self._has_room(name):
            self._front(name)
            able = [run for run in self.line(name) if not self._lacks_agent(run)]
            if not able:
                return
            able[0].in_line = None

    def clear_stalls(self, name):
        """Runs with no worker give their places to those that have one."""
        for run in self.line(name):
            run.aside = run.aside and not self._has_worker(run)
        if self._front(name):
            for run in self.seated(name):
                if run.queued and not self._has_worker(run):
                    run.in_line, run.aside = self._on_arrival(run), True
        self.wake(name)

    def _front(self, name):
        for run in self.line(name):
            if not run.aside and self._has_worker(run):
                return run
            run.aside = True
        return None

    def _has_worker(self, run):
        """No worker serves the queues of actions and plain functions."""
        return self._model.bindings[run.binding_id].is_agent and self._model.served

    def _lacks_agent(self, run):
        return self._model.bindings[run.binding_id].is_agent and not self._model.served

    def _has_room(self, name):
        return len(self.seated(name)) < self.limit(name)
