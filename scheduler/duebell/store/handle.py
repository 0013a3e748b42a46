"""The handle that every store operation takes: it runs scripts and turns failures into ours."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import msgpack
from redis import Redis, exceptions

from duebell.store.connection.failures import explain
from duebell.store.connection.handshake import greet
from duebell.store.connection.urls import (
    TIMEOUT,
    URL_VARIABLE,
    connect,
    is_cluster,
    redact,
    resolve_url,
    wants_hash_tag,
)
from duebell.store.keys import DEFAULT_NAMESPACE, Keys
from duebell.store.scripts import Script, assemble

_NAMESPACE_VARIABLE = "DUEBELL_NAMESPACE"
_LONGEST_BY = 64  # What a compact hash holds.

Command = tuple[object, ...]
_Item = TypeVar("_Item")


def resolve_namespace(given: str | None) -> str:
    return (os.environ.get(_NAMESPACE_VARIABLE) or DEFAULT_NAMESPACE) if given is None else given


@dataclass(slots=True)
class Recent:
    """What the last calls found. It may be out of date, so a script checks what rests on it."""

    clock_offset: float | None = None  # The store's time, less the monotonic clock's.
    added: str | None = None  # The name of the last `put`, if that was new.


class Store:
    """Safe to share between threads. It connects on first use."""

    def __init__(
        self,
        url: str | None = None,
        namespace: str | None = None,
        timeout: float | None = None,
        default_timeout: float = TIMEOUT,
    ) -> None:
        self.url = resolve_url(url)
        self.address = redact(self.url)
        self.namespace = resolve_namespace(namespace)
        self.keys = Keys(self.namespace, tagged=wants_hash_tag(self.url))
        self._timeouts = timeout, default_timeout
        # Send commands only inside `connection()`.
        self.client = connect(self.url, self.keys.meta, *self._timeouts)
        self._scripts: dict[str, Script] = {}
        self._server: dict[str, str] = {}
        self.by: str | None = None
        self.recent = Recent()

    def acting_as(self, by: str | None) -> Self:
        """The same connections. Changes made through it go on record as by that person."""
        acting = copy(self)
        acting.by = by and "".join(filter(str.isprintable, by))[:_LONGEST_BY]
        return acting

    def in_namespace(self, namespace: str) -> Self:
        """The same connections, except on a Cluster, where they follow their namespace."""
        if namespace == self.namespace:
            return self
        other = copy(self)
        other.namespace, other.keys = namespace, Keys(namespace, tagged=self.keys.tagged)
        other._scripts, other._server, other.recent = {}, {}, Recent()
        if is_cluster(self.url):
            other.client = connect(self.url, other.keys.meta, *self._timeouts)
        return other

    @contextmanager
    def connection(self) -> Iterator[Redis]:
        """The client, for plain commands. Its errors leave the block as DuebellErrors."""
        try:
            if not self._server:
                self._server.update(
                    greet(self.client, self.address, self.keys, self._run_ungreeted)
                )
            yield self.client
        except exceptions.RedisError as error:
            if isinstance(error, exceptions.ReadOnlyError):
                # After a failover, the same name may lead to the new primary.
                self.client.connection_pool.disconnect(inuse_connections=False)
            raise explain(error, self.address) from error

    def run(self, script: str, data: bytes = b"", /, **arguments: object) -> Any:
        """Run lua/<script>.lua. The arguments become its table `args`, and `data` its ARGV[2]."""
        if self.by:
            arguments["by"] = self.by
        with self.connection():
            return decode(self._evaluate(self.script(script), [encode(arguments), data]))

    def script(self, name: str) -> Script:
        if name not in self._scripts:
            self._scripts[name] = assemble(name, self.keys)
        return self._scripts[name]

    def now(self) -> float:
        return float(self.run("health/now"))

    def server(self) -> dict[str, str]:
        """The server's own `server`, `version`, `mode` and `role`, as of the first connection."""
        with self.connection():
            return self._server

    def environment(self) -> dict[str, str]:
        """What leads another Duebell process to this store. Arguments would show the password."""
        return {URL_VARIABLE: self.url, _NAMESPACE_VARIABLE: self.namespace}

    def close(self) -> None:
        self.client.connection_pool.disconnect()

    def _run_ungreeted(self, script: str) -> Any:
        return decode(self._evaluate(self.script(script), [encode({"any_format": True})]))

    def _evaluate(self, script: Script, values: list[bytes]) -> Any:
        loading: list[Command] = []
        # Another client may flush the script cache at any moment, even just after a load.
        while True:
            try:
                return self._execute([*loading, (*script.call, *values)])[-1]
            except exceptions.NoScriptError:
                loading = [("SCRIPT LOAD", script.source)]
            except exceptions.ResponseError as error:
                if str(error).startswith("OLDERFORMAT") and self._raise_format():
                    continue
                error.args = (script.locate(str(error)),)
                raise

    def _raise_format(self) -> bool:
        return bool(self._run_ungreeted("format/upgrade")["format"] > 1)

    def _execute(self, commands: list[Command]) -> list[Any]:
        if len(commands) == 1:
            return [self.client.execute_command(*commands[0])]  # type: ignore[no-untyped-call]
        with self.client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
            replies: list[Any] = pipeline.execute(raise_on_error=False)
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies


def encode(arguments: object) -> bytes:
    # The scripts' msgpack predates the binary type.
    packed: bytes = msgpack.packb(arguments, use_bin_type=False, unicode_errors="replace")
    return packed


def decode(reply: object) -> Any:
    return msgpack.unpackb(reply, unicode_errors="replace")


def text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def pages(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def pairs(flat: Any) -> dict[str, Any]:
    """A flat list of names and values, as HGETALL gives inside a script."""
    return {text(name): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
