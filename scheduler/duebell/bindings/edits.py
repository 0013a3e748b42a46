"""Changing bindings by hand: create, put and update."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from duebell.agents import Agent
from duebell.bindings import lookup
from duebell.bindings.changes import Current, Plan, Scope, Stored, Wanted
from duebell.bindings.commit import commit, prepare
from duebell.bindings.implied_zones import with_implied_zone
from duebell.bindings.requests import Request, edited
from duebell.bindings.specs import build_spec, check_name, request_of
from duebell.errors import InvalidError, NotFoundError, RefusedError, StaleError, StoreFullError
from duebell.model import ids
from duebell.model.definitions import Spec
from duebell.notation.instants import format_instant
from duebell.records import Created
from duebell.store import bindings
from duebell.store.handle import Store
from duebell.store.stored import StoredBinding
from duebell.targets import kind_of

# The agents that this process has imported. With None, an agent need not be known at all.
Agents = Mapping[str, Agent] | None


def create(store: Store, request: Request, agents: Agents) -> Created:
    """Its id comes from its target, timing and params, so repeating this changes nothing."""
    spec = spec_of(store, request, 0 if request.delay is None else store.now())
    if with_implied_zone(request) is not request:
        in_utc = build_spec(request, store.keys.own_queue_prefix)
        for twin in bindings.read(store, [in_utc.id]):
            raise RefusedError(
                f"{twin.id} is the same schedule in UTC, and both would run. Delete it to have "
                f"the one in {spec.timezone}, or give timezone='UTC' to keep it."
            )
    wanted, scope = Wanted(spec.id, spec, request=request), Scope(replaces=False, agents=agents)
    return _commit(store, spec.id, partial(prepare, store, [wanted], scope))


def put(store: Store, request: Request, agents: Agents, if_revision: int | None = None) -> Created:
    """Create a named binding, or replace its definition. Revision 0 means that there is none."""
    check_name(request.name)
    make_plan = partial(plan_put, store, request, agents, if_revision)
    commit_ = partial(_commit, store, ids.named_id(request.name or ""), make_plan)
    result = None
    if presumed := bindings.presume_absent(store, request.name):
        # A binding that exists may need no write, and be in order where a new one is not.
        with suppress(InvalidError, RefusedError, StoreFullError):
            result = commit_(make_plan(presumed))
    result = result or commit_()
    store.recent.added = request.name if result.created else None
    return result


def plan_put(
    store: Store,
    request: Request,
    agents: Agents,
    if_revision: int | None,
    stored: Stored | None = None,
) -> Plan:
    refuse_ids_as_names(store, [name := request.name or ""])
    return _plan(store, ids.named_id(name), lambda _: request, agents, if_revision, stored)


def update(
    store: Store,
    reference: str,
    changes: Mapping[str, Any],
    agents: Agents,
    if_revision: int | None = None,
) -> Created:
    """Change only what is given. None clears an option."""
    stored = lookup.load(store, reference)
    refuse_catalog_edit(stored)

    def request_for(old: Current | None) -> Request:
        if old is None:
            raise NotFoundError(f"{stored.called} has just been deleted.")
        if old.damaged or old.spec is None:
            raise RefusedError(f"{old.called} is damaged. Define it whole, by put or create.")
        request = edited(request_of(old.spec), changes)
        if old.has_fired and spec_of(store, request, store.now()).at != old.spec.at:
            raise RefusedError(
                f"{old.called} has had its one run, at {format_instant(old.spec.at or 0)}, so it "
                "cannot be moved. For another run under that name, use put."
            )
        return request

    make_plan = partial(_plan, store, stored.id, request_for, agents, if_revision)
    return _commit(store, stored.id, make_plan)


def spec_of(
    store: Store, request: Request, now: float, parents: Collection[object] = (), **owner: Any
) -> Spec:
    """`parents` are ids that it may follow, whether or not they are in the store."""
    if request.after is not None:
        request = replace(request, after=_parent(store, str(request.after).strip(), parents))
    spec = build_spec(with_implied_zone(request), store.keys.own_queue_prefix, now, **owner)
    if store.keys.tagged:
        kind_of(spec.kind).check_cluster()
    return spec


def refuse_ids_as_names(store: Store, names: Sequence[str]) -> None:
    """An id is looked up first, so nothing could find a binding that had one for its name."""
    for taken in bindings.read(store, [name for name in names if ids.is_like_id(name)]):
        raise InvalidError(
            f"{taken.id} is the id of a binding. Update that, or choose another name.",
            key="name",
        )


def refuse_catalog_edit(stored: StoredBinding) -> None:
    if stored.target_kind.in_catalog:
        raise RefusedError(
            f"{stored.id} belongs to the catalog. Change its action in module {stored.module}, "
            "and apply that."
        )


def _plan(
    store: Store,
    binding_id: str,
    request_for: Callable[[Current | None], Request],
    agents: Agents,
    if_revision: int | None,
    stored: Stored | None = None,
) -> Plan:
    if if_revision is not None and (type(if_revision) is not int or if_revision < 0):
        raise InvalidError("it must be a binding's revision, or 0 for none.", key="if_revision")
    stored = stored or bindings.read_current(store, [binding_id])
    old = stored.bindings.get(binding_id)
    request = request_for(old)
    _check_revision(old, request.name or binding_id, if_revision)
    was = old and old.spec
    owner = {"sync_set": was.sync_set, "application": was.application} if was else {}
    spec = spec_of(store, request, stored.now, [old.after] if old else [], **owner)
    if spec.id != binding_id:
        raise RefusedError(
            f"{binding_id} has no name, so its id comes from its target, timing and params, "
            "and only its policy and labels can change. To edit more, define it under a name "
            "with `duebell schedules put NAME`, and delete this one."
        )
    if old and old.spec and old.existing and request.delay is not None:
        # This very second may be dealt with already.
        spec = replace(spec, at=max(spec.at or 0, (old.existing.last_slot or 0) + 1))
    return prepare(store, [Wanted(spec.id, spec, request=request)], Scope(agents=agents), stored)


def _check_revision(old: Current | None, name: str, revision: int | None) -> None:
    if revision in (None, old.revision if old else 0):
        return
    found = f"is at revision {old.revision}" if old else "does not exist"
    expected = f"revision {revision}" if revision else "none"
    raise StaleError(
        f"{name} {found}, but this edit expected {expected}, so nothing was changed. "
        "Read it again, and repeat the edit if it still applies."
    )


def _commit(
    store: Store, binding_id: str, make_plan: Callable[[], Plan], first: Plan | None = None
) -> Created:
    done = commit(store, first or make_plan(), make_plan)
    view = done.stored.views.get(binding_id) or lookup.get(store, binding_id)
    notes = [text for _, text in done.warnings]
    # For `create`, mending a damaged binding counts as creating it.
    created = bool(done.added if done.scope.replaces else done.writes)
    changed = bool(done.writes or done.pauses or done.resumes)
    return Created(view, created, changed, notes)


def _parent(store: Store, reference: str, known: Collection[object]) -> str:
    for candidate in ids.candidates(reference):
        if candidate in known:
            return candidate
    try:
        return lookup.load(store, lookup.resolve(store, reference)).id
    except NotFoundError as error:
        raise InvalidError(str(error), key="after") from None
