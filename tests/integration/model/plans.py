"""What a change to several bindings should come to. It shares no code with the product."""

from dataclasses import dataclass, field

from tests.integration.model.timetable import After, Once


@dataclass
class Expected:
    refusals: list = field(default_factory=list)  # Words of which the error must have some.
    removals: list = field(default_factory=list)
    writes: dict = field(default_factory=dict)  # Definitions by id, parents first.
    conflicts: list = field(default_factory=list)


def of_sync(model, wanted, sync_set, max_removals):
    """`wanted` has definitions by id."""
    owned = sorted(b.id for b in model.bindings.values() if b.sync_set == sync_set)
    expected = Expected(removals=[id_ for id_ in owned if id_ not in wanted])
    if max_removals is not None and len(expected.removals) > max_removals:
        return Expected(refusals=["--max-removals is"])
    for id_, new in wanted.items():
        old = model.bindings.get(id_)
        if old and old.sync_set not in (None, sync_set):
            expected.refusals.append("belongs to the set")
        elif old and (refusal := refusal_to_retime(model.foreseen(old), new.grid)):
            expected.refusals.append(refusal)
        elif not old or old.definition != new:
            expected.writes[id_] = new
    return _judge_chains(model, expected)


def of_import(model, wanted):
    """It only adds."""
    expected = Expected()
    for id_, new in wanted.items():
        if not (old := model.bindings.get(id_)):
            expected.writes[id_] = new
        elif old.definition != new:
            expected.conflicts.append(id_)
    return _judge_chains(model, expected)


def refusal_to_retime(old, grid):
    if old.grid == grid:
        return None
    return "must be later than" if isinstance(grid, Once) and grid.at <= old.cursor else None


def _judge_chains(model, expected):
    """By the store as it will be at the end."""
    grids = {b.id: b.grid for b in model.bindings.values() if b.id not in expected.removals}
    grids |= {id_: new.grid for id_, new in expected.writes.items()}
    parents = {id_: grid.parent for id_, grid in grids.items() if isinstance(grid, After)}

    def ancestors(id_):
        found = []
        while (id_ := parents.get(id_)) in grids and id_ not in found:
            found.append(id_)
        return found

    if any(parent in expected.removals for parent in parents.values()):
        expected.refusals.append("is followed by")
    if any(id_ in ancestors(id_) for id_ in parents):
        expected.refusals.append("is a loop")
    expected.writes = dict(sorted(expected.writes.items(), key=lambda w: len(ancestors(w[0]))))
    return expected
