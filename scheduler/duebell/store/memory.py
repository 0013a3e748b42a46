"""A stand-in for the store in users' tests. It keeps what the planner writes, and runs nothing.

Each method answers as the script of the same name does. No rule lives here: the planner has them.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Any, NoReturn

from duebell.errors import StoreUnsupportedError
from duebell.model import ids
from duebell.store import codec
from duebell.store.handle import Recent, Store
from duebell.store.keys import DEFAULT_NAMESPACE, Keys
from duebell.store.settings import DEFINITION_FIELDS

_Record = dict[str, Any]
_Ids = list[str]


class MemoryStore(Store):
    def __init__(self, now: float | None = None) -> None:
        self.url = self.address = "memory"
        self.namespace, self.keys, self.by = DEFAULT_NAMESPACE, Keys(DEFAULT_NAMESPACE), None
        self._data, self._lock = _Data(self.keys, now), threading.Lock()

    @property
    def recent(self) -> Recent:  # type: ignore[override]
        """Nothing is presumed, since there is no round trip to save."""
        return Recent()

    @contextmanager
    def connection(self) -> Iterator[Any]:
        with self._lock:
            yield self._data

    def run(self, script: str, data: bytes = b"", /, **arguments: object) -> Any:
        with self._lock:
            return getattr(self._data, script.replace("/", "_"))(**arguments, by=self.by)

    def clear(self) -> None:
        for kept in (self._data.bindings, self._data.calendars):
            kept.clear()

    def close(self) -> None:
        pass


class _Data:
    def __init__(self, keys: Keys, now: float | None) -> None:
        self._keys, self._now = keys, now
        self.bindings: dict[str, _Record] = {}
        self.calendars: dict[str, _Record] = {}

    def __getattr__(self, name: str) -> NoReturn:
        raise StoreUnsupportedError(
            "This needs a store. duebell.testing.client() only defines, pauses, deletes and lists "
            "bindings and calendars. To run an agent, use duebell.testing.call."
        )

    def health_now(self, **_: object) -> float:
        return time.time() if self._now is None else self._now

    def health_denied(self, **_: object) -> _Record:
        return {"queues": []}

    def members_read_figures(self, **_: object) -> _Record:
        return {"now": self.health_now(), "meta": {}, "stats": [], "members": []}

    def members_read_signatures(self, queues: list[str], **_: object) -> list[list[str]]:
        return [[] for _ in queues]

    def bindings_read(self, ids: _Ids, **_: object) -> _Record:
        found = [self._read(self.bindings[id_]) for id_ in ids if id_ in self.bindings]
        return {"now": self.health_now(), "bindings": found, "removed": []}

    def bindings_read_params(self, agent: str, ids: _Ids, **_: object) -> _Record:
        found = [
            (each["id"], fields.get("name", each["id"]), each["work"], "checked" in fields)
            for id_ in ids
            if (fields := (each := self.bindings[id_])["fields"])["target"] == agent
        ]
        return {"done": len(ids), "found": found}

    def bindings_put(
        self, bindings: list[_Record], now: int, by: str, read_back: bool, **_: object
    ) -> _Record:
        for new in bindings:
            state = {"created_at": str(now), "created_by": by, "revision": "0"}
            record = self.bindings.setdefault(new["id"], {"fields": state, "own_pauses": []})
            fields = {k: v for k, v in record["fields"].items() if k not in DEFINITION_FIELDS}
            fields["revision"] = str(int(fields["revision"]) + 1)
            fields |= {key: str(new[key]) for key in ("counted_from", "checked") if new.get(key)}
            record |= {"id": new["id"], "work": new["work"], "fields": fields}
            self._place(new)
            for terms in new["pauses"]:
                self.bindings_pause(new["id"], terms, by, replacing="")
        written = [new["id"] for new in bindings]
        read = read_back and self.bindings_read(written)
        return {"done": len(bindings), "written": written, "read": read}

    def bindings_remove(self, ids: _Ids, **_: object) -> _Record:
        for id_ in ids:
            self.bindings.pop(id_, None)
        return {"done": len(ids)}

    def bindings_pause(self, id: str, pause: _Record, by: str, replacing: str | None) -> bool:
        pauses = self.bindings[id]["own_pauses"]
        own = [p for p in pauses if replacing is None and pause["reason"] in (None, p["reason"])]
        new = pause | {"by": by, "since": self.health_now()}
        for replaced in own[:1]:
            pauses.remove(replaced)
            new["reason"] = replaced["reason"]
        pauses.append(new | {"id": ids.digest(new["reason"], new["until"])[:8]})
        return True

    def bindings_resume(self, bindings: list[_Record], only: _Ids | None, **_: object) -> _Record:
        for entry in bindings:
            record = self.bindings[entry["id"]]
            if pauses := record["own_pauses"]:
                record["own_pauses"] = [each for each in pauses if only and each["id"] not in only]
                record["due"] = entry["due"]
        return {"done": len(bindings), "changed": []}

    def pages_read_texts(self, ids: _Ids, **_: object) -> list[tuple[str, ...]]:
        def row(id: str, fields: dict[str, str], work: str, **_: object) -> tuple[str, ...]:
            words = (fields.get(key, "") for key in ("target", "name", "labels", "description"))
            agent = fields["target"] * (fields["kind"] == "agent")
            return agent, fields["queue"], " ".join([id, *words, work])

        return [row(**self.bindings[id_]) for id_ in ids]

    def calendars_read(self, **_: object) -> _Record:
        used = [each["fields"].get("calendar") for each in self.bindings.values()]
        found = [
            each | {"users": used.count(name), "behind": 0, "has_days": True}
            for name, each in self.calendars.items()
        ]
        return {"now": self.health_now(), "calendars": found}

    def calendars_put(self, head: _Record, expected: int, by: str, **new: Any) -> _Record:
        change = {"revision": expected + 1, "changed_at": int(self.health_now()), "changed_by": by}
        self.calendars[new["name"]] = new | head | change
        return {"written": True}

    def calendars_readjust(self, bindings: list[_Record], **_: object) -> _Record:
        for new in bindings:
            self._place(new)
        return {"done": len(bindings), "written": [new["id"] for new in bindings]}

    def calendars_remove(self, name: str, only_owner: bool, **_: object) -> _Record:
        if only_owner:
            self.calendars[name]["owner"] = None
        return {"removed": not only_owner and bool(self.calendars.pop(name))}

    # The three plain commands that finding bindings and calendars takes.

    def hget(self, key: str, field: str) -> str | None:
        if key == self._keys.calendar_sources:
            return self.calendars.get(field, {}).get("sources")
        return next((c["days"] for c in self.calendars.values() if c["digest"] == field), None)

    def zmscore(self, index: str, members: list[str]) -> list[int | None]:
        entries = set(self._index(index))
        return [0 if member in entries else None for member in members]

    def zrangebylex(self, index: str, low: bytes, high: bytes, _: int, limit: int) -> list[bytes]:
        first = low[1:] + b"\0" * low.startswith(b"(")
        entries = sorted(entry.encode() for entry in self._index(index))
        return [entry for entry in entries if first <= entry < high[1:]][:limit]

    def _index(self, index: str) -> Iterator[str]:
        for id_, record in self.bindings.items():
            if index == self._keys.tags:
                yield from (f"{key}={value}\t{id_}" for key, value in _tags(record["fields"]))
            elif index == self._keys.bindings or (
                index == self._keys.flagged + "paused" and record["own_pauses"]
            ):
                yield id_

    def _place(self, new: _Record) -> None:
        record = self.bindings[new["id"]]
        record["fields"] |= new["fields"]
        if new.get("since") is not None:
            record["due"] = new.get("due")
            if "at" not in record["fields"]:
                record["last_slot"] = new["since"]

    def _read(self, record: _Record) -> _Record:
        fields, now = dict(record["fields"]), self.health_now()
        record["own_pauses"] = [p for p in record["own_pauses"] if (p["until"] or inf) > now]
        if any(each["fields"].get("after") == record["id"] for each in self.bindings.values()):
            fields["followed"] = "1"
        if record["own_pauses"]:
            fields["paused_at"] = str(record["own_pauses"][0]["since"])
        due = None if record["own_pauses"] else record["due"]
        state = {"due": due, "served": True, "backlog": 0}
        return record | state | {"fields": fields, "signature": _signature(fields)}


def _tags(fields: dict[str, str]) -> list[tuple[str, str]]:
    """As lua/lib/bindings/tags.lua has them."""
    calendar = fields.get("calendar") and f"{fields['calendar']}\t{fields['adjustments'][:16]}"
    tags = codec.json_object(fields.get("labels")) | {
        "@target": fields.get("name") and fields["target"],
        "@set": fields.get("sync_set"),
        "@after": fields.get("after"),
        "@calendar": calendar,
    }
    return [(key, value) for key, value in tags.items() if value]


def _signature(fields: dict[str, str]) -> str:
    """As lua/lib/bindings/signatures.lua joins it."""
    forms = {"at": "at ", "after": "after ", "anchor": "wall ", "counted_from": ""}
    starts = (form + fields[key] for key, form in forms.items() if key in fields)
    start = "" if "cron" in fields else next(starts)
    start += f"|{fields['adjustments']}" if "adjustments" in fields else ""
    first = (fields.get(key, "") for key in ("kind", "queue", "cron", "timezone", "every"))
    return "\n".join([*first, start, fields["policy"]])
